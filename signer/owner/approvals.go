package owner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/fault"
)

// maxWaiting bounds the queue that agents can build up before the owner.
const maxWaiting = 50

// ErrGone means that a request was answered, timed out or changed before this answer came.
var ErrGone = errors.New("this request is no longer waiting as it was shown")

// Question is what the signer asks.
type Question struct {
	Agent   string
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

// Ticket is the signer's hold on an approved request, through which it reports progress.
type Ticket struct {
	approvals *Approvals
	request   Request
	revise    func(Values) (Content, error)
	answer    chan error
}

// Ask queues a question and waits. Only an approval returns a ticket: declining, the
// deadline and the end of ctx all refuse. The caller must Close or finish the ticket.
func (d *Approvals) Ask(ctx context.Context, q Question) (*Ticket, error) {
	deadline := time.Now().Add(d.Timeout).Round(0)
	if !q.Deadline.IsZero() && q.Deadline.Before(deadline) {
		deadline = q.Deadline
	}
	t := &Ticket{approvals: d, revise: q.Revise, answer: make(chan error, 1)}
	t.request = Request{Agent: q.Agent, Simulated: d.Simulated, Deadline: deadline, Content: q.Content, NeedsPassphrase: d.demands(q.Content)}
	if err := d.enqueue(t); err != nil {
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

func errTimedOut() error {
	return fault.New(fault.ConfirmationTimeout, "the owner did not answer in time, and nothing was signed").
		Then("Ask again when the owner is at the computer.")
}

func (d *Approvals) demands(c Content) bool { return d.Guard.Demands(c.Guarded || c.Grade() == Danger) }

func (d *Approvals) enqueue(t *Ticket) error {
	defer d.Changed()
	d.mu.Lock()
	defer d.mu.Unlock()
	// A finished request stays for the owner to read only until the next one comes.
	d.tickets = slices.DeleteFunc(d.tickets, func(old *Ticket) bool {
		return old.request.Progress != nil && old.request.Progress.Done
	})
	if t.request.Agent != "" && len(d.tickets) >= maxWaiting {
		return fault.New(fault.OperationInProgress, "%d requests already wait for the owner", maxWaiting).
			Then("Wait until the owner has answered some of them.")
	}
	d.lastID++
	t.request.ID = d.lastID
	d.tickets = append(d.tickets, t)
	return nil
}

// Requests returns the requests, oldest first: those that wait and those in progress.
func (d *Approvals) Requests() []Request {
	d.mu.Lock()
	defer d.mu.Unlock()
	requests := make([]Request, len(d.tickets))
	for i, t := range d.tickets {
		requests[i] = t.request
	}
	return requests
}

func (d *Approvals) find(id int) (*Ticket, Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.tickets {
		if t.request.ID == id {
			return t, t.request
		}
	}
	return nil, Request{}
}

// Revise works the request out again for other values of its fields. An error says what
// to correct, and leaves the request as it was. It may read the chain.
func (d *Approvals) Revise(id int, values Values) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	t, request := d.find(id)
	if t == nil || request.Progress != nil || t.revise == nil {
		return ErrGone
	}
	content, err := t.revise(values)
	if err != nil {
		return err
	}
	needsPassphrase := d.demands(content)
	t.change(func(r *Request) {
		r.Revision++
		r.Content, r.NeedsPassphrase = content, needsPassphrase
	})
	return nil
}

// Approve answers yes. An error other than ErrGone says what to correct, and the request
// goes on waiting. Checking a passphrase takes about a second.
func (d *Approvals) Approve(a Approval) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	t, request := d.find(a.ID)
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
		if err := d.Guard.Check(a.Passphrase); err != nil {
			return err
		}
	}
	t.Report(Progress{Text: "Approved"})
	t.reply(nil)
	return nil
}

// Decline answers no to a request that waits. One that is in progress is only taken off
// the queue: what was approved goes on.
func (d *Approvals) Decline(id int) {
	d.Refuse(id, fault.New(fault.ConfirmationDeclined, "the owner declined, and nothing was signed").
		Then("Do not ask again unless the owner wants it."))
}

// Refuse is Decline with another reason.
func (d *Approvals) Refuse(id int, reason *fault.Error) {
	if t, _ := d.find(id); t != nil {
		t.reply(reason)
		t.Close()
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
