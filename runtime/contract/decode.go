package contract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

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

// Party returns the address in a topic, or the zero address if the log has no such topic.
func (l Log) Party(topic int) common.Address {
	if topic >= len(l.Topics) {
		return common.Address{}
	}
	return common.BytesToAddress(l.Topics[topic][:])
}

// Emitted reports whether log is this contract's event of that name.
func (c Contract) Emitted(event string, log Log) bool {
	return log.Address == c.Address && len(log.Topics) > 0 && log.Topics[0] == c.Topic(event)
}

// Event decodes a log of the named event. T is a struct with a field for each argument that is
// wanted, indexed or not. A field that the event lacks stays zero, so one T can serve events alike.
func Event[T any](i *Interface, event string, log Log) (T, error) {
	var value, none T
	inputs, args := i.ABI().Events[event].Inputs, map[string]any{}
	indexed := slices.DeleteFunc(slices.Clone(inputs), func(input abi.Argument) bool { return !input.Indexed })
	if len(log.Topics) != len(indexed)+1 {
		return none, fmt.Errorf("%s has %d topics", event, len(log.Topics))
	}
	if err := errors.Join(inputs.UnpackIntoMap(args, log.Data), abi.ParseTopicsIntoMap(args, indexed, log.Topics[1:])); err != nil {
		return none, fmt.Errorf("decoding %s: %w", event, err)
	}
	for name, given := range args {
		field := reflect.ValueOf(&value).Elem().FieldByName(abi.ToCamelCase(name))
		if field.IsValid() && !assign(field, reflect.ValueOf(given)) {
			return none, fmt.Errorf("%s of %s is no %s", name, event, field.Type())
		}
	}
	return value, nil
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

// Call is calldata, read back by the ABI's own names.
type Call struct {
	// Method is go-ethereum's name, which tells overloads apart.
	Method string
	args   map[string]any
}

// DecodeCall accepts only the canonical encoding, so that the contract reads what we read.
func (i *Interface) DecodeCall(data []byte) (Call, error) {
	method, err := i.ABI().MethodById(data)
	if err != nil {
		return Call{}, err
	}
	values, err := method.Inputs.Unpack(data[4:])
	if err != nil {
		return Call{}, err
	}
	if again, err := method.Inputs.Pack(values...); err != nil || !bytes.Equal(again, data[4:]) {
		return Call{}, errors.New("the calldata is not canonical")
	}
	call := Call{method.Name, map[string]any{}}
	for n, input := range method.Inputs {
		call.args[input.Name] = values[n]
	}
	return call, nil
}

// Argument returns a call's argument as T, if it has one of that name and shape.
func Argument[T any](call Call, name string) (T, bool) {
	var value T
	given, ok := call.args[name]
	ok = ok && assign(reflect.ValueOf(&value).Elem(), reflect.ValueOf(given))
	return value, ok
}

// assign copies go-ethereum's anonymous structs into named ones, field by field.
func assign(to, from reflect.Value) bool {
	if to.Kind() != from.Kind() {
		return false
	}
	if to.Kind() != reflect.Struct {
		if from.CanConvert(to.Type()) {
			to.Set(from.Convert(to.Type()))
		}
		return from.CanConvert(to.Type())
	}
	matches := to.NumField() == from.NumField()
	for i := 0; matches && i < to.NumField(); i++ {
		matches = assign(to.Field(i), from.Field(i))
	}
	return matches
}
