package app_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/owner"
)

func inPanel(t *testing.T, data signerData, use func(*rig, *window)) {
	t.Helper()
	run(t, setup{data: data}, func(r *rig) { use(r, r.panel) })
}

func TestBackgroundStartOpensOnlyForTheOwner(t *testing.T) {
	unattended := lockedWallet()
	unattended.HasPassphrase = false
	for name, c := range map[string]struct {
		data  signerData
		opens bool
	}{"ready": {busyWallet(), false}, "unlocking by itself": {unattended, false}, "locked": {lockedWallet(), true}, "no wallet": {noWallet(), true}} {
		t.Run(name, func(t *testing.T) {
			run(t, setup{data: c.data, background: true}, func(r *rig) {
				r.expect(r.panel.open == c.opens, fmt.Sprint("the panel being open is ", c.opens))
			})
		})
	}
}

func TestNothingIsReadWhileNoWindowIsOpen(t *testing.T) {
	inPanel(t, busyWallet(), func(r *rig, w *window) {
		r.pass(40 * time.Second)
		r.expect(r.signer.times("Holdings") == 2, "an open panel reads again")
		w.close()
		r.change(func(d *signerData) { d.Paused = true })
		r.pass(2 * time.Minute)
		r.expect(!w.open && r.signer.times("Holdings") == 2, "a closed one does not")
	})
}

func TestWithNoTrayThePanelStaysAndCanPauseAndRevoke(t *testing.T) {
	inTray(t, func(r *rig) {
		r.app.SetTrayHost(false)
		r.panel.close()
		r.panel.shows("shows no tray icons")
		r.panel.press("Pause autonomy", "Revoke")
		r.expectCall("Pause")
		r.expectCall("Revoke p1")
		r.app.SetTrayHost(true)
		r.panel.close()
		r.expect(!r.panel.open, "it closes once there is a tray")
	})
}

func TestTrayGovernsAutonomy(t *testing.T) {
	inTray(t, func(r *rig) {
		r.expect(r.menu.Mode == "autonomous" && r.item("status").Label == "2 policies active", "policies are running")
		r.choose(r.item("revoke").Children[1])
		for _, key := range []string{"pause", "resume", "cancel", "stop", "clear", "lock"} {
			r.choose(r.item(key))
		}
		for _, call := range []string{"Revoke p2", "Pause", "Resume", "PauseAndCancel", "Stop", "ClearStop", "Lock"} {
			r.expectCall(call)
		}
		r.expect(r.menu.Mode == "stopped" && r.item("clear").Disabled && !r.panel.open, "it is stopped, and cannot be cleared while locked")
	})
}

func TestTrayShowsAFailureButNotTheOwnersOwnNo(t *testing.T) {
	inTray(t, func(r *rig) {
		r.change(func(d *signerData) { d.failure = fault.New(fault.ConfirmationDeclined, "declined") })
		r.choose(r.item("cancel"))
		r.expect(!r.panel.open, "declining opens nothing")
		r.change(func(d *signerData) { d.failure = errors.New("the disk is full") })
		r.choose(r.item("pause"))
		r.panel.shows("The disk is full.")
	})
}

func TestLockingHidesTheWalletButNotPauseAndStop(t *testing.T) {
	inPanel(t, busyWallet(), func(r *rig, w *window) {
		w.shows("$29,165.52", "248,310.48…", "+11,881.18… COTI")
		w.press("Exact amounts")
		w.shows("248,310.482913377")
		w.press("Settings", "Lock now")
		w.hides("$")
		w.enter("wrong")
		w.shows("That passphrase is wrong.")
		w.press("Pause autonomy", "Stop all agents")
		r.expectCall("Pause")
		r.expectCall("Stop")
		w.fill(passphrase)
		w.press("Unlock")
		w.shows("Overview", "Agents are stopped")
	})
}

func TestLockedKeychainIsNeitherAWalletNorNone(t *testing.T) {
	data := noWallet()
	data.Phase, data.Problem = owner.Locked, "The keychain is locked."
	inPanel(t, data, func(r *rig, w *window) {
		w.shows("The keychain is locked.")
		r.expect(len(all[*ui.Entry](w)) == 0 && w.Canvas().Focused() == w.button("Try again"), "no passphrase is asked for")
		r.change(func(d *signerData) { *d = lockedWallet() })
		w.enter(passphrase)
		w.shows("Overview")
	})
}

func TestLostPassphraseIsMendedWithTheKey(t *testing.T) {
	inPanel(t, lockedWallet(), func(r *rig, w *window) {
		w.press("Restore from a backup")
		w.enter(newKey, "battery staple", "battery staple")
		r.expectCall("ReplaceWallet " + newKey + ` "battery staple"`)
		w.shows("Overview", "The wallet is restored.")
	})
}

func TestTroubleIsShownAndCanBeMended(t *testing.T) {
	inPanel(t, troubledWallet(), func(r *rig, w *window) {
		w.shows("Stale: last read on", "Not shown: p.COTI", "Leaves out 1 asset")
		w.press("Speed up")
		r.expectCall("Remedy op1 Speed up")
		w.shows("The node did not answer in time.")
		w.press("Settings")
		r.expect(w.tick("outside feeds").Checked, "a setting that was not changed is shown as it is")
	})
}

func TestAgentsOrdersAndPolicies(t *testing.T) {
	inPanel(t, busyWallet(), func(r *rig, w *window) {
		w.press("Agents", "Cut off", "Orders", "Cancel…", "Copy link")
		r.expect(r.desktop.Clipboard().Content() == "link to 7", "the link is copied")
		w.press("Paste a link")
		w.enter(" a link ")
		w.shows(orderID(42).String())
		w.press("Back", "Policies", "New policy", "Pro", "1 day", "Add a pair", "Review the policy…")
		w.shows("two different assets")
		w.press("Back", "New policy", "Pro", "1 day", "Review the policy…")
		draft := owner.PolicyDraft{Agent: "claude-desktop", Preset: "pro", Pairs: []string{"COTI/USDC.e"}, Duration: 24 * time.Hour}
		for _, call := range []string{"CutOff claude-desktop", "CancelOrder 7", "AcceptLink a link", fmt.Sprint("CreatePolicy ", draft)} {
			r.expectCall(call)
		}
	})
}

func TestHistoryIsShownAPageAtATime(t *testing.T) {
	inPanel(t, busyWallet(), func(r *rig, w *window) {
		w.press("Activity", "Older", "Older")
		w.shows("Page 3", "Fill order 60", "Fill order 56")
		w.hides("Fill order 61")
		r.expect(w.button("Older").Disabled(), "that is the last page")
		w.press("Newer")
		w.shows("Page 2", "Fill order 80")
	})
}

func TestExportsAreSavedOnlyOnceTheyAreMade(t *testing.T) {
	inPanel(t, busyWallet(), func(r *rig, w *window) {
		saved := func(name, want string) {
			t.Helper()
			w.saveAs(name)
			content, err := os.ReadFile(filepath.Join(r.home, name))
			testkit.Check(r.t, err)
			r.expect(string(content) == want, name+" holds the export")
			w.shows("Saved to")
		}
		w.press("Activity", "Export CSV")
		saved("activity.csv", "time,title\n")
		w.press("Settings", "Export…")
		w.enter("wrong", "backup words", "backup words")
		r.expect(w.Canvas().Overlays().Top() == nil, "no file is asked for, and so none is emptied")
		w.fill(passphrase)
		w.press("Choose where to save…")
		saved("backup.json", "backup under backup words")
	})
}

func TestSettings(t *testing.T) {
	inPanel(t, busyWallet(), func(r *rig, w *window) {
		w.press("Settings")
		w.tick("log in")
		r.expect(r.atLogin, "the app starts at login")
		w.tick("every approval")
		r.expectCall(fmt.Sprint("ChangeSettings ", owner.Settings{RPCURL: "https://node.example/rpc", OutsideFeeds: true, AlwaysPassphrase: true}))
		w.press("Change…")
		w.enter(passphrase, "battery staple", "battery staple")
		r.expectCall(`ChangePassphrase "correct horse" "battery staple"`)

		w.press("Replace…")
		w.keys(fyne.KeyTab, fyne.KeyReturn)
		w.enter(newKey, passphrase)
		w.shows("Tick the statement first.")
		w.tick("I understand")
		w.press("Replace the wallet")
		r.expectCall(fmt.Sprintf("ReplaceWallet %s %q", newKey, passphrase))
		w.shows("The wallet is replaced.")
	})
}
