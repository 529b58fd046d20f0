package runner

import (
	"math/big"

	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
)

// No transaction goes beyond these, whoever authorised it.
const (
	maxGas      = 60_000_000
	maxGasPrice = 100 * params.GWei
	maxGasCost  = params.Ether
)

// priceLimit returns the highest price that the ceilings allow for this much gas.
func priceLimit(gas uint64) *big.Int {
	return new(big.Int).SetUint64(min(maxGasPrice, maxGasCost/max(gas, 1)))
}

func checkCeilings(gas uint64, gasPrice *big.Int) error {
	if gas > maxGas {
		return fault.New(fault.SimulationGasExceeded, "a step needs more than %d gas", maxGas)
	}
	if gasPrice.Cmp(priceLimit(gas)) > 0 {
		return fault.New(fault.SimulationFeeRejected, "the network's gas price is above the ceiling of 100 gwei or 1 COTI a transaction").
			Then("Try again when the price has fallen.")
	}
	return nil
}

// GasPriceCeiling returns the price to authorise: twice the quoted one, so that a small
// rise does not void an approval, but within the ceilings.
func GasPriceCeiling(parts []action.Part, quoted *big.Int) (*big.Int, error) {
	ceiling := new(big.Int).Lsh(quoted, 1)
	for _, part := range parts {
		for _, step := range part.Steps {
			if err := checkCeilings(step.Gas, quoted); err != nil {
				return nil, err
			}
			ceiling = amount.Min(ceiling, priceLimit(step.Gas))
		}
	}
	return ceiling, nil
}

// MaxNetworkFee returns the most that the authorised steps can pay for gas, in wei.
func (a *Authorisation) MaxNetworkFee() *big.Int {
	total := new(big.Int)
	for _, part := range a.Parts {
		for _, step := range part.Steps {
			total.Add(total, gasCost(step.Gas, a.GasPrice))
		}
	}
	return total
}

// bid returns the price to sign with: 30% over the quote, as COTI's own scripts pay.
func bid(quoted, ceiling *big.Int) (*big.Int, error) {
	if quoted.Cmp(ceiling) > 0 {
		return nil, fault.New(fault.FeeChanged, "the network's gas price rose above the fee that was authorised")
	}
	return amount.Min(raise(quoted), ceiling), nil
}

func raise(gasPrice *big.Int) *big.Int {
	return amount.MulDivCeil(gasPrice, big.NewInt(13), big.NewInt(10))
}

func gasCost(gas uint64, gasPrice *big.Int) *big.Int {
	return new(big.Int).Mul(new(big.Int).SetUint64(gas), gasPrice)
}
