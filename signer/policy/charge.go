package policy

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/math"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/store"
)

// measure works out what the request counts against each limit.
//
// An amount that is secret from the agent is charged as the most that it could have been,
// the asset's limit for one action. Every figure that the agent reads, and every verdict on
// a request that it can make alone, is then the same whatever the amount was. The excess
// is kept as padding, so that the owner's view and later secret amounts use the true totals.
func (d *decision) measure(own []Order) {
	d.charge, d.padding, d.secretSpends = amounts{}, amounts{}, amounts{}
	d.charge.add(networkFeePerAction.limit(), d.NetworkFee)
	d.charge.add(networkFeeCumulative.limit(), d.NetworkFee)
	net, peak := 0, 0
	for _, part := range d.Parts {
		e := part.Effects
		isOwn := slices.ContainsFunc(own, func(o Order) bool { return o.ID == e.Order })
		if e.Closes && isOwn {
			net--
		}
		if e.Opens || requotes(part) && !isOwn {
			net++
			d.opens++
		}
		peak = max(peak, net)
		if !isExit(part) {
			d.measurePart(part)
		}
	}
	d.charge.add(openOrders.limit(), big.NewInt(int64(peak)))
	if !d.exits {
		d.charge.add(actionsPerMinute.limit(), big.NewInt(1))
	}
	// The public spends of the same assets count with the secret ones.
	for l := range d.secretSpends {
		d.secretSpends.add(l, d.charge.at(l))
		d.padding.add(l, left(d.cover(l.symbol), d.secretSpends[l]))
	}
}

func (d *decision) measurePart(part action.Part) {
	d.hides = d.hides || slices.ContainsFunc(legs(part.Effects), d.isSecret)
	d.charge.add(actions.limit(), big.NewInt(1))
	d.charge.add(nativeValuePerAction.limit(), nativeValue(part))
	d.charge.add(nativeValueCumulative.limit(), nativeValue(part))
	for _, leg := range part.Effects.Spends {
		for _, m := range spendMeasures {
			l := m.of(leg.Asset)
			if d.isSecret(leg) {
				d.secretSpends[l] = new(big.Int).Add(d.secretSpends.at(l), cmp.Or(leg.Amount, new(big.Int)))
			} else {
				d.charge.add(l, leg.Amount)
			}
		}
	}
}

// cover is the public figure that stands in for a secret spend.
func (d *decision) cover(symbol string) *big.Int {
	return cmp.Or(d.terms.Limits[limit{perActionSpend, symbol}], math.MaxBig256)
}

// final returns the charge to record once every test has passed.
func (d *decision) final() amounts {
	for l := range d.secretSpends {
		d.charge[l] = d.cover(l.symbol)
	}
	return d.charge
}

// measureLoss charges the fees, and all that the trades can lose. It returns a denial if
// that cannot be known, which matters only where there is a daily stop.
func (d *decision) measureLoss() (unknown error) {
	fees := new(big.Int).Set(d.NetworkFee)
	d.positions = make([]position, len(d.Parts))
	for i, part := range d.Parts {
		fees.Add(fees, part.Effects.Fee)
		if isExit(part) {
			continue
		}
		standing, err := d.position(part.Effects)
		d.positions[i], unknown = standing, cmp.Or(unknown, err)
		d.charge.add(dailyLoss.limit(), standing.Counted)
	}
	worth, priced := d.market.worth(manifest.COTI(), fees)
	if !priced {
		return cmp.Or[error](unknown, d.policy.deny(NoReferencePrice, "there is no fresh price of COTI, so fees cannot be counted against the daily stop"))
	}
	d.charge.add(dailyLoss.limit(), amount.Ceil(worth))
	return unknown
}

// position restates a part's trades with public figures that can lose at least as much.
// It returns them with a denial too: with no daily stop the order is made, and must be watched.
func (d *decision) position(e action.Effects) (position, error) {
	var p position
	for _, t := range e.Trades {
		if d.isSecret(t.Exposure) || t.Exposure.Amount == nil {
			t.Exposure.Amount = d.sizeBound(e, t.Exposure)
		}
		if t.Exposure.Amount == nil {
			p.Unsized, t.Exposure.Amount = true, big.NewInt(1)
		}
		if d.hasSecretRate(t) || e.OnTrust() {
			t = d.terms.atWorstRate(d.market, t, e.OnTrust())
		}
		p.Trades = append(p.Trades, t)
	}
	loss, ok := d.market.loss(p.Trades)
	p.Counted = cmp.Or(loss, new(big.Int))
	if !slices.ContainsFunc(e.Trades, isStanding) {
		p.Trades = nil
	}
	switch {
	case !ok:
		return p, d.policy.deny(NoReferencePrice, "there is no fresh reference price, so the loss cannot be counted against the daily stop")
	case p.Unsized && p.Counted.Sign() > 0:
		return p, d.policy.deny(ExposureIncomplete, "the order's size is hidden, so under a daily stop its price must be no worse than the reference")
	}
	return p, nil
}

// sizeBound returns the most that a hidden size can be, or nil. Stock that was already in an order has no bound.
func (d *decision) sizeBound(e action.Effects, size action.Leg) *big.Int {
	if e.Opens || e.Kind.Has(action.Takes) {
		return d.terms.Limits[perActionSpend.of(size.Asset)]
	}
	return nil
}

// atWorstRate gives a trade the worst rate that the policy would let through. An unenforced
// payout may be nothing at all.
func (t Terms) atWorstRate(m market, trade action.Trade, unenforced bool) action.Trade {
	pair, rate := pairOf(trade), new(big.Rat)
	if band, ok := t.band(pair); ok && !unenforced {
		rate.Set(band.Min)
	}
	reference, priced := m.reference(pair)
	if bound := t.Limits[worstPrice.limit()]; bound != nil && priced && !unenforced {
		if floor := lowestRate(reference, bound); floor.Cmp(rate) > 0 {
			rate = floor
		}
	}
	rate.Quo(rate, pair.scale())
	trade.Sell.Amount, trade.Buy.Amount = rate.Denom(), rate.Num()
	return trade
}

// lowestRate is a reference rate less a bound in hundredths of a percent.
func lowestRate(reference *big.Rat, bound *big.Int) *big.Rat {
	kept := big.NewRat(10_000-bound.Int64(), 10_000)
	return kept.Mul(kept, reference)
}

// requotes reports whether a part reprices, funds, resumes or extends an existing order.
func requotes(part action.Part) bool {
	e := part.Effects
	return !e.Opens && !isExit(part) && slices.ContainsFunc(e.Trades, isStanding)
}

func isStanding(t action.Trade) bool { return t.Standing }

// spendForeignStock makes an order's whole stock the spend of a part that requotes it,
// unless this policy has paid for that stock already. Otherwise a small budget could
// sell all that the owner keeps in an order far from the market.
func (d *decision) spendForeignStock(tx *store.Tx) error {
	d.Parts = slices.Clone(d.Parts)
	charged := map[order.ID]bool{}
	for i, part := range d.Parts {
		e := &d.Parts[i].Effects
		if !requotes(part) || charged[e.Order] {
			continue
		}
		charged[e.Order] = true
		standing, own, err := positions.Get(tx, positionKey(d.PolicyID, e.Order))
		if err != nil {
			return err
		}
		stock := mapped(e.Trades, func(t action.Trade) action.Leg { return t.Exposure })
		if own && !standing.ToppedUp || !slices.ContainsFunc(stock, d.isBudgeted) {
			continue
		}
		e.Spends = stock
		// Whether a hidden stock fits a budget would tell the agent its size.
		d.hiddenStock = d.hiddenStock || !d.terms.Private && slices.ContainsFunc(stock, func(leg action.Leg) bool { return leg.Confidential })
	}
	return nil
}

func (d *decision) isBudgeted(leg action.Leg) bool {
	return slices.ContainsFunc(spendMeasures[:], func(m measure) bool { return d.terms.Limits[m.of(leg.Asset)] != nil })
}

// NoteTopUp records that an order was given more stock, which every policy but the one
// that paid for it has yet to count.
func NoteTopUp(tx *store.Tx, payer actor.Actor, id order.ID) error {
	all, err := stored(tx)
	if err != nil {
		return err
	}
	for _, p := range all {
		key := positionKey(p.ID, id)
		standing, own, err := positions.Get(tx, key)
		paid := payer.Kind == actor.Policy && payer.PolicyID == p.ID
		if err == nil && own && !paid {
			standing.ToppedUp = true
			err = positions.Put(tx, key, standing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// market is the reference prices that are still fresh now.
type market struct {
	prices *price.Snapshot
	now    time.Time
}

// worth values base units in millionths of a dollar.
func (m market) worth(asset *manifest.Asset, units *big.Int) (*big.Rat, bool) {
	usd, err := m.prices.USD(asset)
	if err != nil || !m.now.Before(usd.ExpiresAt) {
		return nil, false
	}
	worth := asset.Whole(units)
	worth.Mul(worth, usd.Value)
	return worth.Mul(worth, new(big.Rat).SetInt(amount.Unit(inUSD.decimals))), true
}

// reference returns whole tokens bought per whole token sold.
func (m market) reference(pair Pair) (*big.Rat, bool) {
	reference, err := m.prices.Reference(pair.Sell, pair.Buy)
	return reference.Value, err == nil && m.now.Before(reference.ExpiresAt)
}

func (m market) shortfall(t action.Trade) (*big.Rat, bool) {
	reference, shortfall, err := m.prices.Compare(t.Rate())
	return shortfall, err == nil && m.now.Before(reference.ExpiresAt)
}

func pairOf(t action.Trade) Pair { return Pair{t.Sell.Asset, t.Buy.Asset} }

// proceeds returns what a size fetches at a trade's rate.
func proceeds(t action.Trade, size *big.Int) *big.Int {
	return amount.MulDivCeil(size, t.Buy.Amount, t.Sell.Amount)
}

// atRisk returns how much of its asset each trade can sell. What one side of a recurring
// order buys becomes stock for the other, so a side with no inventory is not safe.
func atRisk(trades []action.Trade) []*big.Int {
	sizes := make([]*big.Int, len(trades))
	for i, t := range trades {
		sizes[i] = new(big.Int).Set(t.Exposure.Amount)
		for _, other := range trades {
			if other.Standing && pairOf(other).is(pairOf(t).reversed()) {
				sizes[i].Add(sizes[i], proceeds(other, other.Exposure.Amount))
			}
		}
	}
	return sizes
}

// loss returns what one part's trades can lose against the reference, in millionths of a
// dollar. Gains offset nothing. A trade with no reference may be all loss, and is valued by
// whichever side has a price; ok is false if neither has.
func (m market) loss(trades []action.Trade) (loss *big.Int, ok bool) {
	loss = new(big.Int)
	for i, size := range atRisk(trades) {
		t := trades[i]
		share, compared := m.shortfall(t)
		if !compared {
			share = big.NewRat(1, 1)
		}
		if share.Sign() <= 0 {
			continue
		}
		worth, priced := m.worth(t.Sell.Asset, size)
		if !priced && t.Buy.Amount.Sign() > 0 {
			worth, priced = m.worth(t.Buy.Asset, proceeds(t, size))
		}
		if !priced {
			return nil, false
		}
		loss.Add(loss, amount.Ceil(worth.Mul(worth, share)))
	}
	return loss, true
}
