package planner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/tool"
)

const (
	all      = "all"
	maxLimit = 20
)

type listArguments struct {
	Wallet     *common.Address `json:"wallet" desc:"Whose orders; the app's wallet if only role is given."`
	Role       string          `json:"role" enum:"all,maker,recipient,filler" desc:"The wallet's part in the order."`
	Kind       string          `json:"kind" enum:"all,trade,recurring" default:"all" desc:"trade is one-off."`
	Status     order.Status    `json:"status" enum:"all,open,filled,cancelled,expired,declined,paused" desc:"Default open, or all for role filler."`
	Access     order.Access    `json:"access" enum:"all,public,unlisted,direct" default:"all" desc:"Who may fill."`
	BaseAsset  *manifest.Asset `json:"baseAsset" desc:"Offered or base asset."`
	QuoteAsset *manifest.Asset `json:"quoteAsset" desc:"Requested or quote asset."`
	Cursor     string          `json:"cursor" desc:"nextCursor of the last page."`
	Limit      int             `json:"limit" default:"20" min:"1" desc:"Page size, at most 20."`
}

type page struct {
	Orders     []orderView `json:"orders"`
	NextCursor *string     `json:"nextCursor"`
	Truncated  bool        `json:"truncated"`
	Total      int         `json:"total" desc:"Matches on all pages."`
}

func list(ctx context.Context, n *network.Network, args listArguments) (page, error) {
	offset, err := strconv.ParseUint("0"+args.Cursor, 10, 31)
	if err != nil {
		return page{}, fault.Invalid("cursor", "cursor must be the nextCursor of an earlier page")
	}
	orders, head, err := args.read(ctx, n)
	if err != nil {
		return page{}, err
	}
	now := head.Now(n.Now())
	orders = slices.DeleteFunc(orders, func(o *order.Order) bool { return !args.matches(o, now) })
	slices.SortFunc(orders, order.Newest)
	start := min(int(offset), len(orders))
	end := min(start+min(args.Limit, maxLimit), len(orders))
	result := page{Total: len(orders), Truncated: end < len(orders)}
	if result.Truncated {
		result.NextCursor = new(strconv.Itoa(end))
	}
	shown := orders[start:end]
	if args.wantsBook() {
		if shown, err = order.RereadExpiring(ctx, n.Client, head, shown); err != nil {
			return page{}, err
		}
	}
	for _, o := range shown {
		result.Orders = append(result.Orders, viewOf(o, now))
	}
	return result, nil
}

// wantsBook is true for role all with no wallet too, since clients fill in what they take for the default.
func (args listArguments) wantsBook() bool {
	return args.Wallet == nil && (args.Role == "" || args.Role == all)
}

// read returns every order that the wallet and role select.
func (args listArguments) read(ctx context.Context, n *network.Network) ([]*order.Order, node.Head, error) {
	if args.wantsBook() {
		wallet, _ := n.WalletOr(nil)
		s, err := n.Book.Read(ctx, wallet)
		if err != nil {
			return nil, node.Head{}, err
		}
		return s.Orders(), s.Head, nil
	}
	wallet, err := n.RequireWallet(args.Wallet)
	if err != nil {
		return nil, node.Head{}, err
	}
	var index order.Index
	for name, role := range map[string]order.Role{"maker": order.Maker, "recipient": order.Taker, "filler": order.Filler} {
		if args.Role == name || args.Role == all || args.Role == "" {
			index = append(index, order.Of(wallet, role)...)
		}
	}
	orders, head, err := index.Orders(ctx, n.Client, nil)
	if args.Role == "recipient" {
		orders = slices.DeleteFunc(orders, func(o *order.Order) bool { return o.Recipient() != wallet })
	}
	return orders, head, err
}

func (args listArguments) matches(o *order.Order, now time.Time) bool {
	status := args.Status
	if status == "" && args.Role != "filler" {
		status = order.Open
	}
	return (status == "" || status == all || status == o.StatusAt(now)) &&
		(args.Kind == all || args.Kind == kindOf(o)) &&
		(args.Access == all || args.Access == o.Access()) &&
		(args.BaseAsset == nil || args.BaseAsset.Is(o.Offer)) &&
		(args.QuoteAsset == nil || args.QuoteAsset.Is(o.Request))
}

// Each earlier edit costs a request, and each relative 200 bytes.
const (
	maxEdits    = 8
	maxCounters = 10
)

type getArguments struct {
	Order tool.Order `json:"order" required:"true" desc:"Handle or app link."`
}

type detail struct {
	orderView
	AppLink string   `json:"appLink"`
	Lineage *lineage `json:"lineage,omitempty" desc:"Earlier versions, the countered order and all its counters, oldest first."`
}

type lineage struct {
	Orders []relative `json:"orders"`
	// Truncated says that there are older versions or counters than those shown.
	Truncated bool `json:"truncated"`
}

type relative struct {
	Order     order.ID       `json:"order"`
	Relation  order.Relation `json:"relation"`
	Maker     common.Address `json:"maker"`
	Status    order.Status   `json:"status"`
	Price     *string        `json:"price,omitempty"`
	CreatedAt *string        `json:"createdAt"`
}

func get(ctx context.Context, n *network.Network, args getArguments) (detail, error) {
	id, err := link.ParseOrder(n.Manifest, "order", string(args.Order))
	if err != nil {
		return detail{}, err
	}
	var o *order.Order
	counters := order.CountersTo(id)
	head, err := counters.Read(ctx, n.Client, func(b *node.Batch) { order.Read(b, id).Into(&o) })
	if err != nil {
		return detail{}, err
	}
	f := family{client: n.Client, head: head, members: []*order.Order{o}}
	if err := f.trace(ctx, o, counters); err != nil {
		return detail{}, err
	}
	now := head.Now(n.Now())
	return detail{viewOf(o, now), link.Order(n.Manifest, id), f.lineage(now)}, nil
}

// family gathers the orders behind one.
type family struct {
	client    *node.Client
	head      node.Head
	members   []*order.Order
	truncated bool
}

func (f *family) trace(ctx context.Context, o *order.Order, counters order.Index) error {
	if !o.Parent.IsZero() {
		counters = order.CountersTo(o.Parent)
		if err := counters.ReadAt(ctx, f.client, f.head); err != nil {
			return err
		}
	}
	ids := counters.IDs()
	f.truncated = len(ids) > maxCounters
	if err := f.add(ctx, append(ids[max(0, len(ids)-maxCounters):], o.Parent, o.Replacement)); err != nil {
		return err
	}
	for range maxEdits {
		if err := f.add(ctx, f.earlier()); err != nil {
			return err
		}
	}
	f.truncated = f.truncated || len(f.earlier()) > 0
	return nil
}

// earlier returns the unread orders that members have replaced.
func (f *family) earlier() []order.ID {
	var ids []order.ID
	for _, member := range f.members {
		ids = append(ids, member.Replaces)
	}
	return slices.DeleteFunc(ids, f.known)
}

func (f *family) known(id order.ID) bool {
	return id.IsZero() || slices.ContainsFunc(f.members, func(o *order.Order) bool { return o.ID == id })
}

func (f *family) add(ctx context.Context, ids []order.ID) error {
	slices.SortFunc(ids, order.ID.Compare)
	orders, err := order.ReadAll(ctx, f.client, f.head, slices.DeleteFunc(slices.Compact(ids), f.known))
	f.members = append(f.members, orders...)
	return err
}

func (f *family) lineage(now time.Time) *lineage {
	if len(f.members) == 1 {
		return nil
	}
	slices.SortFunc(f.members, order.Newest)
	result := &lineage{Truncated: f.truncated}
	for _, o := range slices.Backward(f.members) {
		view := viewOf(o, now)
		result.Orders = append(result.Orders, relative{o.ID, o.Relation(), o.Maker, view.Status, view.Price, view.UpdatedAt})
	}
	return result
}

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
