package planner

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
)

// orderView is an order as tool results spell it out. An amount is null where it is not public.
type orderView struct {
	Identity               *order.Identity      `json:"identity"`
	OrderType              *order.Description   `json:"orderType,omitempty"`
	Kind                   string               `json:"kind"`
	Status                 order.Status         `json:"status"`
	Maker                  common.Address       `json:"maker"`
	Recipient              *common.Address      `json:"recipient"`
	Access                 order.Access         `json:"access"`
	AmountVisibility       string               `json:"amountVisibility"`
	OfferAsset             manifest.Description `json:"offerAsset"`
	RequestAsset           manifest.Description `json:"requestAsset"`
	OfferAmount            *string              `json:"offerAmount"`
	RequestAmount          *string              `json:"requestAmount"`
	RemainingOfferAmount   *string              `json:"remainingOfferAmount"`
	RemainingRequestAmount *string              `json:"remainingRequestAmount"`
	Price                  *string              `json:"price"`
	PriceBasis             string               `json:"priceBasis"`
	ExpiresAt              *string              `json:"expiresAt"`
	UpdatedAt              *string              `json:"updatedAt" desc:"When the order was created."`
	SnapshotHash           common.Hash          `json:"snapshotHash"`
	Unreclaimed            bool                 `json:"unreclaimed,omitempty" desc:"Expired, with the deposit still in escrow."`

	Relation            *relation    `json:"relation,omitempty"`
	FillPolicy          *fillPolicy  `json:"fillPolicy,omitempty"`
	DirectTerms         *directTerms `json:"directTerms,omitempty"`
	Recurring           *recurring   `json:"recurring,omitempty"`
	LegacyCompatibility *legacy      `json:"legacyCompatibility,omitempty"`
}

type relation struct {
	Kind             order.Relation  `json:"kind"`
	ParentOrder      *order.Identity `json:"parentOrder"`
	RootOrder        *order.Identity `json:"rootOrder"`
	ReplacesOrder    *order.Identity `json:"replacesOrder"`
	ReplacementOrder *order.Identity `json:"replacementOrder"`
}

type fillPolicy struct {
	PartialFillsAllowed       bool   `json:"partialFillsAllowed"`
	MinPartialFillBps         uint16 `json:"minPartialFillBps"`
	MinRequestAmount          string `json:"minRequestAmount"`
	MaxRequestAmountPerWallet string `json:"maxRequestAmountPerWallet"`
	OneFillPerWallet          bool   `json:"oneFillPerWallet"`
}

type directTerms struct {
	TermsHash common.Hash `json:"termsHash"`
	order.DirectTerms
	OfferAmountPrivate   bool `json:"offerAmountPrivate"`
	RequestAmountPrivate bool `json:"requestAmountPrivate"`
}

type recurring struct {
	BaseAsset             manifest.Description `json:"baseAsset"`
	QuoteAsset            manifest.Description `json:"quoteAsset"`
	BuyBaseAmount         string               `json:"buyBaseAmount"`
	BuyQuoteAmount        string               `json:"buyQuoteAmount"`
	SellBaseAmount        string               `json:"sellBaseAmount"`
	SellQuoteAmount       string               `json:"sellQuoteAmount"`
	BuyPrice              *string              `json:"buyPrice"`
	SellPrice             *string              `json:"sellPrice"`
	BuyQuoteLiquidity     *string              `json:"buyQuoteLiquidity"`
	SellBaseLiquidity     *string              `json:"sellBaseLiquidity"`
	BuySideOpen           bool                 `json:"buySideOpen"`
	SellSideOpen          bool                 `json:"sellSideOpen"`
	PrivateBaseInventory  bool                 `json:"privateBaseInventory"`
	PrivateQuoteInventory bool                 `json:"privateQuoteInventory"`
}

type legacy struct {
	Kind                     string     `json:"kind"`
	DisplayType              string     `json:"displayType"`
	CanonicalReplacementType order.Type `json:"canonicalReplacementType"`
}

func viewOf(o *order.Order, now time.Time) orderView {
	state, _ := json.Marshal(o) // An order holds nothing that fails to encode.
	v := orderView{
		Identity: o.ID.Identity(), OrderType: o.Describe(), Kind: kindOf(o), Status: o.StatusAt(now),
		Maker: o.Maker, Access: o.Access(), AmountVisibility: "visible",
		OfferAsset: o.Offer.Describe(), RequestAsset: o.Request.Describe(), PriceBasis: quotePerBase,
		ExpiresAt: timefmt.FormatUnix(o.ExpiresAt), UpdatedAt: timefmt.FormatUnix(o.CreatedAt), SnapshotHash: sha256.Sum256(state),
	}
	v.Unreclaimed = v.Status == order.Expired && o.HoldsFunds()
	if recipient := o.Recipient(); recipient != (common.Address{}) {
		v.Recipient = &recipient
	}
	if o.Hidden() || o.Direct != nil && (o.Offer.IsPrivate() || o.Request.IsPrivate()) {
		v.AmountVisibility = "private"
	}
	if o.Recurring != nil {
		v.addRecurring(o)
	} else {
		v.addOneOff(o)
	}
	return v
}

func kindOf(o *order.Order) string {
	if o.Recurring != nil {
		return "recurring"
	}
	return "trade"
}

func (v *orderView) addOneOff(o *order.Order) {
	v.Relation = &relation{o.Relation(), o.Parent.Identity(), o.Root.Identity(), o.Replaces.Identity(), o.Replacement.Identity()}
	v.Price = priceOf(o, order.Terms{BaseAmount: o.OfferAmount, QuoteAmount: o.RequestAmount})
	if p := o.Policy; p != nil {
		v.OfferAmount, v.RequestAmount = new(o.Offer.Format(o.OfferAmount)), new(o.Request.Format(o.RequestAmount))
		v.RemainingOfferAmount, v.RemainingRequestAmount = new(o.Offer.Format(o.RemainingOffer)), new(o.Request.Format(o.RemainingRequest))
		v.FillPolicy = &fillPolicy{
			p.PartialFillsAllowed, p.MinPartialFillBps,
			o.Request.Format(p.MinRequestAmount), o.Request.Format(p.MaxRequestAmountPerWallet), p.OneFillPerWallet,
		}
	}
	if o.Direct != nil {
		v.DirectTerms = &directTerms{o.TermsHash, *o.Direct, o.Offer.IsPrivate(), o.Request.IsPrivate()}
	}
	if o.Legacy() {
		v.LegacyCompatibility = &legacy{"standard-recipient-bound", "Legacy order for one recipient", order.TypeOf(false, order.Direct, false)}
	}
}

func (v *orderView) addRecurring(o *order.Order) {
	r := o.Recurring
	v.Recurring = &recurring{
		BaseAsset: v.OfferAsset, QuoteAsset: v.RequestAsset,
		BuyBaseAmount: o.Offer.Format(r.Buy.BaseAmount), BuyQuoteAmount: o.Request.Format(r.Buy.QuoteAmount),
		SellBaseAmount: o.Offer.Format(r.Sell.BaseAmount), SellQuoteAmount: o.Request.Format(r.Sell.QuoteAmount),
		BuyPrice: priceOf(o, r.Buy), SellPrice: priceOf(o, r.Sell), BuySideOpen: r.BuyOpen, SellSideOpen: r.SellOpen,
		PrivateBaseInventory: r.HasPrivateBase, PrivateQuoteInventory: r.HasPrivateQuote,
	}
	v.Price = v.Recurring.SellPrice
	if !r.Hidden {
		base, quote := new(o.Offer.Format(r.BaseInventory)), new(o.Request.Format(r.QuoteInventory))
		v.Recurring.SellBaseLiquidity, v.Recurring.BuyQuoteLiquidity = base, quote
		v.OfferAmount, v.RemainingOfferAmount, v.RemainingRequestAmount = base, base, quote
	}
}

// priceOf returns request per offer, or nil where the terms are not public.
func priceOf(o *order.Order, terms order.Terms) *string {
	if rate := terms.Rate(o.Offer, o.Request); rate.Known() {
		return new(rate.Exact())
	}
	return nil
}
