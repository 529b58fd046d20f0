package api

import (
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/policy/proposal"
)

// ExecuteAction runs a plan.
var ExecuteAction = tool.Def[ExecuteArgs, Operation]{
	Name: "chainwhisper_execute_action",
	Description: "Runs a plan from a chainwhisper_prepare_* tool, once the owner confirms it or the named policy allows it. " +
		"Returns the operation; when completed, what was really paid and received. Repeating it never trades twice. " +
		"If nextPollingIntervalMs is set, go on with chainwhisper_get_operation; do not prepare again.",
	Hints: tool.Hints{Destructive: true, Idempotent: true, OpenWorld: true},
	Shape: tool.Signer,
}

// GetOperation polls.
var GetOperation = tool.Def[GetOperationArgs, *Operation]{
	Name: "chainwhisper_get_operation",
	Description: "Returns one of your operations as it stands, or null if it is unknown. Use it with waitMs after " +
		"chainwhisper_execute_action or chainwhisper_send_order_message. For past trades use chainwhisper_history.",
	Hints: tool.Hints{ReadOnly: true, Idempotent: true},
	Shape: tool.Signer,
}

// GetReceipt returns an audit record.
var GetReceipt = tool.Def[ReceiptArgs, Receipt]{
	Name: "chainwhisper_get_receipt",
	Description: "Returns the signed receipt of one of your finished operations, for chainwhisper_verify_receipt. " +
		"For the status and amounts alone use chainwhisper_get_operation.",
	Hints: tool.Hints{ReadOnly: true, Idempotent: true},
	Shape: tool.Signer,
}

// ExecuteArgs are the arguments of ExecuteAction.
type ExecuteArgs struct {
	OperationID string             `json:"operationId" desc:"The plan's envelope.operationId. This alone is enough."`
	Envelope    *envelope.Envelope `json:"envelope" desc:"The whole envelope, instead of operationId."`
	PolicyID    string             `json:"policyId" max:"128" desc:"Let this policy decide instead of the owner. A denial is final."`
	DryRun      bool               `json:"dryRun" desc:"Only give the verdict: nothing is signed, reserved or used up."`
	WaitMs      Wait               `json:"waitMs" min:"0" default:"30000" desc:"How long to wait for the end, up to 40000. 0 returns at once."`
}

// GetOperationArgs are the arguments of GetOperation.
type GetOperationArgs struct {
	OperationID string `json:"operationId" required:"true" desc:"The operation's id."`
	WaitMs      Wait   `json:"waitMs" min:"0" desc:"How long to wait for the end, up to 40000."`
}

// ReceiptArgs are the arguments of GetReceipt.
type ReceiptArgs struct {
	OperationID string `json:"operationId" required:"true" desc:"The finished operation's id."`
}

// Receipt is the result of GetReceipt.
type Receipt struct {
	Receipt json.RawMessage `json:"receipt"`
}

// Operation is an operation as an agent sees it. It holds no confidential amount.
type Operation struct {
	Version               string        `json:"version"`
	OperationID           string        `json:"operationId"`
	OperationHash         common.Hash   `json:"operationHash"`
	Status                string        `json:"status"`
	Summary               string        `json:"summary"`
	TransactionHashes     []common.Hash `json:"transactionHashes"`
	TransactionLinks      []string      `json:"transactionLinks"`
	UserActionRequired    bool          `json:"userActionRequired"`
	NextPollingIntervalMs *int          `json:"nextPollingIntervalMs"`

	// Delay says why its transactions are not being mined.
	Delay            string            `json:"delay,omitempty"`
	ErrorCode        fault.Code        `json:"errorCode,omitempty"`
	Error            *Problem          `json:"error,omitempty"`
	SetupRequirement *SetupRequirement `json:"setupRequirement,omitempty"`
	Notes            []string          `json:"notes,omitempty"`
	Result           *Result           `json:"result,omitempty"`
	// Parts says which parts of a batch ran.
	Parts []Result `json:"parts,omitempty"`
	// Verdict answers a dry run.
	Verdict *Verdict `json:"verdict,omitempty"`
	// MessageID is the chain's number for a message that was sent.
	MessageID string `json:"messageId,omitempty"`
}

// Problem is why an operation did not complete, and for a denial which limit it met.
type Problem struct {
	fault.Error
	fault.Limit
}

// SetupRequirement is what the owner must set up.
type SetupRequirement struct {
	Kind   string   `json:"kind"`
	Assets []string `json:"assets"`
}

// Result is what an operation, or one part of a batch, really did.
type Result struct {
	Action string `json:"action"`
	// Status is completed; for a part also failed or skipped.
	Status        string             `json:"status"`
	CanonicalType *order.Description `json:"canonicalType,omitempty"`
	// Target is the order that was acted on, and Order the one that was opened.
	Target order.ID          `json:"target,omitzero"`
	Order  *OpenedOrder      `json:"order,omitempty"`
	Paid   []action.Redacted `json:"paid,omitempty"`
	// Received is what was bought, and Returned what came back from the wallet's own orders.
	Received []action.Redacted `json:"received,omitempty"`
	Returned []action.Redacted `json:"returned,omitempty"`
	Fees     *Fees             `json:"fees,omitempty"`
	Error    *fault.Error      `json:"error,omitempty"`
}

// OpenedOrder names a new order. Its link never holds a secret.
type OpenedOrder struct {
	Handle           order.ID `json:"handle"`
	Status           string   `json:"status"`
	ShareableAppLink string   `json:"shareableAppLink"`
}

// Fees are in whole COTI.
type Fees struct {
	Asset    string `json:"asset"`
	Network  string `json:"network"`
	Protocol string `json:"protocol"`
}

// Verdict is what would happen to a plan now.
type Verdict struct {
	// Allowed is whether the policy would sign; without one, whether the owner would be asked.
	Allowed   bool   `json:"allowed"`
	DecidedBy string `json:"decidedBy"`
	proposal.Verdict
}
