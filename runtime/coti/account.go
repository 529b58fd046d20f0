package coti

import (
	"cmp"
	"crypto/aes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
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

// OnboardingGas is the gas limit that COTI's SDK signs for onboardAccount.
const OnboardingGas = 12_000_000

const rsaBits = 2048

// OnboardingKey is the RSA key, in PKCS #1 DER, for which the network wraps an
// account's Key. Store it before broadcasting, and guard it like the Key: with
// the public receipt it yields the Key.
type OnboardingKey []byte

// NewOnboardingKey generates a key.
func NewOnboardingKey() (OnboardingKey, error) {
	key, err := rsa.GenerateKey(rand.Reader, rsaBits)
	if err != nil {
		return nil, fmt.Errorf("generating the onboarding key: %w", err)
	}
	return x509.MarshalPKCS1PrivateKey(key), nil
}

// Format prints a placeholder for every verb.
func (OnboardingKey) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[onboarding key]") }

func (o OnboardingKey) parse() (*rsa.PrivateKey, error) {
	key, err := x509.ParsePKCS1PrivateKey(o)
	if err != nil || key.N.BitLen() != rsaBits {
		return nil, errors.New("the onboarding key is not a 2048-bit RSA key")
	}
	return key, nil
}

// Onboard returns the two arguments of onboardAccount. It needs no Key.
func (a Account) Onboard(o OnboardingKey) (publicKey, signedEK []byte, err error) {
	key, err := o.parse()
	if err != nil {
		return nil, nil, err
	}
	publicKey, err = x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	signedEK, err = a.sign(publicKey)
	return publicKey, signedEK, err
}

// Recover joins the two shares of an AccountOnboarded event. The caller checks
// that the onboarding contract emitted the event for this wallet.
func (o OnboardingKey) Recover(userKey1, userKey2 []byte) (Key, error) {
	key, err := o.parse()
	if err != nil {
		return Key{}, err
	}
	joined := make([]byte, keySize)
	for _, wrapped := range [][]byte{userKey1, userKey2} {
		share, err := rsa.DecryptOAEP(sha256.New(), nil, key, wrapped, nil)
		if err != nil || len(share) != keySize {
			return Key{}, errors.New("a key share does not open with the onboarding key")
		}
		subtle.XORBytes(joined, joined, share)
	}
	return NewKey(joined)
}
