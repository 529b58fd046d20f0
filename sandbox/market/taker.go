package market

import (
	"context"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/feed"
)

// The taker always takes a bargain. Now and then it also pays a little over the fair price
// for a small amount, as a customer in a hurry would, so that ordinary quotes get fills.
const (
	bargainUSD  = 5000
	hurryBps    = 275
	hurryOneIn  = 12
	hurryMinUSD = 50
	hurryMaxUSD = 500
)

func (m *Market) take(ctx context.Context, prices feed.Prices) error {
	offers, err := m.offers(ctx)
	if err != nil {
		return err
	}
	for _, o := range offers {
		if prices.Of(o.Pay) == nil || prices.Of(o.Get) == nil {
			continue
		}
		usd := m.appetite(new(big.Rat).SetFrac(o.In, o.Out), fairRate(prices, o.Get, o.Pay))
		if usd == 0 {
			continue
		}
		fill := action.NewFill(m.taker.Address, o, admitted(o, worth(prices, o.Pay, usd)))
		fill.MinOutput = nil // Pin sets one where the escrow takes one.
		if _, err := m.taker.do(ctx, fill); unlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

// offers returns each way to trade with a public order, in an order that no clock affects.
func (n network) offers(ctx context.Context) ([]order.Quote, error) {
	orders, head, err := order.OpenPublic().Orders(ctx, n.node, nil)
	slices.SortFunc(orders, func(a, b *order.Order) int { return a.ID.Compare(b.ID) })
	var offers []order.Quote
	for _, o := range orders {
		r := o.Recurring
		if r == nil && o.StatusAt(head.Time) == order.Open {
			offers = append(offers, o.Quote(""))
		}
		if r != nil && r.BuyOpen {
			offers = append(offers, o.Quote(order.Sell))
		}
		if r != nil && r.SellOpen {
			offers = append(offers, o.Quote(order.Buy))
		}
	}
	return slices.DeleteFunc(offers, func(o order.Quote) bool { return !o.Priced() }), err
}

// admitted returns the payment nearest to wanted that the order takes.
func admitted(o order.Quote, wanted *big.Int) *big.Int {
	payment := amount.Max(wanted, o.LeastPayment())
	if o.Available != nil {
		payment = amount.Min(payment, amount.MulDivFloor(o.Available, o.In, o.Out))
	}
	if policy := o.Order.Policy; policy != nil && policy.MaxRequestAmountPerWallet.Sign() > 0 {
		payment = amount.Min(payment, policy.MaxRequestAmountPerWallet)
	}
	return payment
}

// appetite returns how many dollars the taker wants to spend at the asked rate.
func (m *Market) appetite(asked, fair *big.Rat) int64 {
	switch {
	case asked.Cmp(fair) <= 0:
		return bargainUSD
	case asked.Cmp(shifted(fair, hurryBps)) <= 0 && m.random.IntN(hurryOneIn) == 0:
		return hurryMinUSD + m.random.Int64N(hurryMaxUSD-hurryMinUSD+1)
	}
	return 0
}
