// Package grant keeps what the owner has granted to agents, and takes it away again: their
// admission, their policies, consent to read private amounts, and the pause and the stop.
package grant

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/session"
	"chainwhisper/signer/store"
)

// Grants are those of one unlocked wallet.
type Grants struct {
	*session.Session

	admissions pending[struct{}]
	consents   pending[struct{}]
	proposals  pending[proposal.Policy]
	refusals   refusals
	// touched holds the ids of the policies whose limits or orders have changed since they were last valued.
	touched sync.Map
}

// allowedAgents holds the agents that the owner has allowed, by name.
const allowedAgents = store.Table[*allowedAgent]("agents")

type allowedAgent struct {
	Name    string    `json:"name"`
	Process string    `json:"process"`
	Since   time.Time `json:"since"`
}

// ErrNotAllowed refuses an agent that the owner has not allowed.
var ErrNotAllowed = fault.New(fault.AgentNotAllowed, "the owner has not allowed this agent, or has cut it off").
	Then("chainwhisper_request_autonomy, or chainwhisper_execute_action with no policyId or dryRun, asks the owner.")

// CheckAllowed returns ErrNotAllowed unless the owner has allowed the agent.
func CheckAllowed(tx *store.Tx, agent string) error {
	if _, allowed, err := allowedAgents.Get(tx, agent); allowed || err != nil {
		return err
	}
	return ErrNotAllowed
}

// RequireAllowed is CheckAllowed in a transaction of its own.
func (g *Grants) RequireAllowed(agent string) error {
	return g.Store.View(func(tx *store.Tx) error { return CheckAllowed(tx, agent) })
}

// Agents lists the allowed agents.
func Agents(tx *store.Tx) (agents []owner.Agent, err error) {
	allowed, err := allowedAgents.List(tx, store.Range{})
	for _, agent := range allowed {
		agents = append(agents, owner.Agent{Name: agent.Name, Process: agent.Process, Allowed: true})
	}
	return agents, err
}

// Admit returns once the owner has allowed the agent, asking if need be, or ErrPending when ctx ends first.
func (g *Grants) Admit(ctx context.Context, agent string) error {
	if err := g.RequireAllowed(agent); !errors.Is(err, ErrNotAllowed) {
		return err
	}
	if err := g.RefuseIfStopped(); err != nil {
		return err
	}
	_, err := g.admissions.join(ctx, agent, func() (struct{}, error) { return struct{}{}, g.askAdmission(agent) })
	if err != nil {
		return err
	}
	// An answer that waited to be collected may be older than a cut-off.
	return g.Admit(ctx, agent)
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

func (g *Grants) askAdmission(agent string) error {
	if g.refusals.isSnubbed(agent, g.Now()) {
		return errSnubbed
	}
	process := g.Presence.Process(agent)
	err := g.Approvals.Confirm(g.Lifetime, actor.Named(agent), owner.Content{
		Title:    "Allow this agent?",
		Sections: []owner.Section{{Main: []owner.Row{{Label: "It calls itself", Value: agent}}, Rows: []owner.Row{{Label: "Process", Value: process}}}},
		Notes: []string{
			"An allowed agent can ask you to confirm trades and policies, and can read your order messages. It signs nothing without you or a policy that you approve.",
			"The name is the agent's own claim. Allow it only if you have just used such a client.",
		},
		Button: "Allow agent",
	})
	if fault.Is(err, fault.ConfirmationDeclined) {
		g.refusals.note(agent, g.Now())
	}
	if err != nil {
		return err
	}
	return g.Change(audit.Event{By: audit.Owner, Agent: agent, What: "allowed the agent"}, func(tx *store.Tx) error {
		return allowedAgents.Put(tx, agent, &allowedAgent{agent, process, g.Now()})
	})
}

// CutOff withdraws an agent's admission, revokes its policies and ends what it has under way.
func (g *Grants) CutOff(agent string) error {
	var revoked []string
	event := audit.Event{By: audit.Owner, Agent: agent, What: "cut the agent off and revoked its policies"}
	err := g.Change(event, func(tx *store.Tx) error {
		current, err := policy.CurrentOf(tx, agent, g.Now())
		for _, p := range current {
			_, failure := policy.Revoke(tx, p.ID, g.Now())
			revoked, err = append(revoked, p.ID), errors.Join(err, failure)
		}
		return cmp.Or(err, allowedAgents.Delete(tx, agent))
	})
	g.dismiss(ErrNotAllowed, func(by actor.Actor) bool { return by.Is(agent) })
	g.ReportStandingOrders(revoked...)
	return err
}

// dismiss ends whatever the matching actors have waiting or under way. No step of theirs is signed after it returns.
func (g *Grants) dismiss(reason *fault.Error, matches func(actor.Actor) bool) {
	g.Runner.Abort(reason, func(op *runner.Operation) bool { return matches(op.By) })
	for _, request := range g.Approvals.Requests() {
		if request.Progress == nil && matches(request.By) {
			g.Approvals.Refuse(request.ID, reason)
		}
	}
	g.consents.clear()
}
