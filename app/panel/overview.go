package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

// recentCount is how many activities the overview shows.
const recentCount = 5

func (p *Panel) overview() *screen {
	problem, halt := ui.NewLive(banner(ui.Bad)), ui.NewLive(p.haltBanner)
	exposed := ui.NewLive(p.exposedKeyBanner)
	waiting, attention := ui.NewList(p.waitingCard), p.activityList("Unfinished")
	wallet, todo := ui.NewLive(p.walletCard), ui.NewLive(p.todoCard)
	policies, balances := ui.NewList(p.policySummary), ui.NewLive(p.balancesCard)
	recent := p.activityList("Recent activity")
	s := p.tabScreen(overviewTab, nil, problem.Box, halt.Box, exposed.Box, waiting.Box, wallet.Box, attention.Box, todo.Box, policies.Box, balances.Box, recent.Box)
	s.update = func() {
		problem.Set(p.state.Problem)
		halt.Set(p.haltView())
		waiting.Set(p.waitingRequests())
		attention.Set(p.state.Attention)
		wallet.Set(p.walletView())
		todo.Set(p.todoView())
		policies.Set(p.state.Policies)
		balances.Set(balancesView{p.holdings.Balances, staleText(p.holdings), !p.holdings.ReadAt.IsZero()})
	}
	readHoldings, readFound := p.holdingsReader(), p.foundKeyReader(exposed.Set)
	readRecent := reader(p, func(ctx context.Context, c owner.Controls) historyPage { return readHistory(ctx, c, "") }, func(page historyPage) {
		// The activity tab says why history cannot be read; here the last good page stays.
		if page.problem == "" {
			recent.Set(page.activities[:min(recentCount, len(page.activities))])
		}
	})
	s.load = func() {
		readHoldings()
		readRecent()
		readFound()
	}
	return s
}

type haltView struct {
	stopped, paused bool
	reason          string
}

func (p *Panel) haltView() haltView {
	return haltView{p.state.Stopped, p.state.Paused, p.state.PauseReason}
}

func (p *Panel) haltBanner(v haltView) []fyne.CanvasObject {
	if v.reason != "" {
		v.reason = " " + owner.Sentence(v.reason)
	}
	orders := ui.NewButton("See orders", p.to(p.orders))
	switch {
	case v.stopped:
		return ui.Parts(ui.Banner(ui.Bad, "Agents are stopped until you clear it. Open orders can still be filled."+v.reason, orders))
	case v.paused:
		return ui.Parts(ui.Banner(ui.Caution, "Autonomy is paused. Open orders can still be filled."+v.reason, orders))
	}
	return nil
}

func (p *Panel) exposedKeyBanner(found *owner.FoundKey) []fyne.CanvasObject {
	if found == nil || found.Address != p.state.Wallet {
		return nil
	}
	text := "A plain copy of this wallet's key is in " + owner.Plain(found.Source, 200) + ", where an agent can read it."
	if !found.Removable {
		return ui.Parts(ui.Banner(ui.Caution, text))
	}
	return ui.Parts(ui.Banner(ui.Caution, text, ui.NewButton("Remove…", func() { p.open(p.removeFoundKey(*found, p.home)) })))
}

type waitingRequest struct {
	id           int
	title, agent string
}

func (p *Panel) waitingRequests() []waitingRequest {
	var waiting []waitingRequest
	for _, request := range p.controls.Approvals().Requests() {
		if request.Progress == nil {
			waiting = append(waiting, waitingRequest{request.ID, request.Title, request.By.Agent})
		}
	}
	return waiting
}

func (p *Panel) waitingCard(waiting []waitingRequest) fyne.CanvasObject {
	var rows []fyne.CanvasObject
	for _, request := range waiting[:min(recentCount, len(waiting))] {
		asker := "You started this"
		if request.agent != "" {
			asker = "Agent " + agentName(request.agent)
		}
		rows = append(rows, line(request.title, asker, ui.NewButton("Review", func() { p.actions.Review(request.id) }).Primary()))
	}
	return listCard(owner.CountOf(len(waiting), "request waits for you", "requests wait for you"), rows...)
}

type walletView struct {
	address, network, total, totalNote string
	node, key, privacy                 health
	totalTone                          ui.Tone
}

type health struct {
	text string
	tone ui.Tone
}

func (p *Panel) walletView() walletView {
	v := walletView{address: p.state.Wallet.Hex(), network: p.state.Network, totalTone: ui.Ink}
	v.total, v.totalNote = total(p.holdings)
	switch {
	case p.holdings.Stale != "":
		v.node, v.totalTone = health{"Balances stale", ui.Caution}, ui.Muted
	case p.holdings.ReadAt.IsZero():
		v.node = health{"Connecting…", ui.Muted}
	default:
		v.node = health{"Connected", ui.Good}
	}
	switch {
	case p.state.Simulated:
		v.key = health{"Pretend money", ui.Muted}
	case !p.state.HasPassphrase:
		v.key = health{"No passphrase", ui.Caution}
	case p.state.InKeychain:
		v.key = health{"Key in the keychain", ui.Good}
	default:
		v.key = health{"No keychain", ui.Caution}
	}
	v.privacy = health{"Private trading off", ui.Muted}
	if p.state.PrivacyReady {
		v.privacy = health{"Private trading ready", ui.Good}
	}
	return v
}

func (p *Panel) walletCard(v walletView) []fyne.CanvasObject {
	worth := ui.Column(0, ui.Quiet(v.network).Sized(13), ui.Figure(v.total).Sized(30).Toned(v.totalTone))
	if v.totalNote != "" {
		worth.Add(ui.Small(v.totalNote))
	}
	top := ui.Row(8, ui.Fill(worth))
	// Nothing invites real funds to a simulated wallet.
	switch {
	case p.paper:
		top.Add(p.paperButton("Leave paper trading"))
	case !p.state.Simulated:
		top.Add(ui.NewButton("Receive", p.to(p.receive)).With(theme.DownloadIcon()))
	}
	badges := ui.Row(6, ui.Badge(v.node.text, v.node.tone), ui.Badge(v.key.text, v.key.tone), ui.Badge(v.privacy.text, v.privacy.tone))
	address := ui.Row(2, ui.Code(v.address).Toned(ui.Muted).OneLine(), ui.CopyButton("", v.address).Flat())
	return ui.Parts(ui.Card(ui.Column(2, top, address), badges))
}

// todoView is which steps of setting up are still to do.
type todoView struct{ fund, privacy, connect bool }

func (p *Panel) todoView() todoView {
	_, funded := p.cotiBalance()
	return todoView{fund: !funded && !p.holdings.ReadAt.IsZero(), privacy: !p.state.PrivacyReady, connect: len(p.state.Agents) == 0}
}

func (p *Panel) todoCard(v todoView) []fyne.CanvasObject {
	// Private trading is optional: once the rest is done, Settings offers it.
	if !v.fund && !v.connect {
		return nil
	}
	var rows []fyne.CanvasObject
	if v.fund {
		rows = append(rows, line("Fund the wallet", "It needs COTI to pay network fees.", ui.NewButton("Show the address", p.to(p.receive))))
	}
	if v.privacy {
		rows = append(rows, line("Enable private trading", "For encrypted balances and hidden orders.", ui.NewButton("Enable…", p.to(p.privacy))))
	}
	if v.connect {
		rows = append(rows, line("Connect an agent", "No agent has called yet. Once connected, ask it to check its ChainWhisper balances.",
			ui.NewButton("Connect…", func() { p.open(p.connect(p.home)) })))
	}
	return ui.Parts(listCard("Finish setting up", rows...))
}

func (p *Panel) policySummary(policies []owner.Policy) fyne.CanvasObject {
	return listCard("Policies", ui.Each(policies, p.policyLine)...)
}
