package owner

import (
	"context"
	"io"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// Controls is what the owner can do. Only State, Approvals and Watch return at once: call the
// rest off the UI thread. An error's text is a clause that can be shown as it is.
//
// A method marked "reviewed" puts a request on the Approvals, which asks for the passphrase
// where one is due, and returns once the matter has ended. It returns a
// CONFIRMATION_DECLINED fault if the owner says no there.
type Controls interface {
	State() State
	Approvals() *Approvals
	// Watch returns a channel that receives after State or the Approvals may have changed.
	Watch(ctx context.Context) <-chan struct{}

	// KeychainProblem says why no keychain can be used, which makes a passphrase compulsory, or is "".
	KeychainProblem(ctx context.Context) string
	// ForgoKeychain lets an owner whose keychain will not open set up a wallet in a private
	// file. It does nothing once a wallet is known, and changes nothing in the keychain.
	ForgoKeychain()
	FoundKey() (FoundKey, bool)
	RemoveFoundKey() error
	// SetUpWallet stores the first wallet and unlocks it. An empty passphrase allows unattended starts.
	SetUpWallet(ctx context.Context, source KeySource, passphrase string) error
	// ReplaceWallet keeps the old key and its state, and protects the new key with the same passphrase.
	ReplaceWallet(ctx context.Context, source KeySource, passphrase string) error
	Unlock(ctx context.Context, passphrase string) error
	Lock()
	ChangePassphrase(ctx context.Context, current, next string) error
	// ExportBackup writes the key and the store, locked with backupPassphrase.
	ExportBackup(ctx context.Context, w io.Writer, passphrase, backupPassphrase string) error
	// EnablePrivacy onboards the wallet and sets up any token that needs it. Reviewed.
	EnablePrivacy(ctx context.Context) error

	Pause() error
	Stop() error
	Revoke(policyID string) error
	// CutOff withdraws an agent's permission, declines what it has waiting and revokes its policies.
	CutOff(agent string) error
	// Resume, ClearStop, PauseAndCancel and CreatePolicy are reviewed.
	Resume(ctx context.Context) error
	ClearStop(ctx context.Context) error
	PauseAndCancel(ctx context.Context) error
	CreatePolicy(ctx context.Context, draft PolicyDraft) error

	// Holdings is read again when it is over 30 seconds old, or after a write.
	Holdings(ctx context.Context) Holdings
	// CancelOrder is reviewed.
	CancelOrder(ctx context.Context, id order.ID) error
	// ShareLink returns the order's link, which holds its secret if it is unlisted.
	ShareLink(ctx context.Context, id order.ID) (string, error)
	// AcceptLink checks a received link, keeps its secret, and returns the order to tell the agent.
	AcceptLink(ctx context.Context, link string) (order.ID, error)
	// History returns a page, newest first. The first cursor is "", and so is next on the last page.
	History(ctx context.Context, cursor string) (page []Activity, next string, err error)
	// Chart returns the last 30 days, oldest first, and a sentence on what they leave out.
	Chart(ctx context.Context) (days []Day, caveat string, err error)
	ExportCSV(ctx context.Context, w io.Writer) error
	ExportReceipts(w io.Writer) error
	// Remedy is reviewed, except for Recheck.
	Remedy(ctx context.Context, operationID string, remedy Remedy) error

	// ChangeSettings tests a new RPC address first. Reviewed, unless it only tightens.
	ChangeSettings(ctx context.Context, next Settings) error
	// Diagnostics is a report with no key, secret, amount or credential in it.
	Diagnostics(ctx context.Context) string
}

// Phase says how far the signer is from being able to sign.
type Phase string

// The phases.
const (
	NoWallet Phase = "no-wallet"
	Locked   Phase = "locked"
	Ready    Phase = "ready"
	// Damaged means that stored state cannot be trusted; State.Problem says what to do.
	Damaged Phase = "damaged"
)

// State is everything that is known without asking the chain or the keychain.
type State struct {
	Network   string
	Simulated bool
	Phase     Phase
	// Problem is a sentence on what is wrong and what to do, or "".
	Problem string
	// KeychainLocked is set when that is the Problem.
	KeychainLocked bool
	// Wallet is zero until there is one.
	Wallet        common.Address
	HasPassphrase bool
	// Replaced lists the earlier wallets whose keys are still kept, oldest first.
	Replaced []common.Address
	// InKeychain is false when the key is in a private file because there is no keychain.
	InKeychain   bool
	PrivacyReady bool
	// Paused holds back autonomy; Stopped refuses every write from agents.
	Paused, Stopped bool
	// PauseReason is a sentence on why autonomy is paused.
	PauseReason string
	// Waiting counts the requests that wait for an answer.
	Waiting  int
	Agents   []Agent
	Policies []Policy
	// Attention lists the operations that are unfinished, or that left an allowance behind.
	Attention []Activity
	Settings  Settings
}

// Mode is the state in one word, which picks the tray's icon.
type Mode string

// The modes.
const (
	ModeStopped    Mode = "stopped"
	ModeLocked     Mode = "locked"
	ModeWaiting    Mode = "waiting"
	ModePaused     Mode = "paused"
	ModeAutonomous Mode = "autonomous"
	ModeManual     Mode = "manual"
)

// Mode returns the most pressing of the modes that apply.
func (s State) Mode() Mode {
	switch {
	case s.Stopped:
		return ModeStopped
	case s.Phase != Ready:
		return ModeLocked
	case s.Waiting > 0:
		return ModeWaiting
	case s.Paused:
		return ModePaused
	case len(s.Policies) > 0:
		return ModeAutonomous
	}
	return ModeManual
}

// Settings are the owner's choices for one wallet.
type Settings struct {
	RPCURL string
	// ProposedRPCURL is an address in the configuration that the owner has not approved.
	ProposedRPCURL   string
	OutsideFeeds     bool
	AlwaysPassphrase bool
}

// Agent is a client that is connected or that the owner has allowed.
type Agent struct {
	Name      string
	Process   string
	Connected bool
	Allowed   bool
}

// Policy is a policy that has not ended.
type Policy struct {
	ID    string
	Agent string
	// Summary is a short line, such as "Standard, COTI/USDC.e".
	Summary   string
	Paused    bool
	ExpiresAt time.Time
	Budgets   []Budget
}

// Budget is one limit and how much of it is used.
type Budget struct {
	Label string
	// Text is such as "120 of 500 USDC.e".
	Text string
	// UsedPermille runs from 0 to 1000.
	UsedPermille int
}

// PolicyDraft is the start of a policy that the owner makes without an agent's proposal.
type PolicyDraft struct {
	Agent string
	// Preset is conservative, standard or pro.
	Preset string
	// Pairs are such as "COTI/USDC.e".
	Pairs    []string
	Duration time.Duration
}

// Balance is what the wallet holds of one asset.
type Balance struct {
	Asset *manifest.Asset
	// Amount is nil when a private balance cannot be read; Problem then says why.
	Amount  *big.Int
	Problem string
	// USD is nil where there is no price.
	USD *big.Rat
}

// Holdings is the last good reading of the wallet's balances and orders.
type Holdings struct {
	Balances []Balance
	Orders   []OpenOrder
	// ReadAt is zero if there has been no good reading yet.
	ReadAt time.Time
	// Stale says why the newest reading failed, or is "".
	Stale string
}

// OpenOrder is one of the wallet's orders that still holds funds.
type OpenOrder struct {
	ID      order.ID
	Status  order.Status
	Summary string
	// Detail gives the type, the price and the expiry.
	Detail string
}

// Activity is one line of history: an operation, or a fill seen on the chain.
type Activity struct {
	// OperationID is "" for something that was not done through this signer.
	OperationID string
	Time        time.Time
	Title       string
	Agent       string
	Status      Status
	// Paid and Received have one leg for each asset.
	Paid, Received []action.Leg
	// Detail is a sentence on what went wrong or what is awaited, or "".
	Detail      string
	Transaction common.Hash
	// Link is the transaction's page, or "" where there is no explorer.
	Link     string
	Remedies []Remedy
}

// Status is where an activity stands.
type Status struct {
	Result Result
	// Label is a word or two for a person, such as "Waiting for you".
	Label string
}

// Result is how an activity has ended, if it has.
type Result int

// The results.
const (
	UnderWay Result = iota
	Succeeded
	Failed
	// Abandoned means that it was declined, or could not go on as it was prepared.
	Abandoned
)

// Remedy is something that the owner can do about an operation. Its value is the button's text.
type Remedy string

// The remedies.
const (
	Recheck           Remedy = "Recheck"
	Discard           Remedy = "Discard"
	SpeedUp           Remedy = "Speed up"
	CancelTransaction Remedy = "Cancel transaction"
	ClearAllowance    Remedy = "Clear allowance"
)

// Day is one day of the chart, in US dollars.
type Day struct {
	Date           time.Time
	Traded, Profit *big.Rat
}

// FoundKey is a wallet key in the configuration of the npm package that this product replaces.
type FoundKey struct {
	// Source names the file or variable.
	Source  string
	Address common.Address
	// Removable is set when the key is in a file.
	Removable bool
}

// KeySource is where a wallet comes from. Exactly one part is set.
type KeySource struct {
	// Hex is a private key, with or without 0x: pasted, or newly made and backed up.
	Hex string
	// File holds a keystore document, a backup, a signer.env or a legacy JSON file, and
	// FilePassphrase opens the first two.
	File           []byte
	FilePassphrase string
	// Replaced is one of State.Replaced, and FilePassphrase is then the passphrase that it had.
	Replaced common.Address
	// Found takes the key that FoundKey reported.
	Found bool
}
