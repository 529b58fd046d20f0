// Package signer holds the wallet and decides what is signed.
//
// This package is the wallet's lifecycle, and the wiring of the parts. The signer has two faces:
// agents reach package agents through a socket that offers nothing that approves, resumes or
// loosens, and the owner reaches owner.Controls, which only the program that hosts the signer holds.
package signer

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/agents"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/command"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/session"
	"chainwhisper/signer/wallet"
	"chainwhisper/signer/watch"
)

// Options are what a host gives its signer.
type Options struct {
	Network config.Network
	// Either Vault keeps the owner's wallet, or Key is a throwaway one.
	Vault *wallet.Vault
	Key   *wallet.Key
	// Show and Notify are nil where there is no desktop.
	Show   func()
	Notify func(owner.Notice)
	// Now is time.Now if nil.
	Now func() time.Time
}

// Signer is safe for concurrent use.
type Signer struct {
	command.Commands
	host  *session.Host
	vault *wallet.Vault
	// throwaway is the key where there is no vault.
	throwaway *wallet.Key
	tools     agents.Signer
	// started is closed when Start returns.
	started chan struct{}

	// lifecycle is held while the wallet is set up, unlocked, locked or replaced.
	lifecycle sync.Mutex
	mu        sync.Mutex // guards the fields below
	// open is nil while the wallet is locked.
	open *authority.Authority
	// info is nil until there is a wallet.
	info     *wallet.Info
	replaced []common.Address
	// problem is why the wallet could not be found or opened.
	problem error
	// keychainForgone is set when the owner has chosen a file over a keychain that will not open.
	keychainForgone bool
}

var _ owner.Controls = (*Signer)(nil)

// New returns a locked signer. Call Start next.
func New(options Options) *Signer {
	if options.Now == nil {
		options.Now = time.Now
	}
	host := &session.Host{Network: options.Network, Now: options.Now}
	s := &Signer{host: host, vault: options.Vault, throwaway: options.Key, started: make(chan struct{})}
	simulated := options.Network.Manifest.Simulated
	host.Notices.Send, host.Notices.Simulated = options.Notify, simulated
	host.Halt = &halt.Switch{Directory: options.Network.Directory, Changed: host.Changes.Announce}
	host.Approvals = &owner.Approvals{Simulated: simulated, Timeout: options.Network.Config.ConfirmationTimeout, Guard: guard{s}, Changed: host.Changes.Announce}
	s.Unlocked = s.unlocked
	s.tools = agents.Signer{Host: host, State: s.State, Unlocked: s.unlocked, Started: s.started, Show: options.Show}
	return s
}

// Network returns the one that the signer was made for.
func (s *Signer) Network() config.Network { return s.host.Network }

// Tools returns the signer as an agents.Server serves it.
func (s *Signer) Tools() *agents.Signer { return &s.tools }

// Start finds the wallet, and unlocks it if it has no passphrase. It may wait on the
// keychain. Whatever it returns also shows in State.
func (s *Signer) Start(ctx context.Context) error {
	defer close(s.started)
	info, err := s.findWallet(ctx)
	if errors.Is(err, wallet.ErrNoWallet) {
		return nil
	}
	if err != nil || info.Protected {
		return err
	}
	return s.Unlock(ctx, "")
}

// Close locks the wallet. Unfinished operations go on at the next start.
func (s *Signer) Close() { s.Lock() }

// startSession opens a session on key. The caller holds the lifecycle lock, and none is open.
func (s *Signer) startSession(ctx context.Context, key *wallet.Key) error {
	defer s.host.Changes.Announce()
	a, err := s.newAuthority(ctx, key)
	s.mu.Lock()
	s.open, s.problem = a, nil
	if err != nil {
		s.problem = fault.From(err)
	}
	s.mu.Unlock()
	if err != nil {
		slog.Error("cannot open the wallet", "error", err)
		return err
	}
	defer watch.Start(a)
	return a.Start()
}

func (s *Signer) newAuthority(ctx context.Context, key *wallet.Key) (*authority.Authority, error) {
	if expected := s.host.Network.Config.ExpectedWallet; expected != nil && s.vault != nil && *expected != key.Address() {
		return nil, fault.New(fault.WalletMismatch, "the configuration expects another wallet than this one").
			Then("Correct or remove CHAINWHISPER_SIGNER_EXPECTED_WALLET, and restart the app.")
	}
	opened, err := session.Open(ctx, s.host, key)
	if err != nil {
		return nil, err
	}
	a, err := authority.New(opened)
	if err != nil {
		opened.Close()
		return nil, err
	}
	return a, nil
}

// endSession ends the session, if there is one. The caller holds the lifecycle lock.
func (s *Signer) endSession() {
	s.mu.Lock()
	a := s.open
	s.open = nil
	s.mu.Unlock()
	if a != nil {
		a.Close()
		s.host.Changes.Announce()
	}
}

// unlocked returns the session's authority, or what the owner must do before there is one.
func (s *Signer) unlocked() (*authority.Authority, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.open != nil:
		return s.open, s.open.Store.Err()
	case s.problem != nil:
		return nil, s.problem
	}
	// This is also the answer while the keychain is still being asked whether there is a wallet.
	return nil, session.ErrLocked
}

// Approvals implements owner.Controls.
func (s *Signer) Approvals() *owner.Approvals { return s.host.Approvals }

// Watch implements owner.Controls.
func (s *Signer) Watch(ctx context.Context) <-chan struct{} { return s.host.Changes.Watch(ctx) }

// Pause implements owner.Controls.
func (s *Signer) Pause() error { return s.host.Halt.Set(halt.Pause, "You paused it.") }

// Stop implements owner.Controls.
func (s *Signer) Stop() error { return s.host.Halt.Set(halt.Stop, "You stopped the signer.") }

// PauseAndCancel implements owner.Controls. A pause that cannot be stored does not keep the orders on the market.
func (s *Signer) PauseAndCancel(ctx context.Context) error {
	unpaused := s.Pause()
	a, err := s.unlocked()
	if err == nil {
		err = a.CancelAll(ctx)
	}
	return cmp.Or(err, unpaused)
}

// ChangeSettings implements owner.Controls.
func (s *Signer) ChangeSettings(ctx context.Context, wanted owner.Settings) error {
	a, err := s.unlocked()
	if err != nil {
		return err
	}
	if reconnect, err := a.ChangeSettings(ctx, wanted); err != nil || !reconnect {
		return err
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if a, err = s.unlocked(); err != nil {
		return err
	}
	s.endSession()
	return s.startSession(ctx, a.Key)
}

// guard lets the approvals ask for the passphrase.
type guard struct{ signer *Signer }

func (g guard) Demands(weighty bool) bool {
	a, _ := g.signer.unlocked()
	return a != nil && a.Key.Protected() && (weighty || a.Settings().AlwaysPassphrase)
}

func (g guard) Check(passphrase string) error {
	a, err := g.signer.unlocked()
	if err != nil {
		return err
	}
	return a.Key.CheckPassphrase(passphrase)
}
