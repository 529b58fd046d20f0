package panel

import (
	"context"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/app/menu"
	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

// unlock is the screen of a wallet that is locked or damaged. Pause and stop work from it.
func (p *Panel) unlock() *screen {
	title, status := ui.Title("").Sized(24).Centred(), ui.Quiet("").Centred()
	address := ui.Code("").Toned(ui.Muted).Centred()
	problem := ui.NewLive(banner(ui.Bad))
	entry := ui.NewSecret("Passphrase")
	button := ui.NewButton("Unlock", nil).Primary()
	button.OnTapped = func() {
		passphrase, asked := entry.Text, entry.Visible()
		button.Disable()
		status.Set("Unlocking…", ui.Muted)
		p.run(func(ctx context.Context, c owner.Controls) error { return c.Unlock(ctx, passphrase) }, func(err error) {
			button.Enable()
			entry.SetText("")
			if err != nil && entry.Visible() {
				p.window.Canvas().Focus(entry)
			}
			message := ui.Explain(err)
			// Nothing is added where the banner says the same, or where no passphrase had been asked for yet.
			if strings.HasPrefix(p.state.Problem, message) || !asked && p.state.HasPassphrase {
				message = ""
			}
			status.Set(message, ui.Bad)
		})
	}
	entry.OnSubmitted = func(string) { button.Tapped(nil) }
	pause, stop := p.pauseButton().Flat(), p.stopButton().Flat()
	restore, paper := ui.NewButton("Restore from a backup", p.to(p.restore)).Flat(), p.paperButton("Switch to paper").Flat()
	forgo := ui.NewButton("Set up without the keychain", p.to(p.forgoKeychain)).Flat()
	ui.ShowIf(!p.state.Simulated, paper)
	if p.paper {
		paper = p.paperButton("Leave paper trading").Flat()
	}
	page := ui.Page(440, ui.Inset(24, 56, ui.Column(12, centre(logo(56)), title, centre(p.simulatedBadge()), address, problem.Box,
		ui.Inset(0, 4, ui.Column(10, entry, ui.Fixed(0, 40, button))), status, ui.Line(), centre(pause, stop), centre(restore, forgo, paper))))
	s := &screen{root: page, page: page, focus: button, leave: func() { entry.SetText("") }}
	if p.state.HasPassphrase {
		s.focus = entry
	}
	s.update = func() {
		// Behind a locked keychain there may be a wallet, or none.
		known := p.state.Wallet != (common.Address{})
		heading, label := menu.Status(p.state), "Unlock"
		switch {
		case !known && p.state.Problem == "":
			heading, label = "Waiting for the keychain…", "Try again"
		case !known:
			heading, label = "Cannot look for a wallet", "Try again"
		}
		title.Set(heading, ui.Ink)
		button.SetText(label)
		address.Set(p.state.Wallet.Hex(), ui.Muted)
		ui.ShowIf(known, address)
		ui.ShowIf(known && !p.state.Simulated, restore)
		ui.ShowIf(p.state.KeychainLocked && !known, forgo)
		problem.Set(p.state.Problem)
		ui.ShowIf(p.state.HasPassphrase, entry)
		// The keychain may answer only after the screen has opened.
		if p.state.HasPassphrase && p.window.Canvas().Focused() == button && entry.Text == "" {
			p.window.Canvas().Focus(entry)
		}
		ui.ShowIf(!p.state.Paused && !p.state.Stopped, pause)
		ui.ShowIf(!p.state.Stopped, stop)
	}
	return s
}

// forgoKeychain is the way on for an owner whose keychain was never created, or will not open.
func (p *Panel) forgoKeychain() *screen {
	s := p.newStep("Set up without the keychain?", "The key is then kept in a private file on this computer, locked with a passphrase that you choose.", "Use a private file",
		ui.Banner(ui.Caution, "If you have set up a wallet here before, go back and unlock the keychain instead. That wallet stays in it, but the app would use the new one."),
	).backTo(p.home)
	s.next.OnTapped = func() {
		p.run(func(_ context.Context, c owner.Controls) error {
			c.ForgoKeychain()
			return nil
		}, func(error) { p.home() })
	}
	return &s.screen
}

// paperButton switches between paper and real trading.
func (p *Panel) paperButton(label string) *ui.Button {
	button := ui.NewButton(label, nil)
	button.OnTapped = func() {
		button.Disable()
		p.actions.SetPaper(!p.paper, func(err error) {
			button.Enable()
			p.Alert(err)
		})
	}
	return button
}
