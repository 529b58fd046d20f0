package amount

import (
	"math/big"
	"strings"
)

// PricePlaces is where a price in a tool result is truncated.
const PricePlaces = 24

// Price writes a price for a tool result.
func Price(value *big.Rat) string { return Decimal(value, PricePlaces) }

// Short writes value truncated to its whole part or to six significant digits,
// whichever is longer, keeping at least two places.
func Short(value *big.Rat) string {
	text, _ := shorten(value)
	return text
}

func shorten(value *big.Rat) (text string, exact bool) {
	const significant = 6
	full := Decimal(value, MaxLength)
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(full, "-"), ".")
	places := max(2, significant-len(whole))
	if whole == "0" {
		places = len(fraction) - len(strings.TrimLeft(fraction, "0")) + significant
	}
	text = Decimal(value, places)
	return text, text == full
}

// Glance writes value for a person: shortened, grouped, and marked with … if digits were cut.
func Glance(value *big.Rat) string {
	text, exact := shorten(value)
	if exact {
		return Group(text)
	}
	return Group(text) + "…"
}

// Group puts commas between the thousands of a decimal.
func Group(decimal string) string {
	end := strings.IndexByte(decimal+".", '.')
	for i := end - 3; i > 0 && decimal[i-1] != '-'; i -= 3 {
		decimal = decimal[:i] + "," + decimal[i:]
	}
	return decimal
}

// Percent writes a fraction as a percentage with at most two places.
func Percent(fraction *big.Rat) string {
	return Decimal(new(big.Rat).Mul(fraction, big.NewRat(100, 1)), 2) + "%"
}
