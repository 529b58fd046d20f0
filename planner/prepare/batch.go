package prepare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
)

type batchArguments struct {
	walletArgument
	OperationIDs []string `json:"operationIds" max:"100" desc:"Plans to join; they can then no longer run alone."`
	CancelAll    bool     `json:"cancelAll" desc:"Instead, cancel every order that holds your funds, paused and expired too."`
}

func batch(ctx context.Context, n *network.Network, a batchArguments) (Result, error) {
	switch {
	case a.CancelAll && len(a.OperationIDs) > 0:
		return Result{}, fault.Invalid("cancelAll", "give operationIds or cancelAll, not both")
	case a.CancelAll:
		return cancelAll(ctx, n, a.walletArgument)
	case len(a.OperationIDs) == 0:
		return Result{Status: NeedsInput, Missing: []Missing{{"operationIds", "Give the ids of prepared plans, or set cancelAll.", true}}}, nil
	}
	return join(ctx, n, a)
}

func cancelAll(ctx context.Context, n *network.Network, wallet walletArgument) (Result, error) {
	d := newDraft(n, action.OrderUpdate, wallet)
	if len(d.missing) > 0 {
		return Result{Status: NeedsInput, Missing: d.missing}, nil
	}
	funded, err := ledger.ReadFunded(ctx, n.Client, d.Wallet, nil)
	if err != nil {
		return Result{}, err
	}
	var intents []action.Intent
	for _, o := range funded.Orders {
		intents = append(intents, action.NewUpdate(d.Wallet, o, action.Cancel))
	}
	if len(intents) == 0 {
		const reason = "The wallet has no order in verified assets that holds funds, so there is nothing to cancel."
		return Result{Status: Unsupported, Reason: reason, Warnings: funded.Warnings()}, nil
	}
	result, err := plan(ctx, n, intents[:min(len(intents), action.MaxParts)], timing{})
	result.Warnings = append(result.Warnings, funded.Warnings()...)
	if left := len(intents) - action.MaxParts; left > 0 {
		result.warn(fmt.Sprintf("%d more orders do not fit in one batch: call this again once it has run.", left))
	}
	return result, err
}

// join seals several plans as one that lapses with the first of them, then removes them, so
// that no part can run twice.
func join(ctx context.Context, n *network.Network, a batchArguments) (Result, error) {
	box, err := n.Plans()
	if err != nil {
		return Result{}, err
	}
	var intents []action.Intent
	var t timing
	for i, id := range a.OperationIDs {
		field := fmt.Sprintf("operationIds[%d]", i)
		if slices.Contains(a.OperationIDs[:i], id) {
			return Result{}, fault.Invalid(field, "%s repeats an earlier id", field)
		}
		part, err := box.Open(id)
		if err == nil && a.Wallet != nil {
			err = part.For(*a.Wallet)
		}
		if fault.Is(err, fault.OperationNotFound) {
			return Result{}, fault.From(err).Recoded(fault.NotFound).At(field)
		}
		if err != nil {
			return Result{}, fault.From(err).Recoded(fault.InvalidInput).At(field)
		}
		expiry, err := time.Parse(time.RFC3339, part.Envelope.ExpiresAt)
		if err != nil {
			return Result{}, err
		}
		intents, t.until = append(intents, part.Payload...), earlier(t.until, expiry)
	}
	result, err := plan(ctx, n, intents, t)
	if err != nil || result.Status != Ready {
		return result, err
	}
	for _, id := range a.OperationIDs {
		if err := box.Remove(id); err != nil {
			return Result{}, errors.Join(err, box.Remove(result.Envelope.OperationID))
		}
	}
	return result, nil
}
