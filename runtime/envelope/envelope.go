// Package envelope carries a plan from the planner to the signer by reference.
//
// The plan is encrypted and authenticated under the pairing key and left in the state directory;
// the agent sees only its Envelope. The seal shows that a plan came through this account's
// planner unchanged. It does not make the plan trustworthy, so the signer checks it all again.
package envelope

import (
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
)

// Version names the envelope's format.
const Version = "ActionEnvelopeV1"

// Lifetime is the longest that a plan lives, whatever it claims.
const Lifetime = 15 * time.Minute

const (
	maxIDLength = 128
	prepareNext = "Prepare the action again and pass the new operationId."
)

// Envelope is what an agent holds of a plan.
type Envelope struct {
	Version     string `json:"version" required:"true" desc:"Always ActionEnvelopeV1."`
	OperationID string `json:"operationId" required:"true" desc:"The plan's id."`
	// OperationHash is keyed, so it tells nothing about the plan's private amounts.
	OperationHash common.Hash `json:"operationHash" required:"true" desc:"The plan's hash, unchanged."`
	ExpiresAt     string      `json:"expiresAt" required:"true" desc:"When the plan lapses, unchanged."`
	Summary       string      `json:"summary" required:"true" desc:"The plan's summary, unchanged."`
}

// Match refuses an agent's copy that differs from the sealed envelope.
func (e Envelope) Match(agents Envelope) error {
	var field string
	switch {
	case agents.Version != e.Version:
		return fault.New(fault.EnvelopeInvalid, "envelope.version must be %s", Version).At("envelope.version").Then(prepareNext)
	case agents.OperationID != e.OperationID:
		field = "operationId"
	case agents.OperationHash != e.OperationHash:
		field = "operationHash"
	case agents.ExpiresAt != e.ExpiresAt:
		field = "expiresAt"
	case agents.Summary != e.Summary:
		field = "summary"
	default:
		return nil
	}
	return fault.New(fault.EnvelopeTampered, "envelope.%s differs from the plan that was prepared", field).
		At("envelope." + field).Then("Pass the envelope unchanged, or only its operationId.")
}

// CheckID refuses text that cannot be an operation's id.
func CheckID(id string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	}
	if id == "" || len(id) > maxIDLength || strings.ContainsFunc(id, foreign) {
		return fault.New(fault.EnvelopeInvalid, "operationId must be 1 to %d letters, digits, dots, hyphens and underscores", maxIDLength).
			At("operationId").Then("Pass the operationId of a prepare result, unchanged.")
	}
	return nil
}

// Plan is an opened envelope.
type Plan[T any] struct {
	Envelope Envelope
	Wallet   common.Address
	IssuedAt time.Time
	// Deadline is when the plan goes stale: its expiry, at most Lifetime after issue, less the skew.
	Deadline time.Time
	Payload  T
}

// For refuses a plan that was prepared for another wallet.
func (p Plan[T]) For(wallet common.Address) error {
	if p.Wallet != wallet {
		return fault.New(fault.WalletMismatch, "the plan was prepared for another wallet than the app's").
			At("wallet").Then("Prepare the action again without a wallet argument.")
	}
	return nil
}

// CheckFresh refuses a plan whose deadline has come. The signer calls it again before each signature.
func CheckFresh(deadline, now time.Time) error {
	// Round drops the monotonic reading, which stands still while the computer sleeps.
	switch left := deadline.Round(0).Sub(now); {
	case left <= 0:
		return fault.New(fault.EnvelopeExpired, "the plan has expired").Then(prepareNext)
	case left > Lifetime+time.Minute:
		return fault.New(fault.EnvelopeExpired, "the clock has been set back since the plan was made").Then(prepareNext)
	}
	return nil
}
