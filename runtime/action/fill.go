package action

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// Fill pays into another's order.
var Fill = describe("fill", descriptor{
	traits: Planned | Takes, permission: "fill orders", rank: 3,
	onOrder: true, withParent: true, slots: fillSlots,
	read: readFill, pin: pinFill, recipe: (*recipe).fill, covers: coversFill, settle: settlement.fill,
})

// NewFill returns the intent to pay into a visible order for no less than it quotes.
func NewFill(wallet common.Address, quote order.Quote, payment *big.Int) Intent {
	return Intent{
		Kind: Fill, Wallet: wallet, Order: quote.Order, Side: quote.Side,
		Amounts: map[string]*big.Int{InputAmount: payment}, MinOutput: quote.Output(payment),
	}
}

func fillSlots(in Intent) []Slot {
	pay, direct := in.Order.Quote(in.Side).Pay, in.Order.Direct != nil
	return []Slot{{
		Name: InputAmount, Label: "Amount to pay", Asset: pay, spent: true,
		Confidential: pay.IsPrivate() && (in.Order.Hidden() || direct), Fixed: direct || isLegacyCounter(in.Order),
	}}
}

func readFill(b *node.Batch, in Intent, f *Facts) {
	seen, facts := in.Order, f.Orders[in.Order.ID]
	if !seen.Parent.IsZero() {
		facts.Parent = &OrderFacts{}
		order.Read(b, seen.Parent).Into(&facts.Parent.Order)
		facts.Parent.queueDeposit(b, in.Wallet, seen.Parent, seen.Parent.Escrow == manifest.PrivateEscrow)
	}
	if p := seen.Policy; p != nil && (p.OneFillPerWallet || p.MaxRequestAmountPerWallet.Sign() > 0) {
		paid := order.FilledBy(b, seen.ID, in.Wallet)
		mapped(b, paid, func(t order.Totals) *big.Int { return t.RequestAmountPaid }).Into(&facts.PaidBefore)
	}
	if hasSealedTerms(seen) {
		ReadSealed(b, in.Wallet, seen.ID).Into(&facts.Sealed)
	}
}

func pinFill(in *Intent, facts *Facts) {
	// An extension emits no event, so a cached book can hold an older expiry.
	if known := facts.Orders[in.Order.ID]; known != nil {
		in.Order = new(*in.Order)
		in.Order.ExpiresAt = known.Order.ExpiresAt
	}
	// A confidential payment is left alone, since the output would give it away.
	quote, payment := in.Order.Quote(in.Side), in.Amounts[InputAmount]
	if in.MinOutput == nil && takesMinimum(quote) && quote.Priced() && isPositive(payment) && !in.Slots()[0].Confidential {
		in.MinOutput = quote.Output(payment)
	}
}

const minOutputField = "minOutputAmount"

// takesMinimum reports whether the fill's call enforces a minimum output.
func takesMinimum(q order.Quote) bool {
	if q.Order.Recurring != nil {
		return !q.Order.Hidden() || !q.Get.IsPrivate()
	}
	return q.Order.ID.Escrow == manifest.StandardEscrow && !isLegacyCounter(q.Order)
}

func (r *recipe) fill() error {
	if err := r.checkFillable(); err != nil {
		return err
	}
	quote := r.live.Quote(r.Side)
	r.name("Swap", "", "Sell %s for %s", quote.Pay, quote.Get)
	r.mayClip = r.live.Hidden()
	r.theyDecide = r.mayClip || r.live.Direct != nil || isLegacyCounter(r.live)
	r.effects.Counterparty = r.live.Maker
	switch {
	case r.MinOutput != nil && !takesMinimum(quote) && r.live.Recurring != nil:
		return fault.Invalid(minOutputField, "%s would be public, so it cannot guard a hidden private output", minOutputField).Then("Leave it out.")
	case r.MinOutput != nil && !takesMinimum(quote):
		return fault.New(fault.Unsupported, "this order's price is fixed, and its fill takes no minimum output").At(minOutputField).Then("Leave it out.")
	case r.live.Recurring != nil:
		return r.fillRecurring(quote)
	case r.live.Direct != nil:
		return r.fillDirect()
	case r.live.Hidden():
		return r.fillHidden(quote)
	}
	return r.fillStandard(quote)
}

func (r *recipe) checkFillable() error {
	o := r.live
	// These two escrows take an unlisted order's secret as plain calldata, which would publish it.
	if o.Access() == order.Unlisted && (o.Recurring != nil || o.ID.Escrow == manifest.StandardEscrow) {
		return fault.New(fault.NotFound, "the order is unlisted in a way that cannot be filled safely").At("order").Then("Choose another order.")
	}
	if err := r.requireOpen(); err != nil {
		return err
	}
	switch {
	case o.Maker == r.Wallet:
		return fault.Invalid("order", "a wallet cannot fill its own order").Then("Cancel or edit it instead.")
	case reservedFrom(o, r.Wallet):
		return fault.New(fault.Unsupported, "only the order's recipient can fill it").At("order").Then("Choose another order.")
	case o.Recurring == nil && r.Side != "":
		return fault.Invalid("recurringSide", "recurringSide is for recurring orders only").Then("Leave it out.")
	case o.Recurring != nil && r.Side != order.Buy && r.Side != order.Sell:
		return fault.Invalid("recurringSide", "recurringSide must be buy or sell")
	case o.Hidden():
		// Without the key, nobody could tell what the fill brought.
		return r.requireKey()
	}
	return nil
}

// exchange records what the fill pays and the least that it gets.
func (r *recipe) exchange(pay, get Leg) {
	r.effects.Spends, r.effects.Receives = []Leg{pay}, []Leg{get}
	r.effects.Trades = []Trade{{Sell: pay, Buy: get, Exposure: pay}}
}

// least checks a payment against a public price, and returns the least output to accept for it.
func (r *recipe) least(quote order.Quote, pay Leg) (Leg, error) {
	get := Leg{Asset: quote.Get, Amount: r.MinOutput, Confidential: pay.Confidential && r.MinOutput == nil}
	if !quote.Priced() {
		return Leg{}, fault.New(fault.Unsupported, "the order has no price").At("order").Then("Choose another order.")
	}
	if pay.Amount != nil {
		paidBefore := cmp.Or(r.known.PaidBefore, new(big.Int))
		if err := quote.Admits(InputAmount, pay.Amount, paidBefore); err != nil {
			return Leg{}, r.outdated(err)
		}
	}
	if r.MinOutput != nil && (!isPositive(r.MinOutput) || r.MinOutput.BitLen() > 256) {
		return Leg{}, fault.Invalid(minOutputField, "%s must be above zero and fit 256 bits", minOutputField).Then("Leave it out to require the quoted output.")
	}
	if pay.Amount == nil {
		return get, nil
	}
	output := quote.Output(pay.Amount)
	switch {
	case r.MinOutput == nil:
		get.Amount = output
	case output.Cmp(r.MinOutput) < 0 && pay.Confidential:
		return Leg{}, r.outdated(fault.Invalid(minOutputField, "the payment buys less than %s", minOutputField))
	case output.Cmp(r.MinOutput) < 0:
		return Leg{}, r.outdated(fault.Invalid(minOutputField, "the payment buys only %s, which is less than %s", quote.Get.Exact(output), minOutputField))
	case output.Cmp(r.MinOutput) > 0 && !pay.Confidential:
		r.term("Quoted now", quote.Get.Exact(output))
	}
	return get, nil
}

// fixedPayment returns the payment that the order decides, provided that a given one agrees.
func (r *recipe) fixedPayment(asked Leg) (Leg, error) {
	given := r.legs[InputAmount]
	switch {
	case given.Amount == nil && asked.Confidential && !given.Confidential:
		return Leg{}, fault.Invalid(InputAmount, "the chain does not show what this order asks").
			Then("Read its terms with chainwhisper_private_state, and give that as inputAmount.")
	case given.Amount == nil:
		given.Amount = asked.Amount
	case asked.Amount == nil || given.Amount.Cmp(asked.Amount) == 0:
	case asked.Confidential:
		return Leg{}, fault.Invalid(InputAmount, "%s is not what the order asks", InputAmount).Then("Leave it out to pay what the order asks.")
	default:
		return Leg{}, fault.Invalid(InputAmount, "the order is taken in full only, for %s", asked.Asset.Exact(asked.Amount)).Then("Leave inputAmount out.")
	}
	if given.Amount != nil && !isAmount(given.Amount) {
		return Leg{}, fault.New(fault.Unsupported, "the order asks for an amount that cannot be paid").At("order")
	}
	return given, nil
}

func (r *recipe) fillStandard(quote order.Quote) error {
	pay := r.legs[InputAmount]
	if isLegacyCounter(r.live) {
		var err error
		if pay, err = r.fixedPayment(Leg{Asset: quote.Pay, Amount: r.live.RemainingRequest}); err != nil {
			return err
		}
	}
	get, err := r.least(quote, pay)
	if err != nil {
		return err
	}
	r.exchange(pay, get)
	r.disclosePublic(allPublic, pay, get)
	if r.closeParent() {
		return r.call("acceptCounterTradeAndCloseParent", privateGas, r.live.ID.Number())
	}
	return r.call("fillTrade", gasFor(plainGas, pay, get), r.live.ID.Number(), pay.Amount, get.Amount)
}

// closeParent reports whether the fill accepts a counter whose parent is still open, and if
// so says what else that closes. With the parent gone, a counter is an ordinary order.
func (r *recipe) closeParent() bool {
	if r.live.Parent.IsZero() || r.known.Parent == nil || r.known.Parent.Order.Status != order.Open {
		return false
	}
	parent := r.known.Parent.Order
	r.button("Accept", "counter")
	whose := "the counterparty's"
	if parent.Maker == r.Wallet {
		whose = "this wallet's"
		r.effects.Closes, r.effects.Returns = true, r.deposit(r.known.Parent)
	}
	r.term("Also closes", fmt.Sprintf("%s, %s order, and every other counter to it", parent.ID.Short(), whose))
	r.warn(fmt.Sprintf("Accepting this counter also closes %s and its other counters.", parent.ID))
	return true
}

// openTerms opens the terms of the order being filled. A preview sees only what the chain shows.
func (r *recipe) openTerms() (OpenedTerms, error) {
	sealed := r.known.Sealed
	if sealed == nil {
		return OpenedTerms{}, incompleteFacts()
	}
	shown := sealed.Shown(r.live)
	if r.preview() {
		return shown, nil
	}
	unlisted := r.live.Access() == order.Unlisted
	needed := shown.Offer.Unverified || shown.Request.Unverified
	if err := r.requireKey(); err != nil && (needed || unlisted) {
		return OpenedTerms{}, err
	}
	terms, err := sealed.Open(r.live, r.key(), r.private.Secrets[r.live.ID])
	// Where the chain shows both amounts, a payload that cannot be read takes nothing away.
	if fault.Is(err, fault.PrivateInputUnavailable) && !needed && (!unlisted || !terms.Secret.IsZero()) {
		shown.Secret = terms.Secret
		return shown, nil
	}
	return terms, err
}

func (r *recipe) fillDirect() error {
	terms, err := r.openTerms()
	if err != nil {
		return err
	}
	pay, err := r.fixedPayment(terms.Request)
	if err != nil {
		return err
	}
	if isZero(terms.Offer.Amount) {
		return fault.New(fault.Unsupported, "the order offers nothing").At("order")
	}
	r.exchange(pay, terms.Offer)
	r.button("Accept", "order")
	if r.effects.Unenforced = terms.Offer.Unverified; r.effects.Unenforced {
		r.warn(fmt.Sprintf("Only the maker vouches for the %s amount: the chain does not show the deposit.", terms.Offer.Asset))
	}
	r.discloseLegs("Both wallets and both assets are public.", pay, terms.Offer)
	_, hiddenPayment := slotsOf(pay)
	args := []any{r.live.ID.Number(), hiddenPayment}
	switch {
	case r.live.Access() == order.Unlisted:
		r.term("Access", bySecret)
		return r.call("acceptDirectTradeWithEncryptedAccess", privateGas, append(args, encrypted{terms.Secret.RevealInt()})...)
	case r.closeParent():
		return r.call("acceptCounterTradeAndCloseParent", privateGas, args...)
	}
	return r.call("acceptDirectTrade", privateGas, args...)
}

const (
	bySecret     = "With the order's secret, from its share link or its maker's message"
	mayBeClipped = "The order's size is hidden: if less is left, less is paid and received, at the same price."
)

func (r *recipe) fillHidden(quote order.Quote) error {
	pay := r.legs[InputAmount]
	method, args := "fillHybridPrivateOrder", []any{r.live.ID.Number(), pay.Amount}
	if pay.Confidential {
		method, args[1] = "fillPrivateOrder", encrypted{pay.Amount}
	}
	var get Leg
	var err error
	if hasSealedTerms(r.live) {
		var access secret.Secret
		get, access, err = r.claimedOutput(quote, pay)
		method, args = method+"WithEncryptedAccess", append(args, encrypted{access.RevealInt()})
	} else {
		get, err = r.least(quote, pay)
	}
	if err != nil {
		return err
	}
	r.exchange(pay, get)
	r.effects.MayClip = true
	r.warn(mayBeClipped)
	r.discloseLegs("Both wallets and both assets are public.", pay, get)
	if !pay.Confidential && quote.Priced() {
		r.disclose("With the public price, the payment reveals the amount received.")
	}
	return r.call(method, privateGas, args...)
}

// claimedOutput returns what a payment buys at the price in an unlisted hidden order's payload.
func (r *recipe) claimedOutput(quote order.Quote, pay Leg) (Leg, secret.Secret, error) {
	terms, err := r.openTerms()
	if err != nil {
		return Leg{}, secret.Secret{}, err
	}
	r.effects.Unenforced = true
	r.warn("Only the maker vouches for the price: the chain does not show it.")
	r.term("Access", bySecret)
	get := Leg{Asset: quote.Get, Confidential: true, Unverified: true}
	if r.preview() {
		return get, terms.Secret, nil
	}
	quote.In, quote.Out = terms.Request.Amount, terms.Offer.Amount
	if !quote.Priced() || quote.Output(pay.Amount).Sign() == 0 {
		return Leg{}, secret.Secret{}, fault.Invalid(InputAmount, "%s is too small to buy any %s", InputAmount, quote.Get)
	}
	get.Amount = quote.Output(pay.Amount)
	return get, terms.Secret, nil
}

func (r *recipe) fillRecurring(quote order.Quote) error {
	o, pay := r.live, r.legs[InputAmount]
	// The functions are named for the maker's side, which is the opposite of ours.
	side, open := "SellSideWithSecret", o.Recurring.SellOpen
	if r.Side == order.Sell {
		side, open = "BuySideWithSecret", o.Recurring.BuyOpen
	}
	if !open {
		return r.outdated(fault.Invalid("recurringSide", "the order has no %s to give at present", quote.Get))
	}
	get, err := r.least(quote, pay)
	if err != nil {
		return err
	}
	r.exchange(pay, get)
	if !o.Hidden() {
		r.disclosePublic(allPublic, pay, get)
		return r.call("fill"+side, gasFor(recurringGas, pay, get), o.ID.Number(), pay.Amount, get.Amount, common.Hash{})
	}
	r.discloseLegs("Both wallets, both assets and the price are public.", pay, get)
	minimum := get.Amount
	if !takesMinimum(quote) {
		minimum, r.effects.Unenforced, r.effects.MayClip = new(big.Int), true, true
		r.warn("The maker can change the price before this is mined, and a hidden private output has no minimum.")
		r.warn("The order's inventory is hidden: the fill may be smaller, or not happen.")
	}
	if slices.ContainsFunc([]Leg{pay, get}, func(leg Leg) bool { return !leg.Asset.IsPrivate() }) {
		reveals := "With the public price, the public payment reveals the amount received."
		if pay.Confidential {
			reveals = "The minimum output and the payout are public, and with the price they reveal the private payment."
			r.warn(reveals)
		}
		r.disclose(reveals)
	}
	plain, _ := slotsOf(pay)
	return r.call("fillPrivate"+side, privateGas, o.ID.Number(), plain, alwaysEncrypted(pay), minimum, common.Hash{})
}

func coversFill(part Part, live *order.Order) error {
	quote, payment := live.Quote(part.Intent.Side), part.Effects.Spends[0].Amount
	if quote.Priced() && (quote.Admits(InputAmount, payment, new(big.Int)) != nil || quote.Output(payment).Cmp(part.Effects.Receives[0].Amount) < 0) {
		return stale("what is left of the order no longer covers this fill")
	}
	return nil
}

func (s settlement) fill(outcome *Outcome) error {
	if s.Order == nil || len(s.Effects.Spends) != 1 || len(s.Effects.Receives) != 1 {
		return errors.New("the part is not a fill")
	}
	pay, least := s.Effects.Spends[0], s.Effects.Receives[0]
	paid, got := pay, least
	// What cannot be read stays nil, and is then a shortfall unless something else shows it.
	fills, _ := order.NewTrail(s.Intent.Wallet, s.logs, s.Order).Fills(s.key)
	var fill order.Fill
	if len(fills) > 0 {
		fill = fills[0]
	}
	paid.Amount, got.Amount = fill.Paid.Amount, fill.Received.Amount
	switch {
	case s.Order.Hidden() && len(fills) == 0:
		paid.Amount, got.Amount = new(big.Int), new(big.Int)
	case s.Order.Recurring != nil:
		if len(fills) > 0 && !fill.Paid.Asset.Is(pay.Asset) {
			// The side that we called decides, whatever number the event gives it.
			paid.Amount, got.Amount = got.Amount, paid.Amount
		}
	case s.Order.Hidden():
		// The public event may state what was offered, and not what the order took.
		if !fill.Receipted {
			paid.Amount = nil
		}
	case s.Order.Direct != nil:
		paid.Amount, got.Amount = pay.Amount, s.arrived(got.Asset)
		// A native payout leaves no log. The escrow pays what was deposited, which the chain showed.
		if got.Amount == nil && !least.Unverified {
			got.Amount = least.Amount
		}
		got.Confidential = got.Asset.IsPrivate()
	default:
		// The last fill of an order need not report its amounts.
		paid.Amount = cmp.Or(paid.Amount, pay.Amount)
		got.Amount = cmp.Or(got.Amount, s.arrived(got.Asset), s.Order.Quote("").Output(pay.Amount))
	}
	got.Unverified = false
	got.Confidential = got.Confidential || s.Order.Hidden() && got.Asset.IsPrivate()
	outcome.Paid, outcome.Received = []Leg{paid}, []Leg{got}
	outcome.Shortfall = shortfall(pay.Amount, least.Amount, paid.Amount, got.Amount, s.Order.Hidden())
	return nil
}
