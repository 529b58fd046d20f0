package policy

import (
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/review"
)

func (t Terms) days() *big.Int {
	return big.NewInt(int64((t.ExpiresAt.Sub(t.StartsAt) + day - 1) / day))
}

// spendable returns the most of an asset that the policy can spend in its life, or nil for no limit.
func (t Terms) spendable(asset *manifest.Asset) *big.Int {
	most := t.Limits[cumulativeSpend.of(asset)]
	if daily := t.Limits[dailySpend.of(asset)]; daily != nil {
		most = amount.Min(most, new(big.Int).Mul(daily, t.days()))
	}
	if single := t.Limits[perActionSpend.of(asset)]; single != nil && single.Sign() == 0 {
		return single
	}
	return most
}

func (t Terms) mostSpent() string {
	if t.Full {
		return "Everything in the wallet, any number of times"
	}
	return join(t.Scope.Assets, func(asset *manifest.Asset) string { return asset.Glance(t.spendable(asset)) })
}

func (t Terms) makesOrders() bool {
	return t.Full || t.Scope.lists(action.Makes|action.Manages)
}

func (t Terms) worstCase(m market) string {
	stop := t.Limits[dailyLoss.limit()]
	switch {
	case stop == nil && t.Full:
		return "It loses up to " + inPercent.glance(t.Limits[worstPrice.limit()]) + " on each trade, and every fee, again and again, until the wallet is empty"
	case stop == nil:
		return t.worstCaseWithoutStop(m)
	}
	text := fmt.Sprintf("It loses %s against the market price, fees included, and then stops", inUSD.glance(stop))
	if t.days().Int64() > 1 {
		all := new(big.Int).Mul(stop, t.days())
		text = fmt.Sprintf("It loses %s a day against the market price, fees included: %s in all", inUSD.glance(stop), inUSD.glance(all))
	}
	if t.makesOrders() {
		text += ". If the market jumps, its open orders can lose more, up to what it can spend"
	}
	return text
}

// worstCaseWithoutStop values every budget sold at its worst price.
func (t Terms) worstCaseWithoutStop(m market) string {
	const fees = ", and pays the fees. There is no daily stop"
	switch {
	case len(t.Scope.Counterparties) > 0:
		return "It loses all that it can spend to a named address" + fees
	case len(t.Scope.Routes) > 0:
		return "It loses nearly all that it can spend to Privacy Portal fees, in many small conversions. There is no daily stop"
	}
	recurring := t.Scope.lists(action.Recurs)
	loss, priced := m.loss(mapped(t.Scope.Pairs, func(pair Pair) action.Trade {
		size := action.Leg{Asset: pair.Sell, Amount: t.spendable(pair.Sell)}
		return t.atWorstRate(m, action.Trade{Sell: size, Buy: action.Leg{Asset: pair.Buy}, Exposure: size, Standing: recurring}, false)
	}))
	unpriced := slices.ContainsFunc(t.Scope.Pairs, func(pair Pair) bool {
		_, known := m.reference(pair)
		return !known
	})
	if !priced || unpriced {
		return "It trades all that it can spend at the worst prices below" + fees
	}
	return fmt.Sprintf("It trades all that it can spend at the worst prices below, which loses up to %s at today's market%s", inUSD.glance(loss), fees)
}

// largeShares words each budget that is half or more of what the wallet holds.
func (d Draft) largeShares() (findings review.Findings) {
	for _, balance := range d.context.Holdings {
		if !d.terms.Scope.hasAsset(balance.Asset) || balance.Amount == nil || balance.Amount.Sign() == 0 {
			continue
		}
		switch most := d.terms.spendable(balance.Asset); {
		case most.Cmp(balance.Amount) >= 0:
			findings.Add(owner.Warning, "The agent can spend all of your %s.", balance.Asset)
		case new(big.Int).Lsh(most, 1).Cmp(balance.Amount) >= 0:
			findings.Add(owner.Warning, "The agent can spend %s of your %s.", amount.Percent(new(big.Rat).SetFrac(most, balance.Amount)), balance.Asset)
		}
	}
	return findings
}
