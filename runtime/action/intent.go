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
	"chainwhisper/runtime/portal"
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
	// Policy is nil for the default on a new order, and for no change on an edit.
	Policy *order.FillPolicy `json:"policy,omitempty"`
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

// NewFill returns the intent to pay into a visible order for no less than it quotes.
func NewFill(wallet common.Address, quote order.Quote, payment *big.Int) Intent {
	return Intent{
		Kind: Fill, Wallet: wallet, Order: quote.Order, Side: quote.Side,
		Amounts: map[string]*big.Int{InputAmount: payment}, MinOutput: quote.Output(payment),
	}
}

// NewUpdate returns the intent of a lifecycle call. Close becomes Decline for the order's
// recipient, and Cancel for anyone else.
func NewUpdate(wallet common.Address, o *order.Order, update Update) Intent {
	if update == Close {
		update = Cancel
		if o.Taker == wallet && o.Recurring == nil {
			update = Decline
		}
	}
	return Intent{Kind: OrderUpdate, Wallet: wallet, Order: o, Update: update}
}

// NewOnboarding returns the intent to fetch the wallet's privacy key.
func NewOnboarding(wallet common.Address, publicKey, signedEK []byte) Intent {
	return Intent{Kind: Onboard, Wallet: wallet, PublicKey: publicKey, SignedEK: signedEK}
}

// NewTokenSetup returns the intent to have a private token encrypt for the wallet's own key.
func NewTokenSetup(wallet common.Address, asset *manifest.Asset) Intent {
	return Intent{Kind: TokenSetup, Wallet: wallet, Asset: asset}
}

// NewMessage returns the intent to send a private message.
func NewMessage(wallet, to common.Address, text string) Intent {
	return Intent{Kind: SendMessage, Wallet: wallet, Recipient: to, Text: text}
}

// NewClearAllowance returns the intent to set an escrow's or a bridge's allowance to zero.
func NewClearAllowance(wallet common.Address, asset *manifest.Asset, spender manifest.Key) Intent {
	return Intent{Kind: ClearAllowance, Wallet: wallet, Asset: asset, Spender: spender}
}

// checkShape refuses an intent that lacks the fields from which its reads and slots follow.
func (in Intent) checkShape() error {
	complete := false
	switch in.Kind {
	case CreateTrade, CreateRecurring:
		complete = in.Offer != nil && in.Request != nil && in.Order == nil
	case Fill, Counter, Edit, OrderUpdate:
		complete = wellFormed(in.Order)
	case PrivacyBridge:
		_, known := in.conversion()
		complete = known && in.Order == nil
	case TokenSetup, ClearAllowance:
		complete = in.Asset != nil && in.Order == nil
	case Onboard, SendMessage:
		complete = in.Order == nil
	}
	if !complete {
		return fault.New(fault.InvalidInput, "the plan's intent is incomplete or of an unknown kind").Then(prepareAgain)
	}
	return nil
}

// conversion returns the Portal conversion that the intent names, if it names one.
func (in Intent) conversion() (portal.Conversion, bool) {
	if in.Route == nil {
		return portal.Conversion{}, false
	}
	bridge, known := portal.Find(in.Route.Pair)
	c := portal.Conversion{Bridge: bridge, Direction: in.Route.Direction, Wallet: in.Wallet}
	if units := in.Amounts[BridgeAmount]; inRange(units) {
		c.Amount = units
	}
	return c, known && (c.Direction == portal.Shield || c.Direction == portal.Unshield)
}

// OrderID returns the existing order that the intent acts on, or the zero ID.
func (in Intent) OrderID() order.ID {
	if in.Order == nil {
		return order.ID{}
	}
	return in.Order.ID
}

// target returns the pinned contract that the Call goes to; it is empty for a public token.
func (in Intent) target() manifest.Key {
	switch in.Kind {
	case CreateTrade:
		if in.Hidden {
			return manifest.PrivateEscrow
		}
		if in.Access == order.Public {
			return manifest.StandardEscrow
		}
		return manifest.DirectEscrow
	case CreateRecurring:
		return manifest.RecurringEscrow
	case Counter:
		if !isLegacyCounter(in.Order) {
			return manifest.DirectEscrow
		}
	case PrivacyBridge:
		c, _ := in.conversion()
		return c.Bridge.Key
	case Onboard:
		return manifest.Onboarding
	case SendMessage:
		return manifest.Messaging
	case TokenSetup, ClearAllowance:
		return in.Asset.Key
	}
	return in.Order.ID.Escrow
}

// pair returns the two assets of the order or bridge; a counter's are its parent's, swapped.
func (in Intent) pair() []*manifest.Asset {
	switch in.Kind {
	case CreateTrade, CreateRecurring:
		return []*manifest.Asset{in.Offer, in.Request}
	case Counter:
		return []*manifest.Asset{in.Order.Request, in.Order.Offer}
	case Fill, Edit, OrderUpdate:
		return []*manifest.Asset{in.Order.Offer, in.Order.Request}
	case PrivacyBridge:
		c, _ := in.conversion()
		from, to := c.Assets()
		return []*manifest.Asset{from, to}
	}
	return nil
}

// Contracts lists the pinned contracts that the intent touches. An update that only winds
// an order down names no token, so that a changed token cannot trap a deposit.
func (in Intent) Contracts() []manifest.Key {
	if in.checkShape() != nil {
		return nil
	}
	keys := []manifest.Key{in.target(), in.OrderID().Escrow}
	if in.Kind == Fill || in.Kind == Counter {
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

// WindsDown reports an update after which the order can trade no more than before.
func (in Intent) WindsDown() bool {
	return in.Kind == OrderUpdate && in.Update != Resume && in.Update != ExtendExpiry
}

// Leaves reports an update by which the wallet takes its own order off the market, or its funds out of it.
func (in Intent) Leaves() bool {
	return in.WindsDown() && in.Update != Refresh && in.Order != nil && in.Order.Maker == in.Wallet
}

// ExpiringBy returns the intent with the one-off order that it opens or extends expiring no
// later than unix, and whether that changed it. An order that already lasts so long is left as asked.
func (in Intent) ExpiringBy(unix uint64) (Intent, bool) {
	expires := in.Kind == CreateTrade || in.Kind == Counter ||
		in.Kind == Edit && in.OrderID().Escrow != manifest.RecurringEscrow ||
		in.Kind == OrderUpdate && in.Update == ExtendExpiry && in.Order != nil && in.Order.ExpiresAt < unix
	if !expires || unix == 0 || in.ExpiresAt != 0 && in.ExpiresAt <= unix {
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
	if in.Kind != OrderUpdate {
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
