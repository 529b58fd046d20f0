// Package receipt is the format of a wallet's audit log, and its verification.
//
// The log is a chain of signed entries: a receipt for each finished operation, and an event
// for each thing that changed what the signer may do. A Sealer signs them, Export writes
// them out under a signed head, and Verify checks either with nothing but this package.
//
// An entry may be shown to an agent or published. It holds no secret, no confidential
// amount, no sentence from a fault, and no hash of something that can be guessed.
package receipt

import (
	"encoding/json"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

// Format is the version of everything in this package that is hashed or signed.
const Format = "cw.receipt/1"

// Type says which fields an entry has.
type Type string

// The types of entry.
const (
	OperationEntry Type = "operation"
	EventEntry     Type = "event"
	HeadEntry      Type = "head"
)

// Actor is who authorised an operation or caused an event.
type Actor string

// The actors.
const (
	ByOwner  Actor = "owner"
	ByPolicy Actor = "policy"
	ByAgent  Actor = "agent"
	BySigner Actor = "signer"
	// BySafeguard is the pausing of a policy's orders, which the owner approved with that policy.
	BySafeguard Actor = "safeguard"
)

// Origin is whose log an entry belongs to.
type Origin struct {
	Format       string         `json:"format"`
	ChainID      uint64         `json:"chainId"`
	ManifestHash common.Hash    `json:"manifestHash"`
	Wallet       common.Address `json:"wallet"`
	Signer       Signer         `json:"signer"`
}

// Entry is one link of the log. It has no number, and its predecessor's hash is salted, so
// it tells an agent nothing about what others did.
type Entry struct {
	Origin
	Type Type      `json:"type"`
	At   time.Time `json:"at"`
	// Previous is the hash of the entry before, or zero for the first.
	Previous common.Hash   `json:"previous"`
	Salt     hexutil.Bytes `json:"salt"`
	// Agent is the agent's own name for itself, or "" where none was involved.
	Agent string `json:"agent,omitempty"`

	Operation
	// By and What describe an event.
	By   Actor  `json:"by,omitempty"`
	What string `json:"what,omitempty"`
	// Withdraws is, on an event, the hash of an earlier receipt that no longer holds, because the
	// chain replaced a block. A new receipt of that operation follows.
	Withdraws common.Hash `json:"withdraws,omitzero"`
	// Count is how many entries a head follows.
	Count uint64 `json:"count,omitempty"`
}

// Operation is what a receipt says.
type Operation struct {
	OperationID string     `json:"operationId,omitempty"`
	Status      string     `json:"status,omitempty"`
	ErrorCode   fault.Code `json:"errorCode,omitempty"`
	// PolicyID is the policy that was asked, and Limit the limit by which it denied.
	PolicyID string `json:"policyId,omitempty"`
	Limit    string `json:"limit,omitempty"`
	// Authorisation is nil if nobody allowed the operation. Its parts then have only an intent.
	Authorisation *Authorisation `json:"authorisation,omitempty"`
	// Facts is an action.Facts.
	Facts        json.RawMessage `json:"facts,omitempty"`
	Parts        []Part          `json:"parts,omitempty"`
	Transactions []Transaction   `json:"transactions,omitempty"`
	Costs        *Costs          `json:"costs,omitempty"`
	// Abridged is set when the facts and parts could not be written down.
	Abridged bool `json:"abridged,omitempty"`
}

// Authorisation is who allowed an operation.
type Authorisation struct {
	By Actor     `json:"by"`
	At time.Time `json:"at"`
	// BuiltAt is the time for which the recipes ran, and Recipes their action.Version; absent is 1.
	BuiltAt time.Time `json:"builtAt"`
	Recipes int       `json:"recipes,omitempty"`
}

// Part is one intent, what its recipe made of it, and how that ended.
type Part struct {
	// Intent is a redacted action.Intent.
	Intent  json.RawMessage `json:"intent"`
	Effects *Effects        `json:"effects,omitempty"`
	Steps   []Step          `json:"steps,omitempty"`
	// A part that was skipped has neither Outcome nor ErrorCode.
	Outcome   *Outcome   `json:"outcome,omitempty"`
	ErrorCode fault.Code `json:"errorCode,omitempty"`
	// Overtaken marks an exit that was left out because its order had already left the market.
	Overtaken bool    `json:"overtaken,omitempty"`
	Prices    []Price `json:"prices,omitempty"`
}

// Effects is action.Effects without its wording, which a later release may change.
type Effects struct {
	OrderType    order.Type        `json:"orderType,omitempty"`
	Order        order.ID          `json:"order,omitzero"`
	Counterparty common.Address    `json:"counterparty,omitzero"`
	Spends       []action.Redacted `json:"spends,omitempty"`
	Receives     []action.Redacted `json:"receives,omitempty"`
	Returns      []action.Redacted `json:"returns,omitempty"`
	// Offers are the rates at which others may trade with the wallet from now on.
	Offers []Exchange `json:"offers,omitempty"`
	// MaxFee is in whole COTI.
	MaxFee       string         `json:"maxFee"`
	FeeRecipient common.Address `json:"feeRecipient,omitzero"`
	ExpiresAt    uint64         `json:"expiresAt,omitempty"`
	Unenforced   bool           `json:"unenforced,omitempty"`
}

// Exchange is Sell for Buy.
type Exchange struct {
	Sell action.Redacted `json:"sell"`
	Buy  action.Redacted `json:"buy"`
}

// Step is one transaction as it was authorised.
type Step struct {
	Role   action.Role    `json:"role"`
	To     common.Address `json:"to"`
	Method string         `json:"method"`
	// Value is in whole COTI.
	Value string `json:"value"`
	// DataHash is the Keccak-256 of the calldata. Calldata with a private input is randomised.
	DataHash common.Hash `json:"dataHash"`
}

// Outcome is what a part really did.
type Outcome struct {
	Paid     []action.Redacted `json:"paid,omitempty"`
	Received []action.Redacted `json:"received,omitempty"`
	// Fee is in whole COTI.
	Fee       string   `json:"fee"`
	Opened    order.ID `json:"opened,omitzero"`
	MessageID string   `json:"messageId,omitempty"`
	// Shortfall is set when the result was worse than the effects, or could not be read.
	Shortfall bool `json:"shortfall,omitempty"`
}

// Price is the rate of a fill or an offer, in whole Buy for one whole Sell.
type Price struct {
	Sell *manifest.Asset `json:"sell"`
	Buy  *manifest.Asset `json:"buy"`
	Rate string          `json:"rate"`
	// The rest is absent if the signer had no reference price.
	Reference string      `json:"reference,omitempty"`
	Venue     price.Venue `json:"venue,omitempty"`
	// VersusReference is a percentage, negative where the wallet got less than the reference.
	VersusReference string `json:"versusReference,omitempty"`
}

// Fate is what became of a transaction.
type Fate string

// The fates. A cancelled transaction is the empty transfer that the owner sent in a step's
// place; a lost one was never mined, because another took its nonce.
const (
	Succeeded Fate = "succeeded"
	Reverted  Fate = "reverted"
	Cancelled Fate = "cancelled"
	Lost      Fate = "lost"
)

// Transaction is a step as it was sent. An operation lists them in the order of their nonces.
type Transaction struct {
	Part int `json:"part"`
	Step int `json:"step"`
	// Clears is the leftover allowance that the transaction set back to zero. Such a transaction
	// belongs to no part, so its Part and Step mean nothing.
	Clears  *action.Allowance `json:"clears,omitempty"`
	Hash    common.Hash       `json:"hash"`
	Nonce   uint64            `json:"nonce"`
	Fate    Fate              `json:"fate"`
	Block   uint64            `json:"block,omitempty"`
	GasUsed uint64            `json:"gasUsed,omitempty"`
	// GasPrice is in wei.
	GasPrice string `json:"gasPrice"`
}

// Costs are in whole COTI.
type Costs struct {
	Gas         string `json:"gas"`
	ProtocolFee string `json:"protocolFee"`
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
