package negotiation

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"chainwhisper/runtime/secret"
	"chainwhisper/runtime/secret/leak"
)

// Withheld stands in for content that looks like a secret.
const Withheld = "[sensitive message withheld]"

// maxDepth bounds how far into a received body we look. Deeper content is withheld.
const maxDepth = 16

type viewJSON struct {
	Protocol   string       `json:"protocol"`
	Trust      string       `json:"trust"`
	MayDraft   bool         `json:"mayDraft"`
	MayExecute bool         `json:"mayExecute"`
	Message    envelopeJSON `json:"message"`
}

// View returns what an agent may see: a JSON string for plain text, or an object
// that marks an envelope as untrusted. Whatever looks like a secret is withheld,
// and so are the known secrets: pass those that the signer holds and those of
// the other messages in the same result. It cannot fail, so no message blocks a page.
func (r Received) View(known []secret.Secret) json.RawMessage {
	screen := newScreen(append(slices.Clip(known), r.Secret))
	if !r.IsEnvelope() {
		return compact(screen.plainText(*r.text))
	}
	wire := *r.wire
	wire.MessageID = screen.text(wire.MessageID)
	wire.CreatedAt = screen.text(wire.CreatedAt)
	if screen.holdsKnown(wire.OperationHash) {
		wire.OperationHash = Withheld
	}
	if wire.Order != nil && screen.holdsKnown(wire.Order.LocalID) {
		wire.Order = &orderJSON{wire.Order.Escrow, Withheld}
	}
	if body, ok := decodeValue(wire.Body); ok {
		wire.Body = compact(screen.value(body, 0))
	}
	return compact(viewJSON{Protocol: Protocol, Trust: "untrusted", MayDraft: true, Message: wire})
}

func (s screen) text(text string) string {
	if s.sensitive(text) {
		return Withheld
	}
	return text
}

// plainText also looks inside text that is JSON, since an invalid envelope can
// hold a real secret behind escapes or under a telling key.
func (s screen) plainText(text string) string {
	value, ok := decodeValue([]byte(text))
	if ok && !slices.Equal(compact(value), compact(s.value(value, 0))) {
		return Withheld
	}
	return s.text(text)
}

// value returns a copy of decoded JSON without its secret-like parts.
func (s screen) value(value any, depth int) any {
	if depth > maxDepth {
		return Withheld
	}
	switch value := value.(type) {
	case string:
		return s.text(value)
	case json.Number:
		if s.sensitive(value.String()) {
			return Withheld
		}
	case []any:
		return s.list(value, depth)
	case map[string]any:
		return s.object(value, depth)
	}
	return value
}

func (s screen) list(list []any, depth int) any {
	if leak.InText(string(compact(list))) {
		return Withheld
	}
	shown := make([]any, len(list))
	for i, item := range list {
		shown[i] = s.value(item, depth+1)
	}
	return shown
}

func (s screen) object(object map[string]any, depth int) map[string]any {
	shown := make(map[string]any, len(object))
	for key, member := range object {
		text, _ := member.(string)
		switch {
		case s.sensitive(key) || leak.IsCredentialName(key):
			// The key goes too, or the last check on tool results would withhold the whole page.
			shown[Withheld] = Withheld
		case depth == 0 && key == envelopeHashKey && hashPattern(text) && !s.holdsKnown(text):
			shown[key] = text
		default:
			shown[key] = s.value(member, depth+1)
		}
	}
	return shown
}

// minSpelling keeps a secret that a peer chose, such as 1, from matching ordinary text.
const minSpelling = 32

// Wallets export keys with and without 0x, so the prefix is not required.
var holdsHex32 = pattern(`[0-9a-fA-F]{64}`)

// screen finds secrets in text. It holds the lower-cased spellings of the known ones.
type screen []string

func newScreen(known []secret.Secret) screen {
	var spellings screen
	for _, s := range known {
		for _, spelling := range []string{
			strings.TrimPrefix(s.Reveal(), "0x"),
			s.RevealInt().String(),
			base64.RawStdEncoding.EncodeToString(s.RevealBytes()),
			base64.RawURLEncoding.EncodeToString(s.RevealBytes()),
		} {
			if len(spelling) >= minSpelling {
				spellings = append(spellings, strings.ToLower(spelling))
			}
		}
	}
	return spellings
}

func (s screen) holdsKnown(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(s, func(spelling string) bool { return strings.Contains(text, spelling) })
}

func (s screen) sensitive(text string) bool {
	return holdsHex32(text) || leak.InText(text) || s.holdsKnown(text)
}
