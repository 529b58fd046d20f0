package app_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"fyne.io/fyne/v2"

	"chainwhisper/app/panel"
	"chainwhisper/internal/testkit"
	"chainwhisper/signer/owner"
)

func firstRun(t *testing.T, use func(*rig, *window)) {
	t.Helper()
	run(t, setup{data: noWallet()}, func(r *rig) { use(r, r.panel) })
}

func TestPaperTradingAndConnectingByKeyboard(t *testing.T) {
	firstRun(t, func(r *rig, w *window) {
		settings := r.write(".cursor/mcp.json", "{\n  // mine\n}\n")
		registered := func() bool {
			content, err := os.ReadFile(settings)
			testkit.Check(r.t, err)
			return strings.Contains(string(content), "chainwhisper-coti-signer")
		}
		w.keys(fyne.KeyReturn, fyne.KeyReturn)
		w.shows("SIMULATED", "Connect Cursor", "/usr/bin/chainwhisper-mcp")
		r.expect(r.item("paper").Checked && !registered(), "paper trading is on, and the change is only shown")
		w.keys(fyne.KeyReturn)
		r.expect(registered(), "the change is made")
		w.press("Undo…", "Disconnect")
		r.expect(!registered(), "the change is undone")
		w.clickFromCorner(panel.NextRight, panel.NextUp)
		w.shows("Overview", "SIMULATED")
		w.press("Leave paper trading")
		w.shows("Welcome")
	})
}

func TestNewWalletIsStoredOnlyOnceItsBackupIsProved(t *testing.T) {
	firstRun(t, func(r *rig, w *window) {
		w.click(panel.ChoiceX, panel.CreateY)
		w.hides(wallet.Hex())
		w.press("Copy the key", "I have saved it")
		r.expect(r.desktop.Clipboard().Content() == "", "the key has left the clipboard")
		w.hides(newKey[:4])
		w.fill("5" + newKey[1:])
		w.press("Continue")
		w.shows("not the same key")

		w.close()
		r.choose(r.item("open"))
		w.fill(strings.ToUpper(newKey[:32] + " " + newKey[32:]))
		w.press("Continue")
		w.enter("short", "short")
		w.shows("at least 8")
		w.fill(passphrase, passphrase+"!")
		w.press("Store the wallet")
		w.shows("differ")
		w.hides(wallet.Hex())
		w.fill(passphrase, passphrase)
		w.clickFromCorner(panel.NextRight, panel.NextUp)
		r.expectCall(fmt.Sprintf("SetUpWallet %s %q", newKey, passphrase))
		w.shows("Fund the wallet", wallet.Hex())

		w.keys(fyne.KeyReturn)
		w.clickFromCorner(panel.LaterRight, panel.NextUp)
		w.press("Done")
		w.shows("Fund the wallet", "Enable private trading", "Connect an agent")
		w.press("Enable…", "Enable private trading…")
		r.expectCall("EnablePrivacy")
	})
}

func TestImportNamesWhatIsWrongWithAKey(t *testing.T) {
	firstRun(t, func(r *rig, w *window) {
		w.click(panel.ChoiceX, panel.ImportY)
		for typed, message := range map[string]string{
			"":                             "Enter the key first",
			wallet.Hex():                   "an address",
			newKey[:63]:                    "this has 63",
			"g" + newKey[1:]:               "letters a to f",
			strings.Repeat("abandon ", 12): "recovery phrase",
		} {
			w.fill(typed)
			w.press("Continue")
			w.shows(message)
		}
		w.fill("\ufeff \"0X" + newKey + "\"\u00a0")
		w.press("Continue")
		w.tick("no passphrase")
		w.shows("can read the key from the keychain")
		w.press("Store the wallet")
		r.expectCall(`SetUpWallet ` + newKey + ` ""`)
	})
}

func TestImportFromAFileCanBeTriedAgain(t *testing.T) {
	firstRun(t, func(r *rig, w *window) {
		r.write("my keys/key.json", "{keystore}")
		r.change(func(d *signerData) { d.failure = errors.New("the keychain is locked") })
		w.click(panel.ChoiceX, panel.ImportY)
		w.press("File")
		w.fill("~/my keys")
		w.press("Continue")
		w.shows("a folder")
		w.fill(`"~/my keys/key.json"`, "+secret")
		w.press("Continue")
		w.enter(passphrase, passphrase)
		w.shows("The keychain is locked.")
		w.hides(wallet.Hex())

		r.change(func(d *signerData) { d.failure = nil })
		w.press("Store the wallet")
		r.expect(r.signer.times(fmt.Sprintf("SetUpWallet {keystore}+secret %q", passphrase)) == 2, "the file is sent again")
		w.shows(wallet.Hex())
	})
}

func TestFoundKeyIsRemovedOnlyWhenAsked(t *testing.T) {
	firstRun(t, func(r *rig, w *window) {
		r.change(func(d *signerData) {
			d.found, d.keychain = &owner.FoundKey{Source: "signer.env", Address: wallet, Removable: true}, "there is no keychain"
		})
		w.click(panel.ChoiceX, panel.ImportY)
		w.press("Use this key")
		w.shows("must have a passphrase")
		w.hides("Use no passphrase")
		w.enter(passphrase, passphrase)
		r.expectCall(fmt.Sprintf("SetUpWallet found %q", passphrase))
		w.keys(fyne.KeyReturn)
		w.press("Continue", "Later", "Done")
		r.expect(r.signer.times("RemoveFoundKey") == 0, "Enter removed nothing")
		w.press("Remove…", "Remove the copy")
		r.expectCall("RemoveFoundKey")
		w.hides("plain copy")
	})
}
