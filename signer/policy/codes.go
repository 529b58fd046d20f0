package policy

import (
	"errors"
	"strings"

	"chainwhisper/runtime/fault"
)

// Codes that refuse a proposal or a change to a policy.
const (
	WalletMismatch              = fault.WalletMismatch
	ChainMismatch    fault.Code = "CHAIN_MISMATCH"
	ManifestMismatch fault.Code = "MANIFEST_MISMATCH"
	InvalidProposal  fault.Code = "INVALID_PROPOSAL"
	// ApprovalDeclined is for the caller, when the owner says no or does not answer.
	ApprovalDeclined fault.Code = "LOCAL_APPROVAL_DECLINED"
	EditBroadened    fault.Code = "LOCAL_EDIT_BROADENED_POLICY"
	LimitNotLower    fault.Code = "LIMIT_NOT_LOWER"
	PoliciesChanged  fault.Code = "POLICY_SET_CHANGED"
)

// Codes that refuse any use of a policy, in the order tested.
const (
	InvalidExposure   fault.Code = "INVALID_EXPOSURE"
	BindingMismatch   fault.Code = "OPERATION_BINDING_MISMATCH"
	AlreadyReserved   fault.Code = "OPERATION_ALREADY_RESERVED"
	NotFound          fault.Code = "POLICY_NOT_FOUND"
	GlobalPaused      fault.Code = "GLOBAL_PAUSED"
	PolicyRevoked     fault.Code = "POLICY_REVOKED"
	PolicyExpired     fault.Code = "POLICY_EXPIRED"
	PolicyPaused      fault.Code = "POLICY_PAUSED"
	NotStarted        fault.Code = "POLICY_NOT_STARTED"
	PrivateNotAllowed fault.Code = "PRIVATE_AMOUNT_DISCLOSURE_NOT_ALLOWED"
)

// Codes of an action outside a policy's scope, in the order tested.
const (
	ExposureIncomplete     fault.Code = "ECONOMIC_EXPOSURE_INCOMPLETE"
	ActionNotAllowed       fault.Code = "ACTION_NOT_ALLOWED"
	AssetNotAllowed        fault.Code = "ASSET_NOT_ALLOWED"
	PairNotAllowed         fault.Code = "PAIR_NOT_ALLOWED"
	OrderTypeNotAllowed    fault.Code = "ORDER_TYPE_NOT_ALLOWED"
	CounterpartyNotAllowed fault.Code = "COUNTERPARTY_NOT_ALLOWED"
	BridgeNotAllowed       fault.Code = "BRIDGE_NOT_ALLOWED"
	MessagingNotAllowed    fault.Code = "MESSAGING_NOT_ALLOWED"
	PricesCrossed          fault.Code = "PRICES_CROSSED"
	OutlivesPolicy         fault.Code = "ORDER_OUTLIVES_POLICY"
	LikelyRepeat           fault.Code = "LIKELY_REPEAT"
)

// Codes of a limit, in the order tested.
const (
	PerActionSpendExceeded        fault.Code = "PER_ACTION_SPEND_EXCEEDED"
	NativeValueExceeded           fault.Code = "NATIVE_VALUE_EXCEEDED"
	NetworkFeeExceeded            fault.Code = "NETWORK_FEE_EXCEEDED"
	PriceOutOfRange               fault.Code = "PRICE_OUT_OF_RANGE"
	NoReferencePrice              fault.Code = "REFERENCE_PRICE_UNAVAILABLE"
	CumulativeSpendExceeded       fault.Code = "CUMULATIVE_SPEND_EXCEEDED"
	CumulativeNativeValueExceeded fault.Code = "CUMULATIVE_NATIVE_VALUE_EXCEEDED"
	CumulativeNetworkFeeExceeded  fault.Code = "CUMULATIVE_NETWORK_FEE_EXCEEDED"
	ActionLimitExceeded           fault.Code = "ACTION_LIMIT_EXCEEDED"
	DailySpendExceeded            fault.Code = "DAILY_SPEND_EXCEEDED"
	DailyLossExceeded             fault.Code = "DAILY_LOSS_EXCEEDED"
	OpenOrderLimitExceeded        fault.Code = "OPEN_ORDER_LIMIT_EXCEEDED"
	RateLimitExceeded             fault.Code = "RATE_LIMIT_EXCEEDED"
	// PrivateLimitExceeded stands for any limit that an amount hidden from the agent breaks.
	PrivateLimitExceeded fault.Code = "PRIVATE_LIMIT_EXCEEDED"
)

// Codes of a reservation that is not as the caller thinks.
const (
	ReservationNotFound     fault.Code = "RESERVATION_NOT_FOUND"
	ReservationStateInvalid fault.Code = "RESERVATION_STATE_INVALID"
)

// Denied marks an error as a policy's denial of an operation, keeping its details.
func Denied(err error) error {
	f, coded := errors.AsType[*fault.Error](err)
	if !coded {
		return err
	}
	return f.Recoded(fault.DenialPrefix + f.Code).Because(err)
}

// IsDenial reports whether err came from Denied.
func IsDenial(err error) bool {
	return strings.HasPrefix(string(fault.From(err).Code), fault.DenialPrefix)
}

const askAgain = "Ask for a new policy with chainwhisper_request_autonomy."

func (p Policy) deny(code fault.Code, format string, args ...any) *fault.Denial {
	return &fault.Denial{Fault: fault.New(code, format, args...).Then(nextStep(code)), PolicyID: p.ID}
}

func nextStep(code fault.Code) string {
	const manual = " plan it again and leave out policyId, for the owner to review it."
	switch code {
	case GlobalPaused, PolicyPaused:
		return "Ask the owner to resume autonomy in the ChainWhisper app."
	case PolicyRevoked, PolicyExpired, WalletMismatch, ChainMismatch, ManifestMismatch, LimitNotLower:
		return askAgain
	case NotStarted, RateLimitExceeded, NoReferencePrice:
		return "Plan it again later, or" + manual
	case LikelyRepeat:
		return "Wait for the first operation with chainwhisper_get_operation."
	case OpenOrderLimitExceeded:
		return "Cancel an order first."
	}
	return "Keep within what chainwhisper_autonomy_status shows, or" + manual
}
