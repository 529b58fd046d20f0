package runner_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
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

func TestALaggingNodeUndoesNothing(t *testing.T) {
	b := newBareRunner(t)
	b.offer("a", "COTI")
	b.want("a", runner.Completed, "", 1)
	b.faults(control.Faults{Lag: 1, HoldMining: true})
	asked := b.node.Requests.Load()
	testkit.Eventually(t, "two looks of the watch", func() bool { return b.node.Requests.Load() >= asked+2 })
	if b.want("a", runner.Completed, "", 1); b.undone.Load() > 0 {
		t.Error("a lag was taken for a reorganisation")
	}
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
