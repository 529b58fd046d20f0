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
