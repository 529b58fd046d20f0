// Package market fills a sandbox chain with orders, and keeps them alive for paper trading.
// Call Seed for the small default market and then Run to move it, or SeedOrders for a still
// book of an exact size.
//
// Its traders are given whatever they are about to spend, so they never run out.
package market

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/feed"
)

const (
	stepInterval = 5 * time.Second
	// A price moves by at most strideBps a step, and stays within rangeBps of where a sandbox starts.
	strideBps = 10
	rangeBps  = 1500
)

// Market is the scripted side of one chain. It is not safe for concurrent use.
type Market struct {
	network
	random *rand.Rand
	quotes []*quote
	taker  trader
}

// Seed opens the default market: one-off, recurring, private-token and hidden orders in several pairs.
func Seed(c *chain.Chain) (*Market, error) {
	n := connect(c)
	m := &Market{network: n, random: seeded(), quotes: defaultQuotes(n), taker: n.trader("taker", 0)}
	for _, q := range m.quotes {
		if err := q.open(context.Background(), c.Prices()); err != nil {
			return nil, fmt.Errorf("seeding %s/%s: %w", q.base, q.counter, err)
		}
	}
	return m, nil
}

// Run makes a step every five seconds, and returns nil when ctx ends.
func (m *Market) Run(ctx context.Context) error {
	ticker := time.NewTicker(stepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := m.Step(ctx); err != nil && ctx.Err() == nil {
				return err
			}
		}
	}
}

// Step moves the prices once, lets the makers requote, and then lets the taker trade.
func (m *Market) Step(ctx context.Context) error {
	if err := m.chain.SetPrices(m.walk(m.chain.Prices())); err != nil {
		return fmt.Errorf("moving the prices: %w", err)
	}
	prices := m.chain.Prices()
	for _, q := range m.quotes {
		if err := unlessRefused(q.maintain(ctx, prices)); err != nil {
			return fmt.Errorf("requoting %s/%s: %w", q.base, q.counter, err)
		}
	}
	if err := m.take(ctx, prices); err != nil {
		return fmt.Errorf("taking orders: %w", err)
	}
	return nil
}

// walk returns the next prices. The dollar coins stay put, and a price outside its range turns back.
func (m *Market) walk(prices feed.Prices) feed.Prices {
	next := feed.Prices{}
	for _, symbol := range []string{"COTI", "gCOTI", "WISP", "wADA", "WETH", "WBTC"} {
		start := feed.DefaultPrices()[symbol]
		stride := m.random.Int64N(2*strideBps+1) - strideBps
		switch moved := shifted(prices[symbol], stride); {
		case moved.Cmp(shifted(start, rangeBps)) > 0:
			stride = -strideBps
		case moved.Cmp(shifted(start, -rangeBps)) < 0:
			stride = strideBps
		}
		// Rounding keeps the fraction from growing with every step.
		scaled := new(big.Rat).Mul(shifted(prices[symbol], stride), big.NewRat(1e12, 1))
		next[symbol] = new(big.Rat).SetFrac(amount.Floor(scaled), big.NewInt(1e12))
	}
	return next
}

// seeded returns the same sequence on every run, so that a failure can be replayed.
func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// shifted returns value changed by so many basis points.
func shifted(value *big.Rat, bps int64) *big.Rat {
	return new(big.Rat).Mul(value, big.NewRat(10_000+bps, 10_000))
}

// unitPrice returns the USD value of one base unit of an asset that has a price.
func unitPrice(prices feed.Prices, asset *manifest.Asset) *big.Rat {
	return new(big.Rat).Mul(prices.Of(asset), asset.Whole(big.NewInt(1)))
}

// fairRate returns how many base units of counter one base unit of base is worth.
func fairRate(prices feed.Prices, base, counter *manifest.Asset) *big.Rat {
	return new(big.Rat).Quo(unitPrice(prices, base), unitPrice(prices, counter))
}

// worth returns the base units of an asset that so many dollars buy.
func worth(prices feed.Prices, asset *manifest.Asset, usd int64) *big.Int {
	return amount.Floor(new(big.Rat).Quo(big.NewRat(usd, 1), unitPrice(prices, asset)))
}

// converted returns units at a rate, rounded down.
func converted(units *big.Int, rate *big.Rat) *big.Int {
	return amount.MulDivFloor(units, rate.Num(), rate.Denom())
}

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
