package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/holiman/uint256"

	"chainwhisper/sandbox/mpc"
)

var errNoHeader = errors.New("header not found")

// netAPI is the net_ namespace.
type netAPI struct{ c *Chain }

func (api netAPI) Version() string { return api.c.config.ChainID.String() }

// ethAPI is the eth_ namespace.
type ethAPI struct{ c *Chain }

// latest returns the head as this request sees it.
func (c *Chain) latest(ctx context.Context) *block {
	if defectsOf(ctx).lag && len(c.blocks) > 1 {
		return c.blocks[len(c.blocks)-2]
	}
	return c.head()
}

// numberOf resolves a block tag. COTI has no safe or finalized block.
func (c *Chain) numberOf(ctx context.Context, number rpc.BlockNumber) (uint64, error) {
	switch number {
	case rpc.LatestBlockNumber, rpc.PendingBlockNumber:
		return c.latest(ctx).number(), nil
	case rpc.EarliestBlockNumber:
		return 0, nil
	case rpc.SafeBlockNumber, rpc.FinalizedBlockNumber:
		return 0, fmt.Errorf("%s block not found", number)
	}
	return uint64(number), nil
}

// find returns the named block, the latest if none is named, or errNoHeader.
func (c *Chain) find(ctx context.Context, at *rpc.BlockNumberOrHash) (*block, error) {
	latest := c.latest(ctx)
	if at == nil {
		return latest, nil
	}
	if hash, byHash := at.Hash(); byHash {
		if b := c.byHash[hash]; b != nil && b.number() <= latest.number() {
			return b, nil
		}
		return nil, errNoHeader
	}
	tag, _ := at.Number()
	number, err := c.numberOf(ctx, tag)
	if err != nil {
		return nil, err
	}
	if number > latest.number() {
		return nil, errNoHeader
	}
	return c.blocks[number], nil
}

// readAt runs read on the state after the named block.
func readAt[T any](ctx context.Context, c *Chain, at *rpc.BlockNumberOrHash, read func(view, *block) (T, error)) (T, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var none T
	b, err := c.find(ctx, at)
	if err != nil {
		return none, err
	}
	after, err := c.stateAfter(b)
	if err != nil {
		return none, err
	}
	return read(after, b)
}

// lookUp is readAt for a value that is always there.
func lookUp[T any](ctx context.Context, c *Chain, at *rpc.BlockNumberOrHash, get func(*state.StateDB) T) (T, error) {
	return readAt(ctx, c, at, func(after view, _ *block) (T, error) { return get(after.open()), nil })
}

func (api ethAPI) ChainId() *hexutil.Big { return (*hexutil.Big)(api.c.config.ChainID) }

func (api ethAPI) Syncing() bool { return false }

func (api ethAPI) Accounts() []common.Address { return []common.Address{} }

func (api ethAPI) BlockNumber(ctx context.Context) hexutil.Uint64 {
	api.c.mu.RLock()
	defer api.c.mu.RUnlock()
	return hexutil.Uint64(api.c.latest(ctx).number())
}

func (api ethAPI) GasPrice() *hexutil.Big {
	return (*hexutil.Big)(new(big.Int).Add(api.c.activeFaults().baseFee(), big.NewInt(suggestedTip)))
}

func (api ethAPI) MaxPriorityFeePerGas() hexutil.Uint64 { return suggestedTip }

func (api ethAPI) GetBalance(ctx context.Context, address common.Address, at *rpc.BlockNumberOrHash) (*hexutil.Big, error) {
	return lookUp(ctx, api.c, at, func(db *state.StateDB) *hexutil.Big { return (*hexutil.Big)(db.GetBalance(address).ToBig()) })
}

func (api ethAPI) GetCode(ctx context.Context, address common.Address, at *rpc.BlockNumberOrHash) (hexutil.Bytes, error) {
	return lookUp(ctx, api.c, at, func(db *state.StateDB) hexutil.Bytes { return db.GetCode(address) })
}

func (api ethAPI) GetStorageAt(ctx context.Context, address common.Address, key string, at *rpc.BlockNumberOrHash) (common.Hash, error) {
	return lookUp(ctx, api.c, at, func(db *state.StateDB) common.Hash { return db.GetState(address, common.HexToHash(key)) })
}

func (api ethAPI) GetTransactionCount(ctx context.Context, address common.Address, at *rpc.BlockNumberOrHash) (hexutil.Uint64, error) {
	told := defectsOf(ctx)
	pending := at != nil && at.BlockNumber != nil && *at.BlockNumber == rpc.PendingBlockNumber
	return lookUp(ctx, api.c, at, func(db *state.StateDB) hexutil.Uint64 {
		nonce := db.GetNonce(address)
		if pending && !told.lag {
			nonce = api.c.pendingNonce(address)
		}
		if told.staleNonce && nonce > 0 {
			nonce--
		}
		return hexutil.Uint64(nonce)
	})
}

// callArguments is the transaction object of eth_call and eth_estimateGas.
type callArguments struct {
	From         common.Address  `json:"from"`
	To           *common.Address `json:"to"`
	Gas          hexutil.Uint64  `json:"gas"`
	GasPrice     *hexutil.U256   `json:"gasPrice"`
	MaxFeePerGas *hexutil.U256   `json:"maxFeePerGas"`
	Value        *hexutil.Big    `json:"value"`
	Data         hexutil.Bytes   `json:"data"`
	Input        hexutil.Bytes   `json:"input"`
}

func (a callArguments) message() (*core.Message, error) {
	if a.Input != nil {
		a.Data = a.Input
	}
	if a.Gas == 0 || a.Gas > simulationGas {
		a.Gas = simulationGas
	}
	message, err := messageOf(Call{From: a.From, Value: a.Value.ToInt(), Data: a.Data}, uint64(a.Gas))
	if err != nil {
		return nil, err
	}
	message.To = a.To
	if price := (*uint256.Int)(cmp.Or(a.MaxFeePerGas, a.GasPrice)); price != nil {
		message.GasPrice, message.GasFeeCap = price, price
	}
	return message, nil
}

func (api ethAPI) Call(ctx context.Context, arguments callArguments, at *rpc.BlockNumberOrHash) (hexutil.Bytes, error) {
	message, err := arguments.message()
	if err != nil {
		return nil, err
	}
	return readAt(ctx, api.c, at, func(after view, b *block) (hexutil.Bytes, error) {
		if message.To != nil {
			message.Data = api.c.faults.shortenPage(*message.To, message.Data)
		}
		return outcome(api.c.execute(after.open(), b.header, message, mpc.Call))
	})
}

func (api ethAPI) EstimateGas(ctx context.Context, arguments callArguments, at *rpc.BlockNumberOrHash) (hexutil.Uint64, error) {
	message, err := arguments.message()
	if err != nil {
		return 0, err
	}
	return readAt(ctx, api.c, at, func(after view, b *block) (hexutil.Uint64, error) {
		gas, err := api.c.estimate(after, b.header, message)
		return hexutil.Uint64(gas), err
	})
}

func (api ethAPI) SendRawTransaction(encoded hexutil.Bytes) (common.Hash, error) {
	tx := new(types.Transaction)
	if err := tx.UnmarshalBinary(encoded); err != nil {
		return common.Hash{}, err
	}
	return tx.Hash(), api.c.Send(tx)
}
