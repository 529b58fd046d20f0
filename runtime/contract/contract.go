// Package contract holds the ABIs of the contracts that we call, and encodes and decodes
// by them. Each is parsed on first use, so that start-up pays for none.
//
// go-ethereum names the second overload of a function name0: a private token's encrypted
// approval is approve0.
package contract

import (
	"bytes"
	"embed"
	"fmt"
	"sync"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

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
