package coti

import (
	"bytes"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common/math"
)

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
