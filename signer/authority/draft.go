package authority

import (
	"context"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/grant"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
)

// draft is an operation worked out afresh from the signer's own reading of the chain.
type draft struct {
	runner.Decision
	op *runner.Operation
	// intents are the operation's, less those that events have overtaken, and ending with their policy.
	intents  []action.Intent
	gasPrice *big.Int
	nonce    uint64
	prices   *price.Snapshot
	// networkFee is what a policy is charged for gas, and exitFee the most that it allows for each exit.
	networkFee, exitFee *big.Int
	// policyOrders is read only if the operation adds to them.
	policyOrders grant.PolicyOrders
}

// gather reads, in one batch, everything that deciding on an operation takes. It always returns a draft.
func (a *Authority) gather(ctx context.Context, op *runner.Operation) (d *draft, err error) {
	d = &draft{op: op, intents: slices.Clone(op.Intents)}
	var own []policy.Order
	if op.By.Kind == actor.Policy {
		if own, err = a.fitToPolicy(ctx, d); err != nil {
			return d, err
		}
	}
	var contracts []manifest.Key
	priced := false
	for _, in := range d.intents {
		contracts = append(contracts, in.Contracts()...)
		// Leaving our own order must not wait for a price feed. A policy values the fees of all else.
		priced = priced || in.Kind.Has(action.Planned) && !in.Leaves()
	}
	// A node's bad moment is no reason to make the agent plan again.
	for range 3 {
		d.Facts, err = action.Gather(ctx, a.Node, d.intents, func(b *node.Batch) {
			attest.Require(b, a.Manifest, contracts...)
			node.GasPrice(b).Into(&d.gasPrice)
			node.PendingNonce(b, a.Key.Address()).Into(&d.nonce)
			a.QueueOrders(b, own, &d.policyOrders)
			if priced {
				a.Prices.Queue(b)
			}
		})
		if !fault.Is(err, fault.Provider) || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return d, err
	}
	needed, leftOut := action.StillNeeded(d.intents, d.Facts)
	d.intents, d.Notes = needed, append(d.Notes, leftOut...)
	if priced {
		d.prices = a.Prices.Snapshot(ctx)
	}
	return d, nil
}

// build runs the recipes with the wallet's private inputs and the amounts that the owner typed.
func (a *Authority) build(ctx context.Context, d *draft, amounts map[string]*big.Int) error {
	inputs, err := a.Private.Inputs(d.intents)
	if err != nil {
		return err
	}
	inputs.Amounts = amounts
	return a.buildWith(ctx, d, inputs)
}

// preview builds the draft without decrypting anything.
func (a *Authority) preview(ctx context.Context, d *draft) error { return a.buildWith(ctx, d, nil) }

func (a *Authority) buildWith(ctx context.Context, d *draft, inputs *action.Private) (err error) {
	d.BuiltAt, d.Recipes = a.Now(), action.Version
	if d.Parts, err = action.Build(d.intents, d.Facts, d.BuiltAt, inputs); err != nil {
		return err
	}
	assets := []*manifest.Asset{manifest.COTI()}
	for _, part := range d.Parts {
		assets = append(assets, part.Effects.Pair...)
	}
	d.Summary, d.Quotes = review.Title(d.Parts), d.prices.Quotes(assets...)
	if err := d.PriceGas(d.op.By, d.gasPrice); err != nil {
		return err
	}
	if d.networkFee = d.MaxNetworkFee(); d.op.By.Kind == actor.Policy && action.OnlyExits(d.Parts) {
		d.AffordExits(d.exitFee)
	}
	return a.keepClosingCost(ctx, d)
}

// keepClosingCost refuses to open an order unless the wallet could then still pay to close all of them.
func (a *Authority) keepClosingCost(ctx context.Context, d *draft) error {
	native, opening := manifest.COTI(), opens(d.Parts)
	if opening == 0 {
		return nil
	}
	for _, op := range a.Runner.Live() {
		opening += opens(op.Parts())
	}
	left := new(big.Int).Set(d.Facts.Holdings[native.Symbol].Balance.Public)
	for _, part := range d.Parts {
		left.Sub(left, part.Steps[len(part.Steps)-1].Value)
		for _, leg := range slices.Concat(part.Effects.Receives, part.Effects.Returns) {
			if leg.Asset.IsNative() && leg.Amount != nil && !leg.Confidential {
				left.Add(left, leg.Amount)
			}
		}
	}
	// Each order took a transaction, so the orders are counted only if the nonce leaves a doubt.
	if d.ClosingCost = action.ClosingCost(d.nonce+opening, d.gasPrice); d.ClosingCost.Cmp(left) <= 0 {
		return nil
	}
	funded, err := ledger.ReadFunded(ctx, a.Node, a.Key.Address(), nil)
	if d.ClosingCost = action.ClosingCost(uint64(len(funded.Orders))+opening, d.gasPrice); err != nil || d.ClosingCost.Cmp(left) <= 0 {
		return err
	}
	return fault.New(fault.ReprepareRequired, "no order opens unless the wallet keeps %s, to close all its orders at ten times today's gas price; this would leave %s",
		native.Exact(d.ClosingCost), native.Exact(left)).Then("Use a smaller amount, cancel other orders, or ask the owner to add COTI.")
}

func opens(parts []action.Part) (orders uint64) {
	for _, part := range parts {
		if part.Effects.Opens {
			orders++
		}
	}
	return orders
}
