package e2e

import (
	"strings"
	"sync"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/control"
)

// guest returns a trader that can be killed while its chain goes on, with an agent that its owner has allowed.
func guest(t *testing.T, owner string) (*testkit.Trader, *testkit.Agent) {
	t.Helper()
	trader := testkit.Sandbox(t, "--orders", "10").Chain.Join("--owner", owner)
	return trader, trader.Agent("desk")
}

// awaitSigned waits until an operation has signed that many transactions.
func awaitSigned(t *testing.T, agent *testkit.Agent, id, count string) {
	t.Helper()
	testkit.Eventually(t, count+" signed transactions", func() bool {
		reply := agent.Sign("get_operation", `{"operationId":%q}`, id)
		return reply.Get("transactionHashes.#") == count && reply.Get("status") != "broadcasting"
	})
}

func TestKillAtAnyStepEndsWithExactlyOneFill(t *testing.T) {
	t.Parallel()
	noChecks := control.Faults{HoldMining: true, Hang: 1, Methods: []string{"eth_estimateGas"}}
	for name, interrupt := range map[string]func(*testing.T, *testkit.Trader, *testkit.Agent, string){
		"approval sent": func(*testing.T, *testkit.Trader, *testkit.Agent, string) {},
		"between the approval and the fill": func(t *testing.T, trader *testkit.Trader, agent *testkit.Agent, id string) {
			trader.Chain.Faults(noChecks)
			testkit.Check(t, trader.Chain.Control.Mine())
			testkit.Eventually(t, "the approval's receipt", func() bool {
				return agent.Sign("get_operation", `{"operationId":%q}`, id).Get("status") == "signing"
			})
		},
		"fill signed but never delivered": func(t *testing.T, trader *testkit.Trader, agent *testkit.Agent, id string) {
			trader.Chain.Faults(control.Faults{HoldMining: true, LoseRequests: 1, Methods: []string{"eth_sendRawTransaction"}})
			testkit.Check(t, trader.Chain.Control.Mine())
			awaitSigned(t, agent, id, "2")
		},
		"fill sent": func(t *testing.T, trader *testkit.Trader, agent *testkit.Agent, id string) {
			testkit.Check(t, trader.Chain.Control.Mine())
			awaitSigned(t, agent, id, "2")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()
			id := agent.Prepare("swap", sellUSDC)
			trader.Chain.Faults(control.Faults{HoldMining: true})
			agent.Submit(id, "")
			awaitSigned(t, agent, id, "1")
			interrupt(t, trader, agent, id)

			trader.Kill()
			trader.Chain.Faults(control.Faults{})
			testkit.Check(t, trader.Chain.Control.Mine())
			trader.Start()

			agent.Execute(id, "").Want("status", "completed", "result.paid.0.amount", "5000")
			if usdc() != "-5000" || trader.Nonce() != nonce+2 {
				t.Errorf("the chain shows %s USDC.e in %d transactions", usdc(), trader.Nonce()-nonce)
			}
			if strings.Contains(trader.Stderr.String(), "Approved") {
				t.Error("the owner was asked again")
			}
		})
	}
}

func TestUnansweredReviewComesBackAfterRestart(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	usdc := trader.Watch("USDC.e")
	id := agent.Prepare("swap", sellUSDC)
	agent.Submit(id, "")
	trader.Type("y")
	trader.Expect("Swap? [y/N]")
	trader.Kill()
	agent.Sign("get_operation", `{"operationId":%q}`, id).Want("denial.code", "CONTROL_PANEL_OPEN_REQUIRED")

	trader.Start()
	trader.Expect("Swap? [y/N]")
	trader.Type("y")
	// A new shim is the same agent by name.
	trader.Agent("desk").Await(id).Want("status", "completed")
	if usdc() != "-5000" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}

func TestOnePlanExecutedTwiceTradesOnce(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()
	id := agent.Prepare("swap", sellUSDC)
	var calls sync.WaitGroup
	for _, shim := range []*testkit.Agent{agent, agent, trader.Agent("desk"), trader.Agent("desk")} {
		calls.Go(func() {
			if reply := shim.Execute(id, ""); reply.Get("status") != "completed" {
				t.Errorf("a repeat got %s", reply.Text)
			}
		})
	}
	calls.Wait()
	trader.Kill()
	trader.Start()
	agent.Execute(id, "").Want("status", "completed")
	other := trader.Agent("another")
	other.Execute(id, "").Want("denial.code", "OPERATION_IN_PROGRESS")
	if reply := other.Sign("get_operation", `{"operationId":%q}`, id); reply.Text != "null" {
		t.Errorf("another agent read the operation: %s", reply.Text)
	}
	if usdc() != "-5000" || trader.Nonce() != nonce+2 {
		t.Errorf("the chain shows %s USDC.e in %d transactions", usdc(), trader.Nonce()-nonce)
	}
}

func TestDeclineIsFinalAndLeavesNoNonceGap(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	nonce := trader.Nonce()
	id := agent.Prepare("swap", sellUSDC)
	trader.Type("y", "n")
	agent.Execute(id, "").Want("status", "declined", "errorCode", "CONFIRMATION_DECLINED", "transactionHashes.#", "0")
	trader.Type("y")
	agent.Execute(id, "").Want("status", "declined")
	if trader.Nonce() != nonce {
		t.Fatal("a declined plan was signed")
	}
	agent.Trade("swap", sellUSDC)
	if trader.Nonce() != nonce+2 {
		t.Errorf("the next swap took %d nonces", trader.Nonce()-nonce)
	}
}

func TestOneSignerOwnsADirectory(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	if _, stderr, status := trader.Run(t, "sandbox", "--state", trader.State); status != 1 || !strings.Contains(stderr, "already running") {
		t.Errorf("a second signer exited with %d: %s", status, stderr)
	}
	agent.Trade("swap", sellUSDC)
}
