package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/store"
)

// Run is the worker of one operation.
type Run struct {
	// op belongs to the worker's goroutine. Others read published.
	op        *Operation
	published atomic.Pointer[Operation]

	runner *Runner
	// ctx ends when the operation is no longer wanted: it was aborted, or the runner closed.
	ctx   context.Context
	abort context.CancelCauseFunc
	// replacement is what the owner has approved, until the worker takes it.
	replacement atomic.Pointer[Replacement]
	nudged      chan struct{}
	done        chan struct{}
}

func newRun(r *Runner, op *Operation) *Run {
	run := &Run{op: op, runner: r, nudged: make(chan struct{}, 1), done: make(chan struct{})}
	run.ctx, run.abort = context.WithCancelCause(r.ctx)
	run.published.Store(op.snapshot())
	return run
}

// Snapshot returns the operation as last published. Any goroutine may call it.
func (run *Run) Snapshot() *Operation { return run.published.Load() }

// publish shows a passing status. It is not stored: a restart works it out again.
func (run *Run) publish(status Status) {
	run.op.Status = status
	snapshot := run.op.snapshot()
	run.published.Store(snapshot)
	run.runner.Authority.Changed(snapshot)
}

// work takes the operation to its end, and reports whether it got there.
func (run *Run) work() (ended bool) {
	r := run.runner
	defer run.abort(nil)
	defer r.tokens.release(run)
	err := run.perform()
	// A closing runner interrupts every wait, which says nothing about the operation.
	if err != nil && r.ctx.Err() != nil || len(run.op.Pending()) > 0 || run.op.Ended() {
		return false
	}
	// Order ids may have passed from one operation to another, so those in doubt give theirs up first.
	for range 100 {
		if r.watch.inDoubt() && !r.watch.doubts(run.op.ID) {
			time.Sleep(roomPoll)
		}
	}
	for {
		op := run.op.snapshot()
		op.end(err, r.Now())
		failure := r.Store.Update(func(tx *store.Tx) error {
			return errors.Join(recordAllowances(tx, op), r.Authority.Record(tx, op), saveEnded(tx, op))
		})
		if failure == nil {
			run.published.Store(op)
			r.watch.set(op)
			return true
		}
		// An end must not be lost, such as on a full disk.
		slog.Error("cannot store an operation's end; trying again", "error", failure)
		if run.sleep(r.ctx, 2*time.Second) != nil {
			return false
		}
	}
}

// perform gets the operation authorised and carries it out, one round of transactions at a time.
func (run *Run) perform() (err error) {
	// Plans and node answers are untrusted: one that trips a bug must not take the signer down.
	defer func() {
		if recover() != nil {
			slog.Error("an operation's worker failed", "operation", run.op.ID, "stack", string(debug.Stack()))
			err = fault.New(fault.TransactionFailed, "the signer met an internal error and signed nothing further")
		}
	}()
	r := run.runner
	// The watch starts a worker for an ended operation whose block was replaced, and again if this one cannot tell.
	if run.op.Ended() && (run.examine() != nil || run.op.Ended()) {
		return nil
	}
	if run.op.Authorisation == nil {
		if err := run.authorise(); err != nil {
			return cmp.Or(context.Cause(run.ctx), err)
		}
	}
	if err := r.tokens.hold(run); err != nil && len(run.op.Transactions) == 0 {
		return err
	}
	for r.ctx.Err() == nil {
		switch {
		case r.watch.doubts(run.op.ID):
			// A node that cannot say, or that contradicts itself, is not asked again at once.
			if run.examine() != nil || len(run.op.Pending()) == 0 {
				time.Sleep(firstPoll)
			}
		case len(run.op.awaited()) > 0:
			run.follow()
		case len(run.op.due()) > 0:
			run.signRound(run.op.due())
		case !run.planClearings():
			run.excuseReverts()
			return run.op.firstFault()
		}
	}
	return r.ctx.Err()
}

// authorise asks the Authority, and stores what it allows in one transaction with the charge for it.
func (run *Run) authorise() error {
	r := run.runner
	asking := func(summary string) {
		// Others may spend the tokens while the owner decides: each step is checked again before it is signed.
		r.tokens.release(run)
		run.op.Summary = summary
		run.publish(NeedsConfirmation)
	}
	if err := r.Authority.Admit(run.ctx, run.Snapshot(), asking); err != nil {
		return err
	}
	// No other operation may be half way through an allowance that this one is about to read.
	if err := r.tokens.hold(run); err != nil {
		return err
	}
	decision, refusal := r.Authority.Decide(run.ctx, run.Snapshot(), asking)
	run.op.Summary = cmp.Or(decision.Summary, run.op.Summary)
	for _, note := range decision.Notes {
		run.op.Note(note)
	}
	if refusal != nil {
		return refusal
	}
	next := run.op.snapshot()
	next.Authorisation, next.Results = &decision.Authorisation, make([]Result, len(decision.Parts))
	next.Authorisation.At, next.Status = r.Now(), Signing
	err := r.Store.Update(func(tx *store.Tx) (err error) {
		if decision.Charge != nil {
			if refusal, err = decision.Charge(tx); refusal != nil || err != nil {
				return err
			}
		}
		return save(tx, next)
	})
	if err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	run.op = next
	run.publish(Signing)
	if slices.ContainsFunc(next.Parts(), func(part action.Part) bool { return part.Effects.Exit }) {
		r.Recheck(func(op *Operation) bool { return len(op.Pending()) > 0 }) // What is stuck makes way now.
	}
	return nil
}

// excuseReverts finds the exits that reverted only because their order left the market in the same block.
func (run *Run) excuseReverts() {
	var reverted []action.Position
	for part, result := range run.op.Results {
		if result.Fault != nil && result.Fault.Code == fault.TransactionReverted && run.op.lowersRisk(part) {
			reverted = append(reverted, run.op.call(part).Position)
		}
	}
	if len(reverted) == 0 {
		return
	}
	read, _ := run.read(run.runner.ctx, reverted) // If the node cannot say, the reverts stand.
	for _, s := range read.steps {
		run.op.excuse(s.at.Part, s.err)
	}
}

func (run *Run) nudge() { notify(run.nudged) }

func notify(news chan<- struct{}) {
	select {
	case news <- struct{}{}:
	default:
	}
}

// sleep waits, unless the worker is nudged or ctx ends.
func (run *Run) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-run.nudged:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
