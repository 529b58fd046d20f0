package private

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/store"
)

// ShareLink returns the link that an order's taker needs. It holds the secret only on the
// wallet's own order, and not where the chain already gives the one recipient a copy.
func (k *Keeper) ShareLink(ctx context.Context, client *node.Client, m *manifest.Manifest, id order.ID) (string, error) {
	o, _, err := order.Fetch(ctx, client, id)
	if err != nil {
		return "", err
	}
	recipientHasIt := o.Access() == order.Direct && o.Direct != nil && o.Direct.HasTakerAccessSecret
	if o.Maker != k.wallet.Address() || o.AccessHash == (common.Hash{}) || recipientHasIt {
		return link.Order(m, id), nil
	}
	kept, err := k.own(ctx, client, o)
	if err != nil {
		return "", err
	}
	return link.Share(m, id, kept.Secret.Secret)
}

// AcceptLink finds the order that a link means, and keeps the link's secret if it opens that order.
func (k *Keeper) AcceptLink(ctx context.Context, client *node.Client, l link.Link) (order.ID, error) {
	orders, err := existing(ctx, client, l.Candidates())
	if err != nil {
		return order.ID{}, err
	}
	if l.Secret.IsZero() {
		return k.acceptPlain(orders)
	}
	i := slices.IndexFunc(orders, func(o *order.Order) bool { return l.Secret.Matches(o.AccessHash) })
	if i < 0 {
		return order.ID{}, fault.Invalid("link", "the link's secret does not open its order; ask the maker for the link again")
	}
	return orders[i].ID, k.store.Update(func(tx *store.Tx) error { return keepReceived(tx, orders[i].ID, l.Secret) })
}

// acceptPlain picks as the web app does: the first public order, or else the first.
func (k *Keeper) acceptPlain(orders []*order.Order) (order.ID, error) {
	o := orders[max(0, slices.IndexFunc(orders, func(o *order.Order) bool { return o.Public }))]
	kept, err := k.kept(o.ID)
	if err != nil {
		return order.ID{}, err
	}
	if o.Access() == order.Unlisted && o.Maker != k.wallet.Address() && kept.Secret.IsZero() {
		return order.ID{}, fault.Invalid("link", "this order is unlisted, and the link lacks its secret; ask the maker for the share link")
	}
	return o.ID, nil
}

// existing returns the orders that exist, at least one. A failed read is never taken for a missing order.
func existing(ctx context.Context, client *node.Client, ids []order.ID) (orders []*order.Order, err error) {
	results := make([]node.Result[*order.Order], len(ids))
	_, err = client.Read(ctx, func(b *node.Batch) {
		for i, id := range ids {
			results[i] = order.Read(b, id)
		}
	})
	if err != nil {
		return nil, err
	}
	var missing error
	for _, result := range slices.Backward(results) {
		switch o, err := result.Get(); {
		case err == nil:
			orders = slices.Insert(orders, 0, o)
		case fault.Is(err, fault.NotFound):
			missing = err
		default:
			return nil, err
		}
	}
	if len(orders) == 0 {
		return nil, missing
	}
	return orders, nil
}
