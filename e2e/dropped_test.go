package e2e

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/receipt"
	"chainwhisper/sandbox/control"
)

const sellCOTI = `{"sellAsset":"COTI","buyAsset":"USDC.e","amount":"40000"}`

// drop has the chain forget its newest transactions, and mine nothing until the faults are set again.
func drop(t *testing.T, trader *testkit.Trader) {
	t.Helper()
	trader.Chain.Faults(heldMining)
	testkit.Check(t, trader.Chain.Control.Reorganise(true))
}

// awaitReopening requires that the operation is under way again, and autonomy paused.
func awaitReopening(t *testing.T, agent *testkit.Agent, id string) {
	t.Helper()
	testkit.Eventually(t, "the operation to reopen", func() bool { return agent.Sign("get_operation", `{"operationId":%q}`, id).Running() })
	agent.Sign("signer_status", `{}`).Want("autonomy.globalPaused", true)
}

// verifyExport requires that the wallet's whole log verifies against the chain.
func verifyExport(t *testing.T, trader *testkit.Trader) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "receipts.json")
	trader.Do("export " + file)
	verdict := check.Must(receipt.Verify(t.Context(), bytes.NewReader(check.Must(os.ReadFile(file))), receipt.Options{Node: trader.Chain.Node}))
	if !verdict.OK() {
		t.Errorf("the export: %v", verdict)
	}
}

func TestADroppedSwapThatTheOwnerApprovedIsSentAgain(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	usdc, id := trader.Watch("USDC.e"), agent.Prepare("swap", sellCOTI)
	first := agent.Execute(id, "").Want("status", "completed")
	drop(t, trader)
	awaitReopening(t, agent, id)
	trader.Chain.Faults(control.Faults{})
	agent.Await(id).Want("status", "completed", "transactionHashes", first.Get("transactionHashes"), "result.received.0.amount", usdc())
	verifyExport(t, trader)
}

func TestADroppedSwapIsNotSoldTwiceUnderAPolicy(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(`{"preset":"pro","pairs":["COTI/USDC.e"],"budgets":[{"asset":"COTI","total":"50000"}]}`)
	usdc, id := trader.Watch("USDC.e"), agent.Prepare("swap", sellCOTI)
	agent.Execute(id, policy).Want("status", "completed")
	testkit.Check(t, trader.Chain.Control.Reorganise(true))
	// The agent sees that it still has its COTI, and sells at once.
	if again := agent.Execute(agent.Prepare("swap", sellCOTI), policy); again.Get("status") == "completed" {
		t.Fatalf("it sold again: %s", again.Text)
	}
	testkit.Eventually(t, "the truth", func() bool { return agent.Await(id).Get("status") == "failed" })
	if usdc() != "0" {
		t.Fatalf("USDC.e changed by %s", usdc())
	}
	// The budget has room for one sale, which has not happened.
	trader.Do("resume")
	agent.Execute(agent.Prepare("swap", sellCOTI), policy).Want("status", "completed", "result.received.0.amount", usdc())
	verifyExport(t, trader)
}

func TestNothingNewIsSignedOverADroppedTransaction(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy, usdc := agent.Policy(standardPolicy), trader.Watch("USDC.e")
	first, second := agent.Prepare("swap", sellCOTI), agent.Prepare("swap", `{"sellAsset":"COTI","buyAsset":"USDC.e","amount":"500"}`)
	agent.Execute(first, policy).Want("status", "completed")
	testkit.Check(t, trader.Chain.Control.Reorganise(true))
	agent.Execute(second, policy).Want("transactionHashes.#", 0, "errorCode", "AUTONOMY_GLOBAL_PAUSED")
	if agent.Await(first); usdc() != "0" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}

func TestADroppedCancelIsSentAgain(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	agent.Offer(3, smallOffer)
	trader.Chain.Faults(heldMining)
	cancelAll(t, trader, nothing)
	trader.Kill()
	testkit.Check(t, trader.Chain.Control.Reorganise(true))
	if open := len(trader.Chain.Funded(trader.Wallet).Orders); open != 3 {
		t.Fatalf("the reorganisation brought back %d orders", open)
	}
	trader.Start()
	testkit.Eventually(t, "no order to be left", func() bool { return len(trader.Chain.Funded(trader.Wallet).Orders) == 0 })
}

func TestADroppedOrderStaysGoneOnceItsAuthorityHas(t *testing.T) {
	t.Parallel()
	for name, underPolicy := range map[string]bool{"a policy's": true, "the owner's": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			policy, id := "", agent.Prepare("create_trade", offerCOTI)
			if underPolicy {
				policy = agent.Policy(standardPolicy)
			}
			escrow := trader.Chain.Watch(manifest.StandardEscrow.Address(), "COTI")
			hash := agent.Execute(id, policy).Want("status", "completed").Transactions()[0]
			drop(t, trader)
			if underPolicy {
				trader.Do("revoke " + policy)
			}
			trader.Do("stop")
			cancelAll(t, trader, nothing)
			if ended := agent.Await(id); escrow() != "0" || ended.Get("status") == "completed" || ended.Transactions()[0] == hash {
				t.Errorf("the escrow holds %s COTI more, and the agent reads %s", escrow(), ended.Text)
			}
			verifyExport(t, trader)
		})
	}
}

// A stranger's order takes the id that ours had, and ours is mined again after it.
func TestAnOrdersIdAndSecretFollowTheChain(t *testing.T) {
	t.Parallel()
	const unlisted = `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"1000","requestAmount":"51","access":"unlisted"}`
	trader, agent := guest(t, "approve")
	stranger := trader.Chain.Join("--owner", "approve")
	other := stranger.Agent("stranger")
	other.Trade("create_trade", offerCOTI)
	id := agent.Prepare("create_trade", unlisted)
	was := agent.Execute(id, "").Get("result.order.handle")
	trader.Kill()
	testkit.Check(t, trader.Chain.Control.Reorganise(true))
	other.Trade("create_trade", unlisted).Want("result.order.handle", was)
	trader.Start()
	testkit.Eventually(t, "the order", func() bool { return len(trader.Chain.Funded(trader.Wallet).Orders) == 1 })
	is := trader.Chain.Funded(trader.Wallet).Orders[0].ID.String()
	agent.Await(id).Want("status", "completed", "result.order.handle", is)
	if accepted := stranger.Do("accept " + trader.Do("share "+is)); accepted != is {
		t.Errorf("the order's link gave %q", accepted)
	}
	other.Trade("fill", `{"order":%q}`, is)
	if next := agent.Trade("create_trade", unlisted).Get("result.order.handle"); !link.HasSecret(trader.Do("share " + next)) {
		t.Error("the next order has no secret")
	}
	verifyExport(t, trader)
}

// The order comes back under another id, so sending its cancel again would not do.
func TestCancelAllStartsAgainWhenTheChainUndoesIt(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	stranger := trader.Chain.Join("--owner", "approve").Agent("stranger")
	id := agent.Prepare("create_trade", offerCOTI)
	agent.Execute(id, "").Want("status", "completed")
	trader.Do("cancel-all")
	trader.Kill()
	testkit.Check(t, errors.Join(trader.Chain.Control.Reorganise(true), trader.Chain.Control.Reorganise(true)))
	stranger.Trade("create_trade", offerCOTI)
	nonce := trader.Nonce()
	trader.Start()
	testkit.Eventually(t, "no order to be left", func() bool {
		return trader.Nonce() >= nonce+2 && len(trader.Chain.Funded(trader.Wallet).Orders) == 0
	})
}
