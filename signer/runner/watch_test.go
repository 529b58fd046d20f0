package runner_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// drop has the chain forget the newest transaction, and waits until the runner has noticed.
func (b *bareRunner) drop(id string) {
	b.t.Helper()
	before := b.undone.Load()
	testkit.Check(b.t, b.node.Reorganise(true))
	testkit.Eventually(b.t, "the drop to be noticed", func() bool {
		return b.undone.Load() > before && slices.ContainsFunc(check.Must(b.Get(id)).Notes, func(note string) bool { return strings.Contains(note, "undid") })
	})
}

func TestADroppedTransactionIsSentAgainOnlyIfStillAllowed(t *testing.T) {
	t.Parallel()
	for name, allowed := range map[string]bool{"allowed": true, "forbidden": false} {
		t.Run(name, func(t *testing.T) {
			b := newBareRunner(t)
			b.offer("a", "COTI")
			first := b.want("a", runner.Completed, "", 1).Transactions[0]
			b.forbidden.Store(!allowed)
			b.drop("a")
			op := b.until("a", func(*runner.Operation) bool { return false })
			if same := op.Transactions[0].Hash() == first.Hash(); same != allowed || (b.openOrders() == 1) != allowed || b.node.Nonce(b.wallet) != first.Nonce+1 {
				t.Errorf("it is %s with %d orders open, and the same bytes were mined: %t", op.Status, b.openOrders(), same)
			}
		})
	}
}

func TestWhatWasReportedAsRevertedIsNotTriedAgain(t *testing.T) {
	b := newBareRunner(t)
	b.node.LieAbout(chaintest.ReceiptMethod, func(call chaintest.Call) chaintest.Answer {
		answer := b.node.Truth(call)
		answer.Result = bytes.Replace(answer.Result, []byte(`"status":"0x1"`), []byte(`"status":"0x0"`), 1)
		return answer
	})
	b.offer("a", "COTI")
	b.want("a", runner.Failed, fault.TransactionReverted, 1)
	b.node.BeHonest()
	b.drop("a")
	b.want("a", runner.Failed, fault.TransactionReverted, 2)
	b.wantOpenOrders(0)
}

// dropTwo undoes two blocks, and does what the test wants, before the runner can see any of it.
func (b *bareRunner) dropTwo(meanwhile func()) {
	b.t.Helper()
	b.node.Tell(func(chaintest.Call) chaintest.Answer { return chaintest.NodeError(-32000, "not now") })
	b.faults(heldMining)
	testkit.Check(b.t, errors.Join(b.node.Reorganise(true), b.node.Reorganise(true)))
	meanwhile()
	b.node.BeHonest()
}

func (b *bareRunner) awaitUndone(operations int32) {
	b.t.Helper()
	testkit.Eventually(b.t, "the drop to be noticed", func() bool { return b.undone.Load() >= operations && len(b.Live()) > 0 })
}

func TestACancelThatIsDroppedWithItsOrderStillCancelsIt(t *testing.T) {
	b := newBareRunner(t)
	b.offer("a", "COTI")
	opened := b.want("a", runner.Completed, "", 1).Results[0].Outcome.Opened
	b.submit("exit", actor.TheOwner, action.NewUpdate(b.wallet, b.node.Order(opened), action.Cancel))
	b.want("exit", runner.Completed, "", 2)
	b.dropTwo(func() { time.Sleep(time.Second) }) // The order comes back with a later time.
	b.awaitUndone(2)
	b.mineUntilEnded("exit")
	b.wantOpenOrders(0)
}

func TestADroppedReplacementStaysOutIfTheOldOrderHasFilled(t *testing.T) {
	b := newBareRunner(t)
	rival, exit := b.node.Trader("rival"), b.cancelling()
	b.submit("a", actor.TheOwner, exit, b.offering("COTI"))
	b.want("a", runner.Completed, "", 2)
	b.dropTwo(func() { rival.Fill(exit.Order.ID, "5 USDT") })
	b.awaitUndone(1)
	b.mineUntilEnded("a")
	b.wantOpenOrders(0)
}

func TestAnOvertakenCancelIsSentIfTheFillIsUndone(t *testing.T) {
	b := newBareRunner(t)
	rival, exits := b.node.Trader("rival").Signing(), []action.Intent{b.cancelling(), b.cancelling()}
	b.amend = func(*runner.Authorisation) { rival.Fill(exits[0].Order.ID, "5 USDT") }
	b.submit("a", actor.TheOwner, exits...)
	b.want("a", runner.Completed, "", 1)
	b.dropTwo(func() {})
	b.awaitUndone(1)
	b.mineUntilEnded("a")
	b.wantOpenOrders(0)
}

func TestADropIsNoticedWhileWaitingForRoom(t *testing.T) {
	b := newBareRunner(t)
	var exits []action.Intent
	for range 50 {
		exits = append(exits, b.cancelling())
	}
	b.faults(heldMining)
	b.offer("a", "USDC.e")
	b.sent("a")
	b.loseSends()
	b.submit("exits", actor.TheOwner, exits...)
	b.sent("exits")
	b.node.Mine()
	b.until("a", func(op *runner.Operation) bool { return op.Status == runner.Signing })
	testkit.Check(t, b.node.Reorganise(true))
	b.node.BeHonest()
	b.mineUntilEnded("exits")
	if b.openOrders() > 1 || b.undone.Load() == 0 {
		t.Errorf("%d orders are open, and the drop was noticed %d times", b.openOrders(), b.undone.Load())
	}
}

func TestALaggingNodeUndoesNothing(t *testing.T) {
	b := newBareRunner(t)
	b.offer("a", "COTI")
	b.want("a", runner.Completed, "", 1)
	b.faults(control.Faults{Lag: 1, HoldMining: true})
	asked := b.node.Requests.Load()
	testkit.Eventually(t, "two requests of the watch", func() bool { return b.node.Requests.Load() >= asked+2 })
	if time.Sleep(time.Second); b.undone.Load() > 0 {
		t.Fatal("a lag was taken for a reorganisation")
	}
	b.want("a", runner.Completed, "", 1)
}

func TestTheWatchEndsAfter64Blocks(t *testing.T) {
	b := newBareRunner(t)
	b.offer("a", "COTI")
	b.want("a", runner.Completed, "", 1)
	kept := func() bool { return check.Must(store.Table[*runner.Operation]("watched").Read(b.Store, "a")) != nil }
	if !kept() {
		t.Fatal("the operation is not kept for the watch")
	}
	for range 64 {
		b.node.Mine()
	}
	testkit.Eventually(t, "its signed bytes to be forgotten", func() bool { return !kept() })
}

func TestTheFirstReleasesOperationsOpen(t *testing.T) {
	const parts = `"authorisation":{"parts":[{"steps":[{}]},{"steps":[{}]},{"steps":[{}],"effects":{"exit":true}}]}`
	for stored, want := range map[string]actor.Actor{
		`{}`:                           actor.TheOwner,
		`{"safeguard":true}`:           {Kind: actor.Safeguard},
		`{"agent":"a"}`:                actor.Named("a"),
		`{"agent":"a","policyId":"p"}`: actor.Calling("a", "p"),
	} {
		var op runner.Operation
		if err := json.Unmarshal([]byte(stored), &op); err != nil || op.By != want {
			t.Errorf("%s is by %+v, %v", stored, op.By, err)
		}
	}
	var op runner.Operation
	testkit.Check(t, json.Unmarshal([]byte(`{`+parts+`,"results":[{"fault":{"code":"STALE_STATE"}},{}]}`), &op))
	if len(op.Results) != 3 || op.Results[1].Skipped == nil || op.Results[2] != (runner.Result{}) {
		t.Errorf("the results are %+v", op.Results)
	}
}
