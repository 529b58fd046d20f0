package signer

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/private"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

// session is an unlocked wallet with everything that works on it. It is the runner's Authority.
type session struct {
	*Signer
	manifest *manifest.Manifest
	key      *wallet.Key
	store    *store.Store
	settings atomic.Pointer[settings]
	node     *node.Client
	prices   *price.Source
	ledger   *ledger.Ledger
	private  *private.Keeper
	runner   *runner.Runner
	audit    audit.Log

	// ctx ends when the wallet is locked, and chores are the goroutines that must end with it.
	ctx    context.Context
	end    context.CancelCauseFunc
	chores sync.WaitGroup

	admissions pending[struct{}]
	refusals   refusals
	consents   pending[struct{}]
	proposals  pending[proposal.Policy]
	tickets    tickets
	panel      panel
	watch      policyWatch
	// noncesChecked is closed once the chain's nonce has been compared with the store's.
	noncesChecked chan struct{}
}

func (s *Signer) storePath(key *wallet.Key) string {
	return filepath.Join(wallet.Folder(s.Network.Directory, key.Address()), "store.db")
}

// open starts a session on key. The caller holds the lifecycle lock, and no session is open.
func (s *Signer) open(ctx context.Context, key *wallet.Key) error {
	session, err := s.newSession(ctx, key)
	s.mu.Lock()
	s.session, s.problem = session, nil
	if err != nil {
		s.problem = fault.From(err)
	}
	s.mu.Unlock()
	defer s.changes.announce()
	if err != nil {
		slog.Error("cannot open the wallet", "error", err)
		return err
	}
	session.chores.Go(session.checkNonces)
	session.chores.Go(session.watchPolicies)
	if s.Notify != nil {
		session.chores.Go(session.watchActivity)
	}
	return session.runner.Resume()
}

func (s *Signer) newSession(ctx context.Context, key *wallet.Key) (_ *session, err error) {
	if expected := s.Network.Config.ExpectedWallet; expected != nil && s.Vault != nil && *expected != key.Address() {
		return nil, fault.New(fault.WalletMismatch, "the configuration expects another wallet than this one").
			Then("Correct or remove CHAINWHISPER_SIGNER_EXPECTED_WALLET, and restart the app.")
	}
	n := &session{Signer: s, manifest: s.Network.Manifest, key: key, noncesChecked: make(chan struct{})}
	n.ctx, n.end = context.WithCancelCause(context.Background())
	if n.audit, err = audit.New(n.manifest, key); err != nil {
		return nil, err
	}
	if n.store, err = store.Open(s.storePath(key), key.StoreKey()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			n.end(err)
			_ = n.store.Close() // The first error is the one to report.
		}
	}()
	if err := n.connect(ctx); err != nil {
		return nil, err
	}
	if n.private, err = private.Open(n.store, key); err != nil {
		return nil, err
	}
	n.runner = runner.New(runner.Config{
		Manifest: n.manifest, Node: n.node, Store: n.store, Key: key, Authority: n, PrivacyKey: n.private.Key, Now: s.Now,
	})
	if err := n.loadBrakes(); err != nil {
		return nil, err
	}
	return n, nil
}

// shut ends the session, if there is one. The caller holds the lifecycle lock.
func (s *Signer) shut() {
	s.mu.Lock()
	session := s.session
	s.session = nil
	s.mu.Unlock()
	if session == nil {
		return
	}
	session.runner.Close()
	session.end(errLocked)
	session.chores.Wait()
	for _, request := range s.approvals.Requests() {
		s.approvals.Refuse(request.ID, errLocked)
	}
	if err := session.store.Close(); err != nil {
		slog.Error("cannot close the store", "error", err)
	}
	s.changes.announce()
}

// sleep waits, and reports whether the session goes on.
func (s *session) sleep(delay time.Duration) bool {
	select {
	case <-time.After(delay):
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

// confirm asks the owner a question that has no progress to show.
func (s *session) confirm(ctx context.Context, agent string, content owner.Content) error {
	ticket, err := s.approvals.Ask(ctx, owner.Question{Agent: agent, Content: content})
	if err == nil {
		ticket.Close()
	}
	return err
}

// ownerDid makes a change for the owner and logs it, as one transaction.
func (s *session) ownerDid(agent, what string, change func(*store.Tx) error) error {
	defer s.changes.announce()
	return s.store.Update(func(tx *store.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return s.audit.Event(tx, audit.Event{At: s.Now(), By: audit.Owner, Agent: agent, What: what})
	})
}

// blinded turns data into a key for the store, whose keys are not encrypted.
func (s *session) blinded(data []byte) string {
	salt := s.key.Derive("store keys")
	return crypto.Keccak256Hash(salt[:], data).Hex()
}

// describe adds what the store knows to the state.
func (s *session) describe(state *owner.State) error {
	state.PrivacyReady = !s.private.Key().IsZero()
	state.Settings = s.shownSettings()
	live := s.runner.Live()
	return s.store.View(func(tx *store.Tx) (err error) {
		agents, err := allowedAgents.List(tx, store.Range{})
		if err != nil {
			return err
		}
		for _, agent := range agents {
			state.Agents = append(state.Agents, owner.Agent{Name: agent.Name, Process: agent.Process, Allowed: true})
		}
		if state.Policies, err = s.shownPolicies(tx); err != nil {
			return err
		}
		state.Attention, err = s.attention(tx, live)
		return err
	})
}
