// Package api is what the shim, the command line and the signer agree on: the signer's
// tools, and the calls that carry them over the local socket. It holds no key and no state.
//
// Nothing here can approve, resume, loosen a limit or touch a wallet.
package api

import (
	"time"

	"chainwhisper/runtime/tool"
)

// Relayed binds every tool of the signer to relay.
func Relayed(relay tool.Relay) []tool.Tool {
	return []tool.Tool{
		SignerStatus.Relay(relay), OpenControlPanel.Relay(relay),
		ExecuteAction.Relay(relay), GetOperation.Relay(relay), GetReceipt.Relay(relay),
		AutonomyStatus.Relay(relay), RequestAutonomy.Relay(relay), TightenLimits.Relay(relay),
		PauseAutonomy.Relay(relay), TriggerKillSwitch.Relay(relay),
		PrivateState.Relay(relay),
		SendOrderMessage.Relay(relay), ListOrderMessages.Relay(relay), ReadOrderMessage.Relay(relay),
	}
}

// NoArguments is the argument type of a tool that takes none.
type NoArguments struct{}

// Wait is the waitMs argument.
type Wait int64

// Duration returns the wait, cut to what a call may take.
func (w Wait) Duration() time.Duration {
	return time.Duration(min(int64(w), tool.MaxWait.Milliseconds())) * time.Millisecond
}

// Answer is the result of a tool that may have to wait for the owner.
type Answer[T any] struct {
	Allowed bool `json:"allowed"`
	Value   *T   `json:"value,omitempty"`
	// Status is "pending" while the owner has not answered.
	Status string `json:"status,omitempty"`
	Next   string `json:"next,omitempty"`
}

// Pending is the status of a call whose time ran out before the owner answered.
const Pending = "pending"

// Granted wraps a value.
func Granted[T any](value T) Answer[T] { return Answer[T]{Allowed: true, Value: &value} }

// Waiting is the answer while the owner decides.
func Waiting[T any]() Answer[T] {
	return Answer[T]{Status: Pending, Next: "The owner has not answered yet. Repeat this exact call to go on waiting; it asks nothing new."}
}
