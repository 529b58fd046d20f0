package vectors

import (
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common/math"
)

// Number is an integer that a file writes as a string, in decimal or 0x hex.
type Number struct{ *big.Int }

// UnmarshalJSON reads the string, or a bare number.
func (n *Number) UnmarshalJSON(data []byte) error {
	var value math.HexOrDecimal256
	n.Int = (*big.Int)(&value)
	return value.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}
