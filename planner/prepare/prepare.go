// Package prepare holds the planner's tools that turn an agent's request into a sealed plan.
//
// A tool only reads its arguments into an intent. Planning then runs the same recipe that the
// signer will run, so every rule about what may be done lives in runtime/action.
package prepare

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/tool"
)

// Tools returns the prepare tools, and the Privacy Portal's status.
func Tools(n *network.Network) []tool.Tool {
	const returns = " Returns effects and an envelope for execute_action."
	return []tool.Tool{
		network.Tool(n, "prepare_swap", swap,
			"Plans a trade now at the best price in the whole public book. Returns the selection, effects and an envelope for execute_action. "+
				"Without limitPrice it refuses to pay 10% over the reference price. To wait for your price use prepare_create_trade."),
		network.Tool(n, "prepare_create_trade", createTrade, "Plans a one-off order that waits for a taker. To trade now use prepare_swap; for a standing two-sided quote, prepare_create_recurring."+returns),
		network.Tool(n, "prepare_create_recurring", createRecurring, "Plans a standing two-sided quote (not a schedule); each side's proceeds fund the other. Needs both prices and one funded side. Reprice with prepare_edit."+returns),
		network.Tool(n, "prepare_fill", fill, "Plans a fill of one given order, or the acceptance of a counter. To find the best order use prepare_swap."+returns),
		network.Tool(n, "prepare_counter", counter, "Plans a funded counter-offer to an open one-off order, for its maker alone. To take the order as it is use prepare_fill."+returns),
		network.Tool(n, "prepare_edit", edit, "Plans a change to your order. A one-off order is replaced and gets a new handle; a recurring one changes in place. To cancel use prepare_order_update."+returns),
		network.Tool(n, "prepare_order_update", update, "Plans a cancel, pause or other lifecycle call on one order. To cancel all use prepare_batch."+returns),
		network.Tool(n, "prepare_privacy_bridge", bridge, "Plans a conversion between a public asset and its private twin. The amount is public. For fee and limits use privacy_bridge_status."+returns),
		network.Tool(n, "prepare_batch", batch, "Joins prepared plans, or cancels all your orders, under one review. Parts run in order, not atomically; at most 100."+returns),
		network.Tool(n, "privacy_bridge_status", readBridgeStatus,
			"Returns whether a Privacy Portal pair is usable, with its limits and fee. To convert use prepare_privacy_bridge."),
	}
}

// timing is what a plan knows of time beside its intents.
type timing struct {
	// orderLife, if set, gives the first intent's expiry, counted from the chain's present.
	orderLife time.Duration
	// until, if set, is when the plan lapses at the latest.
	until time.Time
}

// plan checks intents against the chain and seals them as one plan, in at most two requests
// once the contracts are attested. A plan that fails its simulation is a result with the
// status Unsupported; any other refusal is an error.
func plan(ctx context.Context, n *network.Network, intents []action.Intent, t timing) (Result, error) {
	var touched []manifest.Key
	for _, in := range intents {
		touched = append(touched, in.Contracts()...)
	}
	facts, err := action.Gather(ctx, n.Client, intents, func(b *node.Batch) { n.Attest(b, touched...) })
	if err != nil {
		return Result{}, err
	}
	intents, leftOut := action.StillNeeded(action.Pin(intents, facts), facts)
	if t.orderLife > 0 {
		intents[0].ExpiresAt = uint64(facts.Head.Now(n.Now()).Add(t.orderLife).Unix())
	}
	parts, err := action.Build(intents, facts, n.Now(), nil)
	if fault.Is(err, fault.StaleState) || fault.Is(err, fault.FeeChanged) {
		return Result{}, fault.From(err).Recoded(fault.Unsupported)
	}
	if err != nil {
		return Result{}, err
	}
	result := describe(parts)
	result.Warnings = append(result.Warnings, leftOut...)
	if err := simulate(ctx, n, parts, &result); err != nil || result.Status != Ready {
		return result, err
	}
	for _, in := range intents {
		if in.Market != nil {
			t.until = earlier(t.until, in.Market.ExpiresAt())
		}
	}
	box, err := n.Plans()
	if err != nil {
		return Result{}, err
	}
	sealed, err := box.Seal(intents, intents[0].Wallet, summarise(parts), t.until)
	result.Envelope = &sealed
	return result, err
}

// earlier returns the first of two times, where the zero time is none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// NotSimulated is the warning on a plan whose call cannot be simulated yet.
const NotSimulated = "Not yet simulated: the signer does that just before signing, once approvals and private inputs are in place."

// simulate runs the calls that wait for no approval, private input or earlier part.
func simulate(ctx context.Context, n *network.Network, parts []action.Part, result *Result) error {
	var runnable []int
	for i, part := range parts {
		if len(part.Steps) == 1 && len(part.Steps[0].Data) > 0 && (i == 0 || len(part.Effects.Spends) == 0) {
			runnable = append(runnable, i)
		}
	}
	if len(runnable) < len(parts) {
		result.warn(NotSimulated)
	}
	if len(runnable) == 0 {
		return nil
	}
	var estimates []node.Result[uint64]
	err := n.Client.Ask(ctx, func(b *node.Batch) {
		for _, i := range runnable {
			estimates = append(estimates, action.Simulate(b, parts[i].Intent.Wallet, parts[i].Steps[0]))
		}
	})
	if err != nil {
		return err
	}
	for i, estimate := range estimates {
		_, err := estimate.Get()
		if err == nil {
			continue
		}
		failure := fault.From(err)
		reason, known := map[fault.Code]string{
			fault.SimulationReverted: "ETH_CALL_SIMULATION_FAILED", fault.SimulationGasExceeded: "ESTIMATED_GAS_CAP_EXCEEDED",
		}[failure.Code]
		if !known {
			return err
		}
		result.Status, result.Reason = Unsupported, reason
		result.Warnings = slices.Insert(result.Warnings, 0, fmt.Sprintf("Part %d: %s.", runnable[i]+1, failure.Message))
		break
	}
	return nil
}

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
