package action

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// Gas limits. They are fixed, because COTI's estimates are too low for private tokens.
const (
	approvalGas  = 250_000
	plainGas     = 2_000_000
	recurringGas = 4_000_000
	setupGas     = 6_000_000
	// privateGas is for any call that moves a private token or closes other orders. It alone grows with the estimate.
	privateGas = 8_000_000
	// MaxGas is the ceiling for any transaction.
	MaxGas = 60_000_000
)

// GasMoney is the COTI, in wei, that no action may spend on anything but gas.
const GasMoney = params.Ether

// gasFor returns limit, or privateGas if a private token is among the legs that move.
func gasFor(limit uint64, moved ...Leg) uint64 {
	if slices.ContainsFunc(moved, func(leg Leg) bool { return leg.Asset.IsPrivate() }) {
		return privateGas
	}
	return limit
}

// FeeGas is the gas for which the step's fee is authorised. A price is authorised at twice
// the quote, so a limit that grows can reach MaxGas at the quoted one.
func (s Step) FeeGas() uint64 {
	if s.Gas == privateGas {
		return MaxGas / 2
	}
	return s.Gas
}

// limit returns the gas limit to sign, given the node's estimate.
func (s Step) limit(estimate uint64) uint64 {
	if s.Gas == privateGas {
		return max(s.Gas, min(min(estimate, MaxGas)*5/2, MaxGas))
	}
	return s.Gas
}

// ClosingCost is what cancelling that many orders can cost at ten times the gas price, in wei.
func ClosingCost(orders uint64, gasPrice *big.Int) *big.Int {
	cost := new(big.Int).SetUint64(orders)
	return cost.Mul(cost.Mul(cost, big.NewInt(10*privateGas)), gasPrice)
}

// simulationGas is the lowest usual cap on a node's simulations. Only a long message needs more.
const simulationGas = 25_000_000

// Simulate queues a step's gas estimate, which is the only simulation that COTI runs for
// private tokens. It passes every check on a secret, so it cannot promise success. The
// result is the gas limit to sign.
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
		case outOfGas || err == nil && gas > step.limit(gas):
			return 0, fault.New(fault.SimulationGasExceeded, "%s would need more than its limit of %d gas", step.Method, step.limit(gas))
		case reverted:
			return 0, fault.New(fault.SimulationReverted, "%s reverts in simulation%s", step.Method, revertName(step.To, data)).Then(prepareAgain)
		case node.Says(err, "insufficient funds"):
			return 0, fault.New(fault.SimulationReverted, "the wallet has too little COTI for %s and its gas", step.Method).
				Then("Ask the owner to fund the wallet.")
		}
		return step.limit(gas), err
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
