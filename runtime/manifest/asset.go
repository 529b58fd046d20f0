package manifest

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
)

// Kind is an asset's type, numbered as the escrows number it.
type Kind uint8

// The kinds of asset.
const (
	Native Kind = iota
	ERC20
	PrivateERC20
)

func (k Kind) String() string { return [...]string{"native", "erc20", "private-erc20"}[k] }

// Asset is a verified token, or native COTI. Assets are the same on both networks.
//
// In JSON an asset is its symbol, and decoding looks the symbol up, so stored data and
// plans cannot invent a token. A decoded asset is a copy: compare with Is, not ==.
type Asset struct {
	Symbol   string
	Kind     Kind
	Decimals int
	// Address is zero for native COTI.
	Address common.Address
	// Key names a private token's pinned code. Public tokens are not pinned.
	Key Key
	// OracleSymbol is empty where the on-chain oracle has no rate.
	OracleSymbol string

	twin string
}

// Assets returns every verified asset.
var Assets = sync.OnceValue(func() []*Asset {
	var assets []*Asset
	for _, a := range deployedAssets {
		asset := &Asset{Symbol: a.symbol, Kind: a.kind, Decimals: a.decimals, Address: common.HexToAddress(a.address), Key: a.key, twin: a.twin}
		for _, b := range deployedBridges {
			if b.public == a.symbol {
				asset.OracleSymbol = b.oracleSymbol
			}
		}
		assets = append(assets, asset)
	}
	return assets
})

// COTI returns the native asset.
func COTI() *Asset { return Assets()[0] }

// MustAsset returns the asset with a symbol that is written in our own source.
func MustAsset(symbol string) *Asset {
	asset, err := ResolveAsset("symbol", symbol)
	if err != nil {
		panic(err)
	}
	return asset
}

// AssetAt returns the verified asset that an escrow names by type and token.
func AssetAt(assetType uint8, token common.Address) (*Asset, bool) {
	for _, a := range Assets() {
		if uint8(a.Kind) == assetType && a.Address == token {
			return a, true
		}
	}
	return nil, false
}

// Is reports whether both are the same asset.
func (a *Asset) Is(b *Asset) bool { return a != nil && b != nil && a.Symbol == b.Symbol }

// IsNative reports whether the asset travels as a transaction's value.
func (a *Asset) IsNative() bool { return a.Kind == Native }

// IsPrivate reports whether the asset's balances are encrypted.
func (a *Asset) IsPrivate() bool { return a.Kind == PrivateERC20 }

// Tradable is false for p.PENGO, whose 64-bit interface the escrows cannot call.
func (a *Asset) Tradable() bool { return a.Symbol != "p.PENGO" }

// Twin returns a private token's public counterpart, or nil if there is none.
func (a *Asset) Twin() *Asset {
	if a.twin == "" {
		return nil
	}
	return MustAsset(a.twin)
}

// Underlying returns the asset whose price this one has: its twin, or else itself.
func (a *Asset) Underlying() *Asset { return cmp.Or(a.Twin(), a) }

// IsDollar reports whether the asset is a dollar stablecoin, public or private.
func (a *Asset) IsDollar() bool {
	symbol := a.Underlying().Symbol
	return symbol == "USDC.e" || symbol == "USDT"
}

// IsMoneyFor reports whether people would state the other asset's price in this one, as they
// do COTI's in dollars.
func (a *Asset) IsMoneyFor(other *Asset) bool {
	moneys := []string{"COTI", "WETH", "WBTC", "USDT", "USDC.e"} // The most usual is last.
	return slices.Index(moneys, a.Underlying().Symbol) > slices.Index(moneys, other.Underlying().Symbol)
}

// ID is the asset's name in policies: its lower-case address, or native:coti.
func (a *Asset) ID() string {
	if a.IsNative() {
		return nativeID
	}
	return Hex(a.Address)
}

func (a *Asset) String() string { return a.Symbol }

// Parse reads an amount of whole tokens given in the named argument.
func (a *Asset) Parse(field, text string) (*big.Int, error) {
	units, err := amount.Parse(text, a.Decimals)
	if err != nil {
		return nil, fault.Invalid(field, "%s (%s, %d decimals) %v", field, a.Symbol, a.Decimals, err)
	}
	return units, nil
}

// ParsePositive is Parse for an amount that must not be zero.
func (a *Asset) ParsePositive(field, text string) (*big.Int, error) {
	units, err := a.Parse(field, text)
	if err == nil && units.Sign() == 0 {
		return nil, fault.Invalid(field, "%s must be more than 0", field)
	}
	return units, err
}

// Format writes base units as exact whole tokens.
func (a *Asset) Format(units *big.Int) string { return amount.Format(units, a.Decimals) }

// Whole returns base units as a number of whole tokens.
func (a *Asset) Whole(units *big.Int) *big.Rat { return amount.Whole(units, a.Decimals) }

// Glance writes base units with the symbol, shortened for a person.
func (a *Asset) Glance(units *big.Int) string { return amount.Glance(a.Whole(units)) + " " + a.Symbol }

// Exact writes base units with the symbol, to the last digit.
func (a *Asset) Exact(units *big.Int) string { return a.Format(units) + " " + a.Symbol }

// MarshalText writes the symbol.
func (a Asset) MarshalText() ([]byte, error) { return []byte(a.Symbol), nil }

// UnmarshalText accepts only a verified asset.
func (a *Asset) UnmarshalText(text []byte) error {
	found, err := ResolveAsset("asset", string(text))
	if err != nil {
		return fmt.Errorf("decoding an asset: %w", err)
	}
	*a = *found
	return nil
}

// Hex writes an address in lower case, as every result does.
func Hex(address common.Address) string { return strings.ToLower(address.Hex()) }

// Description is an asset as tool results spell it out.
type Description struct {
	ID                string          `json:"id"`
	Kind              string          `json:"kind"`
	Symbol            string          `json:"symbol"`
	Decimals          int             `json:"decimals"`
	Address           *common.Address `json:"address"`
	Verified          bool            `json:"verified"`
	PublicCounterpart *Counterpart    `json:"publicCounterpart,omitempty"`
}

// Counterpart names a private token's public twin.
type Counterpart struct {
	Symbol  string          `json:"symbol"`
	Address *common.Address `json:"address"`
}

// Describe spells the asset out.
func (a *Asset) Describe() Description {
	d := Description{ID: a.ID(), Kind: a.Kind.String(), Symbol: a.Symbol, Decimals: a.Decimals, Verified: true}
	if !a.IsNative() {
		d.Address = new(a.Address)
	}
	if twin := a.Twin(); twin != nil {
		d.PublicCounterpart = &Counterpart{twin.Symbol, twin.Describe().Address}
	}
	return d
}

// Descriptions spells out every verified asset.
func Descriptions() []Description {
	var all []Description
	for _, a := range Assets() {
		all = append(all, a.Describe())
	}
	return all
}

const nativeID = "native:coti"

// ResolveAsset finds the verified asset that an argument names by symbol, id or address.
// A near miss is refused with a suggestion; the text itself is never echoed.
func ResolveAsset(field, text string) (*Asset, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	switch name {
	case "native", nativeID:
		return COTI(), nil
	case "usdc", "p.usdc":
		name += ".e"
	}
	isAddress := strings.HasPrefix(name, "0x") && common.IsHexAddress(name)
	for _, a := range Assets() {
		if strings.EqualFold(a.Symbol, name) || isAddress && !a.IsNative() && a.Address == common.HexToAddress(name) {
			return a, nil
		}
	}
	refusal := fault.Invalid(field, "%s is not a verified asset", field)
	if near := nearSymbols(name); len(near) > 0 {
		refusal.Message += "; did you mean " + strings.Join(near, " or ") + "?"
	}
	return nil, refusal.Then("Use one of " + strings.Join(symbols(), ", ") + ".")
}

func symbols() []string {
	var all []string
	for _, a := range Assets() {
		all = append(all, a.Symbol)
	}
	return all
}

// nearSymbols returns the symbols that differ from name only by punctuation,
// or else by one letter added, dropped or changed.
func nearSymbols(name string) []string {
	letters := strings.NewReplacer(".", "", "-", "", "_", "", " ", "", "$", "")
	name = letters.Replace(name)
	var near []string
	for _, symbol := range symbols() {
		candidate := letters.Replace(strings.ToLower(symbol))
		if candidate == name {
			return []string{symbol}
		}
		if oneEditApart(candidate, name) {
			near = append(near, symbol)
		}
	}
	return near
}

func oneEditApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1
}

// ParseAddress reads an account's address. Mixed case must carry a valid checksum.
func ParseAddress(field, text string) (common.Address, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "0x") || !common.IsHexAddress(text) {
		return common.Address{}, fault.Invalid(field, "%s must be 0x and 40 hex digits", field)
	}
	address, digits := common.HexToAddress(text), text[2:]
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != address.Hex() {
		return common.Address{}, fault.Invalid(field, "%s has a bad checksum, so a digit is probably mistyped", field)
	}
	if address == (common.Address{}) {
		return common.Address{}, fault.Invalid(field, "%s must not be the zero address", field)
	}
	return address, nil
}
