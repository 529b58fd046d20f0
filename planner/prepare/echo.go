package prepare

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
)

// Echo is an intent as the agent would have written it, without confidential amounts. A field
// with two pointers is absent where the action has no such term, and null where it is not set.
type Echo struct {
	Action string         `json:"action"`
	Wallet common.Address `json:"wallet,omitzero"`
	Parts  int            `json:"parts,omitempty"`
	Order  order.ID       `json:"order,omitzero"`
	Terms
	// Changes holds an edit's Terms, as they will be.
	Changes *Terms `json:"changes,omitempty"`

	OfferAsset      *manifest.Asset  `json:"offerAsset,omitempty"`
	RequestAsset    *manifest.Asset  `json:"requestAsset,omitempty"`
	BaseAsset       *manifest.Asset  `json:"baseAsset,omitempty"`
	QuoteAsset      *manifest.Asset  `json:"quoteAsset,omitempty"`
	Access          order.Access     `json:"access,omitempty"`
	Recipient       **common.Address `json:"recipient,omitempty"`
	RecurringSide   order.Side       `json:"recurringSide,omitempty"`
	MinOutputAmount string           `json:"minOutputAmount,omitempty"`
	Update          action.Update    `json:"update,omitempty"`
	Pair            string           `json:"pair,omitempty"`
	Direction       string           `json:"direction,omitempty"`

	PriceReference    *priceReference    `json:"priceReference,omitempty"`
	OrderType         *order.Description `json:"orderType,omitempty"`
	AmountVisibility  string             `json:"amountVisibility,omitempty"`
	PrivateAmountMode string             `json:"privateAmountMode,omitempty"`
	SecretPolicy      *secretPolicy      `json:"secretPolicy,omitempty"`
}

// Terms is the amounts, prices and limits of an Echo.
type Terms struct {
	OfferAmount    string      `json:"offerAmount,omitempty"`
	RequestAmount  string      `json:"requestAmount,omitempty"`
	InputAmount    string      `json:"inputAmount,omitempty"`
	Amount         string      `json:"amount,omitempty"`
	BaseInventory  string      `json:"sellBaseLiquidity,omitempty"`
	QuoteInventory string      `json:"buyQuoteLiquidity,omitempty"`
	AddBase        string      `json:"addSellBaseLiquidity,omitempty"`
	AddQuote       string      `json:"addBuyQuoteLiquidity,omitempty"`
	RemoveBase     string      `json:"removeSellBaseLiquidity,omitempty"`
	RemoveQuote    string      `json:"removeBuyQuoteLiquidity,omitempty"`
	BuyPrice       string      `json:"buyPrice,omitempty"`
	SellPrice      string      `json:"sellPrice,omitempty"`
	ExpiresAt      **string    `json:"expiresAt,omitempty"`
	FillPolicy     *fillPolicy `json:"fillPolicy,omitempty"`
}

type priceReference struct {
	ID            string `json:"id"`
	Venue         string `json:"venue"`
	Price         string `json:"price"`
	ObservedAt    string `json:"observedAt"`
	ExpiresAt     string `json:"expiresAt"`
	BuyOffsetBps  *int   `json:"buyOffsetBps"`
	SellOffsetBps *int   `json:"sellOffsetBps"`
}

type secretPolicy struct {
	Kind string `json:"kind"`
}

// echo takes an unfinished intent too.
func echo(in action.Intent) *Echo {
	e := &Echo{
		Action: string(in.Kind), Wallet: in.Wallet, Order: in.OrderID(),
		Access: in.Access, RecurringSide: in.Side, Update: in.Update,
	}
	offer, request := in.Offer, in.Request
	switch {
	case in.Order != nil:
		offer, request = in.Order.Offer, in.Order.Request
	case in.Route != nil:
		e.Pair, e.Direction = in.Route.Pair, in.Route.Direction
	case in.Kind.Has(action.Recurs):
		e.BaseAsset, e.QuoteAsset = offer, request
	case in.Kind.Has(action.Creates):
		e.OfferAsset, e.RequestAsset, e.Recipient = offer, request, new(*common.Address)
		if in.Recipient != (common.Address{}) {
			*e.Recipient = &in.Recipient
		}
		if in.FillRules == nil && in.Access == order.Public && !in.Hidden && request != nil {
			in.FillRules = new(action.DefaultFillRules())
		}
	}
	if terms := echoTerms(in, offer, request); in.Kind.Has(action.Edits) {
		e.Changes = &terms
	} else {
		e.Terms = terms
	}
	if in.MinOutput != nil {
		e.MinOutputAmount = in.Order.Quote(in.Side).Get.Format(in.MinOutput)
	}
	if m := in.Market; m != nil {
		e.PriceReference = &priceReference{
			"market:" + string(m.Venue), string(m.Venue), m.Price,
			timefmt.Format(m.ObservedAt), timefmt.Format(m.ExpiresAt()), m.BuyOffsetBps, m.SellOffsetBps,
		}
	}
	if in.AgentProvided {
		e.PrivateAmountMode = agentProvided
	} else if in.Kind.Has(action.Trades) {
		e.PrivateAmountMode = signerInput
	}
	if offer != nil && request != nil {
		e.classify(in, offer, request)
	}
	return e
}

func echoTerms(in action.Intent, offer, request *manifest.Asset) Terms {
	var t Terms
	if in.ExpiresAt != 0 || in.Kind.Has(action.Creates|action.Counters) && !in.Kind.Has(action.Recurs) {
		t.ExpiresAt = new(timefmt.FormatUnix(in.ExpiresAt))
	}
	fields := map[string]*string{
		action.OfferAmount: &t.OfferAmount, action.RequestAmount: &t.RequestAmount,
		action.InputAmount: &t.InputAmount, action.BridgeAmount: &t.Amount,
		action.BaseInventory: &t.BaseInventory, action.QuoteInventory: &t.QuoteInventory,
		action.AddBase: &t.AddBase, action.AddQuote: &t.AddQuote,
		action.RemoveBase: &t.RemoveBase, action.RemoveQuote: &t.RemoveQuote,
	}
	for _, slot := range in.Slots() {
		if units := in.Amounts[slot.Name]; units != nil && !slot.Confidential {
			*fields[slot.Name] = slot.Asset.Format(units)
		}
	}
	price := func(terms *order.Terms) string {
		if terms == nil {
			return ""
		}
		return terms.Rate(offer, request).Exact()
	}
	t.BuyPrice, t.SellPrice = price(in.Buy), price(in.Sell)
	if p := in.FillRules; p != nil {
		t.FillPolicy = &fillPolicy{
			&p.PartialFillsAllowed, &p.MinPartialFillBps,
			request.Format(p.MinRequestAmount), request.Format(p.MaxRequestAmountPerWallet), &p.OneFillPerWallet,
		}
	}
	return t
}

// classify adds the type of the order that is opened, or else of the one acted on.
func (e *Echo) classify(in action.Intent, offer, request *manifest.Asset) {
	access, hidden, recurring := in.Access, in.Hidden, in.Kind.Has(action.Recurs)
	switch o := in.Order; {
	case o == nil:
		e.OrderType = order.Describe(order.TypeOf(recurring, access, hidden), offer, request, order.Primary)
	case in.Kind.Has(action.Counters):
		access = order.Direct
		if !o.Legacy() || o.Parent.IsZero() {
			e.OrderType = order.Describe(order.TypeOf(false, access, false), request, offer, order.Counter)
		}
	case in.Kind.Has(action.Edits) && o.Recurring == nil:
		e.OrderType = order.Describe(o.Type(), offer, request, order.Replacement)
		return
	default:
		access, hidden, e.OrderType = o.Access(), o.Hidden(), o.Describe()
	}
	if in.Kind.Has(action.Edits | action.Manages) {
		return
	}
	e.AmountVisibility, e.SecretPolicy = "visible", &secretPolicy{"none"}
	if hidden {
		e.AmountVisibility = private
	}
	switch {
	case access == order.Unlisted && in.Kind.Has(action.Takes):
		e.SecretPolicy.Kind = "resolve-from-local-vault"
	case access == order.Unlisted:
		e.SecretPolicy.Kind = "generate-local"
	case access == order.Direct && e.OrderType != nil:
		e.SecretPolicy.Kind = "recipient-bound"
	}
}
