package e2e

import (
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/order"
)

// offerPrivateUSDC is a public order of a private token. A sandbox wallet holds 10,000 of it.
const offerPrivateUSDC = `{"offerAsset":"p.USDC.e","requestAsset":"USDT","offerAmount":%q,"requestAmount":"20000"}`

func TestASmallBudgetCannotSellWhatTheOwnersOrdersHold(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(standardPolicy)
	const farFromMarket = `{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"0.03","sellPrice":"0.1","sellBaseLiquidity":"800000"}`
	owners := agent.Trade("create_recurring", farFromMarket).Get("result.order.handle")
	reprice := func(handle string) testkit.Reply {
		return agent.Execute(agent.Prepare("edit", `{"order":%q,"changes":{"sellPrice":"0.05"}}`, handle), policy)
	}
	update := func(handle, update string) testkit.Reply {
		return agent.Execute(agent.Prepare("order_update", `{"order":%q,"update":%q}`, handle, update), policy)
	}
	reprice(owners).Want("errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED", "error.asked", "800000 COTI")
	update(owners, "pause").Want("status", "completed")
	update(owners, "resume").Want("errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED")
	if status := trader.Chain.Order(owners).Status; status != order.Paused {
		t.Errorf("the owner's order is %s", status)
	}

	own := agent.Execute(agent.Prepare("create_recurring", quoteCOTI), policy).Want("status", "completed").Get("result.order.handle")
	reprice(own).Want("status", "completed")
	agent.Trade("edit", `{"order":%q,"changes":{"addSellBaseLiquidity":"100000"}}`, own)
	reprice(own).Want("errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED", "error.asked", "120000 COTI")

	lasting := agent.Trade("create_trade", `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"1000","requestAmount":"51","expiresIn":"20h"}`)
	extend := agent.Prepare("order_update", `{"order":%q,"update":"extend_expiry","expiresIn":"30h"}`, lasting.Get("result.order.handle"))
	agent.Execute(extend, policy).Want("errorCode", "AUTONOMY_ORDER_OUTLIVES_POLICY")
}

func TestAPolicyIsNoWayToFindAPrivateBalance(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	nonce := trader.Nonce()
	otherAssets := agent.Policy(`{"pairs":["p.COTI/COTI"],"agentVisiblePrivateAmounts":true}`)
	noConsent := agent.Policy(`{"mode":"full"}`)
	var answers []string
	for _, amount := range []string{"10003", "10002", "10001", "10000"} {
		id := agent.Prepare("create_trade", offerPrivateUSDC, amount)
		agent.Sign("execute_action", `{"operationId":%q,"policyId":%q,"dryRun":true}`, id, otherAssets).Want("errorCode", "AUTONOMY_ASSET_NOT_ALLOWED")
		denial := agent.Execute(id, noConsent).Want("errorCode", "AUTONOMY_PRIVATE_LIMIT_EXCEEDED")
		answers = append(answers, strings.NewReplacer(id, "", denial.Get("operationHash"), "").Replace(denial.Text))
	}
	if answers[0] != answers[3] || trader.Nonce() != nonce {
		t.Errorf("the agent can tell too much from enough:\n%s\n%s", answers[0], answers[3])
	}
	agent.Execute(sell(agent, "5"), noConsent).Want("status", "completed")
}

func TestOnlyTheOwnerTellsAnAgentThatAPrivateBalanceIsTooSmall(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	trader.Type("y", "n", "n", "y")
	enough := agent.Execute(agent.Prepare("create_trade", offerPrivateUSDC, "10000"), "").Want("status", "declined")
	agent.Execute(agent.Prepare("create_trade", offerPrivateUSDC, "10001"), "").
		Want("status", "declined", "summary", enough.Get("summary"), "error", enough.Get("error"))
	agent.Execute(agent.Prepare("create_trade", offerPrivateUSDC, "10002"), "").Want("status", "needs_private_input")
	trader.Expect("private p.USDC.e balance is too small")
}

func TestAnAgentThatIsTurnedAwayCannotKeepAsking(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "decline")
	for range 3 {
		agent.Sign("request_autonomy", `{"proposal":%s}`, standardPolicy).Want("allowed", "false")
		agent.Execute(sell(agent, "5"), "").Want("status", "declined")
	}
	if asked := reviews(trader); asked != 2 {
		t.Errorf("the owner was asked %d times", asked)
	}
}
