package authority

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/session"
	"chainwhisper/signer/store"
)

// cancellingAll is set from the owner's yes until no order is left, so that it outlasts a restart.
const cancellingAll = store.Table[bool]("cancelling-all")

const (
	// cancelTries is how often one order is tried before cancelling everything gives up on it.
	cancelTries = 3
	// listedOrders is how many orders the review lists one by one.
	listedOrders = 100
	surveyAgain  = 500 * time.Millisecond
)

// offers reports whether an authorised operation leaves something for others to fill.
func offers(op *runner.Operation) bool {
	return slices.ContainsFunc(op.Parts(), func(part action.Part) bool {
		return part.Effects.Opens || slices.ContainsFunc(part.Effects.Trades, func(t action.Trade) bool { return t.Standing })
	})
}

func refuseWhileCancelling(tx *store.Tx, op *runner.Operation) error {
	if cancelling, _, err := cancellingAll.Get(tx, store.Only); err != nil || !cancelling || !offers(op) {
		return err
	}
	return errCancellingAll
}

var errCancellingAll = fault.New(fault.OperationDiscarded, "the owner is cancelling all orders").Then("Do not make new orders unless the owner wants it.")

// inTheWay reports an operation that would add an order, or that is stuck for good and may hold up one that is being called back.
func inTheWay(op *runner.Operation) bool { return offers(op) || op.Delay.NeedsOwner && !op.Approved }

// survey is what stands between the wallet and having no order.
type survey struct {
	ledger.Funded
	// underWay has the operations that may yet add an order, or that are already cancelling some.
	underWay []*runner.Operation
	// behind is set when the reading may miss something that the wallet has done.
	behind bool
}

func (s survey) clear() bool { return len(s.Orders)+len(s.underWay) == 0 && !s.behind }

// survey looks at the operations before and after the chain, so that an order is seen either on its way or there.
func (a *Authority) survey(ctx context.Context) (s survey, err error) {
	before := a.Runner.Live()
	var settled func(node.Head) bool
	s.Funded, err = ledger.ReadFunded(ctx, a.Node, a.Key.Address(), func(b *node.Batch) { settled = a.Runner.Settled(b) })
	s.behind = err == nil && !settled(s.Head)
	s.underWay = slices.DeleteFunc(append(before, a.Runner.Live()...), func(op *runner.Operation) bool { return !op.Approved && !offers(op) })
	return s, err
}

// CancelAll asks the owner once, and then cancels until the chain shows no order left, those that were on their way included.
func (a *Authority) CancelAll(ctx context.Context) error {
	// If the node does not say which orders there are, the owner's yes still covers them all.
	s, err := a.survey(ctx)
	if err == nil && s.clear() {
		if len(s.Unverified) == 0 {
			a.Notices.Post("No orders to cancel", "Autonomy is paused, and the wallet has no open order.")
		}
		return a.reportLeft(s, nil)
	}
	ticket, err := a.Approvals.Ask(ctx, owner.Question{By: actor.TheOwner, Exit: true, Content: a.reviewAll(ctx, s)})
	if err != nil {
		return err
	}
	progress := owner.Progress{Done: true, Text: "Done. The wallet has no open order."}
	if err = a.cancelUntilClear(ticket); err != nil {
		progress.Failed, progress.Text = true, owner.Sentence(fault.From(err).Message)
	}
	ticket.Report(progress)
	return err
}

// reviewAll shows what comes back from the orders as they are now. Some that cannot be read do not keep the rest from being shown.
func (a *Authority) reviewAll(ctx context.Context, s survey) owner.Content {
	var all *draft
	for _, op := range a.Updates(actor.TheOwner, s.Orders, action.Cancel) {
		d, err := a.gather(ctx, op)
		switch {
		case err != nil || a.build(ctx, d, nil) != nil:
		case all == nil:
			all = d
		default:
			all.Parts = append(all.Parts, d.Parts...)
		}
	}
	content := owner.Content{Title: "Take all orders off the market", Button: "Cancel all orders"}
	if all != nil {
		content = a.review(all, "")
		// With more orders than that, the totals come first and say enough.
		content.Sections = content.Sections[:min(len(content.Sections), 1+listedOrders)]
		content.Technical = content.Technical[:min(len(content.Technical), 3*listedOrders)]
	}
	content.Notes = append(content.Notes, "This cancels every order of the wallet, also one that is not listed here or is still on its way.")
	return content
}

func (a *Authority) resumeCancelling() {
	if cancelling, _ := cancellingAll.Read(a.Store, store.Only); cancelling {
		_ = a.cancelUntilClear(nil) // It tells the owner itself.
	}
}

// cancelUntilClear needs the owner's yes. If the wallet is locked first, it goes on at the next unlock.
func (a *Authority) cancelUntilClear(ticket *owner.Ticket) error {
	a.cancelling.Lock()
	defer a.cancelling.Unlock()
	if err := a.OwnerDid("began to cancel all orders", func(tx *store.Tx) error { return cancellingAll.Put(tx, store.Only, true) }); err != nil {
		return err
	}
	a.Runner.Abort(errCancellingAll, offers)
	s, failure := a.cancelInPasses(ticket)
	if a.Lifetime.Err() != nil {
		return session.ErrLocked
	}
	return errors.Join(a.reportLeft(s, failure), a.Store.Update(func(tx *store.Tx) error { return cancellingAll.Delete(tx, store.Only) }))
}

// cancelInPasses surveys again whenever an operation ends. It returns the last survey, and why orders are left if they are.
func (a *Authority) cancelInPasses(ticket *owner.Ticket) (s survey, failure error) {
	tries, most, began := map[order.ID]int{}, 0, time.Now()
	for a.Lifetime.Err() == nil {
		var err error
		if s, err = a.survey(a.Lifetime); err != nil {
			ticket.Report(owner.Progress{Text: "The node does not say which orders are open. Asking again…"})
			a.Sleep(surveyAgain)
			continue
		}
		untried := slices.DeleteFunc(slices.Clone(s.Orders), func(o *order.Order) bool {
			return s.behind && tries[o.ID] > 0 || tries[o.ID] >= cancelTries || ActsOn(s.underWay, o.ID)
		})
		for _, op := range a.Updates(actor.TheOwner, untried, action.Cancel) {
			op.Approved = true
			// A signer that is closing, or whose disk is full, tries again later.
			if op, err = a.Runner.Submit(op); err != nil {
				s.behind = true
				continue
			}
			s.underWay = append(s.underWay, op)
			for _, in := range op.Intents {
				tries[in.OrderID()]++
			}
		}
		if len(s.underWay) == 0 && !s.behind {
			return s, failure
		}
		most = max(most, len(s.Orders))
		progress := owner.Progress{Step: most - len(s.Orders), Steps: most, Text: "Cancelling. " + owner.Count(len(s.Orders), "order") + " left…"}
		for _, op := range a.awaitAny(s.underWay, ticket, progress) {
			if op.Approved && op.Status == runner.Declined {
				return s, op.Fault
			} else if op.Approved && op.Fault != nil {
				failure = op.Fault
			}
			// A node's outage, a gas price above the ceiling and a want of COTI may all pass.
			passing := fault.Is(failure, fault.ReprepareRequired) || fault.Is(failure, fault.SimulationFeeRejected) || fault.Is(failure, fault.FeeChanged)
			if op.Approved && op.Fault != nil && passing && time.Since(began) < envelope.Lifetime {
				clear(tries)
				a.Notices.Post("Orders are not cancelled yet", "ChainWhisper keeps trying for 15 minutes.")
				ticket.Report(owner.Progress{Text: owner.Sentence(op.Fault.Message) + " Trying again…"})
				a.Sleep(min(surveyAgain+time.Since(began)/4, 10*time.Second))
			}
		}
	}
	return s, failure
}

// ActsOn reports whether one of the operations is to leave an order.
func ActsOn(ops []*runner.Operation, id order.ID) bool {
	return slices.ContainsFunc(ops, func(op *runner.Operation) bool {
		return slices.ContainsFunc(op.Intents, func(in action.Intent) bool { return in.OrderID() == id && in.Leaves() })
	})
}

// awaitAny returns the operations that have ended, as soon as there is one. Meanwhile it shows the progress, or why there is none.
func (a *Authority) awaitAny(ops []*runner.Operation, ticket *owner.Ticket, progress owner.Progress) (ended []*runner.Operation) {
	const glance = 50 * time.Millisecond
	var shown owner.Progress
	if len(ops) == 0 {
		a.Sleep(surveyAgain)
	}
	for len(ops) > 0 && len(ended) == 0 && a.Sleep(glance) {
		a.Runner.Abort(errCancellingAll, inTheWay)
		next := progress
		for _, op := range ops {
			switch now, err := a.Runner.Get(op.ID); {
			case err != nil:
			case now.Ended():
				ended = append(ended, now)
			case now.Delay.Reason != "":
				next.Text = now.Delay.Reason
			}
		}
		if next != shown {
			shown = next
			ticket.Report(next)
		}
	}
	return ended
}

// reportLeft tells the owner of the orders that could not be cancelled, and returns that as an error.
func (a *Authority) reportLeft(s survey, failure error) error {
	left := s.Warnings()
	if len(s.Orders) > 0 {
		left = append(left, fmt.Sprintf("%s could not be cancelled (%s): %s.", owner.Count(len(s.Orders), "order"), review.ListOrders(s.Orders), fault.From(failure).Message))
	}
	if len(left) == 0 {
		return nil
	}
	a.Notices.Post("Some orders stay open", strings.Join(left, " "))
	return fault.New(fault.TransactionFailed, "%s", strings.Join(left, " "))
}
