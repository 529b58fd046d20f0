package panel

import (
	"context"
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/theme"
	"github.com/skip2/go-qrcode"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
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

func (p *Panel) receive() *screen { return &p.receiveStep("Done", p.home).screen }

func (p *Panel) receiveStep(next string, then func()) *step {
	address := p.state.Wallet.Hex()
	arrived := ui.Quiet("").Centred()
	title, lead := "Fund the wallet", "Send COTI for fees, and whatever you want to trade, to this address on "+p.state.Network+". Other networks will not reach it."
	card := ui.Card(centre(qr(address)), ui.Code(address).Sized(15).Centred(),
		centre(ui.CopyButton("Copy the address", address)), arrived)
	if p.state.Simulated {
		title, lead = "A simulated wallet", "It comes with pretend money. It has no address to fund: real funds sent to it would be lost."
		card = ui.Card(arrived)
	}
	s := p.newStep(title, lead, next, card)
	s.next.OnTapped, s.load = then, p.holdingsReader()
	s.update = func() {
		switch coti, ok := p.cotiBalance(); {
		case p.holdings.Stale != "":
			arrived.Set("The balance cannot be read just now.", ui.Caution)
		case ok:
			arrived.Set("The wallet holds "+coti+".", ui.Good)
		default:
			arrived.Set("No COTI has arrived yet. You can go on and fund it later.", ui.Muted)
		}
	}
	return s
}

// cotiBalance returns the COTI that the wallet is known to hold, if it holds any.
func (p *Panel) cotiBalance() (string, bool) {
	for _, balance := range p.holdings.Balances {
		if balance.Asset.Is(manifest.COTI()) && balance.Amount != nil && balance.Amount.Sign() > 0 {
			return balance.Asset.Glance(balance.Amount), true
		}
	}
	return "", false
}

// qr is black on white in both themes, which is what scanners expect.
func qr(text string) fyne.CanvasObject {
	code, err := qrcode.New(text, qrcode.Medium)
	if err != nil {
		return ui.Quiet(ui.Explain(err)).OneLine()
	}
	const moduleSide = 6
	picture := code.Image(-moduleSide)
	image := canvas.NewImageFromImage(picture)
	image.ScaleMode = canvas.ImageScalePixels
	image.SetMinSize(fyne.NewSquareSize(float32(picture.Bounds().Dx())))
	return image
}

func (p *Panel) privacy() *screen { return &p.privacyStep(p.home).screen }

func (p *Panel) privacyStep(then func()) *step {
	ready := ui.Banner(ui.Good, "Private trading is ready for this wallet.")
	unfunded := ui.Banner(ui.Caution, "The wallet has no COTI to pay the network fee yet. You can come back to this from the overview.")
	s := p.newStep("Enable private trading", "Private tokens keep balances and order sizes encrypted on the chain. Public trading works without this.", "",
		ui.Card(ui.Divided(
			line("It takes a transaction", "You review it, with its fee, before anything is signed."),
			line("The privacy key stays here", "It is stored encrypted, and agents never see it."),
			line("Not everything is hidden", "Addresses, tokens and times stay public, and the escrow's operator can probably read private amounts."))),
		ready, unfunded)
	s.laterTo(then)
	s.load = p.holdingsReader()
	s.update = func() {
		_, funded := p.cotiBalance()
		ui.ShowIf(p.state.PrivacyReady, ready)
		ui.ShowIf(!p.state.PrivacyReady && !funded && !p.holdings.ReadAt.IsZero(), unfunded)
		ui.ShowIf(!p.state.PrivacyReady, s.later)
		label := "Enable private trading…"
		if p.state.PrivacyReady {
			label = "Continue"
		}
		s.next.SetText(label)
	}
	s.next.OnTapped = func() {
		if p.state.PrivacyReady {
			then()
			return
		}
		s.submit("Answer in the review window…", func(ctx context.Context, c owner.Controls) error { return c.EnablePrivacy(ctx) }, then)
	}
	return s
}
