package market

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

var usdc = manifest.MustAsset("USDC.e")

func newMarket(t *testing.T) *Market {
	t.Parallel()
	return check.Must(Seed(chaintest.New(t).Chain))
}

// side returns the offers that take pay for get.
func side(t *testing.T, c *chain.Chain, pay, get *manifest.Asset) []order.Quote {
	return slices.DeleteFunc(check.Must(connect(c).offers(t.Context())), func(o order.Quote) bool { return !o.Pay.Is(pay) || !o.Get.Is(get) })
}

// dollars returns a COTI/USDC.e offer's size in USDC.e, and its price for one COTI.
func dollars(o order.Quote) (size, price *big.Rat) {
	coti, cash := o.Out, o.In
	if o.Get.Is(usdc) {
		coti, cash = cash, coti
	}
	size = usdc.Whole(cash)
	return size, new(big.Rat).Quo(size, manifest.COTI().Whole(coti))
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
		if o.Order.ID.Escrow == manifest.StandardEscrow && (!within(size, big.NewRat(100, 1), big.NewRat(largest, 1)) || o.LeastPayment().Cmp(big.NewInt(1)) != 0) {
			t.Errorf("an order of %s USDC.e takes no less than %v", size.FloatString(2), o.LeastPayment())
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
			c := chaintest.New(t).Chain
			check.Must(0, SeedOrders(c, count))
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
	check.Must(0, m.chain.SetPrices(feed.Prices{"COTI": big.NewRat(55, 1000)}))
	for range 20 {
		check.Must(0, m.Step(t.Context()))
	}
	offers := check.Must(m.offers(t.Context()))
	if len(offers) < len(m.quotes) {
		t.Errorf("%d offers are left of %d quotes", len(offers), len(m.quotes))
	}
	prices := m.chain.Prices()
	for _, o := range offers {
		fair := fairRate(prices, o.Get, o.Pay)
		if !within(new(big.Rat).SetFrac(o.In, o.Out), fair, shifted(fair, 400)) {
			t.Errorf("%s asks %v of %s for %v of %s", o.Order.ID, o.In, o.Pay, o.Out, o.Get)
		}
	}
}

func TestTakerFillsWhatIsAttractive(t *testing.T) {
	type maker = chaintest.Trader
	for name, test := range map[string]struct {
		open     func(maker) order.ID
		steps    int
		isFilled bool
	}{
		"2% over":          {func(u maker) order.ID { return u.Offer("2000 wADA", "1020 USDT") }, 60, true},
		"10% over":         {func(u maker) order.ID { return u.Offer("2000 wADA", "1100 USDT") }, 60, false},
		"recurring":        {func(u maker) order.ID { return u.Quote("20000 COTI", "0 USDT", "0.01", "0.0495") }, 1, true},
		"hidden recurring": {func(u maker) order.ID { return u.Quote("20000 p.COTI", "0 USDT", "0.01", "0.0495", chaintest.Hidden) }, 1, true},
		"hidden":           {func(u maker) order.ID { return u.Offer("20000 p.COTI", "990 p.USDT", chaintest.Hidden) }, 1, true},
		"hybrid":           {func(u maker) order.ID { return u.Offer("20000 p.COTI", "19800 COTI", chaintest.Hidden) }, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := chaintest.New(t)
			n := connect(s.Chain)
			m := &Market{network: n, random: seeded(), taker: n.trader("taker", 0)}
			offered := s.Order(test.open(s.Trader("user"))).Offer
			for range test.steps {
				s.Check(m.Step(t.Context()))
			}
			if bought := check.Must(s.Balance(offered, m.taker.Address)); bought.Sign() > 0 != test.isFilled {
				t.Errorf("the taker holds %s", offered.Exact(bought))
			}
		})
	}
}

func TestTheMarketIsNeitherFaultedNorCounted(t *testing.T) {
	m := newMarket(t)
	check.Must(0, m.chain.SetFaults(control.Faults{Throttle: 1}))
	check.Must(0, m.Step(t.Context()))
	if stats := m.chain.Stats(); stats.Requests != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check.Must(0, newMarket(t).Run(ctx))
}

func BenchmarkSeedOrders(b *testing.B) {
	for b.Loop() {
		check.Must(0, SeedOrders(chaintest.New(b).Chain, 20_000))
	}
}
