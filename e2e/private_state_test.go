package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/manifest"
)

// balanceOfCall starts the calldata that reads a balance.
const balanceOfCall = "0x70a08231"

func TestNothingIsReadBeforeTheOwnerConsents(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "ask")
	var reads atomic.Int32
	trader.onRead(func(request string) string {
		reads.Add(int32(strings.Count(request, balanceOfCall)))
		return request
	})
	ask := func() testkit.Reply {
		return trader.agent.Sign("private_state", `{"query":{"kind":"balances","assets":["p.COTI","p.PENGO"]}}`)
	}

	reply := inBackground(ask)
	trader.Expect("Allow agent?")
	trader.Type("y")
	if question := trader.Expect("Show once?"); !strings.Contains(question, "p.COTI, p.PENGO") || strings.ContainsAny(question, "0123456789") {
		t.Errorf("the question must name the scope and no value:\n%s", question)
	}
	trader.Type("n")
	reply().Want("allowed", "false", "denial.code", "CONFIRMATION_DECLINED")
	if reads.Load() != 0 {
		t.Fatal("a balance was read without consent")
	}

	// A consent covers one call, so each round asks again.
	for range 2 {
		reply = inBackground(ask)
		trader.Expect("Show once?")
		trader.Type("y")
		reply().Want("value.authorization.mode", "local-confirmation", "value.data.balances.0.amount", "200000",
			"value.data.balances.1.amountAtomic", trader.Chain.Balance(trader.Wallet, "p.PENGO").String())
	}
	if reads.Load() == 0 {
		t.Error("the tap missed the reads")
	}

	reply = inBackground(ask)
	trader.Expect("Show once?")
	trader.agent.Sign("trigger_kill_switch", `{}`)
	reply().Want("denial.code", "SIGNER_STOPPED")
	ask().Want("denial.code", "SIGNER_STOPPED")
}

func TestAPolicyAloneDecidesADisclosure(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	agent := trader.agent
	blind := agent.Policy(`{"pairs":["COTI/USDC.e"]}`)
	seeing := agent.Policy(`{"pairs":["p.COTI/p.USDC.e"],"agentVisiblePrivateAmounts":true}`)
	foreign := trader.sandbox.Trader("maker").Offer("1 p.WETH", "3000 p.USDC.e", chaintest.Hidden)
	asked := reviews(trader.Trader)

	agent.Sign("private_state", privateCOTI, seeing).Want("value.authorization.policyId", seeing, "value.data.balances.0.amount", "200000")
	agent.Sign("private_state", privateCOTI, blind).Want("denial.code", "PRIVATE_AMOUNT_DISCLOSURE_NOT_ALLOWED")
	agent.Sign("private_state", `{"query":{"kind":"balances","assets":["p.WETH"]},"policyId":%q}`, seeing).Want("denial.code", "ASSET_NOT_ALLOWED")
	agent.Sign("private_state", privateOrder, foreign, seeing).Want("denial.code", "ASSET_NOT_ALLOWED")
	trader.Agent("stranger").Sign("private_state", privateCOTI, seeing).Want("denial.code", "POLICY_NOT_FOUND")
	if reviews(trader.Trader) != asked {
		t.Error("a call that named a policy opened a confirmation")
	}

	reading, revoked := make(chan struct{}), make(chan struct{})
	holdRead := sync.OnceFunc(func() {
		close(reading)
		<-revoked
	})
	trader.onRead(func(request string) string {
		if strings.Contains(request, balanceOfCall) {
			holdRead()
		}
		return request
	})
	reply := inBackground(func() testkit.Reply { return agent.Sign("private_state", privateCOTI, seeing) })
	<-reading
	trader.Do("revoke " + seeing)
	close(revoked)
	reply().Want("denial.code", "POLICY_REVOKED").Lacks("value")
}

func TestHiddenOrdersShowEachWalletItsOwnShare(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	agent, other := trader.agent, trader.sandbox.Trader("other")

	created := agent.Trade("create_trade", hiddenOffer, "public")
	ours := trader.Chain.Order(created.Get("result.order.handle")).ID
	for _, payment := range []string{"10", "20", "30"} {
		other.Fill(ours, payment+" p.USDC.e")
	}
	agent.Sign("private_state", `{"query":{"kind":"order","route":"one-off","orderId":"%s","receiptLimit":2}}`, ours.Number()).Want(
		"value.data.role", "maker", "value.data.remainingOfferAmountAtomic", "2800000000000000000000",
		"value.data.terms.offer.amountAtomic", hiddenOfferAtomic, "value.data.terms.offer.unverified", "false",
		"value.data.filledRequestAmountAtomic", "60000000", "value.data.privateFillReceiptTotal", "3",
		"value.data.receipts.#", "2", "value.data.receiptsTruncated", "true", "value.data.receipts.0.requestAmountAtomic", "20000000",
		"value.data.receipts.1.filler", manifest.Hex(other.Address), "value.data.receipts.1.remainingOfferAmountAtomic", "2800000000000000000000")
	agent.Sign("private_state", `{"query":{"kind":"order","order":%q,"fromBlock":999999}}`, ours).Want("value.data.receipts.#", "0")

	theirs := other.Offer("1000 p.COTI", "50 p.USDC.e", chaintest.Hidden)
	agent.Sign("private_state", privateOrder, theirs, "").Want("value.data.role", "none").Lacks("value.data.terms", "value.data.remainingOfferAmountAtomic")
	agent.Trade("fill", `{"order":%q,"inputAmount":"5","privateAmountMode":"agent-provided"}`, theirs)
	agent.Sign("private_state", privateOrder, theirs, "").Want("value.data.role", "participant",
		"value.data.receipts.0.offerAmountAtomic", "100000000000000000000").
		Lacks("value.data.remainingOfferAmountAtomic", "value.data.receipts.0.remainingOfferAmountAtomic")

	standing := agent.Trade("create_recurring", `{"baseAsset":"p.COTI","quoteAsset":"USDC.e","buyPrice":"0.049","sellPrice":"0.051",
		"sellBaseLiquidity":"3000","buyQuoteLiquidity":"100","liquidityVisibility":"private","privateAmountMode":"agent-provided"}`).Get("result.order.handle")
	other.Fill(trader.Chain.Order(standing).ID, "51 USDC.e")
	agent.Sign("private_state", privateOrder, standing, "").Want("value.data.route", "recurring", "value.data.executionCount", "1",
		"value.data.privateBaseInventoryAtomic", "2000000000000000000000",
		"value.data.receipts.0.side", "sell", "value.data.receipts.0.quoteAmountAtomic", "51000000").Lacks("value.data.privateQuoteInventoryAtomic")
	bothPrivate := agent.Trade("create_recurring", `{"baseAsset":"p.COTI","quoteAsset":"p.USDC.e","buyPrice":"0.049","sellPrice":"0.051",
		"buyQuoteLiquidity":"100","liquidityVisibility":"private","privateAmountMode":"agent-provided"}`).Get("result.order.handle")
	agent.Sign("private_state", privateOrder, bothPrivate, "").Want("value.data.privateQuoteInventoryAtomic", "100000000")
}

func TestBadPrivateQueriesAreRefusedWithoutAsking(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	trader.agent.Sign("list_order_messages", `{}`)
	public, asked := trader.sandbox.Trader("maker").Offer("100 COTI", "5 USDC.e"), reviews(trader.Trader)
	for query, field := range map[string]string{
		`"kind":"balances"`:                                       "query.assets",
		`"kind":"balances","assets":["COTI"]`:                     "query.assets",
		`"kind":"balances","assets":["p.COTI","p.coti"]`:          "query.assets",
		`"kind":"balances","assets":["p.COTI"],"orderId":"1"`:     "query.kind",
		`"kind":"order","orderId":"1"`:                            "query.order",
		`"kind":"order","route":"one-off","orderId":"0"`:          "query.orderId",
		fmt.Sprintf(`"kind":"order","order":%q`, public.String()): "query.order",
	} {
		if reply := trader.agent.Sign("private_state", `{"query":{`+query+`}}`); reply.Get("denial.code") != "invalid_input" || !strings.HasPrefix(reply.Get("denial.field"), field) {
			t.Errorf("%s gave %s", query, reply.Text)
		}
	}
	if reviews(trader.Trader) != asked {
		t.Error("the owner was asked about a query that cannot be answered")
	}
}

func TestEachDisclosureIsLoggedWithoutItsAmounts(t *testing.T) {
	t.Parallel()
	h := host(t)
	policy := h.Agent.Policy(`{"pairs":["p.COTI/p.USDC.e"],"agentVisiblePrivateAmounts":true}`)
	for _, policyID := range []string{"", policy} {
		h.Agent.Sign("private_state", privateCOTI, policyID).Want("value.data.balances.0.amount", "200000")
	}
	h.Agent.Sign("private_state", privateCOTI, "unknown").Want("allowed", "false")
	var log strings.Builder
	testkit.Check(t, h.ExportReceipts(&log))
	if strings.Count(log.String(), "disclosed the private balances of p.COTI") != 2 || !strings.Contains(log.String(), "under policy "+policy) ||
		strings.Contains(log.String(), h.Chain.Balance(h.Wallet, "p.COTI").String()) {
		t.Errorf("the log is %s", &log)
	}
}
