package authority

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"strings"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/inbox"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

func (a *Authority) decideByOwner(ctx context.Context, d *draft, refusal error, asking runner.Asking) error {
	switch {
	case errors.Is(refusal, action.ErrPrivateShortage) && d.op.By.IsAgent():
		return cmp.Or(a.askToTell(ctx, d, refusal, asking), refusal)
	case refusal != nil && !d.needsTyping(refusal):
		return refusal
	}
	return a.ask(ctx, d, asking)
}

// needsTyping reports whether a recipe may have stopped only for want of the owner's amounts.
func (d *draft) needsTyping(refusal error) bool {
	return fault.Is(refusal, fault.PrivateInputUnavailable) && len(d.intents[0].Prompts()) > 0
}

// askToTell puts a private shortage before the owner in place of the review, and the agent sees
// no difference until they answer. Told at once, it could find a balance by trying amounts.
func (a *Authority) askToTell(ctx context.Context, d *draft, shortage error, asking runner.Asking) error {
	if err := a.preview(ctx, d); err != nil {
		return err
	}
	asking(d.Summary)
	ticket, err := a.Approvals.Ask(ctx, owner.Question{By: d.op.By, Deadline: d.op.Deadline, Content: owner.Content{
		Title: "Tell the agent that there is too little?",
		Sections: []owner.Section{{Main: []owner.Row{
			{Label: "It asked to", Value: d.Summary},
			{Label: "Why it cannot", Value: owner.Sentence(fault.From(shortage).Message)},
		}}},
		Notes:  []string{"Nothing is signed either way. If you tell it, the agent learns that your private amount is less than it asked for."},
		Button: "Tell the agent",
	}})
	if err == nil {
		ticket.Close()
	}
	return err
}

// ask shows the review, collecting any confidential amounts in it, and leaves in d the very draft that was approved.
func (a *Authority) ask(ctx context.Context, d *draft, asking runner.Asking) error {
	op, prompts := d.op, d.intents[0].Prompts()
	repeatOf, err := a.repeatOf(op)
	if err == nil && len(prompts) > 0 {
		err = a.preview(ctx, d)
	}
	if err != nil {
		return err
	}
	var shown atomic.Pointer[draft]
	question := owner.Question{By: op.By, Exit: action.OnlyExits(d.Parts), Deadline: op.Deadline}
	if shown.Store(d); len(prompts) == 0 {
		question.Content = a.review(d, repeatOf)
	} else {
		question.Content = review.Unfinished(d.Parts[0], fields(prompts, nil))
		question.Revise = func(values owner.Values) (owner.Content, error) {
			typed, err := a.redraft(ctx, op, prompts, values)
			if err != nil {
				return owner.Content{}, err
			}
			shown.Store(typed)
			content := a.review(typed, repeatOf)
			content.Fields = fields(prompts, values)
			return content, nil
		}
	}
	asking(d.Summary)
	ticket, err := a.Approvals.Ask(ctx, question)
	if err == nil {
		a.tickets.Store(op.ID, ticket)
		*d = *shown.Load()
	}
	return err
}

func fields(prompts []action.Slot, values owner.Values) (all []owner.Field) {
	for _, prompt := range prompts {
		all = append(all, owner.Field{Name: prompt.Name, Label: prompt.Label, Unit: prompt.Asset.Symbol, Value: values[prompt.Name]})
	}
	return all
}

// redraft works the operation out with the amounts that the owner typed.
func (a *Authority) redraft(ctx context.Context, op *runner.Operation, prompts []action.Slot, values owner.Values) (*draft, error) {
	amounts := map[string]*big.Int{}
	for _, prompt := range prompts {
		text := strings.TrimSpace(values[prompt.Name])
		if text == "" && prompt.Optional {
			text = "0"
		}
		units, err := prompt.Asset.Parse(prompt.Label, text)
		if err != nil {
			return nil, err
		}
		amounts[prompt.Name] = units
	}
	d, err := a.gather(ctx, op)
	if err != nil {
		return nil, err
	}
	return d, a.build(ctx, d, amounts)
}

// counterparties holds the addresses that the wallet has completed a fill with.
const counterparties = store.Table[bool]("counterparties")

func (a *Authority) review(d *draft, repeatOf string) owner.Content {
	c := review.Context{Prices: d.prices, RepeatOf: repeatOf, Known: func(address common.Address) bool {
		traded, _ := counterparties.Read(a.Store, a.Blinded(address[:])) // In doubt it is a stranger.
		return traded
	}}
	for symbol, holding := range d.Facts.Holdings {
		// An unreadable balance stays nil, which the grading reports.
		units, _ := holding.Balance.Open(a.Private.Key())
		c.Balances = append(c.Balances, owner.Balance{Asset: manifest.MustAsset(symbol), Amount: units})
	}
	return inbox.Review(d.op, review.Action(d.op, &d.Authorisation, d.prices, review.Grade(d.Parts, c)))
}
