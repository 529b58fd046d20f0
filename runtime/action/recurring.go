package action

import (
	"crypto/rand"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// CreateRecurring opens an order that trades both ways until it is paused or cancelled.
var CreateRecurring = describe("create_recurring", descriptor{
	traits: Planned | Makes | Creates | Recurs, permission: "make recurring orders", rank: 2,
	complete: namesPair, pair: namedPair, pairFields: [2]string{"baseAsset", "quoteAsset"}, opens: always,
	target: func(Intent) manifest.Key { return manifest.RecurringEscrow },
	slots: func(in Intent) []Slot {
		return []Slot{
			inventorySlot(BaseInventory, "Inventory to sell", in.Offer, in.Hidden, true),
			inventorySlot(QuoteInventory, "Inventory to buy with", in.Request, in.Hidden, true),
		}
	},
	recipe: (*recipe).createRecurring,
})

func inventorySlot(name, label string, asset *manifest.Asset, hidden, spent bool) Slot {
	return Slot{Name: name, Label: label, Asset: asset, Confidential: hidden && asset.IsPrivate(), Optional: true, spent: spent}
}

func (r *recipe) createRecurring() error {
	base, quote := r.legs[BaseInventory], r.legs[QuoteInventory]
	switch {
	case r.Hidden && !base.Confidential && !quote.Confidential:
		return fault.Invalid("liquidityVisibility", "private liquidity needs a private token in the pair")
	case r.Buy == nil || r.Sell == nil:
		return fault.Invalid("buyPrice", "a recurring order needs both buyPrice and sellPrice")
	case isZero(base.Amount) && isZero(quote.Amount):
		return fault.Invalid("liquidity", "at least one side must be funded")
	}
	e := &r.effects
	r.name("Create", "order", "Quote %s against %s", r.Offer, r.Request)
	e.OrderType, e.Recurring, e.PublicOrder = order.TypeOf(true, order.Public, r.Hidden), true, true
	if err := r.usePrices(*r.Buy, *r.Sell, base, quote); err != nil {
		return err
	}
	r.discloseRecurring(r.Hidden, base, quote)
	plainBase, _ := slotsOf(base)
	plainQuote, _ := slotsOf(quote)
	args := []any{order.RefOf(r.Offer), order.RefOf(r.Request), *r.Buy, *r.Sell, common.Address{}, true, common.Hash{}, plainBase, plainQuote}
	if !r.Hidden {
		return r.call("createRecurringOrder", gasFor(recurringGas, e.Spends...), args...)
	}
	note, err := r.sealRecurringNote(base, quote)
	if err != nil {
		return err
	}
	return r.call("createPrivateRecurringOrderWithRecoveryNote", privateGas, append(args, alwaysEncrypted(base), alwaysEncrypted(quote), note)...)
}

// alwaysEncrypted fills the encrypted slot of a hidden create or fill, where a public leg
// takes an encrypted zero instead of an empty input.
func alwaysEncrypted(leg Leg) encrypted {
	if leg.Confidential {
		return encrypted{leg.Amount}
	}
	return encrypted{new(big.Int)}
}

func (r *recipe) sealRecurringNote(base, quote Leg) ([]byte, error) {
	if err := r.requireKey(); err != nil || r.preview() {
		return nil, err
	}
	return secret.RecurringNote{
		Maker: r.Wallet, Base: secret.AssetOf(base.Asset, base.Amount), Quote: secret.AssetOf(quote.Asset, quote.Amount),
		Buy: secret.Price(*r.Buy), Sell: secret.Price(*r.Sell),
	}.Seal(rand.Reader, r.key())
}

func (r *recipe) discloseRecurring(hidden bool, base, quote Leg) {
	if hidden {
		r.discloseLegs("The wallet, both assets and both prices are public.", base, quote)
	} else {
		r.disclosePublic("The wallet, both assets, both prices and both inventories are public.", base, quote)
	}
}

// usePrices checks the prices that the intent sets, then lists the order's two sides.
func (r *recipe) usePrices(buy, sell order.Terms, base, quote Leg) error {
	for _, side := range []struct {
		name  string
		terms *order.Terms
	}{{"buyPrice", r.Buy}, {"sellPrice", r.Sell}} {
		if t := side.terms; t != nil && (!isAmount(t.BaseAmount) || !isAmount(t.QuoteAmount)) {
			return fault.Invalid(r.Field(side.name), "%s must be above zero and within the contract's range", r.Field(side.name))
		}
	}
	r.quoteBothSides(buy, sell, base, quote)
	if r.effects.Crossed && (r.Buy != nil || r.Sell != nil) {
		return fault.Invalid(r.Field("buyPrice"), "the buy price is above the sell price, so anyone could drain the order").
			Then("Prices are the maker's: buy low, sell high.")
	}
	return r.useMarket()
}

// quoteBothSides lists both trades even if one side is empty, since each side's proceeds fund the other.
func (r *recipe) quoteBothSides(buy, sell order.Terms, base, quote Leg) {
	ratio := func(of Leg, units *big.Int) Leg { return Leg{Asset: of.Asset, Amount: units} }
	r.effects.Trades = []Trade{
		{Sell: ratio(base, sell.BaseAmount), Buy: ratio(quote, sell.QuoteAmount), Exposure: base, Standing: true},
		{Sell: ratio(quote, buy.QuoteAmount), Buy: ratio(base, buy.BaseAmount), Exposure: quote, Standing: true},
	}
	r.effects.Crossed = new(big.Int).Mul(buy.QuoteAmount, sell.BaseAmount).Cmp(new(big.Int).Mul(sell.QuoteAmount, buy.BaseAmount)) > 0
	if r.effects.Crossed {
		r.warn("The order buys above the price at which it sells, so anyone can drain it.")
	}
	r.term("Recurring", "Standing liquidity, not a schedule: it trades both ways until paused or cancelled")
}
