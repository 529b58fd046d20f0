package prepare

import (
	"cmp"
	"context"
	"math/big"
	"strings"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
)

// priceArgument is an exact decimal, or an offset from the market: the text market-2% or
// market+50bps, or the object {reference: "market", offsetBps}.
type priceArgument struct {
	exact     string
	offsetBps *int
}

func (p priceArgument) given() bool { return p != priceArgument{} }

// ArgumentSchema implements tool.Argument.
func (*priceArgument) ArgumentSchema() tool.Schema { return tool.Schema{Type: "string"} }

// ReadArgument implements tool.Argument.
func (p *priceArgument) ReadArgument(v tool.Value) error {
	if v.IsObject() {
		var offset struct {
			Reference string `json:"reference" required:"true" enum:"market"`
			OffsetBps int    `json:"offsetBps"`
		}
		if err := v.Into(&offset); err != nil {
			return err
		}
		p.offsetBps = &offset.OffsetBps
	} else if err := v.Into(&p.exact); err != nil {
		return err
	}
	if text, relative := strings.CutPrefix(p.exact, "market"); relative {
		bps, ok := parseOffset(strings.ReplaceAll(text, " ", ""))
		if !ok {
			return v.Invalid("must be a decimal, or an offset in whole basis points such as market-2%% or market+50bps")
		}
		p.exact, p.offsetBps = "", &bps
	}
	if p.offsetBps != nil && (*p.offsetBps < action.MinOffsetBps || *p.offsetBps > action.MaxOffsetBps) {
		return v.Invalid("must be an offset from %d to %d basis points", action.MinOffsetBps, action.MaxOffsetBps)
	}
	return nil
}

// parseOffset reads what follows the word market.
func parseOffset(text string) (bps int, ok bool) {
	if text == "" {
		return 0, true
	}
	scale := map[byte]int64{'+': 1, '-': -1}[text[0]]
	digits, inBps := strings.CutSuffix(text[1:], "bps")
	if !inBps {
		if digits, ok = strings.CutSuffix(digits, "%"); !ok {
			return 0, false
		}
		scale *= 100
	}
	size, err := amount.ParseDecimal(digits)
	if err != nil || scale == 0 {
		return 0, false
	}
	size.Mul(size, big.NewRat(scale, 1))
	return int(size.Num().Int64()), size.IsInt() && size.Num().BitLen() < 31
}

// readPrices sets the sides that are given, fetching the market's price only for an offset.
func (d *draft) readPrices(ctx context.Context, buy, sell priceArgument, base, quote *manifest.Asset) {
	exact := func(name string, p priceArgument) *order.Terms {
		units := d.parse(d.Field(name), p.exact, quote)
		if units == nil {
			return nil
		}
		return &order.Terms{BaseAmount: amount.Unit(base.Decimals), QuoteAmount: units}
	}
	d.Buy, d.Sell = exact("buyPrice", buy), exact("sellPrice", sell)
	if d.err != nil || buy.offsetBps == nil && sell.offsetBps == nil {
		return
	}
	field := d.Field("buyPrice")
	if buy.offsetBps == nil {
		field = d.Field("sellPrice")
	}
	reference, err := d.network.Prices.Snapshot(ctx).Reference(base, quote)
	if err == nil && reference.BoundOnly {
		err = fault.New(fault.Provider, "only the on-chain oracle has a price, and it is too old to set one")
	}
	if err != nil {
		d.refuse(fault.From(err).Recoded(fault.Provider).At(field).Then("Give an exact price, or try again shortly."))
		return
	}
	d.Market = &action.Market{
		Venue: reference.Venue, Price: amount.Price(reference.Value), ObservedAt: reference.ObservedAt,
		BuyOffsetBps: buy.offsetBps, SellOffsetBps: sell.offsetBps,
	}
	derivedBuy, derivedSell, err := d.Market.Terms(base, quote)
	d.refuse(err)
	d.Buy, d.Sell = cmp.Or(derivedBuy, d.Buy), cmp.Or(derivedSell, d.Sell)
}
