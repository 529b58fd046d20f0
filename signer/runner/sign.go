package runner

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/core/types"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/store"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// reading is what one batch says just before a signature.
type reading struct {
	step              action.Step
	gasPrice, balance *big.Int
	mined, pending    uint64
}

// signStep signs one step and stores it. While the node fails or lags it keeps trying,
// until the operation's deadline.
func (run *Run) signStep(part, step int) error {
	run.Publish(Signing)
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		if err := run.mayContinue(run.runner.Now()); err != nil {
			return err
		}
		read, err := run.read(part, step)
		if err == nil {
			return run.sign(part, step, read)
		}
		if !fault.Is(err, fault.Provider) {
			return err
		}
		if err := run.sleep(run.ctx, delay); err != nil {
			return err
		}
	}
}

// read attests, checks for drift, simulates, and reads the nonce and the gas price, all at one block.
func (run *Run) read(index, step int) (read reading, err error) {
	r, part := run.runner, run.Op.Parts()[index]
	wallet := r.Key.Address()
	// A Portal call is quoted again, and only the new quote can be simulated.
	requoted := part.Effects.Route != nil && part.Steps[step].Role == action.Call
	var gas uint64
	head, err := r.Node.Read(run.ctx, func(b *node.Batch) {
		action.Recheck(b, r.Manifest, run.Op.Parts(), action.Position{Part: index, Step: step}, func(i int) bool { return i < index }, r.PrivacyKey()).Into(&read.step)
		node.GasPrice(b).Into(&read.gasPrice)
		node.Balance(b, wallet).Into(&read.balance)
		node.MinedNonce(b, wallet).Into(&read.mined)
		node.PendingNonce(b, wallet).Into(&read.pending)
		if !requoted {
			action.Simulate(b, wallet, part.Steps[step]).Into(&gas)
		}
	})
	if n := len(run.Op.Transactions); n > 0 {
		if last := run.Op.Transactions[n-1].Mined; last != nil && head.Number < last.Block {
			return read, fault.New(fault.Provider, "the node has not caught up with the last step")
		}
	}
	if err == nil && requoted {
		err = r.Node.Ask(run.ctx, func(b *node.Batch) { action.Simulate(b, wallet, read.step).Into(&gas) })
	}
	return read, err
}

// sign takes the next nonce, signs and stores the bytes, all inside the signing lock.
func (run *Run) sign(part, step int, read reading) error {
	r := run.runner
	gasPrice, err := bid(read.gasPrice, run.Op.Authorisation.GasPrice)
	if err != nil {
		return err
	}
	r.signing.Lock()
	defer r.signing.Unlock()
	cost := new(big.Int).Add(read.step.Value, gasCost(read.step.Gas, gasPrice))
	if err := r.checkFunds(read, cost); err != nil {
		return err
	}
	next := run.Op.snapshot()
	next.Status, next.Authorisation = Broadcasting, run.Op.Authorisation.with(part, step, read.step)
	err = r.Store.Update(func(tx *store.Tx) error {
		nonce, err := NextNonce(tx)
		if err != nil {
			return err
		}
		// The node's count may be stale, and ours misses what another program has sent.
		nonce = max(nonce, read.mined, read.pending)
		if err := run.permit(tx); err != nil {
			return err
		}
		attempt, err := r.signChecked(next.Parts(), action.Position{Part: part, Step: step}, &types.LegacyTx{
			Nonce: nonce, To: &read.step.To, Value: read.step.Value, Data: read.step.Data, Gas: read.step.Gas, GasPrice: gasPrice,
		})
		if err != nil {
			return err
		}
		// Bytes signed as a policy or the plan expired are dropped here, unsent.
		if err := run.permit(tx); err != nil {
			return err
		}
		next.Transactions = append(next.Transactions, Transaction{Part: part, Step: step, Nonce: nonce, Attempts: []Attempt{attempt}})
		return saveSigned(tx, next)
	})
	if err != nil {
		return err
	}
	run.Op = next
	r.committed[next.Pending().Nonce] = cost
	run.Publish(Broadcasting)
	return nil
}

func (run *Run) permit(tx *store.Tx) error {
	now := run.runner.Now()
	if err := run.mayContinue(now); err != nil {
		return err
	}
	return run.runner.Authority.Permit(tx, run.Op, now)
}

// checkFunds refuses a transaction that the node would never take, since its nonce would
// then hold up every later one.
func (r *Runner) checkFunds(read reading, cost *big.Int) error {
	needed := new(big.Int).Set(cost)
	for nonce, other := range r.committed {
		if nonce >= read.mined {
			needed.Add(needed, other)
		} else if nonce+maxLive < read.mined {
			delete(r.committed, nonce)
		}
	}
	if read.balance.Cmp(needed) >= 0 {
		return nil
	}
	native := manifest.COTI()
	return fault.New(fault.ReprepareRequired, "the wallet has %s, and needs %s with the network fee", native.Glance(read.balance), native.Glance(needed)).
		Then("Use a smaller amount, or ask the owner to add COTI.")
}

// signChecked is the only way to a signature of a step: the actual bytes pass the gate first.
func (r *Runner) signChecked(parts []action.Part, at action.Position, tx *types.LegacyTx) (Attempt, error) {
	if err := action.Gate(parts, at, *tx.To, tx.Value, tx.Data, r.PrivacyKey()); err != nil {
		return Attempt{}, err
	}
	return r.signWithinCeilings(tx)
}

// signWithinCeilings signs a legacy transaction, which COTI takes with or without a base fee.
func (r *Runner) signWithinCeilings(tx *types.LegacyTx) (Attempt, error) {
	if err := checkCeilings(tx.Gas, tx.GasPrice); err != nil {
		return Attempt{}, err
	}
	signed, err := r.Key.SignTx(types.NewTx(tx), r.Manifest.ChainID)
	if err != nil {
		return Attempt{}, err
	}
	raw, err := signed.MarshalBinary()
	return Attempt{Hash: signed.Hash(), Raw: raw, GasPrice: tx.GasPrice}, err
}
