package owner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
)

// maxWaiting bounds the queue that agents can build up before the owner. As many again may be exits.
const maxWaiting = 50

// ErrGone means that a request was answered, timed out or changed before this answer came.
var ErrGone = errors.New("this request is no longer waiting as it was shown")

// Question is what the signer asks.
type Question struct {
	By actor.Actor
	// Exit is set when approving only takes orders off the market.
	Exit    bool
	Content Content
	// Deadline, if earlier than the queue's own timeout, replaces it.
	Deadline time.Time
	// Revise, needed when there are fields, gives the content for other values. Approval
	// is of the last content that it returned without an error.
	Revise func(Values) (Content, error)
}

// Guard checks the passphrase.
type Guard interface {
	// Demands reports whether an approval needs the passphrase, given whether it is a weighty one.
	Demands(weighty bool) bool
	Check(passphrase string) error
}

// Approvals is the queue of requests. It is safe for concurrent use.
type Approvals struct {
	Simulated bool
	Timeout   time.Duration
	Guard     Guard
	// Changed is called after every change, with no lock held. It must not block.
	Changed func()

	// turn is held while a request is revised or approved, so that the two cannot cross.
	turn    sync.Mutex
	mu      sync.Mutex // guards the fields below, and each ticket's request
	lastID  int
	tickets []*Ticket
}

// Ticket is the signer's handle on an approved request, through which it reports progress.
type Ticket struct {
	approvals *Approvals
	request   Request
	revise    func(Values) (Content, error)
	answer    chan error
}

// Ask queues a question and waits. Only an approval returns a ticket: declining, the
// deadline and the end of ctx all refuse. The caller must Close or finish the ticket.
func (q *Approvals) Ask(ctx context.Context, question Question) (*Ticket, error) {
	deadline := time.Now().Add(q.Timeout).Round(0)
	if !question.Deadline.IsZero() && question.Deadline.Before(deadline) {
		deadline = question.Deadline
	}
	t := &Ticket{approvals: q, revise: question.Revise, answer: make(chan error, 1)}
	t.request = Request{By: question.By, Exit: question.Exit, Simulated: q.Simulated, Deadline: deadline, Content: question.Content, NeedsPassphrase: q.demands(question.Content)}
	if err := q.enqueue(t); err != nil {
		return nil, err
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	var err error
	select {
	case err = <-t.answer:
	case <-timer.C:
		err = errTimedOut()
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Confirm is Ask for a question that has no progress to show.
func (q *Approvals) Confirm(ctx context.Context, by actor.Actor, content Content) error {
	ticket, err := q.Ask(ctx, Question{By: by, Content: content})
	if err == nil {
		ticket.Close()
	}
	return err
}

func errTimedOut() error {
	return fault.New(fault.ConfirmationTimeout, "the owner did not answer in time, and nothing was signed").
		Then("Ask again when the owner is at the computer.")
}

func (q *Approvals) demands(c Content) bool { return q.Guard.Demands(c.Guarded || c.Grade() == Danger) }

func (q *Approvals) enqueue(t *Ticket) error {
	defer q.Changed()
	q.mu.Lock()
	defer q.mu.Unlock()
	// A finished request stays for the owner to read only until the next one comes.
	q.tickets = slices.DeleteFunc(q.tickets, func(old *Ticket) bool {
		return old.request.Progress != nil && old.request.Progress.Done
	})
	if t.request.By.IsAgent() && len(q.tickets) >= maxWaiting && (!t.request.Exit || len(q.tickets) >= 2*maxWaiting) {
		return fault.New(fault.OperationInProgress, "%d requests already wait for the owner", maxWaiting).
			Then("Wait until the owner has answered some of them.")
	}
	q.lastID++
	t.request.ID = q.lastID
	q.tickets = append(q.tickets, t)
	return nil
}

// Requests returns the requests, the most urgent first and then the oldest: those that wait and those in progress.
func (q *Approvals) Requests() []Request {
	q.mu.Lock()
	defer q.mu.Unlock()
	requests := make([]Request, len(q.tickets))
	for i, t := range q.tickets {
		requests[i] = t.request
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return b.Urgency() - a.Urgency() })
	return requests
}

func (q *Approvals) find(id int) (*Ticket, Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.tickets {
		if t.request.ID == id {
			return t, t.request
		}
	}
	return nil, Request{}
}

// Revise works the request out again for other values of its fields. An error says what
// to correct, and leaves the request as it was. It may read the chain.
func (q *Approvals) Revise(id int, values Values) error {
	q.turn.Lock()
	defer q.turn.Unlock()
	t, request := q.find(id)
	if t == nil || request.Progress != nil || t.revise == nil {
		return ErrGone
	}
	content, err := t.revise(values)
	if err != nil {
		return err
	}
	needsPassphrase := q.demands(content)
	t.change(func(r *Request) {
		r.Revision++
		r.Content, r.NeedsPassphrase = content, needsPassphrase
	})
	return nil
}

// Approve answers yes. An error other than ErrGone says what to correct, and the request
// goes on waiting. Checking a passphrase takes about a second.
func (q *Approvals) Approve(a Approval) error {
	q.turn.Lock()
	defer q.turn.Unlock()
	t, request := q.find(a.ID)
	switch {
	case t == nil || request.Progress != nil || request.Revision != a.Revision:
		return ErrGone
	// The wall clock decides: a timer stands still while the computer sleeps.
	case time.Now().After(request.Deadline):
		t.reply(errTimedOut())
		return ErrGone
	case request.Incomplete:
		return errors.New("fill in every field first")
	case len(request.Acknowledgements) > 0 && !a.Acknowledged:
		return errors.New("tick each statement first")
	}
	if request.NeedsPassphrase {
		if err := q.Guard.Check(a.Passphrase); err != nil {
			return err
		}
	}
	t.Report(Progress{Text: "Approved"})
	t.reply(nil)
	return nil
}

// Decline answers no to a request that waits. One that is in progress is only taken off
// the queue: what was approved goes on.
func (q *Approvals) Decline(id int) {
	q.Refuse(id, fault.New(fault.ConfirmationDeclined, "the owner declined, and nothing was signed").
		Then("Do not ask again unless the owner wants it."))
}

// Refuse is Decline with another reason.
func (q *Approvals) Refuse(id int, reason *fault.Error) {
	if t, _ := q.find(id); t != nil {
		t.reply(reason)
		t.Close()
	}
}

// RefuseAll empties the queue.
func (q *Approvals) RefuseAll(reason *fault.Error) {
	for _, request := range q.Requests() {
		q.Refuse(request.ID, reason)
	}
}

// reply delivers the first answer and drops any later one.
func (t *Ticket) reply(err error) {
	select {
	case t.answer <- err:
	default:
	}
}

func (t *Ticket) change(edit func(*Request)) {
	t.approvals.mu.Lock()
	edit(&t.request)
	t.approvals.mu.Unlock()
	t.approvals.Changed()
}

// Report shows progress in place of the buttons. It does nothing on a nil ticket.
func (t *Ticket) Report(p Progress) {
	if t != nil {
		t.change(func(r *Request) { r.Progress = &p })
	}
}

// Close takes the request off the queue.
func (t *Ticket) Close() {
	t.change(func(*Request) {
		t.approvals.tickets = slices.DeleteFunc(t.approvals.tickets, func(other *Ticket) bool { return other == t })
	})
}
