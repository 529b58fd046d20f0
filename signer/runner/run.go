package runner

import (
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/store"
)

// Run is the worker of one operation. Only the worker's goroutine, which calls the
// Authority, may touch Op.
type Run struct {
	Op *Operation

	runner *Runner
	// ctx ends when no further step may be signed: the operation was aborted, or the runner closed.
	ctx          context.Context
	abort        context.CancelCauseFunc
	published    atomic.Pointer[Operation]
	nudged       chan struct{}
	replacements chan replacement
	done         chan struct{}
	// tokens are the locks that this run holds.
	tokens []string
}

func newRun(r *Runner, op *Operation) *Run {
	run := &Run{Op: op, runner: r, nudged: make(chan struct{}, 1), replacements: make(chan replacement), done: make(chan struct{})}
	run.ctx, run.abort = context.WithCancelCause(r.ctx)
	run.published.Store(op.snapshot())
	return run
}

// Snapshot returns the operation as last published. Any goroutine may call it.
func (run *Run) Snapshot() *Operation { return run.published.Load() }

// Publish shows a passing status. It is not stored: a restart works it out again.
func (run *Run) Publish(status Status) {
	run.Op.Status = status
	snapshot := run.Op.snapshot()
	run.published.Store(snapshot)
	run.runner.Authority.Changed(snapshot)
}

// Authorise stores what was allowed, in one transaction with reserve, which may refuse it.
func (run *Run) Authorise(a *Authorisation, reserve func(*store.Tx) error) error {
	next := run.Op.snapshot()
	a.At = run.runner.Now()
	next.Authorisation, next.Status = a, Signing
	err := run.runner.Store.Update(func(tx *store.Tx) error {
		if err := reserve(tx); err != nil {
			return err
		}
		return save(tx, next)
	})
	if err == nil {
		run.Op = next
		run.Publish(Signing)
	}
	return err
}

func (run *Run) nudge() {
	select {
	case run.nudged <- struct{}{}:
	default:
	}
}

func (run *Run) work() {
	defer run.abort(nil)
	defer run.ReleaseTokens()
	err := run.perform()
	r := run.runner
	// A closing runner interrupts every wait, which says nothing about the operation.
	if err != nil && r.ctx.Err() != nil || run.Op.Pending() != nil {
		return
	}
	ended := run.Op.snapshot()
	ended.end(err, r.Now())
	err = r.persist(func(tx *store.Tx) error {
		if err := r.Authority.Record(tx, ended); err != nil {
			return err
		}
		return saveEnded(tx, ended)
	})
	if err == nil {
		run.published.Store(ended)
	}
}

func (run *Run) perform() (err error) {
	// Plans and node answers are untrusted: one that trips a bug must not take the signer down.
	defer func() {
		if recover() != nil {
			slog.Error("an operation's worker failed", "operation", run.Op.ID, "stack", string(debug.Stack()))
			err = fault.New(fault.TransactionFailed, "the signer met an internal error and signed nothing further")
		}
	}()
	if run.Op.Authorisation == nil {
		if err := run.runner.Authority.Authorise(run.ctx, run); err != nil {
			return run.reason(err)
		}
	}
	// A transaction that is already out is settled whatever has happened since.
	if run.Op.Pending() == nil {
		if _, err := run.HoldTokens(run.Op.Parts(), 0); err != nil {
			return err
		}
	}
	return run.performParts()
}

// reason prefers the cause of an abort to the error of whatever it interrupted.
func (run *Run) reason(err error) error {
	if cause := context.Cause(run.ctx); cause != nil {
		return cause
	}
	return err
}

// performParts runs what is left and returns the first fault. After a fault only exits go
// on, so that one filled order does not stop the rest from being cancelled.
func (run *Run) performParts() error {
	for i := len(run.Op.Results); i < len(run.Op.Parts()); i++ {
		var result Result
		if run.firstFault() == nil || run.Op.Parts()[i].Effects.Exit {
			outcome, err := run.performPart(i)
			if err != nil && run.runner.ctx.Err() != nil {
				return err
			}
			if result.Outcome = outcome; err != nil {
				result.Fault = Coded(err)
			}
		}
		run.Op.Results = append(run.Op.Results, result)
	}
	return run.firstFault()
}

func (run *Run) firstFault() error {
	if i := slices.IndexFunc(run.Op.Results, func(r Result) bool { return r.Fault != nil }); i >= 0 {
		return run.Op.Results[i].Fault
	}
	return nil
}

func (run *Run) performPart(index int) (*action.Outcome, error) {
	part := run.Op.Parts()[index]
	for step := range part.Steps {
		signed := slices.IndexFunc(run.Op.Transactions, func(t Transaction) bool { return t.Part == index && t.Step == step })
		if signed >= 0 && signed < len(run.Op.Transactions)-1 {
			continue // A later transaction exists only because this one succeeded.
		}
		if signed < 0 {
			if err := run.signStep(index, step); err != nil {
				return nil, run.reason(err)
			}
		}
		if err := run.confirm(); err != nil {
			return nil, err
		}
	}
	return run.settle(part)
}

// mayContinue returns why no further step may be signed.
func (run *Run) mayContinue(now time.Time) error {
	if cause := context.Cause(run.ctx); cause != nil {
		return cause
	}
	return envelope.CheckFresh(run.Op.Deadline, now)
}

// sleep waits, unless the owner asks for a recheck or ctx ends.
func (run *Run) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-run.nudged:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
