package order

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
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

const (
	// Up to fewOrders are read one by one, which always takes a single request.
	fewOrders = 30
	// A view is 1.8 KB on the wire, so a request's answer stays under 1 MB.
	viewsPerCall     = 100
	ordersPerRequest = 500
	parallelRequests = 4
)

// ReadAll reads orders that are known to exist, all at one block, and returns them newest
// first. It leaves out those with an unverified token; any other failure fails it whole.
func ReadAll(ctx context.Context, client *node.Client, head node.Head, ids []ID) ([]*Order, error) {
	orders := make([]*Order, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for start := 0; start < len(ids); start += ordersPerRequest {
		end := min(start+ordersPerRequest, len(ids))
		group.Go(func() error { return readInto(ctx, client, head, ids[start:end], orders[start:end]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	orders = slices.DeleteFunc(orders, func(o *Order) bool { return o == nil })
	slices.SortFunc(orders, Newest)
	return orders, nil
}

// Newest orders by falling creation time, then by falling id.
func Newest(a, b *Order) int {
	return cmp.Or(cmp.Compare(b.CreatedAt, a.CreatedAt), b.ID.Compare(a.ID))
}

// listed judges the read of an order that the chain has named. It gives nil for one with an
// unverified token, and a node that denies the order is at fault.
func listed(o *Order, err error) (*Order, error) {
	switch {
	case errors.Is(err, ErrUnverified):
		return nil, nil
	case fault.Is(err, fault.NotFound):
		return nil, node.Unreadable(errors.New("a listed order does not exist"))
	}
	return o, err
}

// readInto takes standard orders from the reader in bulk, and then reads singly those that
// the reader refused or that may be counters.
func readInto(ctx context.Context, client *node.Client, head node.Head, ids []ID, orders []*Order) error {
	var bulk, singly, again []int
	for i, id := range ids {
		if id.Escrow == manifest.StandardEscrow && len(ids) > fewOrders {
			bulk = append(bulk, i)
		} else {
			singly = append(singly, i)
		}
	}
	readSingly := func(b *node.Batch, places []int) {
		for _, i := range places {
			result := Read(b, ids[i])
			node.Derive(b, func() (*Order, error) { return listed(result.Get()) }).Into(&orders[i])
		}
	}
	err := client.ReadAt(ctx, head, func(b *node.Batch) {
		readSingly(b, singly)
		for places := range slices.Chunk(bulk, viewsPerCall) {
			result := standardViews(b, ids, places)
			b.After(func() error {
				views, err := result.Get()
				if err != nil || len(views) != len(places) {
					again = append(again, places...)
					return nil //nolint:nilerr // These orders are read again one by one.
				}
				for n, i := range places {
					if orders[i], err = listed(views[n].Model(ids[i])); err != nil || views[n].mayBeCounter() {
						again = append(again, i)
					}
				}
				return nil
			})
		}
	})
	if err != nil {
		return err
	}
	return client.ReadAt(ctx, head, func(b *node.Batch) { readSingly(b, again) })
}

func standardViews(b *node.Batch, ids []ID, places []int) node.Result[[]StandardView] {
	var numbers []*big.Int
	for _, i := range places {
		numbers = append(numbers, ids[i].Number())
	}
	return node.View[[]StandardView](b, contract.Of(manifest.Reader), "getTradeViews", manifest.StandardEscrow.Address(), numbers)
}

func (v StandardView) mayBeCounter() bool {
	return v.Metadata.ParentTradeID.Sign() != 0 && v.Trade.Taker != (common.Address{})
}

// RereadExpiring returns the orders in their places, with those that can have been extended
// read afresh. It is for showing orders that were kept from an earlier block.
func RereadExpiring(ctx context.Context, client *node.Client, head node.Head, orders []*Order) ([]*Order, error) {
	fresh := slices.Clone(orders)
	return fresh, client.ReadAt(ctx, head, func(b *node.Batch) {
		for i, o := range orders {
			if o.ID.Escrow == manifest.StandardEscrow && o.ExpiresAt != 0 {
				Read(b, o.ID).Into(&fresh[i])
			}
		}
	})
}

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
