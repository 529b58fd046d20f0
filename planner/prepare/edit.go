package prepare

import (
	"context"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/tool"
)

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
