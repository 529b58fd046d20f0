package prepare

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/manifest"
)

// Status says whether a result holds a plan.
type Status string

// Only Ready has an envelope.
const (
	Ready       Status = "ready"
	NeedsInput  Status = "needs_input"
	Unsupported Status = "unsupported"
)

// Result is what every prepare tool answers. It never holds a confidential amount.
type Result struct {
	Status   Status             `json:"status"`
	Intent   *Echo              `json:"intent"`
	Effects  *Effects           `json:"effects,omitempty"`
	Missing  []Missing          `json:"missing"`
	Warnings []string           `json:"warnings"`
	Envelope *envelope.Envelope `json:"envelope"`
	Reason   string             `json:"reason,omitempty"`
}

// Missing is an argument that the plan still needs.
type Missing struct {
	Field    string `json:"field"`
	Reason   string `json:"reason"`
	Editable bool   `json:"editable"`
}

// Effects totals what a plan does to the wallet, in whole tokens.
type Effects struct {
	// Spends is the most that leaves, Receives the least that arrives in exchange, and
	// Returns what comes back from the wallet's own orders.
	Spends   []redacted `json:"spends,omitempty"`
	Receives []redacted `json:"receives,omitempty"`
	Returns  []redacted `json:"returns,omitempty"`
	// Fee is the most protocol or Portal fee in COTI, gas apart.
	Fee          string         `json:"feeCoti"`
	Counterparty common.Address `json:"counterparty,omitzero"`
	Unenforced   bool           `json:"unenforced,omitempty"`
	Transactions int            `json:"transactions"`
}

// redacted is action.Redacted, with its flag as the prepare tools spell it.
type redacted struct {
	Asset   *manifest.Asset `json:"asset"`
	Amount  string          `json:"amount,omitempty"`
	Private bool            `json:"confidential,omitempty"`
}

// maxWarnings keeps a large batch's result short; the owner's review shows them all.
const maxWarnings = 5

func (r *Result) warn(sentence string) {
	if !slices.Contains(r.Warnings, sentence) {
		r.Warnings = append(r.Warnings, sentence)
	}
}

func describe(parts []action.Part) Result {
	result := Result{Status: Ready, Effects: &Effects{}}
	if len(parts) == 1 {
		result.Intent = echo(parts[0].Intent)
		result.Effects.Counterparty = parts[0].Effects.Counterparty
	} else {
		result.Intent = &Echo{Action: "batch", Wallet: parts[0].Intent.Wallet, Parts: len(parts)}
		result.warn("Not atomic: the parts run in order, and those that ran stand if a later one fails.")
	}
	var spends, receives, returns []action.Leg
	fee := new(big.Int)
	for _, part := range parts {
		e := part.Effects
		spends, receives, returns = append(spends, e.Spends...), append(receives, e.Receives...), append(returns, e.Returns...)
		fee.Add(fee, e.Fee)
		result.Effects.Unenforced = result.Effects.Unenforced || e.Unenforced
		result.Effects.Transactions += len(part.Steps)
		for _, warning := range e.Warnings {
			result.warn(warning)
		}
	}
	if more := len(result.Warnings) - maxWarnings; more > 0 {
		result.Warnings = append(result.Warnings[:maxWarnings], fmt.Sprintf("The owner's review shows %d more warnings.", more))
	}
	e := result.Effects
	e.Spends, e.Receives, e.Returns, e.Fee = total(spends), total(receives), total(returns), manifest.COTI().Format(fee)
	return result
}

// total adds legs up by asset, keeping confidential ones apart and without amounts.
func total(legs []action.Leg) (totals []redacted) {
	for i, leg := range legs {
		if leg.Confidential {
			legs[i].Amount = nil
		}
	}
	for _, leg := range action.Tally(nil, legs) {
		totals = append(totals, redacted(leg.Redact()))
	}
	return totals
}

// summarise names a plan without amounts.
func summarise(parts []action.Part) string {
	if len(parts) == 1 {
		return parts[0].Effects.Title
	}
	var verbs []string
	for _, part := range parts {
		if verb := strings.ToLower(part.Effects.Verb); !slices.Contains(verbs, verb) {
			verbs = append(verbs, verb)
		}
	}
	return fmt.Sprintf("%d actions: %s", len(parts), strings.Join(verbs, ", "))
}
