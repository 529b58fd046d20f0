package policy

import (
	"math/big"
	"testing"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/store"
)

func resume(number int64, stock string) action.Part {
	return with(quote(stock, "0 USDC.e", "0.049", "0.051"), func(e *action.Effects) {
		e.Kind, e.Opens, e.Spends, e.Order = action.OrderUpdate, false, nil, orderID(number)
	})
}

func TestAnotherOrdersStockIsSpentOnce(t *testing.T) {
	w := newWorld(t)
	p := w.activate(`{"pairs":["COTI/USDC.e"],"openOrders":1}`)
	w.expect(w.run(p, resume(77, "50001 COTI")), PerActionSpendExceeded)
	w.must(w.run(p, resume(77, "50000 COTI")))
	w.must(w.run(p, resume(77, "50000 COTI")))
	w.expectLeft(dailySpend, "COTI", "200000")
	w.expect(w.run(p, resume(78, "1 COTI")), OpenOrderLimitExceeded)

	w.must(w.store.Update(func(tx *store.Tx) error { return NoteTopUp(tx, actor.TheOwner, orderID(77)) }))
	w.expect(w.run(p, resume(77, "900000 COTI")), PerActionSpendExceeded)
}

func TestAnOrderResumedWithNoReferenceIsStillWatched(t *testing.T) {
	w := newWorld(t)
	p := w.activate(long())
	w.usd = nil
	w.must(w.run(p, resume(77, "1000 COTI")))
	if own := within(w, func(tx *store.Tx) ([]Order, error) { return Orders(tx, p.ID) }); len(own) != 1 {
		t.Fatalf("the policy would not pause the order when it ends: %v", own)
	}
}

func TestTheDailyStopSeesACrashThatTheOracleHasNot(t *testing.T) {
	w := newWorld(t)
	p := w.activate(`{"pairs":["COTI/USDC.e"],"dailyLoss":"100"}`)
	w.must(w.run(p, quote("0 COTI", "1000 USDC.e", "0.049", "0.051")))
	at := func(venue price.Venue, symbol string, cents int64) price.Quote {
		return price.Quote{Venue: venue, Asset: manifest.MustAsset(symbol), USD: big.NewRat(cents, 100), ExpiresAt: start.Add(time.Minute)}
	}
	crash := price.NewSnapshot(start, at(price.Carbon, "COTI", 4), at(price.Oracle, "COTI", 5), at(price.Carbon, "USDC.e", 100))
	if !within(w, func(tx *store.Tx) (bool, error) {
		return DailyStop(tx, p, w.now, crash, func(order.ID) bool { return true })
	}) {
		t.Error("the order goes on buying 22% over the market")
	}
}
