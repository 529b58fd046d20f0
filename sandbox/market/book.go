package market

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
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
	makers := make([]trader, bookMakers)
	for i := range makers {
		makers[i] = newTrader(c, "maker", i)
	}
	for block := range slices.Chunk(randomBook(count), ordersPerBlock) {
		if err := openBlock(makers, block); err != nil {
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

// openBlock shares the orders out among the makers, each funded and approved once.
func openBlock(makers []trader, block []bookOrder) error {
	var calls []chain.Call
	var err error
	share := (len(block) + len(makers) - 1) / len(makers)
	for i, own := range slices.Collect(slices.Chunk(block, share)) {
		s := bookScript(makers[i], own)
		calls, err = append(calls, s.calls...), cmp.Or(err, s.err)
	}
	if err == nil {
		_, err = makers[0].chain.Transact(calls...)
	}
	return err
}

func bookScript(maker trader, orders []bookOrder) *script {
	coti, usdc := manifest.COTI(), manifest.MustAsset("USDC.e")
	fair := fairRate(feed.DefaultPrices(), coti, usdc)
	s := maker.script(manifest.StandardEscrow)
	fee := s.fee()
	// No order needs more of either asset, fee aside, than twice the largest size.
	most := new(big.Int).Mul(big.NewInt(2*mostCOTI*int64(len(orders))), amount.Unit(coti.Decimals))
	s.provide(usdc, converted(most, fair))
	s.provide(coti, new(big.Int).Add(most, new(big.Int).Mul(fee, big.NewInt(int64(len(orders))))))

	for _, o := range orders {
		size := new(big.Int).Mul(big.NewInt(o.coti), amount.Unit(coti.Decimals))
		offer, request := order.AmountOf(coti, size), order.AmountOf(usdc, converted(size, shifted(fair, o.offsetBps)))
		if o.offsetBps < 0 {
			offer, request = request, offer
		} else {
			s.attach(coti, size)
		}
		s.attach(coti, fee)
		s.createTrade(offer, request)
	}
	return s
}
