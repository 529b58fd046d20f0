//go:build linux

package desktop

import (
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
)

func TestNothingIsSignedWithoutTheOwnersYes(t *testing.T) {
	t.Parallel()
	o := onPaper(t)
	agent := o.Agent(t, "Sam's \"desk\" \\ <b>two</b>\n\u202ethree\u200f")
	nonce := o.nonce()

	first := sell(agent, "5000")
	agent.Submit(first, "")
	question := o.review("Allow this agent?", `Sam's "desk" \ <b>two</b> three`)
	question.shot("hostile-name")
	question.approve()
	o.review("5,000 USDC.e").decline()
	agent.Await(first).Want("status", "declined", "errorCode", "CONFIRMATION_DECLINED")
	o.awaitNoReview()

	second := sell(agent, "4000")
	agent.Submit(second, "")
	o.review("4,000 USDC.e").Close()
	agent.Await(second).Want("status", "declined", "errorCode", "CONFIRMATION_DECLINED")
	o.awaitNoReview()

	// The owner types elsewhere as the review opens, and again once its button is live.
	third := sell(agent, "3000")
	typist := testkit.Start(t, o.System("xdotool", "key", "--repeat", "10000", "--delay", "30", "Return", "space", "KP_Enter"))
	agent.Submit(third, "")
	w := o.review("3,000 USDC.e")
	typist.Stop()
	o.Tool("xdotool", "keyup", "Return", "space", "KP_Enter")
	testkit.Eventually(t, "the approve button", w.armed)
	w.Press("Return", "space")
	w.sees("3,000 USDC.e", "Request 1 of 1")
	agent.Sign("get_operation", `{"operationId":%q}`, third).Want("status", "needs_confirmation")
	if o.nonce() != nonce {
		t.Fatal("something was signed")
	}

	// The keyboard does reach the window, and can approve on purpose.
	usdc := o.watch("USDC.e")
	testkit.Eventually(t, "the approve button", w.armed)
	w.Press("shift+Tab", "Return")
	agent.Await(third).Want("status", "completed")
	if usdc() != "-3000" || o.nonce() != nonce+2 {
		t.Errorf("the chain shows %s USDC.e in %d transactions", usdc(), o.nonce()-nonce)
	}
	o.notified("An agent is waiting for you")
	o.neverNotifiedOf("Sam", "desk", "two", "three")
}

func TestTheOwnerTypesConfidentialAmounts(t *testing.T) {
	t.Parallel()
	o := onPaper(t)
	agent := o.Agent(t, "desk")
	deposit := o.watch("p.USDC.e")
	id := agent.Prepare("create_trade", `{"offerAsset":"p.USDC.e","requestAsset":"p.COTI","liquidityVisibility":"private"}`)
	agent.Submit(id, "")
	o.allowAgent()
	w := o.review("Fill in every field")
	w.shot("amounts-empty")
	if w.armed() {
		t.Error("a review with no amounts can be approved")
	}
	w.Press("Tab")
	w.Type("137.4213579\t3435.533925")
	w.sees("6 decimals")
	w.shot("amounts-refused")
	w.Press("shift+Tab", "End", "BackSpace")
	w.sees("You deposit", "You get if it all fills")
	testkit.Eventually(t, "the approve button", w.armed)
	w.shot("amounts-typed")
	w.approve()

	done := agent.Await(id).Want("status", "completed")
	if deposit() != "-137.421357" {
		t.Errorf("p.USDC.e changed by %s", deposit())
	}
	// The chain shows a unit price alone: 25 p.COTI for one p.USDC.e.
	placed := o.chain.Order(done.Get("result.order.handle"))
	if offer, request := placed.Offer.Format(placed.OfferAmount), placed.Request.Format(placed.RequestAmount); offer != "1" || request != "25" {
		t.Errorf("the order's public price is %s for %s", request, offer)
	}
	for _, amount := range []string{"137.42", "137421357", "3435.5", "3,435"} {
		if strings.Contains(agent.Transcript.String(), amount) {
			t.Errorf("the agent was told %s", amount)
		}
		o.neverNotifiedOf(amount)
	}
}

func TestTheOwnerNarrowsAPolicy(t *testing.T) {
	t.Parallel()
	o := onPaper(t)
	agent := o.Agent(t, "desk")
	const proposal = `{"pairs":["COTI/USDC.e"],"budgets":[{"asset":"USDC.e","perAction":"700","total":"9000"}]}`
	policy := o.grant(agent, proposal, func(w window) {
		w.shot("policy")
		w.clickOn("Change the limits")
		// The fields are the end, two limits on COTI, and then one action's USDC.e.
		w.Press("Tab", "Tab", "Tab", "ctrl+a")
		w.Type("701")
		w.sees("at most the proposed 700")
		w.shot("policy-widened")
		if w.armed() {
			t.Error("a policy wider than the proposal can be approved")
		}
		w.Press("ctrl+a")
		w.Type("40")
		testkit.Eventually(t, "the approve button", w.armed)
		w.shot("policy-narrowed")
	})
	usdc := o.watch("USDC.e")
	agent.Execute(sell(agent, "41"), policy).Want("errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED")
	agent.Execute(sell(agent, "40"), policy).Want("status", "completed")
	if usdc() != "-40" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}

func TestAReviewFitsAtTwiceTheScale(t *testing.T) {
	t.Parallel()
	o := newOwnerAtScale(t, 2)
	o.launch("--paper")
	o.awaitPaper()
	o.panel().sees("Pretend money", "Stop all agents")
	o.panel().shot("double-overview")
	agent, check := o.Agent(t, "desk"), o.watchSwap()
	id := agent.Prepare("swap", sellUSDC)
	agent.Submit(id, "")
	o.allowAgent()
	w := o.review("SIMULATED", "5,000 USDC.e", "Network fee", "Decline")
	w.shot("double-swap")
	w.approve()
	check(agent.Await(id))
}
