package route

import (
	"math/big"
	"slices"

	"chainwhisper/runtime/book"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

// guardPercent is how much more than the reference price a swap with no limit may pay.
const guardPercent = 10

// Guard holds a swap to a limit or, without one, near the reference price.
// Its prices are in whole tokens paid for each whole token received.
type Guard struct {
	Request
	// Limit and Reference are nil where there is none.
	Limit, Reference *big.Rat
	// Unpriced says why there is no reference.
	Unpriced error
}

// NewGuard returns the guard of a request. The limit may be nil.
func NewGuard(q Request, limit *big.Rat, prices *price.Snapshot) Guard {
	reference, unpriced := prices.Reference(q.Get, q.Pay)
	return Guard{q, limit, reference.Value, unpriced}
}

// LooksInverted catches "sell WETH at 2900", which as a limit in WETH would allow any price at all,
// and "sell COTI at 0.05", which as a limit in COTI would allow none.
func (g Guard) LooksInverted() bool {
	if g.Limit == nil || g.Reference == nil {
		return false
	}
	overReference, overInverse := new(big.Rat).Quo(g.Limit, g.Reference), new(big.Rat).Mul(g.Limit, g.Reference)
	far := overReference.Cmp(big.NewRat(2, 1)) > 0 || overReference.Cmp(big.NewRat(1, 2)) < 0
	return far && overInverse.Cmp(big.NewRat(2, 3)) > 0 && overInverse.Cmp(big.NewRat(3, 2)) < 0
}

// FarFromReference reports whether a rate is too dear for a swap with no limit.
func (g Guard) FarFromReference(rate order.Rate) bool {
	return g.Reference != nil && rate.Over(g.Reference).Cmp(big.NewRat(guardPercent, 100)) > 0
}

// Allows reports whether a fill may be made at a rate. With neither limit nor reference, any may.
func (g Guard) Allows(rate order.Rate) bool {
	if g.Limit != nil {
		return rate.Value().Cmp(g.Limit) <= 0
	}
	return !g.FarFromReference(rate)
}

// Choose is Best, but prefers a split that the guard allows: the best total may end on one dear
// order. If none is allowed it returns the best all the same, so test its WorstRate with Allows.
func (g Guard) Choose(offers []book.Offer) (best Route, candidates int) {
	best, candidates = g.Best(offers)
	if g.Split && best != nil && !g.Allows(best.WorstRate()) {
		tooDear := func(o book.Offer) bool { return !g.Allows(o.Rate()) }
		if allowed, _ := g.Best(slices.DeleteFunc(slices.Clone(offers), tooDear)); allowed != nil {
			best = allowed
		}
	}
	return best, candidates
}
