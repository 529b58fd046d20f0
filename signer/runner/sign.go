package runner

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/store"
)

const (
	// window is how many of one sender's transactions a node is sure to keep. The last of those places are for exits.
	window     = 64
	exitPlaces = 16
	roomPoll   = 50 * time.Millisecond

	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// errLater means that nothing could be signed yet, and that nothing is wrong with the steps.
var errLater = fault.New(fault.Provider, "the node is not ready for the next step")

// reading is what one block says just before a signature.
type reading struct {
	steps                    []checkedStep
	gasPrice, balance        *big.Int
	minedNonce, pendingNonce uint64
}

// checkedStep is a step as it is to be signed, or why it cannot be.
type checkedStep struct {
	at action.Position
	action.Step
	gasLimit uint64
	err      error
}

// signRound signs those of the due steps that pass their checks, and stores them. While the
// node fails or lags it keeps trying, for as long as the steps may be signed.
func (run *Run) signRound(due []action.Position) {
	run.publish(Signing)
	ctx := run.ctx
	if run.op.isClearing(due[0].Part) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(run.runner.ctx, clearingTime)
		defer cancel()
	}
	for delay := firstRetry; !run.runner.watch.doubts(run.op.ID); delay = min(2*delay, lastRetry) {
		err := run.tryRound(ctx, due)
		if fault.Is(err, fault.Provider) {
			if err = run.sleep(ctx, delay); err == nil {
				continue
			}
		}
		if err != nil && run.runner.ctx.Err() == nil {
			for _, at := range due {
				run.op.fail(at.Part, cmp.Or(context.Cause(ctx), err))
			}
		}
		return
	}
}

func (run *Run) tryRound(ctx context.Context, due []action.Position) error {
	for !run.runner.watch.doubts(run.op.ID) {
		if err := run.inTime(due[0], run.runner.Now()); err != nil {
			return err
		}
		if room := run.op.places(due[0]) - len(run.runner.unmined()); room > 0 {
			read, err := run.read(ctx, due[:min(room, len(due))])
			if err != nil {
				return err
			}
			return run.sign(read)
		}
		if err := run.sleep(ctx, roomPoll); err != nil {
			return err
		}
	}
	return nil
}

// places returns how many transactions may be unmined once this step is signed.
func (op *Operation) places(at action.Position) int {
	if op.lowersRisk(at.Part) {
		return window
	}
	return window - exitPlaces
}

// read attests, checks for drift and simulates each step, and reads the nonce and the gas price, all at one block.
func (run *Run) read(ctx context.Context, steps []action.Position) (read reading, err error) {
	r, op, wallet := run.runner, run.op, run.runner.Key.Address()
	read.steps = make([]checkedStep, len(steps))
	var checks []func() error
	var requoted []*checkedStep
	head, err := r.Node.Read(ctx, func(b *node.Batch) {
		r.watch.queue(b)
		for i, at := range steps {
			s := &read.steps[i]
			s.at, s.Step = at, op.Step(at)
			checks = append(checks, b.Try(func() {
				fresh := action.Recheck(b, r.Manifest, op.work(), at, op.ran, r.Account().Key)
				// A Portal call is quoted again for its first signature, and only the new quote can be simulated.
				if op.part(at.Part).Effects.Route != nil && s.Role == action.Call && op.transaction(at) == nil {
					fresh.Into(&s.Step)
					requoted = append(requoted, s)
					return
				}
				if fresh.Into(new(action.Step)); op.isClearing(at.Part) && op.transaction(at) == nil {
					r.requireGranted(b, op.part(at.Part).Allowances()[0])
				}
				action.Simulate(b, wallet, s.Step).Into(&s.gasLimit)
			}))
		}
		node.GasPrice(b).Into(&read.gasPrice)
		node.Balance(b, wallet).Into(&read.balance)
		node.MinedNonce(b, wallet).Into(&read.minedNonce)
		node.PendingNonce(b, wallet).Into(&read.pendingNonce)
	})
	if err != nil {
		return read, err
	}
	if slices.ContainsFunc(op.Transactions, func(t Transaction) bool { return t.Mined != nil && head.Number < t.Mined.Block }) {
		return read, errLater
	}
	byHand := op.By.Kind == actor.Owner || op.By.Kind == actor.Agent
	for i := range read.steps {
		s := &read.steps[i]
		// On COTI a reverted estimate proves nothing, so it does not keep the owner from trying an exit.
		if s.err = checks[i](); fault.Is(s.err, fault.SimulationReverted) && op.part(s.at.Part).Effects.Exit && byHand {
			s.gasLimit, s.err = s.Gas, nil
		}
	}
	return read, r.Node.Ask(ctx, func(b *node.Batch) {
		for _, s := range requoted {
			if s.err == nil {
				estimate := action.Simulate(b, wallet, s.Step)
				b.After(func() error {
					s.gasLimit, s.err = estimate.Get()
					return nil
				})
			}
		}
	})
}

// sign gives the steps consecutive nonces, signs them and stores the bytes, all inside the signing lock.
func (run *Run) sign(read reading) error {
	r := run.runner
	r.signing.Lock()
	defer r.signing.Unlock()
	funds, next, first := run.funds(read), run.op.snapshot(), read.steps[0].at
	err := r.Store.Update(func(tx *store.Tx) error {
		if err := run.allow(tx, first); err != nil {
			return err
		}
		nonce, err := NextNonce(tx)
		if err != nil {
			return err
		}
		// The node's count may be stale, and ours misses what another program has sent.
		if !run.signSteps(next, read, funds, max(nonce, read.minedNonce, read.pendingNonce)) {
			return errLater
		}
		// Bytes signed as a policy or the plan expired are dropped here, unsent.
		if err := run.allow(tx, first); err != nil {
			return err
		}
		return saveSigned(tx, next)
	})
	if err == nil {
		if run.op = next; len(next.Pending()) > 0 {
			run.publish(Broadcasting)
		}
	}
	return err
}

// signSteps adds to op a transaction or a fault for each step that need not wait, and reports whether there was any.
func (run *Run) signSteps(op *Operation, read reading, funds *funds, nonce uint64) (progress bool) {
	// Until an operation whose block was replaced has been reopened, nobody knows what the wallet holds.
	waiting := run.runner.watch.inDoubt()
	for _, s := range read.steps {
		exit := op.lowersRisk(s.at.Part)
		if op.result(s.at.Part).over() || waiting && !exit {
			continue
		}
		attempt, err := run.signFirst(op, s, read.gasPrice, funds, nonce)
		switch {
		case fault.Is(err, fault.Provider):
			waiting = true
			continue
		case err != nil:
			op.fail(s.at.Part, err)
		default:
			op.Transactions = append(op.Transactions, Transaction{Position: s.at, Nonce: nonce, Attempts: []Attempt{attempt}})
			funds.take(s.Value, gasCost(attempt.Gas, attempt.GasPrice))
			nonce++
		}
		progress = true
	}
	return progress
}

func (run *Run) signFirst(op *Operation, s checkedStep, quoted *big.Int, funds *funds, nonce uint64) (Attempt, error) {
	if s.err != nil {
		return Attempt{}, s.err
	}
	gasPrice, err := firstBid(quoted, op.authorisedPrice(s.at, s.gasLimit), s.gasLimit)
	if err != nil {
		return Attempt{}, err
	}
	err = funds.check(s.Value, gasCost(s.gasLimit, gasPrice), op.gasMoney(s.at))
	// Most of what an unmined transaction sets aside for gas comes back, so an exit waits for that.
	if funds.unmined >= op.places(s.at) || err != nil && funds.unmined > 0 && op.lowersRisk(s.at.Part) {
		return Attempt{}, errLater
	}
	if err != nil {
		return Attempt{}, err
	}
	attempt, err := run.runner.signStep(op, s, nonce, gasPrice)
	if err == nil && op.part(s.at.Part).Effects.Route != nil {
		// The receipt names the Portal call with the quote that was signed.
		a := *op.Authorisation
		a.Parts = slices.Clone(a.Parts)
		a.Parts[s.at.Part].Steps = slices.Clone(a.Parts[s.at.Part].Steps)
		a.Parts[s.at.Part].Steps[s.at.Step], op.Authorisation = s.Step, &a
	}
	return attempt, err
}

// allow returns why a step may not be signed now. A clearing only takes back what the operation granted, so it always may.
func (run *Run) allow(tx *store.Tx, at action.Position) error {
	now := run.runner.Now()
	if err := run.inTime(at, now); err != nil || run.op.isClearing(at.Part) {
		return err
	}
	return run.runner.Authority.Allow(tx, run.op, now)
}

func (run *Run) inTime(at action.Position, now time.Time) error {
	if run.op.isClearing(at.Part) {
		return nil
	}
	return cmp.Or(context.Cause(run.ctx), envelope.CheckFresh(run.op.Deadline, now))
}

// signStep is the only way to a signature of a step, first or replacing: the actual bytes pass the gate.
func (r *Runner) signStep(op *Operation, s checkedStep, nonce uint64, gasPrice *big.Int) (Attempt, error) {
	if err := action.Gate(op.work(), s.at, s.To, s.Value, s.Data, r.Account().Key); err != nil {
		return Attempt{}, err
	}
	return r.signWithinCeilings(&types.LegacyTx{Nonce: nonce, To: &s.To, Value: s.Value, Data: s.Data, Gas: s.gasLimit, GasPrice: gasPrice})
}

// signCancellation signs an empty transfer to the wallet itself, which uses up a nonce and does nothing else.
func (r *Runner) signCancellation(nonce uint64, gasPrice *big.Int) (Attempt, error) {
	attempt, err := r.signWithinCeilings(&types.LegacyTx{Nonce: nonce, To: new(r.Key.Address()), Gas: params.TxGas, GasPrice: gasPrice})
	attempt.Cancels = true
	return attempt, err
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
	return Attempt{Hash: signed.Hash(), Raw: raw, Gas: tx.Gas, GasPrice: tx.GasPrice}, err
}
