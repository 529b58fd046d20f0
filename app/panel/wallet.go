package panel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
)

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
