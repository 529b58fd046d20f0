package market

import (
	"math/big"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/feed"
)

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
