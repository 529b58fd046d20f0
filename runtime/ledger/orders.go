package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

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
