package audit

import (
	"errors"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/price"
	"chainwhisper/runtime/receipt"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
)

// ending is what every receipt says. Of a fault it keeps only the code and the limit's name,
// since the words may quote a private amount or a budget.
func ending(op *runner.Operation) receipt.Operation {
	o := receipt.Operation{
		OperationID: op.ID, Status: string(op.Status),
		PolicyID: owner.Plain(op.By.PolicyID, maxText), Limit: owner.Plain(op.Detail.Name, maxText),
	}
	if op.Fault != nil {
		o.ErrorCode = op.Fault.Code
	}
	if slices.ContainsFunc(op.Intents, func(in action.Intent) bool { return in.Kind.Has(action.Messages) }) {
		o.OperationID = "" // A message's id is a hash of its text.
	}
	for _, t := range op.Transactions {
		o.Transactions = append(o.Transactions, transaction(op, t))
	}
	return o
}

func abridged(op *runner.Operation) receipt.Operation {
	o := ending(op)
	o.Abridged = true
	return o
}

func full(op *runner.Operation) (o receipt.Operation, err error) {
	// A refused plan may hold anything at all, and must still be able to end.
	defer func() {
		if recover() != nil {
			err = errors.New("the operation's content is malformed")
		}
	}()
	o = ending(op)
	a := op.Authorisation
	if a == nil {
		for _, in := range op.Intents {
			err = errors.Join(err, o.Ask(in))
		}
		return o, err
	}
	if err := o.Authorise(receipt.Authorisation{By: authoriser(op), At: a.At, BuiltAt: a.BuiltAt, Recipes: a.Recipes}, a.Facts, a.Parts); err != nil {
		return o, err
	}
	prices := price.NewSnapshot(a.BuiltAt, a.Quotes...)
	for i, result := range op.Results {
		if o.Parts[i].Overtaken = result.Overtaken; result.Fault != nil {
			o.Parts[i].ErrorCode = result.Fault.Code
		}
		if result.Outcome != nil {
			o.Parts[i].Settle(*result.Outcome, prices)
		}
	}
	o.Total()
	return o, nil
}

func authoriser(op *runner.Operation) receipt.Actor {
	switch op.By.Kind {
	case actor.Safeguard:
		return receipt.BySafeguard
	case actor.Policy:
		return receipt.ByPolicy
	}
	return receipt.ByOwner
}

func transaction(op *runner.Operation, t runner.Transaction) receipt.Transaction {
	attempt := t.Attempt()
	sent := receipt.Transaction{Part: t.Part, Step: t.Step, Hash: attempt.Hash, Nonce: t.Nonce, Fate: receipt.Lost, GasPrice: attempt.GasPrice.String()}
	if clearing := t.Part - len(op.Parts()); clearing >= 0 {
		sent.Part, sent.Clears = 0, &op.Clearings[clearing].Part.Allowances()[0]
	}
	switch {
	case t.Mined == nil:
		return sent
	case attempt.Cancels:
		sent.Fate = receipt.Cancelled
	case t.Mined.Done:
		sent.Fate = receipt.Succeeded
	default:
		sent.Fate = receipt.Reverted
	}
	sent.Block, sent.GasUsed = t.Mined.Block, t.Mined.GasUsed
	return sent
}
