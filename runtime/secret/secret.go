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

// Secret lets its holder read and fill an unlisted order. The zero Secret is no secret.
type Secret struct{ coti.Concealed }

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
	return Secret{coti.Conceal(raw)}, nil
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

// Hash is the order's accessHash. With no secret it is zero, as on a public order.
func (s Secret) Hash() common.Hash {
	if s.IsZero() {
		return common.Hash{}
	}
	return crypto.Keccak256Hash(s.RevealBytes())
}

// Matches reports whether the secret unlocks an order with this access hash.
func (s Secret) Matches(accessHash common.Hash) bool { return !s.IsZero() && s.Hash() == accessHash }

// RevealInt returns the integer that is encrypted as encryptedAccessSecret.
func (s Secret) RevealInt() *big.Int { return new(big.Int).SetBytes(s.RevealBytes()) }

// Reveal returns 0x and 64 lower-case hex digits, or "" for no secret.
func (s Secret) Reveal() string {
	if s.IsZero() {
		return ""
	}
	return "0x" + hex.EncodeToString(s.RevealBytes())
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
