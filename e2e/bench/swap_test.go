package bench

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/agent"
	"chainwhisper/sandbox/control"
)

const (
	sellUSDC    = `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"100.%d"}`
	roomyPolicy = `{"preset":"pro","pairs":["COTI/USDC.e","p.COTI/USDC.e"],"bridges":["coti"],"agentVisiblePrivateAmounts":true,"actionsPerMinute":600}`
)

func BenchmarkWarmSwap(b *testing.B) {
	trader := testkit.Sandbox(b, "--orders", "10", "--owner", "approve")
	a, chain := trader.Agent("bench"), trader.Chain
	var n counter
	var plan testkit.Reply
	swap := func() cost {
		return measure(b, chain, func() {
			plan = a.Plan("prepare_swap", sellUSDC, 10*n.next()+1)
			a.Execute(plan.Get("data.envelope.operationId"), "").Want("status", "completed", "transactionHashes.#", "2")
		})
	}
	swap()
	instant := median(21, swap)
	chain.Faults(control.Faults{BlockTime: 5 * time.Second})
	slow := swap()

	t := newTable(b, "One warm swap with an approval, from prepare to completed", "", "npm package", "target", "ours")
	t.row("HTTP requests, instant mining", 279, 12, instant.requests)
	t.row("HTTP requests, five-second blocks", "", 22, slow.requests)
	t.row("Bytes from the node", 4_950_000, 250_000, instant.bytes)
	t.row("Prepare result, bytes", 15_880, 2000, len(plan.Text))
	t.row("What the agent must retype, bytes", 8034, 64, len(plan.Get("data.envelope.operationId")))
	t.row("Time with the sandbox's own, ms", "", 30, ms(instant.time))
	for _, program := range []struct {
		name         string
		ms, mebibyte int
	}{{"chainwhisper-mcp", 559, 91}, {"chainwhisper-coti-signer", 988, 140}} {
		start := median(11, func() cost { return startUp(b, trader.Home, program.name) })
		t.row("Start to tools/list, ms: "+program.name, program.ms, 25, ms(start.time))
		t.row("Memory then, MiB: "+program.name, program.mebibyte, 20, fmt.Sprintf("%.1f", float64(start.bytes)/(1<<20)))
	}
}

// startUp gives the time to the list of tools, and the resident memory then in place of bytes.
func startUp(b *testing.B, home *testkit.Home, program string) cost {
	command := home.Command(b, program)
	start := time.Now()
	server, err := agent.Spawn(context.Background(), command, "bench")
	testkit.Check(b, err)
	_, err = server.Tools(context.Background())
	elapsed := time.Since(start)
	testkit.Check(b, err)
	memory := testkit.Memory(b, server.PID(), "VmRSS")
	testkit.Check(b, server.Close())
	return cost{time: elapsed, bytes: memory}
}

func BenchmarkPause(b *testing.B) {
	const inFlight = 20
	trader := testkit.Sandbox(b, "--orders", "10", "--owner", "approve")
	a := trader.Agent("bench")
	policy := a.Policy(roomyPolicy)
	var n counter
	pause := median(5, func() cost {
		var plans []string
		for range inFlight {
			plans = append(plans, a.Prepare("swap", `{"sellAsset":"COTI","buyAsset":"USDC.e","amount":"%d"}`, 100+n.next()))
		}
		trader.Chain.Faults(control.Faults{Hang: 1, Methods: []string{"eth_estimateGas"}})
		var waiting sync.WaitGroup
		for _, id := range plans {
			waiting.Go(func() { a.Execute(id, policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED") })
		}
		testkit.Eventually(b, "every operation to be in flight", func() bool {
			return a.Sign("autonomy_status", `{}`).Get("value.activeReservationCount") == fmt.Sprint(inFlight)
		})
		c := measure(b, trader.Chain, func() { a.Sign("pause_autonomy", `{}`).Want("value.globalPaused", "true") })
		waiting.Wait()
		trader.Chain.Faults(control.Faults{})
		trader.Do("resume")
		return c
	})
	newTable(b, "Pause through stdio", "", "target", "ours").row("With 20 operations in flight and a hanging node, ms", 50, ms(pause.time))
}

func BenchmarkBookSize(b *testing.B) {
	t := newTable(b, "prepare_swap at 50 ms a request; the npm package refuses from 20 orders on",
		"orders", "cold ms", "cold requests", "warm ms", "warm requests", "warm bytes", "planner MiB")
	for _, orders := range []int{10, 200, 2000, 20_000} {
		trader := testkit.Sandbox(b, "--orders", fmt.Sprint(orders), "--owner", "approve")
		a := trader.Agent("bench")
		var id string
		prepare := func() { id = a.Prepare("swap", sellUSDC, 1) }
		trader.Chain.Faults(control.Faults{Latency: latency})
		cold := measure(b, trader.Chain, prepare)
		a.Execute(id, "").Want("status", "completed")
		warm := measure(b, trader.Chain, prepare)
		t.row(orders, ms(cold.time), cold.requests, ms(warm.time), warm.requests, warm.bytes, testkit.Memory(b, a.Planner.PID(), "VmRSS")>>20)
		trader.Stop()
	}
}
