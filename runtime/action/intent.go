package action

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// Intent is what was asked, resolved, with what the asker saw pinned. A recipe reads
// only the fields of its kind.
type Intent struct {
	Kind   Kind           `json:"kind"`
	Wallet common.Address `json:"wallet"`
	// AgentProvided is set when the intent carries confidential amounts from the agent.
	AgentProvided bool `json:"agentProvided,omitempty"`
	// OwnerTypes is set when the owner is to type the confidential amounts instead.
	OwnerTypes bool `json:"ownerTypes,omitempty"`
	// Amounts holds base units by the names of Slots. A nil amount was redacted.
	Amounts map[string]*big.Int `json:"amounts,omitempty"`

	// Order is the order acted on, as the asker saw it. It is only ever compared with the chain's.
	Order *order.Order `json:"order,omitempty"`
	// MaxFee and FeeRecipient pin the protocol or Portal fee. Without them no fee is accepted.
	MaxFee       *big.Int       `json:"maxFee,omitempty"`
	FeeRecipient common.Address `json:"feeRecipient,omitzero"`

	// Offer and Request are a new order's assets; on a recurring order, base and quote.
	Offer   *manifest.Asset `json:"offer,omitempty"`
	Request *manifest.Asset `json:"request,omitempty"`
	Access  order.Access    `json:"access,omitempty"`
	Hidden  bool            `json:"hidden,omitempty"`
	// Recipient is that of a direct order or of a message.
	Recipient common.Address `json:"recipient,omitzero"`
	// ExpiresAt is the expiry of the order opened or extended: Unix seconds, 0 for never.
	ExpiresAt uint64 `json:"expiresAt,omitempty"`
	// FillRules is nil for the default on a new order, and for no change on an edit.
	FillRules *order.FillPolicy `json:"policy,omitempty"`
	// Buy and Sell are a recurring order's prices; on an edit, nil keeps a side as it is.
	Buy    *order.Terms `json:"buy,omitempty"`
	Sell   *order.Terms `json:"sell,omitempty"`
	Market *Market      `json:"market,omitempty"`

	Side order.Side `json:"side,omitempty"`
	// MinOutput is nil for the output that the order quotes.
	MinOutput *big.Int `json:"minOutput,omitempty"`
	Update    Update   `json:"update,omitempty"`
	Route     *Route   `json:"route,omitempty"`

	// Asset is the token that is set up, or whose allowance to Spender is cleared.
	Asset   *manifest.Asset `json:"asset,omitempty"`
	Spender manifest.Key    `json:"grantee,omitempty"`
	Text    string          `json:"text,omitempty"`
	// TextGas stands in for a redacted Text. It follows from the length, which is public.
	TextGas   uint64        `json:"textGas,omitempty"`
	PublicKey hexutil.Bytes `json:"publicKey,omitempty"`
	SignedEK  hexutil.Bytes `json:"signedEK,omitempty"`
}

// OrderID returns the existing order that the intent acts on, or the zero ID.
func (in Intent) OrderID() order.ID {
	if in.Order == nil {
		return order.ID{}
	}
	return in.Order.ID
}

// Contracts lists the pinned contracts that the intent touches. An update that only winds
// an order down names no token, so that a changed token cannot trap a deposit.
func (in Intent) Contracts() []manifest.Key {
	if in.checkShape() != nil {
		return nil
	}
	keys := []manifest.Key{in.target(), in.OrderID().Escrow}
	if kinds[in.Kind].withParent {
		keys = append(keys, in.Order.Parent.Escrow)
	}
	if !in.WindsDown() {
		for _, asset := range in.pair() {
			keys = append(keys, asset.Key)
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key manifest.Key) bool { return key == "" })
}

// ExpiringBy returns the intent with the one-off order that it opens or extends expiring no
// later than unix, and whether that changed it. An order that already lasts so long is left as asked.
func (in Intent) ExpiringBy(unix uint64) (Intent, bool) {
	expires := kinds[in.Kind].expires
	if expires == nil || !expires(in, unix) || unix == 0 || in.ExpiresAt != 0 && in.ExpiresAt <= unix {
		return in, false
	}
	in.ExpiresAt = unix
	return in, true
}

// Redacted returns the intent without confidential amounts, message text or onboarding key
// material. It can be previewed, but not signed.
func (in Intent) Redacted() Intent {
	slots := in.Slots()
	in.Amounts = maps.Clone(in.Amounts)
	for name := range in.Amounts {
		if !slices.ContainsFunc(slots, func(s Slot) bool { return s.Name == name && !s.Confidential }) {
			in.Amounts[name] = nil
		}
	}
	if chunks, err := coti.Chunks(in.Text); err == nil {
		in.TextGas = coti.MessageGas(chunks)
	}
	in.Text, in.PublicKey, in.SignedEK = "", nil, nil
	return in
}

// Terms is equal for intents that ask for the same thing, whatever each saw of the chain.
// A new order's expiry does not count, since a relative one differs with each preparation.
// It holds confidential amounts.
func (in Intent) Terms() []byte {
	id := in.OrderID()
	in.Order, in.MaxFee, in.FeeRecipient, in.MinOutput, in.Market = nil, nil, common.Address{}, nil, nil
	if !in.Kind.Has(Manages) {
		in.ExpiresAt = 0
	}
	terms, _ := json.Marshal(in) // Every field is a plain value.
	return append(terms, id.String()...)
}

// sameJSON compares values that hold big integers and copies of assets.
func sameJSON[T any](a, b T) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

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
