package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/wallet"
)

// genesisFile names the chain that a directory's state belongs to.
const genesisFile = "sandbox.genesis"

// CheckDirectory refuses a directory that is neither new, empty nor a sandbox's own. It changes nothing.
func CheckDirectory(directory string) error {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot use the state directory: %w", err)
	}
	if url, err := config.ReadSandbox(directory); err != nil || url == "" {
		return fmt.Errorf("%s is not empty and is not a sandbox's directory, so it was left alone; choose a new one", directory)
	}
	return nil
}

// Select makes a checked directory use the chain at url. Its wallet and state are kept
// if they belong to that chain, and otherwise start afresh.
func Select(ctx context.Context, directory, url string) error {
	genesis, err := Identify(ctx, url)
	if err != nil {
		return err
	}
	return selectIdentified(directory, url, genesis)
}

func selectIdentified(directory, url string, genesis []byte) error {
	if err := config.WriteSandbox(directory, url); err != nil {
		return err
	}
	path := filepath.Join(directory, genesisFile)
	if known, err := config.ReadFile(path); err == nil && bytes.Equal(known, genesis) {
		return nil
	}
	if err := forget(directory); err != nil {
		return err
	}
	return config.WriteFile(path, genesis)
}

// Identify returns the genesis hash of the sandbox at url, and refuses any other node.
func Identify(ctx context.Context, url string) ([]byte, error) {
	if err := config.CheckSandboxURL(url); err != nil {
		return nil, err
	}
	client, err := node.Dial(url)
	if err != nil {
		return nil, err
	}
	var chainID uint64
	var genesis node.Head
	// A sandbox may have been told to garble some of its answers.
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, client.Ask(ctx, func(b *node.Batch) {
			node.ChainID(b).Into(&chainID)
			node.Block(b, 0).Into(&genesis)
		})
	}, backoff.WithBackOff(&backoff.ZeroBackOff{}), backoff.WithMaxElapsedTime(time.Second), backoff.WithMaxTries(5))
	if err != nil || chainID != manifest.Sandbox().ChainID {
		return nil, fmt.Errorf("no sandbox answers at %s; use the rpcUrl that `chainwhisper sandbox` printed", url)
	}
	return []byte(genesis.Hash.Hex()), nil
}

// forget removes the throwaway wallet and its state, and nothing that it did not make.
func forget(directory string) error {
	key, err := wallet.Throwaway(directory)
	if err != nil {
		return err
	}
	return errors.Join(
		os.RemoveAll(wallet.Folder(directory, key.Address())),
		os.RemoveAll(filepath.Join(directory, envelope.Folder)),
		halt.Clear(directory, halt.Pause),
		halt.Clear(directory, halt.Stop),
		config.WriteProfile(directory, config.Profile{}),
		os.Remove(filepath.Join(directory, wallet.ThrowawayFile)),
	)
}
