package testkit

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/sandbox"
	"chainwhisper/signer"
	"chainwhisper/signer/agents"
	"chainwhisper/signer/owner"
)

// Hosted is a signer inside the test. The test reaches its owner's controls as the panel does,
// moves its clock, and scripts its owner, who approves everything unless told otherwise.
type Hosted struct {
	owner.Controls
	Clock  chaintest.Clock
	Home   *Home
	Chain  *Chain
	Wallet common.Address
	// Agent uses the built planner and shim, which are on the real clock.
	Agent *Agent
	// Quit ends the signer, as quitting the app does. Start may follow.
	Quit func()

	t      testing.TB
	script atomic.Pointer[Script]
}

// AgentName is the name of a hosted signer's agent.
const AgentName = "tester"

// Host starts a signer with a funded, onboarded wallet on the chain, and its agent.
func (c *Chain) Host() *Hosted {
	c.t.Helper()
	h := c.NewHosted()
	h.Start()
	h.Agent = h.Home.Agent(c.t, AgentName)
	return h
}

// NewHosted prepares a state directory for the chain, and starts nothing.
func (c *Chain) NewHosted() *Hosted {
	c.t.Helper()
	h := &Hosted{Home: NewHome(c.t), Chain: c, t: c.t}
	h.Home.UseState(filepath.Join(h.Home.Folder, "state"))
	Check(c.t, sandbox.Select(c.t.Context(), h.Home.State, c.URL))
	h.Answer(Approve)
	return h
}

// Start runs the signer and its owner.
func (h *Hosted) Start() {
	t := h.t
	t.Helper()
	server, err := agents.Listen(h.Home.State)
	Check(t, err)
	s, err := sandbox.StartSigner(t.Context(), signer.Options{Network: h.Home.Network(t), Now: h.Clock.Now})
	Check(t, err)
	server.Serve(s.Tools())
	h.Controls, h.Wallet = s, s.State().Wallet
	ctx, stop := context.WithCancel(t.Context())
	var answering sync.WaitGroup
	answering.Go(func() { h.attend(ctx) })
	h.Quit = sync.OnceFunc(func() {
		stop()
		answering.Wait()
		s.Close()
		Check(t, server.Close())
	})
	t.Cleanup(h.Quit)
}

// Script answers a waiting request. One that it leaves waiting comes to it again.
type Script func(*owner.Approvals, owner.Request) error

// Answer changes how the owner answers from now on.
func (h *Hosted) Answer(script Script) { h.script.Store(&script) }

// Approve is the script that says yes.
func Approve(approvals *owner.Approvals, request owner.Request) error {
	return approvals.Approve(owner.Approval{ID: request.ID, Revision: request.Revision, Acknowledged: true})
}

// Decline is the script that says no.
func Decline(approvals *owner.Approvals, request owner.Request) error {
	approvals.Decline(request.ID)
	return nil
}

// Typing is the script that fills in a request's fields and says yes.
func Typing(values owner.Values) Script {
	return func(approvals *owner.Approvals, request owner.Request) error {
		if request.Incomplete {
			return approvals.Revise(request.ID, values)
		}
		return Approve(approvals, request)
	}
}

func (h *Hosted) attend(ctx context.Context) {
	approvals, changes := h.Approvals(), h.Watch(ctx)
	for ctx.Err() == nil {
		for _, request := range approvals.Requests() {
			if request.Progress == nil {
				h.answer(approvals, request)
			} else if request.Progress.Done {
				approvals.Decline(request.ID) // As the owner closes the window.
			}
		}
		select {
		case <-ctx.Done():
		case <-changes:
		case <-time.After(50 * time.Millisecond): // The script may have changed.
		}
	}
}

func (h *Hosted) answer(approvals *owner.Approvals, request owner.Request) {
	err := (*h.script.Load())(approvals, request)
	// An answer rightly fails if its request was withdrawn or revised meanwhile.
	unchanged := func(r owner.Request) bool { return r.ID == request.ID && r.Revision == request.Revision }
	if err != nil && slices.ContainsFunc(approvals.Requests(), unchanged) {
		h.t.Errorf("answering %q: %v", request.Title, err)
		approvals.Decline(request.ID)
	}
}

// Seal makes a plan of the intents, dated by the signer's clock, and returns its operation id.
func (h *Hosted) Seal(intents ...action.Intent) string {
	h.t.Helper()
	plans := h.Home.Plans(h.t)
	plans.Now = h.Clock.Now
	return check.Must(plans.Seal(intents, h.Wallet, "", time.Time{})).OperationID
}

// Redate makes a plan what it would be if the planner had the signer's clock.
func (h *Hosted) Redate(operationID string) string {
	h.t.Helper()
	return h.Seal(h.Home.Intents(h.t, operationID)...)
}
