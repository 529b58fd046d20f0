// Package mpc emulates COTI's MPC precompile for go-ethereum's EVM. It computes in the clear,
// and keeps the real node's three contexts: a transaction computes, a call fails, and a gas
// estimate answers 1 to everything.
//
// It shares no code with the product's own COTI cryptography, so that each checks the other.
package mpc

import (
	"crypto/aes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/subtle"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// Key is an AES-128 key.
type Key [16]byte

// Network holds one chain's keys. It is safe for concurrent use.
type Network struct{ key Key }

// NewNetwork returns a network with fresh keys.
func NewNetwork() *Network { return &Network{key: randomBlock()} }

// UserKey returns an address's key, which exists before onboarding and never changes.
func (n *Network) UserKey(user common.Address) Key {
	return Key(crypto.Keccak256(n.key[:], user[:]))
}

// Ciphertext is a ctUint256, in the shape that package abi packs.
type Ciphertext struct{ CiphertextHigh, CiphertextLow *big.Int }

// Input is an itUint256, in the shape that package abi packs.
type Input struct {
	Ciphertext Ciphertext
	Signature  []byte
}

// Input encrypts a value of up to 256 bits for one function of one contract, as the wallet's own client would.
func (n *Network) Input(wallet *ecdsa.PrivateKey, contract common.Address, selector [4]byte, value *big.Int) (Input, error) {
	sender := crypto.PubkeyToAddress(wallet.PublicKey)
	cells := n.UserKey(sender).seal(value, 2)
	signature, err := crypto.Sign(crypto.Keccak256(sender[:], contract[:], selector[:], cells), wallet)
	return Input{Ciphertext{new(big.Int).SetBytes(cells[:32]), new(big.Int).SetBytes(cells[32:])}, signature}, err
}

// Open decrypts whole 32-byte cells, the most significant first.
func (k Key) Open(cells []byte) *big.Int {
	var plain []byte
	for ; len(cells) >= 32; cells = cells[32:] {
		plain = append(plain, k.mask(cells[:16], cells[16:32])...)
	}
	return new(big.Int).SetBytes(plain)
}

// seal encrypts a value that fits in count cells.
func (k Key) seal(value *big.Int, count int) []byte {
	var cells []byte
	for plain := value.FillBytes(make([]byte, 16*count)); len(plain) > 0; plain = plain[16:] {
		r := randomBlock()
		cells = append(cells, k.mask(plain[:16], r[:])...)
		cells = append(cells, r[:]...)
	}
	return cells
}

func (k Key) mask(block, r []byte) []byte {
	cipher, _ := aes.NewCipher(k[:]) // The key's length is valid.
	masked := make([]byte, 16)
	cipher.Encrypt(masked, r)
	subtle.XORBytes(masked, masked, block)
	return masked
}

func randomBlock() (block [16]byte) {
	_, _ = rand.Read(block[:]) // It never fails.
	return block
}
