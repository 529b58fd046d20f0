package action

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Counter opens a direct order for the maker of another, which it closes if accepted.
var Counter = describe("counter", descriptor{
	traits: Planned | Makes | Counters, permission: "counter orders", rank: 4,
	onOrder: true, withParent: true, target: counterEscrow, slots: openingSlots, opens: always, expires: opensOneOff,
	pair: func(in Intent) []*manifest.Asset { return []*manifest.Asset{in.Order.Request, in.Order.Offer} },
	read: readTrust, recipe: (*recipe).counter,
})

func counterEscrow(in Intent) manifest.Key {
	if isLegacyCounter(in.Order) {
		return manifest.StandardEscrow
	}
	return manifest.DirectEscrow
}

func readTrust(b *node.Batch, in Intent, f *Facts) {
	if id := in.Order.ID; needsTrust(in.Order) {
		node.View[bool](b, contract.Of(id.Escrow), "trustedDirectCounterEscrow", manifest.DirectEscrow.Address()).Into(&f.Orders[id].TrustsDirect)
	}
}

// isLegacyCounter reports a counter on the standard escrow, from before counters were direct orders.
func isLegacyCounter(o *order.Order) bool {
	return o.ID.Escrow == manifest.StandardEscrow && !o.Parent.IsZero()
}

// needsTrust reports whether a counter to the order would have to close it across escrows.
func needsTrust(o *order.Order) bool {
	return o.Parent.IsZero() && (o.ID.Escrow == manifest.StandardEscrow || o.ID.Escrow == manifest.PrivateEscrow)
}

// reservedFrom reports whether the order is for some other wallet alone.
func reservedFrom(o *order.Order, wallet common.Address) bool {
	return o.Taker != (common.Address{}) && o.Taker != wallet
}

func (r *recipe) counter() error {
	countered := r.live
	if countered.Recurring != nil {
		return fault.New(fault.Unsupported, "a recurring order cannot be countered").At("order").
			Then("Fill it, or create a direct order for its maker.")
	}
	if err := r.requireOpen(); err != nil {
		return err
	}
	switch {
	case countered.Maker == r.Wallet:
		return fault.Invalid("wallet", "a wallet cannot counter its own order").Then("Edit the order instead.")
	case reservedFrom(countered, r.Wallet):
		return fault.Invalid("wallet", "only the order's recipient can counter it")
	case needsTrust(countered) && !r.known.TrustsDirect:
		return fault.New(fault.Unsupported, "the order's escrow does not let a counter close it").At("order").
			Then("Create a direct order for its maker instead.")
	}
	r.name("Send", "counter", "Counter with %s for %s", countered.Request, countered.Offer)
	r.effects.OrderType = order.TypeOf(false, order.Direct, false)
	o, err := r.open(order.Direct, countered.Maker)
	if err != nil {
		return err
	}
	number := countered.ID.Number()
	if countered.Parent.IsZero() {
		o.parent = countered.ID
		r.term("Counters", countered.ID.Short()+", which stays open until this is accepted")
		if countered.ID.Escrow == manifest.DirectEscrow {
			return r.openDirect(o, "createDirectCounterTrade", []any{number})
		}
		return r.openDirect(o, "createDirectCounterTradeForParent", []any{countered.ID.Escrow.Address(), number, countered.Maker})
	}
	o.parent = countered.Parent
	r.term("Also declines", countered.ID.Short()+", the counter that this answers")
	r.term("If accepted, closes", countered.Parent.Short())
	if !isLegacyCounter(countered) {
		return r.openDirect(o, "counterTradeAndCloseCounteredTrade", []any{number})
	}
	r.effects.OrderType = ""
	r.term("Fills", "All or nothing")
	r.disclosePublic(allPublic, o.offer, o.request)
	return r.call("counterTradeAndCloseCounteredTrade", privateGas, number, assetAmount(o.offer), assetAmount(o.request), r.ExpiresAt)
}
