package prepare

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
)

const chooseAsset = "Name a verified asset by its symbol."

type createArguments struct {
	walletArgument
	OfferAsset    *manifest.Asset `json:"offerAsset" desc:"Symbol of what you deposit."`
	RequestAsset  *manifest.Asset `json:"requestAsset" desc:"Symbol of what you want."`
	OfferAmount   string          `json:"offerAmount" desc:"Whole tokens, as a decimal."`
	RequestAmount string          `json:"requestAmount" desc:"Total asked for all of it."`
	Access        order.Access    `json:"access" enum:"public,unlisted,direct" default:"public" desc:"Anyone, link holders, or recipient. The last two make private-token amounts confidential."`
	Visibility    string          `json:"liquidityVisibility" enum:"visible,private" desc:"private hides the size of a private-token offer; both amounts are confidential."`
	Recipient     *common.Address `json:"recipient" desc:"With access direct."`
	expiryArguments
	modeArgument
	FillPolicy *fillPolicy `json:"fillPolicy" desc:"Public visible orders only."`
}

func createTrade(ctx context.Context, n *network.Network, a createArguments) (Result, error) {
	d := newDraft(n, action.CreateTrade, a.walletArgument)
	d.Offer, d.Request, d.Access, d.Hidden = a.OfferAsset, a.RequestAsset, a.Access, a.Visibility == private
	overlay(&d.Recipient, a.Recipient)
	d.require(d.Offer != nil, "offerAsset", chooseAsset)
	d.require(d.Request != nil, "requestAsset", chooseAsset)
	if d.Offer != nil && d.Request != nil {
		d.useMode(a.modeArgument)
		d.readAmounts(a.modeArgument, map[string]string{action.OfferAmount: a.OfferAmount, action.RequestAmount: a.RequestAmount})
		if a.FillPolicy != nil && *a.FillPolicy != (fillPolicy{}) {
			d.readPolicy(*a.FillPolicy, "fillPolicy.", action.DefaultFillRules(), d.Request)
		}
	} else if !d.Hidden || a.Mode == agentProvided {
		d.require(a.OfferAmount != "", action.OfferAmount, "Give it in whole tokens.")
		d.require(a.RequestAmount != "", action.RequestAmount, "Give it in whole tokens.")
	}
	d.require(a.Access != order.Direct || a.Recipient != nil, "recipient", "A direct order is for one address.")
	d.readExpiry(a.expiryArguments)
	return d.finish(ctx)
}

type recurringArguments struct {
	walletArgument
	BaseAsset      *manifest.Asset `json:"baseAsset" desc:"Symbol of what you buy and sell."`
	QuoteAsset     *manifest.Asset `json:"quoteAsset" desc:"Symbol that prices are in."`
	BuyPrice       priceArgument   `json:"buyPrice" desc:"Your bid in quote per base: a decimal, or an offset such as market-2%."`
	SellPrice      priceArgument   `json:"sellPrice" desc:"Your ask: a decimal, or such as market+50bps."`
	QuoteInventory string          `json:"buyQuoteLiquidity" desc:"Whole quote tokens to buy with."`
	BaseInventory  string          `json:"sellBaseLiquidity" desc:"Whole base tokens to sell."`
	Visibility     string          `json:"liquidityVisibility" enum:"visible,private" desc:"private makes private-token inventory confidential."`
	modeArgument
}

func createRecurring(ctx context.Context, n *network.Network, a recurringArguments) (Result, error) {
	d := newDraft(n, action.CreateRecurring, a.walletArgument)
	d.Offer, d.Request, d.Access, d.Hidden = a.BaseAsset, a.QuoteAsset, order.Public, a.Visibility == private
	d.require(d.Offer != nil, "baseAsset", chooseAsset)
	d.require(d.Request != nil, "quoteAsset", chooseAsset)
	d.require(a.BuyPrice.given(), "buyPrice", "Both prices are needed, in quote per base.")
	d.require(a.SellPrice.given(), "sellPrice", "Both prices are needed, in quote per base.")
	if d.Offer != nil && d.Request != nil {
		d.useMode(a.modeArgument)
		d.readAmounts(a.modeArgument, map[string]string{action.BaseInventory: a.BaseInventory, action.QuoteInventory: a.QuoteInventory})
		d.readPrices(ctx, a.BuyPrice, a.SellPrice, d.Offer, d.Request)
	}
	d.require(d.OwnerTypes || a.BaseInventory != "" || a.QuoteInventory != "", "liquidity", "Give buyQuoteLiquidity, sellBaseLiquidity or both.")
	return d.finish(ctx)
}

type fillArguments struct {
	walletArgument
	orderArgument
	InputAmount     string     `json:"inputAmount" desc:"Whole tokens to pay. Optional for an all-or-nothing direct, unlisted or counter order."`
	MinOutputAmount string     `json:"minOutputAmount" desc:"Least to receive. Default: as quoted."`
	RecurringSide   order.Side `json:"recurringSide" enum:"buy,sell" desc:"Recurring orders: your action on the base."`
	modeArgument
}

func fill(ctx context.Context, n *network.Network, a fillArguments) (Result, error) {
	d, err := draftOn(ctx, n, action.Fill, a.walletArgument, a.orderArgument)
	if err != nil {
		return Result{}, err
	}
	d.Side = a.RecurringSide
	sideKnown := d.Order.Recurring == nil || d.Side != ""
	d.require(sideKnown, "recurringSide", "Say whether you buy or sell "+d.Order.Offer.Symbol+".")
	if sideKnown {
		d.useMode(a.modeArgument)
		d.readAmounts(a.modeArgument, map[string]string{action.InputAmount: a.InputAmount})
		d.MinOutput = d.parse("minOutputAmount", a.MinOutputAmount, d.Order.Quote(d.Side).Get)
	}
	return d.finish(ctx)
}

type counterArguments struct {
	walletArgument
	orderArgument
	OfferAmount   string `json:"offerAmount" desc:"Whole tokens of what the order requests."`
	RequestAmount string `json:"requestAmount" desc:"Whole tokens of what the order offers."`
	expiryArguments
	modeArgument
}

func counter(ctx context.Context, n *network.Network, a counterArguments) (Result, error) {
	d, err := draftOn(ctx, n, action.Counter, a.walletArgument, a.orderArgument)
	if err != nil {
		return Result{}, err
	}
	if d.Order.Recurring != nil {
		return Result{Status: Unsupported, Intent: echo(d.Intent), Reason: "A recurring order cannot be countered: fill it, or create a direct order for its maker."}, nil
	}
	d.useMode(a.modeArgument)
	d.readAmounts(a.modeArgument, map[string]string{action.OfferAmount: a.OfferAmount, action.RequestAmount: a.RequestAmount})
	d.readExpiry(a.expiryArguments)
	return d.finish(ctx)
}

type editArguments struct {
	walletArgument
	orderArgument
	modeArgument
	Changes changes `json:"changes" desc:"What is absent stays. Prices and liquidity are for recurring orders, the rest for one-off ones."`
}

type changes struct {
	OfferAmount   string                `json:"offerAmount" desc:"New deposit, in whole tokens."`
	RequestAmount string                `json:"requestAmount" desc:"New total asked."`
	ExpiresAt     tool.Nullable[string] `json:"expiresAt" desc:"RFC 3339 time, or never."`
	ExpiresIn     string                `json:"expiresIn" desc:"Or a span: 2h."`
	fillPolicy
	ReplaceConfidentialTerms bool `json:"replaceConfidentialTerms" desc:"Needed for unlisted, direct and hidden orders: both amounts are given anew."`

	BuyPrice               tool.Nullable[priceArgument] `json:"buyPrice" desc:"A decimal, or such as market-2%."`
	SellPrice              priceArgument                `json:"sellPrice" desc:"A decimal, or such as market+2%."`
	AddQuote               string                       `json:"addBuyQuoteLiquidity" desc:"Quote to add."`
	AddBase                string                       `json:"addSellBaseLiquidity" desc:"Base to add."`
	RemoveQuote            string                       `json:"removeBuyQuoteLiquidity" desc:"Quote to withdraw."`
	RemoveBase             string                       `json:"removeSellBaseLiquidity" desc:"Base to withdraw."`
	AdjustPrivateLiquidity bool                         `json:"adjustPrivateLiquidity" desc:"The owner types changes to hidden inventory."`
}

// expiry reads a null expiresAt as never, unless the client sends null for whatever it
// leaves out, which shows in a null buyPrice.
func (c changes) expiry() expiryArguments {
	if c.ExpiresAt.Null && !c.BuyPrice.Null && c.ExpiresIn == "" {
		return expiryArguments{ExpiresAt: never}
	}
	return expiryArguments{c.ExpiresAt.Value, c.ExpiresIn}
}

func (c changes) touchesOneOff() bool {
	return c.OfferAmount != "" || c.RequestAmount != "" || c.expiry().given() || c.fillPolicy != fillPolicy{} || c.ReplaceConfidentialTerms
}

func (c changes) touchesRecurring() bool {
	return c.BuyPrice.Value.given() || c.SellPrice.given() || c.AddQuote+c.AddBase+c.RemoveQuote+c.RemoveBase != "" || c.AdjustPrivateLiquidity
}

func edit(ctx context.Context, n *network.Network, a editArguments) (Result, error) {
	d, err := draftOn(ctx, n, action.Edit, a.walletArgument, a.orderArgument)
	if err != nil {
		return Result{}, err
	}
	switch c := a.Changes; {
	case !c.touchesOneOff() && !c.touchesRecurring():
		d.require(false, "changes", "Give at least one change.")
	case d.Order.Recurring != nil:
		d.readRecurringChanges(ctx, c, a.modeArgument)
	default:
		d.readOneOffChanges(c, a.modeArgument)
	}
	return d.finish(ctx)
}

func (d *draft) readOneOffChanges(c changes, mode modeArgument) {
	o := d.Order
	standard := o.ID.Escrow == manifest.StandardEscrow
	d.refuseChanges(c.touchesRecurring(), "a one-off order has no prices or liquidity to change: give its new amounts")
	if c.fillPolicy != (fillPolicy{}) {
		d.refuseChanges(!standard || !o.Public, "only a public order with visible liquidity has a fill policy")
		if standard {
			d.readPolicy(c.fillPolicy, "changes.", *o.Policy, o.Request)
		}
	}
	if standard {
		d.Amounts[action.OfferAmount], d.Amounts[action.RequestAmount] = o.RemainingOffer, o.RemainingRequest
	}
	d.require(standard || c.ReplaceConfidentialTerms, "changes.replaceConfidentialTerms",
		"The planner cannot read this order's amounts, so an edit replaces both. Set this to true.")
	d.useMode(mode)
	d.readAmounts(mode, map[string]string{action.OfferAmount: c.OfferAmount, action.RequestAmount: c.RequestAmount})
	d.ExpiresAt = o.ExpiresAt
	d.readExpiry(c.expiry())
}

func (d *draft) readRecurringChanges(ctx context.Context, c changes, mode modeArgument) {
	d.refuseChanges(c.touchesOneOff(), "a recurring order has no amounts, expiry or fill policy: change its prices or liquidity")
	d.refuseChanges(c.AdjustPrivateLiquidity && !d.Order.Hidden(), "this order has no private liquidity to adjust")
	if c.AdjustPrivateLiquidity {
		d.useMode(mode)
	}
	d.readAmounts(mode, map[string]string{
		action.AddBase: c.AddBase, action.AddQuote: c.AddQuote, action.RemoveBase: c.RemoveBase, action.RemoveQuote: c.RemoveQuote,
	})
	d.require(!c.AdjustPrivateLiquidity || d.OwnerTypes || d.AgentProvided, "changes", "Give the private amount to add or remove.")
	d.readPrices(ctx, c.BuyPrice.Value, c.SellPrice, d.Order.Offer, d.Order.Request)
}

func (d *draft) refuseChanges(wrong bool, why string) {
	if wrong {
		d.refuse(fault.Invalid("changes", "%s", why))
	}
}

type updateArguments struct {
	walletArgument
	orderArgument
	Update action.Update `json:"update" required:"true" enum:"cancel,decline,close,pause,resume,settle_inventory,reclaim_expired,refresh,extend_expiry" desc:"close is cancel for the maker, decline for the recipient. extend_expiry needs an expiry."`
	expiryArguments
}

func update(ctx context.Context, n *network.Network, a updateArguments) (Result, error) {
	d, err := draftOn(ctx, n, action.OrderUpdate, a.walletArgument, a.orderArgument)
	if err != nil {
		return Result{}, err
	}
	d.Intent = action.NewUpdate(d.Wallet, d.Order, a.Update)
	if a.Update == action.ExtendExpiry {
		d.require(a.given(), "expiresAt", "Give the new expiry, or expiresIn.")
		d.readExpiry(a.expiryArguments)
	} else if a.given() {
		d.refuse(fault.Invalid("expiresAt", "an expiry goes only with extend_expiry").Then("Leave it out."))
	}
	return d.finish(ctx)
}
