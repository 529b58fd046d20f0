package policy

import (
	"cmp"
	"errors"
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
	for _, id := range closed {
		err = cmp.Or(err, positions.Delete(tx, positionKey(policyID, id)))
	}
	if err != nil {
		return err
	}
	return policyOrders.Put(tx, policyID, slices.DeleteFunc(own, func(o Order) bool { return slices.Contains(closed, o.ID) }))
}

// keptOrder is what a policy knew of an order: nothing, if Position is nil.
type keptOrder struct {
	Order
	Position *position `json:"position,omitempty"`
}

func (k keptOrder) restore(tx *store.Tx, policyID string) error {
	if k.Position == nil {
		return Forget(tx, policyID, k.ID)
	}
	own, err := Orders(tx, policyID)
	if err == nil && !slices.Contains(own, k.Order) {
		err = policyOrders.Put(tx, policyID, append(own, k.Order))
	}
	return cmp.Or(err, positions.Put(tx, positionKey(policyID, k.ID), *k.Position))
}

// recordOrders notes what the parts that ran did to the policy's orders, and returns those orders as they were.
func recordOrders(tx *store.Tx, r reservation, outcomes []*action.Outcome) (before []keptOrder, err error) {
	change := func(next keptOrder) {
		was := keptOrder{Order: next.Order}
		p, known, failure := positions.Get(tx, positionKey(r.PolicyID, next.ID))
		if known {
			was.Position = &p
		}
		before, err = append(before, was), errors.Join(err, failure, next.restore(tx, r.PolicyID))
	}
	for i, outcome := range outcomes[:min(len(outcomes), len(r.Changes))] {
		if outcome == nil {
			continue
		}
		c := r.Changes[i]
		if c.Closes {
			change(keptOrder{Order: Order{c.Order, c.Recurring}})
		}
		id := c.Order
		if c.Opens {
			id = outcome.Opened
		}
		if !id.IsZero() && (c.Opens || len(c.Position.Trades) > 0) {
			change(keptOrder{Order{id, c.Recurring}, &c.Position})
		}
	}
	return before, err
}

// quoting holds the policies that may have a recurring order on the market. The value
// changes whenever one is added, so that a safeguard in progress cannot overlook it.
const quoting = store.Table[uint64]("quoting-policies")

// NoteQuoting records that a policy has put a recurring order on the market.
func NoteQuoting(tx *store.Tx, policyID string) error {
	mark, err := quoting.Next(tx)
	return cmp.Or(err, quoting.Put(tx, policyID, mark))
}

// Quoting returns those policies' ids, each with the mark that EndQuoting takes.
func Quoting(tx *store.Tx) (map[string]uint64, error) {
	marks := map[string]uint64{}
	return marks, quoting.Scan(tx, store.Range{}, func(id string, mark uint64) (bool, error) {
		marks[id] = mark
		return true, nil
	})
}

// EndQuoting records that a policy's recurring orders have been seen to, unless it has added one since mark.
func EndQuoting(tx *store.Tx, policyID string, mark uint64) error {
	if latest, _, err := quoting.Get(tx, policyID); err != nil || latest != mark {
		return err
	}
	return quoting.Delete(tx, policyID)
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
