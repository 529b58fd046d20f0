package ledger

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Orders returns every order of the wallet's making that still holds funds (open, paused, or
// expired and unreclaimed), newest first, and the block that it was read at. The list is
// complete for the verified assets, or else there is an error.
func Orders(ctx context.Context, client *node.Client, wallet common.Address) ([]*order.Order, node.Head, error) {
	orders, head, err := order.Of(wallet, order.Maker).Orders(ctx, client, nil)
	return slices.DeleteFunc(orders, isSettled), head, err
}

func isSettled(o *order.Order) bool { return !o.HoldsFunds() }
