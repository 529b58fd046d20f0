package runner

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/store"
)

// Replacement is another transaction at the nonce of a stuck one: the same call at a
// higher price, or an empty transfer that cancels it. Only the owner can ask for one.
type Replacement struct {
	Nonce    uint64
	Cancels  bool
	GasPrice *big.Int
	// MaxFee is the most that it can cost, in wei.
	MaxFee *big.Int
}

type replacement struct {
	Replacement
	done chan error
}

func errNotStuck() error {
	return fault.New(fault.OperationNotFound, "that transaction is no longer waiting to be mined")
}

// QuoteReplacement prices a replacement for the owner to review.
func (r *Runner) QuoteReplacement(ctx context.Context, id string, cancels bool) (Replacement, error) {
	run := r.running(id)
	if run == nil {
		return Replacement{}, errNotStuck()
	}
	op := run.Snapshot()
	t := op.Pending()
	if t == nil {
		return Replacement{}, errNotStuck()
	}
	var quoted *big.Int
	if err := r.Node.Ask(ctx, func(b *node.Batch) { node.GasPrice(b).Into(&quoted) }); err != nil {
		return Replacement{}, err
	}
	gas := op.Parts()[t.Part].Steps[t.Step].Gas
	if cancels {
		gas = params.TxGas
	}
	gasPrice := raise(slices.MaxFunc([]*big.Int{quoted, t.Newest().GasPrice}, (*big.Int).Cmp))
	return Replacement{t.Nonce, cancels, gasPrice, gasCost(gas, gasPrice)}, checkCeilings(gas, gasPrice)
}

// Replace signs and sends what the owner approved. Whichever attempt is mined settles the step.
func (r *Runner) Replace(ctx context.Context, id string, approved Replacement) error {
	run := r.running(id)
	if run == nil {
		return errNotStuck()
	}
	request := replacement{approved, make(chan error, 1)}
	select {
	case run.replacements <- request:
		return <-request.done
	case <-run.done:
		return errNotStuck()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (run *Run) replace(approved Replacement) error {
	r, next := run.runner, run.Op.snapshot()
	t := next.Pending()
	if t.Nonce != approved.Nonce {
		return errNotStuck()
	}
	r.signing.Lock()
	defer r.signing.Unlock()
	attempt, err := run.signReplacement(*t, approved)
	if err != nil {
		return err
	}
	t.Attempts = append(slices.Clone(t.Attempts), attempt)
	if err := r.Store.Update(func(tx *store.Tx) error { return saveSigned(tx, next) }); err != nil {
		return err
	}
	run.Op = next
	run.Publish(Broadcasting)
	return nil
}

func (run *Run) signReplacement(t Transaction, approved Replacement) (Attempt, error) {
	r := run.runner
	if approved.Cancels {
		attempt, err := r.signWithinCeilings(&types.LegacyTx{Nonce: t.Nonce, To: new(r.Key.Address()), Gas: params.TxGas, GasPrice: approved.GasPrice})
		attempt.Cancels = true
		return attempt, err
	}
	var first types.Transaction
	if err := first.UnmarshalBinary(t.Attempts[0].Raw); err != nil {
		return Attempt{}, err
	}
	return r.signChecked(run.Op.Parts(), action.Position{Part: t.Part, Step: t.Step}, &types.LegacyTx{
		Nonce: t.Nonce, To: first.To(), Value: first.Value(), Data: first.Data(), Gas: first.Gas(), GasPrice: approved.GasPrice,
	})
}
