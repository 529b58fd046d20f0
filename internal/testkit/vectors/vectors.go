// Package vectors gives tests the known answers that were recorded from the
// TypeScript package that this product replaces, and from COTI's SDKs. No program imports it.
package vectors

import (
	"embed"
	"encoding/json"
	"testing"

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
