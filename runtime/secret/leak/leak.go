// Package leak recognises credentials in text and field names, so that they can
// be kept from agents and out of messages. It does no work until first used.
package leak

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"chainwhisper/runtime/link"
)

var apiToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b[sp]k_[a-z0-9_-]{16}`)
})

var credentialEndings = []string{
	"secret", "privatekey", "privkey", "secretkey", "aeskey", "apikey", "privacykey", "pairingkey",
	"mnemonic", "seedphrase", "recoveryphrase", "passphrase", "password", "keystore", "accesstoken",
}

// InText reports whether text holds a share link, an API token or a recovery phrase.
func InText(text string) bool {
	return link.HasSecret(text) || apiToken().MatchString(text) || holdsRecoveryPhrase(text)
}

// IsCredentialName reports whether a field's name says that its value is a credential.
func IsCredentialName(name string) bool {
	name = Squash(name)
	hasEnding := func(ending string) bool { return strings.HasSuffix(name, ending) }
	return name == "seed" || name == "signature" || slices.ContainsFunc(credentialEndings, hasEnding)
}

// Squash drops case and punctuation, so that private_key and PrivateKey are one name.
func Squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
