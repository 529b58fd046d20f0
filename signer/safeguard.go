package signer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const (
	watchTick = time.Second
	// Policies are marked to market this often, and after each of their operations.
	revalueEvery = 20 * time.Second
	// A policy's recurring orders are paused this long before it expires, or in its last tenth if that is shorter.
	expiryMargin = 2 * time.Minute
	retryAfter   = 10 * time.Second
)

// quoting holds the policies that may have a recurring order on the market. The value
// changes whenever one is added, so that a safeguard in progress cannot overlook it.
const quoting = store.Table[uint64]("quoting-policies")

func watchRecurring(tx *store.Tx, policyID string) error {
	mark, err := quoting.Next(tx)
	if err != nil {
		return err
	}
	return quoting.Put(tx, policyID, mark)
}

// policyWatch remembers when each policy was last revalued, and what the owner was told of it.
type policyWatch struct {
	mu       sync.Mutex
	revalued map[string]time.Time
	// told and stopped belong to the watching goroutine.
	told    map[string][]string
	stopped map[string]bool
}

// touch makes a policy due for revaluing.
func (w *policyWatch) touch(policyID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.revalued, policyID)
}

func (w *policyWatch) due(policyID string, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.Sub(w.revalued[policyID]).Abs() < revalueEvery {
		return false
	}
	if w.revalued == nil {
		w.revalued = map[string]time.Time{}
	}
	w.revalued[policyID] = now
	return true
}

// watchPolicies keeps the promises that a policy makes while nobody calls: its expiry, its daily stop, its warnings.
func (s *session) watchPolicies() {
	s.watch.told, s.watch.stopped = map[string][]string{}, map[string]bool{}
	var current []policy.Policy
	for delay := time.Duration(0); s.pause(delay); {
		delay = watchTick
		// The first round also stores the end of policies that expired while the wallet was locked.
		first := current == nil
		err := errors.Join(s.syncBrakes(), s.expire(current, first))
		if err == nil {
			current, err = s.revalue()
		}
		if err = errors.Join(err, s.safeguardAll()); err != nil && s.ctx.Err() == nil {
			slog.Warn("watching the policies", "error", err)
			delay = retryAfter
		}
	}
}

// pause waits, and reports whether the session goes on.
func (s *session) pause(delay time.Duration) bool {
	select {
	case <-time.After(delay):
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

func (s *session) expire(current []policy.Policy, always bool) error {
	if !always && !slices.ContainsFunc(current, func(p policy.Policy) bool { return !s.Now().Before(p.Terms.ExpiresAt) }) {
		return nil
	}
	defer s.changes.announce()
	return s.store.Update(func(tx *store.Tx) error {
		expired, err := policy.Expire(tx, s.Now())
		for _, p := range expired {
			s.notices.post("A policy has ended", p.Terms.Summary())
		}
		return err
	})
}

func (s *session) revalue() ([]policy.Policy, error) {
	var current []policy.Policy
	err := s.store.View(func(tx *store.Tx) (err error) {
		current, err = policy.Current(tx, "", s.Now())
		return err
	})
	for _, p := range current {
		if s.watch.due(p.ID, s.Now()) {
			err = errors.Join(err, s.markToMarket(p))
		}
	}
	return append([]policy.Policy{}, current...), err
}

func (s *session) markToMarket(p policy.Policy) error {
	orders, err := s.ordersOf(s.ctx, p.ID)
	if err != nil {
		return err
	}
	open := fillable(orders, s.Now())
	var prices *price.Snapshot
	if len(open) > 0 {
		prices = s.prices.Snapshot(s.ctx)
	}
	var nearEnd []string
	var stopped bool
	check := func(tx *store.Tx) (err error) {
		isOpen := func(id order.ID) bool {
			return slices.ContainsFunc(open, func(o *order.Order) bool { return o.ID == id })
		}
		if stopped, err = policy.DailyStop(tx, p, s.Now(), prices, isOpen); err == nil {
			nearEnd, err = policy.NearEnd(tx, p, s.Now())
		}
		if gone := closed(orders, s.Now()); err == nil && len(gone) > 0 {
			err = policy.Forget(tx, p.ID, gone...)
		}
		return err
	}
	// With no orders nothing is written, which spares the disk.
	if len(orders) == 0 {
		err = s.store.View(check)
	} else {
		err = s.store.Update(check)
	}
	if err != nil {
		return err
	}
	if stopped && !s.watch.stopped[p.ID] {
		s.notices.post("A policy reached its daily stop", p.Terms.Summary()+". "+afterDailyStop(open, s.brakes.current().Paused))
	}
	s.watch.stopped[p.ID] = stopped
	for _, budget := range nearEnd {
		if !slices.Contains(s.watch.told[p.ID], budget) {
			s.notices.post("A budget is nearly used up", p.Terms.Summary()+": "+budget)
		}
	}
	s.watch.told[p.ID] = nearEnd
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
		text += " These can still be filled: " + listOrders(staying) + "."
	}
	return text
}

// ordersOf reads the orders that were made under the policies.
func (s *session) ordersOf(ctx context.Context, policyIDs ...string) ([]*order.Order, error) {
	var ids []order.ID
	err := s.store.View(func(tx *store.Tx) error {
		for _, id := range policyIDs {
			own, err := policy.Orders(tx, id)
			if err != nil {
				return err
			}
			ids = append(ids, orderIDs(own)...)
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	orders := make([]*order.Order, len(ids))
	_, err = s.node.Read(ctx, func(b *node.Batch) {
		for i, id := range ids {
			order.Read(b, id).Into(&orders[i])
		}
	})
	return orders, err
}

func fillable(orders []*order.Order, now time.Time) []*order.Order {
	return slices.DeleteFunc(slices.Clone(orders), func(o *order.Order) bool { return o.StatusAt(now) != order.Open })
}

func (s *session) safeguardAll() error {
	marks := map[string]uint64{}
	err := s.store.View(func(tx *store.Tx) error {
		return quoting.Scan(tx, store.Range{}, func(id string, mark uint64) (bool, error) {
			marks[id] = mark
			return true, nil
		})
	})
	for id, mark := range marks {
		err = errors.Join(err, s.safeguard(id, mark))
	}
	return err
}

// safeguard pauses a policy's recurring orders at its daily stop and just before it expires.
// After a pause or a revocation nothing is signed, and the owner has been told of them instead.
func (s *session) safeguard(policyID string, mark uint64) error {
	var p policy.Policy
	err := s.store.View(func(tx *store.Tx) (err error) {
		p, err = policy.Get(tx, "", policyID, s.Now())
		return err
	})
	if err != nil {
		return err
	}
	margin := min(expiryMargin, p.Terms.ExpiresAt.Sub(p.Terms.StartsAt)/10)
	due := s.watch.stopped[policyID] || !s.Now().Before(p.Terms.ExpiresAt.Add(-margin))
	switch paused := s.brakes.current().Paused; {
	case p.State == policy.Revoked:
	case paused && p.Ended():
		s.reportStandingOrders(policyID)
	case paused || !due:
		return nil
	default:
		if err := s.pauseRecurring(policyID); err != nil {
			s.notices.post("Recurring orders are still open", "They could not be paused yet. ChainWhisper keeps trying.")
			return err
		}
	}
	return s.store.Update(func(tx *store.Tx) error {
		if latest, _, err := quoting.Get(tx, policyID); err != nil || latest != mark {
			return err
		}
		return quoting.Delete(tx, policyID)
	})
}

func (s *session) pauseRecurring(policyID string) error {
	if slices.ContainsFunc(s.runner.Live(), func(op *runner.Operation) bool { return op.Safeguard }) {
		return errors.New("an earlier safeguard is still under way")
	}
	orders, err := s.ordersOf(s.ctx, policyID)
	if err != nil {
		return err
	}
	orders = slices.DeleteFunc(fillable(orders, s.Now()), func(o *order.Order) bool { return o.Recurring == nil })
	if err := s.updateOrders(s.ctx, orders, action.Pause, true); err != nil || len(orders) == 0 {
		return err
	}
	s.notices.post("Recurring orders paused", "As their policy provided: "+listOrders(orders)+".")
	return nil
}

func (s *session) authoriseSafeguard(ctx context.Context, run *runner.Run) error {
	d, err := s.prepare(ctx, run, nil, nil)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(d.Parts, func(part action.Part) bool { return !part.Effects.Exit }) {
		return fault.New(fault.EnvelopeInvalid, "a safeguard may only take orders off the market")
	}
	return run.Authorise(&d.Authorisation, nothing)
}

// reportStandingOrders tells the owner, in the background, which of the policies' orders can still be filled.
func (s *session) reportStandingOrders(policyIDs ...string) {
	if len(policyIDs) == 0 || s.Notify == nil {
		return
	}
	go func() {
		const title, advice = "Orders can still be filled", `Use "Pause and cancel my orders" to take them down.`
		orders, err := s.ordersOf(s.ctx, policyIDs...)
		if err != nil {
			s.notices.post(title, "The node did not say which of the policy's orders are open. "+advice)
		} else if orders = fillable(orders, s.Now()); len(orders) > 0 {
			s.notices.post(title, listOrders(orders)+". "+advice)
		}
	}()
}

func listOrders(orders []*order.Order) string {
	const most = 8
	var names []string
	for _, o := range orders[:min(most, len(orders))] {
		names = append(names, o.ID.Short())
	}
	if len(orders) > most {
		names = append(names, fmt.Sprintf("and %d more", len(orders)-most))
	}
	return strings.Join(names, ", ")
}
