// Package action describes each write once:
//
//	intent + facts + private inputs → recipe → steps + effects
//
// Gather reads the facts and Build runs the recipe, a pure function. The planner does both
// to preview; the signer does both again and takes nothing from the planner but the
// intents, so a recipe must be safe with a forged one. Before each signature the signer
// calls Recheck and Gate, and after the last receipt Settle.
//
// Each kind of action is one file, which starts with its descriptor. Only the gate keeps a
// list of its own.
package action

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// Part is one intent with what its recipe made of it. A plan is a list of parts;
// all but a batch have one. A part survives a round trip through JSON, and may hold
// private amounts and a secret, so it is only ever stored encrypted.
type Part struct {
	Intent  Intent  `json:"intent"`
	Steps   []Step  `json:"steps"`
	Effects Effects `json:"effects"`
	// Secret is the access secret drawn for the order that this part opens, if it has one.
	Secret secret.Stored `json:"secret,omitzero"`
	// Order is the order acted on, as the chain had it when the part was built.
	Order *order.Order `json:"order,omitempty"`
}

// Role is a step's place in its part.
type Role string

// The last step is always the Call.
const (
	Reset   Role = "reset"
	Approve Role = "approve"
	Call    Role = "call"
)

// Step is one transaction.
type Step struct {
	Role   Role           `json:"role"`
	To     common.Address `json:"to"`
	Method string         `json:"method"`
	Value  *big.Int       `json:"value"`
	// Data is empty in a preview of a step that needs private inputs.
	Data hexutil.Bytes `json:"data,omitempty"`
	Gas  uint64        `json:"gas"`
}

// Private is what only the signer has. A preview has none.
type Private struct {
	// Account has a zero Key before onboarding.
	Account coti.Account
	// Amounts answers the intents' prompts, by name.
	Amounts map[string]*big.Int
	// Secrets holds the access secrets that the wallet has for the intents' orders.
	Secrets map[order.ID]secret.Secret
}

// Position names one step of a plan.
type Position struct {
	Part int `json:"part"`
	Step int `json:"step"`
}

// Needs lists the steps that must have succeeded before this one can be simulated and sent.
// Steps that do not need each other go into one block.
func Needs(parts []Part, at Position) (needs []Position) {
	part, step := parts[at.Part], parts[at.Part].Steps[at.Step]
	for i, earlier := range part.Steps[:at.Step] {
		if step.Role == Call || earlier.To == step.To {
			needs = append(needs, Position{at.Part, i})
		}
	}
	if part.Effects.Exit {
		return needs
	}
	for p, earlier := range parts[:at.Part] {
		for s, other := range earlier.Steps {
			if follows(part, step, earlier, other) {
				needs = append(needs, Position{p, s})
			}
		}
	}
	return needs
}

// follows reports whether a step of one part depends on a step of an earlier part.
func follows(part Part, step Step, earlier Part, other Step) bool {
	// sets reports whether one of the two steps sets an allowance that both parts use.
	sets := func(s Step) bool {
		return slices.ContainsFunc(part.Allowances(), func(a Allowance) bool { return a.Asset.Address == s.To && earlier.Uses(a) })
	}
	switch {
	case step.Role != Call:
		return sets(step)
	case other.Role != Call:
		return sets(other)
	case earlier.Effects.Exit || earlier.Effects.Closes && !part.Effects.Kind.Has(Edits):
		// What replaces an order must not go out if that order turns out to have been filled.
		return true
	}
	return slices.ContainsFunc(slices.Concat(earlier.Effects.Receives, earlier.Effects.Returns), func(leg Leg) bool {
		return leg.Asset.IsNative() && step.Value.Sign() > 0 || !isZero(part.Spend(leg.Asset))
	})
}
