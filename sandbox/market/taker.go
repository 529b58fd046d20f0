package market

import (
	"math/big"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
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

func (m *Market) take(prices feed.Prices) error {
	offers, err := publicOffers(m.chain)
	if err != nil {
		return err
	}
	for _, o := range offers {
		pay, get := priced(prices, o.pay), priced(prices, o.get)
		if pay == nil || get == nil {
			continue
		}
		usd := m.appetite(new(big.Rat).SetFrac(o.pay.Amount, o.get.Amount), fairRate(prices, get, pay))
		if usd == 0 {
			continue
		}
		payment := amount.Min(amount.Max(worth(prices, pay, usd), o.least), o.most)
		s := m.taker.script(o.escrow)
		s.spend(pay, payment)
		o.fill(s, payment)
		if _, err := s.send(); unlessReverted(err) != nil {
			return err
		}
	}
	return nil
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

// priced returns the verified asset of an order's leg, or nil if the taker cannot value it.
func priced(prices feed.Prices, of order.AssetAmount) *manifest.Asset {
	asset, verified := manifest.AssetAt(of.AssetType, of.Token)
	if !verified || prices.Of(asset) == nil {
		return nil
	}
	return asset
}
