// Package signer holds the wallet and decides what is signed.
//
// It has two faces. Agents reach its tools through Listen, which offers nothing that
// approves, resumes or loosens. The owner reaches owner.Controls, which only the program
// that hosts the signer holds. While the wallet is unlocked both work on a session.
package signer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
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
	Options
	approvals *owner.Approvals
	brakes    *brakes
	presence  presence
	notices   notices
	changes   changes
	// started is closed when Start returns.
	started chan struct{}

	// lifecycle is held while the wallet is set up, unlocked, locked or replaced.
	lifecycle sync.Mutex
	mu        sync.Mutex // guards the fields below
	session   *session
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
	s := &Signer{Options: options, brakes: &brakes{directory: options.Network.Directory}, started: make(chan struct{})}
	s.notices.send, s.notices.simulated = options.Notify, options.Network.Manifest.Simulated
	s.approvals = &owner.Approvals{
		Simulated: options.Network.Manifest.Simulated, Timeout: options.Network.Config.ConfirmationTimeout,
		Guard: guard{s}, Changed: s.changes.announce,
	}
	return s
}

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

// awaitStart gives a call that has just started the app a moment for the wallet to open.
func (s *Signer) awaitStart(ctx context.Context) {
	select {
	case <-s.started:
	case <-time.After(5 * time.Second):
	case <-ctx.Done():
	}
}

// Close locks the wallet. Unfinished operations go on at the next start.
func (s *Signer) Close() { s.Lock() }

// Approvals implements owner.Controls.
func (s *Signer) Approvals() *owner.Approvals { return s.approvals }

// Watch implements owner.Controls.
func (s *Signer) Watch(ctx context.Context) <-chan struct{} { return s.changes.watch(ctx) }

// unlocked returns the session, or what the owner must do before there is one.
func (s *Signer) unlocked() (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.session != nil:
		return s.session, s.session.store.Err()
	case s.problem != nil:
		return nil, s.problem
	}
	// This is also the answer while the keychain is still being asked whether there is a wallet.
	return nil, errLocked
}

var errLocked = fault.New(fault.ConfigurationRequired, "the wallet is locked").Then("The owner must unlock it in the ChainWhisper app.")

// with runs an owner's action on the session.
func (s *Signer) with(act func(*session) error) error {
	session, err := s.unlocked()
	if err != nil {
		return err
	}
	return act(session)
}

// State implements owner.Controls.
func (s *Signer) State() owner.State {
	held := s.brakes.current()
	state := owner.State{
		Network: s.Network.Manifest.Name, Simulated: s.Network.Manifest.Simulated, Phase: owner.Locked,
		Paused: held.Paused, Stopped: held.Stopped, PauseReason: held.Reason,
	}
	s.mu.Lock()
	state.Replaced = s.replaced
	if s.info != nil {
		state.Wallet, state.HasPassphrase, state.InKeychain = s.info.Address, s.info.Protected, s.info.Place == wallet.InKeychain
	}
	s.mu.Unlock()
	for _, request := range s.approvals.Requests() {
		if request.Progress == nil {
			state.Waiting++
		}
	}
	session, err := s.unlocked()
	if err == nil {
		err = session.describe(&state)
	}
	switch problem := fault.From(err); {
	case err == nil:
		state.Phase = owner.Ready
	case errors.Is(err, wallet.ErrNoWallet):
		state.Phase = owner.NoWallet
	case problem.Code == fault.StoreTampered:
		state.Phase, state.Problem = owner.Damaged, sentence(problem)
	case !errors.Is(err, errLocked):
		state.Problem, state.KeychainLocked = sentence(problem), errors.Is(err, wallet.ErrKeychainLocked)
	}
	state.Agents = s.presence.merge(state.Agents)
	return state
}

// guard lets the queue ask for the passphrase.
type guard struct{ signer *Signer }

func (g guard) Demands(weighty bool) bool {
	session, _ := g.signer.unlocked()
	return session != nil && session.key.Protected() && (weighty || session.settings.Load().AlwaysPassphrase)
}

func (g guard) Check(passphrase string) error {
	return g.signer.with(func(s *session) error { return s.key.CheckPassphrase(passphrase) })
}
