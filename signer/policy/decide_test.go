package policy

import (
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/store"
)

func TestVerdicts(t *testing.T) {
	type effects = action.Effects
	fair := func() action.Part { return fill("100 USDC.e", "2000 COTI") }
	// The maker's payload claims 2,000 COTI, a fair price, but may have deposited one atom.
	oneAtom := func(e *effects) { e.Unenforced, e.Trades[0].Buy.Unverified = true, true }
	naming := `"counterparties":["` + friend.Hex() + `"]}`
	zeroFloor := strings.Replace(long(), `"16000000000000"`, `"0"`, 1)
	banded := `{"pairs":["COTI/USDC.e"],"prices":[{"pair":"COTI/USDC.e","minSell":"0.0495","maxBuy":"0.0505"}]}`
	for _, c := range []struct {
		name, proposal string
		part           action.Part
		want           fault.Code
	}{
		{"fill", long(), fair(), ""},
		{"offer", long(), offer("1000 COTI", "50 USDC.e"), ""},
		{"recurring", long(), quote("1000 COTI", "50 USDC.e", "0.049", "0.051"), ""},
		{"counter", long(), with(offer("50 USDC.e", "1000 COTI"), func(e *effects) { e.Kind, e.Counterparty = action.Counter, friend }), ""},
		{"edit", long(), with(offer("50 USDC.e", "1000 COTI"), func(e *effects) { e.Kind, e.Closes = action.Edit, true }), ""},
		{"cancel", long(), cancel(1), ""},
		{"cancel a direct order", standard, with(cancel(1), func(e *effects) { e.Counterparty = stranger }), ""},
		{"cancel for an unlisted recipient", long(), with(cancel(1), func(e *effects) { e.Counterparty = stranger }), CounterpartyNotAllowed},
		{"Portal", long(), shield("1000"), ""},
		{"Portal under a preset", `{"bridges":["coti"]}`, shield("1000"), ""},
		{"Portal under full autonomy", full, shield("1000"), ""},
		{"negative amount", long(), with(fair(), func(e *effects) { e.Spends[0].Amount = big.NewInt(-1) }), InvalidExposure},
		{"agent's private amounts", long(), func() action.Part { p := fair(); p.Intent.AgentProvided = true; return p }(), PrivateNotAllowed},
		{"unknown output", long(), fill("100 USDC.e", "? COTI"), ExposureIncomplete},
		{"unknown spend", full, fill("? USDC.e", "1 COTI"), ExposureIncomplete},
		{"no price at all", full, with(fair(), func(e *effects) { e.Trades = nil }), ExposureIncomplete},
		{"action", `{"pairs":["COTI/USDC.e"],"actions":["fill"]}`, offer("1000 COTI", "50 USDC.e"), ActionNotAllowed},
		{"a maker can always cancel", `{"pairs":["COTI/USDC.e"],"actions":["create_trade"]}`, cancel(1), ""},
		{"signer's own kind", full, partOf(effects{Kind: action.ClearAllowance}), ActionNotAllowed},
		{"message", full, partOf(effects{Kind: action.SendMessage, Counterparty: friend}), MessagingNotAllowed},
		{"asset", long(), fill("1 USDC.e", "50 WISP"), AssetNotAllowed},
		{"pair", long(), fill("1 USDC.e", "20 p.COTI"), PairNotAllowed},
		{"order type", long(), with(fair(), func(e *effects) { e.OrderType = "one-off.unlisted" }), OrderTypeNotAllowed},
		{"maker", long(), with(fair(), func(e *effects) { e.Counterparty = stranger }), CounterpartyNotAllowed},
		{"any public maker", standard, with(fair(), func(e *effects) { e.Counterparty = stranger }), ""},
		{"wildcard on a direct order", standard, with(fair(), func(e *effects) { e.PublicOrder = false }), CounterpartyNotAllowed},
		{"one atom, wildcard", standard, with(fair(), oneAtom), CounterpartyNotAllowed},
		{"one atom, full", full, with(fair(), oneAtom), CounterpartyNotAllowed},
		{"one atom, named", long(), with(fair(), oneAtom), ""},
		{"one atom, named under full", `{"mode":"full",` + naming, with(fair(), oneAtom), ""},
		{"one atom counts as all lost", `{"pairs":["COTI/USDC.e"],"dailyLoss":"99",` + naming, with(fair(), oneAtom), DailyLossExceeded},
		{"route", long(), with(shield("1"), func(e *effects) { e.Route.Direction = portal.Unshield }), BridgeNotAllowed},
		{"crossed", full, with(quote("1000 COTI", "50 USDC.e", "0.051", "0.049"), func(e *effects) { e.Crossed = true }), PricesCrossed},
		{"never expires", standard, with(offer("1000 COTI", "50 USDC.e"), func(e *effects) { e.ExpiresAt = 0 }), OutlivesPolicy},
		{"expires with the policy", standard, with(offer("1000 COTI", "50 USDC.e"), func(e *effects) { e.ExpiresAt += 7 * 3600 }), ""},
		{"expires a second later", standard, with(offer("1000 COTI", "50 USDC.e"), func(e *effects) { e.ExpiresAt += 7*3600 + 1 }), OutlivesPolicy},
		{"one atom too much", long(), fill("100.000001 USDC.e", "2000 COTI"), PerActionSpendExceeded},
		{"spend before price", long(), fill("101 USDC.e", "1 COTI"), PerActionSpendExceeded},
		{"native value", long(), shield("1501"), NativeValueExceeded},
		{"band's floor", long(), fill("100 USDC.e", "1600 COTI"), ""},
		{"a wei under the floor", long(), fill("100 USDC.e", "1599.999999999999999999 COTI"), PriceOutOfRange},
		{"a wei over the ceiling", long(), fill("100 USDC.e", "2500.000000000000000001 COTI"), PriceOutOfRange},
		{"a zero floor is no bound", zeroFloor, fill("100 USDC.e", "1 COTI"), PriceOutOfRange},
		{"ordinary prices, buying", banded, fill("101 USDC.e", "2000 COTI"), ""},
		{"ordinary prices, buying dear", banded, fill("101.01 USDC.e", "2000 COTI"), PriceOutOfRange},
		{"ordinary prices, selling cheap", banded, fill("2000 COTI", "98.99 USDC.e"), PriceOutOfRange},
		{"3% worse", standard, fill("100 USDC.e", "1940 COTI"), ""},
		{"over 3% worse", standard, fill("100 USDC.e", "1939.99 COTI"), PriceOutOfRange},
		{"an empty side's price", standard, quote("0 COTI", "50 USDC.e", "0.001", "0.002"), PriceOutOfRange},
		{"a gift", full, offer("1000000 WISP", "0.000000000000000001 COTI"), PriceOutOfRange},
		{"no reference, no band", full, fill("1 USDC.e", "1000 NIGHT"), NoReferencePrice},
		{"an exit that spends", standard, with(cancel(1), func(e *effects) { e.Spends = []action.Leg{leg("1 USDC.e")} }), ExposureIncomplete},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			p := w.activate(c.proposal)
			_, err := w.dryRun(w.request(p, c.part))
			w.expect(err, c.want)
			w.expect(w.run(p, c.part), c.want)
		})
	}
}

func TestOnlyTheNamedPolicyDecides(t *testing.T) {
	w := newWorld(t)
	narrow, wide := w.activate(long()), w.activate(full)
	w.expect(w.run(narrow, fill("500 USDC.e", "10000 COTI")), PerActionSpendExceeded)
	otherChain, otherCode := *manifest.Sandbox(), *manifest.Sandbox()
	otherChain.ChainID++
	otherCode.Oracle = stranger
	for want, change := range map[fault.Code]func(*Request){
		"":               func(*Request) {},
		NotFound:         func(r *Request) { r.Agent = "another" },
		GlobalPaused:     func(r *Request) { r.Paused = true },
		PolicyExpired:    func(r *Request) { r.Now = wide.Terms.ExpiresAt },
		NotStarted:       func(r *Request) { r.Now = start.Add(-time.Millisecond) },
		WalletMismatch:   func(r *Request) { r.Wallet = friend },
		ChainMismatch:    func(r *Request) { r.Manifest = &otherChain },
		ManifestMismatch: func(r *Request) { r.Manifest = &otherCode },
		LikelyRepeat:     func(r *Request) { r.RepeatOf = "op-0" },
		NoReferencePrice: func(r *Request) { r.Now = r.Now.Add(time.Minute) },
	} {
		r := w.request(wide, fill("500 USDC.e", "10000 COTI"))
		change(&r)
		w.expect(w.reserve(r), want)
	}
}

func TestABandOrTheOracleIsEnough(t *testing.T) {
	w := newWorld(t)
	r := w.request(w.activate(long()), fill("100 USDC.e", "2000 COTI"))
	r.Prices = nil
	w.must(w.reserve(r))

	r = w.request(w.activate(full), fill("100 USDC.e", "2000 COTI"))
	oracle := func(symbol string, usd *big.Rat) price.Quote {
		return price.Quote{Venue: price.Oracle, Asset: manifest.MustAsset(symbol), USD: usd, ExpiresAt: start.Add(time.Hour)}
	}
	r.Prices = price.NewSnapshot(start, oracle("COTI", big.NewRat(1, 20)), oracle("USDC.e", big.NewRat(1, 1)))
	w.must(w.reserve(r))
}

func TestADenialNamesLimitAskedAndLeft(t *testing.T) {
	w := newWorld(t)
	p := w.activate(long())
	w.must(w.run(p, fill("100 USDC.e", "2000 COTI")))
	w.must(w.run(p, fill("100 USDC.e", "2000 COTI")))
	w.restart()
	err := w.run(p, fill("60 USDC.e", "1200 COTI"))
	w.expect(err, CumulativeSpendExceeded)
	if d, _ := errors.AsType[*fault.Denial](err); d.Limit.Name != "cumulativeSpend" || d.Limit.Asked != "60 USDC.e" || d.Limit.Left != "50 USDC.e" || d.PolicyID != p.ID {
		t.Fatalf("%+v", d)
	}
	if left := w.status().Policies[0].Remaining; *left.Actions != 18 || *left.NetworkFee != "1980000000000000000" || left.SpendByAsset[1].Amount != "50000000" {
		t.Fatalf("%+v", left)
	}

	w.must(w.run(p, shield("1500")))
	w.expect(w.run(p, shield("1001")), CumulativeNativeValueExceeded)
	w.must(w.tighten(p, "actions", "", "3"))
	w.expect(w.run(p, shield("1")), ActionLimitExceeded)
	w.must(w.tighten(p, "networkFeeCumulative", "", "0.035"))
	w.expect(w.run(p, shield("1")), CumulativeNetworkFeeExceeded)
}

func TestABatchIsOneDecision(t *testing.T) {
	w := newWorld(t)
	p := w.activate(long())
	w.expect(w.run(p, fill("60 USDC.e", "1200 COTI"), fill("60 USDC.e", "1200 COTI")), PerActionSpendExceeded)
	w.expect(w.run(p, cancel(1), fill("60 USDC.e", "1 COTI")), PriceOutOfRange)
	w.expectLeft(cumulativeSpend, "USDC.e", "250")
	w.must(w.run(p, cancel(1), fill("50 USDC.e", "1000 COTI"), fill("50 USDC.e", "1000 COTI")))
	w.expectLeft(actions, "", "18")
}

func TestWindowsSlide(t *testing.T) {
	w := newWorld(t)
	p := w.activate(`{"preset":"conservative","pairs":["COTI/USDC.e"],"duration":"3d"}`)
	trade := func() error { return w.run(p, fill("2000 USDC.e", "40000 COTI")) }
	w.must(trade())
	w.must(trade())
	w.now = start.Add(59 * time.Second)
	w.expect(trade(), RateLimitExceeded)
	for i := range 3 {
		w.now = start.Add(time.Duration(i+1) * time.Hour)
		w.must(trade())
	}
	if near := within(w, func(tx *store.Tx) ([]string, error) { return NearEnd(tx, p, w.now) }); len(near) != 1 || near[0] != "Spend in any 24 hours, USDC.e" {
		t.Fatal(near)
	}
	w.now = start.Add(day - time.Second)
	w.expect(trade(), DailySpendExceeded)
	w.now = start.Add(day)
	w.expectLeft(dailySpend, "USDC.e", "4000")
	w.must(trade())
}

func TestExitsPassEveryLimitButTheFeeAndThePause(t *testing.T) {
	w := newWorld(t)
	p := w.activate(standard)
	for _, name := range []string{"dailyLoss", "actionsPerMinute", "openOrders", "actions", "networkFeeCumulative"} {
		w.must(w.tighten(p, name, "", "0"))
	}
	w.usd = nil
	w.must(w.run(p, cancel(1)))

	r := w.request(p, cancel(1), cancel(2))
	r.NetworkFee = leg("6.1 COTI").Amount
	w.expect(w.reserve(r), NetworkFeeExceeded)
	r.NetworkFee, r.Paused = leg("6 COTI").Amount, true
	w.expect(w.reserve(r), GlobalPaused)
	r.Paused = false
	w.must(w.reserve(r))
}

func TestOpenOrdersIncludeThoseInFlight(t *testing.T) {
	w := newWorld(t)
	p := w.activate(`{"pairs":["COTI/USDC.e"],"openOrders":2}`)
	sell := offer("1000 COTI", "51 USDC.e")
	w.must(w.run(p, sell))
	w.must(w.reserve(w.request(p, sell)))
	w.expect(w.run(p, sell), OpenOrderLimitExceeded)
	w.expect(w.run(p, cancel(99), sell), OpenOrderLimitExceeded)
	w.expect(w.run(p, sell, cancel(1)), OpenOrderLimitExceeded)
	w.must(w.run(p, cancel(1), sell))
	w.must(w.store.Update(func(tx *store.Tx) error { return Forget(tx, p.ID, orderID(w.serial)) }))
	w.must(w.run(p, sell))
}

func TestLossCountsFeesAndBothSidesOfARecurringOrder(t *testing.T) {
	w := newWorld(t)
	p := w.activate(`{"pairs":["COTI/USDC.e"],"dailyLoss":"100"}`)
	// 2% of 1,000 USD, and 20.01 COTI of fees.
	w.must(w.run(p, with(fill("1000 USDC.e", "19600 COTI"), func(e *action.Effects) { e.Fee = leg("20 COTI").Amount })))
	w.expectLeft(dailyLoss, "USD", "78.9995")
	// A gain gives nothing back.
	w.must(w.run(p, fill("1000 USDC.e", "30000 COTI")))
	w.expectLeft(dailyLoss, "USD", "78.999")
	// The sell side is empty, but 980 USDC.e buys 20,000 COTI, which it then sells 2% cheap.
	w.must(w.run(p, quote("0 COTI", "980 USDC.e", "0.049", "0.049")))
	w.expectLeft(dailyLoss, "USD", "58.9985")
	w.expect(w.run(p, fill("3000 USDC.e", "58800 COTI")), DailyLossExceeded)
}

func TestTheDailyStopFollowsTheMarket(t *testing.T) {
	w := newWorld(t)
	p := w.activate(`{"pairs":["COTI/USDC.e"],"dailyLoss":"100","duration":"2d"}`)
	w.must(w.run(p, quote("10000 COTI", "0 USDC.e", "0.049", "0.051")))
	expect := func(fillable, want bool) {
		t.Helper()
		if got := within(w, func(tx *store.Tx) (bool, error) {
			return DailyStop(tx, p, w.now, w.prices(), func(order.ID) bool { return fillable })
		}); got != want {
			t.Fatalf("reached = %v at %v", got, w.usd)
		}
	}
	expect(true, false)
	delete(w.usd, "COTI")
	expect(true, false)
	w.usd["COTI"] = "0.06"
	expect(true, false)
	expect(true, false)
	w.expectLeft(dailyLoss, "USD", "9.9995")
	w.usd["COTI"] = "0.062"
	expect(false, false)
	expect(true, true)
	w.expect(w.run(p, fill("1 USDC.e", "100 COTI")), DailyLossExceeded)
	if own := within(w, func(tx *store.Tx) ([]Order, error) { return Orders(tx, p.ID) }); len(own) != 1 || own[0] != (Order{orderID(1), true}) {
		t.Fatal(own)
	}
	w.now = start.Add(day)
	expect(false, false)
}
