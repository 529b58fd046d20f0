package swap

import (
	"math/big"
	"slices"

	"chainwhisper/planner/book"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// maxLegs bounds a split, each leg of which is up to two transactions.
const maxLegs = 12

// request is an exact amount to pay, or with exactOutput the least to receive.
type request struct {
	pay, get    *manifest.Asset
	amount      *big.Int
	exactOutput bool
	split       bool
}

// leg is one fill.
type leg struct {
	book.Offer
	payment, output *big.Int
}

// route is the fills that together make a swap. It is nil where there is none.
type route []leg

func (r route) totals() (payment, output *big.Int) {
	payment, output = new(big.Int), new(big.Int)
	for _, l := range r {
		payment.Add(payment, l.payment)
		output.Add(output, l.output)
	}
	return payment, output
}

func (r route) orders() []order.ID {
	var ids []order.ID
	for _, l := range r {
		ids = append(ids, l.Order.ID)
	}
	return ids
}

// price is whole tokens paid for each whole token received.
func (r route) price() *big.Rat {
	payment, output := r.totals()
	return new(big.Rat).Quo(r[0].Pay.Whole(payment), r[0].Get.Whole(output))
}

// worstPrice is that of the dearest leg, which is what a limit is held against.
func (r route) worstPrice() *big.Rat {
	worst := new(big.Rat)
	for i := range r {
		if price := r[i : i+1].price(); price.Cmp(worst) > 0 {
			worst = price
		}
	}
	return worst
}

// compare is negative if a is better: more received, or with an exact output less paid.
func (q request) compare(a, b leg) int {
	if q.exactOutput {
		return a.payment.Cmp(b.payment)
	}
	return b.output.Cmp(a.output)
}

func (q request) better(a, b route) bool {
	if a == nil || b == nil {
		return a != nil
	}
	var first, second leg
	first.payment, first.output = a.totals()
	second.payment, second.output = b.totals()
	return q.compare(first, second) < 0
}

func legOf(offer book.Offer, payment *big.Int) (leg, bool) {
	if !offer.Takes(payment) {
		return leg{}, false
	}
	return leg{offer, payment, offer.Output(payment)}, true
}

// covering returns the leg that makes up all of amount on one offer, if the offer takes it.
func (q request) covering(offer book.Offer, amount *big.Int) (leg, bool) {
	if q.exactOutput {
		amount = offer.Payment(amount)
	}
	return legOf(offer, amount)
}

// single returns the best offer that covers amount by itself, and how many do.
func (q request) single(offers []book.Offer, amount *big.Int) (best route, candidates int) {
	for _, offer := range offers {
		l, covers := q.covering(offer, amount)
		if !covers {
			continue
		}
		candidates++
		if best == nil {
			best = route{l}
		} else if c := q.compare(l, best[0]); c < 0 || c == 0 && book.BreakTie(l.Offer, best[0].Offer) < 0 {
			best[0] = l
		}
	}
	return best, candidates
}

// best returns the route for the request, and the number of orders that could fill it alone.
//
// A split takes the cheapest orders whole, and after each tries to finish on the best order
// that covers the rest. So it is never worse than one order, whatever the fill policies.
func (q request) best(offers []book.Offer) (best route, candidates int) {
	best, candidates = q.single(offers, q.amount)
	if !q.split {
		return best, candidates
	}
	offers = slices.Clone(offers)
	book.SortByPrice(offers)
	var taken route
	left := q.amount
	for i := 0; i < len(offers) && len(taken) < maxLegs-1; i++ {
		whole, takes := legOf(offers[i], offers[i].Capacity())
		if !takes || q.part(whole).Cmp(left) >= 0 || q.negligible(whole) {
			continue
		}
		taken, left = append(taken, whole), new(big.Int).Sub(left, q.part(whole))
		offers = slices.Delete(offers, i, i+1)
		i--
		if last, _ := q.single(offers, left); last != nil && q.better(slices.Concat(taken, last), best) {
			best = slices.Concat(taken, last)
		}
	}
	return best, candidates
}

// part is how much of the request's amount a leg makes up.
func (q request) part(l leg) *big.Int {
	if q.exactOutput {
		return l.output
	}
	return l.payment
}

// negligible keeps dust orders, which cost nothing to post, from using up a split's legs.
func (q request) negligible(l leg) bool {
	const parts = 1000
	return new(big.Int).Mul(q.part(l), big.NewInt(parts)).Cmp(q.amount) < 0
}
