// Package leak recognises credentials in text and field names, so that they can
// be kept from agents and out of messages. It does no work until first used.
package leak

import (
	"crypto/sha256"
	_ "embed"
	"math/big"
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

// The BIP-39 libraries index their lists at start-up, which the planner and the shim cannot afford.
//
//go:embed bip39-english.txt
var wordListText string

var wordList = sync.OnceValue(func() []string { return strings.Fields(wordListText) })

// holdsRecoveryPhrase looks for a valid English BIP-39 phrase, whatever
// numbers or punctuation stand between its words.
func holdsRecoveryPhrase(text string) bool {
	var run []int
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }) {
		index, listed := slices.BinarySearch(wordList(), word)
		if !listed {
			run = run[:0]
			continue
		}
		run = append(run, index)
		for length := 12; length <= min(24, len(run)); length += 3 {
			if validChecksum(run[len(run)-length:]) {
				return true
			}
		}
	}
	return false
}

// validChecksum checks a phrase: of its 11 bits a word, the last bit for every
// three words repeats the start of the SHA-256 of the rest.
func validChecksum(indexes []int) bool {
	bits := new(big.Int)
	for _, index := range indexes {
		bits.Lsh(bits, 11).Or(bits, big.NewInt(int64(index)))
	}
	checkBits := len(indexes) / 3
	entropy := bits.Rsh(bits, uint(checkBits)).FillBytes(make([]byte, 4*checkBits))
	sum := sha256.Sum256(entropy)
	return int(sum[0]>>(8-checkBits)) == indexes[len(indexes)-1]&(1<<checkBits-1)
}
