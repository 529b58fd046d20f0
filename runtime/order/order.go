// Package order is one model for the orders of all four escrows, and reads it from the chain.
//
// Read and Index give orders. Order.Deposit says what one holds, and a Trail of logs says what its
// fills moved. The escrows' events for openings, fills and refunds are decoded only here.
package order

import (
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
)

// Status is an order's state.
type Status string

// The states. An active recurring order is Open.
const (
	Open      Status = "open"
	Filled    Status = "filled"
	Cancelled Status = "cancelled"
	Declined  Status = "declined"
	Expired   Status = "expired"
	Paused    Status = "paused"
)

// Order is what an escrow's view shows. The maker deposits Offer and asks for Request;
// on a recurring order they are the base and the quote.
type Order struct {
	ID    ID             `json:"id"`
	Maker common.Address `json:"maker"`
	// Taker is the fixed recipient, if any. Once filled, it may be the last filler instead.
	Taker common.Address `json:"taker,omitzero"`
	// Status is as stored: an order past its expiry is Open until reclaimed. See StatusAt.
	Status     Status          `json:"status"`
	Public     bool            `json:"public,omitempty"`
	AccessHash common.Hash     `json:"accessHash,omitzero"`
	TermsHash  common.Hash     `json:"termsHash,omitzero"`
	Offer      *manifest.Asset `json:"offer"`
	Request    *manifest.Asset `json:"request"`
	// OfferAmount and RequestAmount are a standard order's original size, and a hidden
	// order's public price pair, which is never its size. They are nil where not public.
	OfferAmount   *big.Int `json:"offerAmount,omitempty"`
	RequestAmount *big.Int `json:"requestAmount,omitempty"`
	// RemainingOffer, RemainingRequest and Policy are set on standard orders only.
	RemainingOffer   *big.Int    `json:"remainingOffer,omitempty"`
	RemainingRequest *big.Int    `json:"remainingRequest,omitempty"`
	Policy           *FillPolicy `json:"policy,omitempty"`
	// CreatedAt and ExpiresAt are Unix seconds; an ExpiresAt of 0 is never.
	CreatedAt uint64 `json:"createdAt"`
	ExpiresAt uint64 `json:"expiresAt,omitempty"`
	// Parent is the order that this one counters.
	Parent      ID `json:"parent,omitzero"`
	Root        ID `json:"root,omitzero"`
	Replaces    ID `json:"replaces,omitzero"`
	Replacement ID `json:"replacement,omitzero"`

	Direct    *DirectTerms `json:"direct,omitempty"`
	Recurring *Recurring   `json:"recurring,omitempty"`
}

// FillPolicy limits the fills of a standard order. Its fields follow the ABI's tuple.
type FillPolicy struct {
	PartialFillsAllowed       bool     `json:"partialFillsAllowed"`
	MinPartialFillBps         uint16   `json:"minPartialFillBps"`
	MinRequestAmount          *big.Int `json:"minRequestAmount"`
	MaxRequestAmountPerWallet *big.Int `json:"maxRequestAmountPerWallet"`
	OneFillPerWallet          bool     `json:"oneFillPerWallet"`
}

// DirectTerms says which sealed parts a direct-escrow order has.
type DirectTerms struct {
	HasTermsPayload      bool `json:"hasTermsPayload"`
	HasMakerAccessSecret bool `json:"hasMakerAccessSecret"`
	HasTakerAccessSecret bool `json:"hasTakerAccessSecret"`
}

// Terms is a recurring price: a ratio of base units, not a lot size. Its fields follow the ABI's tuple.
type Terms struct {
	BaseAmount  *big.Int `json:"baseAmount"`
	QuoteAmount *big.Int `json:"quoteAmount"`
}

// Recurring is a standing two-sided quote. Buy and Sell are the maker's sides.
type Recurring struct {
	Hidden bool  `json:"hidden,omitempty"`
	Buy    Terms `json:"buy"`
	Sell   Terms `json:"sell"`
	// The inventories are the public ones: 0 for a private token of a hidden order.
	BaseInventory   *big.Int `json:"baseInventory"`
	QuoteInventory  *big.Int `json:"quoteInventory"`
	BuyOpen         bool     `json:"buyOpen"`
	SellOpen        bool     `json:"sellOpen"`
	HasPrivateBase  bool     `json:"hasPrivateBase,omitempty"`
	HasPrivateQuote bool     `json:"hasPrivateQuote,omitempty"`
	Executions      uint32   `json:"executions"`
}

// StatusAt is Status, but Expired from the second of expiry on.
func (o *Order) StatusAt(now time.Time) Status {
	if o.Status == Open && o.ExpiresAt != 0 && o.ExpiresAt <= uint64(now.Unix()) {
		return Expired
	}
	return o.Status
}

// HoldsFunds reports whether the maker's deposit is still in the escrow: the order is
// open, paused, or expired and not yet reclaimed.
func (o *Order) HoldsFunds() bool { return o.Status == Open || o.Status == Paused }

// Hidden reports whether the order's inventory is encrypted.
func (o *Order) Hidden() bool {
	return o.ID.Escrow == manifest.PrivateEscrow || o.Recurring != nil && o.Recurring.Hidden
}

// Access says who may fill the order.
func (o *Order) Access() Access {
	switch {
	case o.Public:
		return Public
	case o.Recipient() != (common.Address{}):
		return Direct
	}
	return Unlisted
}

// Recipient returns the fixed recipient, or the zero address. The closing fill of an order
// that has none overwrites Taker, so a filled order is judged by how it was sealed.
func (o *Order) Recipient() common.Address {
	fixed := !o.Public && o.AccessHash == (common.Hash{})
	if o.Direct != nil {
		fixed = fixed || o.Direct.HasTakerAccessSecret
	}
	if o.Status == Filled && !fixed {
		return common.Address{}
	}
	return o.Taker
}

// LapsedSince reports whether an order that was open when read now looks expired. Only
// reading it again can tell whether it is, because an extension emits no event.
func (o *Order) LapsedSince(read, now time.Time) bool {
	return o.StatusAt(read) == Open && o.StatusAt(now) == Expired
}

// Legacy reports a standard order with a fixed recipient, which has no order type.
func (o *Order) Legacy() bool { return o.ID.Escrow == manifest.StandardEscrow && o.Access() == Direct }

// Type returns the order's type, or "" if it has none.
func (o *Order) Type() Type {
	if o.ID.Escrow == manifest.StandardEscrow && !o.Public {
		return ""
	}
	return TypeOf(o.Recurring != nil, o.Access(), o.Hidden())
}

// Access says who may fill an order.
type Access string

// Anyone, whoever holds the link's secret, or one fixed recipient.
const (
	Public   Access = "public"
	Unlisted Access = "unlisted"
	Direct   Access = "direct"
)

// Type is derived from an order's terms; it is never an argument.
type Type string

// Types lists every type. The last two can be read and named in a policy, but not created.
var Types = []Type{
	"one-off.standard-public", "one-off.unlisted", "one-off.direct",
	"one-off.private-liquidity.public", "one-off.private-liquidity.unlisted", "one-off.private-liquidity.direct",
	"recurring.public", "recurring.private-liquidity.public",
	"recurring.direct", "recurring.private-liquidity.direct",
}

// TypeOf returns the type of such an order, or "" for an unlisted recurring one.
func TypeOf(recurring bool, access Access, hidden bool) Type {
	name := "one-off."
	if recurring {
		name = "recurring."
	}
	switch {
	case recurring && access == Unlisted:
		return ""
	case hidden:
		name += "private-liquidity."
	case !recurring && access == Public:
		name += "standard-"
	}
	return Type(name + string(access))
}

// Relation says how an order came about.
type Relation string

// The relations. An edited counter is still a counter.
const (
	Primary     Relation = "primary"
	Counter     Relation = "counter"
	Replacement Relation = "replacement"
)

// Relation returns how the order came about.
func (o *Order) Relation() Relation {
	switch {
	case !o.Parent.IsZero():
		return Counter
	case !o.Replaces.IsZero():
		return Replacement
	}
	return Primary
}

// Description is an order type as tool results spell it out.
type Description struct {
	ID              Type     `json:"id"`
	Cadence         string   `json:"cadence"`
	Route           string   `json:"route"`
	Access          Access   `json:"access"`
	TermsVisibility string   `json:"termsVisibility"`
	AssetPrivacy    *string  `json:"assetPrivacy"`
	Relation        Relation `json:"relation"`
}

// Describe spells out a type, or returns nil for "". The assets are nil where they are not known.
func Describe(t Type, offer, request *manifest.Asset, relation Relation) *Description {
	if t == "" {
		return nil
	}
	name := string(t)
	d := &Description{ID: t, Route: "standard-escrow", TermsVisibility: "public", Relation: relation}
	d.Cadence, _, _ = strings.Cut(name, ".")
	d.Access = Access(name[strings.LastIndexAny(name, ".-")+1:])
	switch {
	case strings.Contains(name, "private-liquidity"):
		d.Route, d.TermsVisibility = "private-liquidity-escrow", "hidden-liquidity"
	case d.Access != Public && d.Cadence != "recurring":
		d.Route, d.TermsVisibility = "direct-escrow", "direct-private-terms"
	}
	if d.Cadence == "recurring" {
		d.Route = "recurring-escrow"
	}
	switch {
	case offer == nil || request == nil:
	case offer.IsPrivate() && request.IsPrivate():
		d.AssetPrivacy = new("fully-private")
	case offer.IsPrivate() || request.IsPrivate():
		d.AssetPrivacy = new("hybrid-private")
	default:
		d.AssetPrivacy = new("public-only")
	}
	return d
}

// Describe spells out the order's type, or returns nil if it has none.
func (o *Order) Describe() *Description { return Describe(o.Type(), o.Offer, o.Request, o.Relation()) }

// Identity is an ID as tool results spell it out.
type Identity struct {
	EscrowContract common.Address `json:"escrowContract"`
	LocalID        string         `json:"localId"`
	Handle         string         `json:"handle"`
}

// Identity spells the id out, or returns nil for no order.
func (id ID) Identity() *Identity {
	if id.IsZero() {
		return nil
	}
	return &Identity{id.Escrow.Address(), id.Local.Dec(), id.String()}
}
