package policy

import (
	"math/big"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
)

// market is the reference prices that are still fresh now.
type market struct {
	prices *price.Snapshot
	now    time.Time
}

// worth values base units in millionths of a dollar.
func (m market) worth(asset *manifest.Asset, units *big.Int) (*big.Rat, bool) {
	usd, err := m.prices.USD(asset)
	if err != nil || !m.now.Before(usd.ExpiresAt) {
		return nil, false
	}
	worth := asset.Whole(units)
	worth.Mul(worth, usd.Value)
	return worth.Mul(worth, new(big.Rat).SetInt(amount.Unit(inUSD.decimals))), true
}

// reference returns whole tokens bought per whole token sold.
func (m market) reference(pair Pair) (*big.Rat, bool) {
	reference, err := m.prices.Reference(pair.Sell, pair.Buy)
	return reference.Value, err == nil && m.now.Before(reference.ExpiresAt)
}

func (m market) shortfall(t action.Trade) (*big.Rat, bool) {
	reference, shortfall, err := m.prices.Compare(t.Rate())
	return shortfall, err == nil && m.now.Before(reference.ExpiresAt)
}

func pairOf(t action.Trade) Pair { return Pair{t.Sell.Asset, t.Buy.Asset} }

// proceeds returns what a size fetches at a trade's rate.
func proceeds(t action.Trade, size *big.Int) *big.Int {
	return amount.MulDivCeil(size, t.Buy.Amount, t.Sell.Amount)
}

// atRisk returns how much of its asset each trade can sell. What one side of a recurring
// order buys becomes stock for the other, so a side with no inventory is not safe.
func atRisk(trades []action.Trade) []*big.Int {
	sizes := make([]*big.Int, len(trades))
	for i, t := range trades {
		sizes[i] = new(big.Int).Set(t.Exposure.Amount)
		for _, other := range trades {
			if other.Standing && pairOf(other).is(pairOf(t).reversed()) {
				sizes[i].Add(sizes[i], proceeds(other, other.Exposure.Amount))
			}
		}
	}
	return sizes
}

// loss returns what one part's trades can lose against the reference, in millionths of a
// dollar. Gains offset nothing. A trade with no reference may be all loss, and is valued by
// whichever side has a price; ok is false if neither has.
func (m market) loss(trades []action.Trade) (loss *big.Int, ok bool) {
	loss = new(big.Int)
	for i, size := range atRisk(trades) {
		t := trades[i]
		share, compared := m.shortfall(t)
		if !compared {
			share = big.NewRat(1, 1)
		}
		if share.Sign() <= 0 {
			continue
		}
		worth, priced := m.worth(t.Sell.Asset, size)
		if !priced && t.Buy.Amount.Sign() > 0 {
			worth, priced = m.worth(t.Buy.Asset, proceeds(t, size))
		}
		if !priced {
			return nil, false
		}
		loss.Add(loss, amount.Ceil(worth.Mul(worth, share)))
	}
	return loss, true
}
