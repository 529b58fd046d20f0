package panel

import (
	"context"

	"chainwhisper/app/look"
	"chainwhisper/app/menu"
	"chainwhisper/signer/owner"
)

// unlock is the screen of a wallet that is locked or damaged. Pause and stop work from it.
func (p *Panel) unlock() *screen {
	title, status := look.Title("").Sized(24).Centred(), look.Quiet("").Centred()
	address := look.Code("").Toned(look.Muted).Centred()
	problem := look.NewLive(banner(look.Bad))
	entry := look.NewSecret("Passphrase")
	button := look.NewButton("Unlock", nil).Primary()
	button.OnTapped = func() {
		passphrase := entry.Text
		button.Disable()
		status.Set("Unlocking…", look.Muted)
		p.run(func(ctx context.Context, c owner.Controls) error { return c.Unlock(ctx, passphrase) }, func(err error) {
			button.Enable()
			entry.SetText("")
			if err != nil && entry.Visible() {
				p.window.Canvas().Focus(entry)
			}
			status.Set(look.Explain(err), look.Bad)
		})
	}
	entry.OnSubmitted = func(string) { button.Tapped(nil) }
	pause, stop := p.pauseButton().Flat(), p.stopButton().Flat()
	restore, paper := look.NewButton("Restore from a backup", p.to(p.restore)).Flat(), p.paperButton("Switch to paper").Flat()
	look.ShowIf(!p.state.Simulated, restore, paper)
	if p.paper {
		paper = p.paperButton("Leave paper trading").Flat()
	}
	page := look.Page(440, look.Inset(24, 56, look.Column(12, centre(logo(56)), title, centre(p.simulatedBadge()), address, problem.Box,
		look.Inset(0, 4, look.Column(10, entry, look.Fixed(0, 40, button))), status, look.Line(), centre(pause, stop), centre(restore, paper))))
	s := &screen{root: page, page: page, focus: button, leave: func() { entry.SetText("") }}
	// A locked keychain cannot say whether the key in it has a passphrase.
	asks := func() bool { return p.state.HasPassphrase || p.state.Problem != "" }
	if asks() {
		s.focus = entry
	}
	s.update = func() {
		title.Set(menu.Status(p.state), look.Ink)
		address.Say(walletText(p.state), look.Muted)
		problem.Set(p.state.Problem)
		look.ShowIf(asks(), entry)
		// The keychain may answer only after the screen has opened.
		if asks() && p.window.Canvas().Focused() == button && entry.Text == "" {
			p.window.Canvas().Focus(entry)
		}
		look.ShowIf(!p.state.Paused && !p.state.Stopped, pause)
		look.ShowIf(!p.state.Stopped, stop)
	}
	return s
}

func walletText(state owner.State) string {
	if state.Wallet == (owner.State{}).Wallet {
		return ""
	}
	return state.Wallet.Hex()
}

// paperButton switches between paper and real trading.
func (p *Panel) paperButton(label string) *look.Button {
	button := look.NewButton(label, nil)
	button.OnTapped = func() {
		button.Disable()
		p.actions.SetPaper(!p.paper, func(err error) {
			button.Enable()
			p.Alert(err)
		})
	}
	return button
}
