package owner

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
)

type passphraseGuard string

func (passphraseGuard) Demands(weighty bool) bool { return weighty }

func (g passphraseGuard) Check(passphrase string) error {
	if passphrase != string(g) {
		return errors.New("wrong")
	}
	return nil
}

func newDesk(timeout time.Duration) *Approvals {
	return &Approvals{Timeout: timeout, Guard: passphraseGuard("words"), Changed: func() {}}
}

// put queues a question, and returns its request and its eventual answer.
func put(ctx context.Context, d *Approvals, q Question) (Request, <-chan error) {
	queued, answer := len(d.Requests()), make(chan error, 1)
	go func() {
		_, err := d.Ask(ctx, q)
		answer <- err
	}()
	for len(d.Requests()) == queued {
		time.Sleep(time.Millisecond)
	}
	return d.Requests()[queued], answer
}

func TestRequestsQueueAndEachNeedsItsOwnAnswer(t *testing.T) {
	d := newDesk(time.Hour)
	first, firstAnswer := put(t.Context(), d, Question{})
	second, secondAnswer := put(t.Context(), d, Question{})
	if err := d.Approve(Approval{ID: second.ID}); err != nil || <-secondAnswer != nil {
		t.Fatalf("approving: %v", err)
	}
	if err := d.Approve(Approval{ID: second.ID}); !errors.Is(err, ErrGone) {
		t.Errorf("a second approval gave %v", err)
	}
	d.Decline(first.ID)
	if err := <-firstAnswer; !fault.Is(err, fault.ConfirmationDeclined) {
		t.Errorf("the first request ended with %v", err)
	}
}

func TestSilenceNeverApproves(t *testing.T) {
	d := newDesk(time.Millisecond)
	if _, err := d.Ask(t.Context(), Question{}); !fault.Is(err, fault.ConfirmationTimeout) || len(d.Requests()) > 0 {
		t.Errorf("a timeout gave %v", err)
	}
	d = newDesk(time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	request, answer := put(ctx, d, Question{})
	cancel()
	if <-answer == nil || !errors.Is(d.Approve(Approval{ID: request.ID}), ErrGone) {
		t.Error("a withdrawn request was approved")
	}
}

func TestAnApprovalAfterSleepingPastTheDeadlineIsVoid(t *testing.T) {
	d := newDesk(time.Hour)
	request, answer := put(t.Context(), d, Question{})
	d.tickets[0].change(func(r *Request) { r.Deadline = time.Now().Add(-time.Second) })
	if err := d.Approve(Approval{ID: request.ID}); !errors.Is(err, ErrGone) || !fault.Is(<-answer, fault.ConfirmationTimeout) {
		t.Errorf("a late approval gave %v", err)
	}
}

func TestApprovalIsOfTheRevisionShownWithAllThatItDemands(t *testing.T) {
	d := newDesk(time.Hour)
	request, answer := put(t.Context(), d, Question{Content: Content{Incomplete: true}, Revise: func(Values) (Content, error) {
		return Content{Findings: []Finding{{Grade: Danger}}, Acknowledgements: []string{"I know"}}, nil
	}})
	if d.Approve(Approval{ID: request.ID}) == nil {
		t.Fatal("an incomplete request was approved")
	}
	if err := d.Revise(request.ID, nil); err != nil {
		t.Fatal(err)
	}
	for name, approval := range map[string]Approval{
		"the old revision": {request.ID, 0, "words", true},
		"no passphrase":    {request.ID, 1, "", true},
		"no tick":          {request.ID, 1, "words", false},
	} {
		if d.Approve(approval) == nil {
			t.Fatalf("approved with %s", name)
		}
	}
	if err := d.Approve(Approval{request.ID, 1, "words", true}); err != nil || <-answer != nil {
		t.Errorf("a full approval gave %v", err)
	}
	if err := d.Revise(request.ID, nil); !errors.Is(err, ErrGone) {
		t.Errorf("revising after approval gave %v", err)
	}
}

func TestPlain(t *testing.T) {
	if got, want := Plain("Sam's \"desk\" \\ <b>two</b>\n\u202eevil\x00", 48), `Sam's "desk" \ <b>two</b> evil`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Plain("abcdefgh", 5); got != "abcd…" {
		t.Errorf("got %q", got)
	}
}

func TestAnExitAndTheOwnerGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := &Approvals{Timeout: time.Minute, Guard: unguarded{}, Changed: func() {}}
		for _, q := range []Question{{By: actor.Named("a")}, {By: actor.Named("a"), Exit: true}, {By: actor.TheOwner}} {
			go func() { _, _ = queue.Ask(t.Context(), q) }() // Nobody answers.
			synctest.Wait()
		}
		if r := queue.Requests(); r[0].ID != 3 || r[1].ID != 2 {
			t.Errorf("the order is %d, %d, %d", r[0].ID, r[1].ID, r[2].ID)
		}
	})
}

type unguarded struct{}

func (unguarded) Demands(bool) bool  { return false }
func (unguarded) Check(string) error { return nil }
