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
	"sync"

	"github.com/ethereum/go-ethereum/common"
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
