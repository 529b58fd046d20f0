package inbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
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
	"chainwhisper/signer/owner"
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
	kept, err := in.Keeper.Share(ctx, in.Node, private.Sharing{Order: id, To: args.To, Agent: agent, Operation: args.OperationHash})
	draft.Secret, draft.OperationHash = kept.Secret.Secret, &kept.Operation
	return draft, err
}

// Review adds to an operation's review what is particular to a message, and leaves the
// review of any other operation as it is.
func Review(op *runner.Operation, content owner.Content) owner.Content {
	intent := op.Intents[0]
	if intent.Kind != action.SendMessage {
		return content
	}
	// The order and the secret are read from the very text that will be encrypted.
	text := negotiation.Read(intent.Text)
	section := &content.Sections[0]
	id := orderID(text.Order)
	if !id.IsZero() {
		section.Main = append(section.Main, owner.Row{Label: "About", Value: id.Short(), Exact: id.String()})
	}
	spellOut(&content, op.Preview, !text.Secret.IsZero())
	content.Technical = append(content.Technical,
		owner.Row{Label: "Message size", Value: fmt.Sprintf("%d bytes", len(intent.Text))},
		owner.Row{Label: "SHA-256 of the message, without any secret", Value: fmt.Sprintf("%x", sha256.Sum256([]byte(op.Preview)))})
	if text.Secret.IsZero() {
		return content
	}
	content.Title, content.Button = "Share an order's access secret", "Send with the secret"
	content.Findings = slices.Insert(content.Findings, 0, owner.Finding{
		Grade: owner.Warning,
		Text: "The access secret of your order " + id.Short() + " goes with this message. The recipient can read the order's terms, " +
			"fill it, and pass the secret on. It cannot be taken back.",
	})
	return content
}

// spellOut gives each field that the agent wrote a row, and folds the raw JSON away.
func spellOut(content *owner.Content, preview string, sharing bool) {
	var message struct {
		Kind, MessageID, OperationHash string
		Body                           map[string]json.RawMessage
	}
	section := &content.Sections[0]
	raw := slices.IndexFunc(section.Rows, func(row owner.Row) bool { return row.Value == owner.Plain(preview, len(preview)) })
	if raw < 0 || json.Unmarshal([]byte(preview), &message) != nil {
		return
	}
	rows := []owner.Row{{Label: "Kind", Value: message.Kind}}
	for _, key := range negotiation.BodyKeys {
		if value, ok := message.Body[key]; ok {
			rows = append(rows, owner.Row{Label: "Agent's " + key, Value: quoted(value)})
		}
	}
	rows = append(rows, owner.Row{Label: "Agent's label", Value: strconv.Quote(message.MessageID)})
	if message.OperationHash != "" && !sharing {
		rows = append(rows, owner.Row{Label: "Agent's operationHash", Value: message.OperationHash})
	}
	content.Technical = append(content.Technical, section.Rows[raw])
	section.Rows = slices.Replace(section.Rows, raw, raw+1, rows...)
}

// quoted spells out line breaks and invisible characters, since they are sent too.
func quoted(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) != nil || text == nil {
		return string(value) // true, false or null
	}
	return strconv.Quote(*text)
}
