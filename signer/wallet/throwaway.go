package wallet

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/config"
)

// ThrowawayFile holds a sandbox's key, as plain hex: it guards nothing of value.
const ThrowawayFile = "throwaway.key"

// Throwaway returns the wallet of a sandbox directory, and makes it on first use.
func Throwaway(directory string) (*Key, error) {
	if sandbox, err := config.ReadSandbox(directory); err != nil || sandbox == "" {
		return nil, cmp.Or[error](err, errNotSandbox)
	}
	fresh, err := Generate()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(directory, ThrowawayFile)
	err = config.CreateFile(path, []byte(hex.EncodeToString(crypto.FromECDSA(fresh.key.private()))+"\n"))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	text, err := config.ReadFile(path)
	if err != nil {
		return nil, err
	}
	stored, err := FromHex(string(text))
	if err != nil {
		return nil, ownerError(path+" is damaged", "Delete the sandbox's directory and start it again.")
	}
	stored.key.throwaway = true
	return stored.key, nil
}
