package app_test

import (
	"errors"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"chainwhisper/app/panel"
	"chainwhisper/app/review"
	"chainwhisper/app/ui"
	"chainwhisper/internal/testkit"
	"chainwhisper/signer/owner"
)

// scene takes the app through some screens, and calls shot at each.
type scene struct {
	name string
	data signerData
	play func(r *rig, shot func(*window, string))
}

// TestGallery opens every screen in its empty, busy, error and long-text states, and checks
// that nothing is cut off, at the first size and the smallest. With GALLERY set to a folder
// it also draws each there, in both themes.
func TestGallery(t *testing.T) {
	folder, appearances := os.Getenv("GALLERY"), []ui.Appearance{ui.Light}
	if folder != "" {
		appearances = append(appearances, ui.Dark)
	}
	scenes := []scene{
		{"review", paperWallet(), playReviews},
		{"setup", noWallet(), playSetup},
		{"import", noWallet(), playImport},
		{"locked", lockedWallet(), playLocked},
		{"empty", emptyWallet(), playTabs},
		{"busy", busyWallet(), playTabs},
		{"error", troubledWallet(), playTabs},
		{"long", wordyWallet(), playTabs},
		{"task", busyWallet(), playTasks},
		{"paper", paperWallet(), func(r *rig, shot func(*window, string)) { shot(r.panel, "overview") }},
	}
	for _, appearance := range appearances {
		for _, scene := range scenes {
			name := strings.ToLower(string(appearance)) + "-" + scene.name
			t.Run(name, func(t *testing.T) {
				run(t, setup{data: scene.data, appearance: appearance}, func(r *rig) {
					scene.play(r, func(w *window, screen string) {
						if folder != "" {
							w.draw(filepath.Join(folder, name+"-"+screen+".png"))
						}
						w.checkFit(screen)
					})
				})
			})
		}
	}
}

func (w *window) draw(path string) {
	testkit.Check(w.rig.t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	testkit.Check(w.rig.t, err)
	testkit.Check(w.rig.t, errors.Join(png.Encode(file, w.Canvas().Capture()), file.Close()))
}

// checkFit fails for anything that has less room than it needs, or that sticks out sideways.
// The smaller size is a 1280 by 720 screen at 200%.
func (w *window) checkFit(screen string) {
	first := w.Canvas().Size()
	for _, size := range []fyne.Size{first.Min(fyne.NewSize(640, 340)), first} {
		w.Resize(size)
		ui.Arrange()
		walk(w.Content(), fyne.Position{}, func(object fyne.CanvasObject, at fyne.Position) {
			name := ""
			switch o := object.(type) {
			case *ui.Text:
				name = o.String()
			case *ui.Button:
				name = o.Text
			}
			has, needs := object.Size(), object.MinSize()
			if name != "" && (has.Width+1 < needs.Width || has.Height+1 < needs.Height || at.X+has.Width > size.Width+1) {
				w.rig.t.Errorf("%s at %v: %.40q has %v at %v, and needs %v", screen, size, name, has, at, needs)
			}
		})
	}
}

func playReviews(r *rig, shot func(*window, string)) {
	w := r.review
	sale := r.ask(swap())
	r.pass(review.Delay)
	shot(w, "swap")
	w.press("Exact values", "Technical details")
	shot(w, "exact")
	w.press("Short values", "Technical details", "Sell 5,000 USDC.e")
	for name, progress := range map[string]owner.Progress{
		"progress": {Step: 1, Steps: 2, Text: "Waiting for the fill to confirm"},
		"done":     {Done: true, Text: "You received 99,009.90… COTI."},
		"failed":   {Done: true, Failed: true, Text: "The fill failed on the chain. An allowance of 5,000 USDC.e is left; clear it from Activity."},
	} {
		sale.ticket.Report(progress)
		r.pass(review.Delay)
		shot(w, name)
	}
	for _, q := range []owner.Question{dangerousSwap(), hiddenOrder(), batch(), policy()} {
		r.ask(q)
	}
	shot(w, "danger")
	w.tick("I accept")
	w.fill("wrong")
	r.pass(review.Delay)
	w.press("Sell 5,000 USDC.e")
	w.keys(fyne.KeyEnd)
	shot(w, "wrong-passphrase")
	w.press("Decline")
	w.fill("5,000")
	r.pass(time.Second)
	shot(w, "field-error")
	w.press("Decline")
	r.pass(review.Delay)
	shot(w, "batch")
	w.press("Decline")
	w.fill("625", "3125", "3", passphrase)
	r.pass(review.Delay)
	shot(w, "policy")
}

func playSetup(r *rig, shot func(*window, string)) {
	w := r.panel
	r.write(".cursor/mcp.json", "{}")
	r.write(".gemini/settings.json", `{"mcpServers": {`)
	r.write(".codex/config.toml", "")
	shot(w, "1-welcome")
	w.click(panel.ChoiceX, panel.CreateY)
	shot(w, "2-key")
	w.press("I have saved it")
	w.enter(newKey[:60])
	shot(w, "3-proof")
	w.enter(newKey[60:])
	w.tick("no passphrase")
	shot(w, "4-passphrase")
	w.press("Store the wallet")
	shot(w, "5-fund")
	w.press("Continue")
	shot(w, "6-privacy")
	w.press("Later", "Connect…")
	shot(w, "7-change")
	w.press("Connect")
	shot(w, "8-connect")
	w.press("Show the snippet")
	shot(w, "9-snippet")
}

func playImport(r *rig, shot func(*window, string)) {
	w := r.panel
	r.change(func(d *signerData) {
		d.found = &owner.FoundKey{Source: "~/.chainwhisper-agent/signer.env", Address: wallet, Removable: true}
		d.keychain = "no Secret Service is running on this desktop"
	})
	w.click(panel.ChoiceX, panel.ImportY)
	shot(w, "key")
	w.press("File", "Continue")
	shot(w, "file")
	w.press("Use this key")
	shot(w, "no-keychain")
	w.enter(passphrase, passphrase)
	shot(w, "remove")
}

func playLocked(r *rig, shot func(*window, string)) {
	shot(r.panel, "empty")
	r.panel.enter("wrong")
	r.app.SetTrayHost(false)
	r.panel.close()
	shot(r.panel, "no-tray")
	r.change(func(d *signerData) {
		d.Phase, d.Problem = owner.Damaged, "The wallet's store cannot be read. Restore a backup, or run chainwhisper doctor."
	})
	shot(r.panel, "damaged")
	failure := panel.Failure(r.desktop, errors.New("the state directory can be read by other accounts")).(*window)
	failure.rig = r
	failure.Resize(fyne.NewSize(528, 268))
	ui.Arrange()
	shot(failure, "failure")
}

func playTabs(r *rig, shot func(*window, string)) {
	for _, tab := range []string{"Overview", "Agents", "Policies", "Orders", "Activity", "Settings"} {
		r.panel.press(tab)
		shot(r.panel, strings.ToLower(tab))
		if tab == "Overview" || tab == "Settings" {
			r.panel.keys(fyne.KeyPageDown)
			shot(r.panel, strings.ToLower(tab)+"-below")
		}
	}
}

func playTasks(r *rig, shot func(*window, string)) {
	w := r.panel
	r.ask(swap())
	shot(w, "waiting")
	w.press("Policies", "New policy")
	shot(w, "new-policy")
	w.press("Back", "Orders", "Paste a link")
	w.enter("a link")
	shot(w, "link")
	w.press("Back", "Settings", "Change…")
	shot(w, "passphrase")
	w.press("Back", "Export…")
	shot(w, "backup")
	w.press("Back", "Show…")
	shot(w, "diagnostics")
	w.press("Back", "Replace…")
	shot(w, "replace")
	w.keys(fyne.KeyTab, fyne.KeyReturn)
	shot(w, "replace-import")
	w.enter(newKey)
	shot(w, "replace-confirm")
}
