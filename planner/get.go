package planner

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
)

// Each earlier edit costs a request, and each relative 200 bytes.
const (
	maxEdits    = 8
	maxCounters = 10
)

type getArguments struct {
	Order tool.Order `json:"order" required:"true" desc:"Handle or app link."`
}

type detail struct {
	orderView
	AppLink string   `json:"appLink"`
	Lineage *lineage `json:"lineage,omitempty" desc:"Earlier versions, the countered order and all its counters, oldest first."`
}

type lineage struct {
	Orders []relative `json:"orders"`
	// Truncated says that there are older versions or counters than those shown.
	Truncated bool `json:"truncated"`
}

type relative struct {
	Order     order.ID       `json:"order"`
	Relation  order.Relation `json:"relation"`
	Maker     common.Address `json:"maker"`
	Status    order.Status   `json:"status"`
	Price     *string        `json:"price,omitempty"`
	CreatedAt *string        `json:"createdAt"`
}

func get(ctx context.Context, n *network.Network, args getArguments) (detail, error) {
	id, err := link.ParseOrder(n.Manifest, "order", string(args.Order))
	if err != nil {
		return detail{}, err
	}
	var o *order.Order
	counters := order.CountersTo(id)
	head, err := counters.Read(ctx, n.Client, func(b *node.Batch) { order.Read(b, id).Into(&o) })
	if err != nil {
		return detail{}, err
	}
	f := family{client: n.Client, head: head, members: []*order.Order{o}}
	if err := f.trace(ctx, o, counters); err != nil {
		return detail{}, err
	}
	now := head.Now(n.Now())
	return detail{viewOf(o, now), link.Order(n.Manifest, id), f.lineage(now)}, nil
}

// family gathers the orders behind one.
type family struct {
	client    *node.Client
	head      node.Head
	members   []*order.Order
	truncated bool
}

func (f *family) trace(ctx context.Context, o *order.Order, counters order.Index) error {
	if !o.Parent.IsZero() {
		counters = order.CountersTo(o.Parent)
		if err := counters.ReadAt(ctx, f.client, f.head); err != nil {
			return err
		}
	}
	ids := counters.IDs()
	f.truncated = len(ids) > maxCounters
	if err := f.add(ctx, append(ids[max(0, len(ids)-maxCounters):], o.Parent, o.Replacement)); err != nil {
		return err
	}
	for range maxEdits {
		if err := f.add(ctx, f.earlier()); err != nil {
			return err
		}
	}
	f.truncated = f.truncated || len(f.earlier()) > 0
	return nil
}

// earlier returns the unread orders that members have replaced.
func (f *family) earlier() []order.ID {
	var ids []order.ID
	for _, member := range f.members {
		ids = append(ids, member.Replaces)
	}
	return slices.DeleteFunc(ids, f.known)
}

func (f *family) known(id order.ID) bool {
	return id.IsZero() || slices.ContainsFunc(f.members, func(o *order.Order) bool { return o.ID == id })
}

func (f *family) add(ctx context.Context, ids []order.ID) error {
	slices.SortFunc(ids, order.ID.Compare)
	orders, err := order.ReadAll(ctx, f.client, f.head, slices.DeleteFunc(slices.Compact(ids), f.known))
	f.members = append(f.members, orders...)
	return err
}

func (f *family) lineage(now time.Time) *lineage {
	if len(f.members) == 1 {
		return nil
	}
	slices.SortFunc(f.members, order.Newest)
	result := &lineage{Truncated: f.truncated}
	for _, o := range slices.Backward(f.members) {
		view := viewOf(o, now)
		result.Orders = append(result.Orders, relative{o.ID, o.Relation(), o.Maker, view.Status, view.Price, view.UpdatedAt})
	}
	return result
}
