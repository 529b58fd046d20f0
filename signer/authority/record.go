package authority

import (
	"errors"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/private"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// Record implements runner.Authority: whatever follows from an operation's end is stored with it.
func (a *Authority) Record(tx *store.Tx, op *runner.Operation) error {
	// A denial promises that nothing was signed.
	if op.Fault != nil && policy.IsDenial(op.Fault) && len(op.Transactions) > 0 {
		op.Fault = op.Fault.Recoded(fault.WriteUnavailable)
	}
	var errs []error
	for i, outcome := range op.Outcomes() {
		if outcome != nil {
			errs = append(errs, a.recordPart(tx, op, op.Parts()[i], *outcome))
		}
	}
	if op.By.Kind == actor.Policy {
		errs = append(errs, policy.Finish(tx, op.Hash, policy.Ending{Signed: len(op.Transactions) > 0, CalledBack: op.CalledBack(), Outcomes: op.Outcomes()}))
	}
	return errors.Join(append(errs, a.recordTerms(tx, op), a.Audit.Operation(tx, op))...)
}

func (a *Authority) recordPart(tx *store.Tx, op *runner.Operation, part action.Part, outcome action.Outcome) error {
	e := part.Effects
	var errs []error
	if outcome.Shortfall != "" {
		// The marker goes down before the operation ends, so that no crash or race can skip the pause.
		errs = append(errs, a.Halt.Mark(halt.Pause, "A result was worse than what had been authorised."))
		op.Note(owner.Sentence(outcome.Shortfall) + " Autonomy is paused.")
	}
	if !part.Secret.IsZero() && !outcome.Opened.IsZero() {
		errs = append(errs, private.Keep(tx, outcome.Opened, private.Kept{Secret: part.Secret, Operation: op.Hash, Agent: op.By.Agent}))
	}
	if op.By.Kind == actor.Policy && e.Recurring && !e.Kind.Has(action.Takes) && !e.Exit {
		errs = append(errs, policy.NoteQuoting(tx, op.By.PolicyID))
	}
	if e.Kind.Has(action.Edits) && e.Recurring && len(e.Spends) > 0 {
		errs = append(errs, policy.NoteTopUp(tx, op.By, e.Order))
	}
	switch {
	case e.Kind.Has(action.Takes):
		// A maker who paid short stays a stranger.
		errs = append(errs, counterparties.Put(tx, a.Blinded(e.Counterparty[:]), outcome.Shortfall == ""))
	case e.Kind == action.Onboard:
		err := a.Private.FinishOnboarding(tx, op.Transactions[0].Mined.Receipt.Logs)
		if errors.Is(err, private.ErrNoShares) {
			op.Status, op.Fault, err = runner.Failed, private.ErrNoShares, nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Reopen implements runner.Authority. The ids of the orders that the operation opened may now go to others.
func (a *Authority) Reopen(tx *store.Tx, op *runner.Operation, undone bool) error {
	var errs []error
	if undone {
		errs = append(errs, a.Halt.Mark(halt.Pause, "The chain undid a transaction that had been mined."))
		a.Notices.Post("The chain undid a transaction", op.Summary+". It is sent again only if it is still allowed. Autonomy is paused.")
	}
	// Orders that the owner had cancelled may be back, even under other ids.
	if undone && op.Approved {
		errs = append(errs, cancellingAll.Put(tx, store.Only, true))
		a.Chores.Go(func() { _ = a.cancelUntilClear(nil) }) // It tells the owner itself.
	}
	if !op.Ended() {
		return errors.Join(errs...)
	}
	for i, outcome := range op.Outcomes() {
		if outcome != nil && !op.Parts()[i].Secret.IsZero() {
			errs = append(errs, private.Forget(tx, outcome.Opened))
		}
	}
	if op.By.Kind == actor.Policy {
		errs = append(errs, policy.Reopen(tx, op.Hash))
	}
	return errors.Join(append(errs, a.Audit.Withdraw(tx, op, a.Now()))...)
}

// Changed implements runner.Authority.
func (a *Authority) Changed(op *runner.Operation) {
	defer a.Changes.Announce()
	ticket, onScreen := a.tickets.Load(op.ID)
	if onScreen {
		ticket.(*owner.Ticket).Report(review.Progress(op))
	}
	if !op.Ended() {
		if told, _ := a.delays.Swap(op.ID, op.Delay); op.Delay.Reason != "" && told != op.Delay {
			title := "A transaction is delayed"
			if op.Delay.NeedsOwner {
				title = "A transaction needs you"
			}
			a.Notices.Post(title, op.Summary+". "+op.Delay.Reason)
		}
		return
	}
	a.tickets.Delete(op.ID)
	a.delays.Delete(op.ID)
	if op.By.Kind == actor.Policy {
		a.Touch(op.By.PolicyID)
	}
	if notice, due := review.Ending(op, onScreen); due {
		a.Notices.Post(notice.Title, notice.Body)
	}
}
