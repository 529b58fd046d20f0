package panel

import (
	"errors"
	"strings"

	"fyne.io/fyne/v2"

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
		ui.Card(ui.Inset(0, 8, ui.Column(8, keyLine(key[:32]), keyLine(key[32:]))), centre(ui.CopyButton("Copy the key", func() string { return key }))),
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
