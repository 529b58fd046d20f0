package grant

import (
	"cmp"
	"context"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/api"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/private"
	"chainwhisper/signer/store"
)

// Disclosure is one agent's request to see private state.
type Disclosure struct {
	By    actor.Actor
	Query private.Query
	// Order is nil for balances, and until Consent has read it.
	Order *order.Order
}

// RequirePrivacy refuses while the wallet has no privacy key.
func (g *Grants) RequirePrivacy() error {
	if g.Private.Key().IsZero() {
		return &fault.Denial{Fault: private.ErrNoKey, Tool: api.OpenControlPanel.Name}
	}
	return nil
}

// Consent returns nil once the named policy, or else the owner, allows the disclosure. It may return ErrPending.
func (g *Grants) Consent(ctx context.Context, d *Disclosure) (err error) {
	allowed := func(tx *store.Tx) error { return g.allowDisclosure(tx, d) }
	// This comes before admission, so that a policy's denial opens no window at all.
	if err := cmp.Or(g.Store.View(allowed), g.RequirePrivacy()); err != nil {
		return err
	}
	if err := g.Admit(ctx, d.By.Agent); err != nil {
		return err
	}
	if id := d.Query.Order; !id.IsZero() {
		if d.Order, _, err = order.Fetch(ctx, g.Node, id); err != nil {
			return err
		}
		if err := private.CheckOrder(d.Order); err != nil {
			return err
		}
	}
	if err := g.Store.View(allowed); err != nil || d.By.Kind == actor.Policy {
		return err
	}
	_, err = g.consents.join(ctx, d.By.Agent+"\n"+d.Query.Key(), func() (struct{}, error) {
		return struct{}{}, g.Approvals.Confirm(g.Lifetime, d.By, d.Query.Question(d.Order))
	})
	return err
}

// allowDisclosure checks the stop and the named policy, if any.
func (g *Grants) allowDisclosure(tx *store.Tx, d *Disclosure) error {
	if err := g.RefuseIfStopped(); err != nil || d.By.Kind != actor.Policy {
		return err
	}
	return policy.MayDisclose(tx, g.Use(d.By, g.Now()), policy.Disclosure{Assets: d.Query.Assets, Order: d.Order})
}

// RecordDisclosure is the last word before decrypted amounts leave: a stop, a cut-off or
// the policy's end during the read withholds them, and so does a log that cannot be written.
func (g *Grants) RecordDisclosure(d *Disclosure, decrypted bool) error {
	event := audit.Event{At: g.Now(), By: audit.Owner, Agent: d.By.Agent, What: "disclosed " + d.Query.Scope()}
	if d.By.Kind == actor.Policy {
		event.By, event.What = audit.Signer, "under policy "+d.By.PolicyID+", "+event.What
	}
	return g.Store.Update(func(tx *store.Tx) error {
		if err := cmp.Or(g.allowDisclosure(tx, d), CheckAllowed(tx, d.By.Agent)); err != nil || !decrypted {
			return err
		}
		return g.Audit.Event(tx, event)
	})
}
