package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/store"
)

const (
	// A mined transaction is watched until this many blocks follow it.
	watchedBlocks = 64
	watchEvery    = 2 * time.Second
)

// watch notices when the chain replaces a block that holds one of the wallet's recent
// transactions. Its question rides in each of the runner's requests.
type watch struct {
	// news tells the watching goroutine that a block has been replaced.
	news chan struct{}

	mu sync.Mutex // guards the fields below
	// blocks has those of each operation.
	blocks map[string][]node.Head
	// stands has no entry for a block that has yet to be checked.
	stands map[common.Hash]bool
	// upsets counts the replaced blocks that were found. An answer from before the latest proves nothing.
	upsets  int
	head    uint64
	askedAt time.Time
}

// set watches the blocks in which an operation's transactions now are.
func (w *watch) set(op *Operation) {
	var blocks []node.Head
	for _, t := range op.Transactions {
		if t.Mined != nil && t.Mined.BlockHash != (common.Hash{}) {
			blocks = append(blocks, node.Head{Number: t.Mined.Block, Hash: t.Mined.BlockHash})
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// An ended operation keeps its entry with no blocks too, so that it expires.
	if w.blocks[op.ID] = slices.Compact(blocks); len(blocks) == 0 && (!op.Ended() || len(op.Transactions) == 0) {
		delete(w.blocks, op.ID)
	}
}

// recheck is set for an operation that has been examined, and has its blocks checked afresh.
func (w *watch) recheck(op *Operation) {
	w.set(op)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, block := range w.blocks[op.ID] {
		delete(w.stands, block.Hash)
	}
}

// queue asks for the blocks that are new to the watch, and for the newest of the rest, which vouches for those before it.
func (w *watch) queue(b *node.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var newest node.Head
	asked := map[node.Head]node.Result[node.Head]{}
	for _, blocks := range w.blocks {
		for _, block := range blocks {
			if stands, checked := w.stands[block.Hash]; !checked {
				asked[block] = node.Block(b, block.Number)
			} else if stands && block.Number > newest.Number {
				newest = block
			}
		}
	}
	if newest.Number > 0 {
		asked[newest] = node.Block(b, newest.Number)
	}
	if len(asked) > 0 {
		head, upsets := node.BlockNumber(b), w.upsets
		b.After(func() error {
			w.note(asked, head, upsets)
			return nil
		})
	}
}

// note takes the answers. Only another hash at a block's height counts against it: a node that lags has none at all.
func (w *watch) note(asked map[node.Head]node.Result[node.Head], head node.Result[uint64], upsets int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	number, err := head.Get()
	sound := err == nil && upsets == w.upsets
	for block, answer := range asked {
		shown, err := answer.Get()
		sound = sound && shown.Hash == block.Hash
		if err == nil && shown.Hash != block.Hash {
			maps.DeleteFunc(w.stands, func(_ common.Hash, stands bool) bool { return stands })
			w.stands[block.Hash] = false
			w.upsets++
			notify(w.news)
		}
	}
	if sound {
		w.head, w.askedAt = number, time.Now()
		for block := range asked {
			w.stands[block.Hash] = true
		}
	}
}

func (w *watch) replaced(block node.Head) bool {
	stands, checked := w.stands[block.Hash]
	return checked && !stands
}

// doubted returns the operations that have a transaction in a replaced block.
func (w *watch) doubted() (ids []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, blocks := range w.blocks {
		if slices.ContainsFunc(blocks, w.replaced) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w *watch) doubts(id string) bool { return slices.Contains(w.doubted(), id) }
func (w *watch) inDoubt() bool         { return len(w.doubted()) > 0 }

// expire stops watching the operations whose blocks are all deep enough, and returns them.
func (w *watch) expire() (ids []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := map[common.Hash]bool{}
	for id, blocks := range w.blocks {
		if !slices.ContainsFunc(blocks, func(b node.Head) bool { return !w.stands[b.Hash] || w.head < b.Number+watchedBlocks }) {
			ids = append(ids, id)
			delete(w.blocks, id)
			continue
		}
		for _, block := range blocks {
			known[block.Hash] = true
		}
	}
	maps.DeleteFunc(w.stands, func(hash common.Hash, _ bool) bool { return !known[hash] })
	return ids
}

func (w *watch) due() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.askedAt) >= watchEvery/2
}

// watchBlocks asks the node when no worker has lately, and has each doubted operation examined. With nothing to watch it sends nothing.
func (r *Runner) watchBlocks() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.watch.news:
		case <-time.After(watchEvery):
			if r.watch.due() {
				_ = r.Node.Ask(r.ctx, r.watch.queue) // It is asked again.
			}
		}
		if err := errors.Join(r.examineDoubted(), r.forget(r.watch.expire())); err != nil && r.ctx.Err() == nil {
			slog.Error("cannot follow up recent transactions", "error", err)
		}
	}
}

func (r *Runner) examineDoubted() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range r.watch.doubted() {
		if run := r.live[id]; run != nil {
			run.nudge()
			continue
		}
		op, err := watched.Read(r.Store, id)
		if err != nil || r.ctx.Err() != nil {
			return err
		}
		if op == nil {
			r.watch.set(&Operation{ID: id})
			continue
		}
		r.start(newRun(r, op))
	}
	return nil
}

// Settled queues the watch's question. The function that it returns reports whether a block that was read with it
// follows every transaction that has been reported as mined, and whether the chain still holds them all.
func (r *Runner) Settled(b *node.Batch) func(node.Head) bool {
	r.watch.queue(b)
	var newest uint64
	r.watch.mu.Lock()
	defer r.watch.mu.Unlock()
	for _, blocks := range r.watch.blocks {
		for _, block := range blocks {
			newest = max(newest, block.Number)
		}
	}
	return func(head node.Head) bool { return head.Number >= newest && !r.watch.inDoubt() }
}

// examine asks again for the receipts of an operation whose block was replaced. Unless they say
// the same as before, it reopens the operation with those transactions unmined.
func (run *Run) examine() error {
	r, before := run.runner, run.op
	// again is the operation as the chain now has it, and next is what the worker goes on with.
	again, next := before.snapshot(), before.snapshot()
	err := r.Node.Ask(r.ctx, func(b *node.Batch) {
		for i, t := range before.Transactions {
			if t.Mined != nil {
				again.unmine(i)
				queueReceipts(b, t.Attempts, func(mined *Mined) { run.record(again, &again.Transactions[i], mined) })
			}
		}
	})
	if err != nil {
		return err
	}
	moved, changed := false, !sameJSON(before.Results, again.Results)
	for i, t := range before.Transactions {
		now := again.Transactions[i].Mined
		if t.Mined != nil && (now == nil || now.Block != t.Mined.Block || now.GasUsed != t.Mined.GasUsed || changed) {
			next.unmine(i)
			moved, changed = true, changed || now == nil
		}
	}
	if !moved {
		run.op = again
		r.watch.recheck(again)
		return nil
	}
	// What made a step needless may have been undone too.
	for part := range next.work() {
		if t := next.call(part); next.result(part).Overtaken && (t == nil || t.Mined == nil) {
			*next.result(part) = Result{}
		}
	}
	next.FinishedAt, next.Status, next.Fault, next.Detail = time.Time{}, Queued, nil, Detail{}
	if changed {
		next.Note("The chain undid a transaction of this operation after it had been mined. Autonomy is paused.")
	}
	err = r.Store.Update(func(tx *store.Tx) error {
		return errors.Join(r.Authority.Reopen(tx, before, changed), watched.Delete(tx, next.ID), save(tx, next))
	})
	if err != nil {
		return err
	}
	run.op = next
	r.tokens.join(run)
	run.publish(Uncertain)
	r.watch.recheck(next)
	return nil
}

// unmine takes back a transaction's receipt, and the outcome that came of it. A fault stays, so
// that what has been reported as failed is cancelled, and not tried again.
func (op *Operation) unmine(i int) {
	t := &op.Transactions[i]
	t.Mined, t.Dropped, t.tracking = nil, true, tracking{}
	if result := op.result(t.Part); op.Step(t.Position).Role == action.Call && result.Outcome != nil {
		*result = Result{}
		if t.Attempt().Cancels {
			op.fail(t.Part, fault.New(fault.OperationDiscarded, "the transaction had been called back, and was cancelled when the chain undid it"))
		}
	}
}

func sameJSON(a, b []Result) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
