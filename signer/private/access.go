package private

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/signer/store"
)

// secrets holds access secrets by order handle.
const secrets = store.Table[Kept]("secrets")

// Kept is an order's access secret, and how the wallet came by it.
type Kept struct {
	Secret secret.Stored `json:"secret"`
	// Operation is the hash of our operation that drew the secret; it is zero for a received one.
	Operation common.Hash `json:"operation,omitzero"`
	// Agent is the one whose operation that was.
	Agent string `json:"agent,omitempty"`
}

// Keep binds a secret to an order. The first binding stays.
func Keep(tx *store.Tx, id order.ID, kept Kept) error {
	if _, found, err := secrets.Get(tx, id.String()); found || err != nil {
		return err
	}
	return secrets.Put(tx, id.String(), kept)
}

// Forget drops the secret of an order that the chain has undone.
func Forget(tx *store.Tx, id order.ID) error { return secrets.Delete(tx, id.String()) }

// Inputs returns what the recipes of these intents may use, apart from typed amounts.
func (k *Keeper) Inputs(intents []action.Intent) (*action.Private, error) {
	inputs := &action.Private{Account: k.Account(), Secrets: map[order.ID]secret.Secret{}}
	for _, intent := range intents {
		kept, err := secrets.Read(k.store, intent.OrderID().String())
		if err != nil {
			return nil, err
		}
		if !kept.Secret.IsZero() {
			inputs.Secrets[intent.OrderID()] = kept.Secret.Secret
		}
	}
	return inputs, nil
}

// Secrets returns every access secret in the store, so that text can be searched for them.
func (k *Keeper) Secrets() (all []secret.Secret, err error) {
	list, err := store.Query(k.store, func(tx *store.Tx) ([]Kept, error) { return secrets.List(tx, store.Range{}) })
	for _, kept := range list {
		all = append(all, kept.Secret.Secret)
	}
	return all, err
}

// open reads an order's sealed terms with whatever the wallet has for it.
func (k *Keeper) open(o *order.Order, sealed *action.Sealed) (action.OpenedTerms, error) {
	kept, err := secrets.Read(k.store, o.ID.String())
	if err != nil {
		return action.OpenedTerms{}, err
	}
	return sealed.Open(o, k.Key(), kept.Secret.Secret)
}

// own returns the secret of an order that the wallet made. If the store lacks it, as after a
// restore from the key alone, it comes from the order's envelope or recovery note.
func (k *Keeper) own(ctx context.Context, client *node.Client, o *order.Order) (Kept, error) {
	kept, err := secrets.Read(k.store, o.ID.String())
	if err != nil || kept.Secret.Matches(o.AccessHash) {
		return kept, err
	}
	if k.Key().IsZero() {
		return Kept{}, ErrNoKey
	}
	var sealed *action.Sealed
	if err := client.Ask(ctx, func(b *node.Batch) { action.ReadSealed(b, k.wallet.Address(), o.ID).Into(&sealed) }); err != nil {
		return Kept{}, err
	}
	opened, err := k.open(o, sealed)
	if !opened.Secret.Matches(o.AccessHash) {
		return Kept{}, fault.New(fault.PrivateInputUnavailable, "the order's access secret is neither stored nor recoverable from the chain").
			At("order").Then("Cancel the order and create it again.").Because(err)
	}
	return Kept{Secret: secret.Stored{Secret: opened.Secret}}, nil
}

// Sharing is an agent's request to send an order's access secret.
type Sharing struct {
	Order order.ID
	To    common.Address
	Agent string
	// Operation is the hash that the agent gave, if any.
	Operation *common.Hash
}

// Share returns the secret and the operation hash that an access message may carry. The
// wallet must have made the order: a received secret is never passed on.
func (k *Keeper) Share(ctx context.Context, client *node.Client, s Sharing) (Kept, error) {
	o, _, err := order.Fetch(ctx, client, s.Order)
	if err != nil {
		return Kept{}, err
	}
	switch recipient := o.Recipient(); {
	case o.Maker != k.wallet.Address():
		return Kept{}, unshareable("order", "only an order's maker shares its access secret")
	case o.AccessHash == common.Hash{}:
		return Kept{}, fault.Invalid("order", "this order has no access secret").Then("Send the message without shareLocalAccessSecret.")
	case recipient != common.Address{} && recipient != s.To:
		return Kept{}, unshareable("to", "this order names a recipient, and its secret goes to no one else")
	}
	kept, err := k.own(ctx, client, o)
	switch {
	case err != nil:
		return Kept{}, err
	case kept.Operation == common.Hash{}:
		// The operation is forgotten. Receivers only need the same hash each time.
		kept.Operation = crypto.Keccak256Hash([]byte(o.ID.String()))
		if s.Operation != nil {
			kept.Operation = *s.Operation
		}
	case kept.Agent != "" && kept.Agent != s.Agent:
		return Kept{}, unshareable("order", "another agent created this order").Then("That agent can share it, or the owner can copy its link in the app.")
	case s.Operation == nil || *s.Operation != kept.Operation:
		return Kept{}, unshareable("operationHash", "operationHash must be that of the completed operation that created this order")
	}
	return kept, nil
}

func unshareable(field, why string) *fault.Error {
	return fault.New(fault.UnsafeMessage, "%s", why).At(field)
}

// Receive keeps a secret that came in a message, if the chain shows that its sender made the
// order and that the secret opens it. Otherwise it returns why not, and keeps nothing.
func (k *Keeper) Receive(ctx context.Context, client *node.Client, id order.ID, from common.Address, s secret.Secret) error {
	o, _, err := order.Fetch(ctx, client, id)
	switch {
	case err != nil:
		return err
	case o.Maker != from:
		return fault.New(fault.UnsafeMessage, "the sender is not the order's maker")
	case !s.Matches(o.AccessHash):
		return fault.New(fault.UnsafeMessage, "the secret does not belong to this order")
	}
	return k.keepReceived(id, s)
}

func (k *Keeper) keepReceived(id order.ID, s secret.Secret) error {
	return k.store.Update(func(tx *store.Tx) error {
		kept, found, err := secrets.Get(tx, id.String())
		if found && kept.Secret.Secret != s {
			return fault.New(fault.UnsafeMessage, "another secret is already kept for this order")
		}
		return cmp.Or(err, Keep(tx, id, Kept{Secret: secret.Stored{Secret: s}}))
	})
}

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
	return orders[i].ID, k.keepReceived(orders[i].ID, l.Secret)
}

// acceptPlain picks as the web app does: the first public order, or else the first.
func (k *Keeper) acceptPlain(orders []*order.Order) (order.ID, error) {
	o := orders[max(0, slices.IndexFunc(orders, func(o *order.Order) bool { return o.Public }))]
	kept, err := secrets.Read(k.store, o.ID.String())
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
