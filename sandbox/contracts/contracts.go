// Package contracts holds the sandbox's Solidity models and their committed bytecode.
// `go generate` rebuilds the bytecode and the sandbox manifest's code hashes; only that needs Node.
package contracts

import (
	"embed"
	"encoding/hex"
	"fmt"
	"strings"
)

//go:generate npm ci --silent
//go:generate node compile.mjs
//go:generate go run ./codehashes ../../runtime/manifest/sandbox_code.go

//go:embed bytecode/*.hex
var bytecode embed.FS

// CreationCode returns the creation code of the named model, such as "StandardEscrow".
func CreationCode(name string) ([]byte, error) {
	text, err := bytecode.ReadFile("bytecode/" + name + ".hex")
	if err != nil {
		return nil, fmt.Errorf("reading the bytecode of %s: %w", name, err)
	}
	return hex.DecodeString(strings.TrimSpace(string(text)))
}
