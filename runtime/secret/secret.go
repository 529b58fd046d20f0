// Package secret holds the formats that keep an order's terms off the public
// chain: access secrets, terms payloads and makers' recovery notes. The
// ChainWhisper web app reads and writes the same formats.
//
// No error from this package quotes its input.
package secret

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"unique"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/coti"
)

// Size is the length of a secret in bytes.
const Size = 32

var (
	// ErrNoSecret means that a secret is absent or all zero.
	ErrNoSecret = errors.New("there is no access secret")
	// ErrWrongSecret means that a secret does not hash to the order's access hash.
	ErrWrongSecret = errors.New("the access secret does not belong to this order")
)

// Secret lets its holder read and fill an unlisted order. fmt does not print it
// and encoders refuse it; see [Stored]. Secrets compare with ==, and the zero
// Secret is no secret.
type Secret struct {
	// A handle is a pointer, which hides the bytes even where fmt cannot call
	// Format, as in another struct's unexported field.
	raw unique.Handle[string]
}

// New draws a secret, normally from crypto/rand.Reader.
func New(random io.Reader) (Secret, error) {
	raw := make([]byte, Size)
	if _, err := io.ReadFull(random, raw); err != nil {
		return Secret{}, fmt.Errorf("reading randomness: %w", err)
	}
	return FromBytes(raw)
}

// FromBytes makes a secret of 32 bytes that are not all zero.
func FromBytes(raw []byte) (Secret, error) {
	if len(raw) != Size {
		return Secret{}, errors.New("an access secret is 32 bytes")
	}
	if [Size]byte(raw) == [Size]byte{} {
		return Secret{}, ErrNoSecret
	}
	return Secret{unique.Make(string(raw))}, nil
}

// Parse reads 0x and 64 hex digits, in either case.
func Parse(text string) (Secret, error) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(text), "0x")
	raw, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(raw) != Size {
		return Secret{}, errors.New("an access secret is 0x and 64 hex digits")
	}
	return FromBytes(raw)
}

// Decrypt opens the copy of a secret that the direct escrow keeps for the maker
// and the recipient, and checks it against the order's access hash.
func Decrypt(key coti.Key, envelope coti.UT, accessHash common.Hash) (Secret, error) {
	value, err := key.Decrypt(envelope.UserCiphertext)
	if err != nil {
		return Secret{}, err
	}
	s, err := FromBytes(common.BigToHash(value).Bytes())
	if err != nil {
		return Secret{}, err
	}
	if !s.Matches(accessHash) {
		return Secret{}, ErrWrongSecret
	}
	return s, nil
}

// IsZero reports whether there is no secret.
func (s Secret) IsZero() bool { return s == Secret{} }

// Hash is the order's accessHash. With no secret it is zero, as on a public order.
func (s Secret) Hash() common.Hash {
	if s.IsZero() {
		return common.Hash{}
	}
	return crypto.Keccak256Hash(s.RevealBytes())
}

// Matches reports whether the secret unlocks an order with this access hash.
func (s Secret) Matches(accessHash common.Hash) bool { return !s.IsZero() && s.Hash() == accessHash }

// RevealBytes returns the 32 bytes, or nil for no secret.
func (s Secret) RevealBytes() []byte {
	if s.IsZero() {
		return nil
	}
	return []byte(s.raw.Value())
}

// RevealInt returns the integer that is encrypted as encryptedAccessSecret.
func (s Secret) RevealInt() *big.Int { return new(big.Int).SetBytes(s.RevealBytes()) }

// Reveal returns 0x and 64 lower-case hex digits, or "" for no secret.
func (s Secret) Reveal() string {
	if s.IsZero() {
		return ""
	}
	return "0x" + hex.EncodeToString(s.RevealBytes())
}

// Format prints a placeholder for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[access secret]") }

// MarshalText fails: a placeholder would let a store lose the secret unnoticed.
func (Secret) MarshalText() ([]byte, error) {
	return nil, errors.New("an access secret is encoded only as a secret.Stored")
}

// Stored is a Secret that encodes as its text, for what is then encrypted.
type Stored struct{ Secret }

// MarshalText reveals the secret.
func (s Stored) MarshalText() ([]byte, error) { return []byte(s.Reveal()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Stored) UnmarshalText(text []byte) (err error) {
	s.Secret = Secret{}
	if len(text) > 0 {
		s.Secret, err = Parse(string(text))
	}
	return err
}
