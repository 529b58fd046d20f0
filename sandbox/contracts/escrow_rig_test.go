package contracts_test

import (
	"crypto/ecdsa"
	"errors"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
)

const (
	statusOpen uint8 = iota + 1
	statusFilled
	statusCancelled
	statusDeclined
	statusExpired
)

var (
	standard  = contract.Of(manifest.StandardEscrow)
	private   = contract.Of(manifest.PrivateEscrow)
	direct    = contract.Of(manifest.DirectEscrow)
	recurring = contract.Of(manifest.RecurringEscrow)

	native, usdc = manifest.COTI(), manifest.MustAsset("USDC.e")
	pCOTI, pUSDC = manifest.MustAsset("p.COTI"), manifest.MustAsset("p.USDC.e")

	// Every kind of asset is on each side of one of these.
	assetPairs = []assetPair{{native, usdc}, {usdc, pCOTI}, {pCOTI, native}, {pCOTI, pUSDC}}
	// These put a private token first.
	hiddenPairs = []assetPair{{pCOTI, native}, {pCOTI, usdc}, {pCOTI, pUSDC}}

	nobody  common.Address
	noHash  common.Hash
	noInput = coti.EmptyIT()
)

const never = uint64(0)

type assetPair struct{ first, second *manifest.Asset }

// enc is an argument that is encrypted for the call that carries it.
type enc int

// rig is a fresh chain with three funded wallets.
type rig struct {
	*testing.T
	chain               *chain.Chain
	client              *ethclient.Client
	maker, taker, other *party
	// gasLimit is what a wallet allows a call that moves no private token.
	gasLimit uint64
}

// party is a wallet that sends signed transactions and remembers what it has spent on fees and gas.
type party struct {
	*rig
	key     *ecdsa.PrivateKey
	address common.Address
	start   map[*manifest.Asset]*big.Int
	costs   *big.Int
	// next is what the next escrow call pays.
	next    map[*manifest.Asset]int
	nextFee bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	s := chaintest.New(t)
	r := &rig{T: t, chain: s.Chain, client: check.Must(ethclient.Dial(s.URL)), gasLimit: 2_000_000}
	r.maker, r.taker, r.other = r.newParty(), r.newParty(), r.newParty()
	return r
}

func forPairs(t *testing.T, pairs []assetPair, test func(r *rig, first, second *manifest.Asset)) {
	for _, pair := range pairs {
		t.Run(pair.first.Symbol+" and "+pair.second.Symbol, func(t *testing.T) {
			r := newRig(t)
			if pair.first.IsPrivate() || pair.second.IsPrivate() {
				r.gasLimit = 8_000_000
			}
			test(r, pair.first, pair.second)
		})
	}
}

func (r *rig) newParty() *party {
	key := check.Must(crypto.GenerateKey())
	p := &party{rig: r, key: key, address: crypto.PubkeyToAddress(key.PublicKey), costs: new(big.Int)}
	p.start, p.next = map[*manifest.Asset]*big.Int{}, map[*manifest.Asset]int{}
	testkit.Check(r.T, r.chain.Fund(p.address))
	for _, asset := range []*manifest.Asset{native, usdc, pCOTI, pUSDC} {
		p.start[asset] = r.balance(asset, p.address)
	}
	return p
}

func (r *rig) balance(asset *manifest.Asset, account common.Address) *big.Int {
	return check.Must(r.chain.Balance(asset, account))
}

// inAnHour returns an expiry by the chain's clock.
func (r *rig) inAnHour() uint64 { return uint64(r.chain.Now().Add(time.Hour).Unix()) }

// statuses checks the effective status of a one-off escrow's orders, from id 1.
func (r *rig) statuses(escrow contract.Contract, want ...uint8) {
	r.Helper()
	for i, status := range want {
		var got uint8
		switch escrow {
		case standard:
			got = ask[order.StandardView](r.other, escrow, "getTradeView", i+1).EffectiveStatus
		case private:
			got = ask[order.PrivateView](r.other, escrow, "getTradeView", i+1).EffectiveStatus
		default:
			got = ask[order.DirectView](r.other, escrow, "getTradeView", i+1).EffectiveStatus
		}
		if got != status {
			r.Errorf("order %d has status %d, want %d", i+1, got, status)
		}
	}
}

func (r *rig) same(what string, got *big.Int, want int) {
	r.Helper()
	if got.Cmp(num(want)) != 0 {
		r.Errorf("%s is %v, want %d", what, got, want)
	}
}

// emitted checks the escrow's events in a receipt, in order.
func (r *rig) emitted(receipt *types.Receipt, escrow contract.Contract, want ...string) {
	r.Helper()
	var got []string
	for _, log := range receipt.Logs {
		if log.Address == escrow.Address {
			event := check.Must(escrow.ABI().EventByID(log.Topics[0]))
			got = append(got, event.Name)
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("events are %v, want %v", got, want)
	}
}

// gained checks the change in a balance since the start, fees and gas aside.
func (p *party) gained(asset *manifest.Asset, want int) *party {
	p.Helper()
	change := new(big.Int).Sub(p.balance(asset, p.address), p.start[asset])
	if asset.IsNative() {
		change.Add(change, p.costs)
	}
	p.same("the change in "+asset.Symbol, change, want)
	return p
}

// reads checks a value that was encrypted for this wallet.
func (p *party) reads(what string, value coti.UT, want int) {
	p.Helper()
	raw := p.chain.UserKey(p.address)
	key := check.Must(coti.NewKey(raw[:]))
	got := check.Must(key.Decrypt(value.UserCiphertext))
	p.same(what, got, want)
}

// paying adds to the next call an exact approval, or value.
func (p *party) paying(asset *manifest.Asset, units int) *party {
	p.next[asset] += units
	return p
}

// opening is paying, with the escrow's fee on top.
func (p *party) opening(asset *manifest.Asset, units int) *party {
	p.nextFee = true
	return p.paying(asset, units)
}

// prepare sends the approvals that the call needs, and encodes it.
func (p *party) prepare(escrow contract.Contract, method string, args []any) (call chain.Call, fee *big.Int) {
	p.Helper()
	fee = new(big.Int)
	if p.nextFee {
		fee = ask[*big.Int](p, escrow, "feeAmount")
	}
	call = p.encode(escrow, method, args...)
	call.Value = new(big.Int).Add(fee, num(p.next[native]))
	for asset, units := range p.next {
		if asset.IsPrivate() {
			p.mine(p.encode(contract.Token(asset), "approve0", escrow.Address, enc(0)), 8_000_000)
			p.mine(p.encode(contract.Token(asset), "approve0", escrow.Address, enc(units)), 8_000_000)
		} else if !asset.IsNative() {
			p.mine(p.encode(contract.Token(asset), "approve", escrow.Address, units), 250_000)
		}
	}
	clear(p.next)
	p.nextFee = false
	return call, fee
}

func (p *party) encode(to contract.Contract, method string, args ...any) chain.Call {
	p.Helper()
	args = slices.Clone(args)
	for i, arg := range args {
		var err error
		switch value := arg.(type) {
		case int:
			args[i] = num(value)
		case enc:
			args[i], err = p.chain.Input(p.key, to.Address, to.Selector(method), num(int(value)))
		}
		testkit.Check(p.T, err)
	}
	data := check.Must(to.Pack(method, args...))
	return chain.Call{From: p.address, To: to.Address, Data: data}
}

// does requires a call to pass its estimate, and then to succeed within a wallet's gas limit.
func (p *party) does(escrow contract.Contract, method string, args ...any) *types.Receipt {
	p.Helper()
	call, fee := p.prepare(escrow, method, args)
	p.costs.Add(p.costs, fee)
	if escrow == direct {
		return p.mine(call, 8_000_000)
	}
	return p.mine(call, p.gasLimit)
}

func (p *party) mine(call chain.Call, gas uint64) *types.Receipt {
	p.Helper()
	check.Must(p.client.EstimateGas(p.Context(), ethereum.CallMsg{From: call.From, To: &call.To, Value: call.Value, Data: call.Data}))
	nonce := check.Must(p.client.PendingNonceAt(p.Context(), p.address))
	price := big.NewInt(1e9)
	signer := types.LatestSignerForChainID(new(big.Int).SetUint64(manifest.Sandbox().ChainID))
	tx := types.MustSignNewTx(p.key, signer, &types.LegacyTx{Nonce: nonce, GasPrice: price, Gas: gas, To: &call.To, Value: call.Value, Data: call.Data})
	testkit.Check(p.T, p.client.SendTransaction(p.Context(), tx))
	receipt := check.Must(p.client.TransactionReceipt(p.Context(), tx.Hash()))
	if receipt.Status != types.ReceiptStatusSuccessful {
		p.Fatalf("the transaction failed after %d gas", receipt.GasUsed)
	}
	p.costs.Add(p.costs, price.Mul(price, new(big.Int).SetUint64(receipt.GasUsed)))
	return receipt
}

// cannot requires a call to revert with the named error, or with the selector given in hex.
func (p *party) cannot(reason string, escrow contract.Contract, method string, args ...any) {
	p.Helper()
	call, _ := p.prepare(escrow, method, args)
	_, err := p.chain.Transact(call)
	revert, reverted := errors.AsType[*chain.Revert](err)
	if !reverted || !slices.Equal(revert.Data, crypto.Keccak256([]byte(reason + "()"))[:4]) && !slices.Equal(revert.Data, common.FromHex(reason)) {
		p.Fatalf("%s: got %v, want %s", method, err, reason)
	}
}

func ask[T any](p *party, of contract.Contract, method string, args ...any) T {
	p.Helper()
	data := check.Must(p.chain.Read(p.encode(of, method, args...)))
	return check.Must(contract.Unpack[T](of.Interface, method, data))
}

func eventsOf[T any](r *rig, receipt *types.Receipt, escrow contract.Contract, event string) []T {
	r.Helper()
	var logs []contract.Log
	for _, log := range receipt.Logs {
		logs = append(logs, contract.Log{Address: log.Address, Topics: log.Topics, Data: log.Data})
	}
	return check.Must(contract.Events[T](escrow, event, logs))
}

func num(n int) *big.Int { return big.NewInt(int64(n)) }

func legOf(asset *manifest.Asset, units int) order.AssetAmount {
	return order.AmountOf(asset, num(units))
}
