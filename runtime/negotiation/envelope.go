// Package negotiation writes and reads cw.otc/1, the JSON that traders exchange
// in COTI private messages. A message moves nothing and authorises nothing.
//
// [Draft.Write] applies the sender's rules. [Read] takes any text, and
// [Received.View] is the only form of it that an agent may see.
package negotiation

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/secret"
)

// Protocol is the value of every envelope's protocol field.
const Protocol = "cw.otc/1"

// Kind says what a message is for. Only Access has behaviour attached.
type Kind string

// The kinds of message.
const (
	Proposal   Kind = "proposal"
	Counter    Kind = "counter"
	Acceptance Kind = "acceptance"
	Decline    Kind = "decline"
	Status     Kind = "status"
	Access     Kind = "access"
)

// Kinds lists the kinds of message.
var Kinds = []Kind{Proposal, Counter, Acceptance, Decline, Status, Access}

// Order is the order that a message is about. A received one may name any
// contract and any number.
type Order struct {
	Escrow  common.Address
	LocalID *big.Int
}

type orderJSON struct {
	Escrow  common.Address `json:"escrowContract"`
	LocalID string         `json:"localId"`
}

// envelopeJSON has the fields in the order in which they are written.
type envelopeJSON struct {
	Protocol        string          `json:"protocol"`
	Kind            Kind            `json:"kind"`
	MessageID       string          `json:"messageId"`
	CreatedAt       string          `json:"createdAt,omitempty"`
	Order           *orderJSON      `json:"order,omitempty"`
	OperationHash   string          `json:"operationHash,omitempty"`
	Body            json.RawMessage `json:"body,omitempty"`
	AccessSecret    string          `json:"accessSecret,omitempty"`
	HasAccessSecret bool            `json:"hasAccessSecret,omitempty"` // in views, never on the wire
}

// envelopeHashKey is the one body key whose value is a 32-byte hash.
const envelopeHashKey = "actionEnvelopeHash"

var (
	messageIDPattern = pattern(`^[a-zA-Z0-9][a-zA-Z0-9._:-]{0,127}$`)
	hashPattern      = pattern(`^0[xX][0-9a-fA-F]{64}$`)
	localIDPattern   = pattern(`^(0|[1-9][0-9]{0,77})$`)
)

// pattern compiles on first use, so that linking the package costs no start-up time.
func pattern(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string) bool { return compiled().MatchString(text) }
}

func (k Kind) valid() bool { return slices.Contains(Kinds, k) }

// compact encodes without HTML escapes, since every byte costs gas. Its callers
// pass only strings, decoded JSON and structs of those, which always encode.
func compact(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// decodeValue reads any JSON and keeps its numbers as they were written.
func decodeValue(data []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	ok = json.Valid(data) && decoder.Decode(&value) == nil
	return value, ok
}

// Received is a message from the chain. All of it is untrusted, and its words
// leave only through View.
type Received struct {
	// Kind is empty for plain text.
	Kind  Kind
	Order *Order
	// Secret is set on an access message that carries one. Store it only if the
	// record's sender is the order's live maker and it matches the access hash.
	Secret secret.Secret

	// Pointers, so that fmt never prints them.
	text *string
	wire *envelopeJSON
}

// Read sorts a decrypted message into an envelope or plain text.
func Read(text string) Received {
	if len(text) > coti.MaxMessageBytes {
		return Received{text: new(Withheld)}
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if received, ok := readEnvelope(text); ok {
		return received
	}
	return Received{text: &text}
}

// IsEnvelope reports whether the message is valid cw.otc/1.
func (r Received) IsEnvelope() bool { return r.wire != nil }

// members is a JSON object. Unlike a struct, it keeps names case-sensitive.
type members map[string]json.RawMessage

// readMembers returns nil for anything but an object.
func readMembers(data []byte) (m members) {
	_ = json.Unmarshal(data, &m)
	return m
}

// text returns "" for anything but a string.
func (m members) text(name string) string {
	var value string
	_ = json.Unmarshal(m[name], &value)
	return value
}

func readEnvelope(text string) (Received, bool) {
	m := readMembers([]byte(text))
	wire := &envelopeJSON{
		Protocol:      m.text("protocol"),
		Kind:          Kind(m.text("kind")),
		MessageID:     m.text("messageId"),
		CreatedAt:     m.text("createdAt"),
		OperationHash: strings.ToLower(m.text("operationHash")),
	}
	validID := messageIDPattern(wire.MessageID) && !hashPattern(wire.MessageID)
	if wire.Protocol != Protocol || !wire.Kind.valid() || !validID || !isDate(wire.CreatedAt) {
		return Received{}, false
	}
	if m["operationHash"] != nil && !hashPattern(wire.OperationHash) {
		return Received{}, false
	}
	received := Received{Kind: wire.Kind, wire: wire}
	if order := readMembers(m["order"]); order != nil {
		if received.Order = readOrder(order); received.Order == nil {
			return Received{}, false
		}
		wire.Order = &orderJSON{received.Order.Escrow, received.Order.LocalID.String()}
	}
	if readMembers(m["body"]) != nil {
		wire.Body = m["body"]
	}
	if m["accessSecret"] != nil {
		s, err := secret.Parse(m.text("accessSecret"))
		if err != nil || wire.Kind != Access || wire.Order == nil || wire.OperationHash == "" {
			return Received{}, false
		}
		received.Secret, wire.HasAccessSecret = s, true
	}
	return received, true
}

func readOrder(m members) *Order {
	var escrow common.Address
	if escrow.UnmarshalText([]byte(m.text("escrowContract"))) != nil || m.text("escrowContract") == "" {
		return nil
	}
	if !localIDPattern(m.text("localId")) {
		return nil
	}
	id, _ := new(big.Int).SetString(m.text("localId"), 10)
	if id.BitLen() > 256 {
		return nil
	}
	return &Order{escrow, id}
}

// isDate takes the forms that JavaScript peers are likely to write.
func isDate(text string) bool {
	layouts := []string{time.RFC3339, time.DateOnly, time.DateTime, time.RFC1123, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00"}
	return slices.ContainsFunc(layouts, func(layout string) bool {
		_, err := time.Parse(layout, strings.ToUpper(text))
		return err == nil
	})
}
