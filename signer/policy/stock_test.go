package policy

import (
	"testing"

	"chainwhisper/runtime/action"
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

	w.must(w.store.Update(func(tx *store.Tx) error { return NoteTopUp(tx, "", orderID(77)) }))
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
