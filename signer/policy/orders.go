package policy

import (
	"math/big"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/store"
)

// Orders and their positions are kept apart, since a decision needs only the first.
const (
	policyOrders = store.Table[[]Order]("policy-orders")
	positions    = store.Table[position]("policy-positions")
)

// Order is one that a policy opened, repriced, resumed or extended.
type Order struct {
	ID        order.ID `json:"id"`
	Recurring bool     `json:"recurring,omitempty"`
}

// position is what an order offers, in figures that the agent may know.
type position struct {
	Trades []action.Trade `json:"trades,omitempty"`
	// Unsized is set when nothing public bounds the order's size.
	Unsized bool `json:"unsized,omitempty"`
	// ToppedUp is set when the order holds stock that the policy has not counted as spent.
	ToppedUp bool `json:"toppedUp,omitempty"`
	// Counted is how much of its possible loss has been charged to the daily stop.
	Counted *big.Int `json:"counted,omitempty"`
}

func positionKey(policyID string, id order.ID) string { return policyID + "/" + id.String() }

// Orders returns a policy's orders, oldest first, until they are closed under it or forgotten.
func Orders(tx *store.Tx, policyID string) ([]Order, error) {
	own, _, err := policyOrders.Get(tx, policyID)
	return own, err
}

// Forget drops orders that the chain shows to be closed.
func Forget(tx *store.Tx, policyID string, closed ...order.ID) error {
	own, err := Orders(tx, policyID)
	if err != nil {
		return err
	}
	for _, id := range closed {
		if err := positions.Delete(tx, positionKey(policyID, id)); err != nil {
			return err
		}
	}
	return policyOrders.Put(tx, policyID, slices.DeleteFunc(own, func(o Order) bool { return slices.Contains(closed, o.ID) }))
}

func recordOrders(tx *store.Tx, held reservation, outcomes []action.Outcome) error {
	for i, outcome := range outcomes[:min(len(outcomes), len(held.Changes))] {
		c := held.Changes[i]
		if c.Closes {
			if err := Forget(tx, held.PolicyID, c.Order); err != nil {
				return err
			}
		}
		id := c.Order
		if c.Opens {
			id = outcome.Opened
		}
		if !id.IsZero() && (c.Opens || len(c.Position.Trades) > 0) {
			if err := remember(tx, held.PolicyID, Order{id, c.Recurring}, c.Position); err != nil {
				return err
			}
		}
	}
	return nil
}

func remember(tx *store.Tx, policyID string, o Order, p position) error {
	own, err := Orders(tx, policyID)
	if err != nil {
		return err
	}
	if !slices.Contains(own, o) {
		if err := policyOrders.Put(tx, policyID, append(own, o)); err != nil {
			return err
		}
	}
	return positions.Put(tx, positionKey(policyID, o.ID), p)
}

// DailyStop reports whether a policy has reached its daily stop. It first charges whatever
// more its orders can lose now that the market has moved, so call it in a write
// transaction, every minute or so. fillable says whether an order is open and not paused.
func DailyStop(tx *store.Tx, p Policy, now time.Time, prices *price.Snapshot, fillable func(order.ID) bool) (reached bool, err error) {
	l := dailyLoss.limit()
	stop := p.Terms.Limits[l]
	if stop == nil {
		return false, nil
	}
	own, err := Orders(tx, p.ID)
	if err != nil {
		return false, err
	}
	drift := amounts{}
	for _, o := range own {
		if !fillable(o.ID) {
			continue
		}
		more, err := revalue(tx, positionKey(p.ID, o.ID), market{prices, now}, stop)
		if err != nil {
			return false, err
		}
		drift.add(l, more)
	}
	u, err := loadUsage(tx, p.ID, now)
	if err == nil && len(drift) > 0 {
		u.Shown.add(drift, now)
		err = usages.Put(tx, p.ID, u)
	}
	return err == nil && u.shown(l).Cmp(stop) >= 0, err
}

// revalue returns how much more a position can lose than has been counted, and counts it.
// A feed that is down is not a loss. A loss of unknown size is taken to be the whole stop.
func revalue(tx *store.Tx, key string, m market, stop *big.Int) (*big.Int, error) {
	p, _, err := positions.Get(tx, key)
	if err != nil || len(p.Trades) == 0 {
		return new(big.Int), err
	}
	pair := pairOf(p.Trades[0])
	_, compared := m.reference(pair)
	if !compared {
		// A sharp move leaves the slower oracle behind, which must not blind the stop just then.
		m.prices = m.prices.WithoutOracle()
		_, compared = m.reference(pair)
	}
	loss, ok := m.loss(p.Trades)
	if !ok || !compared {
		return new(big.Int), nil
	}
	if p.Unsized && loss.Sign() > 0 {
		loss = stop
	}
	more := left(loss, p.Counted)
	if more.Sign() == 0 {
		return more, nil
	}
	p.Counted = loss
	return more, positions.Put(tx, key, p)
}
