package order

import (
	"math/big"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// Side is a filler's action on a recurring order's base. It is empty on a one-off order.
type Side string

// The sides.
const (
	Buy  Side = "buy"
	Sell Side = "sell"
)

// Quote is what an order offers a filler in one direction: Out of Get for every In of Pay.
type Quote struct {
	Order    *Order
	Side     Side
	Pay, Get *manifest.Asset
	// In and Out are nil where the price is not public.
	In, Out *big.Int
	// Available is how much of Get is left, or nil where that is not public.
	Available *big.Int
}

// Quote returns what the order offers a filler on that side.
func (o *Order) Quote(side Side) Quote {
	q := Quote{Order: o, Side: side, Pay: o.Request, Get: o.Offer, In: o.RequestAmount, Out: o.OfferAmount}
	switch r := o.Recurring; {
	case r != nil && side == Sell:
		q.Pay, q.Get = o.Offer, o.Request
		q.In, q.Out, q.Available = r.Buy.BaseAmount, r.Buy.QuoteAmount, r.QuoteInventory
	case r != nil:
		q.In, q.Out, q.Available = r.Sell.QuoteAmount, r.Sell.BaseAmount, r.BaseInventory
	case o.RemainingOffer != nil:
		q.In, q.Out, q.Available = o.RemainingRequest, o.RemainingOffer, o.RemainingOffer
	}
	if o.Hidden() && q.Get.IsPrivate() {
		q.Available = nil
	}
	return q
}

// Priced reports whether the quote has a public price. The methods below need one.
func (q Quote) Priced() bool { return q.In != nil && q.In.Sign() > 0 && q.Out.Sign() > 0 }

// Output returns what a payment buys.
func (q Quote) Output(payment *big.Int) *big.Int { return amount.MulDivFloor(payment, q.Out, q.In) }

// Payment returns the least payment that buys output.
func (q Quote) Payment(output *big.Int) *big.Int { return amount.MulDivCeil(output, q.In, q.Out) }

// Rate returns the price of what is received, in what is paid.
func (q Quote) Rate() Rate { return NewRate(q.Get, q.Out, q.Pay, q.In) }

// Admits returns why the order would refuse a payment, given in the named argument, from a
// wallet that has paid it paidBefore already.
func (q Quote) Admits(field string, payment, paidBefore *big.Int) error {
	output := q.Output(payment)
	switch {
	case q.Order.Policy != nil && payment.Cmp(q.In) > 0:
		return fault.Invalid(field, "%s is beyond the order's remainder, which takes at most %s", field, q.Pay.Exact(q.In))
	case q.Available != nil && output.Cmp(q.Available) > 0:
		return fault.Invalid(field, "%s is beyond the order's remainder of %s", field, q.Get.Exact(q.Available))
	case output.Sign() == 0:
		return fault.Invalid(field, "%s is too small to buy any %s", field, q.Get)
	case q.Order.Policy == nil:
		return nil
	}
	policy := q.Order.Policy
	limit := policy.MaxRequestAmountPerWallet
	switch least := q.LeastPayment(); {
	case policy.OneFillPerWallet && paidBefore.Sign() > 0:
		return fault.Invalid("order", "the order takes one fill per wallet, and this wallet has filled it")
	case limit.Sign() > 0 && new(big.Int).Add(payment, paidBefore).Cmp(limit) > 0:
		return fault.Invalid(field, "the order takes at most %s from one wallet, and this wallet has paid %s", q.Pay.Exact(limit), q.Pay.Format(paidBefore))
	case payment.Cmp(least) < 0:
		return fault.Invalid(field, "the order's fill policy takes no less than %s", q.Pay.Exact(least))
	}
	return nil
}

// LeastPayment returns the smallest payment that the order's fill policy admits.
func (q Quote) LeastPayment() *big.Int {
	least, policy := big.NewInt(1), q.Order.Policy
	if policy == nil {
		return least
	}
	share := amount.MulDivFloor(q.Order.RequestAmount, big.NewInt(int64(policy.MinPartialFillBps)), big.NewInt(10_000))
	least = amount.Max(least, amount.Max(share, policy.MinRequestAmount))
	// The last fill is exempt from the minimum.
	if !policy.PartialFillsAllowed || least.Cmp(q.In) > 0 {
		return q.In
	}
	return least
}

// Rate is a price that knows which way up it is: whole tokens of Quote for one of Base.
//
// Make one from the two amounts of a trade with NewRate, or from a figure with RateAt. Turn it
// with Per, or for a person with Usual. Then read Value, or write Glance and Unit:
//
//	NewRate(usdc, fifty, coti, thousand).Usual() // 0.05 USDC.e per COTI
type Rate struct {
	Base, Quote *manifest.Asset
	// base and quote are whole tokens of equal worth, and nil if the rate is not known.
	base, quote *big.Rat
}

// NewRate returns the rate at which two amounts of base units trade. A nil amount is unknown.
func NewRate(base *manifest.Asset, baseUnits *big.Int, quote *manifest.Asset, quoteUnits *big.Int) Rate {
	if baseUnits == nil || quoteUnits == nil {
		return Rate{Base: base, Quote: quote}
	}
	return Rate{base, quote, base.Whole(baseUnits), quote.Whole(quoteUnits)}
}

// RateAt returns the rate of so many whole tokens of quote for one of base.
func RateAt(base, quote *manifest.Asset, value *big.Rat) Rate {
	return Rate{base, quote, big.NewRat(1, 1), value}
}

// Rate returns the terms as a price of base in quote.
func (t Terms) Rate(base, quote *manifest.Asset) Rate {
	return NewRate(base, t.BaseAmount, quote, t.QuoteAmount)
}

// Per returns the same rate as a price of one of its two assets.
func (r Rate) Per(base *manifest.Asset) Rate {
	if r.Base.Is(base) {
		return r
	}
	return Rate{r.Quote, r.Base, r.quote, r.base}
}

// Usual returns the rate the way up that people say it, such as COTI's price in dollars.
func (r Rate) Usual() Rate {
	if r.Base.IsMoneyFor(r.Quote) {
		return r.Per(r.Quote)
	}
	return r
}

// Known reports whether the rate has a value: both amounts are known, and there is some of the base.
func (r Rate) Known() bool { return r.base != nil && r.quote != nil && r.base.Sign() > 0 }

// Value returns a new number, or nil if the rate is not Known. The methods below need it Known.
func (r Rate) Value() *big.Rat {
	if !r.Known() {
		return nil
	}
	return new(big.Rat).Quo(r.quote, r.base)
}

// Over returns by what fraction the rate is above a positive reference that is the same way up.
func (r Rate) Over(reference *big.Rat) *big.Rat {
	ratio := new(big.Rat).Quo(r.Value(), reference)
	return ratio.Sub(ratio, big.NewRat(1, 1))
}

// Shortfall returns the share of the base that a seller loses against the reference: 3/100 is
// 3% worse, 1 is a gift, and below zero is better.
func (r Rate) Shortfall(reference *big.Rat) *big.Rat { return new(big.Rat).Neg(r.Over(reference)) }

// Exact writes the figure for a tool result.
func (r Rate) Exact() string { return amount.Price(r.Value()) }

// Glance writes the figure for a person.
func (r Rate) Glance() string { return amount.Glance(r.Value()) }

// Unit is what follows the figure, such as "USDC.e per COTI".
func (r Rate) Unit() string { return r.Quote.Symbol + " per " + r.Base.Symbol }
