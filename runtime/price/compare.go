package price

import (
	"math/big"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// Comparison is a trade's price beside the reference. Both are whole tokens bought per whole token sold.
type Comparison struct {
	Rate      *big.Rat
	Reference Price
	// Shortfall is the share of what is sold that does not come back at the reference
	// price: 3/100 is 3% worse, 1 is a gift, and below zero is better than the reference.
	Shortfall *big.Rat
}

// Rate returns the whole tokens bought per whole token sold, or nil if an amount is
// unknown or nothing is sold. The amounts are in base units.
func Rate(sell *manifest.Asset, sold *big.Int, buy *manifest.Asset, bought *big.Int) *big.Rat {
	if sold == nil || bought == nil || sold.Sign() <= 0 {
		return nil
	}
	return new(big.Rat).Quo(buy.Whole(bought), sell.Whole(sold))
}

// Compare sets a trade beside the reference price. The amounts are in base units, and
// only their ratio matters. The error is coded and says why there is no comparison.
func (s *Snapshot) Compare(sell *manifest.Asset, sold *big.Int, buy *manifest.Asset, bought *big.Int) (Comparison, error) {
	rate := Rate(sell, sold, buy, bought)
	if rate == nil {
		return Comparison{}, fault.New(fault.Unsupported, "the price is not known before signing")
	}
	reference, err := s.Reference(sell, buy)
	if err != nil {
		return Comparison{}, err
	}
	kept := new(big.Rat).Quo(rate, reference.Value)
	return Comparison{Rate: rate, Reference: reference, Shortfall: kept.Sub(big.NewRat(1, 1), kept)}, nil
}
