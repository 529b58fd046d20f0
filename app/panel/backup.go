package panel

import (
	"context"
	"errors"
	"io"
	"time"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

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

func datedName(what, extension string) string {
	return "chainwhisper-" + what + "-" + time.Now().Format(time.DateOnly) + "." + extension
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
