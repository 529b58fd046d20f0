package signer

import (
	"cmp"
	"context"
	"errors"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/session"
	"chainwhisper/signer/wallet"
)

var errThrowaway = fault.New(fault.ConfigurationRequired, "a sandbox has a throwaway wallet, which cannot be changed or exported")

// findWallet notes which wallet there is, without unlocking it.
func (s *Signer) findWallet(ctx context.Context) (info wallet.Info, err error) {
	var replaced []wallet.Info
	if s.vault == nil {
		info.Address = s.throwaway.Address()
	} else if info, err = s.vault.Info(ctx); err == nil {
		replaced, err = s.vault.Replaced()
	}
	defer s.host.Changes.Announce()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem = err; err == nil {
		s.info, s.replaced = &info, nil
	}
	for _, old := range replaced {
		if old.Address != info.Address {
			s.replaced = append(s.replaced, old.Address)
		}
	}
	return info, err
}

// Unlock implements owner.Controls.
func (s *Signer) Unlock(ctx context.Context, passphrase string) (err error) {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if a, _ := s.unlocked(); a != nil {
		return nil
	}
	if _, err := s.findWallet(ctx); err != nil {
		return err
	}
	key := s.throwaway
	if s.vault != nil {
		key, err = s.vault.Unlock(ctx, passphrase)
	}
	if err == nil {
		return s.startSession(ctx, key)
	}
	if !errors.Is(err, wallet.ErrWrongPassphrase) {
		s.mu.Lock()
		s.problem = err
		s.mu.Unlock()
		s.host.Changes.Announce()
	}
	return err
}

// Lock implements owner.Controls.
func (s *Signer) Lock() {
	// A first question about the node holds the lifecycle lock until it is answered.
	if a, _ := s.unlocked(); a == nil {
		s.host.Approvals.RefuseAll(session.ErrLocked)
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	s.endSession()
}

// KeychainProblem implements owner.Controls.
func (s *Signer) KeychainProblem(ctx context.Context) string {
	if s.vault == nil {
		return ""
	}
	if err := s.vault.Probe(ctx); s.rulesOutKeychain(err) {
		return owner.Sentence(err.Error())
	}
	return ""
}

// ForgoKeychain implements owner.Controls.
func (s *Signer) ForgoKeychain() {
	defer s.host.Changes.Announce()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.info == nil && errors.Is(s.problem, wallet.ErrKeychainLocked) {
		s.keychainForgone, s.problem = true, wallet.ErrNoWallet
	}
}

// rulesOutKeychain reports whether a key must go in a file, given the keychain's answer.
// A locked one is a reason only for an owner who has chosen to do without it.
func (s *Signer) rulesOutKeychain(probe error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	forgone := s.keychainForgone || s.info != nil && s.info.Place == wallet.InFile
	return errors.Is(probe, wallet.ErrNoKeychain) || forgone && errors.Is(probe, wallet.ErrKeychainLocked)
}

// place says where a key is to be stored.
func (s *Signer) place(ctx context.Context) (wallet.Place, error) {
	err := s.vault.Probe(ctx)
	if s.rulesOutKeychain(err) {
		return wallet.InFile, nil
	}
	return wallet.InKeychain, err
}

// SetUpWallet implements owner.Controls.
func (s *Signer) SetUpWallet(ctx context.Context, source owner.KeySource, passphrase string) error {
	if s.vault == nil {
		return errThrowaway
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	return s.install(ctx, source, passphrase, s.vault.Create)
}

// install stores a key with put, restores the store that came with it, and opens it.
func (s *Signer) install(ctx context.Context, source owner.KeySource, passphrase string,
	put func(context.Context, wallet.Candidate, string, wallet.Place) (*wallet.Key, error),
) error {
	candidate, saved, err := s.readSource(ctx, source)
	if err != nil {
		return err
	}
	place, err := s.place(ctx)
	if err != nil {
		return err
	}
	key, err := put(ctx, candidate, passphrase, place)
	if err != nil {
		return err
	}
	s.endSession()
	if _, err := s.findWallet(ctx); err != nil {
		return err
	}
	restored, err := s.restore(key, saved)
	if err == nil && restored {
		err = s.host.Halt.Set(halt.Pause, "The wallet's records were restored or started afresh, so its budgets may be out of date.")
	}
	if err != nil {
		return err
	}
	return s.startSession(ctx, key)
}

// ReplaceWallet implements owner.Controls. While the wallet is locked or damaged there is
// no passphrase or pending work to check, and the old key and store are kept all the same:
// that is how an owner with a backup gets past a lost passphrase or a damaged store.
func (s *Signer) ReplaceWallet(ctx context.Context, source owner.KeySource, passphrase string) error {
	if s.vault == nil {
		return errThrowaway
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	a, err := s.unlocked()
	if err != nil {
		return s.install(ctx, source, passphrase, s.replaceWithItself)
	}
	if err := cmp.Or(a.Key.CheckPassphrase(passphrase), refuseReplacement(a)); err != nil {
		return err
	}
	return s.install(ctx, source, passphrase, s.vault.Replace)
}

func (s *Signer) replaceWithItself(ctx context.Context, candidate wallet.Candidate, passphrase string, place wallet.Place) (*wallet.Key, error) {
	info, err := s.vault.Info(ctx)
	if err != nil {
		return nil, err
	}
	if !candidate.Is(info.Address) {
		return nil, fault.New(fault.WalletMismatch, "this is another wallet's key; unlock the present wallet before replacing it")
	}
	return s.vault.Replace(ctx, candidate, passphrase, place)
}

func refuseReplacement(a *authority.Authority) error {
	var state owner.State
	switch err := describe(a, &state); {
	case err != nil:
		return err
	case a.Network.Config.WalletFromEnvironment || a.Network.Config.ExpectedWallet != nil:
		return fault.New(fault.ConfigurationRequired, "the configuration supplies or pins the wallet; remove that setting and restart first")
	case len(a.Runner.Live()) > 0:
		return fault.New(fault.OperationInProgress, "an operation is unfinished; let it end or discard it first")
	case len(state.Policies) > 0:
		return fault.New(fault.OperationInProgress, "a policy is active or paused; revoke it first")
	}
	return nil
}

// ChangePassphrase implements owner.Controls.
func (s *Signer) ChangePassphrase(ctx context.Context, current, next string) error {
	if s.vault == nil {
		return errThrowaway
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	a, err := s.unlocked()
	if err != nil {
		return err
	}
	if err := s.vault.ChangePassphrase(ctx, a.Key, current, next); err != nil {
		return err
	}
	_, err = s.findWallet(ctx)
	return cmp.Or(err, a.OwnerDid("changed the passphrase", nil))
}
