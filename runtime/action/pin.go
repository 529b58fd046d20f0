package action

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

const prepareAgain = "Prepare the action again."

// Pin returns the intents with the fees and the quoted outputs of these facts pinned,
// wherever they pin none yet. Only the planner pins.
func Pin(intents []Intent, facts *Facts) []Intent {
	pinned := slices.Clone(intents)
	for i := range pinned {
		in := &pinned[i]
		if in.checkShape() != nil {
			continue
		}
		if fee := facts.Fees[in.target()]; in.MaxFee == nil && in.opens() && fee != nil {
			in.MaxFee, in.FeeRecipient = fee.of(in.Kind), fee.Recipient
		}
		if pin := kinds[in.Kind].pin; pin != nil {
			pin(in, facts)
		}
	}
	return pinned
}

// StillNeeded returns a batch that only leaves the wallet's orders without the parts that
// events have overtaken, and a sentence on each of those: one fill must not keep the other
// orders on the market. Any other plan, and one of which nothing would be left, comes back whole.
func StillNeeded(intents []Intent, facts *Facts) (needed []Intent, notes []string) {
	for _, in := range intents {
		known := facts.Orders[in.OrderID()]
		if !in.Leaves() || known == nil || known.Order == nil {
			return intents, nil
		}
		if in.overtaken(known.Order) {
			notes = append(notes, Overtaken{known.Order}.Error())
		} else {
			needed = append(needed, in)
		}
	}
	if len(needed) == 0 {
		return intents, nil
	}
	return needed, notes
}

// Overtaken is the cause of a refusal to leave an order that events have already taken off the market.
type Overtaken struct{ order *order.Order }

// Error is a sentence for the agent.
func (o Overtaken) Error() string {
	if o.order.Replacement.IsZero() {
		return fmt.Sprintf("Left out %s, which is already %s.", o.order.ID, o.order.Status)
	}
	return fmt.Sprintf("Left out %s, which was replaced by %s. This batch leaves that order as it is.", o.order.ID, o.order.Replacement)
}

// overtaken reports a change of status that matters. A cancel applies to open and paused orders alike.
func (in Intent) overtaken(live *order.Order) bool {
	cancellable := in.WindsDown() && in.Update == Cancel && live.HoldsFunds()
	return live.Status != in.Order.Status && !cancellable
}

// checkDrift refuses an order that is no longer the one that the intent saw.
func (in Intent) checkDrift(live *order.Order) error {
	seen := in.Order
	if in.overtaken(live) {
		refusal := stale("the order is now %s", live.Status)
		if in.Leaves() {
			return refusal.Because(Overtaken{live})
		}
		return refusal
	}
	if !sameJSON(in.pinnedTerms(seen), in.pinnedTerms(live)) {
		return stale("the order's terms have changed since the plan was made")
	}
	// A replacement or a legacy counter is sized by the remainder, so there it counts too.
	sized := in.Kind.Has(Edits) || in.Kind.Has(Takes) && isLegacyCounter(live)
	if sized && !sameJSON([]*big.Int{seen.RemainingOffer, seen.RemainingRequest}, []*big.Int{live.RemainingOffer, live.RemainingRequest}) {
		return stale("the order has been partly filled since the plan was made")
	}
	return nil
}

// pinnedTerms returns the order without its status and what its fills change. Winding an order down does
// not depend on its price or its expiry.
func (in Intent) pinnedTerms(o *order.Order) order.Order {
	terms := *o
	terms.Status, terms.RemainingOffer, terms.RemainingRequest = "", nil, nil
	if o.Recurring != nil {
		terms.Recurring = &order.Recurring{Hidden: o.Recurring.Hidden}
	}
	if in.WindsDown() {
		// An order that a reorganisation has mined again is a little younger.
		terms.ExpiresAt, terms.CreatedAt = 0, 0
	} else if o.Recurring != nil {
		terms.Recurring.Buy, terms.Recurring.Sell = o.Recurring.Buy, o.Recurring.Sell
	}
	return terms
}

func stale(format string, args ...any) *fault.Error {
	return fault.New(fault.StaleState, format, args...).At("order").Then(prepareAgain)
}

func feeChanged(what string) error {
	return fault.New(fault.FeeChanged, "%s has changed since the plan was made", what).Then(prepareAgain)
}

// wellFormed reports whether an order has exactly the parts that its escrow's view gives.
// Plans and receipts hold orders that anyone may have written.
func wellFormed(o *order.Order) bool {
	if o == nil || o.Offer == nil || o.Request == nil || !slices.Contains(manifest.Escrows, o.ID.Escrow) {
		return false
	}
	escrow := o.ID.Escrow
	standard := escrow == manifest.StandardEscrow
	shaped := (o.Policy != nil) == standard && (o.RemainingOffer != nil) == standard &&
		(o.Direct != nil) == (escrow == manifest.DirectEscrow) &&
		(o.Recurring != nil) == (escrow == manifest.RecurringEscrow) &&
		(o.OfferAmount != nil) == (o.RequestAmount != nil) &&
		(o.Parent.IsZero() || slices.Contains(manifest.Escrows, o.Parent.Escrow))
	if !shaped {
		return false
	}
	var numbers []*big.Int
	if standard {
		numbers = []*big.Int{o.OfferAmount, o.RemainingOffer, o.RemainingRequest, o.Policy.MinRequestAmount, o.Policy.MaxRequestAmountPerWallet}
	}
	if r := o.Recurring; r != nil {
		numbers = []*big.Int{r.Buy.BaseAmount, r.Buy.QuoteAmount, r.Sell.BaseAmount, r.Sell.QuoteAmount, r.BaseInventory, r.QuoteInventory}
	}
	return !slices.ContainsFunc(numbers, func(n *big.Int) bool { return n == nil || n.Sign() < 0 || n.BitLen() > 256 })
}

// Recheck queues what must still hold just before a step is signed; ran says which parts the
// chain has carried out. A failed attestation or read fails the batch; drift fails the result.
// The result is the stored step, except that a Portal call gets the oracle's present timestamps and fee.
func Recheck(b *node.Batch, m *manifest.Manifest, parts []Part, at Position, ran func(part int) bool, key coti.Key) node.Result[Step] {
	part, step := parts[at.Part], at.Step
	in := part.Intent
	if in.checkShape() != nil || step < 0 || step >= len(part.Steps) {
		return node.Derive(b, func() (Step, error) { return Step{}, fault.New(fault.Internal, "the operation has no such step") })
	}
	attest.Require(b, m, in.Contracts()...)
	fresh := part.Steps[step]
	var checks []func() error
	if in.Order != nil {
		checks = append(checks, recheckOrder(b, part))
	}
	if in.opens() {
		checks = append(checks, recheckFee(b, part))
	}
	if requote := kinds[in.Kind].requote; requote != nil {
		checks = append(checks, requote(b, part, &fresh))
	}
	for _, a := range part.Allowances() {
		if fresh.Role == Call && !kinds[in.Kind].clears {
			unspent := slices.DeleteFunc(sharers(parts, at.Part, a), ran)
			checks = append(checks, recheckAllowance(b, in.Wallet, a, spendOf(parts, unspent, a.Asset), key))
		}
	}
	return node.Derive(b, func() (Step, error) {
		for _, check := range checks {
			if err := check(); err != nil {
				return Step{}, err
			}
		}
		return fresh, nil
	})
}

func recheckOrder(b *node.Batch, part Part) func() error {
	in, read := part.Intent, order.Read(b, part.Intent.Order.ID)
	return func() error {
		live, err := read.Get()
		if err != nil {
			return err
		}
		if err := in.checkDrift(live); err != nil || kinds[in.Kind].covers == nil {
			return err
		}
		return kinds[in.Kind].covers(part, live)
	}
}

func recheckFee(b *node.Batch, part Part) func() error {
	fee := queueFee(b, part.Intent.target())
	return func() error {
		switch {
		case fee.Amount == nil:
			return incompleteFacts()
		case fee.of(part.Intent.Kind).Cmp(part.Effects.Fee) != 0:
			return feeChanged("the fee")
		case part.Effects.Fee.Sign() > 0 && fee.Recipient != part.Effects.FeeRecipient:
			return feeChanged("the fee's recipient")
		}
		return nil
	}
}

// spendOf adds up what the given parts spend of an asset. It is nil if that is not known.
func spendOf(parts []Part, which []int, asset *manifest.Asset) *big.Int {
	sum := new(big.Int)
	for _, i := range which {
		spend := parts[i].Spend(asset)
		if spend == nil {
			return nil
		}
		sum.Add(sum, spend)
	}
	return sum
}

// recheckAllowance also catches a wrong privacy key, under which an approval becomes a random amount.
func recheckAllowance(b *node.Batch, wallet common.Address, a Allowance, spend *big.Int, key coti.Key) func() error {
	read := ReadAllowance(b, wallet, a.Asset, a.Spender)
	return func() error {
		reading, err := read.Get()
		if err != nil {
			return err
		}
		if allowance, err := reading.Open(key); err != nil || spend == nil || allowance.Cmp(spend) != 0 {
			return fault.New(fault.ExactAllowance, "the %s allowance is not exactly what this action spends", a.Asset).Then(prepareAgain)
		}
		return nil
	}
}
