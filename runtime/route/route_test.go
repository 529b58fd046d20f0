package route

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chainwhisper/runtime/book"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

// Both have six decimals, so a rate of base units is one of whole tokens too.
var usdc, usdt = manifest.MustAsset("USDC.e"), manifest.MustAsset("USDT")

// offer sells size of USDT for asked of USDC.e. A higher number is a newer order.
func offer(number, size, asked int64, partial bool) book.Offer {
	o := &order.Order{
		ID: order.NewID(manifest.StandardEscrow, big.NewInt(number)), CreatedAt: uint64(number), Offer: usdt, Request: usdc,
		OfferAmount: big.NewInt(size), RemainingOffer: big.NewInt(size), RequestAmount: big.NewInt(asked), RemainingRequest: big.NewInt(asked),
		Policy: &order.FillPolicy{PartialFillsAllowed: partial, MinRequestAmount: new(big.Int), MaxRequestAmountPerWallet: new(big.Int)},
	}
	return book.Offer{Quote: o.Quote(""), PaidBefore: new(big.Int)}
}

func paying(units int64, split bool) Request {
	return Request{Pay: usdc, Get: usdt, Amount: big.NewInt(units), Split: split}
}

func numbers(r Route) (chosen []uint64) {
	for _, l := range r {
		chosen = append(chosen, l.Order.CreatedAt)
	}
	return chosen
}

func TestBest(t *testing.T) {
	own := offer(9, 9000, 1000, true)
	own.Own = true
	for name, c := range map[string]struct {
		Request
		offers []book.Offer
		want   []uint64
	}{
		"the most received":       {paying(100, false), []book.Offer{offer(1, 200, 100, true), offer(2, 150, 100, true)}, []uint64{1}},
		"a tie, to the newest":    {paying(100, false), []book.Offer{offer(1, 200, 200, true), offer(2, 100, 100, true)}, []uint64{2}},
		"not our own":             {paying(100, true), []book.Offer{own, offer(1, 100, 100, true)}, []uint64{1}},
		"all or nothing":          {paying(100, true), []book.Offer{offer(1, 400, 200, false)}, nil},
		"too large for one":       {paying(150, false), []book.Offer{offer(1, 100, 100, true), offer(2, 110, 100, true)}, nil},
		"a split, cheapest first": {paying(150, true), []book.Offer{offer(1, 100, 100, true), offer(2, 110, 100, true)}, []uint64{2, 1}},
		"no leg for dust":         {paying(10_000, true), []book.Offer{offer(1, 90, 9, true), offer(2, 10_000, 10_000, true)}, []uint64{2}},
	} {
		if got, _ := c.Best(c.offers); !slices.Equal(numbers(got), c.want) {
			t.Errorf("%s: chose %v, want %v", name, numbers(got), c.want)
		}
	}
}

func TestARouteMakesUpTheAmountAndBeatsEverySingleOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var offers []book.Offer
		for i := range rapid.Int64Range(0, 30).Draw(t, "orders") {
			size := rapid.Int64Range(1, 5000)
			offers = append(offers, offer(i+1, size.Draw(t, "size"), size.Draw(t, "asked"), rapid.Bool().Draw(t, "partial")))
		}
		q := paying(rapid.Int64Range(1, 20_000).Draw(t, "amount"), rapid.Bool().Draw(t, "split"))
		q.ExactOutput = rapid.Bool().Draw(t, "exact output")
		best, _ := q.Best(offers)
		if shuffled, _ := q.Best(rapid.Permutation(offers).Draw(t, "shuffled")); !slices.Equal(numbers(shuffled), numbers(best)) {
			t.Fatalf("chose %v, but %v from the same offers in another order", numbers(best), numbers(shuffled))
		}
		paid, received := best.Totals()
		for _, o := range offers {
			payment := q.Amount
			if q.ExactOutput {
				payment = o.Payment(q.Amount)
			}
			beaten := best == nil || q.ExactOutput && payment.Cmp(paid) < 0 || !q.ExactOutput && o.Output(payment).Cmp(received) > 0
			if o.Takes(payment) && beaten {
				t.Fatalf("order %d alone beats %v", o.Order.CreatedAt, numbers(best))
			}
		}
		if best == nil {
			return
		}
		if q.ExactOutput && received.Cmp(q.Amount) < 0 || !q.ExactOutput && paid.Cmp(q.Amount) != 0 {
			t.Fatalf("paid %s for %s, for an amount of %s", paid, received, q.Amount)
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(numbers(best))))
		if len(distinct) != len(best) || len(best) > MaxLegs || !q.Split && len(best) > 1 {
			t.Fatalf("chose %v", numbers(best))
		}
		for _, l := range best {
			if !l.Takes(l.Paid) || l.Received.Cmp(l.Output(l.Paid)) != 0 {
				t.Fatalf("order %d does not give %s for %s", l.Order.CreatedAt, l.Received, l.Paid)
			}
		}
	})
}

// atParity prices both tokens at one dollar.
func atParity() *price.Snapshot {
	now := time.Now()
	dollar := func(asset *manifest.Asset) price.Quote {
		return price.Quote{Venue: price.Carbon, Asset: asset, USD: big.NewRat(1, 1), ExpiresAt: now.Add(time.Minute)}
	}
	return price.NewSnapshot(now, dollar(usdc), dollar(usdt))
}

func TestGuardAllows(t *testing.T) {
	for name, c := range map[string]struct {
		limit  *big.Rat
		prices *price.Snapshot
		asked  int64
		want   bool
	}{
		"10% over the reference": {nil, atParity(), 1100, true},
		"just beyond that":       {nil, atParity(), 1101, false},
		"at the limit":           {big.NewRat(3, 2), atParity(), 1500, true},
		"over a tight limit":     {big.NewRat(1, 1), atParity(), 1001, false},
		"nothing to hold it to":  {nil, nil, 9000, true},
	} {
		if got := NewGuard(paying(1, false), c.limit, c.prices).Allows(offer(1, 1000, c.asked, true).Rate()); got != c.want {
			t.Errorf("%s: allowed is %t", name, got)
		}
	}
}

func TestGuardPrefersASplitWithNoDearLeg(t *testing.T) {
	offers := []book.Offer{offer(1, 1000, 900, true), offer(2, 1000, 1200, true), offer(3, 1000, 1000, false)}
	g := NewGuard(paying(1000, true), nil, atParity())
	if best, _ := g.Best(offers); !slices.Equal(numbers(best), []uint64{1, 2}) || g.Allows(best.WorstRate()) {
		t.Fatalf("the best total is %v", numbers(best))
	}
	if chosen, _ := g.Choose(offers); !slices.Equal(numbers(chosen), []uint64{3}) {
		t.Errorf("chose %v", numbers(chosen))
	}
}
