// Package contracts holds the sandbox's Solidity models and their committed bytecode.
// `go generate` rebuilds the bytecode and the sandbox manifest's code hashes; only that needs Node.
package contracts

import (
	"embed"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/crypto"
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

// Call encodes a call by its signature, such as "setPaused(bool)". It serves the operator's
// functions, which the models have and the mainnet ABIs lack. Signatures are written in our
// own source and hold no tuples, so a mismatch panics.
func Call(signature string, args ...any) []byte {
	_, types, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	return append(crypto.Keccak256([]byte(signature))[:4], Arguments(types, args...)...)
}

// Arguments encodes values by a comma-separated list of their types, and panics on a mismatch.
func Arguments(types string, args ...any) []byte {
	var inputs abi.Arguments
	for name := range strings.FieldsFuncSeq(types, func(r rune) bool { return r == ',' }) {
		parsed, err := abi.NewType(name, "", nil)
		if err != nil {
			panic(err)
		}
		inputs = append(inputs, abi.Argument{Type: parsed})
	}
	data, err := inputs.Pack(args...)
	if err != nil {
		panic(fmt.Errorf("encoding (%s): %w", types, err))
	}
	return data
}
