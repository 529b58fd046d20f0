package action

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
)

// Recheck queues what must still hold just before a step is signed. A failed attestation or
// read fails the batch; drift fails the result. The result is the stored step, except that a
// Portal call gets the oracle's present timestamps and fee.
func Recheck(b *node.Batch, m *manifest.Manifest, part Part, step int, key coti.Key) node.Result[Step] {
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
	if in.Kind == PrivacyBridge {
		checks = append(checks, requote(b, part, &fresh))
	}
	for _, leg := range part.Effects.Spends {
		if fresh.Role == Call && !leg.Asset.IsNative() && !isZero(leg.Amount) {
			checks = append(checks, recheckAllowance(b, in, leg, key))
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
		if err := in.checkDrift(live); err != nil || in.Kind != Fill {
			return err
		}
		quote, payment := live.Quote(in.Side), part.Effects.Spends[0].Amount
		if !quote.Priced() {
			return nil
		}
		if quote.Admits(InputAmount, payment, new(big.Int)) != nil || quote.Output(payment).Cmp(part.Effects.Receives[0].Amount) < 0 {
			return stale("what is left of the order no longer covers this fill")
		}
		return nil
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

// requote checks the bridge before every step, and rewrites the step if it is the Call.
func requote(b *node.Batch, part Part, step *Step) func() error {
	c, _ := part.Intent.conversion()
	status := portal.Read(b, c)
	return func() (err error) {
		switch problems := status.Problems(c); {
		case len(problems) > 0:
			return fault.New(fault.StaleState, "%s", problems[0]).Then(prepareAgain)
		case status.Quote.Fee.Cmp(part.Effects.Fee) > 0:
			return feeChanged("the Portal's fee")
		case status.Quote.Fee.Sign() > 0 && status.FeeRecipient != part.Effects.FeeRecipient:
			return feeChanged("the fee's recipient")
		case step.Role != Call:
			return nil
		}
		method, args, value := c.Call(*status.Quote)
		step.Value = value
		step.Data, err = contract.Of(c.Bridge.Key).Pack(method, args...)
		return err
	}
}

// recheckAllowance also catches a wrong privacy key, under which an approval becomes a random amount.
func recheckAllowance(b *node.Batch, in Intent, spend Leg, key coti.Key) func() error {
	read := readAllowance(b, in.Wallet, spend.Asset, in.target())
	return func() error {
		reading, err := read.Get()
		if err != nil {
			return err
		}
		if allowance, err := reading.Open(key); err != nil || spend.Amount == nil || allowance.Cmp(spend.Amount) != 0 {
			return fault.New(fault.ExactAllowance, "the %s allowance is not exactly what this action spends", spend.Asset).Then(prepareAgain)
		}
		return nil
	}
}

// simulationGas is the lowest usual cap on a node's simulations. Only a long message needs more.
const simulationGas = 25_000_000

// Simulate queues a step's gas estimate, which is the only simulation that COTI runs for
// private tokens. It passes every check on a secret, so it cannot promise success.
func Simulate(b *node.Batch, wallet common.Address, step Step) node.Result[uint64] {
	estimate := node.EstimateGas(b, node.Message{From: wallet, To: step.To, Value: (*hexutil.Big)(step.Value), Data: step.Data})
	return node.Derive(b, func() (uint64, error) {
		gas, err := estimate.Get()
		outOfGas := node.Says(err, "gas required exceeds") || node.Says(err, "out of gas")
		data, reverted := node.Reverted(err)
		switch {
		case step.Gas > simulationGas && (outOfGas || reverted && len(data) == 0):
			// Running out inside the MPC precompile looks like a revert with no reason.
			return step.Gas, nil
		case outOfGas || err == nil && gas > step.Gas:
			return 0, fault.New(fault.SimulationGasExceeded, "%s would need more than its limit of %d gas", step.Method, step.Gas)
		case reverted:
			return 0, fault.New(fault.SimulationReverted, "%s reverts in simulation%s", step.Method, revertName(step.To, data)).Then(prepareAgain)
		case node.Says(err, "insufficient funds"):
			return 0, fault.New(fault.SimulationReverted, "the wallet has too little COTI for %s and its gas", step.Method).
				Then("Ask the owner to fund the wallet.")
		}
		return gas, err
	})
}

// revertName looks an error up in the called contract's ABI, then in the private tokens' that it may pass on.
func revertName(to common.Address, data []byte) string {
	key, _ := manifest.KeyAt(to)
	for _, known := range []*contract.Interface{contract.Of(key).Interface, contract.PrivateToken} {
		if name := known.ErrorName(data); name != "" {
			return " with " + name
		}
	}
	return ""
}
