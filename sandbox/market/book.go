package market

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/feed"
)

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
