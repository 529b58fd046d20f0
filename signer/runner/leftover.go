package runner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/store"
)

// clearingTime is how long an operation waits for the node before it leaves an allowance to the owner.
const clearingTime = time.Minute

// leftovers holds the allowances that operations could not clear, by token and spender.
const leftovers = store.Table[Leftover]("leftovers")

// Clearing sets back to zero an allowance that the operation granted and did not use up.
type Clearing struct {
	Part action.Part `json:"part"`
	Result
}

// Leftover is an allowance that is probably still granted.
type Leftover struct {
	OperationID string `json:"operationId"`
	action.Allowance
}

// Leftovers lists them.
func Leftovers(tx *store.Tx) ([]Leftover, error) { return leftovers.List(tx, store.Range{}) }

// unspent reports whether the operation approved more of an allowance than its parts took.
func (op *Operation) unspent(a action.Allowance) bool {
	approved := slices.ContainsFunc(op.Transactions, func(t Transaction) bool {
		step := op.Step(t.Position)
		return t.succeeded() && step.Role == action.Approve && step.To == a.Asset.Address && op.part(t.Part).Uses(a)
	})
	for i, part := range op.Parts() {
		outcome := op.Results[i].Outcome
		if !part.Uses(a) || !approved && outcome == nil {
			continue
		}
		// A fill of a hidden order may pay less than it offered.
		inFull := func(paid action.Leg) bool {
			return paid.Asset.Is(a.Asset) && paid.Amount != nil && paid.Amount.Cmp(part.Spend(a.Asset)) >= 0
		}
		if outcome == nil || part.Spend(a.Asset).Sign() > 0 && !slices.ContainsFunc(outcome.Paid, inFull) {
			return true
		}
	}
	return false
}

// clearing returns the index of an allowance's clearing, or -1.
func (op *Operation) clearing(a action.Allowance) int {
	return slices.IndexFunc(op.Clearings, func(c Clearing) bool { return c.Part.Uses(a) })
}

// planClearings adds a clearing for each unspent allowance, once every part is over, and reports whether there was any.
func (run *Run) planClearings() (planned bool) {
	r, op := run.runner, run.op
	for _, part := range op.Parts() {
		for _, a := range part.Allowances() {
			if op.clearing(a) >= 0 || !op.unspent(a) {
				continue
			}
			intent := action.NewClearAllowance(r.Key.Address(), a.Asset, a.Spender)
			if parts, err := action.Build([]action.Intent{intent}, &action.Facts{}, r.Now(), &action.Private{Account: r.Account()}); err == nil {
				op.Clearings, planned = append(op.Clearings, Clearing{Part: parts[0]}), true
			}
		}
	}
	return planned
}

// errUsedUp excuses a clearing. An escrow may take a whole payment and give part of it back.
var errUsedUp = errors.New("the allowance is zero already")

func (r *Runner) requireGranted(b *node.Batch, a action.Allowance) {
	read := action.ReadAllowance(b, r.Key.Address(), a.Asset, a.Spender)
	b.After(func() error {
		reading, err := read.Get()
		if left, unreadable := reading.Open(r.Account().Key); unreadable == nil && left.Sign() == 0 {
			return errUsedUp
		}
		return err
	})
}

// recordAllowances tells the agent of each unspent allowance, and keeps those that are left for the owner.
func recordAllowances(tx *store.Tx, op *Operation) (err error) {
	for i, part := range op.Parts() {
		for _, a := range part.Allowances() {
			key, clearing := a.Asset.Symbol+"/"+string(a.Spender), op.clearing(a)
			switch {
			case clearing >= 0 && op.Clearings[clearing].Outcome != nil:
				op.Note(fmt.Sprintf("The unused %s allowance was set back to zero.", a.Asset))
				err = errors.Join(err, leftovers.Delete(tx, key))
			case op.unspent(a) && (clearing < 0 || !op.Clearings[clearing].Overtaken):
				op.Note(fmt.Sprintf("An unused %s allowance could not be cleared, and stays granted. The owner can clear it in the app.", a.Asset))
				err = errors.Join(err, leftovers.Put(tx, key, Leftover{op.ID, a}))
			case op.ran(i):
				err = errors.Join(err, leftovers.Delete(tx, key))
			}
		}
	}
	return err
}
