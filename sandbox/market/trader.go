package market

import (
	"cmp"
	"crypto/ecdsa"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/mpc"
)

// trader is a scripted wallet. Its key follows from its name, and is worth nothing anywhere.
type trader struct {
	chain   *chain.Chain
	key     *ecdsa.PrivateKey
	address common.Address
}

func newTrader(c *chain.Chain, role string, number int) trader {
	key := crypto.ToECDSAUnsafe(crypto.Keccak256(fmt.Appendf(nil, "ChainWhisper sandbox %s %d", role, number)))
	return trader{c, key, crypto.PubkeyToAddress(key.PublicKey)}
}

// script gathers a trader's calls to one escrow for one block. It keeps its first error for send.
type script struct {
	trader
	escrow contract.Contract
	calls  []chain.Call
	// value is the native COTI that the next escrow call carries.
	value *big.Int
	err   error
}

func (t trader) script(escrow manifest.Key) *script {
	return &script{trader: t, escrow: contract.Of(escrow), value: new(big.Int)}
}

// spend gives the trader an amount, and readies it for the next escrow call.
func (s *script) spend(asset *manifest.Asset, units *big.Int) {
	s.provide(asset, units)
	s.attach(asset, units)
}

// provide gives the trader an amount, and lets the escrow take it.
func (s *script) provide(asset *manifest.Asset, units *big.Int) {
	s.calls = append(s.calls, chain.Mint(asset, s.address, units))
	if asset.IsPrivate() {
		s.add(contract.Token(asset), nil, "approve", s.escrow.Address, new(big.Int))
	}
	if !asset.IsNative() {
		s.add(contract.Token(asset), nil, "approve", s.escrow.Address, units)
	}
}

// attach adds an amount to the next escrow call's value, if it travels that way.
func (s *script) attach(asset *manifest.Asset, units *big.Int) {
	if asset.IsNative() {
		s.value.Add(s.value, units)
	}
}

// fee returns what the escrow charges for a new order.
func (s *script) fee() *big.Int {
	fee, err := read[*big.Int](s.chain, s.escrow, "feeAmount")
	s.err = cmp.Or(s.err, err)
	return cmp.Or(fee, new(big.Int))
}

func (s *script) encrypt(method string, value *big.Int) mpc.Input {
	input, err := s.chain.Input(s.key, s.escrow.Address, s.escrow.Selector(method), value)
	s.err = cmp.Or(s.err, err)
	return input
}

func (s *script) call(method string, args ...any) {
	s.add(s.escrow, s.value, method, args...)
	s.value = new(big.Int)
}

func (s *script) add(to contract.Contract, value *big.Int, method string, args ...any) {
	data, err := to.Pack(method, args...)
	s.err = cmp.Or(s.err, err)
	s.calls = append(s.calls, chain.Call{From: s.address, To: to.Address, Value: value, Data: data})
}

// createTrade adds the call that opens a public standard order, open to fills of any size.
func (s *script) createTrade(offer, request order.AssetAmount) {
	zero := new(big.Int)
	policy := order.FillPolicy{PartialFillsAllowed: true, MinRequestAmount: zero, MaxRequestAmountPerWallet: zero}
	s.call("createTradeWithPolicy", offer, request, common.Address{}, uint64(0), true, common.Hash{}, zero, policy)
}

// send mines the calls, or none of them, and returns the last one's receipt.
func (s *script) send() (*types.Receipt, error) {
	if s.err != nil {
		return nil, s.err
	}
	receipts, err := s.chain.Transact(s.calls...)
	if err != nil {
		return nil, err
	}
	return receipts[len(receipts)-1], nil
}

func read[T any](c *chain.Chain, from contract.Contract, method string, args ...any) (value T, err error) {
	data, err := from.Pack(method, args...)
	if err != nil {
		return value, err
	}
	result, err := c.Read(chain.Call{To: from.Address, Data: data})
	if err != nil {
		return value, fmt.Errorf("reading %s: %w", method, err)
	}
	return contract.Unpack[T](from.Interface, method, result)
}
