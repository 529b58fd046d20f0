package e2e

import (
	"math/big"
	"slices"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/owner"
)

func host(t *testing.T) *testkit.Hosted {
	t.Helper()
	return testkit.Sandbox(t, "--orders", "10").Chain.Host()
}

func offers(h *testkit.Hosted, id string, remedy owner.Remedy) bool {
	return slices.ContainsFunc(h.State().Attention, func(a owner.Activity) bool {
		return a.OperationID == id && slices.Contains(a.Remedies, remedy)
	})
}

func TestOnlyOneOfAStuckTransactionAndItsReplacementIsMined(t *testing.T) {
	t.Parallel()
	for remedy, status := range map[owner.Remedy]string{owner.SpeedUp: "completed", owner.CancelTransaction: "declined"} {
		t.Run(string(remedy), func(t *testing.T) {
			t.Parallel()
			h := host(t)
			escrow, nonce := h.Chain.Watch(manifest.StandardEscrow.Address(), "COTI"), h.Chain.Nonce(h.Wallet)
			id := h.Agent.Prepare("create_trade", offerCOTI)
			h.Chain.Faults(control.Faults{HoldMining: true})
			h.Agent.Submit(id, "")
			awaitSigned(t, h.Agent, id, "1")
			h.Chain.Faults(control.Faults{GasPrice: big.NewInt(1e9)})
			if err := h.Remedy(t.Context(), id, owner.Discard); !fault.Is(err, fault.OperationInProgress) || !offers(h, id, remedy) {
				t.Fatalf("discarding a transaction that may be mined gave %v", err)
			}

			testkit.Check(t, h.Remedy(t.Context(), id, remedy))
			h.Agent.Await(id).Want("status", status)
			if want := map[string]string{"completed": "1000", "declined": "0"}[status]; escrow() != want || h.Chain.Nonce(h.Wallet) != nonce+1 {
				t.Errorf("the escrow got %s COTI in %d transactions", escrow(), h.Chain.Nonce(h.Wallet)-nonce)
			}
		})
	}
}

func TestSpeedingUpACancellationNeverRevivesTheTrade(t *testing.T) {
	t.Parallel()
	h := host(t)
	id := h.Agent.Prepare("create_trade", offerCOTI)
	h.Chain.Faults(control.Faults{HoldMining: true})
	h.Agent.Submit(id, "")
	awaitSigned(t, h.Agent, id, "1")
	testkit.Check(t, h.Remedy(t.Context(), id, owner.CancelTransaction))
	cancellation := h.Agent.Sign("get_operation", `{"operationId":%q}`, id).Transactions()[0]
	testkit.Check(t, h.Remedy(t.Context(), id, owner.SpeedUp))
	awaitSigned(t, h.Agent, id, "1")
	h.Chain.Faults(control.Faults{})
	done := h.Agent.Await(id)
	if open := len(h.Chain.Funded(h.Wallet).Orders); open > 0 || done.Transactions()[0] == cancellation {
		t.Fatalf("%d orders are open, after %s", open, done.Text)
	}
	done.Ended("declined", "OPERATION_DISCARDED")
}

func TestARevertIsFinalAndItsAllowanceIsCleared(t *testing.T) {
	t.Parallel()
	h := host(t)
	usdc := h.Chain.Watch(h.Wallet, "USDC.e")
	plan := h.Agent.Plan("prepare_swap", sellUSDC)
	id, taken := plan.Get("data.envelope.operationId"), h.Chain.Order(plan.Get("data.selection.order"))
	h.Chain.Faults(control.Faults{HoldMining: true})
	h.Agent.Submit(id, "")
	awaitSigned(t, h.Agent, id, "1")
	testkit.Check(t, h.Chain.Control.Mine())
	awaitSigned(t, h.Agent, id, "2")
	cancelAsMaker(t, h.Chain, taken)
	h.Chain.Faults(control.Faults{})

	h.Agent.Await(id).Want("status", "failed", "errorCode", "TRANSACTION_REVERTED")
	nonce := h.Chain.Nonce(h.Wallet)
	h.Agent.Execute(id, "").Want("status", "failed", "notes.0", "The unused USDC.e allowance was set back to zero.")
	if usdc() != "0" || h.Chain.Nonce(h.Wallet) != nonce {
		t.Fatalf("USDC.e changed by %s in %d more transactions", usdc(), h.Chain.Nonce(h.Wallet)-nonce)
	}
	var allowance *big.Int
	testkit.Check(t, h.Chain.Node.Ask(t.Context(), func(b *node.Batch) {
		node.View[*big.Int](b, contract.Token(manifest.MustAsset("USDC.e")), "allowance", h.Wallet, manifest.StandardEscrow.Address()).Into(&allowance)
	}))
	if allowance.Sign() != 0 || len(h.State().Attention) > 0 {
		t.Errorf("the allowance is %s; needing attention: %+v", allowance, h.State().Attention)
	}
}

func cancelAsMaker(t *testing.T, chain *testkit.Chain, o *order.Order) {
	t.Helper()
	data, err := contract.Standard.Pack("cancelTrade", o.ID.Number())
	testkit.Check(t, err)
	testkit.Check(t, chain.Control.Transact(control.Call{From: o.Maker, To: o.ID.Escrow.Address(), Data: data}))
}

func TestDiscardEndsAnOperationThatHasNothingInFlight(t *testing.T) {
	t.Parallel()
	h := host(t)
	nonce := h.Chain.Nonce(h.Wallet)
	id := h.Agent.Prepare("create_trade", offerCOTI)
	h.Chain.Faults(control.Faults{Hang: 1, Methods: []string{"eth_estimateGas"}})
	h.Agent.Submit(id, "")
	testkit.Eventually(t, "the approval", func() bool { return h.Agent.Sign("get_operation", `{"operationId":%q}`, id).Get("status") == "signing" })
	testkit.Check(t, h.Remedy(t.Context(), id, owner.Discard))
	h.Chain.Faults(control.Faults{})
	h.Agent.Await(id).Want("status", "declined", "errorCode", "OPERATION_DISCARDED")
	if h.Chain.Nonce(h.Wallet) != nonce {
		t.Error("a discarded operation was signed")
	}
}
