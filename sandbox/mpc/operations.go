package mpc

import (
	"crypto/rand"
	"math/big"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// operation is one function of the precompile.
type operation struct {
	// gas is the price at 64 bits. Wider prices are unknown.
	gas uint64
	// results is the number of words returned, or 0 for the key shares.
	results int
	run     func(*request) []byte
}

// dummy is what a gas estimate gets: the number 1, padded to the length of the real result.
func (op operation) dummy() []byte {
	if op.results == 0 {
		return encodeBytes(common.LeftPadBytes([]byte{1}, sharesLength))
	}
	return common.LeftPadBytes([]byte{1}, 32*op.results)
}

func operationOf(input []byte) operation {
	if len(input) < 4 {
		return operation{}
	}
	return operations()[[4]byte(input)]
}

var operations = sync.OnceValue(func() map[[4]byte]operation {
	const pair = "(bytes3,uint256,uint256)"
	bySelector := map[[4]byte]operation{}
	for signature, op := range map[string]operation{
		"SetPublic(bytes1,uint256)":                        {12_006, 1, setPublic},
		"Decrypt(bytes1,uint256)":                          {12_006, 1, decrypt},
		"ValidateCiphertext(bytes1,uint256,bytes)":         {47_039, 1, validate(1)},
		"ValidateCiphertext(bytes1,uint256,uint256,bytes)": {47_039, 1, validate(2)},
		"OnBoard(bytes1,uint256)":                          {47_039, 1, onBoard(1)},
		"OnBoard(bytes1,uint256,uint256)":                  {47_039, 1, onBoard(2)},
		"OffBoard(bytes1,uint256)":                         {47_045, 1, offBoard(1)},
		"OffBoard256(bytes1,uint256)":                      {47_045, 2, offBoard(2)},
		"OffBoardToUser(bytes1,uint256,bytes)":             {47_045, 1, offBoardToUser(1)},
		"OffBoardToUser256(bytes1,uint256,bytes)":          {47_045, 2, offBoardToUser(2)},
		"GetUserKey(bytes)":                                {47_039, 0, getUserKey},

		"Add" + pair:        {12_340, 1, arithmetic((*big.Int).Add)},
		"Sub" + pair:        {12_679, 1, arithmetic((*big.Int).Sub)},
		"Mul" + pair:        {54_233, 1, arithmetic((*big.Int).Mul)},
		"CheckedAdd" + pair: {12_340, 2, checked((*big.Int).Add)},
		"CheckedSub" + pair: {12_679, 2, checked((*big.Int).Sub)},
		"CheckedMul" + pair: {54_233, 2, checked((*big.Int).Mul)},
		"Div" + pair:        {76_377, 1, arithmetic(quotient)},
		"Rem" + pair:        {76_377, 1, arithmetic(remainder)},
		"And" + pair:        {12_320, 1, arithmetic((*big.Int).And)},
		"Or" + pair:         {12_339, 1, arithmetic((*big.Int).Or)},
		"Xor" + pair:        {12_006, 1, arithmetic((*big.Int).Xor)},
		"Shl" + pair:        {54_233, 1, shift((*big.Int).Lsh)},
		"Shr" + pair:        {76_377, 1, shift((*big.Int).Rsh)},
		"Eq" + pair:         {12_334, 1, comparison(0)},
		"Ne" + pair:         {12_334, 1, comparison(-1, 1)},
		"Ge" + pair:         {12_679, 1, comparison(0, 1)},
		"Lt" + pair:         {12_679, 1, comparison(-1)},
		"Gt" + pair:         {13_012, 1, comparison(1)},
		"Le" + pair:         {13_012, 1, comparison(-1, 0)},
		"Min" + pair:        {13_012, 1, arithmetic(extreme(-1))},
		"Max" + pair:        {13_012, 1, arithmetic(extreme(1))},

		"Not(bytes1,uint256)":                                           {12_000, 1, not},
		"Mux(bytes3,uint256,uint256,uint256)":                           {12_332, 1, mux},
		"Transfer(bytes4,uint256,uint256,uint256)":                      {13_685, 3, transfer},
		"TransferWithAllowance(bytes5,uint256,uint256,uint256,uint256)": {14_527, 4, transferWithAllowance},
		"Rand(bytes1)":                  {6_000, 1, random},
		"RandBoundedBits(bytes1,uint8)": {6_000, 1, randomBits},
	} {
		bySelector[[4]byte(crypto.Keccak256([]byte(signature)))] = op
	}
	return bySelector
})

// The kind byte of a two-operand call.
const (
	leftPublic  = 1
	rightPublic = 2
)

// pair reads two operands from the given word on, and the wider of their widths.
func (r *request) pair(first int) (a, b *big.Int, w width) {
	kind := r.metadata(2)
	r.require(kind <= rightPublic)
	a = r.operand(first, r.width(0), kind == leftPublic)
	b = r.operand(first+1, r.width(1), kind == rightPublic)
	return a, b, max(r.width(0), r.width(1))
}

func setPublic(r *request) []byte { return r.hide(r.width(0), r.operand(1, r.width(0), true)) }

func decrypt(r *request) []byte { return common.BigToHash(r.operand(1, r.width(0), false)).Bytes() }

type formula func(result, a, b *big.Int) *big.Int

func arithmetic(f formula) func(*request) []byte {
	return func(r *request) []byte {
		a, b, w := r.pair(1)
		return r.hide(w, f(new(big.Int), a, b))
	}
}

func checked(f formula) func(*request) []byte {
	return func(r *request) []byte {
		a, b, w := r.pair(1)
		exact := f(new(big.Int), a, b)
		return slices.Concat(r.hideBit(exact.Sign() < 0 || exact.BitLen() > w.bits()), r.hide(w, exact))
	}
}

// quotient sets every bit for a division by zero, whose real result is unspecified.
func quotient(result, a, b *big.Int) *big.Int {
	if b.Sign() == 0 {
		return big.NewInt(-1)
	}
	return result.Div(a, b)
}

func remainder(result, a, b *big.Int) *big.Int {
	if b.Sign() == 0 {
		return a
	}
	return result.Rem(a, b)
}

func extreme(order int) formula {
	return func(_, a, b *big.Int) *big.Int {
		if a.Cmp(b) == order {
			return a
		}
		return b
	}
}

// comparison is true when a.Cmp(b) is one of the orders.
func comparison(orders ...int) func(*request) []byte {
	return func(r *request) []byte {
		a, b, _ := r.pair(1)
		return r.hideBit(slices.Contains(orders, a.Cmp(b)))
	}
}

func shift(f func(result, a *big.Int, places uint) *big.Int) func(*request) []byte {
	return func(r *request) []byte {
		r.require(r.metadata(2) == rightPublic)
		a, places, _ := r.pair(1)
		w := r.width(0)
		if places.Cmp(big.NewInt(int64(w.bits()))) >= 0 {
			return r.hide(w, new(big.Int))
		}
		return r.hide(w, f(new(big.Int), a, uint(places.Uint64())))
	}
}

func not(r *request) []byte {
	r.require(r.width(0) == boolean)
	return r.hideBit(r.operand(1, boolean, false).Sign() == 0)
}

func mux(r *request) []byte {
	whenClear, whenSet, w := r.pair(2)
	if r.operand(1, boolean, false).Sign() == 0 {
		return r.hide(w, whenClear)
	}
	return r.hide(w, whenSet)
}

func transfer(r *request) []byte {
	results, _ := r.move(r.operand(3, r.width(2), r.metadata(3) != 0), true)
	return results
}

func transferWithAllowance(r *request) []byte {
	amount := r.operand(3, r.width(2), r.metadata(4) != 0)
	allowance := r.operand(4, r.width(3), false)
	results, moved := r.move(amount, allowance.Cmp(amount) >= 0)
	return slices.Concat(results, r.hide(r.width(3), new(big.Int).Sub(allowance, moved)))
}

// move returns the handles of both new balances and of success, and how much moved.
func (r *request) move(amount *big.Int, allowed bool) (results []byte, moved *big.Int) {
	from, to := r.operand(1, r.width(0), false), r.operand(2, r.width(1), false)
	w := max(r.width(0), r.width(1), r.width(2))
	ok := allowed && from.Cmp(amount) >= 0
	if !ok {
		amount = new(big.Int)
	}
	return slices.Concat(r.hide(w, new(big.Int).Sub(from, amount)), r.hide(w, new(big.Int).Add(to, amount)), r.hideBit(ok)), amount
}

func random(r *request) []byte { return r.randomBelow(r.width(0).modulus()) }

func randomBits(r *request) []byte {
	bits := r.number(1)
	if !r.require(bits.Cmp(big.NewInt(int64(r.width(0).bits()))) <= 0) {
		return nil
	}
	return r.randomBelow(new(big.Int).Lsh(big.NewInt(1), uint(bits.Uint64())))
}

func (r *request) randomBelow(limit *big.Int) []byte {
	value, _ := rand.Int(rand.Reader, limit) // The system's source never fails.
	return r.hide(r.width(0), value)
}
