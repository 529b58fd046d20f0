package order

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// ErrUnverified is the cause of not_found for an order that exists but holds a token we cannot name.
var ErrUnverified = errors.New("unverified token")

// ErrUnverifiedDeposit is a further cause if that order still holds its maker's funds.
var ErrUnverifiedDeposit = errors.New("the order holds funds")

// AssetRef is an asset as the ABI names it.
type AssetRef struct {
	AssetType uint8
	Token     common.Address
}

// AssetAmount is an asset and an amount as the ABI names them.
type AssetAmount struct {
	AssetType uint8
	Token     common.Address
	Amount    *big.Int
}

// The view types mirror the ABI's tuples field by field.

type trade[A any] struct {
	Maker, Taker             common.Address
	Status                   uint8
	OfferAsset, RequestAsset A
	CreatedAt, ExpiresAt     uint64
}

type fillState struct {
	RemainingOfferAmount, RemainingRequestAmount, FilledOfferAmount, FilledRequestAmount *big.Int
}

// StandardView is the standard escrow's view of one order.
type StandardView struct {
	Trade    trade[AssetAmount]
	Metadata struct {
		IsPublic               bool
		AccessHash             common.Hash
		ParentTradeID, FeePaid *big.Int
	}
	FillState                                        fillState
	FillPolicy                                       FillPolicy
	EffectiveStatus                                  uint8
	ReplacementTradeID, ReplacesTradeID, RootTradeID *big.Int
}

// PrivateView is the private escrow's view of one order.
type PrivateView struct {
	Trade    trade[AssetAmount]
	Metadata struct {
		IsPublic             bool
		AccessHash           common.Hash
		FeePaid              *big.Int
		TermsHash            common.Hash
		Mode                 uint8
		HasMakerRecoveryNote bool
	}
	FillState                           fillState
	EffectiveStatus                     uint8
	ReplacementTradeID, ReplacesTradeID *big.Int
}

// DirectView is the direct escrow's view of one order.
type DirectView struct {
	Trade    trade[AssetRef]
	Metadata struct {
		AccessHash                                                                      common.Hash
		ParentTradeID, FeePaid                                                          *big.Int
		TermsHash                                                                       common.Hash
		HasTermsPayload, HasMakerAccessSecret, HasTakerAccessSecret, PublicAmountCaveat bool
	}
	EffectiveStatus                                  uint8
	ReplacementTradeID, ReplacesTradeID, RootTradeID *big.Int
	OfferAmountPrivate, RequestAmountPrivate         bool
}

// RecurringView is the recurring escrow's view of one order.
type RecurringView struct {
	Order struct {
		Maker, Taker                              common.Address
		Status, Mode                              uint8
		BaseAsset, QuoteAsset                     AssetRef
		BuyTerms, SellTerms                       Terms
		IsPublic                                  bool
		AccessHash                                common.Hash
		CreatedAt                                 uint64
		ExecutionCount                            uint32
		PublicBaseInventory, PublicQuoteInventory *big.Int
	}
	BuySideOpen, SellSideOpen, HasPrivateBaseInventory, HasPrivateQuoteInventory bool
}

var (
	oneOffStatuses    = map[uint8]Status{1: Open, 2: Filled, 3: Cancelled, 4: Declined, 5: Expired}
	recurringStatuses = map[uint8]Status{1: Open, 2: Paused, 3: Cancelled}
)

// RefOf names an asset as the escrows do.
func RefOf(asset *manifest.Asset) AssetRef { return AssetRef{uint8(asset.Kind), asset.Address} }

// AmountOf names base units of an asset as the escrows do.
func AmountOf(asset *manifest.Asset, units *big.Int) AssetAmount {
	return AssetAmount{uint8(asset.Kind), asset.Address, units}
}

func (a AssetAmount) ref() AssetRef { return AssetRef{a.AssetType, a.Token} }

func (t trade[A]) order(id ID) *Order {
	return &Order{ID: id, Maker: t.Maker, Taker: t.Taker, Status: oneOffStatuses[t.Status], CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}
}

// Model returns the order, without its Parent, which the view cannot tell from an edit.
func (v StandardView) Model(id ID) (*Order, error) {
	o := v.Trade.order(id)
	o.Public, o.AccessHash, o.Policy = v.Metadata.IsPublic, v.Metadata.AccessHash, new(v.FillPolicy)
	o.OfferAmount, o.RequestAmount = v.Trade.OfferAsset.Amount, v.Trade.RequestAsset.Amount
	o.RemainingOffer, o.RemainingRequest = v.FillState.RemainingOfferAmount, v.FillState.RemainingRequestAmount
	o.relate(v.ReplacementTradeID, v.ReplacesTradeID, v.RootTradeID)
	return o.verified(v.Trade.OfferAsset.ref(), v.Trade.RequestAsset.ref())
}

// Model returns the order.
func (v PrivateView) Model(id ID) (*Order, error) {
	o := v.Trade.order(id)
	o.Public, o.AccessHash, o.TermsHash = v.Metadata.IsPublic, v.Metadata.AccessHash, v.Metadata.TermsHash
	if offer, request := v.Trade.OfferAsset.Amount, v.Trade.RequestAsset.Amount; offer.Sign() > 0 && request.Sign() > 0 {
		o.OfferAmount, o.RequestAmount = offer, request
	}
	o.relate(v.ReplacementTradeID, v.ReplacesTradeID, new(big.Int))
	return o.verified(v.Trade.OfferAsset.ref(), v.Trade.RequestAsset.ref())
}

// Model returns the order, without its Parent, which the view cannot tell from an edit.
func (v DirectView) Model(id ID) (*Order, error) {
	o, meta := v.Trade.order(id), v.Metadata
	o.AccessHash, o.TermsHash = meta.AccessHash, meta.TermsHash
	o.Direct = &DirectTerms{meta.HasTermsPayload, meta.HasMakerAccessSecret, meta.HasTakerAccessSecret}
	o.relate(v.ReplacementTradeID, v.ReplacesTradeID, v.RootTradeID)
	return o.verified(v.Trade.OfferAsset, v.Trade.RequestAsset)
}

// Model returns the order.
func (v RecurringView) Model(id ID) (*Order, error) {
	r := v.Order
	o := &Order{
		ID: id, Maker: r.Maker, Taker: r.Taker, Status: recurringStatuses[r.Status],
		Public: r.IsPublic, AccessHash: r.AccessHash, CreatedAt: r.CreatedAt,
		Recurring: &Recurring{
			Hidden: r.Mode != 0, Buy: r.BuyTerms, Sell: r.SellTerms, Executions: r.ExecutionCount,
			BaseInventory: r.PublicBaseInventory, QuoteInventory: r.PublicQuoteInventory,
			BuyOpen: v.BuySideOpen, SellOpen: v.SellSideOpen,
			HasPrivateBase: v.HasPrivateBaseInventory, HasPrivateQuote: v.HasPrivateQuoteInventory,
		},
	}
	return o.verified(r.BaseAsset, r.QuoteAsset)
}

func (o *Order) relate(replacement, replaces, root *big.Int) {
	o.Replacement, o.Replaces = NewID(o.ID.Escrow, replacement), NewID(o.ID.Escrow, replaces)
	if id := NewID(o.ID.Escrow, root); id != o.ID {
		o.Root = id
	}
}

// verified sets the assets, and refuses an order that does not exist or that we cannot name.
func (o *Order) verified(offer, request AssetRef) (*Order, error) {
	if o.Maker == (common.Address{}) || o.Status == "" {
		return nil, notFound()
	}
	o.Offer, _ = manifest.AssetAt(offer.AssetType, offer.Token)
	o.Request, _ = manifest.AssetAt(request.AssetType, request.Token)
	if o.Offer == nil || o.Request == nil {
		cause := ErrUnverified
		if o.HoldsFunds() {
			cause = errors.Join(cause, ErrUnverifiedDeposit)
		}
		return nil, fault.New(fault.NotFound, "the order uses a token that is not verified").At("order").
			Then("Choose another order.").Because(cause)
	}
	return o, nil
}

func notFound() *fault.Error {
	return fault.New(fault.NotFound, "there is no such order").At("order").Then("Take a handle from chainwhisper_list_orders.")
}
