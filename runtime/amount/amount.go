// Package amount converts between decimal text and exact integers of base units.
// Nothing here rounds unless its name says so.
package amount

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// MaxLength bounds a decimal's text before it is parsed.
const MaxLength = 160

// Unit returns 10^decimals, the base units in one whole token.
func Unit(decimals int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil)
}

// ParseDecimal reads an unsigned decimal with no exponent, separator or leading zero.
// Its errors are our own words, fit to follow a field's name.
func ParseDecimal(text string) (*big.Rat, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("is longer than %d characters", MaxLength)
	}
	if !isDecimal(text) {
		return nil, misspelled(text)
	}
	value, _ := new(big.Rat).SetString(text)
	return value, nil
}

// Parse reads whole tokens as base units, refusing more places than the token has.
func Parse(text string, decimals int) (*big.Int, error) {
	value, err := ParseDecimal(text)
	if err != nil {
		return nil, err
	}
	value.Mul(value, new(big.Rat).SetInt(Unit(decimals)))
	if !value.IsInt() {
		return nil, fmt.Errorf("has more than %d decimal places, and amounts are never rounded", decimals)
	}
	return value.Num(), nil
}

func isDecimal(text string) bool {
	whole, fraction, hasPoint := strings.Cut(text, ".")
	if !isDigits(whole) || hasPoint && !isDigits(fraction) {
		return false
	}
	return whole == "0" || whole[0] != '0'
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

// misspelled explains a refused decimal and, where only one reading is likely, spells it.
func misspelled(text string) error {
	const rule = "must be a plain decimal string with no sign, separator, unit or exponent"
	guess := strings.TrimSpace(text)
	if regexp.MustCompile(`^[1-9]\d{0,2}([,_ ']\d{3})+(\.\d+)?$`).MatchString(guess) {
		guess = strings.NewReplacer(",", "", "_", "", " ", "", "'", "").Replace(guess)
	}
	if regexp.MustCompile(`^\+?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,2})?$`).MatchString(guess) {
		if value, ok := new(big.Rat).SetString(guess); ok {
			return fmt.Errorf("%s: write %q", rule, Decimal(value, MaxLength))
		}
	}
	return fmt.Errorf(`%s, such as "1234.5"`, rule)
}

// Format writes base units as whole tokens, exactly and without trailing zeros.
func Format(units *big.Int, decimals int) string {
	return Decimal(Whole(units, decimals), decimals)
}

// Whole returns base units as a number of whole tokens.
func Whole(units *big.Int, decimals int) *big.Rat {
	return new(big.Rat).SetFrac(units, Unit(decimals))
}

// Decimal writes value truncated to at most the given places, without trailing zeros.
func Decimal(value *big.Rat, places int) string {
	unit := Unit(places)
	scaled := new(big.Int).Mul(value.Num(), unit)
	scaled.Quo(scaled, value.Denom())
	text := new(big.Rat).SetFrac(scaled, unit).FloatString(places)
	if places == 0 {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// Floor returns the greatest integer that is not above value.
func Floor(value *big.Rat) *big.Int {
	return new(big.Int).Div(value.Num(), value.Denom())
}

// Ceil returns the least integer that is not below value.
func Ceil(value *big.Rat) *big.Int {
	negated := Floor(new(big.Rat).Neg(value))
	return negated.Neg(negated)
}

// MulDivFloor returns a × b / c rounded down. c must not be zero.
func MulDivFloor(a, b, c *big.Int) *big.Int {
	product := new(big.Int).Mul(a, b)
	return product.Div(product, c)
}

// MulDivCeil returns a × b / c rounded up. c must not be zero.
func MulDivCeil(a, b, c *big.Int) *big.Int {
	negated := MulDivFloor(new(big.Int).Neg(a), b, c)
	return negated.Neg(negated)
}

// Min returns the lesser of two bounds, where nil is no bound.
func Min(a, b *big.Int) *big.Int {
	if a == nil || b != nil && b.Cmp(a) < 0 {
		return b
	}
	return a
}

// Max returns the greater of two bounds, where nil is no bound.
func Max(a, b *big.Int) *big.Int {
	if a == nil || b != nil && b.Cmp(a) > 0 {
		return b
	}
	return a
}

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
