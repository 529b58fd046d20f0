package grant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// Use says that an agent wants to use the policy that it names, now.
func (g *Grants) Use(by actor.Actor, now time.Time) policy.Use {
	return policy.Use{Agent: by.Agent, PolicyID: by.PolicyID, Wallet: g.Key.Address(), Manifest: g.Manifest, Now: now, Paused: g.Halt.Current().Paused}
}

// RequestPolicy puts an agent's proposal before the owner, or joins the question if it is open. It may return ErrPending.
func (g *Grants) RequestPolicy(ctx context.Context, agent string, wanted proposal.Proposal) (proposal.Policy, error) {
	key, err := json.Marshal(wanted)
	if err := cmp.Or(g.RefuseIfStopped(), err); err != nil {
		return proposal.Policy{}, err
	}
	return g.proposals.join(ctx, agent+string(key), func() (proposal.Policy, error) {
		view, err := g.propose(g.Lifetime, actor.Named(agent), agent, func(c policy.Context) (policy.Draft, error) { return policy.Resolve(wanted, c) })
		if fault.Is(err, fault.ConfirmationDeclined) || fault.Is(err, fault.ConfirmationTimeout) {
			err = fault.From(err).Recoded(policy.ApprovalDeclined)
		}
		return view, err
	})
}

// CreatePolicy is for a policy that the owner starts.
func (g *Grants) CreatePolicy(ctx context.Context, wanted owner.PolicyDraft) error {
	_, err := g.propose(ctx, actor.TheOwner, wanted.Agent, func(c policy.Context) (policy.Draft, error) { return policy.Compose(wanted, c) })
	return err
}

// propose shows the owner a policy for agent, and activates what they approve.
func (g *Grants) propose(ctx context.Context, asker actor.Actor, agent string, resolve func(policy.Context) (policy.Draft, error)) (view proposal.Policy, err error) {
	holdings := g.Dashboard.Holdings(ctx)
	if holdings.Stale != "" {
		return view, fault.New(fault.Provider, "the wallet's balances could not be read").Then("Try again shortly.")
	}
	first, err := resolve(policy.Context{
		Agent: agent, Wallet: g.Key.Address(), Manifest: g.Manifest, Now: g.Now(), Holdings: holdings.Balances, Prices: g.Prices.Snapshot(ctx),
	})
	if err != nil {
		return view, err
	}
	var shown atomic.Pointer[policy.Draft]
	shown.Store(&first)
	ticket, err := g.Approvals.Ask(ctx, owner.Question{By: asker, Content: first.Content(), Revise: func(values owner.Values) (owner.Content, error) {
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
	defer g.Changes.Announce()
	err = g.Store.Update(func(tx *store.Tx) error {
		if err := CheckAllowed(tx, agent); err != nil {
			return err
		}
		p, err := policy.Activate(tx, *shown.Load(), g.Now(), g.Halt.Current().Paused)
		if err != nil {
			return err
		}
		view = p.View()
		return g.Audit.Event(tx, audit.Event{At: g.Now(), By: audit.Owner, Agent: agent, What: "approved policy " + p.ID})
	})
	return view, err
}

// Tighten lowers a limit of one of an agent's policies.
func (g *Grants) Tighten(agent string, args proposal.Tightening) (view proposal.Policy, err error) {
	event := audit.Event{By: audit.Agent, Agent: agent, What: "lowered " + args.Limit + " of policy " + args.PolicyID}
	err = g.Change(event, func(tx *store.Tx) error {
		p, err := policy.Tighten(tx, agent, args, g.Now())
		if err == nil {
			view = p.View()
		}
		return err
	})
	if err == nil {
		g.Touch(view.ID)
	}
	return view, err
}

// Revoke ends a policy for good, and with it what it has under way.
func (g *Grants) Revoke(policyID string) error {
	err := g.OwnerDid("revoked policy "+policyID, func(tx *store.Tx) error {
		_, err := policy.Revoke(tx, policyID, g.Now())
		return err
	})
	if fault.Is(err, policy.NotFound) {
		return err
	}
	if err != nil {
		// A revocation that cannot be stored must still stop the signing.
		return errors.Join(err, g.Halt.Set(halt.Pause, "A revocation could not be saved."))
	}
	revoked := policy.Denied(fault.New(policy.PolicyRevoked, "the owner revoked the policy"))
	g.Runner.Abort(revoked, func(op *runner.Operation) bool { return op.By.Kind == actor.Policy && op.By.PolicyID == policyID })
	g.ReportStandingOrders(policyID)
	return nil
}

// Touch says that a policy should be valued again.
func (g *Grants) Touch(policyID string) { g.touched.Store(policyID, true) }

// Touched reports whether it has been touched since this was last asked.
func (g *Grants) Touched(policyID string) bool {
	_, touched := g.touched.LoadAndDelete(policyID)
	return touched
}
