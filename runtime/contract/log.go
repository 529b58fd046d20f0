package contract

import (
	"cmp"
	"fmt"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Log is an event as the node reports it.
type Log struct {
	Address     common.Address `json:"address"`
	Topics      []common.Hash  `json:"topics"`
	Data        hexutil.Bytes  `json:"data"`
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	TxHash      common.Hash    `json:"transactionHash"`
	Index       hexutil.Uint   `json:"logIndex"`
}

// Compare orders logs as the chain does.
func (l Log) Compare(other Log) int {
	return cmp.Or(cmp.Compare(l.BlockNumber, other.BlockNumber), cmp.Compare(l.Index, other.Index), l.TxHash.Cmp(other.TxHash))
}

// Emitted reports whether log is this contract's event of that name.
func (c Contract) Emitted(event string, log Log) bool {
	return log.Address == c.Address && len(log.Topics) > 0 && log.Topics[0] == c.Topic(event)
}

// Event decodes a log of the named event. T is a struct with a field for each of its
// arguments, indexed ones too.
func Event[T any](i *Interface, event string, log Log) (T, error) {
	var value T
	var indexed abi.Arguments
	for _, input := range i.ABI().Events[event].Inputs {
		if input.Indexed {
			indexed = append(indexed, input)
		}
	}
	if len(log.Topics) != len(indexed)+1 {
		return value, fmt.Errorf("%s has %d topics", event, len(log.Topics))
	}
	if err := i.ABI().UnpackIntoInterface(&value, event, log.Data); err != nil {
		return value, fmt.Errorf("decoding %s: %w", event, err)
	}
	err := abi.ParseTopics(&value, indexed, log.Topics[1:])
	return value, err
}

// Events decodes, in order, the logs that are this contract's event of that name.
func Events[T any](c Contract, event string, logs []Log) ([]T, error) {
	var values []T
	for _, log := range logs {
		if !c.Emitted(event, log) {
			continue
		}
		value, err := Event[T](c.Interface, event, log)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// ErrorName names the custom error in revert data, or returns "" if the ABI lacks it.
// A revert's own text is outside text, and is never returned.
func (i *Interface) ErrorName(data []byte) string {
	if len(data) < 4 {
		return ""
	}
	known, err := i.ABI().ErrorByID([4]byte(data))
	if err != nil {
		return ""
	}
	return known.Name
}
