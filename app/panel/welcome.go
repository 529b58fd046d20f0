package panel

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/look"
)

func (p *Panel) welcome() *screen {
	status := look.Quiet("").Centred()
	paper, paperChoice := choice("Try paper trading", "Pretend money on a simulated chain. Nothing to set up and nothing to lose.", nil)
	create, createChoice := choice("Create a wallet", "A new key for your agents to trade with on COTI Mainnet.", func() {
		p.open(p.createKey(p.home, p.firstPassphrase))
	})
	imported, importChoice := choice("Import a wallet", "A private key, a keystore file, a backup, or the npm package's settings.", func() {
		p.open(p.importKey(p.home, p.firstPassphrase))
	})
	paper.OnTapped = func() {
		look.EnableIf(false, paper, create, imported)
		status.Set("Starting the simulated chain…", look.Muted)
		p.actions.SetPaper(true, func(err error) {
			look.EnableIf(true, paper, create, imported)
			status.Set("", look.Muted)
			if err == nil {
				p.open(p.connect(p.home))
			}
			p.Alert(err)
		})
	}
	head := look.Column(6, centre(logo(64)), look.Title("Welcome to ChainWhisper").Sized(26).Centred(),
		look.Quiet("Your agent plans the trades. The key stays here, and nothing is signed unless you, or a limit that you set, allow it.").Centred())
	page := look.Page(600, look.Inset(24, 44, look.Column(14, look.Fixed(0, 172, head), paperChoice, createChoice, importChoice, status)))
	return &screen{root: page, page: page, focus: paper}
}

// choice is a card that is one large button.
func choice(name, detail string, chosen func()) (*look.Button, fyne.CanvasObject) {
	button := look.NewButton("", chosen).Flat()
	face := look.Inset(20, 0, look.Row(12, look.Fill(look.Column(2, look.Heading(name), look.Quiet(detail).Sized(13))), look.Icon(theme.NavigateNextIcon(), look.Accent)))
	return button, look.Fixed(0, 80, look.Stack(look.Card(), button, face))
}

// The stages of setting up a wallet.
const (
	keyStage = iota + 1
	passphraseStage
	fundStage
	privacyStage
	connectStage
)

// at numbers a step of setting up.
func (s *step) at(stage int) *step {
	s.stage.Say(fmt.Sprintf("Step %d of %d", stage, connectStage), look.Accent)
	return s
}

// guide leads through what is left once the wallet is stored. The overview and the agents
// page offer each of these again.
func (p *Panel) guide(stage int) {
	next := func() { p.guide(stage + 1) }
	var s *step
	switch stage {
	case fundStage:
		s = p.receiveStep("Continue", next)
	case privacyStage:
		s = p.privacyStep(next)
	case connectStage:
		s = p.connectStep(p.home)
	}
	if stage > fundStage {
		s.backTo(func() { p.guide(stage - 1) })
	}
	p.open(&s.at(stage).screen)
}
