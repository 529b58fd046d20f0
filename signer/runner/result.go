package runner

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
)

// work returns the authorised parts, and then those of the clearings.
func (op *Operation) work() []action.Part {
	parts := slices.Clip(op.Parts())
	for _, clearing := range op.Clearings {
		parts = append(parts, clearing.Part)
	}
	return parts
}

func (op *Operation) isClearing(part int) bool { return part >= len(op.Results) }

func (op *Operation) part(i int) action.Part {
	if op.isClearing(i) {
		return op.Clearings[i-len(op.Results)].Part
	}
	return op.Parts()[i]
}

func (op *Operation) result(part int) *Result {
	if op.isClearing(part) {
		return &op.Clearings[part-len(op.Results)].Result
	}
	return &op.Results[part]
}

// lowersRisk reports an exit or a clearing. Once signed, neither is called back because an authority has ended.
func (op *Operation) lowersRisk(part int) bool {
	return op.isClearing(part) || op.part(part).Effects.Exit
}

func (r Result) over() bool { return r != Result{} }

// transaction returns that of a step, or nil if it has not been signed.
func (op *Operation) transaction(at action.Position) *Transaction {
	for i := range op.Transactions {
		if op.Transactions[i].Position == at {
			return &op.Transactions[i]
		}
	}
	return nil
}

func (op *Operation) call(part int) *Transaction {
	return op.transaction(action.Position{Part: part, Step: len(op.part(part).Steps) - 1})
}

// ran reports whether the chain has carried a part out.
func (op *Operation) ran(part int) bool {
	t := op.call(part)
	return t != nil && t.succeeded()
}

// ready reports whether all that a step needs has succeeded.
func (op *Operation) ready(at action.Position) bool {
	return op.isClearing(at.Part) || !slices.ContainsFunc(action.Needs(op.Parts(), at), func(need action.Position) bool {
		t := op.transaction(need)
		return t == nil || !t.succeeded()
	})
}

// due returns the steps that can be signed now, exits first. The other calls keep the plan's
// order, so that none runs after an earlier one has been refused.
func (op *Operation) due() []action.Position {
	var exits, others []action.Position
	inOrder := true
	for p, part := range op.work() {
		for s, step := range part.Steps {
			at := action.Position{Part: p, Step: s}
			switch {
			case op.result(p).over() || op.transaction(at) != nil:
			case op.lowersRisk(p):
				exits = append(exits, at)
			case step.Role == action.Call:
				if inOrder = inOrder && op.ready(at); inOrder {
					others = append(others, at)
				}
			case op.ready(at):
				others = append(others, at)
			}
		}
	}
	return append(exits, others...)
}

// fail ends a part that has no result yet. Of the later ones only exits, and calls that are already out, go on.
func (op *Operation) fail(part int, err error) {
	if op.result(part).over() || op.excuse(part, err) {
		return
	}
	op.result(part).Fault = Coded(err)
	op.skipAfterFault()
}

func (op *Operation) skipAfterFault() {
	var reason *fault.Error
	for part, result := range op.Results {
		if reason = cmp.Or(reason, result.Fault); !op.lowersRisk(part) && !result.over() && op.call(part) == nil {
			op.Results[part].Skipped = reason
		}
	}
}

// excuse leaves out a clearing, or one of a batch of exits, if err says that it is no longer needed, and reports whether it did.
func (op *Operation) excuse(part int, err error) bool {
	if errors.Is(err, errUsedUp) {
		op.result(part).Overtaken = true
		return true
	}
	overtaken, ok := errors.AsType[action.Overtaken](err)
	if !ok || len(op.Results) == 1 || op.isClearing(part) || !action.OnlyExits(op.Parts()) {
		return false
	}
	op.Results[part] = Result{Overtaken: true}
	op.Note(overtaken.Error())
	return true
}

// Outcomes has one entry for each part, which is nil unless the part ran.
func (op *Operation) Outcomes() (outcomes []*action.Outcome) {
	for _, result := range op.Results {
		outcomes = append(outcomes, result.Outcome)
	}
	return outcomes
}

// AnyRan reports whether any part has an outcome.
func (op *Operation) AnyRan() bool {
	return slices.ContainsFunc(op.Results, func(r Result) bool { return r.Outcome != nil })
}

// CalledBack reports whether calls were signed, and the chain holds our cancellation in place of each.
func (op *Operation) CalledBack() (called bool) {
	for part := range op.Results {
		if t := op.call(part); t != nil {
			if called = t.Mined != nil && t.Attempt().Cancels; !called {
				break
			}
		}
	}
	return called
}

// Shortfall says how the first part that fell short did so, or is "".
func (op *Operation) Shortfall() string {
	for _, result := range op.Results {
		if result.Outcome != nil && result.Outcome.Shortfall != "" {
			return result.Outcome.Shortfall
		}
	}
	return ""
}

// firstFault returns why the operation did not do all that was asked, once every part is over.
func (op *Operation) firstFault() error {
	for _, result := range op.Results {
		if reason := cmp.Or(result.Fault, result.Skipped); reason != nil {
			return reason
		}
		if !result.over() {
			return fault.New(fault.TransactionFailed, "a part could not run, because a step that it needs did not succeed")
		}
	}
	if !op.AnyRan() {
		return fault.New(fault.StaleState, "every one of the orders had already left the market")
	}
	return nil
}

// endings maps the code that ended an operation to its status. Any other code is Failed.
var endings = map[fault.Code]Status{
	fault.ConfirmationDeclined:      Declined,
	fault.ConfirmationTimeout:       Declined,
	fault.OperationDiscarded:        Declined,
	fault.AgentNotAllowed:           Declined,
	fault.Stopped:                   Declined,
	fault.EnvelopeExpired:           NeedsReprepare,
	fault.StaleState:                NeedsReprepare,
	fault.FeeChanged:                NeedsReprepare,
	fault.ReprepareRequired:         NeedsReprepare,
	fault.ExactAllowance:            NeedsReprepare,
	fault.PrivacySetupRequired:      NeedsSetup,
	fault.PrivateTokenSetupRequired: NeedsSetup,
	fault.PrivateInputUnavailable:   NeedsPrivateInput,
}

// end gives the operation its final status.
func (op *Operation) end(err error, now time.Time) {
	op.FinishedAt, op.Status, op.Fault, op.Delay = now, Completed, nil, Delay{}
	if err == nil {
		return
	}
	op.Refuse(err)
	status, known := endings[op.Fault.Code]
	// Once a part has run, no status may suggest that planning it all again is safe.
	if !known || op.AnyRan() || status == NeedsPrivateInput && op.Authorisation != nil {
		status = Failed
	}
	op.Status = status
}

// Refuse gives the operation an error as its Fault and Detail.
func (op *Operation) Refuse(err error) {
	op.Fault, op.Detail = Coded(err), Detail{}
	if denial, ok := errors.AsType[*fault.Denial](err); ok {
		op.Detail.Limit = denial.Limit
	}
	for _, asset := range action.SetupAssets(err) {
		op.Detail.Assets = append(op.Detail.Assets, asset.Symbol)
	}
}

// Coded puts an error in the signer's codes: what the planner would refuse calls for a new plan.
func Coded(err error) *fault.Error {
	f := fault.From(err)
	switch f.Code {
	case fault.InvalidInput, fault.NotFound, fault.Unsupported, fault.Provider:
		f = f.Recoded(fault.ReprepareRequired)
	case fault.Internal:
		f = f.Recoded(fault.TransactionFailed)
	}
	if f.Next == "" && endings[f.Code] == NeedsReprepare {
		f = f.Then("Prepare the action again.")
	}
	return f
}
