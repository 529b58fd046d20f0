package coti

import (
	"cmp"
	"crypto/aes"
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// SignFunc signs a digest with the wallet's key: r, s and a v of 0 or 1. It
// could sign a transaction too, so only this package chooses its digests.
type SignFunc func(digest common.Hash) ([]byte, error)

// SignWith returns the SignFunc of a private key.
func SignWith(key *ecdsa.PrivateKey) SignFunc {
	return func(digest common.Hash) ([]byte, error) { return crypto.Sign(digest[:], key) }
}

// Account makes encrypted inputs for the transactions of one wallet. An input
// is valid only in a call from Address to the given contract and selector.
type Account struct {
	Address common.Address
	Key     Key
	Sign    SignFunc
	Random  io.Reader // nil means crypto/rand
}

// Encrypt makes a signed input of a 256-bit value.
func (a Account) Encrypt(contract common.Address, selector [4]byte, value *big.Int) (IT, error) {
	if !fits(value, 256) {
		return IT{}, errors.New("the value to encrypt is outside 0 to 2^256-1")
	}
	plain := word(value)
	high, err := a.Key.sealCell(a.random(), plain[:aes.BlockSize])
	if err != nil {
		return IT{}, err
	}
	low, err := a.Key.sealCell(a.random(), plain[aes.BlockSize:])
	if err != nil {
		return IT{}, err
	}
	signature, err := a.sign(a.Address[:], contract[:], selector[:], word(high), word(low))
	if err != nil {
		return IT{}, err
	}
	return IT{CT{high, low}, signature}, nil
}

// Encrypt64 makes a signed input of a 64-bit value.
func (a Account) Encrypt64(contract common.Address, selector [4]byte, value uint64) (IT64, error) {
	cell, err := a.Key.sealCell(a.random(), binary.BigEndian.AppendUint64(make([]byte, pieceSize), value))
	if err != nil {
		return IT64{}, err
	}
	signature, err := a.sign(a.Address[:], contract[:], selector[:], word(cell))
	if err != nil {
		return IT64{}, err
	}
	return IT64{cell, signature}, nil
}

// EncryptString makes a signed input of a string.
func (a Account) EncryptString(contract common.Address, selector [4]byte, text string) (ITString, error) {
	var input ITString
	for piece := range slices.Chunk([]byte(text), pieceSize) {
		var padded [pieceSize]byte
		copy(padded[:], piece)
		cell, err := a.Encrypt64(contract, selector, binary.BigEndian.Uint64(padded[:]))
		if err != nil {
			return ITString{}, err
		}
		input.Ciphertext.Value = append(input.Ciphertext.Value, cell.Ciphertext)
		input.Signature = append(input.Signature, cell.Signature)
	}
	return input, nil
}

func (a Account) random() io.Reader { return cmp.Or(a.Random, rand.Reader) }

// sign checks the signature too, because a bad one shows in no simulation and
// reverts only the mined transaction.
func (a Account) sign(preimage ...[]byte) ([]byte, error) {
	if a.Sign == nil {
		return nil, errors.New("the account cannot sign")
	}
	digest := crypto.Keccak256Hash(preimage...)
	signature, err := a.Sign(digest)
	if err != nil {
		return nil, fmt.Errorf("signing an encrypted input: %w", err)
	}
	signer, err := crypto.SigToPub(digest[:], signature)
	if err != nil || crypto.PubkeyToAddress(*signer) != a.Address {
		return nil, errors.New("the input's signature is not the wallet's")
	}
	return signature, nil
}
