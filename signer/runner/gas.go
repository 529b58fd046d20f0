package runner

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/actor"
)

// No transaction goes beyond these or action.MaxGas, whoever authorised it.
const (
	maxGasPrice = 100 * params.GWei
	maxGasCost  = params.Ether
)

// priceCeiling returns the highest price that the ceilings allow for this much gas.
func priceCeiling(gas uint64) *big.Int {
	return new(big.Int).SetUint64(min(maxGasPrice, maxGasCost/max(gas, 1)))
}

func checkCeilings(gas uint64, gasPrice *big.Int) error {
	if gas > action.MaxGas {
		return fault.New(fault.SimulationGasExceeded, "a step needs more than %d gas", action.MaxGas)
	}
	if gasPrice.Cmp(priceCeiling(gas)) > 0 {
		return fault.New(fault.SimulationFeeRejected, "the network's gas price is above the ceiling of 100 gwei or 1 COTI a transaction").
			Then("Try again when the price has fallen.")
	}
	return nil
}

// PriceGas sets the price to authorise: twice the quoted one, so that a small rise does not void
// an approval. Exits that no policy's budget pays for get the ceiling, so that no rise can block them.
func (a *Authorisation) PriceGas(by actor.Actor, quoted *big.Int) error {
	a.GasPrice = big.NewInt(maxGasPrice)
	if by.Kind == actor.Policy || !action.OnlyExits(a.Parts) {
		a.GasPrice = amount.Min(a.GasPrice, new(big.Int).Lsh(quoted, 1))
	}
	for _, part := range a.Parts {
		for _, step := range part.Steps {
			if err := checkCeilings(step.Gas, quoted); err != nil {
				return err
			}
		}
	}
	return nil
}

// AffordExits raises the price of a policy's exits as far as the fee that it allows for each, which may be nil for any.
func (a *Authorisation) AffordExits(fee *big.Int) {
	most := big.NewInt(maxGasPrice)
	for _, part := range a.Parts {
		if fee != nil {
			most = amount.Min(most, new(big.Int).Quo(fee, new(big.Int).SetUint64(part.Steps[0].FeeGas())))
		}
	}
	if most.Cmp(a.GasPrice) > 0 {
		a.GasPrice = most
	}
}

// MaxNetworkFee returns the most that the authorised steps can pay for gas, in wei.
func (a *Authorisation) MaxNetworkFee() *big.Int {
	total := new(big.Int)
	for _, part := range a.Parts {
		for _, step := range part.Steps {
			total.Add(total, amount.Min(gasCost(step.FeeGas(), a.GasPrice), big.NewInt(maxGasCost)))
		}
	}
	return total
}

// authorisedPrice returns the most that a step may pay for a unit of gas, given its gas limit.
// Only the ceilings bound a clearing, like a cancellation: the allowance is worth more than its gas.
func (op *Operation) authorisedPrice(at action.Position, gas uint64) *big.Int {
	if op.isClearing(at.Part) {
		return priceCeiling(gas)
	}
	a, limit := op.Authorisation, new(big.Int).SetUint64(max(gas, 1))
	return amount.Min(a.GasPrice, limit.Quo(gasCost(op.Step(at).FeeGas(), a.GasPrice), limit))
}

// firstBid returns the price to sign with: 30% over the quote, as COTI's own scripts pay.
func firstBid(quoted, authorised *big.Int, gas uint64) (*big.Int, error) {
	if err := checkCeilings(gas, quoted); err != nil {
		return nil, err
	}
	if quoted.Cmp(authorised) > 0 {
		return nil, fault.New(fault.FeeChanged, "the network's gas price rose above the fee that was authorised")
	}
	return amount.Min(percent(quoted, 130), amount.Min(authorised, priceCeiling(gas))), nil
}

// nextBid returns the price of a replacement, and whether it is the tenth higher that a node demands.
func nextBid(quoted, last, most *big.Int) (bid *big.Int, outbids bool) {
	bid = amount.Min(slices.MaxFunc([]*big.Int{percent(quoted, 130), percent(last, 150)}, (*big.Int).Cmp), most)
	return bid, bid.Cmp(percent(last, 110)) >= 0 && bid.Cmp(last) > 0
}

func percent(gasPrice *big.Int, n int64) *big.Int {
	return amount.MulDivCeil(gasPrice, big.NewInt(n), big.NewInt(100))
}

func gasCost(gas uint64, gasPrice *big.Int) *big.Int {
	return new(big.Int).Mul(new(big.Int).SetUint64(gas), gasPrice)
}

// funds is the wallet's COTI, less what its unmined transactions can still take.
type funds struct {
	// free is what is left after their values and gas, and principal after their values alone.
	free, principal *big.Int
	// unmined counts them.
	unmined int
}

// funds counts the transactions of every operation under way.
func (run *Run) funds(read reading) *funds {
	f := &funds{free: new(big.Int).Set(read.balance), principal: new(big.Int).Add(read.balance, run.op.GasCost())}
	for _, op := range run.runner.Live() {
		for _, t := range op.Pending() {
			if t.Nonce >= read.minedNonce {
				f.take(op.Step(t.Position).Value, gasCost(t.Attempt().Gas, t.Attempt().GasPrice))
			}
		}
	}
	return f
}

func (f *funds) take(value, gas *big.Int) {
	f.principal.Sub(f.principal, value)
	f.free.Sub(f.free.Sub(f.free, value), gas)
	f.unmined++
}

// check refuses a transaction that the node would never take, since its nonce would then hold
// up every later one, and one that would leave less than keep for the way out.
func (f *funds) check(value, gas, keep *big.Int) error {
	short := new(big.Int).Add(value, gas)
	why := "to pay the network fee"
	if short.Sub(short, f.free); short.Sign() <= 0 && keep.Sign() > 0 {
		short, why = short.Sub(short.Add(value, keep), f.principal), "to keep enough gas money for closing its orders"
	}
	if short.Sign() <= 0 {
		return nil
	}
	return fault.New(fault.ReprepareRequired, "the wallet lacks %s %s", manifest.COTI().Exact(short), why).
		Then("Use a smaller amount, or ask the owner to add COTI.")
}

// gasMoney returns the COTI that a step must leave in the wallet.
func (op *Operation) gasMoney(at action.Position) *big.Int {
	keep, step := new(big.Int), op.Step(at)
	if step.Value.Sign() > 0 {
		keep.SetInt64(action.GasMoney)
	}
	if closing := op.Authorisation.ClosingCost; closing != nil && op.part(at.Part).Effects.Opens && closing.Cmp(keep) > 0 {
		return closing
	}
	return keep
}
