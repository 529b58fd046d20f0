package fault

// Planner codes.
const (
	InvalidInput Code = "invalid_input"
	NotFound     Code = "not_found"
	Unsupported  Code = "unsupported"
	Provider     Code = "provider_error"
	Internal     Code = "internal_error"
)

// Codes of a plan that the signer will not take.
const (
	EnvelopeInvalid  Code = "ENVELOPE_INVALID"
	EnvelopeTampered Code = "ENVELOPE_TAMPERED"
	EnvelopeExpired  Code = "ENVELOPE_EXPIRED"
	PairingFailed    Code = "PAIRING_FAILED"
	WalletMismatch   Code = "WALLET_MISMATCH"
)

// Codes of a chain that is no longer what was planned or authorised.
const (
	RegistryChanged   Code = "REGISTRY_CHANGED"
	StaleState        Code = "STALE_STATE"
	FeeChanged        Code = "FEE_CHANGED"
	ReprepareRequired Code = "OPERATION_REPREPARE_REQUIRED"
	ExactAllowance    Code = "EXACT_ALLOWANCE_REQUIRED"
)

// Codes of something that only the owner can supply.
const (
	ConfigurationRequired     Code = "CONFIGURATION_REQUIRED"
	ControlPanelRequired      Code = "CONTROL_PANEL_OPEN_REQUIRED"
	PrivacySetupRequired      Code = "PRIVACY_SETUP_REQUIRED"
	PrivateTokenSetupRequired Code = "PRIVATE_TOKEN_SETUP_REQUIRED"
	PrivateInputUnavailable   Code = "PRIVATE_INPUT_UNAVAILABLE"
	ConfirmationDeclined      Code = "CONFIRMATION_DECLINED"
	ConfirmationTimeout       Code = "CONFIRMATION_TIMEOUT"
	AgentNotAllowed           Code = "AGENT_NOT_ALLOWED"
	Stopped                   Code = "SIGNER_STOPPED"
)

// Codes of a write that went wrong.
const (
	SimulationReverted    Code = "SIMULATION_REVERTED"
	SimulationGasExceeded Code = "SIMULATION_GAS_CAP_EXCEEDED"
	SimulationFeeRejected Code = "SIMULATION_FEE_POLICY_REJECTED"
	TransactionReverted   Code = "TRANSACTION_REVERTED"
	TransactionFailed     Code = "TRANSACTION_FAILED"
	ResultUnread          Code = "ORDER_RESULT_RECONCILIATION_REQUIRED"
	WriteUnavailable      Code = "WRITE_UNAVAILABLE"
	UnsafeMessage         Code = "UNSAFE_MESSAGE"
)

// Codes about the signer's own state.
const (
	OperationNotFound   Code = "OPERATION_NOT_FOUND"
	OperationInProgress Code = "OPERATION_IN_PROGRESS"
	OperationDiscarded  Code = "OPERATION_DISCARDED"
	UnsupportedTool     Code = "UNSUPPORTED_TOOL"
	AlreadyRunning      Code = "SIGNER_ALREADY_RUNNING"
	RestartRequired     Code = "SIGNER_RESTART_REQUIRED"
	StoreTampered       Code = "STORE_TAMPERED"
)

// DenialPrefix turns the code of a policy's denial into an operation's error code.
const DenialPrefix = "AUTONOMY_"
