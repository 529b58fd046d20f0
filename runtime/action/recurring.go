package action

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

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
	e.Title, e.Verb = fmt.Sprintf("Quote %s against %s", r.Offer, r.Request), "Create order"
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
	}.Seal(r.random(), r.key())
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

func (r *recipe) editRecurring() error {
	o := r.live
	if !o.HoldsFunds() {
		return r.outdated(fault.Invalid("order", "the order is %s", o.Status))
	}
	inventory := r.deposit(r.known)
	var plainAdded, hiddenAdded, plainRemoved, hiddenRemoved []any
	slots := r.Slots()
	for i := range inventory {
		add, remove := slots[i], slots[i+2]
		after, err := r.adjust(inventory[i], add, remove)
		if err != nil {
			return err
		}
		inventory[i] = after
		if r.uses(remove) {
			r.effects.Returns = append(r.effects.Returns, r.legs[remove.Name])
		}
		plain, hidden := slotsOf(r.legs[add.Name])
		plainAdded, hiddenAdded = append(plainAdded, plain), append(hiddenAdded, hidden)
		plain, hidden = slotsOf(r.legs[remove.Name])
		plainRemoved, hiddenRemoved = append(plainRemoved, plain), append(hiddenRemoved, hidden)
	}
	buy, sell := o.Recurring.Buy, o.Recurring.Sell
	if r.Buy != nil {
		buy = *r.Buy
	}
	if r.Sell != nil {
		sell = *r.Sell
	}
	e := &r.effects
	e.Title, e.Verb, e.Counterparty = fmt.Sprintf("Edit the %s/%s recurring order", o.Offer, o.Request), "Edit order", o.Taker
	e.Exit = r.Buy == nil && r.Sell == nil && len(e.Spends) == 0
	if e.Exit && len(e.Returns) == 0 {
		return fault.Invalid("changes", "the edit changes nothing")
	}
	if !e.Exit {
		if err := r.usePrices(buy, sell, inventory[0], inventory[1]); err != nil {
			return err
		}
		r.term("Prices before", describeSides(o))
	}
	r.discloseRecurring(o.Hidden(), inventory[0], inventory[1])
	gas := gasFor(recurringGas, slices.Concat(e.Spends, e.Returns)...)
	if o.Hidden() {
		gas = privateGas
	}
	return r.call("editOrder", gas, slices.Concat([]any{o.ID.Number(), buy, sell}, plainAdded, hiddenAdded, plainRemoved, hiddenRemoved)...)
}

// adjust returns one side's inventory after an edit.
func (r *recipe) adjust(held Leg, add, remove Slot) (Leg, error) {
	added, removed, field := r.legs[add.Name].Amount, r.legs[remove.Name].Amount, r.Field(remove.Name)
	if isPositive(added) && isPositive(removed) {
		return Leg{}, fault.New(fault.Unsupported, "one edit cannot both add and remove %s", held.Asset).At(field).Then("Give only the difference.")
	}
	if held.Amount == nil || added == nil || removed == nil {
		held.Amount = nil
		return held, nil
	}
	if removed.Cmp(held.Amount) > 0 {
		if held.Confidential {
			r.purse.fallShort(fault.New(fault.PrivateInputUnavailable, "%s is more than the order holds", field).At(field))
			return held, nil
		}
		return Leg{}, r.outdated(fault.Invalid(field, "%s is more than the %s that the order holds", field, held.Asset.Exact(held.Amount)))
	}
	held.Amount = new(big.Int).Add(held.Amount, added)
	held.Amount.Sub(held.Amount, removed)
	return held, nil
}

func describeSides(o *order.Order) string {
	price := func(t order.Terms) string {
		if !isPositive(t.BaseAmount) {
			return "no price"
		}
		return t.Rate(o.Offer, o.Request).Glance()
	}
	return fmt.Sprintf("Buy at %s, sell at %s %s per %s", price(o.Recurring.Buy), price(o.Recurring.Sell), o.Request, o.Offer)
}
