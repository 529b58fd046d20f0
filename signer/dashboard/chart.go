package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"sort"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
)

const chartDays = 30

// Chart returns the value traded and the profit realised on each of the last 30 days, oldest
// first, and what those figures leave out.
func (d *Dashboard) Chart(ctx context.Context) (days []owner.Day, caveat string, err error) {
	fills, err := d.fills.get(ctx, d, fillsAge, d.readFills)
	if err != nil {
		return nil, "", err
	}
	days, caveat = chart(fills.value, d.Prices.Snapshot(ctx), d.Now())
	return days, caveat, nil
}

func chart(fills []ledger.Fill, prices *price.Snapshot, now time.Time) (days []owner.Day, caveat string) {
	year, month, today := now.Date()
	for day := today - chartDays + 1; day <= today; day++ {
		days = append(days, owner.Day{Date: time.Date(year, month, day, 0, 0, 0, 0, now.Location()), Traded: new(big.Rat), Profit: new(big.Rat)})
	}
	since := days[0].Date
	// A block dated after this computer's today counts as today's.
	dayOf := func(t time.Time) *owner.Day {
		return &days[sort.Search(len(days), func(i int) bool { return days[i].Date.After(t) })-1]
	}
	unvalued := 0
	for _, fill := range fills {
		if fill.Time.Before(since) {
			continue
		}
		value := cmp.Or(inDollars(fill.Paid), inDollars(fill.Received), dollars(prices, fill.Paid), dollars(prices, fill.Received))
		if value == nil {
			unvalued++
			continue
		}
		day := dayOf(fill.Time)
		day.Traded.Add(day.Traded, value)
	}
	performance, before := ledger.Profit(fills, since), new(big.Rat)
	for _, step := range performance.Steps {
		day := dayOf(step.Time)
		day.Profit.Add(day.Profit, new(big.Rat).Sub(step.Realised, before))
		before = step.Realised
	}
	return days, leftOut(unvalued, performance)
}

// inDollars returns the amount of a dollar token, which is what the trade was worth at the time.
func inDollars(leg action.Leg) *big.Rat {
	if leg.Amount == nil || !leg.Asset.IsDollar() {
		return nil
	}
	return leg.Asset.Whole(leg.Amount)
}

func leftOut(unvalued int, p ledger.Performance) string {
	caveat := "Profit is first in, first out, before fees and gas. Trades without a dollar token are valued at today's prices."
	if len(p.WithoutBasis) > 0 {
		caveat += " Sales of tokens that were not bought here have no known cost, and count as neither profit nor loss."
	}
	if unvalued > 0 {
		caveat += fmt.Sprintf(" Fills left out of the value for want of a price or an amount: %d.", unvalued)
	}
	if unknown := p.LeftOut + p.LeftOutBefore; unknown > 0 {
		caveat += fmt.Sprintf(" Fills left out of the profit for want of an amount: %d.", unknown)
	}
	return caveat
}
