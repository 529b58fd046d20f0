package action

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// recipe is one intent on its way to a part.
type recipe struct {
	Intent
	facts *Facts
	// clock is the caller's time, and now the earliest time of the next block.
	clock, now time.Time
	private    *Private
	purse      *purse
	// live is the order acted on, as the chain has it, and known the rest of its facts.
	live  *order.Order
	known *OrderFacts
	legs  map[string]Leg

	effects Effects
	steps   []Step
	secret  secret.Secret
	// theyDecide is set when the other party's order, and not the call, says how much the
	// contract takes. Only an allowance of its own then bounds that.
	theyDecide bool
	// mayClip is set when it may take less than is offered, as a hidden order runs out.
	mayClip bool
}

// Version numbers the recipes. It goes up with any change to the steps, effects or refusals
// that they make of the same intents and facts, since receipts are checked by running them again.
// Version 1 gave each part its own approval, and kept no gas money.
const Version = 2

// Build runs the recipe of each intent, in order, each on the balances and allowances that
// the ones before it leave. It is pure but for randomness. With private nil it previews:
// what needs the wallet's key or the owner's answers is left out.
func Build(intents []Intent, facts *Facts, now time.Time, private *Private) ([]Part, error) {
	return build(Version, intents, facts, now, private)
}

// Replay previews with the recipes of an earlier version, or of this one.
func Replay(version int, intents []Intent, facts *Facts, now time.Time) ([]Part, error) {
	return build(version, intents, facts, now, nil)
}

func build(version int, intents []Intent, facts *Facts, now time.Time, private *Private) ([]Part, error) {
	if err := checkPlan(intents); err != nil {
		return nil, err
	}
	if facts == nil {
		return nil, incompleteFacts()
	}
	if private != nil && private.Account.Address != intents[0].Wallet {
		return nil, fault.New(fault.WalletMismatch, "the plan is for another wallet").At("wallet")
	}
	funds := &purse{version: version, facts: facts, private: private, changes: map[string]*big.Int{}}
	made := make([]*recipe, len(intents))
	for i, in := range intents {
		made[i] = &recipe{Intent: in, facts: facts, clock: now, now: facts.Head.Now(now), private: private, purse: funds}
		if err := made[i].run(); err != nil {
			refusal := *fault.From(err)
			if len(intents) > 1 {
				refusal.Message = fmt.Sprintf("part %d: %s", i+1, refusal.Message)
			}
			return nil, &refusal
		}
	}
	for _, approval := range funds.approvals {
		if err := approval.addSteps(); err != nil {
			return nil, err
		}
	}
	if funds.short != nil {
		return nil, funds.short
	}
	parts := make([]Part, len(made))
	for i, r := range made {
		parts[i] = Part{Intent: r.Intent, Steps: r.steps, Effects: r.effects, Secret: secret.Stored{Secret: r.secret}, Order: r.live}
	}
	return parts, nil
}

func (r *recipe) run() error {
	r.effects = Effects{Kind: r.Kind, Fee: new(big.Int), Pair: r.pair(), Opens: r.opens()}
	for _, check := range []func() error{r.readOrder, r.checkAssets, r.checkSetup, r.readAmounts, r.readFee} {
		if err := check(); err != nil {
			return err
		}
	}
	if err := kinds[r.Kind].recipe(r); err != nil {
		return err
	}
	r.purse.credit(r.effects.Returns)
	if !r.effects.Unenforced && !r.mayClip {
		r.purse.credit(r.effects.Receives)
	}
	return nil
}

func (r *recipe) preview() bool { return r.private == nil }

// readOrder takes the order from the facts. Once it agrees with the intent's copy, what was
// derived from that copy (slots, target, pair) holds for the chain's order too.
func (r *recipe) readOrder() error {
	if r.Order == nil {
		return nil
	}
	r.known = r.facts.Orders[r.Order.ID]
	if r.known == nil || !wellFormed(r.known.Order) || r.known.Parent != nil && !wellFormed(r.known.Parent.Order) {
		return incompleteFacts()
	}
	r.live = r.known.Order
	e := &r.effects
	e.Order, e.OrderType, e.PublicOrder, e.Recurring = r.live.ID, r.live.Type(), r.live.Public, r.live.Recurring != nil
	return r.checkDrift(r.live)
}

func (r *recipe) checkAssets() error {
	if r.WindsDown() {
		return nil
	}
	fields := cmp.Or(kinds[r.Kind].pairFields, [2]string{"order", "order"})
	for i, asset := range r.effects.Pair {
		if !asset.Tradable() {
			return untradable(asset).At(fields[i])
		}
	}
	if pair := r.effects.Pair; len(pair) == 2 && pair[0].Is(pair[1]) {
		return fault.Invalid(fields[1], "an order needs two different assets")
	}
	return nil
}

func untradable(asset *manifest.Asset) *fault.Error {
	return fault.New(fault.Unsupported, "%s has an older interface that the escrows cannot use", asset).Then("Choose another asset.")
}

func (r *recipe) readFee() error {
	if !r.opens() {
		return nil
	}
	fee := r.facts.Fees[r.target()]
	if fee == nil || !inRange(fee.Amount) {
		return incompleteFacts()
	}
	if fee.Recipient == (common.Address{}) {
		return fault.New(fault.Unsupported, "the escrow has no fee recipient").Then("Try again later.")
	}
	return r.charge(fee.of(r.Kind), fee.Recipient)
}

// charge records the fee, if the intent's pin admits it.
func (r *recipe) charge(fee *big.Int, recipient common.Address) error {
	switch {
	case fee.Sign() == 0:
		return nil
	case r.MaxFee == nil || fee.Cmp(r.MaxFee) > 0:
		return feeChanged("the fee")
	case recipient != r.FeeRecipient:
		return feeChanged("the fee's recipient")
	}
	r.effects.Fee, r.effects.FeeRecipient = fee, recipient
	return nil
}

// outdated words a refusal that rests on the chain's state or the clock. The planner saw it
// pass, so for the signer it means that the plan has gone stale.
func (r *recipe) outdated(refusal error) error {
	if r.preview() {
		return refusal
	}
	return fault.From(refusal).Recoded(fault.StaleState).Then(prepareAgain)
}

// requireOpen refuses an order that cannot trade now.
func (r *recipe) requireOpen() error {
	if status := r.live.StatusAt(r.now); status != order.Open {
		return r.outdated(fault.Invalid("order", "the order is %s", status).Then("Choose an open order."))
	}
	return nil
}

func (r *recipe) key() coti.Key {
	if r.preview() {
		return coti.Key{}
	}
	return r.private.Account.Key
}

// encrypted is an argument that becomes a signed input for the call that it is passed to.
type encrypted struct{ value *big.Int }

// encode makes a step. In a preview, one with an encrypted argument has no data.
func (r *recipe) encode(role Role, c contract.Contract, method string, gas uint64, args ...any) (Step, error) {
	step := Step{Role: role, To: c.Address, Method: c.ABI().Methods[method].RawName, Value: new(big.Int), Gas: gas}
	for i, arg := range args {
		input, ok := arg.(encrypted)
		if !ok {
			continue
		}
		if r.preview() {
			return step, nil
		}
		if err := r.requireKey(); err != nil {
			return Step{}, err
		}
		signed, err := r.private.Account.Encrypt(c.Address, c.Selector(method), input.value)
		if err != nil {
			return Step{}, err
		}
		args[i] = signed
	}
	var err error
	step.Data, err = c.Pack(method, args...)
	return step, err
}

// call ends a recipe with its call to an escrow, which takes the fee and the native spend as its value.
func (r *recipe) call(method string, gas uint64, args ...any) error {
	value := new(big.Int).Set(r.effects.Fee)
	for _, leg := range r.effects.Spends {
		if leg.Asset.IsNative() {
			value.Add(value, leg.Amount)
		}
	}
	return r.callWith(value, method, gas, args...)
}

// callWith funds the spends, then adds the Call.
func (r *recipe) callWith(value *big.Int, method string, gas uint64, args ...any) error {
	if err := r.fund(value); err != nil {
		return err
	}
	step, err := r.encode(Call, contract.Of(r.target()), method, gas, args...)
	step.Value = value
	r.steps = append(r.steps, step)
	return err
}

// withhold adds the Call of a preview that has none of its arguments.
func (r *recipe) withhold(method string, gas uint64) error {
	r.steps = append(r.steps, Step{Role: Call, To: r.target().Address(), Method: method, Value: new(big.Int), Gas: gas})
	return nil
}

// name gives the action its button and its title.
func (r *recipe) name(act, object, title string, args ...any) {
	r.effects.Title = fmt.Sprintf(title, args...)
	r.button(act, object)
}

func (r *recipe) button(act, object string) {
	r.effects.Act, r.effects.Object, r.effects.Verb = act, object, strings.TrimSpace(act+" "+object)
}

func (r *recipe) term(label, value string) {
	r.effects.Terms = append(r.effects.Terms, Term{label, value})
}

func (r *recipe) disclose(sentence string) {
	r.effects.Disclosures = append(r.effects.Disclosures, sentence)
}

func (r *recipe) warn(sentence string) { r.effects.Warnings = append(r.effects.Warnings, sentence) }
