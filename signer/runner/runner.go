// Package runner performs every write of one wallet, and survives being killed at any point.
//
// Each operation has one worker. It gets the operation authorised once, and then for each
// step reads the chain again, signs, stores the bytes, sends them and waits. A step is
// signed at most once: after a restart the stored bytes are sent again. Who may authorise
// is the Authority's business.
package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/store"
)

// maxLive bounds the operations that agents can have under way.
const maxLive = 256

// Authority decides what the runner may sign, and hears what came of it.
type Authority interface {
	// Authorise must end in Run.Authorise, or return why not. It may wait for the owner.
	Authorise(ctx context.Context, run *Run) error
	// Permit is the last word on a signature. It is asked inside the signing lock, in the
	// transaction that stores the bytes, before signing and again after.
	Permit(tx *store.Tx, op *Operation, now time.Time) error
	// Record is part of the transaction that ends an operation.
	Record(tx *store.Tx, op *Operation) error
	// Changed follows every change of an operation. It must not block.
	Changed(op *Operation)
}

// Key signs for the wallet.
type Key interface {
	Address() common.Address
	SignTx(tx *types.Transaction, chainID uint64) (*types.Transaction, error)
}

// Config is what a runner works with.
type Config struct {
	Manifest  *manifest.Manifest
	Node      *node.Client
	Store     *store.Store
	Key       Key
	Authority Authority
	// PrivacyKey is zero until the wallet is onboarded.
	PrivacyKey func() coti.Key
	Now        func() time.Time
}

// Runner is safe for concurrent use.
type Runner struct {
	Config
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	// signing is held from the last permission check until the bytes are stored, and never
	// during a request to the node. It also guards committed.
	signing sync.Mutex
	// committed is the most COTI that each unmined nonce can take from the wallet.
	committed map[uint64]*big.Int

	tokens tokenLocks

	mu   sync.Mutex // guards live, and is held from the lookup of an id until its operation is stored
	live map[string]*Run
}

// New returns a runner that does nothing until Resume or Submit is called.
func New(config Config) *Runner {
	r := &Runner{Config: config, live: map[string]*Run{}, committed: map[uint64]*big.Int{}}
	r.ctx, r.stop = context.WithCancel(context.Background())
	return r
}

// Resume starts a worker for each operation that had not ended when the signer last ran.
func (r *Runner) Resume() error {
	ops, err := r.unfinished()
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := make([]*Run, len(ops))
	for i, op := range ops {
		// An operation that is half done has its tokens back before any worker can claim them.
		if runs[i] = newRun(r, op); op.Pending() != nil {
			r.tokens.join(runs[i], op.Parts())
		}
	}
	for _, run := range runs {
		r.start(run)
	}
	return err
}

// Close stops the workers where they are. What they had stored is resumed at the next start.
func (r *Runner) Close() {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.workers.Wait()
}

// Submit stores an operation and starts its worker. If its id is known, nothing starts
// and the known one is returned, unless that only lacked a private input.
func (r *Runner) Submit(op *Operation) (*Operation, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run, ok := r.live[op.ID]; ok {
		return run.Snapshot(), nil
	}
	known, err := r.stored(op.ID)
	switch {
	case err != nil || known != nil && known.Status != NeedsPrivateInput:
		return known, err
	case r.ctx.Err() != nil:
		return nil, fault.New(fault.ConfigurationRequired, "the signer is locked or closing").Then("Ask the owner to unlock it.")
	case op.Agent != "" && len(r.live) >= maxLive:
		return nil, fault.New(fault.OperationInProgress, "%d operations are already under way", maxLive).Then("Wait for some of them to end.")
	case known != nil:
		op = known
		op.FinishedAt, op.Fault = time.Time{}, nil
	}
	op.Status = Queued
	if err := r.Store.Update(func(tx *store.Tx) error { return save(tx, op) }); err != nil {
		return nil, err
	}
	run := newRun(r, op)
	r.start(run)
	return run.Snapshot(), nil
}

func (r *Runner) start(run *Run) {
	id := run.Op.ID
	r.live[id] = run
	r.workers.Go(func() {
		run.work()
		r.mu.Lock()
		delete(r.live, id)
		r.mu.Unlock()
		close(run.done)
		r.Authority.Changed(run.Snapshot())
	})
}

func (r *Runner) running(id string) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.live[id]
}

// Get returns an operation as it stands, or nil if it is unknown. It must not be changed.
func (r *Runner) Get(id string) (*Operation, error) {
	if run := r.running(id); run != nil {
		return run.Snapshot(), nil
	}
	return r.stored(id)
}

// Wait is Get once the operation has ended, or once ctx has.
func (r *Runner) Wait(ctx context.Context, id string) (*Operation, error) {
	run := r.running(id)
	if run == nil {
		return r.stored(id)
	}
	select {
	case <-run.done:
	case <-ctx.Done():
	}
	return run.Snapshot(), nil
}

// Live returns the operations that are under way, oldest first.
func (r *Runner) Live() []*Operation {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ops []*Operation
	for _, run := range r.live {
		if op := run.Snapshot(); !op.Ended() {
			ops = append(ops, op)
		}
	}
	slices.SortFunc(ops, func(a, b *Operation) int { return cmp.Compare(a.Seq, b.Seq) })
	return ops
}

// Abort ends the matching operations before their next signature, for the given reason.
// A transaction that is already signed is still seen through.
func (r *Runner) Abort(reason *fault.Error, match func(*Operation) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.live {
		if match(run.Snapshot()) {
			run.abort(reason)
		}
	}
}

// Barrier returns once no signature is being made. Whatever Permit would refuse from
// before this call is therefore never signed after it.
func (r *Runner) Barrier() {
	r.signing.Lock()
	defer r.signing.Unlock()
}

// Discard ends an operation for the owner. It is refused while a transaction may be mined.
func (r *Runner) Discard(id string, hash common.Hash) error {
	r.signing.Lock()
	defer r.signing.Unlock()
	run := r.running(id)
	switch {
	case run == nil || run.Snapshot().Hash != hash:
		return fault.New(fault.OperationNotFound, "that operation has already ended")
	case run.Snapshot().Pending() != nil:
		return fault.New(fault.OperationInProgress, "its transaction may still be mined; speed it up or cancel it instead")
	}
	run.abort(fault.New(fault.OperationDiscarded, "the owner discarded the operation"))
	return nil
}

// Recheck makes an operation's worker look at the chain now.
func (r *Runner) Recheck(id string) {
	if run := r.running(id); run != nil {
		run.nudge()
	}
}

// persist repeats a write that must not be lost, such as on a full disk, until it is stored.
func (r *Runner) persist(write func(*store.Tx) error) error {
	for {
		err := r.Store.Update(write)
		if err == nil {
			return nil
		}
		slog.Error("cannot store an operation's end; trying again", "error", err)
		select {
		case <-time.After(2 * time.Second):
		case <-r.ctx.Done():
			return errors.Join(err, r.ctx.Err())
		}
	}
}
