// Package wallet keeps the wallet's key and signs with it.
//
// A Vault holds a mainnet key as a standard keystore (V3) document, in the OS keychain or else
// in a private file. A sandbox has a Throwaway key instead. Either way the rest of the signer
// gets a Key, which signs and derives but does not show itself.
package wallet

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"path/filepath"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
)

// Key is an unlocked wallet. It is safe for concurrent use.
type Key struct {
	address common.Address
	// private is a function so that no formatting or reflection can print the key.
	private   func() *ecdsa.PrivateKey
	throwaway bool

	mu sync.Mutex // guards the two fields below
	// document is what the key was unlocked from. Passphrases are checked against this copy,
	// which no other program can swap.
	document  []byte
	protected bool
}

func newKey(private *ecdsa.PrivateKey) *Key {
	return &Key{address: crypto.PubkeyToAddress(private.PublicKey), private: func() *ecdsa.PrivateKey { return private }}
}

// Address returns the wallet's address.
func (k *Key) Address() common.Address { return k.address }

// Format prints only the address, whatever the verb.
func (k *Key) Format(state fmt.State, _ rune) {
	_, _ = fmt.Fprintf(state, "wallet %s", manifest.Hex(k.address)) // fmt collects its own errors.
}

// SignTx signs a transaction for one chain. A throwaway key signs for the sandbox alone.
func (k *Key) SignTx(tx *types.Transaction, chainID uint64) (*types.Transaction, error) {
	if chainID == 0 || k.throwaway != (chainID == manifest.Sandbox().ChainID) {
		return nil, errors.New("this wallet does not sign for that chain")
	}
	return types.SignTx(tx, types.LatestSignerForChainID(new(big.Int).SetUint64(chainID)), k.private())
}

// SignDigest signs a COTI input or onboarding digest. It is a coti.SignFunc.
func (k *Key) SignDigest(digest common.Hash) ([]byte, error) {
	return coti.SignWith(k.private())(digest)
}

// StoreKey returns the key of the wallet's store.
func (k *Key) StoreKey() [32]byte { return k.Derive("store") }

// AuditKey returns the key that signs receipts.
func (k *Key) AuditKey() ed25519.PrivateKey {
	seed := k.Derive("audit")
	return ed25519.NewKeyFromSeed(seed[:])
}

// Derive returns a subkey for one purpose. Stored data depends on it, so it must never change.
func (k *Key) Derive(purpose string) [32]byte {
	mac := hmac.New(sha256.New, crypto.FromECDSA(k.private()))
	mac.Write([]byte("chainwhisper/subkey/1/" + purpose))
	return [32]byte(mac.Sum(nil))
}

// Protected reports whether the key was locked with a passphrase.
func (k *Key) Protected() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.protected
}

// CheckPassphrase returns ErrWrongPassphrase unless this is the owner's passphrase.
// A key that is not Protected takes any.
func (k *Key) CheckPassphrase(passphrase string) error {
	k.mu.Lock()
	document, protected := k.document, k.protected
	k.mu.Unlock()
	if !protected {
		return nil
	}
	_, err := decrypt(document, passphrase)
	return err
}

func (k *Key) keep(document []byte, passphrase string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.document, k.protected = document, passphrase != ""
}

// Folder returns where a wallet's own files belong in a network's directory.
func Folder(directory string, address common.Address) string {
	return filepath.Join(directory, "wallets", manifest.Hex(address))
}

// ThrowawayFile holds a sandbox's key, as plain hex: it guards nothing of value.
const ThrowawayFile = "throwaway.key"

// Throwaway returns the wallet of a sandbox directory, and makes it on first use.
func Throwaway(directory string) (*Key, error) {
	if sandbox, err := config.ReadSandbox(directory); err != nil || sandbox == "" {
		return nil, cmp.Or[error](err, errNotSandbox)
	}
	fresh, err := Generate()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(directory, ThrowawayFile)
	err = config.CreateFile(path, []byte(hex.EncodeToString(crypto.FromECDSA(fresh.key.private()))+"\n"))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	text, err := config.ReadFile(path)
	if err != nil {
		return nil, err
	}
	stored, err := FromHex(string(text))
	if err != nil {
		return nil, ownerError(path+" is damaged", "Delete the sandbox's directory and start it again.")
	}
	stored.key.throwaway = true
	return stored.key, nil
}
