package signer

import (
	"context"
	"math/big"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
)

// draft is an operation worked out afresh from the signer's own reading of the chain.
type draft struct {
	runner.Authorisation
	intents  []action.Intent
	gasPrice *big.Int
	prices   *price.Snapshot
	// watched are the orders that were read along with the facts.
	watched []*order.Order
	// leftOut explains the parts of the plan that are no longer needed, and not among intents.
	leftOut []string
}

// gather reads, in one batch, everything that deciding on the intents takes.
func (s *session) gather(ctx context.Context, intents []action.Intent, watch []order.ID) (*draft, error) {
	d := &draft{intents: intents, watched: make([]*order.Order, len(watch))}
	var contracts []manifest.Key
	priced := false
	for _, in := range intents {
		contracts = append(contracts, in.Contracts()...)
		// Leaving our own order must not wait for a price feed. A policy values the fees of all else.
		priced = priced || slices.Contains(action.Plannable, in.Kind) && !in.Leaves()
	}
	var err error
	d.Facts, err = action.Gather(ctx, s.node, intents, func(b *node.Batch) {
		attest.Require(b, s.manifest, contracts...)
		node.GasPrice(b).Into(&d.gasPrice)
		for i, id := range watch {
			order.Read(b, id).Into(&d.watched[i])
		}
		if priced {
			s.prices.Queue(b)
		}
	})
	if err != nil {
		return d, err
	}
	d.intents, d.leftOut = action.StillNeeded(intents, d.Facts)
	if priced {
		d.prices = s.prices.Snapshot(ctx)
	}
	return d, nil
}

// build runs the recipes with the wallet's private inputs and the amounts that the owner typed.
func (s *session) build(d *draft, amounts map[string]*big.Int) error {
	inputs, err := s.private.Inputs(d.intents)
	if err != nil {
		return err
	}
	inputs.Amounts = amounts
	return s.buildWith(d, inputs)
}

// buildWith gives a preview, which decrypts nothing, if inputs is nil.
func (s *session) buildWith(d *draft, inputs *action.Private) (err error) {
	d.BuiltAt = s.Now()
	if d.Parts, err = action.Build(d.intents, d.Facts, d.BuiltAt, inputs); err != nil {
		return err
	}
	assets := []*manifest.Asset{manifest.COTI()}
	for _, part := range d.Parts {
		assets = append(assets, part.Effects.Pair...)
	}
	d.Quotes = d.prices.Quotes(assets...)
	d.GasPrice, err = runner.GasPriceCeiling(d.Parts, d.gasPrice)
	return err
}

// balances returns what the facts show of the wallet, decrypted.
func (s *session) balances(d *draft) (balances []owner.Balance) {
	for symbol, holding := range d.Facts.Holdings {
		// An unreadable balance stays nil, which the grading reports.
		units, _ := holding.Balance.Open(s.private.Key())
		balances = append(balances, owner.Balance{Asset: manifest.MustAsset(symbol), Amount: units})
	}
	return balances
}
