// Package coti is COTI's client-side cryptography: decrypting what contracts
// store, encrypting and signing their inputs, onboarding, and private messages.
//
// A [Key] decrypts. An [Account] adds the wallet's signature and encrypts. The
// ciphertext types have the field names of the contracts' ABIs, so that
// go-ethereum packs and unpacks them as they are.
package coti

import (
	"bytes"
	"crypto/aes"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"unique"

	"github.com/ethereum/go-ethereum/common/math"
)

const (
	keySize  = 16
	cellSize = 2 * aes.BlockSize
)

// ErrNoKey means that the wallet has not been onboarded.
var ErrNoKey = errors.New("the wallet has no privacy key yet")

// Concealed holds bytes that must not leak: fmt does not print them and encoders refuse them.
// Values compare with ==, and the zero value holds nothing.
type Concealed struct {
	// A handle is a pointer, which hides the bytes even where fmt cannot call
	// Format, as in another struct's unexported field.
	raw unique.Handle[string]
}

// Conceal hides a copy of the bytes.
func Conceal(raw []byte) Concealed { return Concealed{unique.Make(string(raw))} }

// IsZero reports whether there are no bytes.
func (c Concealed) IsZero() bool { return c == Concealed{} }

// RevealBytes returns a copy of the bytes, or nil.
func (c Concealed) RevealBytes() []byte {
	if c.IsZero() {
		return nil
	}
	return []byte(c.raw.Value())
}

// Format prints a placeholder for every verb.
func (Concealed) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[concealed]") }

// MarshalText fails: a placeholder would let a store lose the bytes unnoticed.
func (Concealed) MarshalText() ([]byte, error) {
	return nil, errors.New("a key or secret is encoded only as a coti.StoredKey or a secret.Stored")
}

// Key is an address's AES key. It never changes, so a leak is for good. The zero Key is no key.
type Key struct{ Concealed }

// NewKey makes a key of 16 bytes.
func NewKey(raw []byte) (Key, error) {
	if len(raw) != keySize {
		return Key{}, errors.New("a privacy key is 16 bytes")
	}
	return Key{Conceal(raw)}, nil
}

// ParseKey reads 32 hex digits in either case, with or without 0x.
func ParseKey(text string) (Key, error) {
	raw, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"))
	if err != nil || len(raw) != keySize {
		return Key{}, errors.New("a privacy key is 32 hex digits")
	}
	return NewKey(raw)
}

// Reveal returns the key as 32 lower-case hex digits, or "" for no key.
func (k Key) Reveal() string { return hex.EncodeToString(k.RevealBytes()) }

// StoredKey is a Key that encodes as its text, for encrypted storage only.
type StoredKey struct{ Key }

// MarshalText reveals the key.
func (s StoredKey) MarshalText() ([]byte, error) { return []byte(s.Reveal()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *StoredKey) UnmarshalText(text []byte) (err error) {
	s.Key = Key{}
	if len(text) > 0 {
		s.Key, err = ParseKey(string(text))
	}
	return err
}

// mask XORs a block with the encryption of r, which both seals and opens it.
func (k Key) mask(block, r []byte) ([]byte, error) {
	if k.IsZero() {
		return nil, ErrNoKey
	}
	cipher, err := aes.NewCipher(k.RevealBytes())
	if err != nil {
		return nil, err
	}
	masked := make([]byte, aes.BlockSize)
	cipher.Encrypt(masked, r)
	subtle.XORBytes(masked, masked, block)
	return masked, nil
}

// sealCell encrypts one 16-byte block under fresh randomness.
func (k Key) sealCell(random io.Reader, block []byte) (*big.Int, error) {
	r := make([]byte, aes.BlockSize)
	if _, err := io.ReadFull(random, r); err != nil {
		return nil, fmt.Errorf("reading randomness: %w", err)
	}
	masked, err := k.mask(block, r)
	if err != nil {
		return nil, err
	}
	return new(big.Int).SetBytes(append(masked, r...)), nil
}

// openCell decrypts one cell to its 16-byte block.
func (k Key) openCell(cell *big.Int) ([]byte, error) {
	if !fits(cell, 256) || cell.Sign() == 0 {
		return nil, ErrMalformed
	}
	raw := word(cell)
	return k.mask(raw[:aes.BlockSize], raw[aes.BlockSize:])
}

func fits(n *big.Int, bits int) bool { return n != nil && n.Sign() >= 0 && n.BitLen() <= bits }

func word(n *big.Int) []byte { return n.FillBytes(make([]byte, cellSize)) }

// pieceSize is how many bytes of a 64-bit value or a string one cell carries.
const pieceSize = 8

var (
	// ErrWrongKey means that a ciphertext opened to noise: it was made for another key.
	ErrWrongKey = errors.New("the value is encrypted for another key")
	// ErrMalformed means that the network cannot have made this ciphertext.
	ErrMalformed = errors.New("the ciphertext is malformed")
)

// CT is a stored 256-bit ciphertext (ctUint256).
type CT struct {
	CiphertextHigh *big.Int
	CiphertextLow  *big.Int
}

// IT is a signed 256-bit input (itUint256).
type IT struct {
	Ciphertext CT
	Signature  []byte
}

// UT is one value under the network's key and under a user's (utUint256).
// Only UserCiphertext can be decrypted.
type UT struct {
	Ciphertext     CT
	UserCiphertext CT
}

// Allowance is what a private token's allowance getter returns.
type Allowance struct {
	Ciphertext        CT
	OwnerCiphertext   CT
	SpenderCiphertext CT
}

// IT64 is a signed 64-bit input (itUint64).
type IT64 struct {
	Ciphertext *big.Int
	Signature  []byte
}

// CTString is a stored string, eight bytes to a cell.
type CTString struct {
	Value []*big.Int
}

// ITString is a string input with one signature for each cell.
type ITString struct {
	Ciphertext CTString
	Signature  [][]byte
}

// EmptyIT fills an encrypted argument that a call does not use. It is not an
// encrypted zero.
func EmptyIT() IT {
	return IT{Ciphertext: CT{new(big.Int), new(big.Int)}, Signature: []byte{}}
}

// IsZero reports whether the slot was never written. An encrypted 0 is not zero.
func (c CT) IsZero() bool { return isZero(c.CiphertextHigh) && isZero(c.CiphertextLow) }

func isZero(n *big.Int) bool { return n != nil && n.Sign() == 0 }

// maxAmount is 10^48, the largest value that counts as an amount. A wrong key
// gives a larger one, except about once in 10^29.
func maxAmount() *big.Int { return math.BigPow(10, 48) }

// Decrypt opens any 256-bit value, and reads an unwritten slot as 0. It cannot
// notice a wrong key, so amounts go through DecryptAmount.
func (k Key) Decrypt(c CT) (*big.Int, error) {
	if c.IsZero() {
		return new(big.Int), nil
	}
	high, err := k.openCell(c.CiphertextHigh)
	if err != nil {
		return nil, err
	}
	low, err := k.openCell(c.CiphertextLow)
	if err != nil {
		return nil, err
	}
	return new(big.Int).SetBytes(append(high, low...)), nil
}

// DecryptAmount opens a balance or an amount, and reports noise as ErrWrongKey.
func (k Key) DecryptAmount(c CT) (*big.Int, error) {
	value, err := k.Decrypt(c)
	if err == nil && value.Cmp(maxAmount()) > 0 {
		return nil, ErrWrongKey
	}
	return value, err
}

// DecryptAllowance is DecryptAmount, but also accepts 2^256-1, which is unlimited.
func (k Key) DecryptAllowance(c CT) (*big.Int, error) {
	if value, err := k.Decrypt(c); err == nil && value.Cmp(math.MaxBig256) == 0 {
		return value, nil
	}
	return k.DecryptAmount(c)
}

// Decrypt64 opens a balance of a 64-bit token, and reads an unwritten slot as 0.
func (k Key) Decrypt64(cell *big.Int) (*big.Int, error) {
	if isZero(cell) {
		return new(big.Int), nil
	}
	piece, err := k.openPiece(cell)
	if err != nil {
		return nil, err
	}
	return new(big.Int).SetBytes(piece), nil
}

// DecryptString opens a string. The result is untrusted and need not be UTF-8.
func (k Key) DecryptString(c CTString) (string, error) {
	var text []byte
	for _, cell := range c.Value {
		piece, err := k.openPiece(cell)
		if err != nil {
			return "", err
		}
		text = append(text, piece...)
	}
	return string(bytes.TrimRight(text, "\x00")), nil
}

// openPiece opens a cell whose upper half must be zero.
func (k Key) openPiece(cell *big.Int) ([]byte, error) {
	block, err := k.openCell(cell)
	if err != nil {
		return nil, err
	}
	if [pieceSize]byte(block) != [pieceSize]byte{} {
		return nil, ErrWrongKey
	}
	return block[pieceSize:], nil
}
