package e2e

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/control"
)

const (
	smallOffer = `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"100","requestAmount":"5.1%03d"}`
	// The sandbox's base fee, in wei.
	usualGas = 5_000_000
)

var heldMining = control.Faults{HoldMining: true}

func gasAt(wei int64) control.Faults {
	return control.Faults{HoldMining: true, GasPrice: big.NewInt(wei)}
}

// blocksUntil mines a block whenever the wallet has sent all that it is going to, and returns how many it took.
func blocksUntil(t *testing.T, trader *testkit.Trader, done func() bool) (blocks int) {
	t.Helper()
	const quiet = 2500 * time.Millisecond // Longer than two of the signer's polls.
	sent, since := uint64(0), time.Now()
	testkit.Eventually(t, "the end", func() bool {
		if nonce := trader.Nonce(); nonce != sent {
			sent, since = nonce, time.Now()
		}
		if time.Since(since) > quiet {
			testkit.Check(t, trader.Chain.Control.Mine())
			blocks, since = blocks+1, time.Now()
		}
		return done()
	})
	return blocks
}

// cancelAll types the command and then does what the test wants, requires that no order is left, and returns the blocks that it took.
func cancelAll(t *testing.T, trader *testkit.Trader, meanwhile func()) int {
	t.Helper()
	answers := func() int { return strings.Count(trader.Stderr.String(), "cancel-all: ") }
	before := answers()
	trader.Type("cancel-all")
	meanwhile()
	blocks := blocksUntil(t, trader, func() bool { return answers() > before })
	trader.Expect("cancel-all: ")
	answer := strings.TrimSpace(trader.Expect("\n"))
	// Whatever still waits at the node would be mined now.
	trader.Chain.Faults(control.Faults{})
	testkit.Check(t, trader.Chain.Control.Mine())
	if open := len(trader.Chain.Funded(trader.Wallet).Orders); open > 0 || answer != "done" {
		t.Fatalf("cancel-all answered %q, and left %d orders", answer, open)
	}
	return blocks
}

func nothing() {}

func TestAHundredOrdersAreCancelledInTwoBlocks(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	agent.Offer(100, smallOffer)
	trader.Chain.Faults(heldMining)
	if blocks := cancelAll(t, trader, nothing); blocks > 2 {
		t.Errorf("it took %d blocks", blocks)
	}
}

func TestASwapOverTwelveOrdersTakesTwoBlocks(t *testing.T) {
	t.Parallel()
	maker := testkit.Sandbox(t, "--orders", "0", "--owner", "approve")
	maker.Agent("maker").Offer(12, smallOffer)
	trader := maker.Chain.Join("--owner", "approve")
	agent, usdc, nonce := trader.Agent("taker"), trader.Watch("USDC.e"), trader.Nonce()
	id := agent.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"61","split":true}`)
	trader.Chain.Faults(heldMining)
	agent.Submit(id, "")
	blocks := blocksUntil(t, trader, func() bool { return !agent.Submit(id, "").Running() })
	agent.Await(id).Want("status", "completed", "parts.#", 12)
	if blocks != 2 || usdc() != "-61" || trader.Nonce() != nonce+13 {
		t.Errorf("USDC.e changed by %s, in %d transactions and %d blocks", usdc(), trader.Nonce()-nonce, blocks)
	}
}

func TestCancelAllGetsPastAStrandedTransaction(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		underPolicy bool
		kind, plan  string
	}{
		"a policy's order":   {true, "create_trade", offerCOTI},
		"the owner's order":  {false, "create_trade", offerCOTI},
		"the owner's swap":   {false, "swap", `{"sellAsset":"COTI","buyAsset":"USDC.e","amount":"1000"}`},
		"a token's approval": {false, "swap", sellUSDC},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			agent.Offer(3, smallOffer)
			policy, usdc := "", trader.Watch("USDC.e")
			if c.underPolicy {
				policy = agent.Policy(standardPolicy)
			}
			id := agent.Prepare(c.kind, c.plan)
			trader.Chain.Faults(heldMining)
			agent.Submit(id, policy)
			awaitSigned(t, agent, id, "1")
			trader.Chain.Faults(gasAt(4 * usualGas))
			if blocks := cancelAll(t, trader, nothing); blocks > 3 {
				t.Errorf("it took %d blocks", blocks)
			}
			if stuck := agent.Await(id); stuck.Get("status") == "completed" || usdc() != "0" {
				t.Errorf("USDC.e changed by %s: %s", usdc(), stuck.Text)
			}
		})
	}
}

// No order is open, so no exit clears the way for the one that is being called back.
func TestCancelAllEndsWhenAnOrderWaitsBehindAStrandedSwap(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	swap, ask := agent.Prepare("swap", sellUSDC), agent.Prepare("create_trade", offerCOTI)
	trader.Chain.Faults(heldMining)
	for _, id := range []string{swap, ask} {
		agent.Submit(id, "")
		awaitSigned(t, agent, id, "1")
	}
	trader.Chain.Faults(gasAt(4 * usualGas))
	cancelAll(t, trader, nothing)
}

func TestAStrandedOrderSaysWhyAndNeverGoesLiveAfterAPause(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy, id := agent.Policy(standardPolicy), agent.Prepare("create_trade", offerCOTI)
	trader.Chain.Faults(heldMining)
	agent.Submit(id, policy)
	awaitSigned(t, agent, id, "1")
	trader.Chain.Faults(gasAt(4 * usualGas))
	testkit.Eventually(t, "the reason", func() bool {
		reply := agent.Submit(id, policy)
		delay, _ := reply.Find("delay")
		return strings.Contains(delay, "gas price has risen") && reply.Get("userActionRequired") == "true"
	})
	agent.Sign("pause_autonomy", `{}`)
	blocksUntil(t, trader, func() bool { return !agent.Submit(id, policy).Running() })
	trader.Chain.Faults(control.Faults{})
	testkit.Check(t, trader.Chain.Control.Mine())
	if open := len(trader.Chain.Funded(trader.Wallet).Orders); open > 0 {
		t.Errorf("%d orders are open", open)
	}
}

func TestCancelAllCoversAnOrderOnItsWay(t *testing.T) {
	t.Parallel()
	l := chaintest.NewLiar(t)
	trader := testkit.Connect(t, l.LyingURL).Join("--owner", "approve")
	agent := trader.Agent("desk")
	id := agent.Prepare("create_trade", offerCOTI)
	trader.Chain.Faults(heldMining)
	agent.Submit(id, "")
	awaitSigned(t, agent, id, "1")
	// The order wins the race against its cancellation.
	l.LieAbout(chaintest.SendMethod, func(call chaintest.Call) chaintest.Answer {
		if len(call.Transaction(t).Data()) == 0 {
			l.Mine()
		}
		return l.Truth(call)
	})
	cancelAll(t, trader, nothing)
	agent.Await(id).Want("status", "completed")
}

func TestCancelAllIsOneReviewHoweverManyOrdersFillMeanwhile(t *testing.T) {
	t.Parallel()
	for _, count := range []int{5, 130} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "ask")
			trader.Type(slices.Repeat([]string{"y"}, 2+count/100)...)
			agent.Offer(count, smallOffer)
			rival, taken := trader.Chain.Join("--owner", "approve").Agent("rival"), trader.Chain.Funded(trader.Wallet).Orders[2]
			asked := reviews(trader)
			cancelAll(t, trader, func() {
				trader.Expect(fmt.Sprintf("Cancel %d orders? [y/N]", count))
				rival.Trade("fill", `{"order":%q,"inputAmount":%q}`, taken.ID, taken.Request.Format(taken.RequestAmount))
				trader.Type("y")
			})
			if reviews(trader) != asked+1 {
				t.Errorf("it took %d reviews", reviews(trader)-asked)
			}
		})
	}
}

func TestCancelAllGoesBeforeFiftyRequestsAndOutlastsAGasRise(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	trader.Type("y", "y")
	agent.Offer(3, smallOffer)
	for n := range 50 {
		id := agent.Prepare("create_trade", smallOffer, 500+n)
		testkit.Eventually(t, "the request", func() bool { return agent.Submit(id, "").Get("status") == "needs_confirmation" })
	}
	cancelAll(t, trader, func() {
		trader.Expect("Cancel 3 orders? [y/N]")
		trader.Chain.Faults(gasAt(5 * usualGas))
		trader.Type("y")
	})
}

func TestAnAgentsExitGoesBeforeItsOtherRequests(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	trader.Type("y", "y")
	handle := agent.Trade("create_trade", offerCOTI).Get("result.order.handle")
	for n := range 50 {
		id := agent.Prepare("create_trade", smallOffer, n)
		testkit.Eventually(t, "the request", func() bool { return agent.Submit(id, "").Get("status") == "needs_confirmation" })
	}
	exit := agent.Prepare("order_update", `{"order":%q,"update":"cancel"}`, handle)
	agent.Submit(exit, "")
	trader.Expect("Cancel order? [y/N]")
	trader.Type("y")
	if agent.Await(exit); len(trader.Chain.Funded(trader.Wallet).Orders) > 0 {
		t.Error("the order is still open")
	}
}

func TestCancelAllGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	agent.Offer(3, smallOffer)
	id := agent.Prepare("create_trade", offerCOTI)
	// The node takes nothing more, so the order is mined once the signer is gone.
	trader.Chain.Faults(heldMining)
	agent.Submit(id, "")
	awaitSigned(t, agent, id, "1")
	trader.Chain.Faults(control.Faults{HoldMining: true, LoseRequests: 1, Methods: []string{chaintest.SendMethod}})
	trader.Type("cancel-all")
	trader.Expect("Take 3 orders")
	testkit.Eventually(t, "the cancellation", func() bool { return agent.Submit(id, "").Get("status") != "confirming" })
	trader.Kill()
	trader.Chain.Faults(control.Faults{})
	testkit.Eventually(t, "the fourth order", func() bool { return len(trader.Chain.Funded(trader.Wallet).Orders) == 4 })
	trader.Start()
	testkit.Eventually(t, "no order to be left", func() bool { return len(trader.Chain.Funded(trader.Wallet).Orders) == 0 })
}

func TestCancelAllOutlastsAGasPriceAboveTheCeiling(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	agent.Offer(3, smallOffer)
	trader.Chain.Faults(gasAt(101 * params.GWei))
	cancelAll(t, trader, func() {
		trader.Expect("Take all orders")
		time.Sleep(2 * time.Second)
		trader.Chain.Faults(control.Faults{})
	})
}

func TestAPolicysExitOutlastsAGasRise(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	agent.Offer(3, smallOffer)
	policy, id := agent.Policy(standardPolicy), agent.Prepare("batch", `{"cancelAll":true}`)
	trader.Chain.Faults(heldMining)
	agent.Submit(id, policy)
	awaitSigned(t, agent, id, "3")
	trader.Chain.Faults(control.Faults{GasPrice: big.NewInt(10 * usualGas)})
	testkit.Eventually(t, "the end", func() bool {
		reply := agent.Submit(id, policy)
		return !reply.Running() || reply.Get("userActionRequired") == "true"
	})
	if open := len(trader.Chain.Funded(trader.Wallet).Orders); open > 0 {
		t.Errorf("%d orders are open", open)
	}
}

func TestOneEscrowsTroubleKeepsNoOrderOnAnother(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	agent.Trade("create_trade", offerCOTI)
	agent.Trade("create_recurring", `{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"0.04","sellPrice":"0.06","sellBaseLiquidity":"100"}`)
	trader.Chain.Faults(control.Faults{ChangedCode: []manifest.Key{manifest.StandardEscrow}})
	answer, left := trader.Do("cancel-all"), trader.Chain.Funded(trader.Wallet).Orders
	if len(left) != 1 || left[0].Recurring != nil || !strings.Contains(answer, "1 order could not be cancelled") || !strings.Contains(answer, "pinned code") {
		t.Errorf("%d orders are left, and the answer is %q", len(left), answer)
	}
}

func TestAnAgentLeavesGasMoneyForTheWayOut(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	const offer = `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":%q,"requestAmount":"60000"}`
	all := testkit.Subtract(t, manifest.COTI().Format(trader.Chain.Balance(trader.Wallet, "COTI")), standardFee)
	if text := agent.Plan("prepare_create_trade", offer, all).Want("error.details.0.field", "offerAmount").Text; !strings.Contains(text, "kept for gas") {
		t.Error(text)
	}
	// At 20 gwei, closing one order at ten times the price can cost 1.6 COTI.
	trader.Chain.Faults(control.Faults{GasPrice: big.NewInt(20 * params.GWei)})
	refused := agent.Execute(agent.Prepare("create_trade", offer, testkit.Subtract(t, all, "1")), "").Want("transactionHashes.#", 0)
	if text := refused.Get("error.message"); !strings.Contains(text, "to close all its orders") {
		t.Error(text)
	}
	trader.Chain.Faults(control.Faults{})
	agent.Trade("create_trade", offer, testkit.Subtract(t, all, "1"))
	cancelAll(t, trader, nothing)
}

func TestANodeThatRefusesEverySendIsReported(t *testing.T) {
	t.Parallel()
	l := chaintest.NewLiar(t)
	h := testkit.Connect(t, l.LyingURL).Host()
	l.LieAbout(chaintest.SendMethod, func(chaintest.Call) chaintest.Answer { return chaintest.NodeError(-32000, "transaction underpriced") })
	id := h.Agent.Prepare("create_trade", offerCOTI)
	testkit.Eventually(t, "the reason", func() bool {
		reply := h.Agent.Submit(id, "")
		delay, _ := reply.Find("delay")
		return strings.Contains(delay, "node refuses") && reply.Get("userActionRequired") == "true"
	})
	if attention := h.State().Attention; !strings.Contains(attention[0].Detail, "node refuses") {
		t.Errorf("the owner reads %q", attention[0].Detail)
	}
	l.BeHonest()
	if h.Agent.Await(id).Want("status", "completed"); len(h.Chain.Funded(h.Wallet).Orders) != 1 {
		t.Error("the order is not there once")
	}
}
