package planner

import (
	"context"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

const shownOrders = 12

type walletArgument struct {
	Wallet *common.Address `json:"wallet" desc:"Default: the app's wallet."`
}

type balancesResult struct {
	Wallet     common.Address `json:"wallet"`
	Assets     []assetRow     `json:"assets" desc:"A null balance is private; valueUsd covers balance and locked."`
	TotalUSD   string         `json:"totalUsd"`
	OrderCount int            `json:"orderCount"`
	Orders     []orderRow     `json:"orders" desc:"The newest of the orders that hold funds."`
	Block      uint64         `json:"block"`
	Warnings   []string       `json:"warnings"`
}

type assetRow struct {
	Asset           *manifest.Asset `json:"asset"`
	Decimals        int             `json:"decimals"`
	Balance         *string         `json:"balance"`
	Locked          string          `json:"locked,omitempty"`
	UnknownDeposits int             `json:"ordersOfHiddenSize,omitempty"`
	PriceUSD        string          `json:"priceUsd,omitempty"`
	ValueUSD        string          `json:"valueUsd,omitempty"`
}

type orderRow struct {
	Order  order.ID     `json:"order"`
	Type   order.Type   `json:"type,omitempty"`
	Pair   string       `json:"pair"`
	Status order.Status `json:"status"`
}

func balances(ctx context.Context, n *network.Network, args walletArgument) (balancesResult, error) {
	wallet, err := n.RequireWallet(args.Wallet)
	if err != nil {
		return balancesResult{}, err
	}
	holdings, err := ledger.ReadHoldings(ctx, n.Client, wallet, n.Prices.Queue)
	if err != nil {
		return balancesResult{}, err
	}
	result := balancesResult{Wallet: wallet, OrderCount: len(holdings.Orders), Block: holdings.Head.Number}
	total := valuation{prices: n.Prices.Snapshot(ctx)}
	for _, holding := range holdings.Assets {
		result.Assets = append(result.Assets, rowOf(holding, &total))
	}
	result.TotalUSD = dollars(&total.sum)
	result.Warnings = append(total.warnings("totalUsd"), "totalUsd leaves out private balances and deposits of hidden size.")
	result.Warnings = append(result.Warnings, holdings.Warnings()...)
	for _, o := range holdings.Orders[:min(len(holdings.Orders), shownOrders)] {
		result.Orders = append(result.Orders, orderRow{o.ID, o.Type(), o.Offer.Symbol + "/" + o.Request.Symbol, o.StatusAt(holdings.Head.Now(n.Now()))})
	}
	return result, nil
}

func rowOf(holding ledger.Holding, total *valuation) assetRow {
	asset, owned := holding.Asset, new(big.Int).Set(holding.Locked)
	row := assetRow{Asset: asset, Decimals: asset.Decimals, UnknownDeposits: holding.UnknownDeposits}
	if owned.Sign() > 0 {
		row.Locked = asset.Format(owned)
	}
	if holding.Balance != nil {
		row.Balance = new(asset.Format(holding.Balance))
		owned.Add(owned, holding.Balance)
	}
	if usd, err := total.prices.USD(asset); err == nil && !asset.IsPrivate() {
		row.PriceUSD = amount.Short(usd.Value)
	}
	if value := total.add(asset, asset.Whole(owned)); value != nil {
		row.ValueUSD = dollars(value)
	}
	return row
}

// valuation sums tokens at their reference prices, and remembers those that have none.
type valuation struct {
	prices   *price.Snapshot
	sum      big.Rat
	unpriced []string
}

// add returns the tokens' value, or nil if there are none or they have no price.
func (v *valuation) add(asset *manifest.Asset, whole *big.Rat) *big.Rat {
	if whole.Sign() == 0 {
		return nil
	}
	value := v.prices.Worth(asset, whole)
	if value == nil {
		v.unpriced = append(v.unpriced, asset.Symbol)
		return nil
	}
	v.sum.Add(&v.sum, value)
	return value
}

func (v *valuation) warnings(field string) []string {
	if len(v.unpriced) == 0 {
		return nil
	}
	warnings := []string{field + " leaves out what has no reference price: " + strings.Join(v.unpriced, ", ") + "."}
	for _, problem := range v.prices.Problems {
		warnings = append(warnings, problem.String())
	}
	return warnings
}

// dollars truncates to a hundredth of a cent, so that small trades still show.
func dollars(value *big.Rat) string { return amount.Decimal(value, 4) }
