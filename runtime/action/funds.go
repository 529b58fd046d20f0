package action

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// purse follows the wallet's balances and allowances through the parts of a plan.
type purse struct {
	facts   *Facts
	private *Private
	// changes is what earlier parts add to each balance, by symbol.
	changes map[string]*big.Int
	// left is the allowance that an earlier part leaves; nil is an unknown rest.
	left map[grant]*big.Int
	// short is the first refusal for want of a private amount. It waits until every part is
	// built, so that no other refusal can show whether the amount was there.
	short error
}

// ErrPrivateShortage is the cause of a refusal that gives away a bound on a private balance or inventory.
var ErrPrivateShortage = errors.New("a private amount is too small")

func (p *purse) fallShort(refusal *fault.Error) {
	if p.short == nil {
		p.short = refusal.Because(ErrPrivateShortage)
	}
}

type grant struct {
	symbol  string
	spender manifest.Key
}

func newPurse(facts *Facts, private *Private) *purse {
	return &purse{facts: facts, private: private, changes: map[string]*big.Int{}, left: map[grant]*big.Int{}}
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
	held := new(big.Int).Add(balance, change)
	switch {
	case held.Cmp(units) >= 0:
		change.Sub(change, units)
		return nil
	case asset.IsPrivate():
		p.fallShort(fault.New(fault.PrivateInputUnavailable, "the wallet's private %s balance is too small", asset).At(field).
			Then("Use a smaller amount, or convert more through the Privacy Portal."))
		return nil
	}
	return fault.Invalid(field, "this needs %s, and the wallet's balance is %s", asset.Exact(units), asset.Exact(held)).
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

// allowance returns nil for one that cannot be read, which is then reset. A preview takes
// a private allowance for zero.
func (p *purse) allowance(asset *manifest.Asset, spender manifest.Key, read *Grant) *big.Int {
	if left, ok := p.left[grant{asset.Symbol, spender}]; ok {
		return left
	}
	if asset.IsPrivate() && p.private == nil {
		return new(big.Int)
	}
	current, err := p.open(read.Reading)
	if err != nil {
		return nil
	}
	return current
}

// fund checks the balances behind the spends and the Call's value, and adds the approvals.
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

// allow brings the allowance to exactly the spend. Any other one goes to zero first, a
// larger one too: it would let the contract take more than was shown.
func (r *recipe) allow(leg Leg) error {
	spender := r.target()
	read := r.facts.Holdings[leg.Asset.Symbol].Allowances[spender]
	if read == nil {
		return incompleteFacts()
	}
	// The bridges have no encryption address and need none.
	if leg.Asset.IsPrivate() && r.Kind != PrivacyBridge && read.EncryptedFor == (common.Address{}) {
		return fault.New(fault.Unsupported, "%s is not enabled on this escrow", leg.Asset).Then("Choose another asset or order type.")
	}
	current := r.purse.allowance(leg.Asset, spender, read)
	left := new(big.Int)
	if r.mayClip() {
		left = nil
	}
	r.purse.left[grant{leg.Asset.Symbol, spender}] = left
	if current != nil && leg.Amount != nil && current.Cmp(leg.Amount) == 0 {
		return nil
	}
	if !isZero(current) {
		if err := r.approve(Reset, leg.Asset, spender, new(big.Int)); err != nil {
			return err
		}
	}
	return r.approve(Approve, leg.Asset, spender, leg.Amount)
}

// mayClip reports a fill that may take less than it offers, as a hidden order runs out.
func (r *recipe) mayClip() bool { return r.Kind == Fill && r.live.Hidden() }

func (r *recipe) approve(role Role, asset *manifest.Asset, spender manifest.Key, units *big.Int) error {
	method, gas, argument := "approve", uint64(approvalGas), any(units)
	if asset.IsPrivate() {
		method, gas, argument = "approve0", privateGas, encrypted{units}
	}
	step, err := r.encode(role, contract.Token(asset), method, gas, spender.Address(), argument)
	r.steps = append(r.steps, step)
	return err
}

// Allowance names a token's allowance to a contract.
type Allowance struct {
	Asset   *manifest.Asset `json:"asset"`
	Spender manifest.Key    `json:"spender"`
}

// Allowances lists the allowances that the part sets, uses or clears.
func (p Part) Allowances() []Allowance {
	if p.Intent.Kind == ClearAllowance {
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
