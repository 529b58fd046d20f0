package e2e

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

// task counts what an agent calls and reads to do one thing.
type task struct {
	t           *testing.T
	calls, read int
}

func doTask(t *testing.T, name string, work func(*task)) {
	t.Helper()
	counted := &task{t: t}
	work(counted)
	t.Logf("%s: %d calls, %d bytes read", name, counted.calls, counted.read)
	if counted.calls > 3 || counted.read > 6000 {
		t.Errorf("%s took %d calls and %d bytes; the most is 3 and 6,000", name, counted.calls, counted.read)
	}
}

func (k *task) reads(reply testkit.Reply) testkit.Reply {
	k.calls, k.read = k.calls+1, k.read+len(reply.Text)
	return reply
}

// runs prepares and executes an action, in two calls.
func (k *task) runs(agent *testkit.Agent, kind, arguments string, values ...any) testkit.Reply {
	k.t.Helper()
	plan := k.reads(agent.Plan("prepare_"+kind, arguments, values...)).Want("data.status", "ready")
	return k.reads(agent.Execute(plan.Get("data.envelope.operationId"), "")).Want("status", "completed")
}

func approvingTrader(t *testing.T, orders string) (*testkit.Trader, *testkit.Agent) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", orders, "--owner", "approve")
	return trader, trader.Agent("desk")
}

func TestTaskSellAtTheBestPrice(t *testing.T) {
	trader, agent := approvingTrader(t, "200")
	usdc, coti := trader.Watch("USDC.e"), trader.Watch("COTI")
	doTask(t, "selling", func(k *task) {
		done := k.runs(agent, "swap", sellUSDC)
		// The best of the book asks 0.0505: 5,000 / 0.0505, rounded down.
		const bought = "99009.90099009900990099"
		done.Want("result.received.0.amount", bought)
		if usdc() != "-5000" || coti() != testkit.Subtract(t, bought, done.Get("result.fees.network")) {
			t.Errorf("the chain shows %s USDC.e and %s COTI", usdc(), coti())
		}
	})
}

func TestTaskQuoteAndRequote(t *testing.T) {
	trader, agent := approvingTrader(t, "0")
	var handle string
	wantPrices := func(buy, sell string) {
		t.Helper()
		quote, usdc := trader.Chain.Order(handle).Recurring, manifest.MustAsset("USDC.e")
		if gotBuy, gotSell := usdc.Format(quote.Buy.QuoteAmount), usdc.Format(quote.Sell.QuoteAmount); gotBuy != buy || gotSell != sell {
			t.Errorf("the order quotes %s and %s, want %s and %s", gotBuy, gotSell, buy, sell)
		}
	}
	doTask(t, "quoting", func(k *task) {
		handle = k.runs(agent, "create_recurring", `{"baseAsset":"gCOTI","quoteAsset":"USDC","buyPrice":"market-2%","sellPrice":"market+2%",
			"sellBaseLiquidity":"100000","buyQuoteLiquidity":"400"}`).Get("result.order.handle")
	})
	wantPrices("0.00392", "0.00408")

	testkit.Check(t, trader.Chain.Control.SetPrices(feed.Prices{"gCOTI": big.NewRat(5, 1000)}))
	// A new planner stands for the time that a running one keeps a price.
	agent = trader.Agent("desk")
	doTask(t, "re-quoting", func(k *task) {
		k.reads(agent.Plan("order_book", `{"baseAsset":"gCOTI","quoteAsset":"USDC"}`)).Want("data.reference.price", "0.005")
		k.runs(agent, "edit", `{"order":%q,"changes":{"buyPrice":"market-2%%","sellPrice":"market+2%%"}}`, handle)
	})
	wantPrices("0.0049", "0.0051")
}

func TestTaskHowDidIDoThisWeek(t *testing.T) {
	trader, agent := approvingTrader(t, "0")
	other := trader.Chain.Join("--owner", "approve").Agent("other")
	exchange := func(maker, taker *testkit.Agent, offerAsset, offer, requestAsset, request, payment string) {
		handle := maker.Trade("create_trade", `{"offerAsset":%q,"offerAmount":%q,"requestAsset":%q,"requestAmount":%q}`,
			offerAsset, offer, requestAsset, request).Get("result.order.handle")
		taker.Trade("fill", `{"order":%q,"inputAmount":%q}`, handle, payment)
	}
	// Eight days ago: 10,000 COTI bought at 0.04, and 2,000 of them sold at 0.05.
	exchange(other, agent, "COTI", "10000", "USDC", "400", "400")
	exchange(agent, other, "COTI", "2000", "USDC", "100", "100")
	testkit.Check(t, trader.Chain.Control.Advance(8*24*time.Hour))
	// This week: 3,000 sold at 0.06 from our own order gain 60, and 1,000 sold at 0.035 lose 5.
	exchange(agent, other, "COTI", "5000", "USDC", "300", "180")
	exchange(other, agent, "USDC", "35", "COTI", "1000", "1000")

	doTask(t, "the week's result", func(k *task) {
		k.reads(agent.Plan("history", `{"since":"7d"}`)).Want(
			"data.fillCount", "2", "data.realisedUsd", "55", "data.protocolFees.amount", standardFee, "data.fillsLeftOut", "0",
			"data.net", `[{"asset":"COTI","amount":"-4000"},{"asset":"USDC.e","amount":"215"}]`, "data.netValueUsd", "15",
			"data.fills.0.role", "filler", "data.fills.1.role", "maker", "data.fills.1.received.amount", "180")
		k.reads(agent.Plan("balances", `{}`)).Want("data.orderCount", "1")
	})
}

func TestTaskCancelEverything(t *testing.T) {
	trader, agent := approvingTrader(t, "4")
	watched := map[string]func() string{"USDC.e": trader.Watch("USDC.e"), "p.COTI": trader.Watch("p.COTI"), "gCOTI": trader.Watch("gCOTI")}
	const public, private = `"offerAsset":"USDC","offerAmount":"50","requestAsset":"COTI","requestAmount":"1010"`,
		`"offerAsset":"p.COTI","offerAmount":"1000","requestAsset":"USDC","requestAmount":"51","privateAmountMode":"agent-provided"`
	const quote = `{"baseAsset":"gCOTI","quoteAsset":"USDC","buyPrice":"0.0039","sellPrice":"0.0041","sellBaseLiquidity":"9000","buyQuoteLiquidity":"40"}`
	var handles []string
	for _, terms := range []string{
		public, public + `,"expiresIn":"1m"`, public + `,"expiresIn":"9d"`, public + `,"access":"unlisted"`,
		public + `,"access":"direct","recipient":"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed","expiresIn":"1m"`,
		private + `,"liquidityVisibility":"private"`, private + `,"liquidityVisibility":"private","expiresIn":"1m"`, private + `,"access":"unlisted"`,
	} {
		handles = append(handles, agent.Trade("create_trade", "{"+terms+"}").Get("result.order.handle"))
	}
	for range 2 {
		handles = append(handles, agent.Trade("create_recurring", quote).Get("result.order.handle"))
	}
	agent.Trade("order_update", `{"order":%q,"update":"pause"}`, handles[9])
	testkit.Check(t, trader.Chain.Control.Advance(2*time.Minute))

	doTask(t, "cancelling ten orders", func(k *task) {
		k.runs(agent, "batch", `{"cancelAll":true}`).Want("parts.#", "10", "transactionHashes.#", "10")
	})
	trader.Expect("Take 10 orders off the market (SIMULATED)")
	if review := strings.Join(strings.Fields(trader.Expect("Approved.")), " "); !strings.Contains(review, "Comes back to you 330 USDC.e") {
		t.Errorf("the review does not total the deposits: %s", review)
	}
	for _, handle := range handles {
		if status := trader.Chain.Order(handle).Status; status != order.Cancelled {
			t.Errorf("%s is %s", handle, status)
		}
	}
	for symbol, change := range watched {
		if change() != "0" {
			t.Errorf("%s %s is missing after cancelling everything", change(), symbol)
		}
	}
}

func TestCancellingEverythingSurvivesAFillAndAPause(t *testing.T) {
	trader, maker := approvingTrader(t, "0")
	taker := trader.Chain.Join("--owner", "approve").Agent("taker")
	const offer = `{"offerAsset":"COTI","offerAmount":"1000","requestAsset":"USDC","requestAmount":"51"}`
	taken, left := maker.Trade("create_trade", offer).Get("result.order.handle"), maker.Trade("create_trade", offer).Get("result.order.handle")
	paused := maker.Trade("create_recurring", `{"baseAsset":"COTI","quoteAsset":"USDC","buyPrice":"0.049","sellPrice":"0.051","sellBaseLiquidity":"500"}`).
		Get("result.order.handle")
	plan := maker.Prepare("batch", `{"cancelAll":true}`)
	taker.Trade("fill", `{"order":%q,"inputAmount":"51"}`, taken)
	maker.Trade("order_update", `{"order":%q,"update":"pause"}`, paused)

	maker.Execute(plan, "").Want("status", "completed", "parts.#", "2", "result.returned.0.amount", "1500",
		"notes.0", "Left out "+taken+", which is already filled.").Lacks("result.received")
	for _, handle := range []string{left, paused} {
		if status := trader.Chain.Order(handle).Status; status != order.Cancelled {
			t.Errorf("%s is %s", handle, status)
		}
	}
	receipt := maker.Sign("get_receipt", `{"operationId":%q}`, plan)
	maker.Plan("verify_receipt", `{"receipt":%s,"checkChain":true}`, receipt.Text).Want("data.verdict", "VERIFIED")
}

func TestARefundIsNotReportedAsProceeds(t *testing.T) {
	trader, maker := approvingTrader(t, "0")
	taker := trader.Chain.Join("--owner", "approve").Agent("taker")
	parent := maker.Trade("create_trade", `{"offerAsset":"COTI","offerAmount":"1000","requestAsset":"USDC","requestAmount":"51"}`).Get("result.order.handle")
	counter := taker.Trade("counter", `{"order":%q,"offerAmount":"40","requestAmount":"800"}`, parent).Get("result.order.handle")
	maker.Trade("fill", `{"order":%q}`, counter).Want("result.paid.0.amount", "800", "result.received.#", "1", "result.received.0.amount", "40",
		"result.returned.0.amount", "1000", "result.canonicalType.relation", "counter")
}

func TestSplitSwapTakesSeveralOrdersUnderOneReview(t *testing.T) {
	trade(t, []manner{ownerTypes, policyDecides}, func(maker, taker *party) {
		for _, ask := range []string{"103", "101", "102"} {
			create := visibleOrders[0].creating(maker, 100_0000)
			create.amounts[1].leg, create.shows = tokens(ask, "USDC.e"), nil
			maker.open(create)
		}
		const all = `{"sellAsset":"USDC","buyAsset":"COTI","amount":"254.5"%s}`
		taker.agent.Plan("prepare_swap", all, "").Want("data.status", "unsupported")
		mine, theirs, seen := taker.watch(move{}), maker.watch(move{}), len(taker.Stderr.String())
		taker.Type("y")
		done := taker.agent.Execute(taker.agent.Prepare("swap", all, `,"split":true`), taker.policy)
		done.Want("status", "completed", "parts.#", "3", "parts.0.paid.0.amount", "101", "parts.1.paid.0.amount", "102", "parts.2.received.0.amount", "1000")
		paid, got := tokens("254.5", "USDC.e"), tokens("5000", "COTI")
		split := move{method: "fillTrade", pays: []leg{paid}, gets: []leg{got}, shows: []string{"In all", "not as one", "Swap in 3 parts"}}
		gas := taker.checkTransactions("the split", split, done)
		taker.checkReport("the split", split, done, gas)
		taker.checkBalances("the split", mine, split.gets, []leg{paid, gas})
		taker.checkBalances("the split's maker", theirs, split.pays, nil)
		if taker.policy == "" {
			taker.checkReview("the split", split, seen)
		}
	})
}

func TestBatchSaysWhichPartsRan(t *testing.T) {
	trade(t, []manner{ownerTypes}, func(maker, taker *party) {
		t := maker.t
		var theirs, plans []string
		for range 3 {
			theirs = append(theirs, maker.open(visibleOrders[0].creating(maker, 100_0000)))
			plans = append(plans, taker.agent.Prepare("fill", `{"order":%q,"inputAmount":"50.5"}`, theirs[len(theirs)-1]))
		}
		own := taker.open(visibleOrders[0].creating(taker, 10_0000))
		ids, err := json.Marshal(append(plans, taker.agent.Prepare("order_update", `{"order":%q,"update":"cancel"}`, own)))
		testkit.Check(t, err)
		batch := taker.agent.Prepare("batch", `{"operationIds":%s}`, ids)
		taker.agent.Execute(plans[0], "").Want("denial.code", "OPERATION_NOT_FOUND")

		taker.agent.Submit(batch, "")
		taker.Expect("Run all 4 actions? [y/N]")
		maker.do(refunding(theirs[1], "cancel", "cancelTrade", tokens("2000", "COTI")))
		usdc := taker.Watch("USDC.e")
		taker.Type("y")
		done := taker.agent.Await(batch)
		for i, status := range []string{"completed", "failed", "skipped", "completed"} {
			done.Want(fmt.Sprintf("parts.%d.status", i), status)
		}
		done.Want("status", "failed", "parts.0.received.0.amount", "1000", "parts.1.target", theirs[1], "parts.1.error.code", "STALE_STATE")
		if usdc() != "-50.5" {
			t.Errorf("the batch paid %s USDC.e", usdc())
		}
		taker.wantStatus(own, order.Cancelled)
	})
}

// traffic runs work twice, and returns what the second, warm run asked of the node and the feeds.
func traffic(t *testing.T, chain *testkit.Chain, work func()) control.Stats {
	work()
	testkit.Check(t, chain.Control.ResetStats())
	work()
	stats, err := chain.Control.Stats()
	testkit.Check(t, err)
	t.Logf("%d requests, %d bytes: %v", stats.Requests, stats.ResponseBytes, stats.Calls)
	return stats
}

func TestWarmSwapIsLight(t *testing.T) {
	trader, agent := approvingTrader(t, "10")
	var plan testkit.Reply
	stats := traffic(t, trader.Chain, func() {
		plan = agent.Plan("prepare_swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"2500"}`)
		agent.Execute(plan.Get("data.envelope.operationId"), "").Want("status", "completed", "transactionHashes.#", "2")
	})
	t.Logf("the prepare result has %d bytes", len(plan.Text))
	if stats.Requests > 12 || stats.ResponseBytes > 250_000 || len(plan.Text) > 2000 {
		t.Error("the most is 12 requests, 250,000 bytes and a prepare result of 2,000 bytes")
	}
}

func TestWarmHiddenOrderIsLight(t *testing.T) {
	trader, agent := approvingTrader(t, "10")
	stats := traffic(t, trader.Chain, func() {
		agent.Trade("create_trade", `{"offerAsset":"p.COTI","offerAmount":"1000","requestAsset":"p.USDC.e","requestAmount":"51",
			"access":"unlisted","liquidityVisibility":"private","privateAmountMode":"agent-provided"}`).Want("transactionHashes.#", "2")
	})
	if stats.Requests > 12 {
		t.Error("the most is 12 requests")
	}
}
