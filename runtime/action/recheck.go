package action

import (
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
