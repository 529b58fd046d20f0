package book

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// Offer is one order's quote in one direction, at a public price.
type Offer struct {
	order.Quote
	// Own marks an order of the wallet's, which it cannot fill.
	Own bool
	// PaidBefore is what the wallet has paid into the order, as far as that limits it.
	PaidBefore *big.Int
}

// Offers returns, in no order, the unexpired offers of get for pay that are open to everyone
// or addressed to the wallet. Hidden orders and the wallet's own are among them.
func (s *Snapshot) Offers(pay, get *manifest.Asset) []Offer {
	var offers []Offer
	for _, e := range s.entries {
		o := e.order
		forOthers := o.Taker != (common.Address{}) && o.Taker != s.wallet
		if forOthers || o.StatusAt(s.Now) != order.Open || o.AccessHash != (common.Hash{}) || !o.Parent.IsZero() {
			continue
		}
		quote, open := quoteOf(o, pay, get)
		if !open || !quote.Priced() || quote.Available != nil && quote.Available.Sign() == 0 {
			continue
		}
		offer := Offer{Quote: quote, Own: o.Maker == s.wallet, PaidBefore: new(big.Int)}
		if e.paid != nil && e.payer == s.wallet {
			offer.PaidBefore = e.paid
		}
		offers = append(offers, offer)
	}
	return offers
}

func quoteOf(o *order.Order, pay, get *manifest.Asset) (quote order.Quote, open bool) {
	forward := o.Offer.Is(get) && o.Request.Is(pay)
	switch r := o.Recurring; {
	case forward && r == nil:
		return o.Quote(""), true
	case forward:
		return o.Quote(order.Buy), r.SellOpen
	case r != nil && o.Offer.Is(pay) && o.Request.Is(get):
		return o.Quote(order.Sell), r.BuyOpen
	}
	return quote, false
}

// Fillable reports whether the wallet can be sure of a fill: the order is another's, and its size is public.
func (o Offer) Fillable() bool { return !o.Own && !o.Order.Hidden() }

// Takes reports whether the order takes this payment from the wallet.
func (o Offer) Takes(payment *big.Int) bool {
	return o.Fillable() && o.Admits("amount", payment, o.PaidBefore) == nil
}

// Capacity returns the most that the order's size and per-wallet limit leave room for, or 0 if it is not fillable.
func (o Offer) Capacity() *big.Int {
	if !o.Fillable() {
		return new(big.Int)
	}
	most := amount.MulDivFloor(o.Available, o.In, o.Out)
	if policy := o.Order.Policy; policy != nil && policy.MaxRequestAmountPerWallet.Sign() > 0 {
		return amount.Min(most, new(big.Int).Sub(policy.MaxRequestAmountPerWallet, o.PaidBefore))
	}
	return most
}

// SortByPrice puts offers of one direction in order, the best for a filler first.
func SortByPrice(offers []Offer) {
	var left, right big.Int
	slices.SortFunc(offers, func(a, b Offer) int {
		if byPrice := left.Mul(a.In, b.Out).Cmp(right.Mul(b.In, a.Out)); byPrice != 0 {
			return byPrice
		}
		return BreakTie(a, b)
	})
}

// BreakTie orders offers that are equally good: the newest first, then by handle.
func BreakTie(a, b Offer) int {
	if a.Order.CreatedAt != b.Order.CreatedAt {
		return cmp.Compare(b.Order.CreatedAt, a.Order.CreatedAt)
	}
	if a.Order.ID.Escrow != b.Order.ID.Escrow {
		return a.Order.ID.Escrow.Address().Cmp(b.Order.ID.Escrow.Address())
	}
	return cmp.Compare(a.Order.ID.Local.Dec(), b.Order.ID.Local.Dec())
}

// Size returns what is on offer in base and in the other asset, or nils where that is hidden.
func (o Offer) Size(base *manifest.Asset) (ofBase, ofQuote *big.Int) {
	if o.Available == nil {
		return nil, nil
	}
	payment := amount.MulDivFloor(o.Available, o.In, o.Out)
	if o.Pay.Is(base) {
		return payment, o.Available
	}
	return o.Available, payment
}
