// Package actor says on whose behalf something is done.
package actor

// Kind is a source of authority. The zero Kind has none.
type Kind string

// The kinds.
const (
	// Owner is the person at the app.
	Owner Kind = "owner"
	// Agent is an agent whose every action the owner confirms.
	Agent Kind = "agent"
	// Policy is an agent that acts under a policy, which decides in the owner's place.
	Policy Kind = "policy"
	// Safeguard is the signer taking a policy's orders off the market, as the owner approved with that policy.
	Safeguard Kind = "safeguard"
)

// Actor is who acts.
type Actor struct {
	Kind Kind `json:"kind"`
	// Agent is an agent's own name for itself, and PolicyID the policy that it named.
	Agent    string `json:"agent,omitempty"`
	PolicyID string `json:"policyId,omitempty"`
}

// TheOwner is the one actor of kind Owner.
var TheOwner = Actor{Kind: Owner}

// Named returns an agent that the owner confirms.
func Named(agent string) Actor { return Actor{Kind: Agent, Agent: agent} }

// Calling returns the actor of an agent's call, in which policyID is an optional argument.
func Calling(agent, policyID string) Actor {
	if policyID == "" {
		return Named(agent)
	}
	return Actor{Kind: Policy, Agent: agent, PolicyID: policyID}
}

// IsAgent reports whether an agent acts, under a policy or not.
func (a Actor) IsAgent() bool { return a.Kind == Agent || a.Kind == Policy }

// Is reports whether this very agent acts.
func (a Actor) Is(agent string) bool { return a.IsAgent() && a.Agent == agent }
