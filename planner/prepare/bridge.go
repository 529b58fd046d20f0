package prepare

import (
	"context"
	"math/big"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/portal"
)

type conversionArguments struct {
	walletArgument
	Pair   string `json:"pair" required:"true" enum:"coti,weth,wbtc,usdt,usdc-e,wada,gcoti,wisp" desc:"The asset."`
	Amount string `json:"amount" desc:"Whole tokens."`
}

type bridgeArguments struct {
	conversionArguments
	Direction string `json:"direction" required:"true" enum:"public-to-private,private-to-public" desc:"Shield or unshield."`
}

func bridge(ctx context.Context, n *network.Network, a bridgeArguments) (Result, error) {
	d := newDraft(n, action.PrivacyBridge, a.walletArgument)
	d.Route = &action.Route{Pair: a.Pair, Direction: a.Direction}
	d.readAmounts(modeArgument{}, map[string]string{action.BridgeAmount: a.Amount})
	return d.finish(ctx)
}

type statusArguments struct {
	conversionArguments
	Direction string `json:"direction" enum:"public-to-private,private-to-public" desc:"Needed for limits and fee."`
}

// bridgeStatus has null where the arguments leave something open.
type bridgeStatus struct {
	Pair                        string               `json:"pair"`
	Provider                    string               `json:"provider"`
	Bridge                      string               `json:"bridge"`
	PublicAsset                 manifest.Description `json:"publicAsset"`
	PrivateAsset                manifest.Description `json:"privateAsset"`
	Ready                       bool                 `json:"ready"`
	Paused                      bool                 `json:"paused"`
	DepositEnabled              bool                 `json:"depositEnabled"`
	PrivatePublicAmountsEnabled bool                 `json:"privatePublicAmountsEnabled"`
	Blacklisted                 *bool                `json:"blacklisted"`
	Direction                   *string              `json:"direction"`
	Amount                      *string              `json:"amount"`
	AmountAtomic                *string              `json:"amountAtomic"`
	MinAmountAtomic             *string              `json:"minAmountAtomic"`
	MaxAmountAtomic             *string              `json:"maxAmountAtomic"`
	PortalFeeAtomic             *string              `json:"portalFeeAtomic"`
	CotiOracleTimestamp         *string              `json:"cotiOracleTimestamp"`
	TokenOracleTimestamp        *string              `json:"tokenOracleTimestamp"`
	BlockTimestamp              *string              `json:"blockTimestamp"`
	Warnings                    []string             `json:"warnings"`
}

func readBridgeStatus(ctx context.Context, n *network.Network, a statusArguments) (bridgeStatus, error) {
	pair, _ := n.Manifest.Bridge(a.Pair)
	wallet, hasWallet := n.WalletOr(a.Wallet)
	c := portal.Conversion{Bridge: pair, Direction: a.Direction, Wallet: wallet}
	result := bridgeStatus{
		Pair: pair.Pair, Provider: pair.Provider(), Bridge: manifest.Hex(pair.Key.Address()),
		PublicAsset: pair.Public.Describe(), PrivateAsset: pair.Private.Describe(),
	}
	if a.Direction != "" {
		result.Direction = &a.Direction
	}
	if a.Amount != "" {
		units, err := pair.Public.Parse("amount", a.Amount)
		if err != nil {
			return bridgeStatus{}, err
		}
		if units.Sign() == 0 || units.BitLen() > action.AmountBits {
			return bridgeStatus{}, fault.Invalid("amount", "amount must be above zero and below 2^%d base units", action.AmountBits)
		}
		c.Amount, result.Amount, result.AmountAtomic = units, new(pair.Public.Format(units)), atomic(units)
	}
	var status *portal.Status
	_, err := n.Client.Read(ctx, func(b *node.Batch) {
		n.Differences(b, pair.Key, pair.Private.Key).Into(&result.Warnings)
		status = portal.Read(b, c)
	})
	if err != nil {
		return bridgeStatus{}, err
	}
	result.Warnings = append(result.Warnings, status.Problems(c)...)
	result.Ready = len(result.Warnings) == 0
	result.Paused, result.DepositEnabled, result.PrivatePublicAmountsEnabled = status.Paused, status.DepositEnabled, status.PublicAmounts
	result.MinAmountAtomic, result.MaxAmountAtomic = atomic(status.Min), atomic(status.Max)
	if hasWallet {
		result.Blacklisted = &status.Blacklisted
	}
	if q := status.Quote; q != nil {
		result.PortalFeeAtomic, result.BlockTimestamp = atomic(q.Fee), atomic(q.BlockTimestamp)
		result.CotiOracleTimestamp, result.TokenOracleTimestamp = atomic(q.CotiLastUpdated), atomic(q.TokenLastUpdated)
	}
	return result, nil
}

func atomic(n *big.Int) *string {
	if n == nil {
		return nil
	}
	return new(n.String())
}
