package chain

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/holiman/uint256"

	"chainwhisper/sandbox/mpc"
)

// simulationGas is a node's default cap on eth_call and eth_estimateGas.
const simulationGas = 50_000_000

// Revert is a contract's refusal. Over JSON-RPC it has code 3 and its data.
type Revert struct{ Data []byte }

func (r *Revert) Error() string {
	if reason, err := abi.UnpackRevert(r.Data); err == nil {
		return "execution reverted: " + reason
	}
	return "execution reverted"
}

// ErrorCode implements rpc.Error. COTI's node gives a revert with no data the general code.
func (r *Revert) ErrorCode() int {
	if len(r.Data) == 0 {
		return -32000
	}
	return 3
}

// ErrorData implements rpc.DataError.
func (r *Revert) ErrorData() any {
	if len(r.Data) == 0 {
		return nil
	}
	return hexutil.Encode(r.Data)
}

// messageOf returns a call as a message that pays nothing for gas.
func messageOf(call Call, gas uint64) (*core.Message, error) {
	value := new(uint256.Int)
	if call.Value != nil && (call.Value.Sign() < 0 || value.SetFromBig(call.Value)) {
		return nil, errors.New("a call's value must be from 0 to 2^256-1")
	}
	free := new(uint256.Int)
	message := &core.Message{
		From: call.From, To: &call.To, Value: value, Data: call.Data,
		GasLimit: gas, GasPrice: free, GasFeeCap: free, GasTipCap: free,
	}
	return message.SkipNonceCheck().SkipEOACheck(), nil
}

// execute runs one message on a scratch state. An error means that no block could hold it.
func (c *Chain) execute(db vm.StateDB, header *types.Header, message *core.Message, context mpc.Context) (*core.ExecutionResult, error) {
	evm := vm.NewEVM(vm.BlockContext{
		CanTransfer: core.CanTransfer,
		Transfer:    core.Transfer,
		GetHash:     func(number uint64) common.Hash { return c.blocks[number].hash },
		Coinbase:    header.Coinbase,
		GasLimit:    header.GasLimit,
		BlockNumber: header.Number,
		Time:        header.Time,
		Difficulty:  header.Difficulty,
		BaseFee:     header.BaseFee,
	}, db, c.config, vm.Config{NoBaseFee: true})
	defer evm.Release()
	evm.SetJumpDestCache(c.jumpDests)
	c.network.Attach(evm, message, context)
	return core.ApplyMessage(evm, message, nil)
}

// outcome returns what a message returned, or why it failed.
func outcome(result *core.ExecutionResult, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case errors.Is(result.Err, vm.ErrExecutionReverted):
		return nil, &Revert{result.Revert()}
	}
	return result.Return(), result.Err
}

// estimate returns nearly the least gas with which a message succeeds, as go-ethereum does.
func (c *Chain) estimate(state view, header *types.Header, message *core.Message) (uint64, error) {
	enough := message.GasLimit
	if !message.GasFeeCap.IsZero() {
		spare, short := new(uint256.Int).SubOverflow(state.open().GetBalance(message.From), message.Value)
		if short {
			return 0, core.ErrInsufficientFundsForTransfer
		}
		if affordable := spare.Div(spare, message.GasFeeCap); affordable.LtUint64(enough) {
			enough = affordable.Uint64()
		}
	}
	try := func(gas uint64) (*core.ExecutionResult, error) {
		message.GasLimit = gas
		return c.execute(state.open(), header, message, mpc.Estimate)
	}
	result, err := try(enough)
	if _, err := outcome(result, err); errors.Is(err, vm.ErrOutOfGas) || errors.Is(err, core.ErrIntrinsicGas) {
		return 0, fmt.Errorf("gas required exceeds allowance (%d)", enough)
	} else if err != nil {
		return 0, err
	}
	tooLittle := result.MaxUsedGas - 1
	for guess := result.MaxUsedGas; enough-tooLittle > 1+enough/64; guess = min((tooLittle+enough)/2, tooLittle+tooLittle/32) {
		if _, err := outcome(try(guess)); err != nil {
			tooLittle = guess
		} else {
			enough = guess
		}
	}
	return enough, nil
}

// run adds unsigned calls to a block, and stops at the first that fails.
func (c *Chain) run(b *block, calls ...Call) error {
	for i, call := range calls {
		message, err := messageOf(call, blockGasLimit)
		if err != nil {
			return err
		}
		if _, err := outcome(c.include(b, c.unsigned(message), message)); err != nil {
			return fmt.Errorf("call %d of %d, to %s: %w", i+1, len(calls), call.To, err)
		}
	}
	return nil
}

// unsigned dresses a message as a transaction. The sender stands in for the signature, which keeps hashes apart.
func (c *Chain) unsigned(message *core.Message) *types.Transaction {
	return types.NewTx(&types.LegacyTx{
		Nonce: c.nonce(message.From), To: message.To, Value: message.Value.ToBig(), Data: message.Data, Gas: message.GasLimit,
		V: new(big.Int).SetUint64(2*c.config.ChainID.Uint64() + 35), R: message.From.Big(), S: big.NewInt(1),
	})
}

// include runs a transaction and, unless no block could hold it, adds it to this one.
func (c *Chain) include(b *block, tx *types.Transaction, message *core.Message) (*core.ExecutionResult, error) {
	d := c.world.draft()
	result, err := c.execute(d, b.header, message, mpc.Transaction)
	if err != nil {
		return nil, err
	}
	c.world.commit(d, b.overwritten)
	b.header.GasUsed += result.UsedGas
	b.transactions = append(b.transactions, &inclusion{
		tx: tx, from: message.From, block: b, index: uint(len(b.transactions)), logs: d.Logs(), failed: result.Failed(),
		gasUsed: result.UsedGas, cumulativeGas: b.header.GasUsed, gasPrice: message.GasPrice.ToBig(),
	})
	return result, nil
}
