package order

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
)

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
