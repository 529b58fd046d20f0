package command

import (
	"context"
	"fmt"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// Remedy implements owner.Controls.
func (c Commands) Remedy(ctx context.Context, operationID string, remedy owner.Remedy) error {
	return c.with(func(a *authority.Authority) error {
		op, err := a.Runner.Get(operationID)
		switch {
		case err != nil:
			return err
		case op == nil:
			return fault.New(fault.OperationNotFound, "there is no such operation")
		case remedy == owner.Discard:
			return discard(ctx, a, op)
		case remedy == owner.SpeedUp || remedy == owner.CancelTransaction:
			return replace(ctx, a, op, remedy)
		case remedy == owner.ClearAllowance:
			return clearAllowances(ctx, a, op)
		}
		a.Runner.Recheck(func(other *runner.Operation) bool { return other.ID == op.ID })
		return nil
	})
}

func remedyReview(title string, remedy owner.Remedy, op *runner.Operation, note string, rows ...owner.Row) owner.Content {
	return owner.Content{
		Title: title, Button: string(remedy), Notes: []string{note},
		Sections:  []owner.Section{{Main: []owner.Row{{Label: "Action", Value: op.Summary}}, Rows: rows}},
		Technical: []owner.Row{{Label: "Operation", Value: op.ID}, {Label: "Operation hash", Value: op.Hash.Hex()}},
	}
}

func discard(ctx context.Context, a *authority.Authority, op *runner.Operation) error {
	const note = "None of its remaining steps is signed. Those that have been mined stand, and an allowance that it leaves is cleared."
	if err := a.Approvals.Confirm(ctx, actor.TheOwner, remedyReview("Discard this operation?", owner.Discard, op, note)); err != nil {
		return err
	}
	return a.Runner.Discard(op.ID, op.Hash)
}

func replace(ctx context.Context, a *authority.Authority, op *runner.Operation, remedy owner.Remedy) error {
	quote, err := a.Runner.QuoteReplacement(ctx, op.ID, remedy == owner.CancelTransaction)
	if err != nil {
		return err
	}
	title, note := "Speed up this transaction?", "It is checked again, and sent on the same terms with a higher network fee. Only one of the two can go through."
	if quote.Cancels {
		title, note = "Cancel this transaction?", "An empty transfer to yourself races it. If the original is mined first, it stands."
	}
	if quote.Cancels && remedy == owner.SpeedUp {
		title = "Speed up its cancellation?"
	}
	fee := owner.Row{Label: "Network fee", Value: "at most " + manifest.COTI().Glance(quote.MaxFee), Exact: manifest.COTI().Exact(quote.MaxFee)}
	content := remedyReview(title, remedy, op, note, fee)
	content.Technical = append(content.Technical, owner.Row{Label: "Nonce", Value: fmt.Sprint(quote.Nonce)})
	if err := a.Approvals.Confirm(ctx, actor.TheOwner, content); err != nil {
		return err
	}
	if err := a.Runner.Replace(ctx, op.ID, quote); err != nil {
		return err
	}
	what := fmt.Sprintf("replaced the transaction with nonce %d: %s", quote.Nonce, remedy)
	return a.Change(audit.Event{By: audit.Owner, Agent: op.By.Agent, What: what}, nil)
}

func clearAllowances(ctx context.Context, a *authority.Authority, op *runner.Operation) error {
	leftovers, err := store.Query(a.Store, runner.Leftovers)
	if err != nil {
		return err
	}
	var intents []action.Intent
	for _, leftover := range leftovers {
		if leftover.OperationID == op.ID {
			intents = append(intents, action.NewClearAllowance(a.Key.Address(), leftover.Asset, leftover.Spender))
		}
	}
	return perform(ctx, a, intents...)
}
