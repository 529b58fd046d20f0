package review

import (
	"fmt"
	"strings"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
)

var stepNames = map[action.Role]string{action.Reset: "the allowance reset", action.Approve: "the token approval", action.Call: "the transaction"}

// Progress says how far an approved operation has come.
func Progress(op *runner.Operation) owner.Progress {
	pending := op.Pending()
	p := owner.Progress{Step: len(op.Transactions) - len(pending), Steps: op.Steps(), Done: op.Ended(), Text: "Checking the chain and signing…"}
	switch {
	case op.Ended() && op.Fault != nil:
		p.Failed, p.Text = true, owner.Sentence(op.Fault.Message)
	case op.Ended() && op.Shortfall() != "":
		p.Failed, p.Text = true, owner.Sentence(op.Shortfall())+" Autonomy is paused."+received(op)
	case op.Ended():
		p.Text = "Done." + received(op)
	case len(pending) == 0:
	case op.Delay.Reason != "":
		p.Text = op.Delay.Reason
	case op.Status == runner.Uncertain:
		p.Text = "The node has not confirmed that it has the transaction. Sending it again…"
	case len(pending) > 1:
		p.Text = fmt.Sprintf("Waiting for %d transactions to be mined…", len(pending))
	default:
		p.Text = "Waiting for " + stepNames[op.Step(pending[0].Position).Role] + " to be mined…"
	}
	return p
}

func received(op *runner.Operation) string {
	if len(op.Results) != 1 || !op.AnyRan() {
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

// Ending returns the notice for an operation that has ended, if one is due. onScreen says whether its review shows the end.
func Ending(op *runner.Operation, onScreen bool) (notice owner.Notice, due bool) {
	notice.Body = op.Summary
	var code string
	var denied bool
	if op.Fault != nil {
		// A fault's message may hold a private amount, so only its code is told.
		code, denied = strings.CutPrefix(string(op.Fault.Code), fault.DenialPrefix)
		notice.Body += ": " + strings.ToLower(strings.ReplaceAll(code, "_", " ")) + "."
	}
	switch by := op.By.Kind; {
	case op.Shortfall() != "":
		notice = owner.Notice{Title: "Check a trade", Body: op.Summary + ": " + op.Shortfall() + ". Autonomy is paused."}
	case by == actor.Safeguard && op.Fault != nil:
		notice = owner.Notice{Title: "Recurring orders are still open", Body: "They could not be paused yet. ChainWhisper keeps trying."}
	case by == actor.Safeguard:
		var paused []*order.Order
		for _, part := range op.Parts() {
			paused = append(paused, part.Order)
		}
		notice = owner.Notice{Title: "Recurring orders paused", Body: "As their policy provided: " + ListOrders(paused) + "."}
	case by == actor.Owner || op.Status == runner.Declined:
	case denied:
		notice.Title = "A policy denied an action"
	case op.Fault != nil:
		notice.Title = "An action did not complete"
	case by == actor.Policy:
		notice.Title = "An agent traded under a policy"
	case !onScreen:
		notice.Title = "An action completed"
	}
	return notice, notice.Title != ""
}

// ListOrders names the first few orders.
func ListOrders(orders []*order.Order) string {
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
