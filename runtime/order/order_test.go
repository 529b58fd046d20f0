package order_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

const standard = "cw_7a232810f250a2c6e90895215aff826116dfdb06_"

func TestHandles(t *testing.T) {
	const largest = "115792089237316195423570985008687907853269984665640564039457584007913129639935"
	for handle, valid := range map[string]bool{
		standard + "1": true, standard + largest: true, "cw_" + strings.ToUpper(standard[3:]) + "7": true,
		standard + "0": false, standard + "01": false, standard + "+1": false, standard + "1 ": false, standard: false,
		standard + largest + "0": false, "CW" + standard[2:] + "1": false, "cw_" + strings.Repeat("1", 40) + "_1": false,
	} {
		id, err := order.ParseHandle("order", handle)
		if (err == nil) != valid || valid && id.String() != strings.ToLower(handle) {
			t.Errorf("%q is %v: %v", handle, id, err)
		}
	}
}

func FuzzParseHandle(f *testing.F) {
	f.Add(standard + "42")
	f.Add("cw__")
	f.Fuzz(func(t *testing.T, handle string) {
		if id, err := order.ParseHandle("order", handle); err == nil && id.String() != strings.ToLower(handle) {
			t.Errorf("%q was read as %v", handle, id)
		}
	})
}

func TestDescribe(t *testing.T) {
	want := []string{
		"one-off standard-escrow public public", "one-off direct-escrow unlisted direct-private-terms",
		"one-off direct-escrow direct direct-private-terms", "one-off private-liquidity-escrow public hidden-liquidity",
		"one-off private-liquidity-escrow unlisted hidden-liquidity", "one-off private-liquidity-escrow direct hidden-liquidity",
		"recurring recurring-escrow public public", "recurring recurring-escrow public hidden-liquidity",
		"recurring recurring-escrow direct public", "recurring recurring-escrow direct hidden-liquidity",
	}
	for i, name := range order.Types {
		d := order.Describe(name, manifest.MustAsset("p.COTI"), manifest.COTI(), order.Primary)
		if got := strings.Join([]string{d.Cadence, d.Route, string(d.Access), d.TermsVisibility}, " "); got != want[i] || *d.AssetPrivacy != "hybrid-private" {
			t.Errorf("%s is %s, %s", name, got, *d.AssetPrivacy)
		}
		if again := order.TypeOf(d.Cadence == "recurring", d.Access, d.TermsVisibility == "hidden-liquidity"); again != name {
			t.Errorf("the terms of %s give %s", name, again)
		}
	}
}

func TestLastFillerIsNoRecipient(t *testing.T) {
	sealed := common.Hash{1}
	for name, c := range map[string]struct {
		order order.Order
		want  order.Access
	}{
		"public":          {order.Order{Public: true}, order.Public},
		"unlisted hidden": {order.Order{AccessHash: sealed}, order.Unlisted},
		"direct hidden":   {order.Order{}, order.Direct},
		"unlisted":        {order.Order{AccessHash: sealed, Direct: &order.DirectTerms{}}, order.Unlisted},
		"direct":          {order.Order{AccessHash: sealed, Direct: &order.DirectTerms{HasTakerAccessSecret: true}}, order.Direct},
	} {
		o := c.order
		o.Status, o.Taker = order.Filled, common.Address{1}
		if o.Access() != c.want || (o.Recipient() == o.Taker) != (c.want == order.Direct) {
			t.Errorf("a filled %s order is %s, for %s", name, o.Access(), o.Recipient())
		}
	}
}

func TestFillPolicy(t *testing.T) {
	n := big.NewInt
	for name, c := range map[string]struct {
		change              func(*order.FillPolicy)
		payment, paidBefore int64
		admitted            bool
	}{
		"any part":                {func(*order.FillPolicy) {}, 3, 0, true},
		"too little to buy any":   {func(*order.FillPolicy) {}, 1, 0, false},
		"beyond the remainder":    {func(*order.FillPolicy) {}, 401, 0, false},
		"part of all or nothing":  {func(p *order.FillPolicy) { p.PartialFillsAllowed = false }, 399, 0, false},
		"share of original size":  {func(p *order.FillPolicy) { p.MinPartialFillBps = 1000 }, 99, 0, false},
		"exactly that share":      {func(p *order.FillPolicy) { p.MinPartialFillBps = 1000 }, 100, 0, true},
		"last fill under minimum": {func(p *order.FillPolicy) { p.MinRequestAmount = n(500) }, 400, 0, true},
		"up to the wallet's cap":  {func(p *order.FillPolicy) { p.MaxRequestAmountPerWallet = n(450) }, 400, 50, true},
		"last fill over the cap":  {func(p *order.FillPolicy) { p.MaxRequestAmountPerWallet = n(450) }, 400, 51, false},
		"second of one fill":      {func(p *order.FillPolicy) { p.OneFillPerWallet = true }, 10, 1, false},
	} {
		policy := order.FillPolicy{PartialFillsAllowed: true, MinRequestAmount: n(0), MaxRequestAmountPerWallet: n(0)}
		c.change(&policy)
		o := order.Order{
			Offer: manifest.COTI(), Request: manifest.MustAsset("USDC.e"), Policy: &policy,
			OfferAmount: n(500), RequestAmount: n(1000), RemainingOffer: n(200), RemainingRequest: n(400),
		}
		if err := o.Quote("").Admits("amount", n(c.payment), n(c.paidBefore)); (err == nil) != c.admitted {
			t.Errorf("%s: %v", name, err)
		}
	}
}
