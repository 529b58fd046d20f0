package signer

import (
	"errors"
	"log/slog"
	"strings"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/private"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// Record implements runner.Authority: whatever follows from an operation's end is stored with it.
func (s *session) Record(tx *store.Tx, op *runner.Operation) error {
	if isDenial(op) && len(op.Transactions) > 0 {
		op.Fault = op.Fault.Recoded(fault.WriteUnavailable)
	}
	var completed []action.Outcome
	for i, result := range op.Results {
		if result.Outcome == nil {
			continue
		}
		if len(completed) == i {
			completed = append(completed, *result.Outcome)
		}
		if err := s.recordPart(tx, op, op.Parts()[i], *result.Outcome); err != nil {
			return err
		}
	}
	if op.PolicyID != "" {
		if err := policy.Finish(tx, op.Hash, completed); err != nil {
			return err
		}
	}
	return errors.Join(s.recordTerms(tx, op), s.audit.Operation(tx, op))
}

func isDenial(op *runner.Operation) bool {
	return op.Fault != nil && strings.HasPrefix(string(op.Fault.Code), autonomyPrefix)
}

const worseThanAuthorised = "A result was worse than what had been authorised."

func (s *session) recordPart(tx *store.Tx, op *runner.Operation, part action.Part, outcome action.Outcome) error {
	e := part.Effects
	var errs []error
	if outcome.Shortfall != "" {
		// The marker goes down before the operation ends, so that no crash or race can skip the pause.
		s.brakes.add(held{Paused: true, Reason: worseThanAuthorised})
		errs = append(errs, halt.Set(s.brakes.directory, halt.Pause))
		op.Notes = append(op.Notes[:len(op.Notes):len(op.Notes)], owner.Sentence(outcome.Shortfall)+" Autonomy is paused.")
	}
	if !part.Secret.IsZero() && !outcome.Opened.IsZero() {
		errs = append(errs, private.Keep(tx, outcome.Opened, private.Kept{Secret: part.Secret, Operation: op.Hash, Agent: op.Agent}))
	}
	if op.PolicyID != "" && e.Recurring && e.Kind != action.Fill && !e.Exit {
		errs = append(errs, watchRecurring(tx, op.PolicyID))
	}
	if e.Kind == action.Edit && e.Recurring && len(e.Spends) > 0 {
		errs = append(errs, policy.NoteTopUp(tx, op.PolicyID, e.Order))
	}
	switch e.Kind {
	case action.Fill:
		// A maker who paid short stays a stranger.
		errs = append(errs, counterparties.Put(tx, s.blinded(e.Counterparty[:]), outcome.Shortfall == ""))
	case action.Onboard:
		err := s.private.FinishOnboarding(tx, op.Transactions[len(op.Transactions)-1].Mined.Receipt.Logs)
		if errors.Is(err, private.ErrNoShares) {
			op.Status, op.Fault, err = runner.Failed, private.ErrNoShares, nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Changed implements runner.Authority.
func (s *session) Changed(op *runner.Operation) {
	defer s.changes.announce()
	onScreen := s.tickets.report(op)
	if !op.Ended() {
		return
	}
	if op.PolicyID != "" {
		s.watch.touch(op.PolicyID)
	}
	if worse := shortfall(op); worse != "" {
		s.notices.post("Check a trade", op.Summary+": "+worse+". Autonomy is paused.")
		if err := s.engage(halt.Pause, worseThanAuthorised); err != nil {
			slog.Error("cannot store a pause", "error", err)
		}
	}
	switch {
	case op.Agent == "" || op.Status == runner.Declined:
	case isDenial(op):
		s.notices.post("A policy denied an action", op.Summary+": "+inWords(op.Fault.Code))
	case op.Fault != nil:
		s.notices.post("An action did not complete", op.Summary+": "+inWords(op.Fault.Code))
	case op.PolicyID != "":
		s.notices.post("An agent traded under a policy", op.Summary)
	case !onScreen:
		s.notices.post("An action completed", op.Summary)
	}
}
