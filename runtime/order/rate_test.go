package order

import (
	"math/big"
	"testing"

	"chainwhisper/runtime/manifest"
)

func TestARateKnowsWhichWayUpItIs(t *testing.T) {
	usdc, coti := manifest.MustAsset("USDC.e"), manifest.COTI()
	rate := NewRate(usdc, big.NewInt(50_000), coti, big.NewInt(1e18))
	for want, turned := range map[string][]Rate{
		"20 COTI per USDC.e":   {rate, rate.Per(usdc), rate.Usual().Per(usdc), RateAt(usdc, coti, big.NewRat(20, 1))},
		"0.05 USDC.e per COTI": {rate.Per(coti), rate.Usual(), rate.Usual().Usual()},
	} {
		for i, r := range turned {
			if got := r.Exact() + " " + r.Unit(); got != want {
				t.Errorf("rate %d is %s, want %s", i, got, want)
			}
		}
	}
	if got := rate.Shortfall(big.NewRat(25, 1)); got.Cmp(big.NewRat(1, 5)) != 0 {
		t.Errorf("20 falls short of 25 by %s", got)
	}
}

func TestARateWithoutABaseHasNoValue(t *testing.T) {
	usdc, coti, one := manifest.MustAsset("USDC.e"), manifest.COTI(), big.NewInt(1)
	gift := NewRate(usdc, one, coti, new(big.Int))
	if gift.Exact() != "0" {
		t.Errorf("a gift's rate is %s", gift.Exact())
	}
	for i, r := range []Rate{gift.Per(coti), NewRate(usdc, nil, coti, one), NewRate(usdc, one, coti, nil).Usual()} {
		if r.Known() || r.Value() != nil {
			t.Errorf("rate %d is known", i)
		}
	}
}
