package link

import (
	"encoding/hex"
	"regexp"
	"strings"
	"sync"

	"chainwhisper/runtime/fault"
)

var (
	// secretPart matches a secret beside a decimal id, and a code too long to be
	// without one. A link that was cut short still gives away part of its secret.
	secretPart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i:secret=(0x)?[0-9a-f]{16}|#(0x)?[0-9a-f]{48}|/(link|l)/V[\w+-]{16})`)
	})
	escape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(%|\\u00)[0-7][0-9a-fA-F]|\\[/nrt]`)
	})
)

// Refusal is the answer to an argument that holds a share link.
func Refusal(field string) *fault.Error {
	return fault.Invalid(field, "%s holds a share link, whose access secret must stay out of agent tools", field).
		Then("Ask the owner to paste the link into the ChainWhisper app, then use the order's handle.")
}

// HasSecret reports whether text holds a share link or its code anywhere,
// whatever its origin, and also when it is URL-encoded or inside JSON.
func HasSecret(text string) bool {
	for range maxRedirects + 2 {
		if secretPart().MatchString(text) || holdsSecretCode(text) {
			return true
		}
		plainer := escape().ReplaceAllStringFunc(text, unescape)
		if plainer == text {
			break
		}
		text = plainer
	}
	return false
}

func unescape(escaped string) string {
	if raw, err := hex.DecodeString(escaped[len(escaped)-2:]); err == nil {
		return string(raw)
	}
	if escaped == `\/` {
		return "/"
	}
	return " "
}

// holdsSecretCode finds a code with a secret that stands as a word. Every code starts with V.
func holdsSecretCode(text string) bool {
	for start := range len(text) {
		if text[start] != 'V' || inWord(text, start-1) {
			continue
		}
		for end := start + minSecretCode; end <= min(start+maxSecretCode, len(text)); end++ {
			if _, _, ok := decodeCode(text[start:end]); ok && !inWord(text, end) {
				return true
			}
		}
	}
	return false
}

func inWord(text string, i int) bool {
	const alphanumeric = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return i >= 0 && i < len(text) && strings.IndexByte(alphanumeric, text[i]) >= 0
}
