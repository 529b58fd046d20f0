package signer

import (
	"context"
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/api"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/store"
)

const maxListedOperations = 20

func walletOf(state owner.State) *common.Address {
	if state.Wallet == (common.Address{}) {
		return nil
	}
	return &state.Wallet
}

func (c caller) status(ctx context.Context, args api.StatusArgs) (api.Status, error) {
	c.signer.awaitStart(ctx)
	state := c.signer.State()
	status := api.NewStatus(c.signer.Network.Manifest, walletOf(state))
	status.Confirmation, status.PairingConfigured = "available", true
	status.Locked, status.Stopped, status.Autonomy.GlobalPaused = state.Phase == owner.Locked, state.Stopped, state.Paused
	if c.signer.Show != nil {
		status.ControlPageReadiness, status.DiagnosticCodes = api.Ready, []string{"control-page-ready"}
	}
	s, problem := c.signer.unlocked()
	switch {
	case problem == nil:
		if err := s.addStatus(&status, c); err != nil {
			return status, err
		}
	case state.Phase == owner.NoWallet:
		status.NextAction = api.OpenPanelNext(api.WalletSetupRequired, sentence(fault.From(problem)))
		status.DiagnosticCodes = append(status.DiagnosticCodes, api.WalletSetupRequired)
	default:
		status.NextAction = api.OpenPanelNext(api.ControlPanelRequired, sentence(fault.From(problem)))
		status.DiagnosticCodes = append(status.DiagnosticCodes, "wallet-"+string(state.Phase))
	}
	if problem != nil {
		s = nil
	}
	addAssets(ctx, &status, s, args.RequiredAssets)
	if c.otherVersion {
		status.NextAction = api.NextAction{Reason: "signer-restart-required", Message: sentence(errOtherVersion)}
		status.DiagnosticCodes = append(status.DiagnosticCodes, status.NextAction.Reason)
	}
	return status, nil
}

// addStatus fills in what an unlocked signer knows, for one agent.
func (s *session) addStatus(status *api.Status, c caller) error {
	status.Mode, status.SignerReadiness, status.NextAction = "read-write", api.PrivacyOnboardingRequired, api.NextAction{Reason: api.Ready}
	status.DiagnosticCodes = append(status.DiagnosticCodes, "agent-wallet-ready")
	if status.AESConfigured = !s.private.Key().IsZero(); status.AESConfigured {
		status.SignerReadiness, status.PrivacyReadiness, status.PrivateTransactions = api.Ready, api.Ready, api.Ready
	} else {
		status.NextAction.Message = "Public assets can be traded now. For private ones the owner must enable private trading."
	}
	pending := &status.PendingOperations
	for _, op := range s.runner.Live() {
		if op.Agent != c.name {
			continue
		}
		if pending.Count++; pending.Count <= maxListedOperations {
			pending.OperationIDs = append(pending.OperationIDs, op.ID)
		}
	}
	switch {
	case pending.Count > 0:
		status.NextAction = api.NextAction{Tool: new(api.GetOperation.Name), Reason: "pending-operation"}
		status.NextAction.Arguments.OperationID = pending.OperationIDs[0]
	case status.Stopped:
		status.NextAction = api.OpenPanelNext(api.ControlPanelRequired, sentence(errStopped))
	}
	if status.Stopped {
		status.Mode = "read-only"
	}
	return s.store.View(func(tx *store.Tx) error {
		_, allowed, err := allowedAgents.Get(tx, c.name)
		if err != nil {
			return err
		}
		status.Agent = &api.AgentStatus{Allowed: allowed}
		policies, err := policy.Current(tx, c.name, s.Now())
		for _, p := range policies {
			summarise(&status.Autonomy, p)
		}
		return err
	})
}

func summarise(summary *api.AutonomySummary, p policy.Policy) {
	summary.Mode, summary.State = "bounded", string(policy.Paused)
	if p.Terms.Full {
		summary.Mode = "full"
	}
	if p.State == policy.Active && !summary.GlobalPaused {
		summary.State = string(policy.Active)
		summary.ActivePolicyCount++
	}
}

// addAssets says whether each named token is ready. s is nil while the wallet is not unlocked.
func addAssets(ctx context.Context, status *api.Status, s *session, names []string) {
	var tokens []*manifest.Asset
	var rows []int
	for _, name := range names {
		row := api.AssetReadiness{Asset: owner.Plain(name, common.AddressLength*2+2), Status: api.Unavailable}
		switch asset, err := manifest.ResolveAsset("requiredAssets", name); {
		case err != nil || !asset.IsPrivate() || !asset.Tradable():
			row.Status = "unsupported"
		case status.Wallet == nil:
			row.Status = api.WalletSetupRequired
		case s == nil:
		case !status.AESConfigured:
			row.Status, status.NextAction = api.PrivacyOnboardingRequired, api.OpenPanelNext(api.PrivacyOnboardingRequired, "")
		default:
			tokens, rows = append(tokens, asset), append(rows, len(status.RequiredAssets))
		}
		status.RequiredAssets = append(status.RequiredAssets, row)
	}
	if len(tokens) == 0 {
		return
	}
	needed, err := s.needSetup(ctx, tokens)
	if err != nil {
		return // They stay unavailable.
	}
	for i, row := range rows {
		status.RequiredAssets[row].Status = api.Ready
		if needed[i] {
			status.RequiredAssets[row].Status, status.NextAction = api.TokenSetupRequired, api.OpenPanelNext(api.TokenSetupRequired, "")
		}
	}
}

func (c caller) openPanel(context.Context, api.NoArguments) (api.Panel, error) {
	state := c.signer.State()
	panel := api.NoPanel("This signer has no desktop; its owner answers in its terminal.")
	if c.signer.Show != nil {
		c.signer.Show()
		panel = api.Panel{Opened: true, Ready: true}
	}
	panel.ActivePrompt = state.Waiting > 0
	return panel, nil
}

func (s *Signer) overview() api.Overview {
	state := s.State()
	overview := api.Overview{
		Version: version.Number, Network: state.Network, Simulated: state.Simulated, Wallet: walletOf(state), Mode: string(state.Mode()),
		Problem: state.Problem, Paused: state.Paused, Stopped: state.Stopped, PrivacyReady: state.PrivacyReady, Waiting: state.Waiting,
		Agents: []string{}, Policies: []api.PolicyOverview{},
	}
	if session, err := s.unlocked(); err == nil {
		overview.Unfinished = len(session.runner.Live())
	}
	for _, agent := range state.Agents {
		if agent.Connected {
			overview.Agents = append(overview.Agents, agent.Name)
		}
	}
	for _, p := range state.Policies {
		overview.Policies = append(overview.Policies, api.PolicyOverview{Agent: p.Agent, Summary: p.Summary, ExpiresAt: p.ExpiresAt})
	}
	return overview
}

// Diagnostics implements owner.Controls. It names neither the wallet nor an agent.
func (s *Signer) Diagnostics(ctx context.Context) string {
	state := s.State()
	lines := []string{
		fmt.Sprintf("ChainWhisper %s on %s/%s", version.Number, runtime.GOOS, runtime.GOARCH),
		fmt.Sprintf("network: %s, manifest %s", state.Network, s.Network.Manifest.Hash()),
		fmt.Sprintf("phase: %s, mode: %s", state.Phase, state.Mode()),
		fmt.Sprintf("keychain: %t, passphrase: %t, private trading: %t", state.InKeychain, state.HasPassphrase, state.PrivacyReady),
		fmt.Sprintf("agents: %d, policies: %d, waiting: %d, needing attention: %d", len(state.Agents), len(state.Policies), state.Waiting, len(state.Attention)),
	}
	session, err := s.unlocked()
	if err != nil {
		return strings.Join(append(lines, "signer: "+string(fault.From(err).Code)), "\n")
	}
	host := "the owner's own"
	if parsed, err := url.Parse(state.Settings.RPCURL); err == nil && state.Settings.RPCURL == s.Network.Manifest.RPCURL {
		host = parsed.Host
	}
	lines = append(lines, fmt.Sprintf("node: %s, %d calls a batch", host, session.node.BatchLimit()))
	for _, problem := range session.prices.Snapshot(ctx).Problems {
		lines = append(lines, "price feed: "+problem.String())
	}
	for _, op := range session.runner.Live() {
		lines = append(lines, fmt.Sprintf("operation: %s, %d of %d transactions signed", op.Status, len(op.Transactions), op.Steps()))
	}
	return strings.Join(lines, "\n")
}
