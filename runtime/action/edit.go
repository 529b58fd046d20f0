package action

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Edit changes a recurring order, or replaces a one-off.
var Edit = describe("edit", descriptor{
	traits: Planned | Makes | Edits, permission: "edit the wallet's orders", rank: 5,
	onOrder: true, slots: editSlots, opens: func(in Intent) bool { return in.Order.Recurring == nil }, expires: opensOneOff,
	read: readEdit, recipe: (*recipe).edit,
})

func editSlots(in Intent) []Slot {
	o := in.Order
	if o.Recurring == nil {
		return openingSlots(in)
	}
	return []Slot{
		inventorySlot(AddBase, "Add to the sell side", o.Offer, o.Hidden(), true),
		inventorySlot(AddQuote, "Add to the buy side", o.Request, o.Hidden(), true),
		inventorySlot(RemoveBase, "Remove from the sell side", o.Offer, o.Hidden(), false),
		inventorySlot(RemoveQuote, "Remove from the buy side", o.Request, o.Hidden(), false),
	}
}

func readEdit(b *node.Batch, in Intent, f *Facts) {
	if id := in.Order.ID; in.Order.Legacy() {
		node.View[uint16](b, contract.Of(id.Escrow), "defaultMinPartialFillBps").Into(&f.Orders[id].DefaultMinFillBps)
	}
	readOwnDeposit(b, in, f)
}

// edit replaces a one-off order with a new one of the same assets, access and recipient.
func (r *recipe) edit() error {
	old := r.live
	if old.Maker != r.Wallet {
		return fault.Invalid("wallet", "only the order's maker can edit it")
	}
	if old.Recurring != nil {
		return r.editRecurring()
	}
	if err := r.requireOpen(); err != nil {
		return err
	}
	standard := old.ID.Escrow == manifest.StandardEscrow
	if r.FillRules != nil && (!standard || !old.Public) {
		return fault.Invalid("changes", "only a public order with visible liquidity has a fill policy")
	}
	r.name("Replace", "order", "Replace the offer of %s for %s", old.Offer, old.Request)
	r.effects.Closes, r.effects.Returns = true, r.deposit(r.known)
	r.term("Replaces", old.ID.Short()+"; the new order has a new handle and link")
	o, err := r.open(old.Access(), old.Taker)
	if err != nil {
		return err
	}
	o.parent = old.Parent
	switch {
	case old.Hidden():
		return r.openHidden(o, "cancelAndReplacePrivateOrderWithRecoveryNote", old.ID.Number())
	case !standard:
		return r.openDirect(o, "editDirectTrade", []any{old.ID.Number()}, o.taker)
	case !old.Public:
		return r.editLegacy(o)
	}
	rules := cmp.Or(r.FillRules, old.Policy)
	if err := r.useFillRules(*rules, "changes."); err != nil {
		return err
	}
	r.disclosePublic(allPublic, o.offer, o.request)
	return r.call("editTradeWithPolicy", gasFor(plainGas, o.offer),
		old.ID.Number(), assetAmount(o.offer), assetAmount(o.request), o.taker, r.ExpiresAt, true, common.Hash{}, *rules)
}

// editLegacy refuses wherever editTrade would silently drop something: the order's secret,
// its parent, its fills or fill rules other than the escrow's default.
func (r *recipe) editLegacy(o opening) error {
	old, rules := r.live, DefaultFillRules()
	rules.MinPartialFillBps = r.known.DefaultMinFillBps
	untouched := old.RemainingRequest.Cmp(old.RequestAmount) == 0
	if o.access != order.Direct || isLegacyCounter(old) || !untouched || !sameJSON(*old.Policy, rules) {
		return fault.New(fault.Unsupported, "this older order cannot be edited without losing some of its terms").At("order").
			Then("Cancel it and create a new order.")
	}
	if err := r.useFillRules(rules, "changes."); err != nil {
		return err
	}
	r.disclosePublic(allPublic, o.offer, o.request)
	return r.call("editTrade", gasFor(plainGas, o.offer, o.request),
		old.ID.Number(), assetAmount(o.offer), assetAmount(o.request), o.taker, r.ExpiresAt, false, common.Hash{})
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
	buy, sell := *cmp.Or(r.Buy, &o.Recurring.Buy), *cmp.Or(r.Sell, &o.Recurring.Sell)
	e := &r.effects
	r.name("Edit", "order", "Edit the %s/%s recurring order", o.Offer, o.Request)
	e.Counterparty, e.Exit = o.Taker, r.Buy == nil && r.Sell == nil && len(e.Spends) == 0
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
func (r *recipe) adjust(inventory Leg, add, remove Slot) (Leg, error) {
	added, removed, field := r.legs[add.Name].Amount, r.legs[remove.Name].Amount, r.Field(remove.Name)
	if isPositive(added) && isPositive(removed) {
		return Leg{}, fault.New(fault.Unsupported, "one edit cannot both add and remove %s", inventory.Asset).At(field).Then("Give only the difference.")
	}
	if inventory.Amount == nil || added == nil || removed == nil {
		inventory.Amount = nil
		return inventory, nil
	}
	if removed.Cmp(inventory.Amount) > 0 {
		if inventory.Confidential {
			r.purse.fallShort(fault.New(fault.PrivateInputUnavailable, "%s is more than the order holds", field).At(field))
			return inventory, nil
		}
		return Leg{}, r.outdated(fault.Invalid(field, "%s is more than the %s that the order holds", field, inventory.Asset.Exact(inventory.Amount)))
	}
	inventory.Amount = new(big.Int).Add(inventory.Amount, added)
	inventory.Amount.Sub(inventory.Amount, removed)
	return inventory, nil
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
