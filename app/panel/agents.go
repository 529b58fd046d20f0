package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

func (p *Panel) agents() *screen {
	connect := ui.NewButton("Connect an agent", func() { p.open(p.connect(p.to(p.agents))) }).With(theme.ContentAddIcon())
	list := ui.NewLive(p.agentList)
	s := p.tabScreen(agentsTab, ui.Parts(connect), list.Box)
	s.update = func() { list.Set(p.state.Agents) }
	return s
}

func (p *Panel) agentList(agents []owner.Agent) []fyne.CanvasObject {
	if len(agents) == 0 {
		return ui.Parts(empty("No agents yet", "Connect one. You are asked to allow it when it first wants something."))
	}
	var rows []fyne.CanvasObject
	for _, agent := range agents {
		presence := ui.Badge("Offline", ui.Muted)
		if agent.Connected {
			presence = ui.Badge("Connected", ui.Good)
		}
		control := fyne.CanvasObject(ui.Badge("Not allowed", ui.Caution))
		if agent.Allowed {
			control = p.action("Cut off", func(_ context.Context, c owner.Controls) error { return c.CutOff(agent.Name) })
		}
		rows = append(rows, line(owner.AgentName(agent.Name), owner.Plain(agent.Process, 160), presence, control))
	}
	return ui.Parts(ui.Card(ui.Divided(rows...)), ui.Inset(4, 0, ui.Small(
		"Cutting an agent off declines what it has waiting and revokes its policies. An agent gives its own name: "+
			"names keep honest agents apart, but do not stop a hostile program that runs under your account.")))
}
