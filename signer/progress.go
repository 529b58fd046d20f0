package signer

import (
	"strings"
	"sync"

	"chainwhisper/runtime/action"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
)

// tickets ties approved reviews to their operations, so that each shows its progress.
type tickets struct {
	mu   sync.Mutex
	open map[string]*owner.Ticket
}

func (t *tickets) keep(operationID string, ticket *owner.Ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[string]*owner.Ticket{}
	}
	t.open[operationID] = ticket
}

// report shows the operation's progress, and says whether it has a review to show it in.
func (t *tickets) report(op *runner.Operation) (shown bool) {
	t.mu.Lock()
	ticket := t.open[op.ID]
	if op.Ended() {
		delete(t.open, op.ID)
	}
	t.mu.Unlock()
	ticket.Report(progress(op))
	return ticket != nil
}

var stepNames = map[action.Role]string{action.Reset: "the allowance reset", action.Approve: "the token approval", action.Call: "the transaction"}

func progress(op *runner.Operation) owner.Progress {
	p := owner.Progress{Step: len(op.Transactions), Steps: op.Steps(), Done: op.Ended(), Text: "Checking the chain and signing…"}
	switch t := op.Pending(); {
	case op.Ended() && op.Fault != nil:
		p.Failed, p.Text = true, owner.Sentence(op.Fault.Message)
	case op.Ended() && shortfall(op) != "":
		p.Failed, p.Text = true, owner.Sentence(shortfall(op))+" Autonomy is paused."+received(op)
	case op.Ended():
		p.Text = "Done." + received(op)
	case t != nil && op.Status == runner.Uncertain:
		p.Step, p.Text = p.Step-1, "The node has not confirmed that it has the transaction. Sending it again…"
	case t != nil:
		p.Step, p.Text = p.Step-1, "Waiting for "+stepNames[op.Parts()[t.Part].Steps[t.Step].Role]+" to be mined…"
	}
	return p
}

// shortfall says how the first part that fell short did so, or is "".
func shortfall(op *runner.Operation) string {
	for _, result := range op.Results {
		if result.Outcome != nil && result.Outcome.Shortfall != "" {
			return result.Outcome.Shortfall
		}
	}
	return ""
}

func received(op *runner.Operation) string {
	if len(op.Results) != 1 {
		return ""
	}
	var amounts []string
	for _, leg := range op.Results[0].Outcome.Received {
		if leg.Amount != nil {
			amounts = append(amounts, leg.Asset.Glance(leg.Amount))
		}
	}
	if len(amounts) == 0 {
		return ""
	}
	return " You received " + strings.Join(amounts, " and ") + "."
}
