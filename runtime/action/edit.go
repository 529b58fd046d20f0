package action

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// edit replaces a one-off order with a new one of the same assets, access and recipient.
func (r *recipe) edit() error {
	old := r.live
	if old.Maker != r.Wallet {
		return fault.Invalid("wallet", "only the order's maker can edit it")
	}
	if old.Recurring != nil {
		return r.editRecurring()
	}
	if err := r.requireOpen(); err != nil {
		return err
	}
	standard := old.ID.Escrow == manifest.StandardEscrow
	if r.Policy != nil && (!standard || !old.Public) {
		return fault.Invalid("changes", "only a public order with visible liquidity has a fill policy")
	}
	r.effects.Title, r.effects.Verb = fmt.Sprintf("Replace the offer of %s for %s", old.Offer, old.Request), "Replace order"
	r.effects.Closes, r.effects.Returns = true, r.deposit(r.known)
	r.term("Replaces", old.ID.Short()+"; the new order has a new handle and link")
	o, err := r.open(old.Access(), old.Taker)
	if err != nil {
		return err
	}
	o.parent = old.Parent
	switch {
	case old.Hidden():
		return r.openHidden(o, "cancelAndReplacePrivateOrderWithRecoveryNote", old.ID.Number())
	case !standard:
		return r.openDirect(o, "editDirectTrade", []any{old.ID.Number()}, o.taker)
	case !old.Public:
		return r.editLegacy(o)
	}
	policy := *old.Policy
	if r.Policy != nil {
		policy = *r.Policy
	}
	if err := r.usePolicy(policy, "changes."); err != nil {
		return err
	}
	r.disclosePublic(allPublic, o.offer, o.request)
	return r.call("editTradeWithPolicy", gasFor(plainGas, o.offer),
		old.ID.Number(), assetAmount(o.offer), assetAmount(o.request), o.taker, r.ExpiresAt, true, common.Hash{}, policy)
}

// editLegacy refuses wherever editTrade would silently drop something: the order's secret,
// its parent, its fills or a policy other than the escrow's default.
func (r *recipe) editLegacy(o opening) error {
	old, policy := r.live, DefaultPolicy()
	policy.MinPartialFillBps = r.known.DefaultMinFillBps
	untouched := old.RemainingRequest.Cmp(old.RequestAmount) == 0
	if o.access != order.Direct || isLegacyCounter(old) || !untouched || !sameJSON(*old.Policy, policy) {
		return fault.New(fault.Unsupported, "this older order cannot be edited without losing some of its terms").At("order").
			Then("Cancel it and create a new order.")
	}
	if err := r.usePolicy(policy, "changes."); err != nil {
		return err
	}
	r.disclosePublic(allPublic, o.offer, o.request)
	return r.call("editTrade", gasFor(plainGas, o.offer, o.request),
		old.ID.Number(), assetAmount(o.offer), assetAmount(o.request), o.taker, r.ExpiresAt, false, common.Hash{})
}
