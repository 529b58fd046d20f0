package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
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
		for i, holding := range h.Assets {
			if !holding.Asset.IsPrivate() {
				node.PublicBalance(b, holding.Asset, wallet).Into(&h.Assets[i].Balance)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	h.Funded = funded
	direct := slices.DeleteFunc(slices.Clone(h.Orders), func(o *order.Order) bool { return o.Direct == nil || o.Offer.IsPrivate() })
	openings, err := order.ReadOpenings(ctx, client, h.Head, direct...)
	if err != nil {
		return nil, err
	}
	for _, o := range h.Orders {
		deposit, _ := o.Deposit(openings[o.ID].Offer, nil, coti.Key{}) // Without a key nothing fails.
		for _, funds := range deposit {
			holding := &h.Assets[slices.IndexFunc(h.Assets, func(each Holding) bool { return each.Asset.Is(funds.Asset) })]
			if funds.Amount == nil {
				holding.UnknownDeposits++
			} else {
				holding.Locked.Add(holding.Locked, funds.Amount)
			}
		}
	}
	return h, nil
}

// ReadPrivateBalance queues the wallet's balance of a private token, decrypted. The result fails
// with coti.ErrWrongKey if the token encrypts it for another key.
func ReadPrivateBalance(b *node.Batch, asset *manifest.Asset, wallet common.Address, key coti.Key) node.Result[*big.Int] {
	const word = common.HashLength
	data, packErr := contract.Token(asset).Pack("balanceOf", wallet)
	call := node.Call(b, node.Message{To: asset.Address, Data: data})
	return node.Derive(b, func() (*big.Int, error) {
		answer, err := call.Get()
		switch {
		case err != nil || packErr != nil:
			return nil, errors.Join(err, packErr)
		case len(answer) == word: // The older, 64-bit tokens answer with one word.
			return key.Decrypt64(new(big.Int).SetBytes(answer))
		case len(answer) == 2*word:
			return key.DecryptAmount(coti.CT{CiphertextHigh: new(big.Int).SetBytes(answer[:word]), CiphertextLow: new(big.Int).SetBytes(answer[word:])})
		}
		return nil, node.Unreadable(errors.New("a balance of an unknown length"))
	})
}

// Funded is every order of a wallet's making that still holds funds: open, paused, or expired and unreclaimed.
type Funded struct {
	Head node.Head
	// Orders is newest first.
	Orders []*order.Order
	// Unverified are the others, which name a token that is not verified and so cannot be read or cancelled here.
	Unverified []order.ID
}

// ReadFunded reads all of them at one block, or fails. Whatever also queues, if it is not nil,
// rides in the first request.
func ReadFunded(ctx context.Context, client *node.Client, wallet common.Address, also func(*node.Batch)) (Funded, error) {
	index := order.Of(wallet, order.Maker)
	orders, head, err := index.Orders(ctx, client, also)
	if err != nil {
		return Funded{}, err
	}
	read := map[order.ID]bool{}
	for _, o := range orders {
		read[o.ID] = true
	}
	unread := slices.DeleteFunc(index.IDs(), func(id order.ID) bool { return read[id] })
	f := Funded{Head: head, Orders: slices.DeleteFunc(orders, func(o *order.Order) bool { return o.Maker != wallet || !o.HoldsFunds() })}
	err = client.ReadAt(ctx, head, func(b *node.Batch) {
		for _, id := range unread {
			result := order.Read(b, id)
			b.After(func() error {
				_, err := result.Get()
				if errors.Is(err, order.ErrUnverifiedDeposit) {
					f.Unverified = append(f.Unverified, id)
				}
				if errors.Is(err, order.ErrUnverified) {
					return nil
				}
				return err
			})
		}
	})
	return f, err
}

// Warnings says what Orders leaves out, if anything.
func (f Funded) Warnings() []string {
	if len(f.Unverified) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("This leaves out orders that use an unverified token: %d still hold funds, such as %s. "+
		"The owner can cancel them in the ChainWhisper web app.", len(f.Unverified), f.Unverified[0])}
}
