package signer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/private"
	"chainwhisper/signer/store"
)

// privateTools are the tools that use the wallet's privacy key. Each asks for its agent's admission itself.
func privateTools() []tool.Tool {
	return []tool.Tool{
		unlocked(api.PrivateState, (*session).privateState),
		unlocked(api.SendOrderMessage, (*session).sendMessage),
		unlocked(api.ListOrderMessages, (*session).listMessages),
		unlocked(api.ReadOrderMessage, (*session).readMessage),
	}
}

// ownerWait is the part of a call that may go to waiting for the owner. The rest is for
// the read, so that a late consent is not used up by a call that has no time left.
const ownerWait = tool.MaxWait - 10*time.Second

func (s *session) requirePrivacy() error {
	if s.private.Key().IsZero() {
		return &tool.Denial{Fault: private.ErrNoKey, Tool: api.OpenControlPanel.Name}
	}
	return nil
}

// disclosure is one agent's request to see private state.
type disclosure struct {
	agent, policyID string
	query           private.Query
	// order is nil for balances, and until it has been read.
	order *order.Order
}

func (s *session) privateState(ctx context.Context, c caller, args api.PrivateStateArgs) (none api.Answer[api.Disclosure], _ error) {
	query, err := private.ParseQuery(s.manifest, args.Query)
	if err != nil {
		return none, err
	}
	d := &disclosure{agent: c.name, policyID: args.PolicyID, query: query}
	if err := s.obtainConsent(ctx, d); errors.Is(err, errPending) {
		return api.Waiting[api.Disclosure](), nil
	} else if err != nil {
		return none, err
	}
	data := api.PrivateData{Kind: args.Query.Kind}
	if d.order == nil {
		data.Balances, err = s.private.Balances(ctx, s.node, query.Assets)
	} else {
		data.PrivateOrder, err = s.private.Order(ctx, s.node, query, d.order)
	}
	// Why terms did not open is learnt by decrypting too, so a failed read passes the same gate.
	if err := cmp.Or(s.recordDisclosure(d, err == nil), err); err != nil {
		return none, err
	}
	consent := api.Consent{Mode: "local-confirmation"}
	if d.policyID != "" {
		consent = api.Consent{Mode: "autonomy-policy", PolicyID: d.policyID}
	}
	return api.Granted(api.Disclosure{Version: "cw.private-state/1", Wallet: s.key.Address(), Authorization: consent, Data: data}), nil
}

// obtainConsent returns nil once the named policy, or else the owner, allows the disclosure.
func (s *session) obtainConsent(ctx context.Context, d *disclosure) (err error) {
	ctx, cancel := context.WithTimeout(ctx, ownerWait)
	defer cancel()
	permitted := func(tx *store.Tx) error { return s.permitDisclosure(tx, d) }
	// This comes before admission, so that a policy's denial opens no window at all.
	if err := s.store.View(permitted); err != nil {
		return err
	}
	if err := s.requirePrivacy(); err != nil {
		return err
	}
	if err := s.admit(ctx, d.agent); err != nil {
		return err
	}
	if id := d.query.Order; !id.IsZero() {
		if d.order, _, err = order.Fetch(ctx, s.node, id); err != nil {
			return err
		}
		if err := private.CheckOrder(d.order); err != nil {
			return err
		}
	}
	if err := s.store.View(permitted); err != nil || d.policyID != "" {
		return err
	}
	_, err = s.consents.join(ctx, d.agent+"\n"+d.query.Key(), func() (struct{}, error) {
		return struct{}{}, s.confirm(s.ctx, d.agent, d.query.Question(d.order))
	})
	return err
}

// permitDisclosure checks the stop and the named policy, if any.
func (s *session) permitDisclosure(tx *store.Tx, d *disclosure) error {
	if s.brakes.current().Stopped {
		return errStopped
	}
	if d.policyID == "" {
		return nil
	}
	return policy.MayDisclose(tx, s.use(d.agent, d.policyID, s.Now()), policy.Disclosure{Assets: d.query.Assets, Order: d.order})
}

// recordDisclosure is the last word before decrypted amounts leave: a stop, a cut-off or
// the policy's end during the read withholds them, and so does a log that cannot be written.
func (s *session) recordDisclosure(d *disclosure, decrypted bool) error {
	event := audit.Event{At: s.Now(), By: audit.Owner, Agent: d.agent, What: "disclosed " + d.query.Scope()}
	if d.policyID != "" {
		event.By, event.What = audit.Signer, "under policy "+d.policyID+", "+event.What
	}
	return s.store.Update(func(tx *store.Tx) error {
		if err := s.permitDisclosure(tx, d); err != nil {
			return err
		}
		if _, allowed, err := allowedAgents.Get(tx, d.agent); err != nil {
			return err
		} else if !allowed {
			return errNotAllowed
		}
		if !decrypted {
			return nil
		}
		return s.audit.Event(tx, event)
	})
}
