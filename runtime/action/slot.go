package action

import (
	"math/big"
	"slices"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// The names of amounts, which are those of the tools' arguments.
const (
	OfferAmount    = "offerAmount"
	RequestAmount  = "requestAmount"
	InputAmount    = "inputAmount"
	BridgeAmount   = "amount"
	BaseInventory  = "sellBaseLiquidity"
	QuoteInventory = "buyQuoteLiquidity"
	AddBase        = "addSellBaseLiquidity"
	AddQuote       = "addBuyQuoteLiquidity"
	RemoveBase     = "removeSellBaseLiquidity"
	RemoveQuote    = "removeBuyQuoteLiquidity"
)

// Slot is an amount that an intent takes.
type Slot struct {
	Name, Label  string
	Asset        *manifest.Asset
	Confidential bool
	// Optional means that the amount may be absent or 0.
	Optional bool
	// Fixed means that the order decides the amount; one that is given must agree.
	Fixed bool

	spent bool
}

// Slots lists the amounts that the intent takes.
func (in Intent) Slots() []Slot {
	if slots := kinds[in.Kind].slots; slots != nil && in.checkShape() == nil {
		return slots(in)
	}
	return nil
}

// Asks reports whether the owner types this amount.
func (in Intent) Asks(slot Slot) bool { return in.OwnerTypes && slot.Confidential && !slot.Fixed }

// Prompts lists the confidential amounts that the owner must type.
func (in Intent) Prompts() []Slot {
	return slices.DeleteFunc(in.Slots(), func(slot Slot) bool { return !in.Asks(slot) })
}

// Field returns the tool argument in which an amount or a term of this name is given.
func (in Intent) Field(name string) string {
	if in.Kind.Has(Edits) {
		return "changes." + name
	}
	return name
}

// uses reports whether the slot takes part. That never depends on a confidential value, so
// a preview lists the same legs as the real thing.
func (in Intent) uses(slot Slot) bool {
	units, given := in.Amounts[slot.Name]
	return !slot.Optional || in.Asks(slot) || given && (slot.Confidential || !isZero(units))
}

// Spendable lists the assets that may leave the wallet, fees apart.
func (in Intent) Spendable() []*manifest.Asset {
	var assets []*manifest.Asset
	for _, slot := range in.Slots() {
		if slot.spent && in.uses(slot) {
			assets = append(assets, slot.Asset)
		}
	}
	return assets
}

// AmountBits is the escrows' bound on an amount; it keeps their products within 256 bits.
const AmountBits = 128

func inRange(units *big.Int) bool {
	return units != nil && units.Sign() >= 0 && units.BitLen() <= AmountBits
}

// isZero is false for an amount that is not known.
func isZero(units *big.Int) bool { return units != nil && units.Sign() == 0 }

func isPositive(units *big.Int) bool { return units != nil && units.Sign() > 0 }

func isAmount(units *big.Int) bool { return isPositive(units) && inRange(units) }

// readAmounts gives each slot its leg, from the intent or from the owner's answers.
func (r *recipe) readAmounts() error {
	slots := r.Slots()
	for name := range r.Amounts {
		if !slices.ContainsFunc(slots, func(s Slot) bool { return s.Name == name }) {
			return fault.New(fault.InvalidInput, "the plan holds an amount that its action does not take").Then(prepareAgain)
		}
	}
	r.legs = map[string]Leg{}
	for _, slot := range slots {
		units, err := r.readAmount(slot)
		if err != nil {
			return err
		}
		leg := Leg{Asset: slot.Asset, Amount: units, Confidential: slot.Confidential}
		r.legs[slot.Name] = leg
		if slot.spent && r.uses(slot) {
			r.effects.Spends = append(r.effects.Spends, leg)
		}
	}
	return nil
}

// readAmount returns nil for an amount that a preview cannot know, or that the order decides.
func (r *recipe) readAmount(slot Slot) (*big.Int, error) {
	field := r.Field(slot.Name)
	units, given := r.Amounts[slot.Name]
	if given && slot.Confidential && (!r.AgentProvided || r.OwnerTypes) {
		return nil, fault.Invalid(field, "%s is confidential, so the owner types it", field).
			Then("Leave it out, or set privateAmountMode to agent-provided.")
	}
	switch {
	case r.preview() && slot.Confidential && units == nil && (given || r.Asks(slot)):
		return nil, nil
	case r.Asks(slot):
		if units = r.private.Amounts[slot.Name]; units == nil {
			return nil, fault.New(fault.PrivateInputUnavailable, "the owner has not typed %s", field).At(field)
		}
	case !given && slot.Fixed:
		return nil, nil
	case !given && slot.Optional:
		return new(big.Int), nil
	}
	switch {
	case units == nil:
		return nil, fault.Invalid(field, "%s is missing", field)
	case units.Sign() < 0 || units.Sign() == 0 && !slot.Optional:
		return nil, fault.Invalid(field, "%s must be above zero", field)
	case !inRange(units):
		return nil, fault.Invalid(field, "%s is too large: the contracts take less than 2^128 base units", field)
	}
	return units, nil
}
