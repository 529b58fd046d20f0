package mpc

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
)

// sharesLength is the size of two shares under RSA-2048.
const sharesLength = 512

// cellWidth reads the width of an operation on ciphertexts. Only 256 bits take two cells.
func (r *request) cellWidth(cells int) width {
	w := r.width(0)
	if !r.require((w == widest) == (cells == 2)) {
		return boolean
	}
	return w
}

// validate opens an input with the origin's key. A wrong key gives noise, not an error.
func validate(cells int) func(*request) []byte {
	return func(r *request) []byte {
		m := r.message
		if !r.require(m.To != nil && *m.To == r.caller && len(m.Data) >= 4) {
			return nil
		}
		ciphertext := r.words(1, cells)
		r.require(signedBy(m.From, slices.Concat(m.From[:], r.caller[:], m.Data[:4], ciphertext), r.bytes(1+cells)))
		return r.hide(r.cellWidth(cells), r.network.UserKey(m.From).Open(ciphertext))
	}
}

func onBoard(cells int) func(*request) []byte {
	return func(r *request) []byte {
		ciphertext := r.words(1, cells)
		for cell := range slices.Chunk(ciphertext, 32) {
			r.require(r.state.authentic[mark{r.caller, common.Hash(cell)}])
		}
		return r.hide(r.cellWidth(cells), r.network.key.Open(ciphertext))
	}
}

func offBoard(cells int) func(*request) []byte {
	return func(r *request) []byte {
		ciphertext := r.network.key.seal(r.operand(1, r.cellWidth(cells), false), cells)
		for cell := range slices.Chunk(ciphertext, 32) {
			r.state.authentic[mark{r.caller, common.Hash(cell)}] = true
		}
		return ciphertext
	}
}

func offBoardToUser(cells int) func(*request) []byte {
	return func(r *request) []byte {
		user := r.bytes(2)
		r.require(len(user) == common.AddressLength)
		return r.network.UserKey(common.BytesToAddress(user)).seal(r.operand(1, r.cellWidth(cells), false), cells)
	}
}

// getUserKey splits the origin's key into two shares, each under the RSA key that the origin signed.
func getUserKey(r *request) []byte {
	argument := r.bytes(0)
	keyLength := len(argument) - crypto.SignatureLength
	if !r.require(keyLength > 256 && keyLength <= 512) {
		return nil
	}
	signature, encoded := argument[:crypto.SignatureLength], argument[crypto.SignatureLength:]
	parsed, err := x509.ParsePKIXPublicKey(encoded)
	public, isRSA := parsed.(*rsa.PublicKey)
	if !r.require(err == nil && isRSA && signedBy(r.message.From, encoded, signature)) {
		return nil
	}
	first, second := randomBlock(), r.network.UserKey(r.message.From)
	subtle.XORBytes(second[:], second[:], first[:])
	var shares []byte
	for _, share := range [][16]byte{first, second} {
		wrapped, err := rsa.EncryptOAEP(sha256.New(), rand.Reader, public, share[:], nil)
		r.require(err == nil)
		shares = append(shares, wrapped...)
	}
	return encodeBytes(shares)
}

// signedBy checks a signature whose last byte selects the digest: 0 or 1 the plain hash, 27 or 28 EIP-191's.
func signedBy(signer common.Address, message, signature []byte) bool {
	if len(signature) != crypto.SignatureLength {
		return false
	}
	signature = slices.Clone(signature)
	if signature[64] >= 27 {
		signature[64] -= 27
		message = fmt.Appendf(nil, "\x19Ethereum Signed Message:\n%d%s", len(message), message)
	}
	r, s := new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:64])
	if !crypto.ValidateSignatureValues(signature[64], r, s, true) {
		return false
	}
	public, err := crypto.SigToPub(crypto.Keccak256(message), signature)
	return err == nil && crypto.PubkeyToAddress(*public) == signer
}

// encodeBytes encodes a function's single `bytes` result.
func encodeBytes(content []byte) []byte {
	length := common.BigToHash(big.NewInt(int64(len(content))))
	return slices.Concat(common.Hash{31: 32}.Bytes(), length[:], common.RightPadBytes(content, (len(content)+31)/32*32))
}

// mark says that a contract may give this cell to OnBoard.
type mark struct {
	contract common.Address
	cell     common.Hash
}

// markedState follows authentic ciphertexts into and out of storage. Like the real node it copies
// such a slot to a shadow account, so that the mark lasts, and reverts, with the state.
// Within one transaction a mark belongs to the contract, where the real node's belongs to the call frame.
type markedState struct {
	vm.StateDB
	// following is false where OnBoard checks nothing, which spares reads the second lookup.
	following bool
	authentic map[mark]bool
	shadows   map[common.Address]common.Address
}

func newMarkedState(db vm.StateDB, following bool) *markedState {
	return &markedState{db, following, map[mark]bool{}, map[common.Address]common.Address{}}
}

func (s *markedState) shadow(contract common.Address) common.Address {
	shadow, known := s.shadows[contract]
	if !known {
		shadow = crypto.CreateAddress(contract, 0)
		s.shadows[contract] = shadow
	}
	return shadow
}

func (s *markedState) GetState(contract common.Address, slot common.Hash) common.Hash {
	value := s.StateDB.GetState(contract, slot)
	if s.following && value != (common.Hash{}) && s.StateDB.GetState(s.shadow(contract), slot) == value {
		s.authentic[mark{contract, value}] = true
	}
	return value
}

func (s *markedState) SetState(contract common.Address, slot, value common.Hash) common.Hash {
	shadow := s.shadow(contract)
	if s.authentic[mark{contract, value}] {
		// An account with storage alone counts as empty, and would be pruned.
		s.SetNonce(shadow, 1, tracing.NonceChangeUnspecified)
		s.StateDB.SetState(shadow, slot, value)
	} else if s.StateDB.GetState(shadow, slot) != (common.Hash{}) {
		s.StateDB.SetState(shadow, slot, common.Hash{})
	}
	return s.StateDB.SetState(contract, slot, value)
}

// Prepare warms the precompile's address, like the others'.
func (s *markedState) Prepare(rules params.Rules, sender, coinbase common.Address, to *common.Address, precompiles []common.Address, list types.AccessList) {
	s.StateDB.Prepare(rules, sender, coinbase, to, append(slices.Clip(precompiles), Address), list)
}
