package grant

import (
	"cmp"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/review"
	"chainwhisper/signer/store"
)

// PolicyOrders is what the chain shows of the orders that were made under policies.
type PolicyOrders struct {
	// Fillable are open and not paused, and Closed can never be filled again.
	Fillable []*order.Order
	Closed   []order.ID
}

// QueueOrders queues the reading of a policy's orders. One that the node does not have is in
// neither list: the node may lag, or the chain may have undone it.
func (g *Grants) QueueOrders(b *node.Batch, own []policy.Order, into *PolicyOrders) {
	for _, each := range own {
		read := order.Read(b, each.ID)
		b.After(func() error {
			o, err := read.Get()
			switch {
			case fault.Is(err, fault.NotFound):
			case err != nil:
				return err
			case o.Maker == g.Key.Address() && o.StatusAt(g.Now()) == order.Open:
				into.Fillable = append(into.Fillable, o)
			case o.Maker != g.Key.Address() || o.Status != order.Paused:
				into.Closed = append(into.Closed, o.ID)
			}
			return nil
		})
	}
}

// OrdersOf reads the orders that were made under the policies.
func (g *Grants) OrdersOf(policyIDs ...string) (orders PolicyOrders, err error) {
	var all []policy.Order
	err = g.Store.View(func(tx *store.Tx) (err error) {
		for _, id := range policyIDs {
			own, failure := policy.Orders(tx, id)
			all, err = append(all, own...), cmp.Or(err, failure)
		}
		return err
	})
	if err == nil && len(all) > 0 {
		_, err = g.Node.Read(g.Lifetime, func(b *node.Batch) { g.QueueOrders(b, all, &orders) })
	}
	return orders, err
}

// ReportStandingOrders tells the owner, in the background, which of the policies' orders can still be filled.
func (g *Grants) ReportStandingOrders(policyIDs ...string) {
	if len(policyIDs) == 0 || g.Notices.Send == nil {
		return
	}
	go func() {
		const title, advice = "Orders can still be filled", `Use "Pause and cancel my orders" to take them down.`
		if orders, err := g.OrdersOf(policyIDs...); err != nil {
			g.Notices.Post(title, "The node did not say which of the policy's orders are open. "+advice)
		} else if len(orders.Fillable) > 0 {
			g.Notices.Post(title, review.ListOrders(orders.Fillable)+". "+advice)
		}
	}()
}
