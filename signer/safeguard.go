package signer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// A policy's recurring orders are paused this long before it expires, or in its last tenth if that is shorter.
const expiryMargin = 2 * time.Minute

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
	d, err := s.prepare(ctx, run, nil)
	if err != nil {
		return err
	}
	if !action.OnlyExits(d.Parts) {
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
