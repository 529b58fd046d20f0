// Package chain is the sandbox's embedded blockchain: go-ethereum's EVM with COTI's MPC precompile
// and our model of every contract, behind JSON-RPC. Call New and serve the result on a loopback listener.
//
// It runs nothing in the background. A block that is due is mined when the next request comes.
package chain

import (
	"crypto/ecdsa"
	"fmt"
	"maps"
	"math/big"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/contracts"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
	"chainwhisper/sandbox/mpc"
)

var (
	// Operator owns every model and can mint every token. It has no key: use Transact.
	Operator = common.HexToAddress("0x0Be7a70700000000000000000000000000000001")
	// FeeRecipient receives the fees, and is the escrows' encryption address, as on mainnet.
	FeeRecipient = common.HexToAddress("0xbf01185A70CDfEF1858659836D57BFf085ebed55")
)

// Call is a message from any address, with no signature.
type Call = control.Call

// Chain is one sandbox. It is an http.Handler, and safe for concurrent use.
type Chain struct {
	config    *params.ChainConfig
	network   *mpc.Network
	jumpDests vm.JumpDestCache
	front     *front

	mu       sync.RWMutex // guards the fields below
	world    *world
	blocks   []*block
	byHash   map[common.Hash]*block
	included map[common.Hash]*inclusion
	pool     pool
	ahead    time.Duration // of the wall clock
	minedAt  time.Time
	prices   feed.Prices
	funded   map[common.Address]bool
	// faults is replaced, never changed.
	faults *activeFaults
}

// New returns a chain with every contract deployed and no orders.
func New() (*Chain, error) {
	c := &Chain{
		config:    londonConfig(),
		network:   mpc.NewNetwork(),
		jumpDests: core.NewJumpDestCache(),
		world:     newWorld(),
		byHash:    map[common.Hash]*block{},
		included:  map[common.Hash]*inclusion{},
		pool:      pool{},
		prices:    feed.DefaultPrices(),
		funded:    map[common.Address]bool{},
		faults:    activate(control.Faults{}),
	}
	var err error
	if c.front, err = newFront(c); err != nil {
		return nil, err
	}
	if err := c.mine(c.genesis); err != nil {
		return nil, fmt.Errorf("building the sandbox's first block: %w", err)
	}
	c.updateFeeds()
	return c, nil
}

// londonConfig stops at London, so that PUSH0 fails as it does on COTI.
func londonConfig() *params.ChainConfig {
	zero := new(big.Int)
	return &params.ChainConfig{
		ChainID:        new(big.Int).SetUint64(manifest.Sandbox().ChainID),
		HomesteadBlock: zero, EIP150Block: zero, EIP155Block: zero, EIP158Block: zero, ByzantiumBlock: zero,
		ConstantinopleBlock: zero, PetersburgBlock: zero, IstanbulBlock: zero, BerlinBlock: zero, LondonBlock: zero,
	}
}

// Close ends the requests that a fault is holding, and refuses later ones.
func (c *Chain) Close() { c.front.close() }

// Now returns the chain's clock, which Advance puts ahead of the wall clock.
func (c *Chain) Now() time.Time {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.now()
}

func (c *Chain) now() time.Time { return time.Now().Add(c.ahead) }

// Advance moves the clock forward, and mines an empty block at the new time.
func (c *Chain) Advance(by time.Duration) error {
	if by < 0 || by > 100*365*24*time.Hour {
		return fmt.Errorf("the clock moves forward by at most 100 years, not by %s", by)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead += by
	c.seal(c.begin())
	return nil
}

// Transact mines the calls in one block, free of gas and with no limit on their number.
// If one fails, none is mined, and the error wraps a *Revert where the contract reverted.
func (c *Chain) Transact(calls ...Call) ([]*types.Receipt, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.mine(func(b *block) error { return c.run(b, calls...) }); err != nil {
		return nil, err
	}
	receipts := make([]*types.Receipt, len(calls))
	for i, in := range c.head().transactions {
		receipts[i] = in.receipt()
	}
	return receipts, nil
}

// Read is eth_call at the latest block.
func (c *Chain) Read(call Call) ([]byte, error) {
	c.tick()
	c.mu.RLock()
	defer c.mu.RUnlock()
	message, err := messageOf(call, simulationGas)
	if err != nil {
		return nil, err
	}
	return outcome(c.execute(view{c.world}.open(), c.head().header, message, mpc.Call))
}

// Receipt returns a transaction's receipt, or nil if it is not mined.
func (c *Chain) Receipt(hash common.Hash) *types.Receipt {
	c.tick()
	c.mu.RLock()
	defer c.mu.RUnlock()
	if in := c.included[hash]; in != nil {
		return in.receipt()
	}
	return nil
}

// Nonce returns how many of an address's transactions are mined.
func (c *Chain) Nonce(address common.Address) uint64 {
	c.tick()
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.nonce(address)
}

func (c *Chain) nonce(address common.Address) uint64 {
	if a := c.world.accounts[address]; a != nil {
		return a.nonce
	}
	return 0
}

// Code returns an address's runtime code.
func (c *Chain) Code(address common.Address) []byte {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return view{c.world}.open().GetCode(address)
}

// Prices returns the true prices, whatever a fault makes a source say.
func (c *Chain) Prices() feed.Prices {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.prices)
}

// SetPrices moves the named prices in the oracle and both feeds.
func (c *Chain) SetPrices(moved feed.Prices) error {
	if err := moved.Check(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.mine(func(b *block) error {
		// A new rate must carry a new time, or it would not void the bridges' quotes.
		b.header.Time = max(b.header.Time, c.head().header.Time+1)
		return c.run(b, postRates(c.faults.Oracle.Skew(moved))...)
	})
	if err != nil {
		return err
	}
	maps.Copy(c.prices, moved)
	c.updateFeeds()
	return nil
}

func (c *Chain) updateFeeds() {
	c.front.carbon.Set(c.prices, c.faults.Carbon)
	c.front.hyperliquid.Set(c.prices, c.faults.Hyperliquid)
}

// What Fund gives. An asset with no price counts as one dollar a token.
const (
	fundedCOTI       = 1_000_000
	fundedPublicUSD  = 100_000
	fundedPrivateUSD = 10_000
)

// Fund gives a wallet COTI and every other tradable asset, at the default prices.
// Repeating it for an address does nothing.
func (c *Chain) Fund(wallet common.Address) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.funded[wallet] {
		return nil
	}
	var calls []Call
	for _, asset := range manifest.Assets() {
		if asset.Tradable() {
			calls = append(calls, Mint(asset, wallet, startingBalance(asset)))
		}
	}
	if err := c.mine(func(b *block) error { return c.run(b, calls...) }); err != nil {
		return fmt.Errorf("funding %s: %w", wallet, err)
	}
	c.funded[wallet] = true
	return nil
}

func startingBalance(asset *manifest.Asset) *big.Int {
	if asset.IsNative() {
		return tokens(asset, fundedCOTI)
	}
	units := tokens(asset, fundedPublicUSD)
	if asset.IsPrivate() {
		units = tokens(asset, fundedPrivateUSD)
	}
	if price := feed.DefaultPrices().Of(asset); price != nil {
		units.Mul(units, price.Denom()).Quo(units, price.Num())
	}
	return units
}

// tokens returns whole tokens in base units.
func tokens(asset *manifest.Asset, whole int64) *big.Int {
	unit := amount.Unit(asset.Decimals)
	return unit.Mul(unit, big.NewInt(whole))
}

// Mint returns the call that gives an account base units of any asset.
func Mint(asset *manifest.Asset, to common.Address, units *big.Int) Call {
	switch {
	case asset.IsNative():
		return Call{From: Operator, To: to, Value: units}
	case !asset.Tradable():
		return Operate(asset.Address, "mint(address,uint64)", to, units.Uint64())
	}
	return Operate(asset.Address, "mint(address,uint256)", to, units)
}

// Operate returns the operator's call to a model's function, such as "setPaused(bool)".
func Operate(model common.Address, signature string, args ...any) Call {
	return Call{From: Operator, To: model, Data: contracts.Call(signature, args...)}
}

// Balance returns what an account holds, in base units. It decrypts a private balance
// without the product's cryptography, so that tests can check one against the other.
func (c *Chain) Balance(asset *manifest.Asset, account common.Address) (*big.Int, error) {
	if asset.IsNative() {
		c.tick()
		c.mu.RLock()
		defer c.mu.RUnlock()
		return view{c.world}.open().GetBalance(account).ToBig(), nil
	}
	answer, err := c.Read(Call{To: asset.Address, Data: contracts.Call("balanceOf(address)", account)})
	if err != nil {
		return nil, fmt.Errorf("reading a balance of %s: %w", asset, err)
	}
	if plain := new(big.Int).SetBytes(answer); !asset.IsPrivate() || plain.Sign() == 0 {
		return plain, nil
	}
	named, err := c.Read(Call{To: asset.Address, Data: contracts.Call("accountEncryptionAddress(address)", account)})
	if err != nil {
		return nil, fmt.Errorf("reading an encryption address on %s: %w", asset, err)
	}
	if reader := common.BytesToAddress(named); reader != (common.Address{}) {
		account = reader
	}
	return c.network.UserKey(account).Open(answer), nil
}

// UserKey returns the AES key that onboarding would give an address.
func (c *Chain) UserKey(user common.Address) mpc.Key { return c.network.UserKey(user) }

// Input returns a signed itUint256 for one function of one contract.
func (c *Chain) Input(wallet *ecdsa.PrivateKey, contract common.Address, selector [4]byte, value *big.Int) (mpc.Input, error) {
	return c.network.Input(wallet, contract, selector, value)
}
