package agents

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/api"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/grant"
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
	c.awaitStart(ctx)
	state := c.signer.State()
	status := api.NewStatus(c.signer.Network.Manifest, walletOf(state))
	status.Confirmation, status.PairingConfigured = "available", true
	status.Locked, status.Stopped, status.Autonomy.GlobalPaused = state.Phase == owner.Locked, state.Stopped, state.Paused
	if c.signer.Show != nil {
		status.ControlPageReadiness, status.DiagnosticCodes = api.Ready, []string{"control-page-ready"}
	}
	a, problem := c.signer.Unlocked()
	switch {
	case problem == nil:
		if err := c.addStatus(&status, a); err != nil {
			return status, err
		}
	case state.Phase == owner.NoWallet:
		status.NextAction = api.OpenPanelNext(api.WalletSetupRequired, owner.Advice(fault.From(problem)))
		status.DiagnosticCodes = append(status.DiagnosticCodes, api.WalletSetupRequired)
	default:
		status.NextAction = api.OpenPanelNext(api.ControlPanelRequired, owner.Advice(fault.From(problem)))
		status.DiagnosticCodes = append(status.DiagnosticCodes, "wallet-"+string(state.Phase))
	}
	if problem != nil {
		a = nil
	}
	addAssets(ctx, &status, a, args.RequiredAssets)
	if c.otherVersion {
		status.NextAction = api.NextAction{Reason: "signer-restart-required", Message: owner.Advice(errOtherVersion)}
		status.DiagnosticCodes = append(status.DiagnosticCodes, status.NextAction.Reason)
	}
	return status, nil
}

// addStatus fills in what an unlocked signer knows, for one agent.
func (c caller) addStatus(status *api.Status, a *authority.Authority) error {
	status.Mode, status.SignerReadiness, status.NextAction = "read-write", api.PrivacyOnboardingRequired, api.NextAction{Reason: api.Ready}
	status.DiagnosticCodes = append(status.DiagnosticCodes, "agent-wallet-ready")
	if status.AESConfigured = !a.Private.Key().IsZero(); status.AESConfigured {
		status.SignerReadiness, status.PrivacyReadiness, status.PrivateTransactions = api.Ready, api.Ready, api.Ready
	} else {
		status.NextAction.Message = "Public assets can be traded now. For private ones the owner must enable private trading."
	}
	pending := &status.PendingOperations
	for _, op := range a.Runner.Live() {
		if !op.By.Is(c.name) {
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
		status.NextAction = api.OpenPanelNext(api.ControlPanelRequired, owner.Advice(grant.ErrStopped))
	}
	if status.Stopped {
		status.Mode = "read-only"
	}
	return a.Store.View(func(tx *store.Tx) error {
		status.Agent = &api.AgentStatus{Allowed: grant.CheckAllowed(tx, c.name) == nil}
		policies, err := policy.CurrentOf(tx, c.name, a.Now())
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

// addAssets says whether each named token is ready. a is nil while the wallet is not unlocked.
func addAssets(ctx context.Context, status *api.Status, a *authority.Authority, names []string) {
	var tokens []*manifest.Asset
	var rows []int
	for _, name := range names {
		row := api.AssetReadiness{Asset: owner.Plain(name, common.AddressLength*2+2), Status: api.Unavailable}
		switch asset, err := manifest.ResolveAsset("requiredAssets", name); {
		case err != nil || !asset.IsPrivate() || !asset.Tradable():
			row.Status = "unsupported"
		case status.Wallet == nil:
			row.Status = api.WalletSetupRequired
		case a == nil:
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
	needed, err := a.NeedSetup(ctx, tokens)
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

func (c caller) overview() api.Overview {
	state := c.signer.State()
	overview := api.Overview{
		Version: version.Number, Network: state.Network, Simulated: state.Simulated, Wallet: walletOf(state), Mode: string(state.Mode()),
		Problem: state.Problem, Paused: state.Paused, Stopped: state.Stopped, PrivacyReady: state.PrivacyReady, Waiting: state.Waiting,
		Agents: []string{}, Policies: []api.PolicyOverview{},
	}
	if a, err := c.signer.Unlocked(); err == nil {
		overview.Unfinished = len(a.Runner.Live())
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
