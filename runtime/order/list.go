package order

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// Role is a wallet's part in an order, spelled as the escrows' list functions spell it.
type Role string

// The roles. An escrow may list the last filler of an order as its taker too.
const (
	Maker  Role = "Maker"
	Taker  Role = "Taker"
	Filler Role = "Filler"
)

// Index is one or more of the escrows' own lists of orders. Read fills it.
type Index []*node.List[ID]

// OpenPublic is the index of open public orders. It includes those that have expired unreclaimed.
func OpenPublic() Index {
	return Index{
		list(manifest.StandardEscrow, "getOpenPublicTradeIds"),
		list(manifest.PrivateEscrow, "getOpenPublicTradeIds"),
		list(manifest.RecurringEscrow, "getOpenPublicOrderIds"),
	}
}

// Of is the index of every order in which a wallet has ever had the role.
func Of(wallet common.Address, role Role) Index {
	var index Index
	for _, escrow := range manifest.Escrows {
		method := "getTradeIdsFor"
		if escrow == manifest.RecurringEscrow {
			method = "getOrderIdsFor"
		}
		index = append(index, list(escrow, method+string(role), wallet))
	}
	return index
}

// CountersTo is the index of the counters under a one-off order, legacy ones included.
func CountersTo(parent ID) Index {
	if parent.Escrow == manifest.RecurringEscrow {
		return nil
	}
	index := Index{list(manifest.DirectEscrow, "getCounterTradeIdsForParent", parent.Escrow.Address(), parent.Number())}
	if parent.Escrow == manifest.StandardEscrow {
		index = append(index, list(manifest.StandardEscrow, "getCounterTradeIds", parent.Number()))
	}
	return index
}

func list(escrow manifest.Key, method string, leading ...any) *node.List[ID] {
	c := contract.Of(escrow)
	return node.NewList(func(b *node.Batch, offset, limit *big.Int) node.Result[node.Page[ID]] {
		// The lists name their results differently, so these are taken by position.
		result := node.Values(b, c, method, slices.Concat(leading, []any{offset, limit})...)
		return node.Convert(result, func(values []any) (page node.Page[ID], _ error) {
			for _, local := range values[0].([]*big.Int) {
				page.Rows = append(page.Rows, NewID(escrow, local))
			}
			page.NextOffset = values[1].(*big.Int)
			return page, nil
		})
	})
}

// Read reads every list to its end at the newest block, which it returns. Whatever also
// queues, if it is not nil, rides in the first request.
func (x Index) Read(ctx context.Context, client *node.Client, also func(*node.Batch)) (node.Head, error) {
	return node.ReadLists(ctx, client, also, x...)
}

// ReadAt reads every list to its end at an earlier read's block.
func (x Index) ReadAt(ctx context.Context, client *node.Client, head node.Head) error {
	return node.ReadListsAt(ctx, client, head, x...)
}

// IDs returns the orders of an index that has been read, once each and sorted.
func (x Index) IDs() []ID {
	var ids []ID
	for _, l := range x {
		ids = append(ids, l.Rows...)
	}
	slices.SortFunc(ids, ID.Compare)
	return slices.Compact(ids)
}

// Orders reads the index and then its orders, as ReadAll does.
func (x Index) Orders(ctx context.Context, client *node.Client, also func(*node.Batch)) ([]*Order, node.Head, error) {
	head, err := x.Read(ctx, client, also)
	if err != nil {
		return nil, head, err
	}
	orders, err := ReadAll(ctx, client, head, x.IDs())
	return orders, head, err
}
