package action

import "github.com/ethereum/go-ethereum/common"

// Intent is what was asked, resolved, with what the asker saw pinned.
type Intent struct {
	Kind   Kind           `json:"kind"`
	Wallet common.Address `json:"wallet"`
	// AgentProvided is set when the intent carries confidential amounts from the agent.
	AgentProvided bool `json:"agentProvided,omitempty"`
}
