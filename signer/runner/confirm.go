package runner

import (
	"math"
	"math/big"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
)

const (
	// COTI makes a block every five seconds.
	firstPoll = 300 * time.Millisecond
	poll      = 1200 * time.Millisecond
	slowPoll  = 5 * time.Second
	// After this many polls a transaction is overdue: it is sent again with each.
	overduePolls = 6
	patientPolls = 50
	// A nonce must look spent, with no receipt of ours, for this long and this many polls
	// before we believe it: a lagging node looks just the same, and to report a mined
	// trade as failed invites a second one.
	lostAfter = 30 * time.Second
	lostPolls = 10
)

// confirm sends the newest transaction and waits for it, however long that takes: neither
// a deadline nor an abort can call back signed bytes. It returns why the step did not succeed.
func (run *Run) confirm() error {
	var spent spentNonce
	send, minedNonce := true, uint64(math.MaxUint64) // The count is unknown until the first answer.
	for polls := 0; run.Op.Pending() != nil; polls++ {
		sight := run.look(send, minedNonce)
		t := run.Op.Pending()
		if sight.mined != nil {
			t.Mined = sight.mined
			break
		}
		if sight.complete {
			minedNonce = sight.minedNonce
			t.Lost = spent.observe(minedNonce > t.Nonce, run.runner.Now())
		}
		status := Confirming
		if !sight.complete || send && !sight.accepted {
			status = Uncertain
		}
		if status != run.Op.Status {
			run.Publish(status)
		}
		if t.Lost {
			break
		}
		replaced, err := run.awaitPoll(polls)
		if err != nil {
			return err
		}
		send = replaced || status == Uncertain || polls >= overduePolls
	}
	return run.Op.Transactions[len(run.Op.Transactions)-1].fault()
}

func (t Transaction) fault() error {
	switch {
	case t.Lost:
		return fault.New(fault.TransactionFailed, "another transaction from this wallet took the nonce, so this one can never be mined").
			Then("Check the wallet's history before preparing the action again.")
	case t.Mined.Done:
		return nil
	case t.Mined.Receipt != nil && t.Mined.Receipt.Succeeded():
		return fault.New(fault.OperationDiscarded, "the owner cancelled the transaction")
	}
	return fault.New(fault.TransactionReverted, "the transaction reverted: it cost gas and moved nothing else").
		Then("Read the order again before preparing a new action.")
}

type spentNonce struct {
	since time.Time
	polls int
}

func (s *spentNonce) observe(spent bool, now time.Time) (certain bool) {
	if !spent || s.polls == 0 {
		*s = spentNonce{since: now}
	}
	if spent {
		s.polls++
	}
	return s.polls >= lostPolls && now.Sub(s.since) >= lostAfter
}

// awaitPoll waits for the next poll, and meanwhile carries out the owner's replacement, if any.
func (run *Run) awaitPoll(polls int) (replaced bool, err error) {
	delay := poll
	if polls == 0 {
		delay = firstPoll
	} else if polls > patientPolls {
		delay = slowPoll
	}
	select {
	case <-time.After(delay):
	case <-run.nudged:
	case request := <-run.replacements:
		request.done <- run.replace(request.Replacement)
		replaced = true
	case <-run.runner.ctx.Done():
	}
	return replaced, run.runner.ctx.Err()
}

// sighting is what one request showed of the pending transaction.
type sighting struct {
	accepted bool
	// complete is set when the nonce and every receipt were answered.
	complete   bool
	minedNonce uint64
	mined      *Mined
}

// look asks for the receipts, after sending the bytes if send is set. It then also sends
// our earlier transactions from minedNonce on, which a node may have dropped.
func (run *Run) look(send bool, minedNonce uint64) (s sighting) {
	r, t := run.runner, run.Op.Pending()
	var earlier [][]byte
	if send && minedNonce < t.Nonce {
		earlier = r.signedBetween(minedNonce, t.Nonce)
	}
	err := r.Node.Ask(r.ctx, func(b *node.Batch) {
		for _, raw := range earlier {
			node.Broadcast(b, raw)
		}
		if send {
			sent := node.Broadcast(b, t.Newest().Raw)
			b.After(func() error {
				_, err := sent.Get()
				s.accepted = err == nil || node.Says(err, "already known")
				return nil
			})
		}
		nonce := node.MinedNonce(b, r.Key.Address())
		for _, attempt := range t.Attempts {
			receipt := node.ReceiptOf(b, attempt.Hash)
			b.After(func() error {
				found, err := receipt.Get()
				if found != nil {
					s.mined = attempt.minedAs(found)
				}
				return err
			})
		}
		nonce.Into(&s.minedNonce)
	})
	s.complete = err == nil
	return s
}

func (a Attempt) minedAs(receipt *node.Receipt) *Mined {
	return &Mined{
		Hash: a.Hash, Block: uint64(receipt.BlockNumber), Receipt: receipt, Done: receipt.Succeeded() && !a.Cancels,
		GasUsed: uint64(receipt.GasUsed), Cost: gasCost(uint64(receipt.GasUsed), a.GasPrice),
	}
}

// settle reads what a part did from its receipt. A receipt that does not show it is asked
// for again; if the operation is ended meanwhile, the part still counts as done.
func (run *Run) settle(part action.Part) (*action.Outcome, error) {
	r, mined := run.runner, run.Op.Transactions[len(run.Op.Transactions)-1].Mined
	for receipt := mined.Receipt; ; {
		outcome, err := action.Settle(part, receipt, r.PrivacyKey())
		if err == nil {
			return &outcome, nil
		}
		run.Op.Fault = fault.From(err).Recoded(fault.ResultUnread).Then("The transaction succeeded. Do not repeat it; keep polling.")
		run.Publish(Uncertain)
		if run.sleep(run.ctx, slowPoll) != nil {
			unread := &action.Outcome{Fee: new(big.Int), Shortfall: "the transaction succeeded, but its result could not be read"}
			return unread, r.ctx.Err()
		}
		var again *node.Receipt
		if r.Node.Ask(run.ctx, func(b *node.Batch) { node.ReceiptOf(b, mined.Hash).Into(&again) }) == nil && again != nil {
			receipt = again
		}
	}
}
