package tool

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
)

// ID is an unsigned integer of any size, kept as its digits. A JSON number is taken where it is exact.
type ID string

// ArgumentSchema implements Argument.
func (*ID) ArgumentSchema() Schema { return Schema{Type: "string"} }

// ReadArgument implements Argument.
func (id *ID) ReadArgument(v Value) error {
	value, err := v.integer()
	if err != nil {
		return err
	}
	if value.Sign() < 0 {
		return v.Invalid("must not be negative")
	}
	*id = ID(value.String())
	return nil
}

// Order is the text that names an order: a handle or an app link, not yet checked.
// The objects {handle} and {escrowContract, localId} are read as a handle.
type Order string

// ArgumentSchema implements Argument.
func (*Order) ArgumentSchema() Schema { return Schema{Type: "string"} }

// ReadArgument implements Argument.
func (o *Order) ReadArgument(v Value) error {
	if !v.IsObject() {
		text, ok := v.data.(string)
		if !ok {
			return v.Invalid("must be an order's handle or app link")
		}
		*o = Order(strings.TrimSpace(text))
		return nil
	}
	var parts struct {
		Handle  string          `json:"handle"`
		Escrow  *common.Address `json:"escrowContract"`
		LocalID ID              `json:"localId"`
	}
	if err := v.Into(&parts); err != nil {
		return err
	}
	handle := parts.Handle
	switch {
	case parts.Escrow != nil && parts.LocalID != "":
		handle = fmt.Sprintf("cw_%x_%s", parts.Escrow[:], parts.LocalID)
	case parts.Escrow != nil, parts.LocalID != "", handle == "":
		return v.Invalid("needs a handle, or both escrowContract and localId")
	}
	// An agent may copy a whole identity from a result, which has all three.
	if parts.Handle != "" && !strings.EqualFold(parts.Handle, handle) {
		return v.Invalid("has a handle that disagrees with its escrowContract and localId")
	}
	*o = Order(handle)
	return nil
}

// asset reads a symbol, an address, or the object {kind, symbol, address}, whose parts must agree.
func (v Value) asset() (*manifest.Asset, error) {
	if !v.IsObject() {
		text, ok := v.data.(string)
		if !ok {
			return nil, v.Invalid("must be an asset's symbol or address")
		}
		return manifest.ResolveAsset(v.Path, text)
	}
	var parts struct {
		Kind    string `json:"kind" enum:"native,erc20,private-erc20"`
		Symbol  string `json:"symbol"`
		Address string `json:"address"`
	}
	if err := v.Into(&parts); err != nil {
		return nil, err
	}
	asset, err := manifest.ResolveAsset(v.Path, cmp.Or(parts.Address, parts.Symbol, parts.Kind))
	if err != nil {
		return nil, err
	}
	if parts.Symbol != "" {
		if named, err := manifest.ResolveAsset(v.Path, parts.Symbol); err != nil || !named.Is(asset) {
			return nil, v.Invalid("has the address of %s, and another symbol", asset.Symbol)
		}
	}
	if kind := asset.Kind.String(); parts.Kind != "" && parts.Kind != kind {
		return nil, v.Invalid("names %s, whose kind is %s", asset.Symbol, kind)
	}
	return asset, nil
}

// Nullable is a field for which an explicit null differs from absence.
type Nullable[T any] struct {
	Null  bool
	Value T
}

// ArgumentSchema implements Argument.
func (*Nullable[T]) ArgumentSchema() Schema { return inputSchema(reflect.TypeFor[T]()) }

// ReadArgument implements Argument.
func (n *Nullable[T]) ReadArgument(v Value) error { return v.Into(&n.Value) }

func (n *Nullable[T]) setNull() { n.Null = true }
