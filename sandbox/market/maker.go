package market

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/feed"
)

const (
	defaultMakers = 4
	// driftBps is how far the fair rate moves before a maker requotes. It is wide enough
	// that most plans outlast their review.
	driftBps = 60
)

// quote is an order that a scripted maker keeps on the book.
type quote struct {
	maker         trader
	escrow        manifest.Key
	base, counter *manifest.Asset
	usd           int64
	// offsetBps is above zero for an offer of base and below zero for a bid. A recurring order takes both.
	offsetBps int64

	id order.ID
	// fair is the rate that the order was priced from.
	fair *big.Rat
}

func defaultQuotes(n network) []*quote {
	var quotes []*quote
	add := func(escrow manifest.Key, base, counter string, usd int64, offsets ...int64) {
		for _, offset := range offsets {
			quotes = append(quotes, &quote{
				maker: n.trader("maker", len(quotes)%defaultMakers), escrow: escrow,
				base: manifest.MustAsset(base), counter: manifest.MustAsset(counter), usd: usd, offsetBps: offset,
			})
		}
	}
	add(manifest.StandardEscrow, "COTI", "USDC.e", 2000, 150, -150)
	add(manifest.StandardEscrow, "COTI", "USDC.e", 12_000, 100, -100)
	add(manifest.StandardEscrow, "COTI", "USDC.e", 8000, 300, -300)
	add(manifest.StandardEscrow, "gCOTI", "COTI", 2000, 250, -250)
	add(manifest.StandardEscrow, "gCOTI", "USDC.e", 2000, 300, -300)
	add(manifest.StandardEscrow, "WISP", "COTI", 1000, 200, -200)
	add(manifest.StandardEscrow, "WETH", "USDC.e", 6000, 100, -100)
	add(manifest.StandardEscrow, "p.COTI", "USDC.e", 1000, 200)
	add(manifest.RecurringEscrow, "COTI", "USDC.e", 6000, 200)
	add(manifest.RecurringEscrow, "gCOTI", "COTI", 2000, 300)
	add(manifest.RecurringEscrow, "WISP", "USDC.e", 1000, 300)
	add(manifest.PrivateEscrow, "p.COTI", "p.USDC.e", 2000, 200)
	add(manifest.PrivateEscrow, "p.gCOTI", "COTI", 1000, 250)
	return quotes
}

// open puts a new order on the book at these prices, in one block with whatever comes first.
func (q *quote) open(ctx context.Context, prices feed.Prices, first ...action.Intent) error {
	fair, size := fairRate(prices, q.base, q.counter), worth(prices, q.base, q.usd)
	in := oneOff(q.base, q.counter, size, fair, q.offsetBps)
	in.Hidden = q.escrow == manifest.PrivateEscrow
	if q.escrow == manifest.RecurringEscrow {
		in = action.Intent{
			Kind: action.CreateRecurring, Access: order.Public, Offer: q.base, Request: q.counter,
			Buy: q.terms(fair, -q.offsetBps), Sell: q.terms(fair, q.offsetBps),
			Amounts: map[string]*big.Int{action.BaseInventory: size, action.QuoteInventory: converted(size, fair)},
		}
	}
	receipt, err := q.maker.do(ctx, append(first, in)...)
	if err != nil {
		return err
	}
	// An escrow's first event opens the order, and its first argument is the id.
	for _, log := range receipt.Logs {
		if log.Address == q.escrow.Address() {
			q.id, q.fair = order.NewID(q.escrow, log.Topics[1].Big()), fair
			return nil
		}
	}
	return errors.New("the escrow announced no order")
}

// terms prices one whole token of base.
func (q *quote) terms(fair *big.Rat, offsetBps int64) *order.Terms {
	unit := amount.Unit(q.base.Decimals)
	return &order.Terms{BaseAmount: unit, QuoteAmount: converted(unit, shifted(fair, offsetBps))}
}

// maintain follows the price, and replaces a one-off order that is closed or over half sold.
func (q *quote) maintain(ctx context.Context, prices feed.Prices) error {
	o, _, err := order.Fetch(ctx, q.maker.node, q.id)
	if err != nil {
		return err
	}
	fair := fairRate(prices, q.base, q.counter)
	drifted := fair.Cmp(shifted(q.fair, driftBps)) > 0 || fair.Cmp(shifted(q.fair, -driftBps)) < 0
	depleted := o.RemainingOffer != nil && new(big.Int).Lsh(o.RemainingOffer, 1).Cmp(o.OfferAmount) < 0
	switch {
	case o.Recurring != nil && drifted:
		edit := action.Intent{Kind: action.Edit, Order: o, Buy: q.terms(fair, -q.offsetBps), Sell: q.terms(fair, q.offsetBps)}
		if _, err = q.maker.do(ctx, edit); err == nil {
			q.fair = fair
		}
	case o.Recurring == nil && o.Status != order.Open:
		err = q.open(ctx, prices)
	case drifted || depleted:
		err = q.open(ctx, prices, action.NewUpdate(q.maker.Address, o, action.Cancel))
	}
	return err
}

const (
	bookMakers     = 16
	ordersPerBlock = 1000
	bestBps        = 100
	worstBps       = 2000
	// At every price from 20% under to 20% over 0.05, these many COTI cost 100 to 10,000 USDC.e.
	leastCOTI = 2500
	mostCOTI  = 166_000
)

// bookOrder is a whole number of COTI, offered above the starting price or bid for below it.
type bookOrder struct {
	coti      int64
	offsetBps int64
}

// SeedOrders opens exactly count public COTI/USDC.e orders, half on each side, in a random
// order that is the same on every run. For a taker they are 1% to 20% worse than the
// starting price. One order on each side is at 1%, and it has the largest size.
func SeedOrders(c *chain.Chain, count int) error {
	if count < 0 {
		return fmt.Errorf("cannot seed %d orders", count)
	}
	n := connect(c)
	for block := range slices.Chunk(randomBook(count), ordersPerBlock) {
		if err := n.openBlock(context.Background(), block); err != nil {
			return fmt.Errorf("seeding %d orders: %w", count, err)
		}
	}
	return nil
}

func randomBook(count int) []bookOrder {
	random := seeded()
	book := make([]bookOrder, count)
	for i := range book {
		book[i] = bookOrder{mostCOTI, bestBps}
		if i >= 2 {
			book[i] = bookOrder{leastCOTI + random.Int64N(mostCOTI-leastCOTI+1), worstBps - random.Int64N(worstBps-bestBps)}
		}
		if i%2 == 1 {
			book[i].offsetBps *= -1
		}
	}
	random.Shuffle(count, func(i, j int) { book[i], book[j] = book[j], book[i] })
	return book
}

// openBlock shares the orders out among the makers.
func (n network) openBlock(ctx context.Context, block []bookOrder) error {
	coti, usdc := manifest.COTI(), manifest.MustAsset("USDC.e")
	fair := fairRate(feed.DefaultPrices(), coti, usdc)
	intents := make([]action.Intent, len(block))
	for i, o := range block {
		intents[i] = oneOff(coti, usdc, new(big.Int).Mul(big.NewInt(o.coti), amount.Unit(coti.Decimals)), fair, o.offsetBps)
	}
	var calls []chain.Call
	for i, own := range slices.Collect(slices.Chunk(intents, (len(block)+bookMakers-1)/bookMakers)) {
		more, err := n.trader("maker", i).calls(ctx, own...)
		if err != nil {
			return err
		}
		calls = append(calls, more...)
	}
	_, err := n.chain.Transact(calls...)
	return err
}
