package signer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/api"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

func (c caller) autonomyStatus(context.Context, api.NoArguments) (status api.Autonomy, err error) {
	held := c.signer.brakes.current()
	status.GlobalPaused, status.Stopped = held.Paused, held.Stopped
	if s, locked := c.signer.unlocked(); locked == nil {
		err = s.store.View(func(tx *store.Tx) (err error) {
			status.Status, err = policy.Status(tx, c.name, s.Now(), held.Paused)
			return err
		})
	}
	return status, err
}

func (c caller) pause(ctx context.Context, _ api.NoArguments) (api.Autonomy, error) {
	return c.brake(ctx, halt.Pause, "An agent or the command line paused it.")
}

func (c caller) stop(ctx context.Context, _ api.NoArguments) (api.Autonomy, error) {
	return c.brake(ctx, halt.Stop, "An agent or the command line stopped the signer.")
}

func (c caller) brake(ctx context.Context, kind halt.Kind, reason string) (api.Autonomy, error) {
	if err := c.signer.engage(kind, reason); err != nil {
		return api.Autonomy{}, err
	}
	return c.autonomyStatus(ctx, api.NoArguments{})
}

func (s *session) tighten(_ context.Context, c caller, args proposal.Tightening) (view proposal.Policy, err error) {
	defer s.changes.announce()
	err = s.store.Update(func(tx *store.Tx) error {
		p, err := policy.Tighten(tx, c.name, args, s.Now())
		if err != nil {
			return err
		}
		view = p.View()
		return s.audit.Event(tx, audit.Event{At: s.Now(), By: audit.Agent, Agent: c.name, What: "lowered " + args.Limit + " of policy " + p.ID})
	})
	if err == nil {
		s.watch.touch(view.ID)
	}
	return view, err
}

func (s *session) requestAutonomy(ctx context.Context, c caller, args proposal.Request) (proposal.Policy, error) {
	if err := s.brakes.refuseIfStopped(); err != nil {
		return proposal.Policy{}, err
	}
	key, err := json.Marshal(args)
	if err != nil {
		return proposal.Policy{}, err
	}
	return s.proposals.join(ctx, c.name+string(key), func() (proposal.Policy, error) {
		view, err := s.propose(s.ctx, c.name, c.name, func(context policy.Context) (policy.Draft, error) {
			return policy.Resolve(args.Proposal, context)
		})
		if fault.Is(err, fault.ConfirmationDeclined) || fault.Is(err, fault.ConfirmationTimeout) {
			err = fault.From(err).Recoded(policy.ApprovalDeclined)
		}
		return view, err
	})
}

// CreatePolicy implements owner.Controls.
func (s *Signer) CreatePolicy(ctx context.Context, wanted owner.PolicyDraft) error {
	return s.with(func(s *session) error {
		_, err := s.propose(ctx, "", wanted.Agent, func(context policy.Context) (policy.Draft, error) { return policy.Compose(wanted, context) })
		return err
	})
}

// propose shows the owner a policy for agent, asked for by asker, and activates what they approve.
func (s *session) propose(ctx context.Context, asker, agent string, resolve func(policy.Context) (policy.Draft, error)) (view proposal.Policy, err error) {
	holdings := s.Holdings(ctx)
	if holdings.Stale != "" {
		return view, fault.New(fault.Provider, "the wallet's balances could not be read").Then("Try again shortly.")
	}
	first, err := resolve(policy.Context{
		Agent: agent, Wallet: s.key.Address(), Manifest: s.manifest, Now: s.Now(), Holdings: holdings.Balances, Prices: s.prices.Snapshot(ctx),
	})
	if err != nil {
		return view, err
	}
	var shown atomic.Pointer[policy.Draft]
	shown.Store(&first)
	ticket, err := s.approvals.Ask(ctx, owner.Question{Agent: asker, Content: first.Content(), Revise: func(values owner.Values) (owner.Content, error) {
		revised, err := shown.Load().Revise(values)
		if err != nil {
			return owner.Content{}, err
		}
		shown.Store(&revised)
		return revised.Content(), nil
	}})
	if err != nil {
		return view, err
	}
	ticket.Close()
	defer s.changes.announce()
	err = s.store.Update(func(tx *store.Tx) error {
		if _, allowed, err := allowedAgents.Get(tx, agent); err != nil || !allowed {
			return cmp.Or(err, error(errNotAllowed))
		}
		p, err := policy.Activate(tx, *shown.Load(), s.Now(), s.brakes.current().Paused)
		if err != nil {
			return err
		}
		view = p.View()
		return s.audit.Event(tx, audit.Event{At: s.Now(), By: audit.Owner, Agent: agent, What: "approved policy " + p.ID})
	})
	return view, err
}

func (s *session) shownPolicies(tx *store.Tx) ([]owner.Policy, error) {
	return policy.Panel(tx, s.Now(), s.brakes.current().Paused)
}

// pauseAll pauses every policy, and returns those that have not ended.
func (s *session) pauseAll(tx *store.Tx) (ids []string, err error) {
	current, err := policy.Current(tx, "", s.Now())
	for _, p := range current {
		ids = append(ids, p.ID)
	}
	return ids, cmp.Or(err, policy.PauseAll(tx, s.Now()))
}

func (s *session) revokeAll(tx *store.Tx, agent string) (ids []string, err error) {
	current, err := policy.Current(tx, agent, s.Now())
	for _, p := range current {
		_, failure := policy.Revoke(tx, p.ID, s.Now())
		ids, err = append(ids, p.ID), errors.Join(err, failure)
	}
	return ids, err
}

// Revoke implements owner.Controls.
func (s *Signer) Revoke(policyID string) error {
	return s.with(func(s *session) error {
		err := s.ownerDid("", "revoked policy "+policyID, func(tx *store.Tx) error {
			_, err := policy.Revoke(tx, policyID, s.Now())
			return err
		})
		if fault.Is(err, policy.NotFound) {
			return err
		}
		if err != nil {
			// A revocation that cannot be stored must still stop the signing.
			return errors.Join(err, s.engage(halt.Pause, "A revocation could not be saved."))
		}
		revoked := fault.New(autonomyPrefix+policy.PolicyRevoked, "the owner revoked the policy")
		s.runner.Abort(revoked, func(op *runner.Operation) bool { return op.PolicyID == policyID })
		s.runner.Barrier()
		s.reportStandingOrders(policyID)
		return nil
	})
}

// Resume implements owner.Controls.
func (s *Signer) Resume(ctx context.Context) error {
	return s.with(func(s *session) error {
		now := s.brakes.current()
		if now.Stopped {
			return fault.New(fault.Stopped, "clear the stop before resuming")
		}
		if !now.Paused {
			return nil
		}
		if err := s.syncBrakes(); err != nil {
			return err
		}
		prices := s.prices.Snapshot(ctx)
		var shown policy.Resumption
		err := s.store.View(func(tx *store.Tx) (err error) {
			shown, err = policy.PrepareResume(tx, s.Now(), prices)
			return err
		})
		if err != nil {
			return err
		}
		if now.Reason != "" {
			shown.Content.Notes = append(shown.Content.Notes, "Why it was paused: "+now.Reason)
		}
		return s.release(ctx, shown.Content, held{}, "resumed autonomy", func(tx *store.Tx) error { return policy.Resume(tx, shown, s.Now()) })
	})
}
