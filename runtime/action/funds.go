package action

import (
	"cmp"
	"errors"
	"math/big"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// purse follows the wallet's balances and allowances through the parts of a plan.
type purse struct {
	version int
	facts   *Facts
	private *Private
	// changes is what earlier parts add to each balance, by symbol.
	changes map[string]*big.Int
	// approvals become steps once every part has said what it spends.
	approvals []*approval
	// short is the first refusal for want of a private amount. It waits until every part is
	// built, so that no other refusal can show whether the amount was there.
	short *fault.Error
}

// ErrPrivateShortage is the cause of a refusal that gives away a bound on a private balance or inventory.
var ErrPrivateShortage = errors.New("a private amount is too small")

func (p *purse) fallShort(refusal *fault.Error) {
	p.short = cmp.Or(p.short, refusal.Because(ErrPrivateShortage))
}

func (p *purse) change(asset *manifest.Asset) *big.Int {
	if p.changes[asset.Symbol] == nil {
		p.changes[asset.Symbol] = new(big.Int)
	}
	return p.changes[asset.Symbol]
}

// credit counts what a part is sure to bring in. A refusal quotes a public balance, so
// one never rests on a confidential amount.
func (p *purse) credit(legs []Leg) {
	for _, leg := range legs {
		if leg.Amount != nil && (!leg.Confidential || leg.Asset.IsPrivate()) {
			change := p.change(leg.Asset)
			change.Add(change, leg.Amount)
		}
	}
}

// debit refuses an amount that the balance does not cover. A preview cannot see private balances.
func (p *purse) debit(field string, asset *manifest.Asset, units *big.Int) error {
	holding := p.facts.Holdings[asset.Symbol]
	if holding == nil {
		return incompleteFacts()
	}
	if asset.IsPrivate() && p.private == nil {
		return nil
	}
	balance, err := p.open(holding.Balance)
	if err != nil && asset.IsPrivate() {
		return fault.New(fault.PrivateInputUnavailable, "the wallet's %s balance does not open with its privacy key", asset).
			Then("Ask the owner to enable private trading again in the app.").Because(err)
	}
	if err != nil {
		return incompleteFacts()
	}
	change := p.change(asset)
	available := new(big.Int).Add(balance, change)
	spare := new(big.Int).Sub(available, big.NewInt(GasMoney))
	switch covered := available.Cmp(units) >= 0; {
	case covered && asset.IsNative() && p.version > 1 && units.Sign() > 0 && spare.Cmp(units) < 0:
		return fault.Invalid(field, "this needs %s with any fee, and the wallet can spare %s: its last 1 COTI is kept for gas",
			asset.Exact(units), asset.Exact(amount.Max(spare, new(big.Int)))).Then("Use a smaller amount, or ask the owner to fund the wallet.")
	case covered:
		change.Sub(change, units)
		return nil
	case asset.IsPrivate():
		p.fallShort(fault.New(fault.PrivateInputUnavailable, "the wallet's private %s balance is too small", asset).At(field).
			Then("Use a smaller amount, or convert more through the Privacy Portal."))
		return nil
	}
	return fault.Invalid(field, "this needs %s, and the wallet's balance is %s", asset.Exact(units), asset.Exact(available)).
		Then("Use a smaller amount, or ask the owner to fund the wallet.")
}

func (p *purse) open(reading Reading) (*big.Int, error) {
	if p.private == nil {
		if reading.Public == nil {
			return nil, incompleteFacts()
		}
		return reading.Public, nil
	}
	return reading.Open(p.private.Account.Key)
}

// fund checks the balances behind the spends and the Call's value, and plans the approvals.
func (r *recipe) fund(value *big.Int) error {
	nativeField := "wallet"
	for _, leg := range r.effects.Spends {
		field := r.spendField(leg.Asset)
		if leg.Asset.IsNative() {
			nativeField = field
			continue
		}
		if isZero(leg.Amount) {
			continue
		}
		if err := r.purse.debit(field, leg.Asset, leg.Amount); err != nil {
			return err
		}
		if err := r.allow(leg); err != nil {
			return err
		}
	}
	return r.purse.debit(nativeField, manifest.COTI(), value)
}

func (r *recipe) spendField(asset *manifest.Asset) string {
	for _, slot := range r.Slots() {
		if slot.spent && slot.Asset.Is(asset) {
			return r.Field(slot.Name)
		}
	}
	return "wallet"
}
