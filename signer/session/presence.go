package session

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"chainwhisper/signer/owner"
)

// maxNoted bounds the names that callers can make the signer remember.
const maxNoted = 1000

// Presence knows which agents are connected, and from which process each last called.
type Presence struct {
	mu        sync.Mutex
	connected map[string]int
	processes map[string]string
	dismissed chan struct{}
}

// Note remembers an agent's process.
func (p *Presence) Note(agent, process string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.processes == nil || len(p.processes) >= maxNoted {
		p.processes = map[string]string{}
	}
	p.processes[agent] = process
}

// Process describes where an agent last called from.
func (p *Presence) Process(agent string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.processes[agent], "not connected")
}

// Enter counts an agent as connected until it leaves.
func (p *Presence) Enter(agent string) (dismissed <-chan struct{}, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connected == nil {
		p.connected, p.dismissed = map[string]int{}, make(chan struct{})
	}
	p.connected[agent]++
	return p.dismissed, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.connected[agent]--; p.connected[agent] == 0 {
			delete(p.connected, agent)
		}
	}
}

// Dismiss makes the agents connect again, to the signer that replaces this one.
func (p *Presence) Dismiss() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dismissed != nil {
		close(p.dismissed)
		p.dismissed = make(chan struct{})
	}
}

// Merge adds the connected agents to the allowed ones.
func (p *Presence) Merge(agents []owner.Agent) []owner.Agent {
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
