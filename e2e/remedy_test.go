package e2e

import (
	"math/big"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/terminal"
	"chainwhisper/signer/owner"
)

// hosted is a signer inside the test, whose owner's controls the test can reach as the panel does.
type hosted struct {
	*sandbox.Signer
	chain  *testkit.Chain
	agent  *testkit.Agent
	wallet common.Address
}

func host(t *testing.T) hosted {
	t.Helper()
	chain, home := testkit.Sandbox(t, "--orders", "10").Chain, testkit.NewHome(t)
	home.UseState(filepath.Join(home.Folder, "state"))
	served, err := sandbox.Serve(t.Context(), home.State, chain.URL)
	testkit.Check(t, err)
	approver := terminal.Owner{Controls: served, Mode: terminal.Approve, Out: &testkit.Output{}}
	ended := make(chan error)
	go func() { ended <- approver.Run(t.Context()) }()
	t.Cleanup(func() {
		testkit.Check(t, <-ended)
		testkit.Check(t, served.Close())
	})
	return hosted{served, chain, home.Agent(t, "desk"), served.State().Wallet}
}

func (h hosted) offers(id string, remedy owner.Remedy) bool {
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
			escrow, nonce := h.chain.Watch(manifest.StandardEscrow.Address(), "COTI"), h.chain.Nonce(h.wallet)
			id := h.agent.Prepare("create_trade", offerCOTI)
			h.chain.Faults(control.Faults{HoldMining: true})
			h.agent.Submit(id, "")
			awaitSigned(t, h.agent, id, "1")
			h.chain.Faults(control.Faults{GasPrice: big.NewInt(1e9)})
			if err := h.Remedy(t.Context(), id, owner.Discard); !fault.Is(err, fault.OperationInProgress) || !h.offers(id, remedy) {
				t.Fatalf("discarding a transaction that may be mined gave %v", err)
			}

			testkit.Check(t, h.Remedy(t.Context(), id, remedy))
			h.agent.Await(id).Want("status", status)
			if want := map[string]string{"completed": "1000", "declined": "0"}[status]; escrow() != want || h.chain.Nonce(h.wallet) != nonce+1 {
				t.Errorf("the escrow got %s COTI in %d transactions", escrow(), h.chain.Nonce(h.wallet)-nonce)
			}
		})
	}
}

func TestARevertIsFinalAndItsAllowanceCanBeCleared(t *testing.T) {
	t.Parallel()
	h := host(t)
	usdc := h.chain.Watch(h.wallet, "USDC.e")
	plan := h.agent.Plan("prepare_swap", sellUSDC)
	id, taken := plan.Get("data.envelope.operationId"), h.chain.Order(plan.Get("data.selection.order"))
	h.chain.Faults(control.Faults{HoldMining: true})
	h.agent.Submit(id, "")
	awaitSigned(t, h.agent, id, "1")
	testkit.Check(t, h.chain.Control.Mine())
	awaitSigned(t, h.agent, id, "2")
	cancelAsMaker(t, h.chain, taken)
	h.chain.Faults(control.Faults{})

	h.agent.Await(id).Want("status", "failed", "errorCode", "TRANSACTION_REVERTED")
	nonce := h.chain.Nonce(h.wallet)
	h.agent.Execute(id, "").Want("status", "failed")
	if usdc() != "0" || h.chain.Nonce(h.wallet) != nonce || !h.offers(id, owner.ClearAllowance) {
		t.Fatalf("USDC.e changed by %s; needing attention: %+v", usdc(), h.State().Attention)
	}

	testkit.Check(t, h.Remedy(t.Context(), id, owner.ClearAllowance))
	var allowance *big.Int
	testkit.Check(t, h.chain.Node.Ask(t.Context(), func(b *node.Batch) {
		node.View[*big.Int](b, contract.Token(manifest.MustAsset("USDC.e")), "allowance", h.wallet, manifest.StandardEscrow.Address()).Into(&allowance)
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
	nonce := h.chain.Nonce(h.wallet)
	id := h.agent.Prepare("create_trade", offerCOTI)
	h.chain.Faults(control.Faults{Hang: 1, Methods: []string{"eth_estimateGas"}})
	h.agent.Submit(id, "")
	testkit.Eventually(t, "the approval", func() bool { return h.agent.Sign("get_operation", `{"operationId":%q}`, id).Get("status") == "signing" })
	testkit.Check(t, h.Remedy(t.Context(), id, owner.Discard))
	h.chain.Faults(control.Faults{})
	h.agent.Await(id).Want("status", "declined", "errorCode", "OPERATION_DISCARDED")
	if h.chain.Nonce(h.wallet) != nonce {
		t.Error("a discarded operation was signed")
	}
}
