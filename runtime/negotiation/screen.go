package negotiation

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"math/big"
	"slices"
	"strings"
	"sync"

	"chainwhisper/runtime/link"
	"chainwhisper/runtime/secret"
)

// minSpelling keeps a secret that a peer chose, such as 1, from matching ordinary text.
const minSpelling = 32

var (
	// Wallets export keys with and without 0x, so the prefix is not required.
	holdsHex32    = pattern(`[0-9a-fA-F]{64}`)
	holdsToken    = pattern(`(?i)(^|[^a-z0-9])[sp]k_[a-z0-9_-]{20}`)
	credentialKey = pattern(`(?i)pass[ _-]?(word|phrase)|secret|seed|signature|mnemonic|credential|authori[sz]ation|` +
		`(private|aes|api|encryption|signing)[ _-]?key|(access|auth|bearer)[ _-]?token|recovery[ _-]?phrase`)
)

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
	return holdsHex32(text) || holdsToken(text) || link.HasSecret(text) || s.holdsKnown(text) || holdsRecoveryPhrase(text)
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
