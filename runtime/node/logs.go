package node

import (
	"context"
	"math"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/contract"
)

// Newest, as a Filter's To in Logs, is the node's newest block. That may be later than the head of the read.
const Newest = math.MaxUint64

// Filter selects logs in an inclusive range of blocks. A nil list of topics matches any.
type Filter struct {
	Addresses []common.Address
	Topics    [][]common.Hash
	From, To  uint64
}

func (f Filter) matches(log contract.Log) bool {
	for i, allowed := range f.Topics {
		if len(allowed) > 0 && (i >= len(log.Topics) || !slices.Contains(allowed, log.Topics[i])) {
			return false
		}
	}
	block := uint64(log.BlockNumber)
	return slices.Contains(f.Addresses, log.Address) && f.From <= block && block <= f.To
}

// Logs queues one eth_getLogs. Logs that the filter did not ask for are dropped.
func Logs(b *Batch, f Filter) Result[[]contract.Log] {
	// A node that lacks the read's block may answer with fewer logs and no error. It cannot
	// answer a read of that block's state, so the request is then repeated.
	Balance(b, common.Address{})
	to := hexutil.EncodeUint64(f.To)
	if f.To == Newest {
		to = latest
	}
	query := struct {
		Address   []common.Address `json:"address"`
		Topics    [][]common.Hash  `json:"topics,omitempty"`
		FromBlock hexutil.Uint64   `json:"fromBlock"`
		ToBlock   string           `json:"toBlock"`
	}{f.Addresses, f.Topics, hexutil.Uint64(f.From), to}
	return Convert(queue[[]contract.Log](b, "eth_getLogs", false, query), func(logs []contract.Log) ([]contract.Log, error) {
		return slices.DeleteFunc(logs, func(log contract.Log) bool { return !f.matches(log) }), nil
	})
}

// maxWindows bounds the work that a node with a tiny log range can cause.
const maxWindows = 4096

// ScanLogs returns the logs of all filters, once each and in chain order. A range that
// the node refuses is split until it is accepted.
func (c *Client) ScanLogs(ctx context.Context, filters ...Filter) ([]contract.Log, error) {
	var all []contract.Log
	var last Head
	for _, f := range filters {
		last.Number = max(last.Number, f.To)
	}
	for len(filters) > 0 {
		results := make([]Result[[]contract.Log], len(filters))
		err := c.ReadAt(ctx, last, func(b *Batch) {
			for i, f := range filters {
				results[i] = Logs(b, f)
			}
		})
		if err != nil {
			return nil, err
		}
		var narrower []Filter
		for i, f := range filters {
			logs, err := results[i].Get()
			if err != nil && (!Refused(err) || f.From >= f.To || len(narrower) >= maxWindows) {
				return nil, err
			}
			if err != nil {
				narrower = append(narrower, f.quarters()...)
			}
			all = append(all, logs...)
		}
		filters = narrower
	}
	slices.SortFunc(all, contract.Log.Compare)
	return slices.CompactFunc(all, func(a, b contract.Log) bool { return a.Compare(b) == 0 }), nil
}

func (f Filter) quarters() []Filter {
	var parts []Filter
	width := (f.To-f.From)/4 + 1
	for from := f.From; from <= f.To; from += width {
		parts = append(parts, Filter{f.Addresses, f.Topics, from, min(from+width-1, f.To)})
	}
	return parts
}
