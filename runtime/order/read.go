package order

import (
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// Read queues the reads of one order. A missing order is not_found; a failed read is a
// provider_error and never taken for one.
func Read(b *node.Batch, id ID) node.Result[*Order] {
	switch id.Escrow {
	case manifest.StandardEscrow:
		return withParent(b, id, readView[StandardView](b, id, "getTradeView"))
	case manifest.DirectEscrow:
		return withParent(b, id, readView[DirectView](b, id, "getTradeView"))
	case manifest.PrivateEscrow:
		return readView[PrivateView](b, id, "getTradeView")
	case manifest.RecurringEscrow:
		return readView[RecurringView](b, id, "getOrderView")
	}
	return node.Derive(b, func() (*Order, error) { return nil, notFound() })
}

// Fetch reads one order in a request of its own.
func Fetch(ctx context.Context, client *node.Client, id ID) (*Order, node.Head, error) {
	var o *Order
	head, err := client.Read(ctx, func(b *node.Batch) { Read(b, id).Into(&o) })
	return o, head, err
}

func readView[V interface{ Model(ID) (*Order, error) }](b *node.Batch, id ID, method string) node.Result[*Order] {
	result := node.View[V](b, contract.Of(id.Escrow), method, id.Number())
	return node.Derive(b, func() (*Order, error) {
		view, err := result.Get()
		if _, reverted := node.Reverted(err); reverted {
			return nil, notFound()
		}
		if err != nil {
			return nil, err
		}
		return view.Model(id)
	})
}

func withParent(b *node.Batch, id ID, view node.Result[*Order]) node.Result[*Order] {
	escrow := contract.Of(id.Escrow)
	parentID := node.View[*big.Int](b, escrow, "counterParentTradeId", id.Number())
	parentEscrow := node.Derive(b, func() (own common.Address, _ error) { return own, nil })
	if id.Escrow == manifest.DirectEscrow {
		parentEscrow = node.View[common.Address](b, escrow, "counterParentEscrow", id.Number())
	}
	return node.Derive(b, func() (*Order, error) {
		o, err := view.Get()
		if err != nil {
			return nil, err
		}
		local, idErr := parentID.Get()
		address, escrowErr := parentEscrow.Get()
		if err := errors.Join(idErr, escrowErr); err != nil {
			return nil, err
		}
		key, known := id.Escrow, true
		if address != (common.Address{}) {
			key, known = EscrowAt(address)
		}
		if !known {
			return nil, notFound()
		}
		o.Parent = NewID(key, local)
		return o, nil
	})
}

// Totals is what one wallet has received from and paid into a standard order.
type Totals struct{ OfferAmountReceived, RequestAmountPaid *big.Int }

// FilledBy queues a read of a wallet's totals on a standard order.
func FilledBy(b *node.Batch, id ID, wallet common.Address) node.Result[Totals] {
	return node.View[Totals](b, contract.Of(manifest.StandardEscrow), "getTradeFillForAccount", id.Number(), wallet)
}
