// Package session holds what the signer's parts work with: a Host for as long as the program
// runs, and a Session while the wallet is unlocked. It decides nothing.
package session

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/dashboard"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/private"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

// Host is what there is with or without a wallet.
type Host struct {
	Network   config.Network
	Now       func() time.Time
	Approvals *owner.Approvals
	Halt      *halt.Switch
	Notices   Notices
	Changes   Changes
	Presence  Presence
}

// ErrLocked is the answer to whatever needs the wallet while it is locked.
var ErrLocked = fault.New(fault.ConfigurationRequired, "the wallet is locked").Then("The owner must unlock it in the ChainWhisper app.")

// Session is an unlocked wallet with its records and its connections.
type Session struct {
	*Host
	Manifest  *manifest.Manifest
	Key       *wallet.Key
	Store     *store.Store
	Audit     audit.Log
	Private   *private.Keeper
	Node      *node.Client
	Prices    *price.Source
	Ledger    *ledger.Ledger
	Runner    *runner.Runner
	Dashboard *dashboard.Dashboard
	// Lifetime ends when the wallet is locked, and Chores are the goroutines that must end with it.
	Lifetime context.Context
	Chores   sync.WaitGroup

	end      context.CancelCauseFunc
	settings atomic.Pointer[settings]
}

// StorePath returns where a wallet's records are.
func (h *Host) StorePath(key *wallet.Key) string {
	return filepath.Join(wallet.Folder(h.Network.Directory, key.Address()), "store.db")
}

// Open returns a session whose runner has yet to be given its Authority and resumed.
func Open(ctx context.Context, host *Host, key *wallet.Key) (_ *Session, err error) {
	s := &Session{Host: host, Manifest: host.Network.Manifest, Key: key}
	if s.Audit, err = audit.New(s.Manifest, key); err != nil {
		return nil, err
	}
	if s.Store, err = store.Open(host.StorePath(key), key.StoreKey()); err != nil {
		return nil, err
	}
	if err = s.connect(ctx); err == nil {
		s.Private, err = private.Open(s.Store, key)
	}
	if err != nil {
		_ = s.Store.Close() // The first error is the one to report.
		return nil, err
	}
	s.Lifetime, s.end = context.WithCancelCause(context.Background())
	s.Ledger = ledger.New(s.Node, key.Address(), s.Now)
	s.Runner = runner.New(runner.Config{Manifest: s.Manifest, Node: s.Node, Store: s.Store, Key: key, Account: s.Private.Account, Now: s.Now})
	s.Dashboard = &dashboard.Dashboard{
		Lifetime: s.Lifetime, Manifest: s.Manifest, Wallet: key.Address(), Store: s.Store, Node: s.Node, Prices: s.Prices,
		Ledger: s.Ledger, PrivacyKey: s.Private.Key, Live: s.Runner.Live, Now: s.Now,
	}
	return s, nil
}

// Close ends the session. Unfinished operations go on in the next.
func (s *Session) Close() {
	s.Runner.Close()
	s.end(ErrLocked)
	s.Chores.Wait()
	s.Halt.Attach(nil)
	s.Approvals.RefuseAll(ErrLocked)
	if err := s.Store.Close(); err != nil {
		slog.Error("cannot close the store", "error", err)
	}
}

// Sleep waits, and reports whether the session goes on.
func (s *Session) Sleep(delay time.Duration) bool {
	select {
	case <-time.After(delay):
	case <-s.Lifetime.Done():
	}
	return s.Lifetime.Err() == nil
}

// Change makes a change and logs it, as one transaction. change may be nil.
func (s *Session) Change(event audit.Event, change func(*store.Tx) error) error {
	defer s.Changes.Announce()
	return s.Store.Update(func(tx *store.Tx) error {
		if change != nil {
			if err := change(tx); err != nil {
				return err
			}
		}
		event.At = s.Now()
		return s.Audit.Event(tx, event)
	})
}

// OwnerDid is Change for something that the owner did, and that concerns no one agent.
func (s *Session) OwnerDid(what string, change func(*store.Tx) error) error {
	return s.Change(audit.Event{By: audit.Owner, What: what}, change)
}

// Blinded turns data into a key for the store, whose keys are not encrypted.
func (s *Session) Blinded(data []byte) string {
	salt := s.Key.Derive("store keys")
	return crypto.Keccak256Hash(salt[:], data).Hex()
}

// NeedSetup says of each private token whether it encrypts the wallet's balance for another key.
func (s *Session) NeedSetup(ctx context.Context, tokens []*manifest.Asset) ([]bool, error) {
	needed := make([]bool, len(tokens))
	return needed, s.Node.Ask(ctx, func(b *node.Batch) {
		for i, token := range tokens {
			action.NeedsSetup(b, s.Key.Address(), token).Into(&needed[i])
		}
	})
}
