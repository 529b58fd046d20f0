package negotiation

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/secret"
	"chainwhisper/runtime/timefmt"
)

const (
	maxValueLength = 1000 // in UTF-16 code units, as the web counts
	maxBodyInput   = 16 << 10
)

// BodyKeys lists the keys that a sender may put in a body.
var BodyKeys = []string{"note", "side", "offerAmount", "requestAmount", "price", "expiresAt", "status", "reason", envelopeHashKey}

// Draft is a message to send. Everything but Secret may come from an agent.
type Draft struct {
	Kind          Kind
	MessageID     string
	Order         *Order
	OperationHash *common.Hash
	Body          json.RawMessage // a JSON object, or empty
	// Secret goes on the wire. The caller has checked that the wallet made it
	// for this order and that the recipient may have it.
	Secret secret.Secret
}

// Outgoing is a message that meets the sender's rules and fits on chain.
type Outgoing struct {
	// Preview is the whole message with the access secret left out.
	Preview string

	text        *string // a pointer, so that fmt never prints it
	contentHash common.Hash
}

// Write checks the draft and encodes it. known lists the access secrets that the
// signer holds: none may appear in any field. Errors are coded and quote no input.
func (d Draft) Write(now time.Time, known []secret.Secret) (Outgoing, error) {
	screen := newScreen(append(slices.Clip(known), d.Secret))
	wire, err := d.header(screen)
	if err != nil {
		return Outgoing{}, err
	}
	if wire.Body, err = writeBody(d.Body, screen); err != nil {
		return Outgoing{}, err
	}
	wire.AccessSecret = d.Secret.Reveal()
	contentHash := canonicalHash(wire)
	wire.CreatedAt = timefmt.Format(now)

	text := string(compact(wire))
	if _, err := coti.Chunks(text); err != nil {
		return Outgoing{}, fault.Invalid("body", "%v", err).Then("Shorten the body, or send it as several messages.")
	}
	wire.AccessSecret, wire.HasAccessSecret = "", !d.Secret.IsZero()
	return Outgoing{string(compact(wire)), &text, contentHash}, nil
}

// Reveal returns the text to encrypt, access secret included.
func (o Outgoing) Reveal() string { return *o.text }

// Format prints the preview.
func (o Outgoing) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, o.Preview) }

// OperationPrefix starts the id of every operation that sends a message.
const OperationPrefix = "message-"

// Operation returns the local idempotency key: the same content to the same
// recipient gives the same id and hash, whenever it is written.
func (o Outgoing) Operation(wallet, contract, recipient common.Address) (id string, hash common.Hash) {
	hash = canonicalHash(struct {
		Protocol    string         `json:"protocol"`
		Wallet      common.Address `json:"wallet"`
		Contract    common.Address `json:"contract"`
		Recipient   common.Address `json:"recipient"`
		ContentHash common.Hash    `json:"messageContentHash"`
	}{"cw.message/1", wallet, contract, recipient, o.contentHash})
	return fmt.Sprintf("%s%x", OperationPrefix, hash[:8]), hash
}

// canonicalHash hashes a value's JSON with its keys sorted at every level.
func canonicalHash(value any) common.Hash {
	sorted, _ := decodeValue(compact(value))
	return sha256.Sum256(compact(sorted))
}

func (d Draft) header(screen screen) (envelopeJSON, error) {
	wire := envelopeJSON{Protocol: Protocol, Kind: d.Kind, MessageID: d.MessageID}
	switch {
	case !d.Kind.valid():
		return wire, fault.Invalid("kind", "kind must be one of %s", compact(Kinds))
	case !messageIDPattern(d.MessageID):
		return wire, fault.Invalid("messageId", "messageId must be 1 to 128 letters, digits or . _ : -, starting with a letter or digit")
	case screen.sensitive(d.MessageID):
		return wire, unsafeField("messageId")
	case !d.Secret.IsZero() && (d.Kind != Access || d.Order == nil || d.OperationHash == nil):
		return wire, fault.Invalid("kind", "an access secret is shared only with kind access, order and operationHash")
	}
	if d.Order != nil {
		id := d.Order.LocalID
		if id == nil || id.Sign() < 0 || id.BitLen() > 256 {
			return wire, fault.Invalid("order", "the order's localId must lie between 0 and 2^256-1")
		}
		if screen.holdsKnown(id.String()) {
			return wire, unsafeField("order")
		}
		wire.Order = &orderJSON{d.Order.Escrow, id.String()}
	}
	if d.OperationHash != nil {
		wire.OperationHash = d.OperationHash.Hex()
		if screen.holdsKnown(wire.OperationHash) {
			return wire, unsafeField("operationHash")
		}
	}
	return wire, nil
}

// writeBody checks a body and encodes it again, with its keys in the given order.
func writeBody(body json.RawMessage, screen screen) (json.RawMessage, error) {
	if len(body) > maxBodyInput {
		return nil, fault.Invalid("body", "body is too long: a whole message holds at most %d bytes", coti.MaxMessageBytes)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	first, _ := decoder.Token()
	if len(body) == 0 || first == nil && json.Valid(body) {
		return nil, nil
	}
	if first != json.Delim('{') || !json.Valid(body) {
		return nil, fault.Invalid("body", "body must be a JSON object")
	}
	var keys, members []string
	for decoder.More() {
		// The JSON is valid, so only a number too large for a float can fail here.
		name, _ := decoder.Token()
		value, err := decoder.Token()
		key, _ := name.(string)
		if !slices.Contains(BodyKeys, key) || slices.Contains(keys, key) {
			return nil, fault.Invalid("body", "body takes only these keys, each once: %s", strings.Join(BodyKeys, ", "))
		}
		if err != nil {
			return nil, notText(key)
		}
		if value, err = bodyValue(key, value, screen); err != nil {
			return nil, err
		}
		keys = append(keys, key)
		members = append(members, fmt.Sprintf("%q:%s", key, compact(value)))
	}
	if len(members) == 0 {
		return nil, nil
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), nil
}

func bodyValue(key string, value json.Token, screen screen) (json.Token, error) {
	field := "body." + key
	text, isText := value.(string)
	_, isBool := value.(bool)
	switch {
	case key == envelopeHashKey && !hashPattern(text):
		return nil, fault.Invalid(field, "%s must be 0x and 64 hex digits", field)
	case key == envelopeHashKey && screen.holdsKnown(text):
		return nil, unsafeField(field)
	case key == envelopeHashKey:
		return strings.ToLower(text), nil
	case !isText && !isBool && value != nil:
		return nil, notText(key)
	case len(utf16.Encode([]rune(text))) > maxValueLength:
		return nil, fault.Invalid(field, "%s is longer than %d characters", field, maxValueLength)
	case screen.sensitive(text):
		return nil, unsafeField(field)
	}
	return value, nil
}

func notText(key string) error {
	return fault.Invalid("body."+key, `body.%s must be a string, a boolean or null; write amounts as strings, such as "1.5"`, key)
}

func unsafeField(field string) error {
	return fault.New(fault.UnsafeMessage, "%s holds something like a secret: a 32-byte hex value, share link, recovery phrase or API key", field).
		At(field).Then("Leave it out. To share an order's access, use kind access with shareLocalAccessSecret.")
}
