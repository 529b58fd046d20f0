package policy

import (
	"maps"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/store"
)

// checkLimits tests everything that depends on public facts alone.
func (d *decision) checkLimits() (err error) {
	lossUnknown := d.measureLoss()
	if d.exits {
		return d.checkExitFee()
	}
	// The bands are tested in worstPrice's turn, whether or not the policy has that limit.
	limits := amounts{worstPrice.limit(): nil}
	maps.Copy(limits, d.terms.Limits)
	for _, l := range limits.sorted() {
		switch {
		case l.measure == worstPrice:
			err = d.checkPrices(false)
		case l.measure == dailyLoss && lossUnknown != nil:
			err = lossUnknown
		default:
			err = d.checkLimit(l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ExitFee is the most that one exit may pay for gas, in wei, or nil for no limit.
func (t Terms) ExitFee() *big.Int { return t.Limits[networkFeePerAction.limit()] }

// checkExitFee gives each exit of a batch the whole fee ceiling, so that any number of orders can be left at once.
func (d *decision) checkExitFee() error {
	l := networkFeePerAction.limit()
	if d.terms.Limits[l] == nil {
		return nil
	}
	ceiling := new(big.Int).Mul(d.terms.Limits[l], big.NewInt(int64(len(d.Parts))))
	if d.NetworkFee.Cmp(ceiling) > 0 {
		return d.exceeded(l, d.NetworkFee, ceiling)
	}
	return nil
}

func (d *decision) checkLimit(l limit) error {
	if d.secretSpends[l] != nil {
		return nil
	}
	used := d.usage.shown(l)
	if l.measure == openOrders {
		used.Add(used, big.NewInt(int64(d.OpenOrders)))
	}
	asked, remaining := d.charge.at(l), left(d.terms.Limits[l], used)
	if asked.Cmp(remaining) > 0 || l.measure == dailyLoss && remaining.Sign() == 0 {
		return d.exceeded(l, asked, remaining)
	}
	return nil
}

func (d *decision) exceeded(l limit, asked, remaining *big.Int) *fault.Denial {
	hit := fault.Limit{Name: string(l.measure), Asked: l.unit().exact(asked), Left: l.unit().exact(remaining)}
	denial := d.policy.deny(l.rule().code, "the limit %s is exceeded: %s asked, %s left", l, hit.Asked, hit.Left)
	denial.Limit = hit
	return denial
}

// checkPrices tests either the rates that are secret or those that are not.
func (d *decision) checkPrices(secret bool) error {
	for _, part := range d.Parts {
		if isExit(part) {
			continue
		}
		for _, t := range part.Effects.Trades {
			if err := d.checkBounded(pairOf(t)); err != nil {
				return err
			}
			if d.hasSecretRate(t) != secret {
				continue
			}
			if err := d.checkPrice(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkBounded makes sure that something will bound a price: the owner's band, or the reference.
func (d *decision) checkBounded(pair Pair) error {
	_, priced := d.market.reference(pair)
	if d.terms.hasFloor(pair) || priced && d.terms.Limits[worstPrice.limit()] != nil {
		return nil
	}
	return d.policy.deny(NoReferencePrice, "there is no fresh reference price and no band for selling %s", pair)
}

func (d *decision) checkPrice(t action.Trade) error {
	pair, rate := pairOf(t), t.Rate().Value()
	switch band, banded := d.terms.band(pair); {
	case banded && rate.Cmp(band.Min) < 0:
		return d.outOfBand(pair, rate, band.Min)
	case band.Max != nil && rate.Cmp(band.Max) > 0:
		return d.outOfBand(pair, rate, band.Max)
	}
	l := worstPrice.limit()
	bound := d.terms.Limits[l]
	shortfall, compared := d.market.shortfall(t)
	if bound == nil || !compared {
		return nil
	}
	if asked := amount.Ceil(shortfall.Mul(shortfall, big.NewRat(10_000, 1))); asked.Cmp(bound) > 0 {
		denial := d.exceeded(l, asked, bound)
		denial.Fault.Message = "selling " + pair.String() + " at this price is " + denial.Limit.Asked + " worse than the reference; the limit worstPrice is " + denial.Limit.Left
		return denial
	}
	return nil
}

// outOfBand words a price the way that its market is quoted.
func (d *decision) outOfBand(pair Pair, rate, bound *big.Rat) error {
	given := d.terms.quoted(pair, rate)
	if !given.Known() { // A gift has a price only one way up.
		given = pair.at(rate)
	}
	edge, side := pair.at(bound).Per(given.Base), "at least "
	if given.Value().Cmp(edge.Value()) > 0 {
		side = "at most "
	}
	asked, allowed := given.Exact()+" "+given.Unit(), side+edge.Exact()+" "+edge.Unit()
	denial := d.policy.deny(PriceOutOfRange, "the price %s is outside the band for selling %s: %s", asked, pair, allowed)
	denial.Limit = fault.Limit{Name: "priceBand", Asked: asked, Left: allowed}
	return denial
}

// checkSecrets tests the secret amounts against the true totals. Its denials are not for the agent.
func (d *decision) checkSecrets() error {
	for _, part := range d.Parts {
		if !isExit(part) && isIncomplete(part.Effects, func(action.Leg) bool { return false }) {
			return d.policy.deny(ExposureIncomplete, "the signer cannot derive the action's exact spend and price")
		}
	}
	for _, l := range d.secretSpends.sorted() {
		maximum := d.terms.Limits[l]
		if maximum == nil {
			continue
		}
		if remaining := left(maximum, d.usage.exact(l)); d.secretSpends[l].Cmp(remaining) > 0 {
			return d.exceeded(l, d.secretSpends[l], remaining)
		}
	}
	return d.checkPrices(true)
}

// maxWithheld is how many denials in 24 hours may rest on an amount hidden from the agent.
// Denials cost nothing, so without a bound it could walk down to the amount step by step.
const maxWithheld = 3

// withheld is the one denial for whatever rests on a hidden amount. The real reason is its cause.
func (p Policy) withheld(cause error) error {
	denial := p.deny(PrivateLimitExceeded, "a private amount is outside the policy or the wallet's means; no more is disclosed, "+
		"and after %d such denials in 24 hours every action with a private spend gets this one", maxWithheld)
	denial.Fault = denial.Fault.Because(cause)
	return denial
}

// Withhold counts a refusal that rests on an amount hidden from the agent, and returns the
// denial to give in its place. The transaction must be committed if err is nil.
func Withhold(tx *store.Tx, use Use, cause error) (denial, err error) {
	p, err := getOwn(tx, use.Agent, use.PolicyID, use.Now)
	if err != nil {
		return nil, err
	}
	u, err := loadUsage(tx, p.ID, use.Now)
	if err == nil && len(u.Withheld) < maxWithheld {
		u.Withheld = append(u.Withheld, use.Now.UTC())
		err = usages.Put(tx, p.ID, u)
	}
	return p.withheld(cause), err
}

// isProbing reports whether the agent has had all its denials, and the verdict could again tell it something.
func (d *decision) isProbing() bool {
	if d.terms.Private || d.exits || len(d.usage.Withheld) < maxWithheld {
		return false
	}
	return d.hides || slices.ContainsFunc(d.Parts, func(part action.Part) bool {
		return slices.ContainsFunc(part.Effects.Spends, func(leg action.Leg) bool { return leg.Asset.IsPrivate() })
	})
}
