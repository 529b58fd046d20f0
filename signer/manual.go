package signer

import (
	"context"
	"errors"
	"math/big"
	"strings"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/inbox"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

func (s *session) authoriseByOwner(ctx context.Context, run *runner.Run) error {
	if err := s.admitFor(ctx, run); err != nil {
		return err
	}
	d, err := s.prepare(ctx, run, nil)
	// Others may spend the tokens while the owner decides: each step is checked again before it is signed.
	run.ReleaseTokens()
	if errors.Is(err, action.ErrPrivateShortage) && run.Op.Agent != "" {
		return s.askToTell(ctx, run, d, err)
	}
	if err != nil && !needsTyping(d, err) {
		return err
	}
	if d, err = s.ask(ctx, run, d); err != nil {
		return err
	}
	return run.Authorise(&d.Authorisation, nothing)
}

// preview builds the draft without decrypting anything, and names the operation after it.
func (s *session) preview(op *runner.Operation, d *draft) error {
	err := s.buildWith(d, nil)
	if err == nil {
		op.Summary = review.Title(d.Parts)
	}
	return err
}

// askToTell puts a private shortage before the owner in place of the review, and the agent sees
// no difference until they answer. Told at once, it could find a balance by trying amounts.
func (s *session) askToTell(ctx context.Context, run *runner.Run, d *draft, shortage error) error {
	if err := s.preview(run.Op, d); err != nil {
		return err
	}
	run.Publish(runner.NeedsConfirmation)
	ticket, err := s.approvals.Ask(ctx, owner.Question{Agent: run.Op.Agent, Deadline: run.Op.Deadline, Content: owner.Content{
		Title: "Tell the agent that there is too little?",
		Sections: []owner.Section{{Main: []owner.Row{
			{Label: "It asked to", Value: run.Op.Summary},
			{Label: "Why it cannot", Value: owner.Sentence(fault.From(shortage).Message)},
		}}},
		Notes:  []string{"Nothing is signed either way. If you tell it, the agent learns that your private amount is less than it asked for."},
		Button: "Tell the agent",
	}})
	if err != nil {
		return err
	}
	ticket.Close()
	return shortage
}

// admitFor has the owner allow the operation's agent, if they have not yet.
func (s *session) admitFor(ctx context.Context, run *runner.Run) error {
	agent := run.Op.Agent
	if agent == "" {
		return nil
	}
	if err := s.brakes.refuseIfStopped(); err != nil {
		return err
	}
	if allowed, err := s.isAllowed(agent); allowed || err != nil {
		return err
	}
	run.Publish(runner.NeedsConfirmation)
	return s.admit(ctx, agent)
}

// needsTyping reports whether a recipe may have stopped only for want of the owner's amounts.
func needsTyping(d *draft, err error) bool {
	return d != nil && fault.Is(err, fault.PrivateInputUnavailable) && len(d.intents[0].Prompts()) > 0
}

// ask shows the review, collecting any confidential amounts in it, and returns the very draft that was approved.
func (s *session) ask(ctx context.Context, run *runner.Run, d *draft) (*draft, error) {
	op, prompts := run.Snapshot(), d.intents[0].Prompts()
	repeatOf, err := s.repeatOf(op)
	if err != nil {
		return nil, err
	}
	var shown atomic.Pointer[draft]
	question := owner.Question{Agent: op.Agent, Deadline: op.Deadline}
	if len(prompts) == 0 {
		shown.Store(d)
		question.Content = s.review(op, d, repeatOf)
	} else {
		if err := s.preview(run.Op, d); err != nil {
			return nil, err
		}
		question.Content = review.Unfinished(d.Parts[0], fields(prompts, nil))
		question.Revise = func(values owner.Values) (owner.Content, error) {
			typed, err := s.redraft(ctx, d.intents, prompts, values)
			if err != nil {
				return owner.Content{}, err
			}
			shown.Store(typed)
			content := s.review(op, typed, repeatOf)
			content.Fields = fields(prompts, values)
			return content, nil
		}
	}
	run.Publish(runner.NeedsConfirmation)
	ticket, err := s.approvals.Ask(ctx, question)
	if err != nil {
		return nil, err
	}
	s.tickets.keep(op.ID, ticket)
	return shown.Load(), nil
}

func fields(prompts []action.Prompt, values owner.Values) (all []owner.Field) {
	for _, prompt := range prompts {
		all = append(all, owner.Field{Name: prompt.Name, Label: prompt.Label, Unit: prompt.Leg.Asset.Symbol, Value: values[prompt.Name]})
	}
	return all
}

// redraft works the intents out with the amounts that the owner typed.
func (s *session) redraft(ctx context.Context, intents []action.Intent, prompts []action.Prompt, values owner.Values) (*draft, error) {
	amounts := map[string]*big.Int{}
	for _, prompt := range prompts {
		text := strings.TrimSpace(values[prompt.Name])
		if text == "" && prompt.Optional {
			text = "0"
		}
		units, err := prompt.Leg.Asset.Parse(prompt.Label, text)
		if err != nil {
			return nil, err
		}
		amounts[prompt.Name] = units
	}
	d, err := s.gather(ctx, intents, nil)
	if err != nil {
		return nil, err
	}
	return d, s.build(d, amounts)
}

// counterparties holds the addresses that the wallet has completed a fill with.
const counterparties = store.Table[bool]("counterparties")

func (s *session) review(op *runner.Operation, d *draft, repeatOf string) owner.Content {
	known := func(address common.Address) (traded bool) {
		err := s.store.View(func(tx *store.Tx) (err error) {
			traded, _, err = counterparties.Get(tx, s.blinded(address[:]))
			return err
		})
		return err == nil && traded
	}
	findings := review.Grade(d.Parts, review.Context{Prices: d.prices, Balances: s.balances(d), Known: known, RepeatOf: repeatOf})
	return inbox.Review(op, review.Action(op, &d.Authorisation, d.prices, findings))
}
