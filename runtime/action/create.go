package action

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// CreateTrade opens a one-off order.
var CreateTrade = describe("create_trade", descriptor{
	traits: Planned | Makes | Creates, permission: "make one-off orders", rank: 1,
	complete: namesPair, target: escrowFor, pair: namedPair, pairFields: [2]string{"offerAsset", "requestAsset"},
	slots: openingSlots, opens: always, expires: opensOneOff,
	recipe: (*recipe).createTrade,
})

func namesPair(in Intent) bool { return in.Offer != nil && in.Request != nil }

func namedPair(in Intent) []*manifest.Asset { return []*manifest.Asset{in.Offer, in.Request} }

func escrowFor(in Intent) manifest.Key {
	switch {
	case in.Hidden:
		return manifest.PrivateEscrow
	case in.Access == order.Public:
		return manifest.StandardEscrow
	}
	return manifest.DirectEscrow
}

func (r *recipe) createTrade() error {
	switch direct := r.Access == order.Direct; {
	case !direct && r.Access != order.Public && r.Access != order.Unlisted:
		return fault.Invalid("access", "access must be public, unlisted or direct")
	case !direct && r.Recipient != (common.Address{}):
		return fault.Invalid("recipient", "recipient goes only with access direct").Then("Set access to direct, or leave recipient out.")
	case direct && (r.Recipient == (common.Address{}) || r.Recipient == r.Wallet):
		return fault.Invalid("recipient", "recipient must be another wallet's address")
	case r.Hidden && !r.Offer.IsPrivate():
		return fault.Invalid("offerAsset", "private liquidity needs a private token as offerAsset").
			Then("Offer a private token, or leave liquidityVisibility out.")
	case r.FillRules != nil && r.target() != manifest.StandardEscrow:
		return fault.Invalid("fillPolicy", "only a public order with visible liquidity has a fill policy").Then("Leave fillPolicy out.")
	}
	r.name("Create", "order", "Offer %s for %s", r.Offer, r.Request)
	r.effects.OrderType = order.TypeOf(false, r.Access, r.Hidden)
	o, err := r.open(r.Access, r.Recipient)
	if err != nil {
		return err
	}
	switch r.target() {
	case manifest.PrivateEscrow:
		return r.openHidden(o, "createPrivateOrderWithRecoveryNote")
	case manifest.DirectEscrow:
		return r.openDirect(o, "createDirectTrade", nil, o.taker)
	}
	rules := cmp.Or(r.FillRules, new(DefaultFillRules()))
	if err := r.useFillRules(*rules, "fillPolicy."); err != nil {
		return err
	}
	r.disclosePublic(allPublic, o.offer, o.request)
	return r.call("createTradeWithPolicy", gasFor(plainGas, o.offer),
		assetAmount(o.offer), assetAmount(o.request), o.taker, r.ExpiresAt, true, common.Hash{}, new(big.Int), *rules)
}
