package panel

import (
	"context"
	"strings"

	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/owner"
)

func (p *Panel) settings() *screen {
	network, security := ui.NewLive(p.networkCard), ui.NewLive(p.securityCard)
	s := p.tabScreen(settingsTab, nil, security.Box, network.Box, p.appCard())
	s.update = func() {
		network.Set(p.state.Settings)
		security.Set(securityView{p.state.HasPassphrase, p.state.PrivacyReady, p.state.Settings.AlwaysPassphrase})
	}
	return s
}

// change is a job that edits the settings as they are when it runs.
func change(edit func(*owner.Settings)) job {
	return func(ctx context.Context, c owner.Controls) error {
		next := c.State().Settings
		edit(&next)
		return c.ChangeSettings(ctx, next)
	}
}

// toggle is a tick box for a setting. It goes back if the change is declined or fails.
func (p *Panel) toggle(label string, on bool, set func(on bool) job) *ui.Check {
	var check *ui.Check
	check = ui.NewCheck(label, on, func(on bool) {
		check.Disable()
		p.run(set(on), func(err error) {
			check.Enable()
			check.Display(on == (err == nil))
			p.Alert(err)
		})
	})
	return check
}

func (p *Panel) networkCard(settings owner.Settings) []fyne.CanvasObject {
	if p.state.Simulated {
		return nil
	}
	parts := ui.Parts(ui.Caption("Network"), line("Node", owner.Plain(settings.RPCURL, 200), ui.NewButton("Change…", func() { p.open(p.changeNode(settings.RPCURL)) })))
	if proposed := settings.ProposedRPCURL; proposed != "" {
		parts = append(parts, ui.Banner(ui.Caution, "A settings file names another node, which is not used unless you approve it: "+owner.Plain(proposed, 200),
			ui.NewButton("Look…", func() { p.open(p.changeNode(proposed)) })))
	}
	feeds := p.toggle("Check prices against outside feeds (Hyperliquid and Carbon)", settings.OutsideFeeds, func(on bool) job {
		return change(func(s *owner.Settings) { s.OutsideFeeds = on })
	})
	return ui.Parts(ui.Card(append(parts, ui.Line(), feeds.Row)...))
}

func (p *Panel) changeNode(address string) *screen {
	entry := ui.NewEntry("https://…")
	entry.SetText(address)
	s := p.newStep("Change the node", "The address is tested before it is saved. Changing it pauses autonomy.", "Test and save…",
		ui.Card(ui.Labelled("RPC address", entry)),
		ui.Banner(ui.Caution, "A node that lies defeats every check that this app makes. Use only one that you trust, and never one that an agent suggests."),
	).backTo(p.to(p.settings))
	s.fields(entry)
	s.next.OnTapped = func() {
		next := strings.TrimSpace(entry.Text)
		s.submit("Testing the node…", change(func(settings *owner.Settings) { settings.RPCURL = next }), p.to(p.settings))
	}
	return &s.screen
}

type securityView struct{ hasPassphrase, privacyReady, alwaysPassphrase bool }

func (p *Panel) securityCard(v securityView) []fyne.CanvasObject {
	lock := p.action("Lock now", func(_ context.Context, c owner.Controls) error {
		c.Lock()
		return nil
	})
	rows := ui.Parts(line("Lock", "Nothing is signed, under a policy or otherwise, until you unlock.", lock))
	if !v.privacyReady {
		rows = append(rows, line("Private trading", "Not enabled for this wallet.", ui.NewButton("Enable…", p.to(p.privacy))))
	}
	if p.state.Simulated {
		return ui.Parts(listCard("Wallet", rows...))
	}
	passphrase := line("Passphrase", "There is none: any program under your account can read the key.", ui.NewButton("Set…", p.to(p.changePassphrase)))
	if v.hasPassphrase {
		always := p.toggle("Ask for it before every approval", v.alwaysPassphrase, func(on bool) job {
			return change(func(s *owner.Settings) { s.AlwaysPassphrase = on })
		})
		passphrase = ui.Column(4, line("Passphrase", "Asked for at the start, for policies and for dangerous actions.", ui.NewButton("Change…", p.to(p.changePassphrase))), always.Row)
	}
	return ui.Parts(listCard("Wallet", append(rows, passphrase,
		line("Backup", "The key, policies, order secrets and history in one encrypted file.", ui.NewButton("Export…", p.to(p.exportBackup))),
		line("Another wallet", "Create or import one in this one's place.", ui.NewButton("Replace…", p.to(p.replaceWallet))))...))
}

func (p *Panel) appCard() fyne.CanvasObject {
	var rows []fyne.CanvasObject
	switch {
	case p.paper:
		rows = append(rows, line("Paper trading is on", "Agents trade pretend money on a simulated chain.", p.paperButton("Leave paper trading")))
	case !p.state.Simulated:
		rows = append(rows, line("Paper trading", "Agents rehearse with pretend money, and cannot reach this wallet meanwhile.", p.paperButton("Switch to paper")))
	}
	appearances := []string{string(ui.System), string(ui.Light), string(ui.Dark)}
	login := p.toggle("Start in the tray when I log in", p.machine.StartsAtLogin(), func(on bool) job {
		return func(context.Context, owner.Controls) error { return p.machine.SetStartAtLogin(on) }
	})
	return listCard("App", append(rows,
		line("Appearance", "", ui.Segments(appearances, string(ui.SavedAppearance()), func(a string) { ui.SetAppearance(ui.Appearance(a)) })),
		login.Row,
		line("Diagnostics", "A report with no key, secret or amount in it.", ui.NewButton("Show…", p.to(p.diagnostics))),
		line("ChainWhisper Desktop "+version.Number, "Independent software, not affiliated with ChainWhisper or COTI.", ui.NewButton("Quit", ui.Quit)))...)
}

func (p *Panel) diagnostics() *screen {
	report := ui.Code("Gathering…")
	s := p.textStep("Diagnostics", "Attach this to a bug report. It holds no key, secret, amount or credential.", "Copy the report", report, p.to(p.settings))
	s.load = reader(p, func(ctx context.Context, c owner.Controls) string { return c.Diagnostics(ctx) }, func(text string) { report.Set(text, ui.Ink) })
	return s
}
