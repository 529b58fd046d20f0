package api

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/tool"
)

// SignerStatus reports readiness.
var SignerStatus = tool.Def[StatusArgs, Status]{
	Name: "chainwhisper_signer_status",
	Description: "Returns the wallet, whether the signer can sign, your unfinished operations and the next step. " +
		"Use it first, and after a CONFIGURATION_REQUIRED refusal. For balances use chainwhisper_balances.",
	Hints: tool.Hints{ReadOnly: true, Idempotent: true},
	Shape: tool.Signer,
}

// OpenControlPanel shows the app's window.
var OpenControlPanel = tool.Def[NoArguments, Panel]{
	Name: "chainwhisper_open_control_panel",
	Description: "Shows the ChainWhisper app to the owner and returns whether it opened. Use it when the owner must " +
		"set up or unlock the wallet, enable private trading or resume. It approves nothing.",
	Hints: tool.Hints{ReadOnly: true, Idempotent: true},
	Shape: tool.Signer,
}

// StatusArgs are the arguments of SignerStatus.
type StatusArgs struct {
	RequiredAssets []string `json:"requiredAssets" max:"16" desc:"Private tokens, by symbol or address, whose readiness you want to know."`
}

// Status is the result of SignerStatus.
type Status struct {
	Version              string            `json:"version"`
	Network              Network           `json:"network"`
	ChainID              uint64            `json:"chainId"`
	Wallet               *common.Address   `json:"wallet"`
	Configured           bool              `json:"configured"`
	AESConfigured        bool              `json:"aesConfigured"`
	PairingConfigured    bool              `json:"pairingConfigured"`
	Mode                 string            `json:"mode"`
	Confirmation         string            `json:"confirmation"`
	WalletSetup          string            `json:"walletSetup"`
	PrivateTransactions  string            `json:"privateTransactions"`
	SignerReadiness      string            `json:"signerReadiness"`
	PrivacyReadiness     string            `json:"privacyReadiness"`
	ControlPageReadiness string            `json:"controlPageReadiness"`
	Locked               bool              `json:"locked"`
	Stopped              bool              `json:"stopped"`
	Agent                *AgentStatus      `json:"agent,omitempty"`
	Autonomy             AutonomySummary   `json:"autonomy"`
	RequiredAssets       []AssetReadiness  `json:"requiredAssets"`
	PendingOperations    PendingOperations `json:"pendingOperations"`
	NextAction           NextAction        `json:"nextAction"`
	DiagnosticCodes      []string          `json:"diagnosticCodes"`
}

// Network names the chain.
type Network struct {
	Name    string `json:"name"`
	ChainID uint64 `json:"chainId"`
}

// AgentStatus says whether the owner has allowed the caller. If not, its first request asks.
type AgentStatus struct {
	Allowed bool `json:"allowed"`
}

// AutonomySummary describes the caller's newest policy that has not ended.
type AutonomySummary struct {
	Mode              string `json:"mode"`
	State             string `json:"state"`
	ActivePolicyCount int    `json:"activePolicyCount"`
	GlobalPaused      bool   `json:"globalPaused"`
}

// AssetReadiness says whether a private token can be traded.
type AssetReadiness struct {
	Asset  string `json:"asset"`
	Status string `json:"status"`
}

// PendingOperations lists up to 20 of the caller's unfinished operations.
type PendingOperations struct {
	Count        int      `json:"count"`
	OperationIDs []string `json:"operationIds"`
}

// NextAction is the call to make next, if any, and why.
type NextAction struct {
	Tool      *string `json:"tool"`
	Arguments struct {
		OperationID string `json:"operationId,omitempty"`
	} `json:"arguments"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// The values that several fields of Status share.
const (
	Ready                     = "ready"
	WalletSetupRequired       = "wallet-setup-required"
	PrivacyOnboardingRequired = "privacy-onboarding-required"
	TokenSetupRequired        = "private-token-setup-required"
	OnboardingRequired        = "onboarding-required"
	ConfirmationUnavailable   = "confirmation-unavailable"
	ControlPanelRequired      = "control-panel-required"
	Unavailable               = "unavailable"
)

// NewStatus returns the status of a signer that can do nothing yet, for its caller to improve on.
func NewStatus(m *manifest.Manifest, wallet *common.Address) Status {
	s := Status{
		Version: "cw.signer-status/2", Network: Network{m.Name, m.ChainID}, ChainID: m.ChainID, Wallet: wallet,
		Mode: "configuration-required", Confirmation: "unsupported", ControlPageReadiness: Unavailable,
		WalletSetup: "required", SignerReadiness: WalletSetupRequired,
		PrivateTransactions: OnboardingRequired, PrivacyReadiness: WalletSetupRequired,
		Autonomy: AutonomySummary{Mode: "manual", State: "inactive"},
	}
	if wallet != nil {
		s.Configured, s.Mode, s.WalletSetup = true, "read-only", Ready
		s.SignerReadiness, s.PrivacyReadiness = ConfirmationUnavailable, OnboardingRequired
	}
	return s
}

// OpenPanelNext is the next action when only the owner can help.
func OpenPanelNext(reason, message string) NextAction {
	return NextAction{Tool: new(OpenControlPanel.Name), Reason: reason, Message: message}
}

// Panel is the result of OpenControlPanel.
type Panel struct {
	Opened       bool   `json:"opened"`
	Ready        bool   `json:"ready"`
	ActivePrompt bool   `json:"activePrompt"`
	Reason       string `json:"reason,omitempty"`
	Message      string `json:"message,omitempty"`
}

// NoPanel is the result where there is no window to show.
func NoPanel(message string) Panel { return Panel{Reason: "server-unavailable", Message: message} }
