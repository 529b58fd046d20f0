package wallet

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"runtime/debug"
	"sync"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"

	"chainwhisper/runtime/config"
)

// MinPassphrase is the least number of characters in a passphrase.
const MinPassphrase = 8

// maxKeystore is the largest keystore file worth reading.
const maxKeystore = 64 << 10

// unprotectedCost is scrypt's least: without a passphrase there is nothing to guess.
const unprotectedCost = 2

// scrypting makes derivations take turns, since each needs 256 MiB.
var scrypting sync.Mutex

// Candidate is a key that is not stored yet. It has no address, so that none is funded too early.
type Candidate struct{ key *Key }

// Is reports whether the candidate is the key of this address, as when checking a backup.
func (c Candidate) Is(address common.Address) bool { return c.key != nil && c.key.address == address }

func candidate(private *ecdsa.PrivateKey, err error) (Candidate, error) {
	if err != nil {
		return Candidate{}, err
	}
	return Candidate{newKey(private)}, nil
}

// Generate makes a new key.
func Generate() (Candidate, error) { return candidate(crypto.GenerateKey()) }

// FromHex reads a private key as people paste it.
func FromHex(text string) (Candidate, error) {
	digits, _ := config.KeyDigits(text)
	private, err := crypto.HexToECDSA(digits)
	if err != nil {
		return Candidate{}, ErrBadKey
	}
	return Candidate{newKey(private)}, nil
}

// FromKeystore reads a keystore document, which config.ReadText can load.
func FromKeystore(document []byte, passphrase string) (Candidate, error) {
	return candidate(decrypt(bytes.TrimPrefix(document, []byte("\ufeff")), passphrase))
}

func checkLength(passphrase string) error {
	if passphrase != "" && utf8.RuneCountInString(passphrase) < MinPassphrase {
		return ErrShortPassphrase
	}
	return nil
}

func (k *Key) encrypt(passphrase string, cost int) ([]byte, error) {
	if passphrase == "" {
		cost = unprotectedCost
	}
	scrypting.Lock()
	defer scrypting.Unlock()
	defer debug.FreeOSMemory()
	plain := &keystore.Key{Id: uuid.New(), Address: k.address, PrivateKey: k.private()}
	return keystore.EncryptKey(plain, passphrase, cost, keystore.StandardScryptP)
}

func decrypt(document []byte, passphrase string) (private *ecdsa.PrivateKey, err error) {
	if !derivationOf(document).affordable() {
		return nil, ErrBadKeystore
	}
	scrypting.Lock()
	defer scrypting.Unlock()
	defer debug.FreeOSMemory()
	defer func() {
		// go-ethereum panics on missing or mistyped parameters.
		if recover() != nil {
			private, err = nil, ErrBadKeystore
		}
	}()
	key, err := keystore.DecryptKey(document, passphrase)
	if errors.Is(err, keystore.ErrDecrypt) {
		return nil, ErrWrongPassphrase
	}
	if err != nil {
		return nil, ErrBadKeystore
	}
	// The MAC does not cover the IV, so a damaged one gives another key without an error.
	var stated struct{ Address string }
	if json.Unmarshal(document, &stated) == nil && common.IsHexAddress(stated.Address) && common.HexToAddress(stated.Address) != key.Address {
		return nil, ErrBadKeystore
	}
	return key.PrivateKey, nil
}

// derivation holds the parameters of scrypt or PBKDF2.
type derivation struct{ N, R, P, C, DKLen uint32 }

// derivationOf returns zero values for a document that cannot be read.
func derivationOf(document []byte) derivation {
	var header struct {
		Crypto struct{ KDFParams derivation }
	}
	if len(document) > maxKeystore || json.Unmarshal(document, &header) != nil {
		return derivation{}
	}
	return header.Crypto.KDFParams
}

// affordable refuses a derivation that would take over 1 GiB, or minutes.
func (d derivation) affordable() bool {
	blocks := uint64(d.N) * uint64(d.R)
	scrypt := blocks <= 1<<23 && d.R <= 64 && d.P <= 64 && blocks*uint64(d.P) <= 1<<25
	return scrypt && d.C <= 1e7 && d.DKLen >= 32 && d.DKLen <= 64
}
