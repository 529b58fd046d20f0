// Package contract holds the ABIs of the contracts that we call, and encodes and decodes
// by them. Each is parsed on first use, so that start-up pays for none.
//
// go-ethereum names the second overload of a function name0: a private token's encrypted
// approval is approve0.
package contract

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/manifest"
)

//go:embed abi/*.json
var files embed.FS

// Interface is one contract's ABI.
type Interface struct{ ABI func() *abi.ABI }

// The interfaces.
var (
	Registry     = load("registry")
	Standard     = load("standard")
	Private      = load("private")
	Direct       = load("direct")
	Recurring    = load("recurring")
	Reader       = load("reader")
	History      = load("history")
	ERC20        = load("erc20")
	PrivateToken = load("private-erc20")
	NativeBridge = load("bridge-native")
	TokenBridge  = load("bridge-erc20")
	WispBridge   = load("bridge-wisp")
	Oracle       = load("price-oracle")
	Onboarding   = load("onboard")
	Messaging    = load("messaging")
)

func load(name string) *Interface {
	return &Interface{sync.OnceValue(func() *abi.ABI {
		text, _ := files.ReadFile("abi/" + name + ".json") // A missing file does not parse.
		parsed, err := abi.JSON(bytes.NewReader(text))
		if err != nil {
			panic(err)
		}
		return &parsed
	})}
}

// Contract is an interface at an address.
type Contract struct {
	*Interface
	Address common.Address
}

// At binds the interface to an address.
func (i *Interface) At(address common.Address) Contract { return Contract{i, address} }

// Token returns the contract of an asset that is not native.
func Token(asset *manifest.Asset) Contract {
	if asset.IsPrivate() {
		return PrivateToken.At(asset.Address)
	}
	return ERC20.At(asset.Address)
}

var named = map[manifest.Key]*Interface{
	manifest.Registry: Registry, manifest.Reader: Reader, manifest.HistoryReader: History,
	manifest.StandardEscrow: Standard, manifest.PrivateEscrow: Private,
	manifest.DirectEscrow: Direct, manifest.RecurringEscrow: Recurring,
	manifest.Onboarding: Onboarding, manifest.Messaging: Messaging,
}

var bridges = map[manifest.BridgeKind]*Interface{
	manifest.NativeBridge: NativeBridge, manifest.TokenBridge: TokenBridge, manifest.WispBridge: WispBridge,
}

// Of returns the pinned contract with this key, which must be in the manifest.
func Of(key manifest.Key) Contract {
	if known, ok := named[key]; ok {
		return known.At(key.Address())
	}
	for _, bridge := range manifest.Mainnet().Bridges {
		if bridge.Key == key {
			return bridges[bridge.Kind].At(key.Address())
		}
	}
	return PrivateToken.At(key.Address())
}

// Pack encodes a call.
func (i *Interface) Pack(method string, args ...any) ([]byte, error) {
	data, err := i.ABI().Pack(method, args...)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", method, err)
	}
	return data, nil
}

// Selector returns the first four bytes of a call to method.
func (i *Interface) Selector(method string) [4]byte { return [4]byte(i.ABI().Methods[method].ID) }

// Topic returns an event's first topic.
func (i *Interface) Topic(event string) common.Hash { return i.ABI().Events[event].ID }

// Unpack decodes what method returned. With one result T is its type, a tuple being a
// struct with the same fields in order; with several, T is a struct with their names.
func Unpack[T any](i *Interface, method string, data []byte) (T, error) {
	outputs := i.ABI().Methods[method].Outputs
	if len(outputs) == 1 {
		var holder struct{ Value T }
		err := i.ABI().UnpackIntoInterface(&holder, method, data)
		return holder.Value, err
	}
	var value T
	err := i.ABI().UnpackIntoInterface(&value, method, data)
	return value, err
}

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
