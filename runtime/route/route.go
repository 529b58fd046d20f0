// Package route chooses the fills that make a swap, and holds them to a price.
//
// Request.Best routes over a book's offers, and a Guard judges the result. Nothing here reads
// the chain or a clock.
package route

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/book"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

// MaxLegs bounds a split, each leg of which is up to two transactions.
const MaxLegs = 12

// Request is an exact amount to pay, or with ExactOutput the least to receive.
type Request struct {
	Pay, Get    *manifest.Asset
	Amount      *big.Int
	ExactOutput bool
	// Split allows several orders.
	Split bool
}

// Leg is one fill.
type Leg struct {
	book.Offer
	Paid, Received *big.Int
}

// Route is the fills that together make a swap. It is nil where there is none.
type Route []Leg

// Totals returns all that is paid and all that is received.
func (r Route) Totals() (payment, output *big.Int) {
	payment, output = new(big.Int), new(big.Int)
	for _, l := range r {
		payment.Add(payment, l.Paid)
		output.Add(output, l.Received)
	}
	return payment, output
}

// Intents returns the route's fills, for a wallet to make.
func (r Route) Intents(wallet common.Address) (intents []action.Intent) {
	for _, l := range r {
		intents = append(intents, action.NewFill(wallet, l.Quote, l.Paid))
	}
	return intents
}

// Rate is the price of what the route receives, in what it pays.
func (r Route) Rate() order.Rate {
	payment, output := r.Totals()
	return order.NewRate(r[0].Get, output, r[0].Pay, payment)
}

// WorstRate is that of the dearest leg, which is what a limit is held against.
func (r Route) WorstRate() order.Rate {
	worst := r[:1].Rate()
	for i := range r {
		if rate := r[i : i+1].Rate(); rate.Value().Cmp(worst.Value()) > 0 {
			worst = rate
		}
	}
	return worst
}

// compare is negative if a is better: more received, or with an exact output less paid.
func (q Request) compare(a, b Route) int {
	paidA, gotA := a.Totals()
	paidB, gotB := b.Totals()
	if q.ExactOutput {
		return paidA.Cmp(paidB)
	}
	return gotB.Cmp(gotA)
}

func legOf(offer book.Offer, payment *big.Int) (Leg, bool) {
	if !offer.Takes(payment) {
		return Leg{}, false
	}
	return Leg{offer, payment, offer.Output(payment)}, true
}

// covering returns the leg that makes up all of amount on one offer, if the offer takes it.
func (q Request) covering(offer book.Offer, amount *big.Int) (Leg, bool) {
	if q.ExactOutput {
		amount = offer.Payment(amount)
	}
	return legOf(offer, amount)
}

// single returns the best offer that covers amount by itself, and how many do.
func (q Request) single(offers []book.Offer, amount *big.Int) (best Route, candidates int) {
	for _, offer := range offers {
		l, covers := q.covering(offer, amount)
		if !covers {
			continue
		}
		candidates++
		if best == nil || cmp.Or(q.compare(Route{l}, best), book.BreakTie(l.Offer, best[0].Offer)) < 0 {
			best = Route{l}
		}
	}
	return best, candidates
}

// Best returns the route for the request, and the number of orders that could fill it alone.
//
// A split takes the cheapest orders whole, and after each tries to finish on the best order
// that covers the rest. So it is never worse than one order, whatever the fill policies.
func (q Request) Best(offers []book.Offer) (best Route, candidates int) {
	best, candidates = q.single(offers, q.Amount)
	if !q.Split {
		return best, candidates
	}
	offers = slices.Clone(offers)
	book.SortByPrice(offers)
	var taken Route
	left := q.Amount
	for i := 0; i < len(offers) && len(taken) < MaxLegs-1; i++ {
		whole, takes := legOf(offers[i], offers[i].Capacity())
		if !takes || q.part(whole).Cmp(left) >= 0 || q.negligible(whole) {
			continue
		}
		taken, left = append(taken, whole), new(big.Int).Sub(left, q.part(whole))
		offers = slices.Delete(offers, i, i+1)
		i--
		if last, _ := q.single(offers, left); last != nil && (best == nil || q.compare(slices.Concat(taken, last), best) < 0) {
			best = slices.Concat(taken, last)
		}
	}
	return best, candidates
}

// part is how much of the request's amount a leg makes up.
func (q Request) part(l Leg) *big.Int {
	if q.ExactOutput {
		return l.Received
	}
	return l.Paid
}

// negligible keeps dust orders, which cost nothing to post, from using up a split's legs.
func (q Request) negligible(l Leg) bool {
	const parts = 1000
	return new(big.Int).Mul(q.part(l), big.NewInt(parts)).Cmp(q.Amount) < 0
}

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
