package runner

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
)

const (
	// Polls start quick and slow down by half, so a block is seen well before the next, however far apart they come.
	firstPoll = 300 * time.Millisecond
	usualPoll = 1200 * time.Millisecond
	slowPoll  = 5 * time.Second
	// From this many polls on the bytes are sent again with each, in case the node has forgotten them.
	resendPolls  = 6
	patientPolls = 50
	// A nonce must look spent, with no receipt of ours, for this long and this many polls
	// before we believe it: a lagging node looks just the same, and to report a mined
	// trade as failed invites a second one.
	lostAfter = 30 * time.Second
	lostPolls = 10
)

// tracking is what the polls have shown of a transaction's newest attempt. It is not stored.
type tracking struct {
	accepted bool
	// refusals counts the sends in a row that the node answered with an error.
	refusals int
	// since is the first block at which it was seen unmined, or 0.
	since uint64
	// spentPolls counts the polls in a row, from spentAt on, in which its nonce looked used.
	spentPolls int
	spentAt    time.Time
}

// sighting is what one poll showed of the chain.
type sighting struct {
	block, minedNonce, pendingNonce uint64
	gasPrice                        *big.Int
}

// awaited returns the transactions whose receipt is still needed.
func (op *Operation) awaited() []*Transaction {
	awaited := op.Pending()
	for part := range op.work() {
		if op.ran(part) && op.result(part).Outcome == nil {
			awaited = append(awaited, op.call(part))
		}
	}
	return awaited
}

// follow sends what is signed and sees it through, however long that takes: only a
// transaction at the same nonce can call back signed bytes.
func (run *Run) follow() {
	r, delay := run.runner, firstPoll
	for polls := 0; len(run.op.awaited()) > 0 && r.ctx.Err() == nil && !r.watch.doubts(run.op.ID); polls++ {
		asked := run.replacement.Swap(nil)
		run.withdraw(asked)
		sight, err := run.poll(polls >= resendPolls)
		replaced := err == nil && run.tend(sight, asked != nil)
		if asked != nil {
			close(asked.tended)
		}
		if replaced {
			polls, delay = -1, firstPoll
			continue
		}
		if len(run.op.awaited()) == 0 {
			run.op.Delay = Delay{}
			return
		}
		run.publishWait(sight, err, polls)
		if polls > patientPolls {
			delay = slowPoll
		}
		_ = run.sleep(r.ctx, delay) // The loop sees a closing runner.
		delay = min(delay*3/2, usualPoll)
	}
}

// poll sends what the node has not taken yet, or everything if resend is set, and asks for the receipts in the same request.
func (run *Run) poll(resend bool) (sight sighting, err error) {
	r, op := run.runner, run.op
	var receipts []func() error
	err = r.Node.Ask(r.ctx, func(b *node.Batch) {
		r.watch.queue(b)
		for _, t := range op.Pending() {
			if withheld := t.Dropped || op.result(t.Part).over(); (resend || !t.accepted) && (!withheld || t.Attempt().Cancels) {
				t.send(b)
			}
		}
		node.BlockNumber(b).Into(&sight.block)
		node.GasPrice(b).Into(&sight.gasPrice)
		node.MinedNonce(b, r.Key.Address()).Into(&sight.minedNonce)
		node.PendingNonce(b, r.Key.Address()).Into(&sight.pendingNonce)
		for _, t := range op.awaited() {
			// Older attempts have been outbid, so they matter only once the nonce is used.
			const recent = 2
			attempts := t.Attempts
			if t.spentPolls == 0 && t.Mined == nil {
				attempts = attempts[max(0, len(attempts)-recent):]
			}
			receipts = append(receipts, b.Try(func() { queueReceipts(b, attempts, func(mined *Mined) { run.record(op, t, mined) }) }))
		}
	})
	if err != nil {
		return sight, err
	}
	for _, read := range receipts {
		err = cmp.Or(err, read())
	}
	r.watch.set(op)
	if err == nil {
		run.track(sight)
	}
	return sight, err
}

func (t *Transaction) send(b *node.Batch) {
	sent := node.Broadcast(b, t.Attempt().Raw)
	b.After(func() error {
		_, err := sent.Get()
		if t.accepted = err == nil || node.Says(err, "already known"); t.accepted {
			t.refusals = 0
		} else if node.Refused(err) {
			t.refusals++
		}
		return nil
	})
}

// queueReceipts calls found if one of the attempts has been mined.
func queueReceipts(b *node.Batch, attempts []Attempt, found func(*Mined)) {
	for _, a := range attempts {
		read := node.ReceiptOf(b, a.Hash)
		b.After(func() error {
			receipt, err := read.Get()
			if receipt != nil {
				found(&Mined{
					Hash: a.Hash, Block: uint64(receipt.BlockNumber), BlockHash: receipt.BlockHash, Receipt: receipt,
					Done: receipt.Succeeded() && !a.Cancels, GasUsed: uint64(receipt.GasUsed), Cost: gasCost(uint64(receipt.GasUsed), a.GasPrice),
				})
			}
			return err
		})
	}
}

// track notes how long each transaction has waited, and gives up on one whose nonce another has taken.
func (run *Run) track(sight sighting) {
	now := run.runner.Now()
	for _, t := range run.op.Pending() {
		t.since = cmp.Or(t.since, sight.block)
		if t.Nonce >= sight.minedNonce {
			t.spentPolls = 0
			continue
		}
		if t.spentPolls++; t.spentPolls == 1 {
			t.spentAt = now
		}
		if t.Lost = t.spentPolls >= lostPolls && now.Sub(t.spentAt) >= lostAfter; t.Lost {
			run.op.fail(t.Part, fault.New(fault.TransactionFailed, "another transaction from this wallet took the nonce, so this one can never be mined").
				Then("Check the wallet's history before preparing the action again."))
		}
	}
}

// record takes a transaction's receipt. A call that succeeded has its outcome, whatever was decided while it waited.
func (run *Run) record(op *Operation, t *Transaction, mined *Mined) {
	t.Mined, t.Dropped = mined, false
	switch {
	case t.Attempt().Cancels:
		op.fail(t.Part, errCancelledByOwner)
	case !mined.Done:
		op.fail(t.Part, fault.New(fault.TransactionReverted, "the transaction reverted: it cost gas and moved nothing else").
			Then("Read the order again before preparing a new action."))
	case op.Step(t.Position).Role == action.Call:
		outcome, err := action.Settle(op.part(t.Part), mined.Receipt, run.runner.Account().Key)
		// A receipt that does not show the result is asked for again, until the operation is ended.
		if err != nil && run.ctx.Err() == nil {
			op.Fault = fault.From(err).Recoded(fault.ResultUnread).Then("The transaction succeeded. Do not repeat it; keep polling.")
			return
		}
		if err != nil {
			outcome = action.Outcome{Fee: new(big.Int), Shortfall: "the transaction succeeded, but its result could not be read"}
		}
		*op.result(t.Part), op.Fault = Result{Outcome: &outcome}, nil
	}
}

// publishWait tells how the wait stands after a poll, which failed if err is set.
func (run *Run) publishWait(sight sighting, err error, polls int) {
	op, status := run.op, Confirming
	if err != nil || op.Fault != nil || slices.ContainsFunc(op.Pending(), func(t *Transaction) bool { return !t.accepted }) {
		status = Uncertain
	}
	switch {
	case err != nil && polls >= resendPolls:
		op.Delay = Delay{"The node does not answer properly, so the transaction's fate is unknown. The signer keeps asking.", polls > patientPolls}
	case err == nil:
		op.Delay = cmp.Or(op.delay(sight, polls), op.Delay)
	}
	if shown := run.Snapshot(); status != shown.Status || op.Delay != shown.Delay || len(op.Pending()) != len(shown.Pending()) {
		run.publish(status)
	}
}
