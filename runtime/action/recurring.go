package action

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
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

// The bounds of a market offset, in basis points.
const (
	MinOffsetBps = -9999
	MaxOffsetBps = 10_000
)

const (
	marketLifetime = 5 * time.Minute
	marketSkew     = 30 * time.Second
)

// Market is the reference from which the planner derived a recurring order's prices. The
// signer shows it as the planner's claim, and guards the prices with its own reference.
type Market struct {
	Venue price.Venue `json:"venue"`
	// Price is a decimal: whole quote tokens per whole base token.
	Price      string    `json:"price"`
	ObservedAt time.Time `json:"observedAt"`
	// A side whose offset is nil has an exact price.
	BuyOffsetBps  *int `json:"buyOffsetBps,omitempty"`
	SellOffsetBps *int `json:"sellOffsetBps,omitempty"`
}

// ExpiresAt is when the reference, and any plan that rests on it, lapses.
func (m *Market) ExpiresAt() time.Time { return m.ObservedAt.Add(marketLifetime) }

// Terms returns the prices at the offsets, rounded in the maker's favour; nil for a side with none.
func (m *Market) Terms(base, quote *manifest.Asset) (buy, sell *order.Terms, err error) {
	reference, err := amount.ParseDecimal(m.Price)
	if err != nil {
		return nil, nil, err
	}
	at := func(offset *int, round func(*big.Rat) *big.Int) *order.Terms {
		if offset == nil {
			return nil
		}
		units := new(big.Rat).Mul(reference, big.NewRat(basisPointsAll+int64(*offset), basisPointsAll))
		units.Mul(units, new(big.Rat).SetInt(amount.Unit(quote.Decimals)))
		return &order.Terms{BaseAmount: amount.Unit(base.Decimals), QuoteAmount: round(units)}
	}
	return at(m.BuyOffsetBps, amount.Floor), at(m.SellOffsetBps, amount.Ceil), nil
}

// useMarket shows the reference only if the prices really follow from it.
func (r *recipe) useMarket() error {
	m := r.Market
	if m == nil {
		return nil
	}
	base, quote := r.effects.Pair[0], r.effects.Pair[1]
	buy, sell, err := m.Terms(base, quote)
	follows := err == nil && (buy != nil || sell != nil) && (buy == nil || sameJSON(buy, r.Buy)) && (sell == nil || sameJSON(sell, r.Sell))
	unknown := slices.ContainsFunc(strings.SplitN(string(m.Venue), "+", 2), func(venue string) bool {
		return !slices.Contains([]price.Venue{price.Hyperliquid, price.Carbon, price.Parity}, price.Venue(venue))
	})
	if !follows || unknown {
		return fault.New(fault.InvalidInput, "the plan's prices do not follow from its market reference").Then(prepareAgain)
	}
	if !r.clock.Before(m.ExpiresAt()) || m.ObservedAt.After(r.clock.Add(marketSkew)) {
		return fault.New(fault.StaleState, "the market reference behind the prices has lapsed").Then(prepareAgain)
	}
	var offsets []string
	if m.BuyOffsetBps != nil {
		offsets = append(offsets, fmt.Sprintf("buy %+d", *m.BuyOffsetBps))
	}
	if m.SellOffsetBps != nil {
		offsets = append(offsets, fmt.Sprintf("sell %+d", *m.SellOffsetBps))
	}
	reference, _ := amount.ParseDecimal(m.Price)
	r.term("Market offset", fmt.Sprintf("%s basis points from %s %s per %s, as the planner saw it on %s at %s; the prices do not follow the market afterwards",
		strings.Join(offsets, ", "), amount.Glance(reference), quote, base, m.Venue, m.ObservedAt.UTC().Format("15:04:05 UTC")))
	return nil
}
