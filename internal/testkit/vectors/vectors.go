// Package vectors gives tests the known answers that were recorded from the
// TypeScript package that this product replaces, and from COTI's SDKs. No program imports it.
package vectors

import (
	"embed"
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common/math"

	"chainwhisper/internal/testkit/check"
)

// File names one of the recorded files.
type File string

// The recorded files.
const (
	Coti         File = "coti.json"
	OrderSecrets File = "order-secrets.json"
	Plans        File = "plans.json"
)

//go:embed *.json
var files embed.FS

// Load decodes a whole file.
func Load[T any](t testing.TB, file File) T {
	t.Helper()
	return decode[T](t, check.Must(files.ReadFile(string(file))))
}

// Group decodes one top-level member of a file. A missing or empty group fails
// the test, so that a loop over it cannot pass by doing nothing.
func Group[T any](t testing.TB, file File, name string) T {
	t.Helper()
	group := Load[map[string]json.RawMessage](t, file)[name]
	if len(group) <= len("null") {
		t.Fatalf("%s has no vectors under %q", file, name)
	}
	return decode[T](t, group)
}

func decode[T any](t testing.TB, data []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// Number is an integer that a file writes as a string, in decimal or 0x hex.
type Number struct{ *big.Int }

// UnmarshalJSON reads the string, or a bare number.
func (n *Number) UnmarshalJSON(data []byte) error {
	var value math.HexOrDecimal256
	n.Int = (*big.Int)(&value)
	return value.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}
