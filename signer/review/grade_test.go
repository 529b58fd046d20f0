package review

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
)

func TestRules(t *testing.T) {
	usdc, usdt, now := manifest.MustAsset("USDC.e"), manifest.MustAsset("USDT"), time.Unix(1_800_000_000, 0)
	dollar := func(asset *manifest.Asset) price.Quote {
		return price.Quote{Venue: price.Carbon, Asset: asset, USD: big.NewRat(1, 1), ExpiresAt: now.Add(time.Minute)}
	}
	type effects = action.Effects
	portal := func(fee int64) func(*effects, *Context) {
		return func(e *effects, c *Context) {
			e.Trades, e.Route, e.Fee, e.Spends[0].Asset = nil, &action.Route{}, big.NewInt(fee), manifest.COTI()
			c.Balances[0].Asset = manifest.COTI()
		}
	}
	for _, c := range []struct {
		name   string
		gets   int64
		change func(*effects, *Context)
		want   owner.Grade
		reason string
	}{
		{"just under 3%", 9701, nil, owner.Routine, ""},
		{"better than the market", 20000, nil, owner.Routine, ""},
		{"3%", 9700, nil, owner.Warning, "3% worse"},
		{"10%", 9000, nil, owner.Danger, "10% worse"},
		{"the price in the usual money", 8000, nil, owner.Danger, "1.25 instead of 1 USDC.e per USDT"},
		{"a gift", 0, nil, owner.Danger, "100% worse"},
		{"no reference", 10000, func(_ *effects, c *Context) { c.Prices = nil }, owner.Warning, "no reference price"},
		{"unknown output", 10000, func(e *effects, _ *Context) { e.Trades[0].Buy.Amount = nil }, owner.Warning, "not known"},
		{"no trade", 10000, func(e *effects, _ *Context) { e.Trades = nil }, owner.Warning, "not known"},
		{"Portal", 10000, portal(299), owner.Routine, ""},
		{"the Portal's fee", 10000, portal(300), owner.Warning, "3% of what you convert"},
		{"first time", 10000, func(e *effects, _ *Context) { e.Counterparty = common.Address{2} }, owner.Warning, "first dealing"},
		{"no history", 10000, func(_ *effects, c *Context) { c.Known = nil }, owner.Warning, "could not be checked"},
		{"half the balance, over the batch", 10000, func(_ *effects, c *Context) { c.Balances[0].Amount = big.NewInt(40000) }, owner.Warning, "50% of your USDC.e"},
		{"an empty balance", 10000, func(_ *effects, c *Context) { c.Balances[0].Amount = new(big.Int) }, owner.Warning, "all of your"},
		{"no balance", 10000, func(_ *effects, c *Context) { c.Balances = nil }, owner.Warning, "could not be checked"},
		{"unenforced", 10000, func(e *effects, _ *Context) { e.Unenforced = true }, owner.Danger, "does not guarantee"},
		{"crossed", 10000, func(e *effects, _ *Context) { e.Crossed = true }, owner.Danger, "drain"},
		{"repeat", 10000, func(_ *effects, c *Context) { c.RepeatOf = "op-1" }, owner.Warning, "op-1"},
		{"exit", 0, func(e *effects, c *Context) { e.Exit, *c = true, Context{RepeatOf: "op-1"} }, owner.Routine, ""},
	} {
		pay := action.Leg{Asset: usdc, Amount: big.NewInt(10000)}
		e := effects{Counterparty: common.Address{1}, Spends: []action.Leg{pay}, Trades: []action.Trade{{Sell: pay, Buy: action.Leg{Asset: usdt, Amount: big.NewInt(c.gets)}}}}
		context := Context{
			Prices:   price.NewSnapshot(now, dollar(usdc), dollar(usdt)),
			Balances: []owner.Balance{{Asset: usdc, Amount: big.NewInt(40001)}},
			Known:    func(address common.Address) bool { return address == common.Address{1} },
		}
		if c.change != nil {
			c.change(&e, &context)
		}
		got := Grade([]action.Part{{Effects: e}, {Effects: e}}, context)
		if c.want == owner.Routine && len(got) == 0 {
			continue
		}
		if len(got) != 1 || got[0].Grade != c.want || !strings.Contains(got[0].Text, c.reason) {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
