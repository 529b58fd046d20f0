// Package runner performs every write of one wallet, and survives being killed at any point.
//
// Each operation has one worker. It gets the operation authorised once, and then works in
// rounds: it checks every step that depends on nothing unmined at one block, signs them on
// consecutive nonces, stores the bytes, sends them and waits. While it waits it raises a bid
// that is stuck, and cancels what is no longer wanted or holds up an exit. Mined transactions
// stay watched for a while, and an operation reopens if the chain undoes one. A step has one
// nonce for good, so it runs at most once. Who may authorise is the Authority's business.
package runner

import (
	"cmp"
	"context"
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

// maxLive bounds the operations that agents can have under way. As many again may be exits.
const maxLive = 256

// Authority decides what the runner may sign, and hears what came of it. It must not change
// the operations that it is given, but for Record.
type Authority interface {
	// Admit returns once the operation's actor may ask for anything at all.
	Admit(ctx context.Context, op *Operation, asking Asking) error
	// Decide returns what is allowed, or why nothing is. Summary and Notes count either way.
	Decide(ctx context.Context, op *Operation, asking Asking) (Decision, error)
	// Allow says whether an authorised operation may still go on. It is asked inside the signing
	// lock, before signing and again after, and at each poll for a receipt. It must not write.
	Allow(tx *store.Tx, op *Operation, now time.Time) error
	// Record is part of the transaction that ends an operation.
	Record(tx *store.Tx, op *Operation) error
	// Reopen takes Record back, if op had ended, when the chain has moved a transaction of it.
	// undone is set if one has vanished or has had another result.
	Reopen(tx *store.Tx, op *Operation, undone bool) error
	// Changed follows every change of an operation. It must not block.
	Changed(op *Operation)
}

// Asking is called before a wait for the owner, with the operation's summary.
type Asking func(summary string)

// Decision is an Authority's answer.
type Decision struct {
	Authorisation
	Summary string
	Notes   []string
	// Charge, if not nil, is part of the transaction that stores the authorisation. That is
	// committed unless err is set, so that a refusal can be counted.
	Charge func(*store.Tx) (refusal, err error)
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
	// Account has a zero Key until the wallet is onboarded.
	Account func() coti.Account
	Now     func() time.Time
}

// Runner is safe for concurrent use.
type Runner struct {
	Config
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	// signing is held from the last permission check until the bytes are stored, and never
	// during a request to the node.
	signing sync.Mutex
	tokens  tokenLocks
	watch   watch

	mu   sync.Mutex // guards live, and is held from the lookup of an id until its operation is stored
	live map[string]*Run
}

// New returns a runner that does nothing until Resume is called.
func New(config Config) *Runner {
	r := &Runner{Config: config, live: map[string]*Run{}}
	r.watch = watch{news: make(chan struct{}, 1), blocks: map[string][]node.Head{}, stands: map[common.Hash]bool{}}
	r.ctx, r.stop = context.WithCancel(context.Background())
	return r
}

// Resume goes on with what was unfinished or watched when the signer last ran.
func (r *Runner) Resume() error {
	var runs []*Run
	err := r.Store.View(func(tx *store.Tx) error {
		err := watched.Scan(tx, store.Range{}, func(_ string, op *Operation) (bool, error) {
			r.watch.set(op)
			return true, nil
		})
		return cmp.Or(err, scan(tx, unfinished, store.Range{}, func(op *Operation) bool {
			runs = append(runs, newRun(r, op))
			return true
		}))
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	// An operation that is half done has its tokens back before any worker can claim them.
	for _, run := range runs {
		if len(run.op.Transactions) > 0 {
			r.tokens.join(run)
			r.watch.set(run.op)
		}
	}
	for _, run := range runs {
		r.start(run)
	}
	r.workers.Go(r.watchBlocks)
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
	known, err := operations.Read(r.Store, op.ID)
	switch {
	case err != nil || known != nil && known.Status != NeedsPrivateInput:
		return known, err
	case r.ctx.Err() != nil:
		return nil, fault.New(fault.ConfigurationRequired, "the signer is locked or closing").Then("Ask the owner to unlock it.")
	case op.By.IsAgent() && len(r.live) >= maxLive && (!op.OnlyLeaves() || len(r.live) >= 2*maxLive):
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
	id := run.op.ID
	r.live[id] = run
	r.workers.Go(func() {
		ended := run.work()
		r.mu.Lock()
		delete(r.live, id)
		r.mu.Unlock()
		close(run.done)
		if ended {
			r.Authority.Changed(run.Snapshot())
		}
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
	return operations.Read(r.Store, id)
}

// Wait is Get once the operation has ended, or once ctx has.
func (r *Runner) Wait(ctx context.Context, id string) (*Operation, error) {
	run := r.running(id)
	if run == nil {
		return operations.Read(r.Store, id)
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

// unmined returns the nonces of every transaction that may yet be mined.
func (r *Runner) unmined() (nonces []uint64) {
	for _, op := range r.Live() {
		for _, t := range op.Pending() {
			nonces = append(nonces, t.Nonce)
		}
	}
	return nonces
}

// Abort ends the matching operations for the given reason. Once it returns, none of their steps
// is signed. Those that are unmined are cancelled if there is still time, except for exits.
func (r *Runner) Abort(reason error, match func(*Operation) bool) {
	r.each(match, func(run *Run) {
		if run.ctx.Err() == nil {
			run.abort(reason)
			run.nudge()
		}
	})
	// A signature that is under way is stored, or dropped, before the lock is free.
	r.signing.Lock()
	defer r.signing.Unlock()
}

// Recheck makes the workers of the matching operations look at the chain now.
func (r *Runner) Recheck(match func(*Operation) bool) { r.each(match, (*Run).nudge) }

func (r *Runner) each(match func(*Operation) bool, do func(*Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.live {
		if match(run.Snapshot()) {
			do(run)
		}
	}
}

// Discard ends an operation for the owner. It is refused while a transaction may be mined.
func (r *Runner) Discard(id string, hash common.Hash) error {
	r.signing.Lock()
	defer r.signing.Unlock()
	run := r.running(id)
	switch {
	case run == nil || run.Snapshot().Hash != hash:
		return fault.New(fault.OperationNotFound, "that operation has already ended")
	case len(run.Snapshot().Pending()) > 0:
		return fault.New(fault.OperationInProgress, "its transaction may still be mined; speed it up or cancel it instead")
	}
	run.abort(fault.New(fault.OperationDiscarded, "the owner discarded the operation"))
	return nil
}
