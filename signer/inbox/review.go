package inbox

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
)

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
