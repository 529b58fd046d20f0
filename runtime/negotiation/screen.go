package negotiation

import (
	"encoding/base64"
	"slices"
	"strings"

	"chainwhisper/runtime/secret"
	"chainwhisper/runtime/secret/leak"
)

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
