package panel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

// keyTaker builds the step that follows once the owner has given a key.
type keyTaker func(source owner.KeySource, back func()) *screen

// createKey shows a new key to be backed up. Its address is not shown, so that nothing can
// be sent to it before it is stored.
func (p *Panel) createKey(back func(), take keyTaker) *screen {
	key := p.machine.NewKey()
	s := p.newStep("Back up your new key",
		"This key is the only way back to your funds if this computer is lost. Write it down, or keep it in a password manager.",
		"I have saved it",
		ui.Card(ui.Inset(0, 8, ui.Column(8, keyLine(key[:32]), keyLine(key[32:]))), centre(ui.CopyButton("Copy the key", key))),
		ui.Banner(ui.Caution, "Whoever has this key has the funds. Never give it to an agent, paste it into a chat, or leave it in a file that an agent can read."),
	).backTo(back)
	// The proof must come from the backup, and the key must not linger where any program can read it.
	s.leave = func() { forgetClipboard(key) }
	s.next.OnTapped = func() { p.open(p.proveKey(key, func() { p.open(&s.screen) }, take)) }
	return p.numbered(s)
}

// numbered marks a step about the key as the first of setting up, unless there is a wallet already.
func (p *Panel) numbered(s *step) *screen {
	if p.state.Phase == owner.NoWallet {
		s.at(keyNumber)
	}
	return &s.screen
}

func keyLine(digits string) fyne.CanvasObject {
	var groups []string
	for i := 0; i < len(digits); i += 4 {
		groups = append(groups, digits[i:i+4])
	}
	return ui.Code(strings.Join(groups, " ")).Sized(19).Centred()
}

func (p *Panel) proveKey(key string, back func(), take keyTaker) *screen {
	entry := ui.NewEntry("64 letters and digits; spaces do not matter")
	s := p.newStep("Prove your backup",
		"Enter the key from where you saved it. A slip of the pen is easy to mend now, and impossible later.",
		"Continue", ui.Card(ui.Labelled("The key, from your backup", entry))).backTo(back)
	s.fields(entry)
	s.next.OnTapped = func() {
		typed, err := keyDigits(entry.Text)
		if err == nil && typed != key {
			err = errors.New("that is not the same key. Go back and check your copy")
		}
		if err != nil {
			s.refuse(err)
			return
		}
		forgetClipboard(key)
		p.open(take(owner.KeySource{Hex: key}, back))
	}
	return p.numbered(s)
}

// forgetClipboard empties the clipboard if it holds the key.
func forgetClipboard(key string) {
	clipboard := fyne.CurrentApp().Clipboard()
	if copied, err := keyDigits(clipboard.Content()); err == nil && copied == key {
		clipboard.SetContent("")
	}
}

const keyLength = 64

// keyDigits reads a private key as people paste one: with or without 0x, quotes, spaces and
// invisible marks. Its errors never repeat the text.
func keyDigits(text string) (string, error) {
	digits := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
	digits = strings.TrimPrefix(strings.Trim(digits, `"'“”‘’`), "0x")
	switch isHex := strings.Trim(digits, "0123456789abcdef") == ""; {
	case digits == "":
		return "", errors.New("enter the key first")
	case !isHex && len(strings.Fields(text)) >= 12 && len(strings.Fields(text))%3 == 0:
		return "", errors.New("that looks like a recovery phrase. Export the account's private key from your wallet instead")
	case !isHex:
		return "", errors.New("a key holds only the digits 0 to 9 and the letters a to f")
	case len(digits) == 40:
		return "", errors.New("that is an address, not a private key")
	case len(digits) != keyLength:
		return "", fmt.Errorf("a key has %d letters and digits, and this has %d", keyLength, len(digits))
	}
	return digits, nil
}

func (p *Panel) importKey(back func(), take keyTaker) *screen {
	const fromKey, fromFile = "Private key", "File"
	key, path, filePassphrase := ui.NewSecret("64 letters and digits, with or without 0x"), ui.NewEntry("The file's path"), ui.NewSecret("Only for a keystore or a backup")
	browse := ui.NewButton("Browse…", func() { p.chooseFile(path.SetText) }).With(theme.FolderOpenIcon())
	keyForm := ui.Labelled("Private key", key)
	fileForm := ui.Column(12, ui.Labelled("Keystore, backup, signer.env or JSON settings", ui.Row(8, ui.Fill(path), browse)), ui.Labelled("The file's passphrase", filePassphrase))
	fileForm.Hide()
	kinds := ui.Segments([]string{fromKey, fromFile}, fromKey, func(kind string) {
		ui.ShowIf(kind == fromKey, keyForm)
		ui.ShowIf(kind == fromFile, fileForm)
	})
	var s *step
	goOn := func(source owner.KeySource) { p.open(take(source, func() { p.open(&s.screen) })) }
	found := ui.NewLive(func(found *owner.FoundKey) []fyne.CanvasObject {
		if found == nil || p.state.Phase == owner.Ready && found.Address == p.state.Wallet {
			return nil
		}
		use := ui.NewButton("Use this key", func() { goOn(owner.KeySource{Found: true}) })
		return ui.Parts(ui.Card(line("A key is already on this computer", "In "+owner.Plain(found.Source, 200), use), ui.Code(found.Address.Hex())))
	})
	title, lead := "Import a wallet", "Use a wallet that holds only what you want your agents to trade."
	if p.state.Phase == owner.Locked || p.state.Phase == owner.Damaged {
		title, lead = "Restore the wallet", "The key alone brings back the funds and your own orders. A backup file also brings back the history."
	}
	s = p.newStep(title, lead, "Continue", ui.Card(kinds, keyForm, fileForm), found.Box, p.earlierWallets(goOn)).backTo(back)
	s.fields(path, filePassphrase)
	s.fields(key)
	s.load = p.foundKeyReader(found.Set)
	s.next.OnTapped = func() {
		if fileForm.Visible() {
			source, name := owner.KeySource{FilePassphrase: filePassphrase.Text}, path.Text
			s.submit("Reading the file…", func(context.Context, owner.Controls) (err error) {
				source.File, err = readKeyFile(name)
				return err
			}, func() { goOn(source) })
			return
		}
		digits, err := keyDigits(key.Text)
		s.refuse(err)
		if err == nil {
			forgetClipboard(digits)
			goOn(owner.KeySource{Hex: digits})
		}
	}
	return p.numbered(s)
}

// earlierWallets offers the wallets that the present one replaced, whose keys were kept.
func (p *Panel) earlierWallets(take func(owner.KeySource)) fyne.CanvasObject {
	passphrase := ui.NewSecret("Empty if it had none")
	parts := ui.Parts(ui.Labelled("Or bring back an earlier wallet, with the passphrase that it had", passphrase))
	for _, address := range p.state.Replaced {
		back := ui.NewButton("Bring back", func() { take(owner.KeySource{Replaced: address, FilePassphrase: passphrase.Text}) })
		parts = append(parts, ui.Row(8, ui.Fill(ui.Code(address.Hex())), back))
	}
	card := ui.Card(parts...)
	ui.ShowIf(p.state.Phase == owner.Ready && len(p.state.Replaced) > 0, card)
	return card
}

// foundKeyReader looks for a key that the npm package left in the clear.
func (p *Panel) foundKeyReader(show func(*owner.FoundKey)) func() {
	return reader(p, func(_ context.Context, c owner.Controls) *owner.FoundKey {
		if found, ok := c.FoundKey(); ok {
			return &found
		}
		return nil
	}, show)
}

// removeFoundKey offers to take the wallet's key out of the file that it was found in.
func (p *Panel) removeFoundKey(found owner.FoundKey, then func()) *screen {
	s := p.newStep("Remove the unprotected copy", "Your key is now stored safely, but a plain copy is still in this file, where any agent with a shell can read it.",
		"Remove the copy",
		ui.Card(ui.Code(owner.Plain(found.Source, 300))),
		ui.Banner(ui.Accent, "Only the key is taken out, and the npm package can then no longer sign. If this is your only other copy, export a backup from Settings first."))
	s.laterTo(then)
	s.focus = s.later
	s.next.OnTapped = func() {
		s.submit("Removing…", func(_ context.Context, c owner.Controls) error { return c.RemoveFoundKey() }, then)
	}
	return &s.screen
}
