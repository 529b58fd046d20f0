package signer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/store"
)

const (
	watchTick = time.Second
	// Policies are marked to market this often, and after each of their operations.
	revalueEvery = 20 * time.Second
	retryAfter   = 10 * time.Second
)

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
	for delay := time.Duration(0); s.sleep(delay); {
		delay = watchTick
		err := errors.Join(s.syncBrakes(), s.expire())
		if err == nil {
			err = s.revalue()
		}
		if err = errors.Join(err, s.safeguardAll()); err != nil && s.ctx.Err() == nil {
			slog.Warn("watching the policies", "error", err)
			delay = retryAfter
		}
	}
}

// expire stores the end of each policy whose time has passed, so that no clock can bring it back.
func (s *session) expire() error {
	var unended []policy.Policy
	err := s.store.View(func(tx *store.Tx) (err error) {
		unended, err = policy.Current(tx, "", time.Time{}) // At the start of time, only a stored end counts.
		return err
	})
	if err != nil || !slices.ContainsFunc(unended, func(p policy.Policy) bool { return !s.Now().Before(p.Terms.ExpiresAt) }) {
		return err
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

func (s *session) revalue() error {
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
	return err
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
