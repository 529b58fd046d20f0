package swap

import (
	"fmt"
	"math/big"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/price"
)

const (
	limitField = "limitPrice"
	// guardPercent is how much more than the reference price a swap with no limit may pay.
	guardPercent = 10
)

// guard holds a swap to the agent's limit or, without one, near the reference price.
// Its prices are in whole tokens paid for each whole token received.
type guard struct {
	request
	// limit and reference are nil where there is none.
	limit, reference *big.Rat
	// unpriced says why there is no reference.
	unpriced error
}

func newGuard(q request, limit *big.Rat, prices *price.Snapshot) (guard, error) {
	reference, unpriced := prices.Reference(q.get, q.pay)
	g := guard{q, limit, reference.Value, unpriced}
	if g.looksInverted() {
		return g, fault.Invalid(limitField, "%s is the most %s to pay for one %s, whose reference price is %s; this one looks upside down",
			limitField, q.pay, q.get, amount.Short(g.reference)).Then(fmt.Sprintf("If so, give %s.", amount.Short(new(big.Rat).Inv(limit))))
	}
	return g, nil
}

// looksInverted catches "sell WETH at 2900", which as a limit in WETH would allow any price at all,
// and "sell COTI at 0.05", which as a limit in COTI would allow none.
func (g guard) looksInverted() bool {
	if g.limit == nil || g.reference == nil {
		return false
	}
	overReference, overInverse := new(big.Rat).Quo(g.limit, g.reference), new(big.Rat).Mul(g.limit, g.reference)
	far := overReference.Cmp(big.NewRat(2, 1)) > 0 || overReference.Cmp(big.NewRat(1, 2)) < 0
	return far && overInverse.Cmp(big.NewRat(2, 3)) > 0 && overInverse.Cmp(big.NewRat(3, 2)) < 0
}

// excess returns by what fraction a price is above the reference, or nil if there is none.
func (g guard) excess(price *big.Rat) *big.Rat {
	if g.reference == nil {
		return nil
	}
	ratio := new(big.Rat).Quo(price, g.reference)
	return ratio.Sub(ratio, big.NewRat(1, 1))
}

func (g guard) farFromReference(price *big.Rat) bool {
	excess := g.excess(price)
	return excess != nil && excess.Cmp(big.NewRat(guardPercent, 100)) > 0
}

func (g guard) allows(price *big.Rat) bool {
	if g.limit != nil {
		return price.Cmp(g.limit) <= 0
	}
	return !g.farFromReference(price)
}

func (g guard) overLimit(r route) bool { return g.limit != nil && !g.allows(r.worstPrice()) }

func (g guard) describe(r route) string {
	return fmt.Sprintf("the book asks up to %s %s for one %s", amount.Short(r.worstPrice()), g.pay, g.get)
}

func (g guard) distance(r route) string {
	return fmt.Sprintf("%s, %s above the reference price of %s", g.describe(r), amount.Percent(g.excess(r.worstPrice())), amount.Short(g.reference))
}

// refusal returns why a swap with no limit may not be planned, or nil.
func (g guard) refusal(r route) error {
	if g.limit != nil || !g.farFromReference(r.worstPrice()) {
		return nil
	}
	return fault.New(fault.Unsupported, "%s", g.distance(r)).At(limitField).
		Then("Try a smaller amount or place an order. Give limitPrice only if the owner accepts such a price.")
}

func (g guard) warnings(r route) []string {
	switch {
	case g.farFromReference(r.worstPrice()):
		return []string{"Poor price: " + g.distance(r) + "."}
	case g.unpriced != nil && g.limit == nil:
		return []string{"The price is unchecked, as " + fault.From(g.unpriced).Message + "."}
	}
	return nil
}
