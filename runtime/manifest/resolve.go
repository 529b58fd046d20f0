package manifest

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
)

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
