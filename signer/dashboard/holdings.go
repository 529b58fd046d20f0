package dashboard

import (
	"context"
	"errors"
	"math/big"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
)

const holdingsAge = 30 * time.Second

// reading is the wallet's position at one block.
type reading struct {
	balances []owner.Balance
	orders   []owner.OpenOrder
}

// Holdings returns the balances and the orders that hold funds. If they cannot be read, it
// returns the last good reading and says why.
func (d *Dashboard) Holdings(ctx context.Context) owner.Holdings {
	var shown owner.Holdings
	good, err := d.holdings.get(ctx, d, holdingsAge, d.readHoldings)
	if err != nil {
		shown.Stale = fault.From(err).Message
	}
	if good != nil {
		shown.Balances, shown.Orders, shown.ReadAt = good.value.balances, good.value.orders, good.started
	}
	return shown
}

func (d *Dashboard) readHoldings(ctx context.Context) (r reading, err error) {
	key, encrypted := d.PrivacyKey(), map[string]node.Result[*big.Int]{}
	holdings, err := ledger.ReadHoldings(ctx, d.Node, d.Wallet, func(b *node.Batch) {
		d.Prices.Queue(b)
		for _, asset := range manifest.Assets() {
			if asset.IsPrivate() && !key.IsZero() {
				encrypted[asset.Symbol] = ledger.ReadPrivateBalance(b, asset, d.Wallet, key)
			}
		}
	})
	if err != nil {
		return r, err
	}
	prices := d.Prices.Snapshot(ctx)
	for _, holding := range holdings.Assets {
		balance := owner.Balance{Asset: holding.Asset, Amount: holding.Balance}
		if holding.Asset.IsPrivate() {
			balance.Amount, balance.Problem = privateBalance(encrypted[holding.Asset.Symbol])
		}
		balance.USD = dollars(prices, action.Leg{Asset: balance.Asset, Amount: balance.Amount})
		r.balances = append(r.balances, balance)
	}
	r.orders, err = d.describeOrders(ctx, holdings, key)
	return r, err
}

func privateBalance(read node.Result[*big.Int]) (units *big.Int, problem string) {
	if read.Get == nil {
		return nil, "Private trading is not enabled yet."
	}
	switch units, err := read.Get(); {
	case errors.Is(err, coti.ErrWrongKey):
		return nil, "The balance is encrypted for another key. Enable private trading again to set the token up."
	case err != nil:
		return nil, "The node did not give the balance."
	default:
		return units, ""
	}
}

// dollars returns a leg's value, or nil if its amount or its price is not known.
func dollars(prices *price.Snapshot, leg action.Leg) *big.Rat {
	if leg.Amount == nil {
		return nil
	}
	return prices.Worth(leg.Asset, leg.Asset.Whole(leg.Amount))
}
