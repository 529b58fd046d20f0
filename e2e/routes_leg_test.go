package e2e

import (
	"math/big"
	"strings"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
)

// size is a value in ten-thousandths of a dollar.
type size int64

// nextSize returns a distinctive value of about that many dollars, and never the same twice.
func (d *dealings) nextSize(dollars int64) size {
	d.sizes++
	return size(dollars*10_000 + 1237 + d.sizes*1010)
}

// leg is an amount in whole tokens. A hidden one may be seen by its owners alone.
type leg struct {
	whole  *big.Rat
	symbol string
	hidden bool
	// withheld is set on a public amount that the agent is not told.
	withheld bool
}

var sandboxPrices = map[string]string{
	"COTI": "0.05", "gCOTI": "0.004", "WISP": "0.02", "wADA": "0.5", "WETH": "3000", "WBTC": "90000", "USDT": "1", "USDC.e": "1",
}

func exactly(decimal string) *big.Rat {
	value, ok := new(big.Rat).SetString(decimal)
	if !ok {
		panic(decimal + " is not a number")
	}
	return value
}

func dollarPrice(symbol string) *big.Rat {
	return exactly(sandboxPrices[strings.TrimPrefix(symbol, "p.")])
}

// in returns the size as an amount of an asset, at the sandbox's price.
func (s size) in(symbol string) leg {
	return leg{whole: new(big.Rat).Quo(big.NewRat(int64(s), 10_000), dollarPrice(symbol)), symbol: symbol}
}

func tokens(decimal, symbol string) leg { return leg{whole: exactly(decimal), symbol: symbol} }

func (l leg) percent(n int64) leg {
	l.whole = new(big.Rat).Mul(l.whole, big.NewRat(n, 100))
	return l
}

func (l leg) plus(other leg) leg {
	l.whole = new(big.Rat).Add(l.whole, other.whole)
	return l
}

func (l leg) minus(other leg) leg { return l.plus(other.percent(-100)) }

// sealedIf hides the amount of a private token on a route that encrypts it.
func (l leg) sealedIf(encrypts bool) leg {
	l.hidden = encrypts && l.asset().IsPrivate()
	return l
}

func (l leg) asset() *manifest.Asset { return manifest.MustAsset(l.symbol) }
func (l leg) decimal() string        { return amount.Decimal(l.whole, amount.MaxLength) }

func (l leg) glance() string { return l.asset().Glance(l.units()) }

func (l leg) units() *big.Int {
	return amount.Floor(new(big.Rat).Mul(l.whole, new(big.Rat).SetInt(amount.Unit(l.asset().Decimals))))
}
