package prepare

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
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
