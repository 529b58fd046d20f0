package runner

import (
	"context"
	"math/big"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/store"
)

// A transaction is stuck once it bids less than the market, has waited this many blocks, or has been refused this often.
const (
	stuckBlocks   = 3
	stuckRefusals = 3
)

var (
	errCancelledByOwner = fault.New(fault.OperationDiscarded, "the owner cancelled the transaction")
	errMadeWay          = fault.New(fault.FeeChanged, "the transaction was stuck, and was cancelled so that orders could be taken off the market")
)

func (t *Transaction) overdue(sight sighting) bool {
	return sight.block >= t.since+stuckBlocks || t.refusals >= stuckRefusals
}

func (t *Transaction) stuck(sight sighting) bool {
	return t.overdue(sight) || t.Attempt().GasPrice.Cmp(sight.gasPrice) < 0
}

// mostFor returns the highest price that a transaction's next attempt may have. A cancellation
// does nothing and needs little gas, so only the ceilings bound it.
func (op *Operation) mostFor(t *Transaction, gas uint64) *big.Int {
	if op.result(t.Part).over() {
		return priceCeiling(params.TxGas)
	}
	return amount.Min(op.authorisedPrice(t.Position, gas), priceCeiling(gas))
}

// raise is nextBid for a transaction that keeps its gas limit.
func (op *Operation) raise(t *Transaction, quoted *big.Int) (bid *big.Int, outbids bool) {
	return nextBid(quoted, t.Attempt().GasPrice, op.mostFor(t, t.Attempt().Gas))
}

// withdraw fails the unmined parts that are no longer wanted, so that tend cancels them. asked may be nil.
func (run *Run) withdraw(asked *Replacement) {
	op := run.op
	if asked != nil && !asked.Cancels {
		a := *op.Authorisation
		a.GasPrice, op.Authorisation = asked.GasPrice, &a
	}
	refusal := sync.OnceValue(func() error {
		return run.runner.Store.View(func(tx *store.Tx) error { return run.allow(tx, action.Position{}) })
	})
	for _, t := range op.Pending() {
		if asked != nil && asked.Cancels || t.Attempt().Cancels {
			op.fail(t.Part, errCancelledByOwner)
		} else if !op.lowersRisk(t.Part) && refusal() != nil && run.runner.ctx.Err() == nil {
			op.fail(t.Part, refusal())
		}
	}
}

// tend cancels, raises or clears for sending again whatever needs it, and reports whether there is something new to send.
func (run *Run) tend(sight sighting, hurried bool) bool {
	op := run.op
	run.fillGaps(sight)
	var renew []action.Position
	for i, t := range op.Pending() {
		if t.spentPolls > 0 || op.result(t.Part).over() {
			continue
		}
		_, outbids := op.raise(t, sight.gasPrice)
		hopeless := op.mostFor(t, t.Attempt().Gas).Cmp(sight.gasPrice) < 0 || t.overdue(sight) && !op.lowersRisk(t.Part)
		switch {
		case hopeless && t.stuck(sight) && run.holdsUpExit(t, sight):
			op.fail(t.Part, errMadeWay)
		case t.Dropped && i == 0 && !op.ready(t.Position):
			op.fail(t.Part, fault.New(fault.StaleState, "a step that this one needs did not succeed after the chain undid it"))
		case t.Dropped && op.ready(t.Position), !t.Dropped && outbids && (hurried || t.stuck(sight)):
			renew = append(renew, t.Position)
		}
	}
	renewed := len(renew) > 0 && run.renew(renew)
	return run.cancel(sight, hurried) || renewed
}

// holdsUpExit reports whether an exit of another operation waits for t, and could be mined but for it.
func (run *Run) holdsUpExit(t *Transaction, sight sighting) bool {
	for _, other := range run.runner.Live() {
		// A batch that also spends a token is not even authorised while we hold that token.
		if other.Authorisation == nil && other.Status == Queued && slices.ContainsFunc(other.Intents, action.Intent.Leaves) {
			return true
		}
		for i, part := range other.Parts() {
			if other.ID != run.op.ID && part.Effects.Exit && !other.Results[i].over() {
				if exit := other.call(i); exit == nil || exit.Nonce > t.Nonce && other.mostFor(exit, exit.Attempt().Gas).Cmp(sight.gasPrice) >= 0 {
					return true
				}
			}
		}
	}
	return false
}

// renew puts steps that are already signed through the checks of a first attempt. One that passes
// is sent again if it was dropped, and else replaced at a higher bid. One that does not, fails.
func (run *Run) renew(steps []action.Position) bool {
	r := run.runner
	read, err := run.read(r.ctx, steps)
	// A block that came since the poll may hold these very steps, and would then fail their checks.
	if err != nil || run.op.Pending()[0].Nonce < read.minedNonce {
		return false
	}
	funds := run.funds(read)
	return run.amend(func(tx *store.Tx, op *Operation) (changed bool) {
		for _, s := range read.steps {
			t := op.transaction(s.at)
			if s.err == nil && !op.lowersRisk(s.at.Part) {
				s.err = run.allow(tx, s.at)
			}
			last := t.Attempt()
			bid, outbids := nextBid(read.gasPrice, last.GasPrice, op.mostFor(t, s.gasLimit))
			more := new(big.Int).Sub(gasCost(s.gasLimit, bid), gasCost(last.Gas, last.GasPrice))
			switch {
			// What was dropped with it may still come first, such as the order that it cancels.
			case fault.Is(s.err, fault.Provider), s.err != nil && t.Dropped && t.Nonce > read.minedNonce:
				continue
			case s.err != nil:
				op.fail(s.at.Part, s.err)
			case t.Dropped:
				t.Dropped = false
			case !outbids || funds.free.Cmp(more) < 0:
				continue
			default:
				funds.free.Sub(funds.free, more)
				attempt, err := r.signStep(op, s, t.Nonce, bid)
				if err == nil && !op.lowersRisk(s.at.Part) {
					err = run.allow(tx, s.at)
				}
				if err != nil {
					op.fail(s.at.Part, err)
				} else {
					t.replace(attempt)
				}
			}
			changed = true
		}
		return changed
	})
}

// cancel signs a cancellation for each unmined transaction of a part that has failed, or a higher one if that is stuck too.
func (run *Run) cancel(sight sighting, hurried bool) bool {
	due := func(op *Operation, t *Transaction) (*big.Int, bool) {
		bid, outbids := op.raise(t, sight.gasPrice)
		return bid, outbids && t.spentPolls == 0 && op.result(t.Part).over() && (!t.Attempt().Cancels || hurried || t.stuck(sight))
	}
	if !slices.ContainsFunc(run.op.Pending(), func(t *Transaction) bool { _, is := due(run.op, t); return is }) {
		return false
	}
	return run.amend(func(_ *store.Tx, op *Operation) (changed bool) {
		for _, t := range op.Pending() {
			if bid, is := due(op, t); is {
				if attempt, err := run.runner.signCancellation(t.Nonce, bid); err == nil {
					t.replace(attempt)
					changed = true
				}
			}
		}
		return changed
	})
}

func (t *Transaction) replace(attempt Attempt) {
	t.Attempts, t.Dropped, t.tracking = append(slices.Clip(t.Attempts), attempt), false, tracking{}
}

// amend stores a change to the operation's transactions inside the signing lock, and reports whether there was one.
func (run *Run) amend(change func(*store.Tx, *Operation) bool) bool {
	r := run.runner
	r.signing.Lock()
	defer r.signing.Unlock()
	next := run.op.snapshot()
	err := r.Store.Update(func(tx *store.Tx) error {
		if !change(tx, next) {
			return errLater
		}
		return save(tx, next)
	})
	if err == nil {
		run.op = next
		run.publish(Broadcasting)
	}
	return err == nil
}

// fillGaps uses up the nonces before ours that no operation is seeing to: those that the node has
// nothing for and, if an exit waits, also those that another program has left stuck.
func (run *Run) fillGaps(sight sighting) {
	r, pending := run.runner, run.op.Pending()
	if len(pending) == 0 || r.watch.inDoubt() {
		return
	}
	t, from := pending[0], sight.pendingNonce
	if run.op.part(t.Part).Effects.Exit && sight.block > t.since {
		from = sight.minedNonce
	} else if sight.block < t.since+stuckBlocks {
		return
	}
	ours, bid := r.unmined(), amount.Min(percent(t.Attempt().GasPrice, 130), priceCeiling(params.TxGas))
	_ = r.Node.Ask(r.ctx, func(b *node.Batch) { // The next poll shows whether it helped.
		for nonce := from; nonce < min(t.Nonce, from+window); nonce++ {
			if slices.Contains(ours, nonce) {
				continue
			}
			if nonce < sight.pendingNonce {
				run.op.Delay = Delay{Reason: "Another program's transaction from this wallet is stuck, and is being cancelled so that orders can be taken off the market."}
			}
			if attempt, err := r.signCancellation(nonce, bid); err == nil {
				node.Broadcast(b, attempt.Raw)
			}
		}
	})
}

// delay says why the operation's transactions are not being mined, if they should have been by now.
func (op *Operation) delay(sight sighting, polls int) Delay {
	for _, t := range op.Pending() {
		_, outbids := op.raise(t, sight.gasPrice)
		var cause string
		switch {
		case t.spentPolls > 0:
			continue
		case t.refusals >= stuckRefusals:
			cause = "The node refuses the transaction."
		case t.Attempt().GasPrice.Cmp(sight.gasPrice) < 0:
			cause = "The network's gas price has risen above the transaction's."
		case t.overdue(sight) || len(t.Attempts) > 1 && !t.Attempt().Cancels:
			cause = "The transaction has not been mined in time."
		case polls > patientPolls/2:
			return Delay{Reason: "The node shows no new blocks."}
		default:
			continue
		}
		if outbids || !t.stuck(sight) {
			return Delay{Reason: cause + " The signer is raising its fee, within what was authorised."}
		}
		return Delay{cause + " The signer may not raise its fee further. The owner can speed it up, cancel it or change the node in the app.", true}
	}
	return Delay{}
}

// Replacement is the owner's word on an operation's unmined transactions: to cancel them, or to authorise a higher price.
type Replacement struct {
	// Nonce is that of the first of them.
	Nonce    uint64
	Cancels  bool
	GasPrice *big.Int
	// MaxFee is the most that the cancellations, or else the whole operation, can then cost, in wei.
	MaxFee *big.Int

	// tended is closed once the worker has acted on it.
	tended chan struct{}
}

func (r *Runner) waiting(id string) (*Run, *Operation, error) {
	if run := r.running(id); run != nil {
		if op := run.Snapshot(); len(op.Pending()) > 0 {
			return run, op, nil
		}
	}
	return nil, nil, errNotWaiting
}

var errNotWaiting = fault.New(fault.OperationNotFound, "that transaction is no longer waiting to be mined")

// QuoteReplacement prices a replacement for the owner to review. To speed up what is being cancelled is to speed up the cancellation.
func (r *Runner) QuoteReplacement(ctx context.Context, id string, cancels bool) (Replacement, error) {
	_, op, err := r.waiting(id)
	var quoted *big.Int
	if err == nil {
		err = r.Node.Ask(ctx, func(b *node.Batch) { node.GasPrice(b).Into(&quoted) })
	}
	if err != nil {
		return Replacement{}, err
	}
	pending, a := op.Pending(), *op.Authorisation
	quote := Replacement{Nonce: pending[0].Nonce, MaxFee: gasCost(params.TxGas*uint64(len(pending)), priceCeiling(params.TxGas))}
	if quote.Cancels = cancels || !slices.ContainsFunc(pending, func(t *Transaction) bool { return !op.result(t.Part).over() }); quote.Cancels {
		return quote, checkCeilings(params.TxGas, quoted)
	}
	for _, t := range pending {
		bid, _ := nextBid(quoted, t.Attempt().GasPrice, big.NewInt(maxGasPrice/2))
		a.GasPrice = slices.MaxFunc([]*big.Int{a.GasPrice, bid.Lsh(bid, 1)}, (*big.Int).Cmp)
	}
	quote.GasPrice, quote.MaxFee = a.GasPrice, a.MaxNetworkFee()
	return quote, checkCeilings(pending[0].Attempt().Gas, quoted)
}

// Replace has the worker act on what the owner approved. Whichever attempt is mined settles each step.
func (r *Runner) Replace(ctx context.Context, id string, approved Replacement) error {
	run, op, err := r.waiting(id)
	if err != nil || op.Pending()[0].Nonce != approved.Nonce {
		return errNotWaiting
	}
	if approved.Cancels {
		run.abort(errCancelledByOwner)
	}
	approved.tended = make(chan struct{})
	run.replacement.Store(&approved)
	run.nudge()
	select {
	case <-approved.tended:
	case <-run.done:
	case <-ctx.Done():
	}
	return ctx.Err()
}
