package signer

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/dashboard"
	"chainwhisper/signer/grant"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/session"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

// State implements owner.Controls.
func (s *Signer) State() owner.State {
	halted := s.host.Halt.Current()
	state := owner.State{
		Network: s.host.Network.Manifest.Name, Simulated: s.host.Network.Manifest.Simulated, Phase: owner.Locked,
		Paused: halted.Paused, Stopped: halted.Stopped, PauseReason: halted.Reason,
	}
	s.mu.Lock()
	state.Replaced = s.replaced
	if s.info != nil {
		state.Wallet, state.HasPassphrase, state.InKeychain = s.info.Address, s.info.Protected, s.info.Place == wallet.InKeychain
	}
	s.mu.Unlock()
	for _, request := range s.host.Approvals.Requests() {
		if request.Progress == nil {
			state.Waiting++
		}
	}
	a, err := s.unlocked()
	if err == nil {
		err = describe(a, &state)
	}
	switch problem := fault.From(err); {
	case err == nil:
		state.Phase = owner.Ready
	case errors.Is(err, wallet.ErrNoWallet):
		state.Phase = owner.NoWallet
	case problem.Code == fault.StoreTampered:
		state.Phase, state.Problem = owner.Damaged, owner.Advice(problem)
	case !errors.Is(err, session.ErrLocked):
		state.Problem, state.KeychainLocked = owner.Advice(problem), errors.Is(err, wallet.ErrKeychainLocked)
	}
	state.Agents = s.host.Presence.Merge(state.Agents)
	return state
}

// describe adds what the store knows to the state.
func describe(a *authority.Authority, state *owner.State) error {
	state.PrivacyReady, state.Settings = !a.Private.Key().IsZero(), a.Settings()
	live := a.Runner.Live()
	return a.Store.View(func(tx *store.Tx) (err error) {
		if state.Agents, err = grant.Agents(tx); err != nil {
			return err
		}
		if state.Policies, err = policy.Panel(tx, a.Now(), a.Halt.Current().Paused); err != nil {
			return err
		}
		state.Attention, err = dashboard.Attention(tx, a.Manifest, live)
		return err
	})
}

// Diagnostics implements owner.Controls. It names neither the wallet nor an agent.
func (s *Signer) Diagnostics(ctx context.Context) string {
	state := s.State()
	lines := []string{
		fmt.Sprintf("ChainWhisper %s on %s/%s", version.Number, runtime.GOOS, runtime.GOARCH),
		fmt.Sprintf("network: %s, manifest %s", state.Network, s.host.Network.Manifest.Hash()),
		fmt.Sprintf("phase: %s, mode: %s", state.Phase, state.Mode()),
		fmt.Sprintf("keychain: %t, passphrase: %t, private trading: %t", state.InKeychain, state.HasPassphrase, state.PrivacyReady),
		fmt.Sprintf("agents: %d, policies: %d, waiting: %d, needing attention: %d", len(state.Agents), len(state.Policies), state.Waiting, len(state.Attention)),
	}
	a, err := s.unlocked()
	if err != nil {
		return strings.Join(append(lines, "signer: "+string(fault.From(err).Code)), "\n")
	}
	host := "the owner's own"
	if parsed, err := url.Parse(state.Settings.RPCURL); err == nil && state.Settings.RPCURL == s.host.Network.Manifest.RPCURL {
		host = parsed.Host
	}
	lines = append(lines, fmt.Sprintf("node: %s, %d calls a batch", host, a.Node.BatchLimit()))
	for _, problem := range a.Prices.Snapshot(ctx).Problems {
		lines = append(lines, "price feed: "+problem.String())
	}
	for _, op := range a.Runner.Live() {
		lines = append(lines, fmt.Sprintf("operation: %s, %d of %d transactions signed", op.Status, len(op.Transactions), op.Steps()))
	}
	return strings.Join(lines, "\n")
}
