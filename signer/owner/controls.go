package owner

import (
	"context"
	"io"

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

	WalletControls
	AutonomyControls
	TradingControls
	SettingsControls
}

// WalletControls sets up, opens and backs up the wallet.
type WalletControls interface {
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
}

// AutonomyControls governs agents and their policies.
type AutonomyControls interface {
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
}

// TradingControls shows and tends the wallet's funds, orders and history.
type TradingControls interface {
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
}

// SettingsControls changes settings.
type SettingsControls interface {
	// ChangeSettings tests a new RPC address first. Reviewed, unless it only tightens.
	ChangeSettings(ctx context.Context, next Settings) error
	// Diagnostics is a report with no key, secret, amount or credential in it.
	Diagnostics(ctx context.Context) string
}
