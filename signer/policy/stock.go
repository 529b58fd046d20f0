package policy

import (
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/store"
)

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
// that paid for it has yet to count. payerID is "" for the owner.
func NoteTopUp(tx *store.Tx, payerID string, id order.ID) error {
	all, err := stored(tx)
	if err != nil {
		return err
	}
	for _, p := range all {
		key := positionKey(p.ID, id)
		standing, own, err := positions.Get(tx, key)
		if err == nil && own && p.ID != payerID {
			standing.ToppedUp = true
			err = positions.Put(tx, key, standing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
