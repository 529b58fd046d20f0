package policy

import (
	"cmp"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
	"chainwhisper/signer/policy/proposal"
)

// readLong reads the format of the npm package that this product replaces. The first error is the one told.
func (r *resolution) readLong(p proposal.Proposal) error {
	switch {
	case p.Scope == nil:
		return invalid("scope", "is needed with limits")
	case p.Limits == nil:
		return invalid("limits", "is needed with scope")
	}
	if err := refuseShortFields(p, "with scope and limits"); err != nil {
		return err
	}
	s := *p.Scope
	r.Scope.Counterparties = s.Counterparties
	return cmp.Or(r.readAssets(s), r.readPairs(s), r.readRoutes(s), r.readActions(s), r.readLimits(*p.Limits))
}

func (r *resolution) readAssets(s proposal.Scope) error {
	for i, text := range s.Assets {
		asset, err := resolveAsset(item("scope.allowedAssets", i), text)
		if err != nil {
			return err
		}
		r.allowAssets(asset)
	}
	return nil
}

func (r *resolution) readPairs(s proposal.Scope) error {
	for i, named := range s.Pairs {
		field := item("scope.allowedPairs", i)
		pair, err := resolvePair(field, named.Sell, named.Buy)
		switch {
		case err != nil:
			return err
		case !r.Scope.hasAsset(pair.Sell) || !r.Scope.hasAsset(pair.Buy):
			return invalid(field, "has an asset that is not in allowedAssets")
		case r.Scope.hasPair(pair):
			return invalid(field, "repeats a pair")
		}
		r.Scope.Pairs = append(r.Scope.Pairs, pair)
	}
	return nil
}

func (r *resolution) readRoutes(s proposal.Scope) error {
	for i, named := range s.Routes {
		field := item("scope.allowedBridgeRoutes", i)
		bridge, known := r.context.Manifest.Bridge(named.Pair)
		route := action.Route{Pair: named.Pair, Direction: named.Direction}
		switch {
		case !known:
			return invalid(field+".pair", "must be one of %v", r.bridgeNames())
		case named.Direction != portal.Shield && named.Direction != portal.Unshield:
			return invalid(field+".direction", "must be %s or %s", portal.Shield, portal.Unshield)
		case !r.Scope.hasAsset(bridge.Public) || !r.Scope.hasAsset(bridge.Private):
			return invalid(field, "needs both %s and %s in allowedAssets", bridge.Public, bridge.Private)
		case !slices.Contains(r.Scope.Routes, route):
			r.Scope.Routes = append(r.Scope.Routes, route)
		}
	}
	return nil
}

func (r *resolution) readActions(s proposal.Scope) (err error) {
	if r.Scope.Actions, err = choose("scope.allowedActions", s.Actions, action.Listable); err != nil {
		return err
	}
	if r.Scope.OrderTypes, err = choose("scope.allowedOrderTypes", s.OrderTypes, order.Types); err != nil {
		return err
	}
	r.Scope.Messaging = s.Messaging
	trading := r.Scope.lists(action.Trades)
	switch {
	case len(r.Scope.Actions) == 0:
		return invalid("scope.allowedActions", "must not be empty")
	case trading && len(r.Scope.Pairs) == 0:
		return invalid("scope.allowedPairs", "must not be empty when trading is allowed")
	case trading && len(r.Scope.OrderTypes) == 0:
		return invalid("scope.allowedOrderTypes", "must not be empty when trading is allowed")
	case r.Scope.lists(action.Converts) && len(r.Scope.Routes) == 0:
		return invalid("scope.allowedBridgeRoutes", "must not be empty when privacy_bridge is allowed")
	case r.Scope.lists(action.Messages) && (!s.Messaging.Enabled || len(s.Messaging.Counterparties) == 0):
		return invalid("scope.messaging", "must be enabled, with counterparties, when send_order_message is allowed")
	}
	return nil
}

func parseAtomic(field, text string) (*big.Int, error) {
	value, err := amount.Parse(text, 0)
	if err != nil || value.BitLen() > 256 {
		return nil, invalid(field, "must be a string of digits: a whole number of atomic units below 2^256")
	}
	return value, nil
}

func (r *resolution) readLimits(l proposal.Limits) error {
	const single = "limits.perActionSpend"
	if err := cmp.Or(r.readSpend(single, perActionSpend, l.PerActionSpend), r.readSpend("limits.cumulativeSpend", cumulativeSpend, l.CumulativeSpend)); err != nil {
		return err
	}
	for _, asset := range r.Scope.Assets {
		if r.Limits[perActionSpend.of(asset)].Cmp(r.Limits[cumulativeSpend.of(asset)]) > 0 {
			return invalid(single, "of %s must not be above its cumulativeSpend", asset)
		}
	}
	return cmp.Or(
		r.readFee("limits.maximumNativeValue", nativeValuePerAction, l.NativeValuePerAction, nativeValueCumulative, l.NativeValueCumulative),
		r.readFee("limits.maximumNetworkFee", networkFeePerAction, l.NetworkFeePerAction, networkFeeCumulative, l.NetworkFeeCumulative),
		r.readCounts(l),
		r.readBands(l),
	)
}

func (r *resolution) readSpend(field string, m measure, entries []proposal.Amount) error {
	for i, entry := range entries {
		asset, err := resolveAsset(item(field, i)+".asset", entry.Asset)
		if err != nil {
			return err
		}
		if !r.Scope.hasAsset(asset) || r.Limits[m.of(asset)] != nil {
			return invalid(item(field, i)+".asset", "must be one of allowedAssets, named once")
		}
		if r.Limits[m.of(asset)], err = parseAtomic(item(field, i)+".amount", entry.Amount); err != nil {
			return err
		}
	}
	if len(entries) != len(r.Scope.Assets) {
		return invalid(field, "needs one entry for each allowed asset")
	}
	return nil
}

func (r *resolution) readFee(stem string, single measure, singleText string, total measure, totalText string) (err error) {
	if r.Limits[single.limit()], err = parseAtomic(stem+"PerAction", singleText); err != nil {
		return err
	}
	if r.Limits[total.limit()], err = parseAtomic(stem+"Cumulative", totalText); err != nil {
		return err
	}
	if r.Limits[single.limit()].Cmp(r.Limits[total.limit()]) > 0 {
		return invalid(stem+"PerAction", "must not be above the cumulative limit")
	}
	return nil
}

func (r *resolution) readCounts(l proposal.Limits) error {
	switch {
	case l.Actions == nil || *l.Actions < 1:
		return invalid("limits.maximumActions", "must be at least 1")
	case l.Messages < 0, l.Messages == 0 && r.Scope.lists(action.Messages):
		return invalid("limits.maximumMessages", "must be at least 0, or 1 when send_order_message is allowed")
	}
	r.Limits[actions.limit()] = big.NewInt(*l.Actions)
	r.Scope.Messages = l.Messages
	return nil
}

func (r *resolution) readBands(l proposal.Limits) error {
	for i, named := range l.Bands {
		if err := r.readBand(item("limits.priceBands", i), named); err != nil {
			return err
		}
	}
	if len(r.Bands) != len(r.Scope.Pairs) {
		return invalid("limits.priceBands", "needs one band for each allowed pair")
	}
	// A band that starts at zero would sign a gift, so the reference price bounds it.
	if slices.ContainsFunc(r.Bands, func(band Band) bool { return band.Min.Sign() == 0 }) {
		r.suggest(worstPrice.limit(), big.NewInt(defaultWorstPrice))
	}
	return nil
}

func (r *resolution) readBand(field string, named proposal.Band) error {
	pair, err := resolvePair(field, named.Sell, named.Buy)
	if err != nil {
		return err
	}
	if _, repeated := r.band(pair); repeated || !r.Scope.hasPair(pair) {
		return invalid(field, "must be for one of allowedPairs, named once")
	}
	lowest, lowestErr := parseRatio(field+".minimumBuyPerSell", named.MinNumerator, named.MinDenominator)
	highest, highestErr := parseRatio(field+".maximumBuyPerSell", named.MaxNumerator, named.MaxDenominator)
	if err := cmp.Or(lowestErr, highestErr); err != nil {
		return err
	}
	if lowest.Cmp(highest) > 0 || highest.Sign() == 0 {
		return invalid(field, "needs a maximum above zero and not below its minimum")
	}
	r.Bands = append(r.Bands, Band{pair, lowest.Mul(lowest, pair.scale()), highest.Mul(highest, pair.scale())})
	return nil
}

func parseRatio(stem, numeratorText, denominatorText string) (*big.Rat, error) {
	numerator, numeratorErr := parseAtomic(stem+"Numerator", numeratorText)
	denominator, denominatorErr := parseAtomic(stem+"Denominator", denominatorText)
	if err := cmp.Or(numeratorErr, denominatorErr); err != nil {
		return nil, err
	}
	if denominator.Sign() == 0 {
		return nil, invalid(stem+"Denominator", "must be above zero")
	}
	return new(big.Rat).SetFrac(numerator, denominator), nil
}
