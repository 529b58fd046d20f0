package inbox

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/api"
	"chainwhisper/signer/private"
	"chainwhisper/signer/runner"
)

// Compose returns the operation that sends an agent's message. The same content for the
// same recipient always gives the same id, which is why it is never sent twice.
func (in Inbox) Compose(ctx context.Context, agent string, args api.SendMessageArgs, now time.Time) (*runner.Operation, error) {
	if args.To == (common.Address{}) || args.To == in.wallet() {
		return nil, fault.Invalid("to", "a message goes to another wallet's address")
	}
	draft, err := in.draft(ctx, agent, args)
	if err != nil {
		return nil, err
	}
	known, err := in.Keeper.Secrets()
	if err != nil {
		return nil, err
	}
	outgoing, err := draft.Write(now, known)
	if err != nil {
		return nil, err
	}
	op := &runner.Operation{
		By: actor.Named(agent), Summary: "Send a private message", Preview: outgoing.Preview,
		Intents:   []action.Intent{action.NewMessage(in.wallet(), args.To, outgoing.Reveal())},
		PlannedAt: now, Deadline: now.Add(envelope.Lifetime),
	}
	op.ID, op.Hash = outgoing.Operation(in.wallet(), manifest.Messaging.Address(), args.To)
	if draft.Kind == negotiation.Access && !args.Share {
		op.Notes = []string{"This message carries no access secret: that takes shareLocalAccessSecret."}
	}
	return op, nil
}

func (in Inbox) draft(ctx context.Context, agent string, args api.SendMessageArgs) (draft negotiation.Draft, err error) {
	draft = negotiation.Draft{Kind: negotiation.Kind(args.Kind), MessageID: args.MessageID, OperationHash: args.OperationHash, Body: args.Body}
	var id order.ID
	if args.Order != "" {
		if id, err = link.ParseOrder(in.Manifest, "order", string(args.Order)); err != nil {
			return draft, err
		}
		draft.Order = &negotiation.Order{Escrow: id.Escrow.Address(), LocalID: id.Number()}
	}
	switch {
	case !args.Share && args.SecretID != "":
		return draft, fault.Invalid("accessSecretId", "accessSecretId goes only with shareLocalAccessSecret")
	case !args.Share:
		return draft, nil
	case draft.Kind != negotiation.Access:
		return draft, fault.Invalid("kind", "an access secret is shared only in a message of kind access")
	case id.IsZero():
		return draft, fault.Invalid("order", "name the order whose access secret is to be shared")
	}
	held, err := in.Keeper.Share(ctx, in.Node, private.Sharing{Order: id, To: args.To, Agent: agent, Operation: args.OperationHash})
	draft.Secret, draft.OperationHash = held.Secret.Secret, &held.Operation
	return draft, err
}
