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
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"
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

// Address is where the precompile lives.
var Address = common.Address{19: 0x64}

// Context says why a message runs, which decides what the precompile does.
type Context int

// The contexts.
const (
	// Transaction computes.
	Transaction Context = iota
	// Call fails every operation, with no revert data.
	Call
	// Estimate checks nothing and answers 1.
	Estimate
)

// precompile serves one message. Its handles die with it.
type precompile struct {
	network *Network
	context Context
	message *core.Message
	state   *markedState
	// caller is the contract whose CALL is being served, and zero after any other kind of call.
	caller  common.Address
	handles map[common.Hash]secret
}

// Attach adds the precompile to an EVM that will run this one message.
func (n *Network) Attach(evm *vm.EVM, message *core.Message, context Context) {
	p := &precompile{network: n, context: context, message: message, handles: map[common.Hash]secret{}}
	p.state = newMarkedState(evm.StateDB, context == Transaction)
	evm.StateDB = p.state

	// A precompile is not told its caller, but every CALL makes a transfer first, even of nothing.
	// A tracer would say the same, and slow the interpreter down.
	transfer := evm.Context.Transfer
	evm.Context.Transfer = func(db vm.StateDB, from, to common.Address, value *uint256.Int, rules *params.Rules) {
		if to == Address {
			p.caller = from
		}
		transfer(db, from, to, value, rules)
	}

	precompiles := vm.ActivePrecompiledContracts(evm.GetRules())
	precompiles[Address] = p
	evm.SetPrecompiles(precompiles)
}

func (p *precompile) Name() string { return "MPC" }

func (p *precompile) RequiredGas(input []byte) uint64 { return operationOf(input).gas }

func (p *precompile) Run(input []byte) ([]byte, error) {
	defer func() { p.caller = common.Address{} }()
	op := operationOf(input)
	switch {
	case p.context == Call:
		return nil, vm.ErrExecutionReverted
	case op.run == nil || p.caller == (common.Address{}):
		return refuse()
	case p.context == Estimate:
		return op.dummy(), nil
	}
	r := &request{precompile: p, data: input[4:]}
	output := op.run(r)
	if r.refused {
		return refuse()
	}
	return output, nil
}

// refuse reverts, which unlike any other error keeps the unused gas.
func refuse() ([]byte, error) { return crypto.Keccak256([]byte("reverted")), vm.ErrExecutionReverted }

// width is a type byte: bool, then 8 to 256 bits.
type width byte

const (
	boolean width = 0
	widest  width = 6
)

func (w width) bits() int {
	if w == boolean {
		return 1
	}
	return 4 << w
}

// modulus is one more than the width's largest number.
func (w width) modulus() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(w.bits())) }

// secret is the number behind a handle.
type secret struct {
	width width
	value *big.Int
}

// request reads one operation's arguments. A bad one sets refused and reads as zero,
// so that an operation needs no error handling of its own.
type request struct {
	*precompile
	data    []byte
	refused bool
}

func (r *request) require(ok bool) bool {
	r.refused = r.refused || !ok
	return ok
}

// words returns count words of the arguments. Word 0 is the metadata.
func (r *request) words(first, count int) []byte {
	if !r.require(len(r.data) >= 32*(first+count)) {
		return make([]byte, 32*count)
	}
	return r.data[32*first : 32*(first+count)]
}

func (r *request) number(index int) *big.Int { return new(big.Int).SetBytes(r.words(index, 1)) }

func (r *request) metadata(index int) byte { return r.words(0, 1)[index] }

func (r *request) width(index int) width {
	w := width(r.metadata(index))
	if !r.require(w <= widest) {
		return boolean
	}
	return w
}

// bytes returns the dynamic argument whose offset is in the given word.
func (r *request) bytes(index int) []byte {
	within := func(n *big.Int, limit int) bool { return r.require(n.Cmp(big.NewInt(int64(limit))) <= 0) }
	offset := r.number(index)
	if !within(offset, len(r.data)-32) {
		return nil
	}
	rest := r.data[offset.Int64():]
	length := new(big.Int).SetBytes(rest[:32])
	if !within(length, len(rest)-32) {
		return nil
	}
	return rest[32:][:length.Int64()]
}

// operand returns a public number that fits the width, or what a handle of that width names.
func (r *request) operand(index int, w width, public bool) *big.Int {
	if public {
		value := r.number(index)
		r.require(value.BitLen() <= w.bits())
		return value
	}
	named, known := r.handles[common.Hash(r.words(index, 1))]
	if !r.require(known && named.width == w) {
		return new(big.Int)
	}
	return named.value
}

// hide returns a new handle for the value, wrapped to the width.
func (r *request) hide(w width, value *big.Int) []byte {
	random := randomBlock()
	handle := common.BytesToHash(random[:])
	r.handles[handle] = secret{w, new(big.Int).Mod(value, w.modulus())}
	return handle[:]
}

func (r *request) hideBit(set bool) []byte {
	if set {
		return r.hide(boolean, big.NewInt(1))
	}
	return r.hide(boolean, new(big.Int))
}
