package ledger

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Holding is what the public chain shows of one asset of a wallet.
type Holding struct {
	Asset *manifest.Asset
	// Balance is nil for a private token.
	Balance *big.Int
	// Locked is what the wallet's orders hold, but for UnknownDeposits of them whose size is not public.
	Locked          *big.Int
	UnknownDeposits int
}

// Holdings is a wallet's position at one block.
type Holdings struct {
	Funded
	// Assets has every verified asset, in the manifest's order.
	Assets []Holding
}

// ReadHoldings reads a wallet's public balances and what its orders hold. Whatever also
// queues, if it is not nil, rides in the first request.
func ReadHoldings(ctx context.Context, client *node.Client, wallet common.Address, also func(*node.Batch)) (*Holdings, error) {
	h := &Holdings{}
	for _, asset := range manifest.Assets() {
		h.Assets = append(h.Assets, Holding{Asset: asset, Locked: new(big.Int)})
	}
	funded, err := ReadFunded(ctx, client, wallet, func(b *node.Batch) {
		if also != nil {
			also(b)
		}
		h.queueBalances(b, wallet)
	})
	if err != nil {
		return nil, err
	}
	h.Funded = funded
	direct := slices.DeleteFunc(slices.Clone(h.Orders), func(o *order.Order) bool { return o.Direct == nil || o.Offer.IsPrivate() })
	openings, err := readOpenings(ctx, client, h.Head, direct)
	if err != nil {
		return nil, err
	}
	for _, o := range h.Orders {
		h.lockOrder(o, openings[o.ID])
	}
	return h, nil
}

func (h *Holdings) queueBalances(b *node.Batch, wallet common.Address) {
	for i, holding := range h.Assets {
		if !holding.Asset.IsPrivate() {
			node.PublicBalance(b, holding.Asset, wallet).Into(&h.Assets[i].Balance)
		}
	}
}

func (h *Holdings) lockOrder(o *order.Order, opened opening) {
	switch {
	case o.Recurring != nil:
		h.lock(o.Offer, o.Quote(order.Buy).Available)
		h.lock(o.Request, o.Quote(order.Sell).Available)
	case o.Direct != nil:
		h.lock(o.Offer, opened.offer)
	default:
		h.lock(o.Offer, o.RemainingOffer)
	}
}

func (h *Holdings) lock(asset *manifest.Asset, amount *big.Int) {
	holding := &h.Assets[slices.IndexFunc(h.Assets, func(each Holding) bool { return each.Asset.Is(asset) })]
	if amount == nil {
		holding.UnknownDeposits++
		return
	}
	holding.Locked.Add(holding.Locked, amount)
}
