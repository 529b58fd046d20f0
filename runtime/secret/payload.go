package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
)

const (
	containerVersion = 0x01
	ivSize           = 12
	headerSize       = 1 + ivSize
	// maxContainerSize leaves room for unknown keys; real payloads are under 1 KiB.
	maxContainerSize = 16 << 10
)

var (
	// ErrNoPayload means that the order has no payload or note.
	ErrNoPayload = errors.New("the order has no sealed payload")
	// ErrUnreadable means that a payload is damaged or sealed under another key.
	ErrUnreadable = errors.New("the sealed payload does not open with this key")
)

// seal returns a version byte, a fresh IV, and the AES-256-GCM ciphertext.
func seal(random io.Reader, key, plaintext []byte) ([]byte, error) {
	gcm, err := newGCM(key)
	if err != nil {
		return nil, err
	}
	iv := make([]byte, ivSize)
	if _, err := io.ReadFull(random, iv); err != nil {
		return nil, fmt.Errorf("reading randomness: %w", err)
	}
	return gcm.Seal(append([]byte{containerVersion}, iv...), iv, plaintext, nil), nil
}

func open(key, container []byte) ([]byte, error) {
	if len(container) == 0 {
		return nil, ErrNoPayload
	}
	if len(container) < headerSize || len(container) > maxContainerSize || container[0] != containerVersion {
		return nil, ErrUnreadable
	}
	gcm, err := newGCM(key)
	if err != nil {
		return nil, err
	}
	plaintext, err := gcm.Open(nil, container[1:headerSize], container[headerSize:], nil)
	if err != nil {
		return nil, ErrUnreadable
	}
	return plaintext, nil
}

func newGCM(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

const (
	formatVersion = 1
	// maxNumber is the largest JSON number that the web app reads exactly.
	maxNumber = 1<<53 - 1
	// maxDigits is the length of 2^256-1.
	maxDigits = 78
)

// ErrMalformed means that a payload or note breaks the format.
var ErrMalformed = errors.New("the payload is malformed")

// Asset is an amount of one asset, in base units. Token is zero for COTI. In a
// payload that was read, it need not be a verified token.
type Asset struct {
	Kind   manifest.Kind
	Token  common.Address
	Amount *big.Int
}

// AssetOf describes an amount of a verified asset.
func AssetOf(asset *manifest.Asset, amount *big.Int) Asset {
	return Asset{asset.Kind, asset.Address, amount}
}

type assetJSON struct {
	Kind   string         `json:"kind"`
	Token  common.Address `json:"tokenAddress,omitzero"`
	Amount string         `json:"amount"`
}

func (a Asset) wire() assetJSON { return assetJSON{a.Kind.String(), a.Token, a.Amount.String()} }

// object reads a JSON object the way the web app does: names are
// case-sensitive and the last duplicate wins. Go's struct decoding would let a
// maker show us other terms than the web app shows. The first problem lands in
// err, which nested objects share.
type object struct {
	members map[string]json.RawMessage
	err     *error
}

func readObject(plaintext []byte) object {
	o := object{err: new(error)}
	if json.Unmarshal(plaintext, &o.members) != nil {
		*o.err = ErrMalformed
	}
	o.require(o.number("version") == formatVersion, "version")
	return o
}

func (o object) require(ok bool, name string) {
	if !ok && *o.err == nil {
		*o.err = fmt.Errorf("%w: %s is missing or invalid", ErrMalformed, name)
	}
}

func (o object) has(name string) bool {
	raw, present := o.members[name]
	return present && string(raw) != "null"
}

func member[T any](o object, name string) T {
	var value T
	o.require(o.has(name) && json.Unmarshal(o.members[name], &value) == nil, name)
	return value
}

func (o object) child(name string) object {
	return object{member[map[string]json.RawMessage](o, name), o.err}
}

func (o object) address(name string) common.Address { return member[common.Address](o, name) }

func (o object) number(name string) uint64 {
	n := member[uint64](o, name)
	o.require(n <= maxNumber, name)
	return n
}

func (o object) amount(name string) *big.Int {
	digits := member[string](o, name)
	n := new(big.Int)
	ok := len(digits) <= maxDigits && strings.Trim(digits, "0123456789") == ""
	if ok {
		_, ok = n.SetString(digits, 10)
	}
	o.require(ok && n.BitLen() <= 256, name)
	return n
}

func (o object) asset(name string) Asset {
	fields := o.child(name)
	asset := Asset{Kind: fields.assetKind(), Amount: fields.amount("amount")}
	if fields.has("tokenAddress") {
		asset.Token = fields.address("tokenAddress")
	}
	o.require((asset.Kind == manifest.Native) == (asset.Token == common.Address{}), "tokenAddress")
	return asset
}

func (o object) assetKind() manifest.Kind {
	name := member[string](o, "kind")
	for _, kind := range []manifest.Kind{manifest.Native, manifest.ERC20, manifest.PrivateERC20} {
		if kind.String() == name {
			return kind
		}
	}
	o.require(false, "kind")
	return 0
}

// encode writes a plaintext and reads it back, so that nothing goes on chain
// that a reader would refuse.
func encode[W, T any](wire W, read func([]byte) (T, error)) ([]byte, error) {
	plaintext, err := json.Marshal(wire)
	if err != nil {
		return nil, err
	}
	if _, err := read(plaintext); err != nil {
		return nil, err
	}
	return plaintext, nil
}
