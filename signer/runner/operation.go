package runner

import (
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
)

// Status is where an operation stands.
type Status string

// The statuses of an operation that is under way.
const (
	Queued            Status = "queued"
	NeedsConfirmation Status = "needs_confirmation"
	Signing           Status = "signing"
	Broadcasting      Status = "broadcasting"
	Confirming        Status = "confirming"
	Uncertain         Status = "uncertain"
)

// The statuses of one that has ended. Only NeedsPrivateInput can be submitted again.
const (
	Completed         Status = "completed"
	Declined          Status = "declined"
	Failed            Status = "failed"
	NeedsReprepare    Status = "needs_reprepare"
	NeedsSetup        Status = "needs_setup"
	NeedsPrivateInput Status = "needs_private_input"
)

// Operation is one request to write, from its arrival to its end.
type Operation struct {
	ID   string      `json:"id"`
	Hash common.Hash `json:"hash"`
	// Seq orders operations by arrival.
	Seq uint64 `json:"seq"`
	// Agent is "" for what the owner started.
	Agent    string `json:"agent,omitempty"`
	PolicyID string `json:"policyId,omitempty"`
	// Safeguard marks the pausing of a policy's orders, which the owner approved with that policy.
	Safeguard bool `json:"safeguard,omitempty"`
	// Summary is our own title for it, without amounts.
	Summary string          `json:"summary"`
	Intents []action.Intent `json:"intents"`
	// Preview is what the owner reads of a message that is to be sent.
	Preview string `json:"preview,omitempty"`

	PlannedAt time.Time `json:"plannedAt"`
	// Deadline is when it may no longer be signed for.
	Deadline   time.Time `json:"deadline"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`

	Status Status       `json:"status"`
	Fault  *fault.Error `json:"fault,omitempty"`
	// Detail is what the agent should know of a Fault beyond its words.
	Detail Detail `json:"detail,omitzero"`
	// Notes tell the agent what the signer changed or noticed.
	Notes []string `json:"notes,omitempty"`

	Authorisation *Authorisation `json:"authorisation,omitempty"`
	Transactions  []Transaction  `json:"transactions,omitempty"`
	// Results has one entry for each part that has been dealt with.
	Results []Result `json:"results,omitempty"`
}

// Detail is the limit that denied an operation, or the tokens that need setting up.
type Detail struct {
	Limit  string   `json:"limit,omitempty"`
	Asked  string   `json:"asked,omitempty"`
	Left   string   `json:"left,omitempty"`
	Assets []string `json:"assets,omitempty"`
}

// Authorisation is exactly what the owner or a policy allowed. It is never derived again.
type Authorisation struct {
	At    time.Time     `json:"at"`
	Facts *action.Facts `json:"facts,omitempty"`
	Parts []action.Part `json:"parts"`
	// BuiltAt is the moment for which the recipes made Parts of Facts.
	BuiltAt time.Time `json:"builtAt,omitzero"`
	// GasPrice is the most that any step may pay for a unit of gas.
	GasPrice *big.Int `json:"gasPrice"`
	// Quotes are the reference prices of the moment.
	Quotes []price.Quote `json:"quotes,omitempty"`
}

// with returns a copy that has the step as it was signed: a Portal call carries a fresh quote.
func (a Authorisation) with(part, step int, signed action.Step) *Authorisation {
	a.Parts = slices.Clone(a.Parts)
	a.Parts[part].Steps = slices.Clone(a.Parts[part].Steps)
	a.Parts[part].Steps[step] = signed
	return &a
}

// Transaction is one step at its nonce.
type Transaction struct {
	Part  int    `json:"part"`
	Step  int    `json:"step"`
	Nonce uint64 `json:"nonce"`
	// Attempts has one entry, unless the owner sped the transaction up or cancelled it.
	Attempts []Attempt `json:"attempts"`
	Mined    *Mined    `json:"mined,omitempty"`
	// Lost is set when another transaction took the nonce.
	Lost bool `json:"lost,omitempty"`
}

// Attempt is signed bytes.
type Attempt struct {
	Hash     common.Hash   `json:"hash"`
	Raw      hexutil.Bytes `json:"raw,omitempty"`
	GasPrice *big.Int      `json:"gasPrice"`
	// Cancels marks an empty transfer to the wallet itself.
	Cancels bool `json:"cancels,omitempty"`
}

// Mined is the attempt that reached a block.
type Mined struct {
	Hash    common.Hash `json:"hash"`
	Block   uint64      `json:"block"`
	GasUsed uint64      `json:"gasUsed"`
	// Cost is the gas paid, in wei.
	Cost *big.Int `json:"cost"`
	// Done is false if the step reverted or was cancelled.
	Done bool `json:"done"`
	// Receipt is not stored.
	Receipt *node.Receipt `json:"-"`
}

// Result is how one part ended: with an outcome, with a fault, or skipped with neither.
type Result struct {
	Outcome *action.Outcome `json:"outcome,omitempty"`
	Fault   *fault.Error    `json:"fault,omitempty"`
}

// Ended reports whether nothing more will happen to the operation.
func (op *Operation) Ended() bool { return !op.FinishedAt.IsZero() }

// Parts returns the authorised parts, if any.
func (op *Operation) Parts() []action.Part {
	if op.Authorisation == nil {
		return nil
	}
	return op.Authorisation.Parts
}

// Pending returns the transaction that may yet be mined, or nil.
func (op *Operation) Pending() *Transaction {
	if n := len(op.Transactions); n > 0 && op.Transactions[n-1].Mined == nil && !op.Transactions[n-1].Lost {
		return &op.Transactions[n-1]
	}
	return nil
}

// Hash returns the mined attempt's hash, or else the newest attempt's.
func (t Transaction) Hash() common.Hash {
	if t.Mined != nil {
		return t.Mined.Hash
	}
	return t.Newest().Hash
}

// Newest returns the last attempt.
func (t Transaction) Newest() Attempt { return t.Attempts[len(t.Attempts)-1] }

// GasCost returns the gas paid so far, in wei.
func (op *Operation) GasCost() *big.Int {
	total := new(big.Int)
	for _, t := range op.Transactions {
		if t.Mined != nil {
			total.Add(total, t.Mined.Cost)
		}
	}
	return total
}

// Steps counts the authorised transactions.
func (op *Operation) Steps() (total int) {
	for _, part := range op.Parts() {
		total += len(part.Steps)
	}
	return total
}

// snapshot returns a copy that the worker's later changes do not reach.
func (op *Operation) snapshot() *Operation {
	c := *op
	c.Transactions, c.Results = slices.Clone(op.Transactions), slices.Clone(op.Results)
	return &c
}

// trimmed returns what is kept of an ended operation: no calldata, signed bytes or secret.
func (op *Operation) trimmed() *Operation {
	c := op.snapshot()
	if op.Authorisation != nil {
		c.Authorisation = &Authorisation{At: op.Authorisation.At, GasPrice: op.Authorisation.GasPrice}
	}
	for _, part := range op.Parts() {
		kept := action.Part{Intent: part.Intent.Redacted(), Effects: part.Effects, Steps: slices.Clone(part.Steps)}
		for i := range kept.Steps {
			kept.Steps[i].Data = nil
		}
		c.Authorisation.Parts = append(c.Authorisation.Parts, kept)
	}
	for i, t := range c.Transactions {
		c.Transactions[i].Attempts = nil
		for _, attempt := range t.Attempts {
			attempt.Raw = nil
			c.Transactions[i].Attempts = append(c.Transactions[i].Attempts, attempt)
		}
	}
	if c.Status != NeedsPrivateInput {
		c.Intents, c.Preview = nil, ""
	}
	return c
}

// endings maps the code that ended an operation to its status. Any other code is Failed.
var endings = map[fault.Code]Status{
	fault.ConfirmationDeclined:      Declined,
	fault.ConfirmationTimeout:       Declined,
	fault.OperationDiscarded:        Declined,
	fault.AgentNotAllowed:           Declined,
	fault.Stopped:                   Declined,
	fault.EnvelopeExpired:           NeedsReprepare,
	fault.StaleState:                NeedsReprepare,
	fault.FeeChanged:                NeedsReprepare,
	fault.ReprepareRequired:         NeedsReprepare,
	fault.ExactAllowance:            NeedsReprepare,
	fault.PrivacySetupRequired:      NeedsSetup,
	fault.PrivateTokenSetupRequired: NeedsSetup,
	fault.PrivateInputUnavailable:   NeedsPrivateInput,
}

// end gives the operation its final status.
func (op *Operation) end(err error, now time.Time) {
	op.FinishedAt, op.Status, op.Fault = now, Completed, nil
	if err == nil {
		return
	}
	op.Fault = Coded(err)
	status, known := endings[op.Fault.Code]
	// Once a part has run, no status may suggest that planning it all again is safe.
	ran := slices.ContainsFunc(op.Results, func(r Result) bool { return r.Outcome != nil })
	if !known || ran || status == NeedsPrivateInput && op.Authorisation != nil {
		status = Failed
	}
	op.Status = status
}

// Coded puts an error in the signer's codes: what the planner would refuse calls for a new plan.
func Coded(err error) *fault.Error {
	f := fault.From(err)
	switch f.Code {
	case fault.InvalidInput, fault.NotFound, fault.Unsupported, fault.Provider:
		f = f.Recoded(fault.ReprepareRequired)
	case fault.Internal:
		f = f.Recoded(fault.TransactionFailed)
	}
	if f.Next == "" && endings[f.Code] == NeedsReprepare {
		f = f.Then("Prepare the action again.")
	}
	return f
}
