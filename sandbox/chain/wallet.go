package chain

import (
	"crypto/ecdsa"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/contracts"
	"chainwhisper/sandbox/feed"
	"chainwhisper/sandbox/mpc"
)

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
