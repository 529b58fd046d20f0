package panel

import (
	"context"
	"errors"
	"fmt"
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
