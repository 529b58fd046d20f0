//go:build linux

package desktop

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/app/panel"
	"chainwhisper/internal/testkit"
	"chainwhisper/signer/wallet"
)

// key is a wallet's private key, as 64 hex digits.
type key string

func newKey(t testing.TB) key {
	private, err := crypto.GenerateKey()
	testkit.Check(t, err)
	return key(hex.EncodeToString(crypto.FromECDSA(private)))
}

func (k key) address() common.Address {
	return crypto.PubkeyToAddress(crypto.ToECDSAUnsafe(common.FromHex(string(k))).PublicKey)
}

// file is where the key is kept when there is no keychain.
func (k key) file(state string) string {
	return filepath.Join(wallet.Folder(state, k.address()), "keystore.json")
}

// documentIn returns the key's keystore document among a keyring's secrets.
func (k key) documentIn(secrets map[string]string) string {
	for account, secret := range secrets {
		if strings.HasSuffix(account, strings.ToLower(k.address().Hex())) {
			return secret
		}
	}
	return ""
}

// importKey goes from the welcome screen to the choice of a passphrase.
func (o *owner) importKey(k key) window {
	o.t.Helper()
	w := o.panel()
	w.sees("Welcome to ChainWhisper")
	w.shot("welcome")
	w.Click(panel.ChoiceX, panel.ImportY)
	w.sees("Use a wallet that holds only")
	w.enter("0x" + string(k))
	return w
}

// choosePassphrase stores the wallet.
func (w window) choosePassphrase() {
	w.owner.t.Helper()
	w.enter(passphrase)
	w.enter(passphrase)
	w.agreeToOwnNode()
}

// agreeToOwnNode answers the question about the node that useOwnNode named.
func (w window) agreeToOwnNode() {
	w.owner.t.Helper()
	question := w.owner.review("Use the node from your configuration?", "127.0.0.1")
	question.shot("own-node")
	question.approve()
	w.owner.awaitNoReview()
	w.sees("Fund the wallet")
}

// finishSetUp passes over funding, private trading and connecting.
func (w window) finishSetUp() {
	w.owner.t.Helper()
	w.next()
	w.sees("Enable private trading")
	w.owner.ClickAt(w.corner(panel.LaterRight, panel.NextUp))
	w.sees("No known client was found")
	w.next()
}

// keyring returns every secret of ours in the login keyring, by account.
func (o *owner) keyring() map[string]string {
	o.t.Helper()
	secrets := map[string]string{}
	listing, err := o.System("secret-tool", "search", "--all", "service", "ChainWhisper Desktop").CombinedOutput()
	testkit.Check(o.t, err)
	for line := range strings.Lines(string(listing)) {
		if account, found := strings.CutPrefix(strings.TrimSpace(line), "attribute.username = "); found {
			secrets[account] = o.Tool("secret-tool", "lookup", "service", "ChainWhisper Desktop", "username", account)
		}
	}
	return secrets
}

// checkKeystore requires a standard keystore document that the passphrase opens to this key.
func checkKeystore(t testing.TB, document, passphrase string, k key) {
	t.Helper()
	opened, err := keystore.DecryptKey([]byte(document), passphrase)
	if err != nil || opened.Address != k.address() || !strings.Contains(document, `"n":262144`) {
		t.Fatalf("not the wallet's keystore at the standard cost (%v): %s", err, document)
	}
}

// checkNoPlainKey searches the keyring's secrets, the app's log and every file in the home.
func (o *owner) checkNoPlainKey(k key, secrets map[string]string) {
	o.t.Helper()
	search := func(place, content string) {
		if strings.Contains(strings.ToLower(content), string(k)) || strings.Contains(content, string(common.FromHex(string(k)))) ||
			strings.Contains(content, passphrase) {
			o.t.Errorf("%s holds the key or the passphrase", place)
		}
	}
	for account, secret := range secrets {
		search("the keyring's "+account, secret)
	}
	search("the log", o.app.Stderr.String())
	testkit.Check(o.t, filepath.WalkDir(o.Folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			search(path, string(content))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A temporary file has just gone.
		}
		return err
	}))
}

func TestALockedKeychainIsNeverNoWallet(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.useOwnNode()
	o.StartTray()
	keyring := o.StartKeyring()
	o.launch()
	w := o.importKey(newKey(t))
	w.sees("Choose a passphrase")
	w.choosePassphrase()
	o.quit()
	o.LockKeyring()

	o.launch()
	w = o.panel()
	w.sees("Locked")
	w.enter(passphrase)
	w.sees("keychain is locked", "Unlock the keychain and try again")
	w.shot("keychain-locked")
	o.quit()

	// With the state directory gone, only the keychain knows that there is a wallet.
	testkit.Check(t, os.Remove(filepath.Join(o.State, "wallet.json")))
	o.launch()
	w = o.panel()
	if said := w.sees("keychain is locked"); said.says("Create a wallet") || said.says("no wallet") {
		t.Errorf("the window says: %s", said)
	}
	o.status("Locked")
	if status := o.Agent(t, "desk").Sign("signer_status", `{}`).Text; !strings.Contains(status, "keychain is locked") {
		t.Errorf("an agent is told %s", status)
	}

	keyring.Stop()
	o.StartKeyring()
	w.Press("Return")
	w.sees("Restore from a backup")

	// A stop holds while the wallet is locked, and only the passphrase clears it.
	o.tray("Stop all agents")
	o.awaitIcon("stopped")
	w.enter(passphrase)
	w.sees("Agents are stopped")
	o.tray("Clear the stop")
	question := o.review("Clear the stop?", "This needs your passphrase")
	question.approveWith("not the passphrase")
	question.sees("The passphrase is wrong")
	question.shot("clear-stop")
	o.awaitIcon("stopped")
	question.approveWith(passphrase)
	o.status("Autonomy paused")
}

func TestWithNoKeychainACreatedKeyGoesInAPrivateFile(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.useOwnNode()
	o.launch()
	w := o.panel()
	w.sees("Welcome to ChainWhisper")
	w.Click(panel.ChoiceX, panel.CreateY)
	w.sees("Back up your new key")
	w.shot("create")
	w.clickOn("Copy the key")
	var k key
	testkit.Eventually(t, "the key on the clipboard", func() bool {
		k = key(o.clipboard())
		return len(k) == 64
	})
	w.next()
	w.sees("Prove your backup")
	if o.clipboard() != "" {
		t.Error("the key stayed on the clipboard")
	}
	w.enter(string(newKey(t)))
	w.sees("not the same key")
	w.Press("ctrl+a")
	w.enter(string(k))

	if said := w.sees("keychain cannot be reached", "private file"); said.says("Use no passphrase") {
		t.Errorf("the window says: %s", said)
	}
	w.next()
	w.sees("needs at least 8 characters")
	w.shot("no-keychain")
	w.choosePassphrase()

	path := k.file(o.State)
	document, err := os.ReadFile(path)
	testkit.Check(t, err)
	checkKeystore(t, string(document), passphrase, k)
	for place, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if info, err := os.Stat(place); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is not private: %v, %v", place, info, err)
		}
	}
	o.checkNoPlainKey(k, nil)

	w.finishSetUp()
	w.sees("No keychain", "Finish setting up")
}

func TestAKeychainThatWasNeverCreatedDoesNotBlockAWallet(t *testing.T) {
	t.Parallel()
	o, k := newOwner(t), newKey(t)
	o.useOwnNode()
	o.StartTray()
	o.StartEmptyKeyring()
	o.launch("--background")
	w := o.panel()
	w.sees("Cannot look for a wallet", "keychain is locked")
	w.shot("keychain-never-created")
	w.clickOn("without the keychain")
	w.sees("go back and unlock the keychain instead")
	w.shot("forgo-keychain")
	w.next()
	o.importKey(k).sees("Choose a passphrase", "private file")
	w.choosePassphrase()
	if _, err := os.Stat(k.file(o.State)); err != nil {
		t.Error(err)
	}
}

func TestABackupGetsPastAForgottenPassphrase(t *testing.T) {
	t.Parallel()
	const backupPassphrase, newPassphrase = "for the backup", "a new passphrase"
	o, k := newOwner(t), newKey(t)
	o.useOwnNode()
	o.launch()
	w := o.importKey(k)
	w.sees("Choose a passphrase")
	w.choosePassphrase()
	w.finishSetUp()
	w.clickOn("Settings")
	w.sees("Another wallet")
	w.shot("mainnet-settings")
	w.clickOn("Export…")
	w.sees("One encrypted file")
	for _, line := range []string{passphrase, backupPassphrase, backupPassphrase} {
		w.enter(line)
	}
	w.sees("Save File")
	w.Press("Return")
	w.sees("Finish setting up")
	saved, err := filepath.Glob(filepath.Join(o.Folder, "chainwhisper-backup-*.json"))
	if err != nil || len(saved) != 1 {
		t.Fatalf("the backups are %q (%v)", saved, err)
	}
	o.checkNoPlainKey(k, nil)

	o.tray("Lock")
	w.clickOn("Restore from a backup")
	w.sees("Restore the wallet")
	w.Press("shift+Tab", "space", "Tab")
	w.enter("~/" + filepath.Base(saved[0]))
	w.enter(backupPassphrase)
	w.sees("New passphrase")
	w.enter(newPassphrase)
	w.enter(newPassphrase)
	w.sees("Finish setting up")
	o.status("Manual approval")
	document, err := os.ReadFile(k.file(o.State))
	testkit.Check(t, err)
	checkKeystore(t, string(document), newPassphrase, k)
}

func (o *owner) clipboard() string {
	o.t.Helper()
	return o.Tool("xsel", "--clipboard", "--output")
}
