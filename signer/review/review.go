// Package review words an action for the owner, and grades it by fixed rules that each give
// their reason. Everything in it comes from the effects that the signer's own recipe gave,
// never from the plan or the agent.
package review

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
)

// Title names a plan without amounts.
func Title(parts []action.Part) string {
	switch {
	case len(parts) == 1:
		return parts[0].Effects.Title
	case action.OnlyExits(parts):
		return fmt.Sprintf("Take %d orders off the market", len(parts))
	case !slices.ContainsFunc(parts, func(p action.Part) bool { return p.Effects.Title != parts[0].Effects.Title }):
		return fmt.Sprintf("%s, in %d parts", parts[0].Effects.Title, len(parts))
	}
	return fmt.Sprintf("%d actions in one batch", len(parts))
}

// Action returns the review of an operation that would be authorised as a.
func Action(op *runner.Operation, a *runner.Authorisation, prices *price.Snapshot, findings []owner.Finding) owner.Content {
	c := owner.Content{Title: Title(a.Parts), Findings: findings, Button: a.Parts[0].Effects.Verb, Technical: technical(op, a)}
	steps := 0
	for _, part := range a.Parts {
		steps += len(part.Steps)
		c.Sections = append(c.Sections, section(part, prices))
		for _, note := range slices.Concat(part.Effects.Warnings, part.Effects.Disclosures) {
			if !slices.Contains(c.Notes, note) {
				c.Notes = append(c.Notes, note)
			}
		}
	}
	if len(a.Parts) > 1 {
		describeBatch(&c, a.Parts)
	}
	first := &c.Sections[0]
	if op.Preview != "" {
		first.Rows = append(first.Rows, owner.Row{Label: "Agent's text", Value: owner.Plain(op.Preview, 2000)})
	}
	fee := amountRow("Network fee", action.Leg{Asset: manifest.COTI(), Amount: a.MaxNetworkFee()})
	fee.Value = "at most " + fee.Value + ", for " + owner.Count(steps, "transaction")
	first.Rows = append(first.Rows, fee)
	return c
}

// describeBatch numbers the parts, and puts their totals first.
func describeBatch(c *owner.Content, parts []action.Part) {
	total := action.Effects{Opens: true, Fee: new(big.Int)}
	for i, part := range parts {
		c.Sections[i].Heading = fmt.Sprintf("%d. %s", i+1, part.Effects.Title)
		c.Sections[i].Rows, c.Sections[i].Main = slices.Concat(c.Sections[i].Main, c.Sections[i].Rows), nil
		total.Spends = action.Sum(total.Spends, part.Effects.Spends)
		total.Receives = action.Sum(total.Receives, part.Effects.Receives)
		total.Returns = action.Sum(total.Returns, part.Effects.Returns)
		total.Fee.Add(total.Fee, part.Effects.Fee)
		total.Opens = total.Opens && part.Effects.Opens
		total.MayClip = total.MayClip || part.Effects.MayClip
		total.Unenforced = total.Unenforced || part.Effects.Unenforced || part.Effects.Uncapped
	}
	sum := owner.Section{Heading: "In all", Main: movements(total)}
	if total.Fee.Sign() > 0 {
		fees := amountRow("Protocol fees", action.Leg{Asset: manifest.COTI(), Amount: total.Fee})
		fees.Value = "at most " + fees.Value
		sum.Rows = []owner.Row{fees}
	}
	c.Sections = slices.Insert(c.Sections, 0, sum)
	c.Button = batchButton(parts)
	c.Notes = slices.Insert(c.Notes, 0, "The parts run as separate transactions, not as one. If one fails, those already sent "+
		"stand, and of the later ones only those that take an order off the market are still sent.")
}

// batchButton names a batch of one kind for what it does: "Cancel 2 orders", "Swap in 3 parts".
func batchButton(parts []action.Part) string {
	verb := parts[0].Effects.Verb
	if slices.ContainsFunc(parts, func(p action.Part) bool { return p.Effects.Verb != verb }) {
		if action.OnlyExits(parts) {
			return Title(parts)
		}
		return fmt.Sprintf("Run all %d actions", len(parts))
	}
	if e := parts[0].Effects; e.Object != "" {
		return e.Act + " " + owner.Count(len(parts), e.Object)
	}
	return fmt.Sprintf("%s in %d parts", verb, len(parts))
}

func section(part action.Part, prices *price.Snapshot) owner.Section {
	e := part.Effects
	s := owner.Section{Main: movements(e)}
	for _, trade := range e.Trades {
		s.Rows = append(s.Rows, priceRows(e, trade, prices)...)
	}
	if e.Counterparty != (common.Address{}) {
		label := "Recipient"
		if e.Kind.Has(action.Takes) {
			label = "Counterparty"
		} else if e.Kind.Has(action.Manages) && part.Order.Maker == e.Counterparty {
			label = "Maker"
		}
		s.Rows = append(s.Rows, owner.Row{Label: label, Value: e.Counterparty.Hex()})
	}
	if !e.Order.IsZero() {
		s.Rows = append(s.Rows, owner.Row{Label: "Order", Value: e.Order.Short(), Exact: e.Order.String()})
	}
	for _, term := range e.Terms {
		s.Rows = append(s.Rows, owner.Row{Label: term.Label, Value: term.Value})
	}
	fee := amountRow("Protocol fee", action.Leg{Asset: manifest.COTI(), Amount: e.Fee})
	if e.Route != nil {
		fee.Label, fee.Value = "Portal fee", "at most "+fee.Value
	}
	if e.Fee.Sign() == 0 {
		fee.Value, fee.Exact = "none", ""
	}
	if e.Fee.Sign() > 0 || len(e.Trades) > 0 {
		s.Rows = append(s.Rows, fee)
	}
	return s
}

// priceRows states a trade's price the way round that a trader reads it, and sets it beside the market.
func priceRows(e action.Effects, trade action.Trade, prices *price.Snapshot) []owner.Row {
	rate, label := trade.Rate().Usual(), "Price"
	if e.Recurring && trade.Standing {
		rate, label = rate.Per(e.Pair[0]), "Buys at"
		if trade.Sell.Asset.Is(rate.Base) {
			label = "Sells at"
		}
	}
	if !rate.Known() {
		return []owner.Row{{Label: label, Value: "not known before signing"}}
	}
	unit := " " + rate.Unit()
	rows := []owner.Row{{Label: label, Value: rate.Glance() + unit, Exact: rate.Exact() + unit}}
	if reference, err := prices.Reference(rate.Base, rate.Quote); err == nil {
		verdict := against(trade, prices)
		rows = append(rows, owner.Row{
			Label: "Market price", Value: fmt.Sprintf("%s; %s", amount.Glance(reference.Value), verdict),
			Exact: fmt.Sprintf("%s%s (%s); %s", amount.Price(reference.Value), unit, reference.Venue, verdict),
		})
	}
	return rows
}

func against(trade action.Trade, prices *price.Snapshot) string {
	_, shortfall, err := prices.Compare(trade.Rate())
	if err != nil {
		return "not comparable"
	}
	switch size := amount.Percent(new(big.Rat).Abs(shortfall)); {
	case size == "0%":
		return "you trade at that price"
	case shortfall.Sign() > 0:
		return "you get " + size + " less"
	default:
		return "you get " + size + " more"
	}
}

// movements returns what leaves the wallet and what comes to it.
func movements(e action.Effects) (rows []owner.Row) {
	list := func(label string, legs ...action.Leg) {
		for _, leg := range legs {
			// An edit has a leg for each amount that the owner could have typed.
			if !e.Kind.Has(action.Edits) || leg.Amount == nil || leg.Amount.Sign() != 0 {
				rows = append(rows, amountRow(label, leg))
			}
		}
	}
	spend, receive := movementLabels(e)
	list(spend, e.Spends...)
	list(receive, e.Receives...)
	for _, trade := range e.Trades {
		if trade.Standing && !e.Opens {
			list("On offer afterwards", trade.Exposure)
		}
		if trade.Standing && !e.Recurring {
			list("You get if it all fills", trade.Buy)
		}
	}
	list("Comes back to you", e.Returns...)
	return rows
}

// movementLabels promises no more than the chain does.
func movementLabels(e action.Effects) (spend, receive string) {
	spend, receive = "You pay", "You receive at least"
	switch {
	case e.Opens || e.Kind.Has(action.Edits):
		spend = "You deposit"
	case e.MayClip:
		spend, receive = "You pay at most", "For all that, you get"
	}
	if e.Unenforced || e.Uncapped || slices.ContainsFunc(e.Receives, func(leg action.Leg) bool { return leg.Unverified }) {
		receive = "You should receive"
	}
	return spend, receive
}

func amountRow(label string, leg action.Leg) owner.Row {
	if leg.Amount == nil {
		return owner.Row{Label: label, Value: "an unknown amount of " + leg.Asset.Symbol}
	}
	if leg.Unverified {
		label += " (unverified)"
	}
	return owner.Row{Label: label, Value: leg.Asset.Glance(leg.Amount), Exact: leg.Asset.Exact(leg.Amount)}
}

func technical(op *runner.Operation, a *runner.Authorisation) []owner.Row {
	rows := []owner.Row{
		{Label: "Wallet", Value: a.Parts[0].Intent.Wallet.Hex()},
		{Label: "Operation", Value: op.ID},
		{Label: "Operation hash", Value: op.Hash.Hex()},
		{Label: "Gas price", Value: fmt.Sprintf("at most %s wei", a.GasPrice)},
	}
	number := 0
	for _, part := range a.Parts {
		if e := part.Effects; e.OrderType != "" {
			rows = append(rows, owner.Row{Label: "Order type", Value: string(e.OrderType)})
		}
		if e := part.Effects; e.Fee.Sign() > 0 {
			rows = append(rows, owner.Row{Label: "Fee", Value: fmt.Sprintf("%s wei to %s", e.Fee, e.FeeRecipient.Hex())})
		}
		for _, step := range part.Steps {
			number++
			value := fmt.Sprintf("%s (%s) on %s, value %s wei, gas limit %d, data hash %s", step.Method,
				hexutil.Encode(step.Data[:4]), step.To.Hex(), step.Value, step.Gas, crypto.Keccak256Hash(step.Data).Hex())
			if step.Role != action.Call {
				value += ", spender " + part.Steps[len(part.Steps)-1].To.Hex()
			}
			rows = append(rows, owner.Row{Label: fmt.Sprintf("Step %d: %s", number, step.Role), Value: value})
		}
	}
	return rows
}

// Unfinished returns the review of a part whose confidential amounts the owner has yet to type.
func Unfinished(part action.Part, fields []owner.Field) owner.Content {
	part.Effects.Trades = nil
	e := part.Effects
	return owner.Content{
		Title: e.Title, Button: e.Verb, Fields: fields, Incomplete: true,
		Sections: []owner.Section{{Rows: section(part, nil).Rows}},
		Notes:    []string{"Type the confidential amounts in whole tokens. The agent never sees them, and you review the result before anything is signed."},
	}
}
