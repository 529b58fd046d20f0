package e2e

import (
	"math/big"
	"sync"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/control"
)

const offerCOTI = `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"1000","requestAmount":"51"}`

func TestSwapCompletesOnceOnABadNode(t *testing.T) {
	t.Parallel()
	sends := []string{"eth_sendRawTransaction"}
	for name, faults := range map[string]control.Faults{
		"lost replies":   {LoseReplies: 1, Strikes: 2, Methods: sends},
		"lost requests":  {LoseRequests: 1, Strikes: 5, Methods: sends},
		"stale nonces":   {StaleNonces: 1},
		"lag":            {Lag: 0.5, Seed: 1, Strikes: 4},
		"rubbish":        {Rubbish: 0.4, Seed: 2, Strikes: 4},
		"throttling":     {Throttle: 0.4, Seed: 3, Strikes: 4, ThrottleAsForbidden: true},
		"no batches":     {NoBatches: true},
		"small batches":  {MaxBatch: 5},
		"no base fee":    {NoBaseFee: true},
		"reorganisation": {Reorganise: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()
			id := agent.Prepare("swap", sellUSDC)
			trader.Chain.Faults(faults)
			agent.Execute(id, "").Want("status", "completed")
			trader.Chain.Faults(control.Faults{})
			if usdc() != "-5000" || trader.Nonce() != nonce+2 {
				t.Errorf("the chain shows %s USDC.e in %d transactions", usdc(), trader.Nonce()-nonce)
			}
		})
	}
}

func TestAgentsShareOneNonceQueue(t *testing.T) {
	t.Parallel()
	trader, _ := guest(t, "approve")
	usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()
	var agents sync.WaitGroup
	for _, name := range []string{"one", "two", "three"} {
		agent := trader.Agent(name)
		plans := []string{agent.Prepare("create_trade", offerCOTI), agent.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"100"}`)}
		trader.Chain.Faults(control.Faults{StaleNonces: 1})
		for _, id := range plans {
			agents.Go(func() {
				if reply := agent.Execute(id, ""); reply.Get("status") != "completed" {
					t.Error(reply.Text)
				}
			})
		}
	}
	agents.Wait()
	trader.Chain.Faults(control.Faults{})
	if usdc() != "-300" || trader.Nonce() != nonce+9 {
		t.Errorf("the chain shows %s USDC.e in %d transactions, want -300 in 9", usdc(), trader.Nonce()-nonce)
	}
}

// The chain changes while the owner reads the review, so the approval no longer holds.
func TestDriftAfterTheReviewSignsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults       control.Faults
		status, code string
	}{
		"escrow code":   {control.Faults{ChangedCode: []manifest.Key{manifest.StandardEscrow}}, "failed", "REGISTRY_CHANGED"},
		"registry code": {control.Faults{ChangedCode: []manifest.Key{manifest.Registry}}, "failed", "REGISTRY_CHANGED"},
		"protocol fee":  {control.Faults{EscrowFee: big.NewInt(1e18)}, "needs_reprepare", "FEE_CHANGED"},
		"gas price":     {control.Faults{GasPrice: big.NewInt(1e9)}, "needs_reprepare", "FEE_CHANGED"},
		"a small rise":  {control.Faults{GasPrice: big.NewInt(7e6)}, "completed", ""},
		"another token": {control.Faults{ChangedCode: []manifest.Key{"privateTokenPCoti"}}, "completed", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "ask")
			nonce := trader.Nonce()
			id := agent.Prepare("create_trade", offerCOTI)
			agent.Submit(id, "")
			trader.Type("y")
			trader.Expect("Approved.")
			trader.Expect("[y/N]")
			trader.Chain.Faults(c.faults)
			trader.Type("y")
			agent.Await(id).Ended(c.status, c.code)
			if signed := trader.Nonce() != nonce; signed != (c.status == "completed") {
				t.Errorf("signed: %t", signed)
			}
		})
	}
}

func TestNoGasPriceGetsPastTheCeiling(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	nonce := trader.Nonce()
	id := agent.Prepare("create_trade", offerCOTI)
	trader.Chain.Faults(control.Faults{GasPrice: big.NewInt(101e9)})
	agent.Execute(id, "").Want("status", "failed", "errorCode", "SIMULATION_FEE_POLICY_REJECTED")
	if trader.Nonce() != nonce {
		t.Error("a transaction was signed")
	}
}

func TestAnOrderTakenFirstCostsNothing(t *testing.T) {
	t.Parallel()
	maker, making := guest(t, "approve")
	handle := making.Trade("create_trade", offerCOTI).Get("result.order.handle")
	taker := maker.Chain.Join("--owner", "approve")
	taking, nonce := taker.Agent("desk"), taker.Nonce()
	id := taking.Prepare("fill", `{"order":%q,"inputAmount":"51"}`, handle)
	making.Trade("order_update", `{"order":%q,"update":"cancel"}`, handle)
	taking.Execute(id, "").Want("status", "needs_reprepare", "errorCode", "STALE_STATE")
	taking.Sign("signer_status", `{}`).Want("pendingOperations.count", "0", "nextAction.reason", "ready")
	if taker.Nonce() != nonce {
		t.Error("a transaction was signed")
	}
}

func TestADroppedTransactionLeavesNoGap(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	nonce := trader.Nonce()
	first := agent.Trade("create_trade", offerCOTI).Get("result.order.handle")
	testkit.Check(t, trader.Chain.Control.Reorganise(true))
	agent.Trade("create_trade", `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"2000","requestAmount":"102"}`)
	if o := trader.Chain.Order(first); o.Offer.Format(o.OfferAmount) != "1000" || trader.Nonce() != nonce+2 {
		t.Errorf("the first order offers %s after %d transactions", o.OfferAmount, trader.Nonce()-nonce)
	}
}
