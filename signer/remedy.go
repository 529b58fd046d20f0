package signer

import (
	"context"
	"fmt"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// Remedy implements owner.Controls.
func (s *Signer) Remedy(ctx context.Context, operationID string, remedy owner.Remedy) error {
	return s.with(func(s *session) error {
		op, err := s.runner.Get(operationID)
		if err != nil {
			return err
		}
		if op == nil {
			return fault.New(fault.OperationNotFound, "there is no such operation")
		}
		switch remedy {
		case owner.Discard:
			return s.discard(ctx, op)
		case owner.SpeedUp, owner.CancelTransaction:
			return s.replace(ctx, op, remedy)
		case owner.ClearAllowance:
			return s.clearAllowances(ctx, op)
		}
		s.runner.Recheck(op.ID)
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

func (s *session) discard(ctx context.Context, op *runner.Operation) error {
	const note = "Nothing more is signed for it. Steps that have already been mined stand."
	if err := s.confirm(ctx, "", remedyReview("Discard this operation?", owner.Discard, op, note)); err != nil {
		return err
	}
	return s.runner.Discard(op.ID, op.Hash)
}

func (s *session) replace(ctx context.Context, op *runner.Operation, remedy owner.Remedy) error {
	quote, err := s.runner.QuoteReplacement(ctx, op.ID, remedy == owner.CancelTransaction)
	if err != nil {
		return err
	}
	title, note := "Speed up this transaction?", "It is sent again on the same terms, with a higher network fee. Only one of the two can go through."
	if quote.Cancels {
		title, note = "Cancel this transaction?", "An empty transfer to yourself races it. If the original is mined first, it stands."
	}
	fee := owner.Row{Label: "Network fee", Value: "at most " + manifest.COTI().Glance(quote.MaxFee), Exact: manifest.COTI().Exact(quote.MaxFee)}
	content := remedyReview(title, remedy, op, note, fee)
	content.Technical = append(content.Technical, owner.Row{Label: "Nonce", Value: fmt.Sprint(quote.Nonce)})
	if err := s.confirm(ctx, "", content); err != nil {
		return err
	}
	if err := s.runner.Replace(ctx, op.ID, quote); err != nil {
		return err
	}
	return s.ownerDid(op.Agent, fmt.Sprintf("replaced the transaction with nonce %d: %s", quote.Nonce, remedy), nothing)
}

func (s *session) clearAllowances(ctx context.Context, op *runner.Operation) error {
	var intents []action.Intent
	err := s.store.View(func(tx *store.Tx) error {
		leftovers, err := runner.Leftovers(tx)
		for _, leftover := range leftovers {
			if leftover.OperationID == op.ID {
				intents = append(intents, action.NewClearAllowance(s.key.Address(), leftover.Asset, leftover.Spender))
			}
		}
		return err
	})
	if err != nil || len(intents) == 0 {
		return err
	}
	return s.perform(ctx, s.ownOperation(intents))
}
