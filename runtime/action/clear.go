package action

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// ClearAllowance sets an escrow's or a bridge's allowance to zero.
var ClearAllowance = describe("clear_allowance", descriptor{complete: namesToken, target: namedToken, clears: true, recipe: (*recipe).clearAllowance})

// NewClearAllowance returns the intent to set an escrow's or a bridge's allowance to zero.
func NewClearAllowance(wallet common.Address, asset *manifest.Asset, spender manifest.Key) Intent {
	return Intent{Kind: ClearAllowance, Wallet: wallet, Asset: asset, Spender: spender}
}

// isSpender reports whether the wallet ever approves this contract.
func isSpender(key manifest.Key) bool {
	return slices.Contains(manifest.Escrows, key) ||
		slices.ContainsFunc(manifest.Mainnet().Bridges, func(b manifest.Bridge) bool { return b.Key == key })
}

func (r *recipe) clearAllowance() error {
	if !r.Asset.Tradable() {
		return untradable(r.Asset)
	}
	if r.Asset.IsNative() || !isSpender(r.Spender) {
		return fault.Invalid("asset", "only a token's allowance to an escrow or a bridge can be cleared")
	}
	r.name("Clear", "allowance", "Clear a %s allowance", r.Asset)
	r.term("Spender", fmt.Sprintf("%s (%s)", r.Spender, manifest.Hex(r.Spender.Address())))
	step, err := r.approve(Call, Allowance{r.Asset, r.Spender}, new(big.Int))
	r.steps = []Step{step}
	return err
}
