package wallet

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strings"

	"github.com/zalando/go-keyring"
)

const (
	keychainService = "ChainWhisper Desktop"
	// maxEntry is Windows' limit, kept on every system.
	maxEntry = 2560
)

// Keychain is the part of the OS keychain that a Vault uses. Its errors are go-keyring's, and its calls may block.
type Keychain interface {
	Get(service, account string) (string, error)
	Set(service, account, secret string) error
}

// SystemKeychain is the operating system's keychain.
type SystemKeychain struct{}

// Get implements Keychain.
func (SystemKeychain) Get(service, account string) (string, error) {
	return keyring.Get(service, account)
}

// Set implements Keychain.
func (SystemKeychain) Set(service, account, secret string) error {
	return keyring.Set(service, account, secret)
}

// get returns "" for an entry that the keychain does not have.
func (v *Vault) get(ctx context.Context, account string) (string, error) {
	return v.call(ctx, func() (string, error) { return v.keychain.Get(keychainService, account) })
}

// set stores an entry and reads it back.
func (v *Vault) set(ctx context.Context, account, secret string) error {
	if len(secret) > maxEntry {
		return ErrTooLarge
	}
	stored, err := v.call(ctx, func() (string, error) {
		if err := v.keychain.Set(keychainService, account, secret); err != nil {
			return "", err
		}
		return v.keychain.Get(keychainService, account)
	})
	if err == nil && stored != secret {
		return ErrNotStored
	}
	return err
}

// call gives a keychain call a deadline. A call that is given up on keeps its turn until it
// returns, so it can never land on top of a later one.
func (v *Vault) call(ctx context.Context, do func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, v.Deadline)
	defer cancel()
	select {
	case v.turn <- struct{}{}:
	case <-ctx.Done():
		return "", ErrKeychainLocked
	}
	var value string
	done := make(chan error, 1)
	go func() {
		defer func() { <-v.turn }()
		var err error
		value, err = do()
		done <- err
	}()
	select {
	case err := <-done:
		return value, classify(err)
	case <-ctx.Done():
		return "", ErrKeychainLocked
	}
}

func classify(err error) error {
	if err == nil || errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	// macOS always has a keychain, and its tool reports a refusal only by its exit status.
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, keyring.ErrSetDataTooBig):
		return ErrTooLarge
	case strings.Contains(strings.ToLower(err.Error()), "unlock"), strings.Contains(strings.ToLower(err.Error()), "locked"),
		exited && runtime.GOOS == "darwin":
		return ErrKeychainLocked
	}
	return ErrNoKeychain
}
