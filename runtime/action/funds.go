package action

import (
	"cmp"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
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

// Allowance names a token's allowance to a contract.
type Allowance struct {
	Asset   *manifest.Asset `json:"asset"`
	Spender manifest.Key    `json:"spender"`
}

// Is reports whether both name the same allowance.
func (a Allowance) Is(other Allowance) bool {
	return a.Asset.Is(other.Asset) && a.Spender == other.Spender
}

// needsEnabling reports a private token on an escrow. The bridges have no encryption address and need none.
func (a Allowance) needsEnabling() bool {
	return a.Asset.IsPrivate() && slices.Contains(manifest.Escrows, a.Spender)
}

// Allowances lists the allowances that the part sets, uses or clears.
func (p Part) Allowances() []Allowance {
	if kinds[p.Intent.Kind].clears {
		return []Allowance{{p.Intent.Asset, p.Intent.Spender}}
	}
	var allowances []Allowance
	for _, leg := range p.Effects.Spends {
		if !leg.Asset.IsNative() && !isZero(leg.Amount) {
			allowances = append(allowances, Allowance{leg.Asset, p.Intent.target()})
		}
	}
	return allowances
}

// Uses reports whether the allowance is among the part's.
func (p Part) Uses(a Allowance) bool { return slices.ContainsFunc(p.Allowances(), a.Is) }

// Spend returns the most that the part takes of an asset, or nil if that is not known.
func (p Part) Spend(asset *manifest.Asset) *big.Int {
	for _, leg := range p.Effects.Spends {
		if leg.Asset.Is(asset) {
			return leg.Amount
		}
	}
	return new(big.Int)
}

// approves reports whether the part has an approval of its own for a token.
func (p Part) approves(asset *manifest.Asset) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Role == Approve && s.To == asset.Address })
}

// sharers returns the parts that draw on the same approval as this one does, in order.
func sharers(parts []Part, index int, a Allowance) (group []int) {
	for i, part := range parts {
		if !part.Uses(a) {
			continue
		}
		if part.approves(a.Asset) {
			if i > index {
				break
			}
			group = nil
		}
		group = append(group, i)
	}
	return group
}

// approval is one exact allowance, for the sum of one or more parts' spends.
type approval struct {
	Allowance
	// first is the recipe that gets the steps.
	first *recipe
	// before is the allowance until then. It and sum are nil if they are not known.
	before, sum *big.Int
	// shared is set while a later part may join, and clips when the last may leave some unspent.
	shared, clips bool
}

// allow plans the approval of a spend: a share in the one before it, or a new one.
func (r *recipe) allow(leg Leg) error {
	a := Allowance{leg.Asset, r.target()}
	read := r.facts.Holdings[leg.Asset.Symbol].Allowances[a.Spender]
	if read == nil {
		return incompleteFacts()
	}
	if a.needsEnabling() && read.EncryptedFor == (common.Address{}) {
		return fault.New(fault.Unsupported, "%s is not enabled on this escrow", leg.Asset).Then("Choose another asset or order type.")
	}
	next := &approval{Allowance: a, first: r, sum: leg.Amount, shared: !r.theyDecide && !leg.Confidential, clips: r.mayClip}
	switch last := r.purse.lastApproval(a); {
	case last == nil:
		next.before = r.purse.allowance(leg.Asset, read)
	case last.shared && next.shared && r.purse.version > 1:
		last.sum = new(big.Int).Add(last.sum, leg.Amount)
		return nil
	case !last.clips:
		next.before = new(big.Int)
	}
	r.purse.approvals = append(r.purse.approvals, next)
	return nil
}

func (p *purse) lastApproval(a Allowance) *approval {
	for _, planned := range slices.Backward(p.approvals) {
		if planned.Is(a) {
			return planned
		}
	}
	return nil
}

// allowance returns nil for one that cannot be read, which is then reset. A preview takes
// a private allowance for zero.
func (p *purse) allowance(asset *manifest.Asset, read *Grant) *big.Int {
	if asset.IsPrivate() && p.private == nil {
		return new(big.Int)
	}
	current, err := p.open(read.Reading)
	if err != nil {
		return nil
	}
	return current
}

// addSteps brings the allowance to exactly the sum. Any other one goes to zero first, a
// larger one too: it would let the contract take more than was shown.
func (a *approval) addSteps() error {
	if a.before != nil && a.sum != nil && a.before.Cmp(a.sum) == 0 {
		return nil
	}
	r := a.first
	add := func(role Role, units *big.Int) error {
		step, err := r.approve(role, a.Allowance, units)
		r.steps = slices.Insert(r.steps, len(r.steps)-1, step)
		return err
	}
	if !isZero(a.before) {
		if err := add(Reset, new(big.Int)); err != nil {
			return err
		}
	}
	return add(Approve, a.sum)
}

func (r *recipe) approve(role Role, a Allowance, units *big.Int) (Step, error) {
	if a.Asset.IsPrivate() {
		return r.encode(role, contract.Token(a.Asset), "approve0", privateGas, a.Spender.Address(), encrypted{units})
	}
	return r.encode(role, contract.Token(a.Asset), "approve", approvalGas, a.Spender.Address(), units)
}
