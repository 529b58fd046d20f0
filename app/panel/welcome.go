package panel

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
)

func (p *Panel) welcome() *screen {
	status := ui.Quiet("").Centred()
	paper, paperChoice := choice("Try paper trading", "Pretend money on a simulated chain. Nothing to set up and nothing to lose.", nil)
	create, createChoice := choice("Create a wallet", "A new key for your agents to trade with on COTI Mainnet.", func() {
		p.open(p.createKey(p.home, p.firstPassphrase))
	})
	imported, importChoice := choice("Import a wallet", "A private key, a keystore file, a backup, or the npm package's settings.", func() {
		p.open(p.importKey(p.home, p.firstPassphrase))
	})
	paper.OnTapped = func() {
		ui.EnableIf(false, paper, create, imported)
		status.Set("Starting the simulated chain…", ui.Muted)
		p.actions.SetPaper(true, func(err error) {
			ui.EnableIf(true, paper, create, imported)
			status.Set("", ui.Muted)
			if err == nil {
				p.open(p.connect(p.home))
			}
			p.Alert(err)
		})
	}
	head := ui.Column(6, centre(logo(64)), ui.Title("Welcome to ChainWhisper").Sized(26).Centred(),
		ui.Quiet("Your agent plans the trades. The key stays here, and nothing is signed unless you, or a limit that you set, allow it.").Centred())
	page := ui.Page(600, ui.Inset(24, 44, ui.Column(14, ui.Fixed(0, 172, head), paperChoice, createChoice, importChoice, status)))
	return &screen{root: page, page: page, focus: paper}
}

// choice is a card that is one large button.
func choice(name, detail string, chosen func()) (*ui.Button, fyne.CanvasObject) {
	button := ui.NewButton("", chosen).Flat()
	face := ui.Inset(20, 0, ui.Row(12, ui.Fill(ui.Column(2, ui.Heading(name), ui.Quiet(detail).Sized(13))), ui.Icon(theme.NavigateNextIcon(), ui.Accent)))
	return button, ui.Fixed(0, 80, ui.Stack(ui.Card(), button, face))
}

// The steps of setting up a wallet.
const (
	keyNumber = iota + 1
	passphraseNumber
	fundNumber
	privacyNumber
	connectNumber
)

// at numbers a step of setting up.
func (s *step) at(number int) *step {
	s.number.Say(fmt.Sprintf("Step %d of %d", number, connectNumber), ui.Accent)
	return s
}

// guide leads through what is left once the wallet is stored. The overview and the agents
// page offer each of these again.
func (p *Panel) guide(number int) {
	next := func() { p.guide(number + 1) }
	var s *step
	switch number {
	case fundNumber:
		s = p.receiveStep("Continue", next)
	case privacyNumber:
		s = p.privacyStep(next)
	case connectNumber:
		s = p.connectStep(p.home)
	}
	if number > fundNumber {
		s.backTo(func() { p.guide(number - 1) })
	}
	p.open(&s.at(number).screen)
}
