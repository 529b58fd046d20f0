package chain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rpc"
)

// object is a JSON-RPC result. A nil one is null.
type object map[string]any

// extend returns go-ethereum's JSON for a value, without its nulls, plus the fields that a node adds.
func extend(value json.Marshaler, added object) (object, error) {
	text, err := value.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var fields object
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, err
	}
	maps.DeleteFunc(fields, func(_ string, field any) bool { return field == nil })
	maps.Copy(fields, added)
	return fields, nil
}

func (api ethAPI) GetBlockByNumber(ctx context.Context, number rpc.BlockNumber, full bool) (object, error) {
	return api.block(ctx, rpc.BlockNumberOrHashWithNumber(number), full)
}

func (api ethAPI) GetBlockByHash(ctx context.Context, hash common.Hash, full bool) (object, error) {
	return api.block(ctx, rpc.BlockNumberOrHashWithHash(hash, false), full)
}

func (api ethAPI) block(ctx context.Context, at rpc.BlockNumberOrHash, full bool) (object, error) {
	api.c.mu.RLock()
	defer api.c.mu.RUnlock()
	b, err := api.c.find(ctx, &at)
	if errors.Is(err, errNoHeader) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	transactions := make([]any, len(b.transactions))
	for i, in := range b.transactions {
		transactions[i] = in.tx.Hash()
		if full {
			if transactions[i], err = in.describe(); err != nil {
				return nil, err
			}
		}
	}
	fields, err := extend(b.header, object{"transactions": transactions, "uncles": []common.Hash{}})
	if api.c.faults.NoBaseFee {
		delete(fields, "baseFeePerGas")
	}
	return fields, err
}

func (in *inclusion) describe() (object, error) {
	return extend(in.tx, object{
		"from": in.from, "to": in.tx.To(), "gasPrice": (*hexutil.Big)(in.gasPrice),
		"blockHash": in.block.hash, "blockNumber": hexutil.Uint64(in.block.number()), "transactionIndex": hexutil.Uint(in.index),
	})
}

// mined returns a transaction's inclusion if this request can see its block.
func (c *Chain) mined(ctx context.Context, hash common.Hash) *inclusion {
	if in := c.included[hash]; in != nil && in.block.number() <= c.latest(ctx).number() {
		return in
	}
	return nil
}

func (api ethAPI) GetTransactionByHash(ctx context.Context, hash common.Hash) (object, error) {
	api.c.mu.RLock()
	defer api.c.mu.RUnlock()
	if in := api.c.mined(ctx, hash); in != nil {
		return in.describe()
	}
	w := api.c.pool.find(hash)
	if w == nil || defectsOf(ctx).lag {
		return nil, nil
	}
	return extend(w.tx, object{
		"from": w.from, "to": w.tx.To(), "gasPrice": (*hexutil.Big)(w.tx.GasFeeCap()),
		"blockHash": nil, "blockNumber": nil, "transactionIndex": nil,
	})
}

func (api ethAPI) GetTransactionReceipt(ctx context.Context, hash common.Hash) (object, error) {
	api.c.mu.RLock()
	defer api.c.mu.RUnlock()
	in := api.c.mined(ctx, hash)
	if in == nil {
		return nil, nil
	}
	added := object{"from": in.from, "to": in.tx.To(), "type": hexutil.Uint(in.tx.Type())}
	if in.tx.To() != nil {
		added["contractAddress"] = nil
	}
	fields, err := extend(in.receipt(), added)
	delete(fields, "root")
	return fields, err
}

// anyOf is a filter's condition: one value, a list of them, or null for all.
type anyOf[T comparable] []T

func (a *anyOf[T]) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]T)(a))
}

func (a anyOf[T]) allows(value T) bool { return len(a) == 0 || slices.Contains(a, value) }

type logFilter struct {
	BlockHash *common.Hash          `json:"blockHash"`
	FromBlock *rpc.BlockNumber      `json:"fromBlock"`
	ToBlock   *rpc.BlockNumber      `json:"toBlock"`
	Address   anyOf[common.Address] `json:"address"`
	Topics    []anyOf[common.Hash]  `json:"topics"`
}

func (f logFilter) matches(log *types.Log) bool {
	return f.Address.allows(log.Address) && len(f.Topics) <= len(log.Topics) &&
		slices.EqualFunc(f.Topics, log.Topics[:len(f.Topics)], anyOf[common.Hash].allows)
}

func (api ethAPI) GetLogs(ctx context.Context, filter logFilter) ([]*types.Log, error) {
	api.c.mu.RLock()
	defer api.c.mu.RUnlock()
	blocks, err := api.c.blocksOf(ctx, filter)
	if err != nil {
		return nil, err
	}
	logs := []*types.Log{}
	for _, b := range blocks {
		for _, in := range b.transactions {
			for _, log := range in.logs {
				if filter.matches(log) {
					logs = append(logs, log)
				}
			}
		}
	}
	if most := api.c.faults.MaxLogs; most > 0 && len(logs) > most {
		return nil, fmt.Errorf("query returned more than %d results", most)
	}
	return logs, nil
}

// blocksOf returns the blocks that a filter covers. Like COTI's node, it clips a range at the head without saying so.
func (c *Chain) blocksOf(ctx context.Context, filter logFilter) ([]*block, error) {
	if filter.BlockHash != nil {
		b, err := c.find(ctx, &rpc.BlockNumberOrHash{BlockHash: filter.BlockHash})
		return []*block{b}, err
	}
	latest := new(rpc.LatestBlockNumber)
	from, fromErr := c.numberOf(ctx, *cmp.Or(filter.FromBlock, latest))
	to, toErr := c.numberOf(ctx, *cmp.Or(filter.ToBlock, latest))
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	if from > to {
		return nil, errors.New("invalid block range params")
	}
	if most := c.faults.MaxLogBlocks; most > 0 && to-from >= most {
		return nil, fmt.Errorf("exceed maximum block range: %d", most)
	}
	end := min(to, c.latest(ctx).number()) + 1
	return c.blocks[min(from, end):end], nil
}
