package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"github.com/skip2/go-qrcode"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
)

func (p *Panel) receive() *screen { return &p.receiveStep("Done", p.home).screen }

func (p *Panel) receiveStep(next string, then func()) *step {
	address := p.state.Wallet.Hex()
	arrived := ui.Quiet("").Centred()
	title, lead := "Fund the wallet", "Send COTI for fees, and whatever you want to trade, to this address on "+p.state.Network+". Other networks will not reach it."
	card := ui.Card(centre(qr(address)), ui.Code(address).Sized(15).Centred(),
		centre(ui.CopyButton("Copy the address", func() string { return address })), arrived)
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
