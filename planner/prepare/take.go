package prepare

import (
	"context"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/order"
)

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
