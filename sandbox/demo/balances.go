package demo

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
)

// balances is what the chain says that a wallet holds of the demo's two assets, in base units.
type balances struct{ usdc, coti *big.Int }

func usdc() *manifest.Asset { return manifest.MustAsset("USDC.e") }

func (s *show) balancesOf(wallet common.Address) (b balances, err error) {
	if b.usdc, err = s.control.Balance(usdc(), wallet); err != nil {
		return b, err
	}
	b.coti, err = s.control.Balance(manifest.COTI(), wallet)
	return b, err
}

func (b balances) since(before balances) balances {
	return balances{new(big.Int).Sub(b.usdc, before.usdc), new(big.Int).Sub(b.coti, before.coti)}
}

// signed writes a change exactly.
func signed(asset *manifest.Asset, change *big.Int) string {
	return [...]string{"-", "", "+"}[change.Sign()+1] + amount.Group(asset.Format(new(big.Int).Abs(change)))
}

func (s *show) showBalances(wallet common.Address, before balances) error {
	after, err := s.balancesOf(wallet)
	if err != nil {
		return err
	}
	const layout = "  %-6s %10s %30s %28s"
	row := func(asset *manifest.Asset, before, after *big.Int) {
		s.say(layout, asset, amount.Group(asset.Format(before)), amount.Group(asset.Format(after)), signed(asset, new(big.Int).Sub(after, before)))
	}
	s.say("\nBalances of %s, read from the chain (SIMULATED)", manifest.Hex(wallet))
	s.say(layout, "", "before", "after", "change")
	row(usdc(), before.usdc, after.usdc)
	row(manifest.COTI(), before.coti, after.coti)
	return nil
}
