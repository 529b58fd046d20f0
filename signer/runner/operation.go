package runner

import (
	"encoding/json"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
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
	Seq uint64      `json:"seq"`
	By  actor.Actor `json:"by"`
	// Approved marks exits that the owner has reviewed already, as part of cancelling everything.
	Approved bool `json:"approved,omitempty"`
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
	Delay  Delay        `json:"-"`
	Fault  *fault.Error `json:"fault,omitempty"`
	// Detail is what the agent should know of a Fault beyond its words.
	Detail Detail `json:"detail,omitzero"`
	// Notes tell the agent what the signer changed or noticed.
	Notes []string `json:"notes,omitempty"`

	Authorisation *Authorisation `json:"authorisation,omitempty"`
	// Results has one entry for each authorised part.
	Results   []Result   `json:"results,omitempty"`
	Clearings []Clearing `json:"clearings,omitempty"`
	// Transactions are in the order of their nonces.
	Transactions []Transaction `json:"transactions,omitempty"`
}

// UnmarshalJSON also reads what the first release stored, which had three fields in
// place of By, and results only for the parts that it had dealt with.
func (op *Operation) UnmarshalJSON(data []byte) error {
	type plain Operation
	stored := struct {
		*plain
		Agent, PolicyID string
		Safeguard       bool
	}{plain: (*plain)(op)}
	if err := json.Unmarshal(data, &stored); err != nil || op.By.Kind != "" {
		return err
	}
	switch {
	case stored.Safeguard:
		op.By.Kind = actor.Safeguard
	case stored.Agent != "":
		op.By = actor.Calling(stored.Agent, stored.PolicyID)
	default:
		op.By = actor.TheOwner
	}
	op.Results = append(op.Results, make([]Result, max(0, len(op.Parts())-len(op.Results)))...)
	op.skipAfterFault()
	return nil
}

// Delay says why transactions are not being mined. It is zero while all is well.
type Delay struct {
	// Reason is a sentence without amounts.
	Reason string
	// NeedsOwner is set when the signer has done all that it may.
	NeedsOwner bool
}

// Detail is the limit that denied an operation, or the tokens that need setting up.
type Detail struct {
	fault.Limit
	Assets []string `json:"assets,omitempty"`
}

// Authorisation is exactly what the owner or a policy allowed. It is never derived again.
type Authorisation struct {
	At    time.Time     `json:"at"`
	Facts *action.Facts `json:"facts,omitempty"`
	Parts []action.Part `json:"parts"`
	// BuiltAt is the time for which the recipes made Parts of Facts.
	BuiltAt time.Time `json:"builtAt,omitzero"`
	// Recipes is their version, or 0 for the first.
	Recipes int `json:"recipes,omitempty"`
	// GasPrice is the most that any step may pay for a unit of gas.
	GasPrice *big.Int `json:"gasPrice"`
	// ClosingCost is the COTI that must stay in the wallet when a part opens an order, or nil.
	ClosingCost *big.Int `json:"closingCost,omitempty"`
	// Quotes are the reference prices of that time.
	Quotes []price.Quote `json:"quotes,omitempty"`
}

// Transaction is one step at its nonce. Its Part counts the authorised parts, and then the clearings.
type Transaction struct {
	action.Position
	Nonce uint64 `json:"nonce"`
	// Attempts has one entry, unless the bid was raised or the transaction cancelled.
	Attempts []Attempt `json:"attempts"`
	Mined    *Mined    `json:"mined,omitempty"`
	// Lost is set when another transaction took the nonce.
	Lost bool `json:"lost,omitempty"`
	// Dropped is set when the chain undid the transaction, until it has passed its checks again.
	Dropped bool `json:"dropped,omitempty"`

	tracking
}

// Attempt is signed bytes.
type Attempt struct {
	Hash     common.Hash   `json:"hash"`
	Raw      hexutil.Bytes `json:"raw,omitempty"`
	Gas      uint64        `json:"gas,omitempty"`
	GasPrice *big.Int      `json:"gasPrice"`
	// Cancels marks an empty transfer to the wallet itself.
	Cancels bool `json:"cancels,omitempty"`
}

// Mined is the attempt that reached a block.
type Mined struct {
	Hash      common.Hash `json:"hash"`
	Block     uint64      `json:"block"`
	BlockHash common.Hash `json:"blockHash,omitzero"`
	GasUsed   uint64      `json:"gasUsed"`
	// Cost is the gas paid, in wei.
	Cost *big.Int `json:"cost"`
	// Done is false if the step reverted or was cancelled.
	Done bool `json:"done"`
	// Receipt is not stored.
	Receipt *node.Receipt `json:"-"`
}

// Result is how one part ended. At most one field is set, and none until then.
type Result struct {
	Outcome *action.Outcome `json:"outcome,omitempty"`
	Fault   *fault.Error    `json:"fault,omitempty"`
	// Skipped is the earlier part's fault for which this one was not tried.
	Skipped *fault.Error `json:"skipped,omitempty"`
	// Overtaken marks one of a batch of exits whose order had already left the market, or a clearing with nothing to clear.
	Overtaken bool `json:"overtaken,omitempty"`
}

// Ended reports whether the operation has its final status. Only a reorganisation of the chain reopens it.
func (op *Operation) Ended() bool { return !op.FinishedAt.IsZero() }

// Parts returns the authorised parts, if any.
func (op *Operation) Parts() []action.Part {
	if op.Authorisation == nil {
		return nil
	}
	return op.Authorisation.Parts
}

// OnlyLeaves reports whether all that is asked is to take the wallet's orders off the market.
func (op *Operation) OnlyLeaves() bool {
	return !slices.ContainsFunc(op.Intents, func(in action.Intent) bool { return !in.Leaves() })
}

// Pending returns the transactions that may yet be mined.
func (op *Operation) Pending() (pending []*Transaction) {
	for i, t := range op.Transactions {
		if t.Mined == nil && !t.Lost {
			pending = append(pending, &op.Transactions[i])
		}
	}
	return pending
}

// Attempt returns the mined attempt, or else the newest.
func (t Transaction) Attempt() Attempt {
	for _, attempt := range t.Attempts {
		if t.Mined != nil && attempt.Hash == t.Mined.Hash {
			return attempt
		}
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Hash is that of Attempt.
func (t Transaction) Hash() common.Hash { return t.Attempt().Hash }

func (t Transaction) succeeded() bool { return t.Mined != nil && t.Mined.Done }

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

// Steps counts the transactions that the operation takes if all goes well from here.
func (op *Operation) Steps() (total int) {
	for _, part := range op.work() {
		total += len(part.Steps)
	}
	return total
}

// Step returns what a transaction carries out.
func (op *Operation) Step(at action.Position) action.Step { return op.part(at.Part).Steps[at.Step] }

// snapshot returns a copy that the worker's later changes do not reach.
func (op *Operation) snapshot() *Operation {
	c := *op
	c.Transactions, c.Results, c.Clearings = slices.Clone(op.Transactions), slices.Clone(op.Results), slices.Clone(op.Clearings)
	return &c
}

// Note adds a sentence for the agent, once.
func (op *Operation) Note(sentence string) {
	if !slices.Contains(op.Notes, sentence) {
		op.Notes = append(slices.Clip(op.Notes), sentence)
	}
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
		c.Transactions[i].Attempts = slices.Clone(t.Attempts)
		for n := range t.Attempts {
			c.Transactions[i].Attempts[n].Raw = nil
		}
	}
	if c.Status != NeedsPrivateInput {
		c.Intents, c.Preview = nil, ""
	}
	return c
}
