package agents

import (
	"cmp"
	"context"
	"errors"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/api"
	"chainwhisper/signer/grant"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/inbox"
	"chainwhisper/signer/private"
	"chainwhisper/signer/runner"
)

// ownerWait is the part of a call that may go to waiting for the owner. The rest is for
// the read, so that a late consent is not used up by a call that has no time left.
const ownerWait = tool.MaxWait - 10*time.Second

func (r request) privateState(ctx context.Context, args api.PrivateStateArgs) (none api.Answer[api.Disclosure], _ error) {
	query, err := private.ParseQuery(r.Manifest, args.Query)
	if err != nil {
		return none, err
	}
	d := &grant.Disclosure{By: actor.Calling(r.agent, args.PolicyID), Query: query}
	waiting, cancel := context.WithTimeout(ctx, ownerWait)
	defer cancel()
	if err := r.Consent(waiting, d); errors.Is(err, grant.ErrPending) {
		return api.Waiting[api.Disclosure](), nil
	} else if err != nil {
		return none, err
	}
	data := api.PrivateData{Kind: args.Query.Kind}
	if d.Order == nil {
		data.Balances, err = r.Private.Balances(ctx, r.Node, query.Assets)
	} else {
		data.PrivateOrder, err = r.Private.Order(ctx, r.Node, query, d.Order)
	}
	// Why terms did not open is learnt by decrypting too, so a failed read passes the same gate.
	if err := cmp.Or(r.RecordDisclosure(d, err == nil), err); err != nil {
		return none, err
	}
	consent := api.Consent{Mode: "local-confirmation"}
	if d.By.Kind == actor.Policy {
		consent = api.Consent{Mode: "autonomy-policy", PolicyID: d.By.PolicyID}
	}
	return api.Granted(api.Disclosure{Version: "cw.private-state/1", Wallet: r.Key.Address(), Authorization: consent, Data: data}), nil
}

func (r request) inbox() inbox.Inbox {
	return inbox.Inbox{Manifest: r.Manifest, Node: r.Node, Keeper: r.Private}
}

func (r request) sendMessage(ctx context.Context, args api.SendMessageArgs) (api.Operation, error) {
	// An operation that ended for want of setup would use up the message's id.
	if err := r.RequirePrivacy(); err != nil {
		return api.Operation{}, err
	}
	op, err := r.inbox().Compose(ctx, r.agent, args, r.Now())
	if err != nil {
		return api.Operation{}, err
	}
	known, err := r.Runner.Get(op.ID)
	if err != nil {
		return api.Operation{}, err
	}
	if known != nil && known.Status != runner.NeedsPrivateInput {
		op = known
	}
	return r.submit(ctx, op, tool.MaxWait)
}

func (r request) listMessages(ctx context.Context, args api.ListMessagesArgs) (api.Untrusted[api.MessagePage], error) {
	return readInbox(ctx, r, func(in inbox.Inbox) (*api.MessagePage, error) { return in.List(ctx, args) })
}

func (r request) readMessage(ctx context.Context, args api.ReadMessageArgs) (api.Untrusted[api.Message], error) {
	return readInbox(ctx, r, func(in inbox.Inbox) (*api.Message, error) { return in.Read(ctx, args) })
}

// readInbox reads for an allowed agent, and pauses autonomy before it sees what another wallet wrote.
func readInbox[T any](ctx context.Context, r request, read func(inbox.Inbox) (*T, error)) (api.Untrusted[T], error) {
	result := api.Labelled[T](nil)
	if err := r.RequirePrivacy(); err != nil {
		return result, err
	}
	waiting, cancel := context.WithTimeout(ctx, ownerWait)
	defer cancel()
	err := r.Grants.Admit(waiting, r.agent)
	if errors.Is(err, grant.ErrPending) {
		result.Status, result.Next = api.Pending, api.Waiting[T]().Next
		return result, nil
	} else if err != nil {
		return result, err
	}
	in := r.inbox()
	in.BeforeReceived = func() error {
		result.AutonomyPaused = true
		return r.pauseForMessage()
	}
	if result.Data, err = read(in); err != nil {
		return result, err
	}
	return result, r.RequireAllowed(r.agent)
}

func (r request) pauseForMessage() error {
	if err := r.Halt.Set(halt.Pause, "An agent read a message from another trader, which may try to steer it."); err != nil {
		return fault.New(fault.WriteUnavailable, "the message is withheld, because the pause of autonomy could not be stored").
			Then("Ask the owner to free disk space, and read it again.").Because(err)
	}
	return nil
}
