package bench

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/node"
	"chainwhisper/sandbox/control"
)

const smallOffer = `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"100","requestAmount":"5.1%03d"}`

// Each case is run at several points between two blocks, and the worst is given.
func BenchmarkBlocks(b *testing.B) {
	const blockTime, runs = 5 * time.Second, 3
	timed := control.Faults{BlockTime: blockTime, Latency: latency}
	t := newTable(b, "From approval to the last receipt, with five-second blocks and 50 ms a request", "", "goal", "blocks", "seconds", "requests")
	cancelAll := func(trader *testkit.Trader) func() {
		trader.Type("cancel-all")
		trader.Expect("orders? [y/N]")
		return func() {
			if trader.Expect("cancel-all: "); strings.TrimSpace(trader.Expect("\n")) != "done" {
				b.Fatal("cancel-all failed")
			}
		}
	}
	cancelling := func(orders int) func(*testkit.Trader, *testkit.Agent) func() {
		return func(trader *testkit.Trader, a *testkit.Agent) func() {
			trader.Type(slices.Repeat([]string{"y"}, 1+(orders+99)/100)...)
			a.Offer(orders, smallOffer)
			trader.Chain.Faults(timed)
			return cancelAll(trader)
		}
	}
	for _, c := range []struct {
		name string
		goal any
		// ask brings up the review, and returns a function that waits for the end.
		ask func(*testkit.Trader, *testkit.Agent) func()
	}{
		{"Cancel 100 public orders", 2, cancelling(100)},
		{"Cancel 300 public orders", "", cancelling(300)},
		{"A swap over 12 orders, paying a token", 2, func(trader *testkit.Trader, a *testkit.Agent) func() {
			trader.Chain.Join("--owner", "approve").Agent("maker").Offer(12, smallOffer)
			id := a.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"61","split":true}`)
			trader.Chain.Faults(timed)
			trader.Type("y")
			a.Submit(id, "")
			trader.Expect("Swap in 12 parts? [y/N]")
			return func() { a.Await(id).Want("status", "completed") }
		}},
		{"Cancel-all behind a transaction stranded by a fourfold gas rise", 3, func(trader *testkit.Trader, a *testkit.Agent) func() {
			trader.Type("y", "y", "y")
			a.Offer(10, smallOffer)
			id := a.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"5"}`)
			trader.Chain.Faults(control.Faults{HoldMining: true})
			testkit.Eventually(b, "the signature", func() bool { return a.Submit(id, "").Get("status") == "confirming" })
			risen := timed
			risen.GasPrice = big.NewInt(20_000_000)
			trader.Chain.Faults(risen)
			return cancelAll(trader)
		}},
	} {
		var worst cost
		var most uint64
		for run := range runs {
			orders := "0"
			if c.goal == 3 {
				orders = "10"
			}
			trader := testkit.Sandbox(b, "--orders", orders, "--owner", "ask")
			await := c.ask(trader, trader.Agent("bench"))
			first := awaitBlock(b, trader.Chain)
			time.Sleep(blockTime * time.Duration(run) / runs)
			took := measure(b, trader.Chain, func() {
				trader.Type("y")
				await()
			})
			if blocks := newestBlock(b, trader.Chain) - first; blocks > most || blocks == most && took.time > worst.time {
				most, worst = blocks, took
			}
			trader.Kill()
		}
		t.row(c.name, c.goal, most, fmt.Sprintf("%.1f", worst.time.Seconds()), worst.requests)
	}
}

func newestBlock(b *testing.B, chain *testkit.Chain) (number uint64) {
	testkit.Check(b, chain.Node.Ask(b.Context(), func(batch *node.Batch) { node.BlockNumber(batch).Into(&number) }))
	return number
}

// awaitBlock returns the number of the next block, as soon as it is there.
func awaitBlock(b *testing.B, chain *testkit.Chain) uint64 {
	last := newestBlock(b, chain)
	testkit.Eventually(b, "a block", func() bool { return newestBlock(b, chain) > last })
	return last + 1
}
