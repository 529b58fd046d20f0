package market

import (
	"context"
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/feed"
)

var usdc = manifest.MustAsset("USDC.e")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newChain(t testing.TB) *chain.Chain {
	c, err := chain.New()
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func newMarket(t *testing.T) *Market {
	t.Parallel()
	m, err := Seed(newChain(t))
	check(t, err)
	return m
}

// side returns the offers that take pay for get.
func side(t *testing.T, c *chain.Chain, pay, get *manifest.Asset) (found []offer) {
	offers, err := publicOffers(c)
	check(t, err)
	for _, o := range offers {
		if o.pay.Token == pay.Address && o.get.Token == get.Address {
			found = append(found, o)
		}
	}
	return found
}

// dollars returns a COTI/USDC.e offer's size in USDC.e, and its price for one COTI.
func dollars(o offer) (size, price *big.Rat) {
	coti, cash := o.get, o.pay
	if cash.Token != usdc.Address {
		coti, cash = cash, coti
	}
	size = usdc.Whole(cash.Amount)
	return size, new(big.Rat).Quo(size, manifest.COTI().Whole(coti.Amount))
}

func within(value, a, b *big.Rat) bool { return value.Cmp(a)*value.Cmp(b) <= 0 }

// sides give the best and the worst price that a taker may meet on each side of COTI/USDC.e.
var sides = []struct {
	pay, get    *manifest.Asset
	best, worst *big.Rat
}{
	{usdc, manifest.COTI(), big.NewRat(505, 10_000), big.NewRat(6, 100)},
	{manifest.COTI(), usdc, big.NewRat(495, 10_000), big.NewRat(4, 100)},
}

// checkSide returns how many orders a side has, all in range, with one large one at the best price.
func checkSide(t *testing.T, c *chain.Chain, index int, largest int64) int {
	s, best := sides[index], 0
	offers := side(t, c, s.pay, s.get)
	for _, o := range offers {
		size, price := dollars(o)
		if !within(price, s.best, s.worst) {
			t.Errorf("an order has the price %s", price.FloatString(6))
		}
		if o.escrow == manifest.StandardEscrow && (!within(size, big.NewRat(100, 1), big.NewRat(largest, 1)) || o.least.Sign() != 0) {
			t.Errorf("an order of %s USDC.e takes no less than %v", size.FloatString(2), o.least)
		}
		if price.Cmp(s.best) == 0 && size.Cmp(big.NewRat(5000, 1)) >= 0 {
			best++
		}
	}
	if best != min(len(offers), 1) {
		t.Errorf("%d large orders have the best price", best)
	}
	return len(offers)
}

func TestSeedOrders(t *testing.T) {
	for _, count := range []int{0, 1, 2, 1001} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			t.Parallel()
			c := newChain(t)
			check(t, SeedOrders(c, count))
			if asks, bids := checkSide(t, c, 0, 10_000), checkSide(t, c, 1, 10_000); asks+bids != count || bids != count/2 {
				t.Errorf("the book has %d asks and %d bids", asks, bids)
			}
		})
	}
}

func TestSeed(t *testing.T) {
	m := newMarket(t)
	for index := range sides {
		if count := checkSide(t, m.chain, index, 20_000); count != 4 {
			t.Errorf("side %d has %d offers, want 4", index, count)
		}
	}
	for _, q := range m.quotes {
		if len(side(t, m.chain, q.counter, q.base)) == 0 {
			t.Errorf("nobody sells %s for %s", q.base, q.counter)
		}
	}
}

func TestPricesMoveWithinTheirRange(t *testing.T) {
	m := &Market{random: seeded()}
	start := feed.DefaultPrices()["COTI"]
	prices := feed.DefaultPrices()
	prices["COTI"] = shifted(start, rangeBps-1)
	for range 3000 {
		next := m.walk(prices)
		if !within(next["COTI"], shifted(start, -rangeBps), shifted(start, rangeBps)) {
			t.Fatalf("COTI reached %s", next["COTI"].FloatString(6))
		}
		prices = next
	}
	if prices["WETH"].Cmp(feed.DefaultPrices()["WETH"]) == 0 {
		t.Error("WETH never moved")
	}
}

func TestMakersFollowThePrice(t *testing.T) {
	m := newMarket(t)
	check(t, m.chain.SetPrices(feed.Prices{"COTI": big.NewRat(55, 1000)}))
	for range 20 {
		check(t, m.Step())
	}
	offers, err := publicOffers(m.chain)
	check(t, err)
	if len(offers) < len(m.quotes) {
		t.Errorf("%d offers are left of %d quotes", len(offers), len(m.quotes))
	}
	prices := m.chain.Prices()
	for _, o := range offers {
		pay, get := priced(prices, o.pay), priced(prices, o.get)
		fair := fairRate(prices, get, pay)
		if !within(new(big.Rat).SetFrac(o.pay.Amount, o.get.Amount), fair, shifted(fair, 400)) {
			t.Errorf("%s asks %v of %s for %v of %s", o.escrow, o.pay.Amount, pay, o.get.Amount, get)
		}
	}
}

func TestTakerFillsWhatIsAttractive(t *testing.T) {
	pCOTI := manifest.MustAsset("p.COTI")
	for _, test := range []struct {
		escrow           manifest.Key
		base, counter    string
		offsetBps        int64
		steps            int
		hidden, isFilled bool
	}{
		{escrow: manifest.StandardEscrow, base: "wADA", counter: "USDT", offsetBps: 200, steps: 60, isFilled: true},
		{escrow: manifest.StandardEscrow, base: "wADA", counter: "USDT", offsetBps: 1000, steps: 60},
		{escrow: manifest.RecurringEscrow, base: "gCOTI", counter: "COTI", offsetBps: -100, steps: 1, isFilled: true},
		{escrow: manifest.RecurringEscrow, base: pCOTI.Symbol, counter: "USDT", offsetBps: -100, steps: 1, hidden: true, isFilled: true},
		{escrow: manifest.PrivateEscrow, base: pCOTI.Symbol, counter: "p.USDT", offsetBps: -100, steps: 1, isFilled: true},
		{escrow: manifest.PrivateEscrow, base: pCOTI.Symbol, counter: "COTI", offsetBps: -100, steps: 1, isFilled: true},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			t.Parallel()
			c := newChain(t)
			m := &Market{chain: c, random: seeded(), taker: newTrader(c, "taker", 0)}
			q := &quote{
				maker: newTrader(c, "user", 0), escrow: test.escrow, usd: 1000, offsetBps: test.offsetBps,
				base: manifest.MustAsset(test.base), counter: manifest.MustAsset(test.counter),
			}
			if test.hidden {
				openHiddenRecurring(t, q)
			} else {
				check(t, q.open(c.Prices(), nil))
			}
			for range test.steps {
				check(t, m.Step())
			}
			bought, err := c.Balance(q.base, m.taker.address)
			check(t, err)
			if isFilled := bought.Sign() > 0; isFilled != test.isFilled {
				t.Errorf("the taker holds %s", q.base.Exact(bought))
			}
		})
	}
}

// openHiddenRecurring funds only the sell side, and bids far too little to be taken.
func openHiddenRecurring(t *testing.T, q *quote) {
	const method = "createPrivateRecurringOrder"
	prices, zero := feed.DefaultPrices(), new(big.Int)
	size := worth(prices, q.base, q.usd)
	sell := q.terms(fairRate(prices, q.base, q.counter), q.offsetBps)
	s := q.maker.script(q.escrow)
	s.spend(manifest.COTI(), s.fee())
	s.spend(q.base, size)
	s.call(method, order.RefOf(q.base), order.RefOf(q.counter), order.Terms{BaseAmount: size, QuoteAmount: big.NewInt(1)}, sell,
		common.Address{}, true, common.Hash{}, zero, zero, s.encrypt(method, size), s.encrypt(method, zero))
	_, err := s.send()
	check(t, err)
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, newMarket(t).Run(ctx))
}

func BenchmarkSeedOrders(b *testing.B) {
	for b.Loop() {
		check(b, SeedOrders(newChain(b), 20_000))
	}
}
