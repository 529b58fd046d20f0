package panel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"fyne.io/fyne/v2"
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/app/menu"
	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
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

const withoutPassphrase = "Without a passphrase, any program that runs under your account, such as an agent with a shell, " +
	"can read the key from the keychain and take everything. Nothing will ask for a passphrase before a policy or a dangerous action either."

// passphraseForm asks for a new passphrase twice.
type passphraseForm struct {
	root          *fyne.Container
	first, second *ui.Entry
	dropped       bool
}

func newPassphraseForm(label string) *passphraseForm {
	f := &passphraseForm{first: ui.NewSecret(fmt.Sprintf("At least %d characters", wallet.MinPassphrase)), second: ui.NewSecret("")}
	f.root = ui.Column(12, ui.Labelled(label, f.first), ui.Labelled("The same again", f.second))
	return f
}

// offerDropping adds the choice of having no passphrase, which appears once a keychain is
// known to work. It returns what finds that out.
func (f *passphraseForm) offerDropping(p *Panel) func() {
	warning := ui.Banner(ui.Bad, withoutPassphrase)
	drop := ui.NewCheck("Use no passphrase, so that the app can start unattended", false, func(on bool) {
		f.dropped = on
		ui.ShowIf(on, warning)
		ui.EnableIf(!on, f.first, f.second)
	})
	ui.ShowIf(false, warning, drop.Row)
	problem := ui.NewLive(banner(ui.Caution))
	f.root.Objects = append(f.root.Objects, drop.Row, warning, problem.Box)
	return p.keychainReader(func(reason string) {
		ui.ShowIf(reason == "", drop.Row)
		if reason != "" {
			drop.SetChecked(false)
			reason = owner.Sentence(reason) + " The key is kept in a private file instead, so it must have a passphrase."
		}
		problem.Set(reason)
	})
}

func (f *passphraseForm) value() (string, error) {
	switch {
	case f.dropped:
		return "", nil
	case utf8.RuneCountInString(f.first.Text) < wallet.MinPassphrase:
		return "", fmt.Errorf("the passphrase needs at least %d characters", wallet.MinPassphrase)
	case f.first.Text != f.second.Text:
		return "", errors.New("the two passphrases differ")
	}
	return f.first.Text, nil
}

// onSubmit makes a step's main button call submit with the passphrase, if that is in order.
func (f *passphraseForm) onSubmit(s *step, submit func(passphrase string)) {
	s.next.OnTapped = func() {
		passphrase, err := f.value()
		s.refuse(err)
		if err == nil {
			submit(passphrase)
		}
	}
}

func (p *Panel) firstPassphrase(source owner.KeySource, back func()) *screen {
	form := newPassphraseForm("Passphrase")
	s := p.newStep("Choose a passphrase", "It locks the key on this computer. You enter it when the app starts, and to approve a policy or a dangerous action.",
		"Store the wallet", ui.Card(form.root)).at(passphraseNumber).backTo(back)
	s.fields(form.first, form.second)
	s.load = form.offerDropping(p)
	form.onSubmit(s, func(passphrase string) {
		var found owner.FoundKey
		s.submit("Storing the key. Your keychain may ask to be unlocked…", func(ctx context.Context, c owner.Controls) error {
			if err := c.SetUpWallet(ctx, source, passphrase); err != nil {
				return err
			}
			found, _ = c.FoundKey()
			return nil
		}, func() {
			if found.Removable && found.Address == p.state.Wallet {
				p.open(p.removeFoundKey(found, func() { p.guide(fundNumber) }))
			} else {
				p.guide(fundNumber)
			}
		})
	})
	return &s.screen
}

// currentPassphrase asks for the wallet's passphrase, and is hidden where there is none.
func (p *Panel) currentPassphrase() (*ui.Entry, fyne.CanvasObject) {
	entry := ui.NewSecret("")
	field := ui.Labelled("The wallet's passphrase", entry)
	ui.ShowIf(p.state.HasPassphrase, field)
	ui.EnableIf(p.state.HasPassphrase, entry)
	return entry, field
}

func (p *Panel) changePassphrase() *screen {
	current, field := p.currentPassphrase()
	form := newPassphraseForm("New passphrase")
	s := p.newStep("Change the passphrase", "Backups that you have already made keep their own passphrase.",
		"Save", ui.Card(field, form.root)).backTo(p.to(p.settings))
	s.fields(current, form.first, form.second)
	s.load = form.offerDropping(p)
	form.onSubmit(s, func(next string) {
		old := current.Text
		s.submit("Saving…", func(ctx context.Context, c owner.Controls) error { return c.ChangePassphrase(ctx, old, next) }, func() {
			p.open(p.settings())
			p.confirm("The passphrase is changed.")
		})
	})
	return &s.screen
}

func (p *Panel) exportBackup() *screen {
	current, field := p.currentPassphrase()
	form := newPassphraseForm("A passphrase for the backup")
	s := p.newStep("Export a backup", "One encrypted file with the key, your policies, order secrets and history. Keep it away from this computer.",
		"Choose where to save…", ui.Card(field, form.root)).backTo(p.to(p.settings))
	s.fields(current, form.first, form.second)
	form.onSubmit(s, func(backupPassphrase string) {
		passphrase := current.Text
		prepare, save := p.export(datedName("backup", "json"), func(ctx context.Context, c owner.Controls, w io.Writer) error {
			return c.ExportBackup(ctx, w, passphrase, backupPassphrase)
		}, p.home)
		s.submit("Encrypting…", prepare, save)
	})
	return &s.screen
}

// restore gets past a lost passphrase or a damaged store, given the same wallet's key.
func (p *Panel) restore() *screen { return p.importKey(p.home, p.restorePassphrase) }

func (p *Panel) restorePassphrase(source owner.KeySource, back func()) *screen {
	form := newPassphraseForm("New passphrase")
	s := p.newStep("Restore the wallet", "The key must be this wallet's own. What is stored now is kept aside, not erased.", "Restore", ui.Card(form.root)).backTo(back)
	s.fields(form.first, form.second)
	form.onSubmit(s, func(passphrase string) {
		s.submit("Restoring…", func(ctx context.Context, c owner.Controls) error { return c.ReplaceWallet(ctx, source, passphrase) }, func() {
			p.home()
			p.confirm("The wallet is restored.")
		})
	})
	return &s.screen
}

func (p *Panel) replaceWallet() *screen {
	back := p.to(p.replaceWallet)
	create, createChoice := choice("Create a wallet", "A new key, which you back up first.", func() { p.open(p.createKey(back, p.confirmReplacement)) })
	_, importChoice := choice("Import a wallet", "A private key, a keystore file, a backup or an earlier wallet.", func() { p.open(p.importKey(back, p.confirmReplacement)) })
	s := p.newStep("Replace the wallet", "Funds and open orders stay with the present wallet. Its policies must be revoked, and its operations finished, first.",
		"Keep this wallet", createChoice, importChoice)
	s.focus, s.next.OnTapped = create, p.to(p.settings)
	return &s.screen
}

func (p *Panel) confirmReplacement(source owner.KeySource, back func()) *screen {
	current, field := p.currentPassphrase()
	understood := ui.NewCheck("I understand that nothing moves to the new wallet, and that I need this wallet's passphrase or backup to use it again.", false, func(bool) {})
	s := p.newStep("Replace this wallet?", "The new key gets the same passphrase. The old key and its history stay stored on this computer.",
		"Replace the wallet", ui.Card(ui.Labelled("The wallet that you are leaving", ui.Code(p.state.Wallet.Hex())), field, understood.Row)).backTo(back)
	s.focus = understood
	s.fields(current)
	s.next.OnTapped = func() {
		if !understood.Checked {
			s.refuse(errors.New("tick the statement first"))
			return
		}
		passphrase := current.Text
		s.submit("Replacing…", func(ctx context.Context, c owner.Controls) error { return c.ReplaceWallet(ctx, source, passphrase) }, func() {
			p.home()
			p.confirm("The wallet is replaced.")
		})
	}
	return &s.screen
}
