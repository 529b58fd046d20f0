package signer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/socket"
	"chainwhisper/signer/store"
)

// caller is an agent at the socket. Its name is its own claim, and never "", which is the owner.
type caller struct {
	signer        *Signer
	name, process string
	otherVersion  bool
}

func newCaller(signer *Signer, name string, peer socket.Peer) caller {
	c := caller{signer: signer, name: cmp.Or(owner.AgentName(name), "unnamed client")}
	c.process = fmt.Sprintf("%s (pid %d), started by %s", processName(peer.Name), peer.PID, processName(peer.ParentName))
	signer.presence.note(c)
	return c
}

func processName(name string) string { return cmp.Or(owner.Plain(name, 40), "an unknown program") }

// presence knows which agents are connected, and from which process each last called.
type presence struct {
	mu        sync.Mutex
	connected map[string]int
	processes map[string]string
	dismissed chan struct{}
}

// maxNoted bounds the names that callers can make the signer remember.
const maxNoted = 1000

func (p *presence) note(c caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.processes == nil || len(p.processes) >= maxNoted {
		p.processes = map[string]string{}
	}
	p.processes[c.name] = c.process
}

func (p *presence) process(name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.processes[name], "not connected")
}

func (p *presence) enter(c caller) (dismissed <-chan struct{}, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connected == nil {
		p.connected, p.dismissed = map[string]int{}, make(chan struct{})
	}
	p.connected[c.name]++
	return p.dismissed, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.connected[c.name]--; p.connected[c.name] == 0 {
			delete(p.connected, c.name)
		}
	}
}

// dismiss makes the agents connect again, to the signer that replaces this one.
func (p *presence) dismiss() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dismissed != nil {
		close(p.dismissed)
		p.dismissed = make(chan struct{})
	}
}

// merge adds the connected agents to the allowed ones.
func (p *presence) merge(agents []owner.Agent) []owner.Agent {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(p.connected)) {
		i := slices.IndexFunc(agents, func(a owner.Agent) bool { return a.Name == name })
		if i < 0 {
			i, agents = len(agents), append(agents, owner.Agent{Name: name})
		}
		agents[i].Connected, agents[i].Process = true, p.processes[name]
	}
	return agents
}

// allowedAgents holds the agents that the owner has allowed, by name.
const allowedAgents = store.Table[allowedAgent]("agents")

type allowedAgent struct {
	Name    string    `json:"name"`
	Process string    `json:"process"`
	Since   time.Time `json:"since"`
}

func (s *session) isAllowed(agent string) (allowed bool, err error) {
	err = s.store.View(func(tx *store.Tx) error {
		_, allowed, err = allowedAgents.Get(tx, agent)
		return err
	})
	return allowed, err
}

var errNotAllowed = fault.New(fault.AgentNotAllowed, "the owner has not allowed this agent, or has cut it off").
	Then("chainwhisper_request_autonomy, or chainwhisper_execute_action with no policyId or dryRun, asks the owner.")

// requireAllowed refuses an agent that the owner has not allowed, without asking.
func (s *session) requireAllowed(agent string) error {
	if allowed, err := s.isAllowed(agent); allowed || err != nil {
		return err
	}
	return errNotAllowed
}

// admit returns once the owner has allowed the agent, asking if need be, or errPending when ctx ends first.
func (s *session) admit(ctx context.Context, agent string) error {
	if allowed, err := s.isAllowed(agent); allowed || err != nil {
		return err
	}
	if err := s.brakes.refuseIfStopped(); err != nil {
		return err
	}
	_, err := s.admissions.join(ctx, agent, func() (struct{}, error) { return struct{}{}, s.askAdmission(agent) })
	if err != nil {
		return err
	}
	// An answer that waited to be collected may be older than a cut-off.
	return s.admit(ctx, agent)
}

// An agent that the owner has turned away twice within snubTime cannot ask again for as long.
const snubTime = 10 * time.Minute

var errSnubbed = fault.New(fault.ConfirmationDeclined, "the owner has twice declined to allow this agent, and is not asked again for ten minutes").
	Then("Do not ask again unless the owner wants it.")

// refusals has the times of each agent's last two declined admissions, the older first.
type refusals struct {
	mu   sync.Mutex
	last map[string][2]time.Time
}

func (r *refusals) note(agent string, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil {
		r.last = map[string][2]time.Time{}
	}
	r.last[agent] = [2]time.Time{r.last[agent][1], now}
}

func (r *refusals) isSnubbed(agent string, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	times := r.last[agent]
	return times[1].Sub(times[0]) < snubTime && now.Sub(times[1]) < snubTime
}

func (s *session) askAdmission(agent string) error {
	if s.refusals.isSnubbed(agent, s.Now()) {
		return errSnubbed
	}
	process := s.presence.process(agent)
	err := s.confirm(s.ctx, agent, owner.Content{
		Title:    "Allow this agent?",
		Sections: []owner.Section{{Main: []owner.Row{{Label: "It calls itself", Value: agent}}, Rows: []owner.Row{{Label: "Process", Value: process}}}},
		Notes: []string{
			"An allowed agent can ask you to confirm trades and policies, and can read your order messages. It signs nothing without you or a policy that you approve.",
			"The name is the agent's own claim. Allow it only if you have just used such a client.",
		},
		Button: "Allow agent",
	})
	if fault.Is(err, fault.ConfirmationDeclined) {
		s.refusals.note(agent, s.Now())
	}
	if err != nil {
		return err
	}
	return s.ownerDid(agent, "allowed the agent", func(tx *store.Tx) error {
		return allowedAgents.Put(tx, agent, allowedAgent{agent, process, s.Now()})
	})
}

// CutOff implements owner.Controls.
func (s *Signer) CutOff(agent string) error {
	return s.with(func(s *session) error {
		var revoked []string
		err := s.ownerDid(agent, "cut the agent off and revoked its policies", func(tx *store.Tx) (err error) {
			if revoked, err = s.revokeAll(tx, agent); err != nil {
				return err
			}
			return allowedAgents.Delete(tx, agent)
		})
		s.dismiss(errNotAllowed, func(name string) bool { return name == agent })
		s.reportStandingOrders(revoked...)
		return err
	})
}

// dismiss ends whatever the matching agents have waiting or under way, short of what is
// already signed. No signature for them starts after it returns.
func (s *session) dismiss(reason *fault.Error, matches func(agent string) bool) {
	s.runner.Abort(reason, func(op *runner.Operation) bool { return op.Agent != "" && matches(op.Agent) })
	for _, request := range s.approvals.Requests() {
		if request.Progress == nil && request.Agent != "" && matches(request.Agent) {
			s.approvals.Refuse(request.ID, reason)
		}
	}
	s.consents.clear()
	s.runner.Barrier()
}
