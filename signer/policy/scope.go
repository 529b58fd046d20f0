package policy

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/signer/store"
)

// checkScope runs each test over the whole batch before the next, which keeps the codes in order.
func (d *decision) checkScope() error {
	for _, check := range []func(action.Part) error{
		d.checkConsent, d.checkComplete, d.checkAction, d.checkAssets, d.checkPairs, d.checkOrderType,
		d.checkCounterparty, d.checkRoute, d.checkMessage, d.checkStanding,
	} {
		for _, part := range d.Parts {
			if err := check(part); err != nil {
				return err
			}
		}
	}
	if d.RepeatOf != "" {
		return d.policy.deny(LikelyRepeat, "the terms are those of operation %s, which had not ended when this one was planned", d.RepeatOf)
	}
	return nil
}

func (d *decision) checkConsent(part action.Part) error {
	if part.Intent.AgentProvided && !d.terms.Private {
		return d.policy.deny(PrivateNotAllowed, "the policy does not let the agent choose private amounts")
	}
	return nil
}

// isIncomplete reports whether a part's spend or price cannot be derived from the legs that skip leaves.
func isIncomplete(e action.Effects, skip func(action.Leg) bool) bool {
	unknown := func(leg action.Leg) bool { return !skip(leg) && leg.Amount == nil }
	unpriced := func(t action.Trade) bool {
		return unknown(t.Sell) || unknown(t.Buy) || !skip(t.Sell) && t.Sell.Amount.Sign() == 0
	}
	needsPrice := e.Kind.Has(action.Trades) || e.Kind.Has(action.Manages) && len(e.Spends) > 0
	return slices.ContainsFunc(e.Spends, unknown) || slices.ContainsFunc(e.Trades, unpriced) || needsPrice && len(e.Trades) == 0
}

func (d *decision) checkComplete(part action.Part) error {
	if d.hiddenStock {
		return d.policy.deny(ExposureIncomplete, "the order holds a hidden amount that this policy did not put there, which cannot be held to a budget without the private-amounts consent")
	}
	if !isExit(part) && isIncomplete(part.Effects, d.isSecret) {
		return d.policy.deny(ExposureIncomplete, "the signer cannot derive the action's exact spend and price")
	}
	return nil
}

func (d *decision) checkAction(part action.Part) error {
	kind := part.Effects.Kind
	switch {
	case !slices.Contains(action.Listable, kind):
		return d.policy.deny(ActionNotAllowed, "only the owner can approve %s", kind)
	case !d.terms.Full && !slices.Contains(d.terms.Scope.Actions, kind):
		return d.policy.deny(ActionNotAllowed, "the policy does not allow %s", kind)
	}
	return nil
}

func (d *decision) checkAssets(part action.Part) error {
	if isExit(part) {
		return nil
	}
	e := part.Effects
	assets := mapped(slices.Concat(legs(e), e.Receives), func(leg action.Leg) *manifest.Asset { return leg.Asset })
	if e.Kind.Has(action.Converts) {
		assets = append(assets, e.Pair...)
	}
	return d.policy.allowsAssets(assets)
}

func (p Policy) allowsAssets(assets []*manifest.Asset) error {
	for _, asset := range assets {
		if !p.Terms.Full && !p.Terms.Scope.hasAsset(asset) {
			return p.deny(AssetNotAllowed, "the policy does not cover %s", asset)
		}
	}
	return nil
}

func (d *decision) checkPairs(part action.Part) error {
	if d.terms.Full || isExit(part) {
		return nil
	}
	for _, t := range part.Effects.Trades {
		if !d.terms.Scope.hasPair(pairOf(t)) {
			return d.policy.deny(PairNotAllowed, "the policy does not allow selling %s", pairOf(t))
		}
	}
	return nil
}

func (d *decision) checkOrderType(part action.Part) error {
	e := part.Effects
	// An order from before the present types has none, and must still be closable.
	if e.Kind.Has(action.Converts|action.Messages) || e.OrderType == "" && isExit(part) {
		return nil
	}
	return d.policy.allowsType(e.OrderType)
}

func (p Policy) allowsType(kind order.Type) error {
	if !p.Terms.Full && !slices.Contains(p.Terms.Scope.OrderTypes, kind) {
		return p.deny(OrderTypeNotAllowed, "the policy does not allow orders of type %q", kind)
	}
	return nil
}

func (d *decision) checkCounterparty(part action.Part) error {
	e, scope := part.Effects, d.terms.Scope
	party := manifest.Hex(e.Counterparty)
	switch {
	case scope.names(e.Counterparty), e.Kind.Has(action.Messages):
		return nil
	case e.OnTrust() && !isExit(part):
		return d.policy.deny(CounterpartyNotAllowed, "the chain does not guarantee this payout, and the policy does not name its maker, %s", party)
	case d.terms.Full, e.Kind.Has(action.Takes) && e.PublicOrder && scope.AnyPublicMaker:
		return nil
	case !e.Kind.Has(action.Takes) && e.Counterparty == (common.Address{}):
		return nil
	case isExit(part) && d.terms.Preset != "":
		// Only the long format, which lists everything, also lists whose orders may be cancelled.
		return nil
	}
	return d.policy.deny(CounterpartyNotAllowed, "the policy does not name %s", party)
}

func (d *decision) checkRoute(part action.Part) error {
	e := part.Effects
	if e.Kind.Has(action.Converts) && !d.terms.Full && (e.Route == nil || !slices.Contains(d.terms.Scope.Routes, *e.Route)) {
		return d.policy.deny(BridgeNotAllowed, "the policy does not allow this Privacy Portal pair and direction")
	}
	return nil
}

func (d *decision) checkMessage(part action.Part) error {
	if part.Effects.Kind.Has(action.Messages) {
		return d.policy.deny(MessagingNotAllowed, "the owner confirms every message; no policy covers one")
	}
	return nil
}

// checkStanding tests the order that a part leaves for others to fill.
func (d *decision) checkStanding(part action.Part) error {
	e := part.Effects
	stands := e.Opens || e.ExpiresAt != 0 || slices.ContainsFunc(e.Trades, isStanding)
	switch {
	case isExit(part):
	case e.Crossed:
		return d.policy.deny(PricesCrossed, "the order would buy above the price at which it sells")
	case stands && !e.Recurring && (e.ExpiresAt == 0 || e.ExpiresAt > uint64(d.terms.ExpiresAt.Unix())):
		return d.policy.deny(OutlivesPolicy, "the order must expire with the policy at the latest, at %s", timefmt.Format(d.terms.ExpiresAt))
	}
	return nil
}

// Disclosure is what an agent wants decrypted: balances of Assets, or the private state of Order.
type Disclosure struct {
	Assets []*manifest.Asset
	Order  *order.Order
}

// MayDisclose returns nil if a policy lets its agent read private state. It uses no
// budget. Ask before decrypting anything, and again before answering.
func MayDisclose(tx *store.Tx, u Use, what Disclosure) error {
	p, err := Usable(tx, u)
	if err != nil {
		return err
	}
	if !p.Terms.Private {
		return p.deny(PrivateNotAllowed, "the policy does not let the agent read private amounts")
	}
	if err := p.allowsAssets(what.Assets); err != nil || what.Order == nil || p.Terms.Full {
		return err
	}
	o := what.Order
	if err := p.allowsAssets([]*manifest.Asset{o.Offer, o.Request}); err != nil {
		return err
	}
	scope, pair := p.Terms.Scope, Pair{o.Offer, o.Request}
	if !scope.hasPair(pair) && (o.Recurring == nil || !scope.hasPair(pair.reversed())) {
		return p.deny(PairNotAllowed, "the policy does not allow selling %s", pair)
	}
	if err := p.allowsType(o.Type()); err != nil {
		return err
	}
	other := o.Maker
	if other == p.Terms.Wallet {
		other = o.Taker
	}
	if o.Access() == order.Direct && !scope.names(other) {
		return p.deny(CounterpartyNotAllowed, "the policy does not name %s", manifest.Hex(other))
	}
	return nil
}
