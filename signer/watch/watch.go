// Package watch keeps the promises that hold while nobody calls: a policy's expiry, its daily
// stop and its safeguards, and the notices of what others do to the wallet's orders. It never waits for an operation.
package watch

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const (
	tick = time.Second
	// Policies are marked to market this often, and after each of their operations.
	revalueEvery = 20 * time.Second
	retryAfter   = 10 * time.Second
	// A policy's recurring orders are paused this long before it expires, or in its last tenth if that is shorter.
	expiryMargin = 2 * time.Minute
)

type watcher struct {
	*authority.Authority
	policies map[string]*watched
}

// watched is what is remembered of one policy.
type watched struct {
	revalued, safeguarded time.Time
	// stopped is set while it is at its daily stop, and told has the budgets that the owner knows to be nearly used up.
	stopped bool
	told    []string
}

// Start watches until the wallet is locked.
func Start(a *authority.Authority) {
	w := &watcher{a, map[string]*watched{}}
	a.Chores.Go(w.watchPolicies)
	if a.Notices.Send != nil {
		a.Chores.Go(w.watchActivity)
	}
}

func (w *watcher) of(policyID string) *watched {
	if w.policies[policyID] == nil {
		w.policies[policyID] = &watched{}
	}
	return w.policies[policyID]
}

func (w *watcher) watchPolicies() {
	for delay := time.Duration(0); w.Sleep(delay); {
		delay = tick
		err := errors.Join(w.Halt.Sync(), w.expire())
		if err == nil {
			err = w.revalue()
		}
		if err = errors.Join(err, w.safeguardAll()); err != nil && w.Lifetime.Err() == nil {
			slog.Warn("watching the policies", "error", err)
			delay = retryAfter
		}
	}
}

func (w *watcher) current(at time.Time) ([]policy.Policy, error) {
	return store.Query(w.Store, func(tx *store.Tx) ([]policy.Policy, error) { return policy.Current(tx, at) })
}

// expire stores the end of each policy whose time has passed, so that no clock can bring it back.
func (w *watcher) expire() error {
	unended, err := w.current(time.Time{}) // At the start of time, only a stored end counts.
	if err != nil || !slices.ContainsFunc(unended, func(p policy.Policy) bool { return !w.Now().Before(p.Terms.ExpiresAt) }) {
		return err
	}
	defer w.Changes.Announce()
	return w.Store.Update(func(tx *store.Tx) error {
		expired, err := policy.Expire(tx, w.Now())
		for _, p := range expired {
			w.Notices.Post("A policy has ended", p.Terms.Summary())
		}
		return err
	})
}

func (w *watcher) revalue() error {
	current, err := w.current(w.Now())
	for _, p := range current {
		if known := w.of(p.ID); w.Touched(p.ID) || w.Now().Sub(known.revalued).Abs() >= revalueEvery {
			known.revalued = w.Now()
			err = errors.Join(err, w.markToMarket(p, known))
		}
	}
	return err
}

func (w *watcher) markToMarket(p policy.Policy, known *watched) error {
	orders, err := w.OrdersOf(p.ID)
	if err != nil {
		return err
	}
	// With no orders nothing is written, which spares the disk.
	transact := w.Store.View
	if len(orders.Fillable)+len(orders.Closed) > 0 {
		transact = w.Store.Update
	}
	var prices *price.Snapshot
	if len(orders.Fillable) > 0 {
		prices = w.Prices.Snapshot(w.Lifetime)
	}
	var nearEnd []string
	var stopped bool
	err = transact(func(tx *store.Tx) (err error) {
		fillable := func(id order.ID) bool {
			return slices.ContainsFunc(orders.Fillable, func(o *order.Order) bool { return o.ID == id })
		}
		if stopped, err = policy.DailyStop(tx, p, w.Now(), prices, fillable); err == nil {
			nearEnd, err = policy.NearEnd(tx, p, w.Now())
		}
		if err == nil && len(orders.Closed) > 0 {
			err = policy.Forget(tx, p.ID, orders.Closed...)
		}
		return err
	})
	if err != nil {
		return err
	}
	if stopped && !known.stopped {
		w.Notices.Post("A policy reached its daily stop", p.Terms.Summary()+". "+afterDailyStop(orders.Fillable, w.Halt.Current().Paused))
	}
	for _, budget := range nearEnd {
		if !slices.Contains(known.told, budget) {
			w.Notices.Post("A budget is nearly used up", p.Terms.Summary()+": "+budget)
		}
	}
	known.stopped, known.told = stopped, nearEnd
	return nil
}

// afterDailyStop says what becomes of a policy's open orders. While autonomy is paused, nothing is signed for them.
func afterDailyStop(open []*order.Order, paused bool) string {
	staying := slices.DeleteFunc(slices.Clone(open), func(o *order.Order) bool { return o.Recurring != nil && !paused })
	text := "It makes no new trades."
	if len(staying) < len(open) {
		text += " Its recurring orders are being paused."
	}
	if len(staying) > 0 {
		text += " These can still be filled: " + review.ListOrders(staying) + "."
	}
	return text
}

func (w *watcher) safeguardAll() error {
	marks, err := store.Query(w.Store, policy.Quoting)
	for id, mark := range marks {
		err = errors.Join(err, w.safeguard(id, mark))
	}
	return err
}

// safeguard pauses a policy's recurring orders at its daily stop and just before it expires.
// After a pause or a revocation nothing is signed, and the owner has been told of them instead.
func (w *watcher) safeguard(policyID string, mark uint64) error {
	p, err := store.Query(w.Store, func(tx *store.Tx) (policy.Policy, error) { return policy.Get(tx, policyID, w.Now()) })
	if err != nil {
		return err
	}
	margin := min(expiryMargin, p.Terms.ExpiresAt.Sub(p.Terms.StartsAt)/10)
	due := w.of(policyID).stopped || !w.Now().Before(p.Terms.ExpiresAt.Add(-margin))
	switch paused := w.Halt.Current().Paused; {
	case p.State == policy.Revoked:
	case paused && p.Ended():
		w.ReportStandingOrders(policyID)
	case paused || !due:
		return nil
	default:
		if done, err := w.pauseRecurring(policyID); !done {
			return err
		}
	}
	return w.Store.Update(func(tx *store.Tx) error { return policy.EndQuoting(tx, policyID, mark) })
}

// pauseRecurring starts the pausing of those that can be filled, and is done once the chain shows none.
func (w *watcher) pauseRecurring(policyID string) (done bool, err error) {
	known := w.of(policyID)
	if time.Since(known.safeguarded) < retryAfter {
		return false, nil
	}
	underWay := slices.DeleteFunc(w.Runner.Live(), func(op *runner.Operation) bool { return op.By.Kind != actor.Safeguard })
	orders, err := w.OrdersOf(policyID)
	open := slices.DeleteFunc(orders.Fillable, func(o *order.Order) bool { return o.Recurring == nil })
	if err != nil {
		w.Notices.Post("Recurring orders are still open", "The node did not say which they are. ChainWhisper keeps trying.")
	}
	if err != nil || len(open) == 0 {
		return err == nil, err
	}
	known.safeguarded = time.Now()
	open = slices.DeleteFunc(open, func(o *order.Order) bool { return authority.ActsOn(underWay, o.ID) })
	for _, op := range w.Updates(actor.Actor{Kind: actor.Safeguard}, open, action.Pause) {
		_, failure := w.Runner.Submit(op)
		err = errors.Join(err, failure)
	}
	return false, err
}
