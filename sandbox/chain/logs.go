package chain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rpc"
)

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
	if !f.Address.allows(log.Address) || len(f.Topics) > len(log.Topics) {
		return false
	}
	for i, topic := range f.Topics {
		if !topic.allows(log.Topics[i]) {
			return false
		}
	}
	return true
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
	bound := func(number *rpc.BlockNumber) (uint64, error) {
		if number == nil {
			return c.latest(ctx).number(), nil
		}
		return c.numberOf(ctx, *number)
	}
	from, fromErr := bound(filter.FromBlock)
	to, toErr := bound(filter.ToBlock)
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
