package order

import (
	"math/big"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
)

// Rate is a price that knows which way up it is: whole tokens of Quote for one of Base.
//
// Make one from the two amounts of a trade with NewRate, or from a figure with RateAt. Turn it
// with Per, or for a person with Usual. Then read Value, or write Glance and Unit:
//
//	NewRate(usdc, fifty, coti, thousand).Usual() // 0.05 USDC.e per COTI
type Rate struct {
	Base, Quote *manifest.Asset
	// base and quote are whole tokens of equal worth, and nil if the rate is not known.
	base, quote *big.Rat
}

// NewRate returns the rate at which two amounts of base units trade. A nil amount is unknown.
func NewRate(base *manifest.Asset, baseUnits *big.Int, quote *manifest.Asset, quoteUnits *big.Int) Rate {
	if baseUnits == nil || quoteUnits == nil {
		return Rate{Base: base, Quote: quote}
	}
	return Rate{base, quote, base.Whole(baseUnits), quote.Whole(quoteUnits)}
}

// RateAt returns the rate of so many whole tokens of quote for one of base.
func RateAt(base, quote *manifest.Asset, value *big.Rat) Rate {
	return Rate{base, quote, big.NewRat(1, 1), value}
}

// Rate returns the terms as a price of base in quote.
func (t Terms) Rate(base, quote *manifest.Asset) Rate {
	return NewRate(base, t.BaseAmount, quote, t.QuoteAmount)
}

// Per returns the same rate as a price of one of its two assets.
func (r Rate) Per(base *manifest.Asset) Rate {
	if r.Base.Is(base) {
		return r
	}
	return Rate{r.Quote, r.Base, r.quote, r.base}
}

// Usual returns the rate the way up that people say it, such as COTI's price in dollars.
func (r Rate) Usual() Rate {
	if r.Base.IsMoneyFor(r.Quote) {
		return r.Per(r.Quote)
	}
	return r
}

// Known reports whether the rate has a value: both amounts are known, and there is some of the base.
func (r Rate) Known() bool { return r.base != nil && r.quote != nil && r.base.Sign() > 0 }

// Value returns a new number, or nil if the rate is not Known. The methods below need it Known.
func (r Rate) Value() *big.Rat {
	if !r.Known() {
		return nil
	}
	return new(big.Rat).Quo(r.quote, r.base)
}

// Over returns by what fraction the rate is above a positive reference that is the same way up.
func (r Rate) Over(reference *big.Rat) *big.Rat {
	ratio := new(big.Rat).Quo(r.Value(), reference)
	return ratio.Sub(ratio, big.NewRat(1, 1))
}

// Shortfall returns the share of the base that a seller loses against the reference: 3/100 is
// 3% worse, 1 is a gift, and below zero is better.
func (r Rate) Shortfall(reference *big.Rat) *big.Rat { return new(big.Rat).Neg(r.Over(reference)) }

// Exact writes the figure for a tool result.
func (r Rate) Exact() string { return amount.Price(r.Value()) }

// Glance writes the figure for a person.
func (r Rate) Glance() string { return amount.Glance(r.Value()) }

// Unit is what follows the figure, such as "USDC.e per COTI".
func (r Rate) Unit() string { return r.Quote.Symbol + " per " + r.Base.Symbol }
