package panel

import (
	"context"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/setup/connect"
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

type clientsView struct {
	statuses []connect.Status
	programs connect.Programs
	problem  string
}

func (p *Panel) readClients(context.Context, owner.Controls) clientsView {
	clients, programs, err := p.machine.Clients()
	v := clientsView{programs: programs, problem: ui.Explain(err)}
	for _, client := range clients {
		v.statuses = append(v.statuses, client.Status(programs))
	}
	return v
}

func (p *Panel) connect(done func()) *screen { return &p.connectStep(done).screen }

// connectStep lists the installed clients. The first that is not connected gets the focus,
// unless one already is.
func (p *Panel) connectStep(done func()) *step {
	var s *step
	var first *ui.Button
	back := func() { p.open(&s.screen) }
	list := ui.NewLive(func(v clientsView) []fyne.CanvasObject {
		first = nil
		if v.problem != "" {
			return ui.Parts(ui.Banner(ui.Bad, v.problem))
		}
		var rows []fyne.CanvasObject
		connected := false
		for _, status := range v.statuses {
			row, button := p.clientRow(status, v.programs, back)
			rows, connected = append(rows, row), connected || status.State == connect.Connected
			if first == nil {
				first = button
			}
		}
		other := line("Any other MCP client", "Add the two servers to its settings by hand.", ui.NewButton("Show the snippet", func() {
			p.open(p.snippet("your client", connect.Snippet(v.programs, "my-agent"), back))
		}))
		if rows == nil {
			rows = ui.Parts(ui.Quiet("No known client was found on this computer."))
		}
		parts := ui.Parts(ui.Card(ui.Divided(append(rows, other)...)))
		if connected {
			first = nil
			parts = append(ui.Parts(ui.Banner(ui.Accent, p.firstWords())), parts...)
		}
		return parts
	})
	s = p.newStep("Connect an agent", "Choose the app that your agent runs in. You see the change to its settings before it is made, and can undo it.", "Done", list.Box)
	s.next.OnTapped = done
	s.load = reader(p, p.readClients, func(v clientsView) {
		unseen := !list.Box.Visible()
		list.Set(v)
		if unseen && first != nil && p.screen == &s.screen {
			ui.Arrange()
			p.window.Canvas().Focus(first)
		}
	})
	return s
}

// firstWords suggests what to try, which is a trade only with pretend money.
func (p *Panel) firstWords() string {
	if p.state.Simulated {
		return "Now tell your agent: “Sell 100 USDC for COTI on ChainWhisper.” You will be asked to allow the agent, and then to review the trade."
	}
	return "Now ask your agent: “What are my ChainWhisper balances?” Before it can trade, you will be asked to allow it."
}

func (p *Panel) clientRow(status connect.Status, programs connect.Programs, back func()) (fyne.CanvasObject, *ui.Button) {
	client := status.Client
	propose := func(label, title, apply string, plan func() (connect.Change, error)) *ui.Button {
		var change connect.Change
		return p.actionThen(label, func(context.Context, owner.Controls) (err error) {
			change, err = plan()
			return err
		}, func() { p.open(p.clientChange(title, apply, change, back)) })
	}
	register := func() (connect.Change, error) { return client.Connect(programs) }
	var button *ui.Button
	row := line(client.Name, shortPath(client.File))
	switch status.State {
	case connect.Connected:
		row.Add(ui.Badge("Connected", ui.Good))
		button = propose("Undo…", "Disconnect "+client.Name, "Disconnect", client.Disconnect)
	case connect.Outdated:
		row.Add(ui.Badge("Out of date", ui.Caution))
		button = propose("Update…", "Update "+client.Name, "Update", register)
	case connect.Unreadable:
		problem := owner.Sentence(strings.ReplaceAll(status.Problem, client.File, shortPath(client.File)))
		row = line(client.Name, problem+" Mend it, or add the snippet by hand.", ui.Badge("Unreadable", ui.Bad))
		button = ui.NewButton("Snippet", func() { p.open(p.snippet(client.Name, client.Snippet(programs), back)) })
	default:
		button = propose("Connect…", "Connect "+client.Name, "Connect", register)
	}
	row.Add(ui.Fixed(110, 0, button))
	return row, button
}

func (p *Panel) clientChange(title, apply string, change connect.Change, back func()) *screen {
	var rows []fyne.CanvasObject
	for _, step := range change.Steps {
		command := ui.Code("")
		command.Say(step.Command, ui.Muted)
		rows = append(rows, ui.Column(4, ui.Strong(owner.Capitalised(string(step.Action))+" the server “"+step.Server+"”"), command))
	}
	s := p.newStep(title, "Only these entries change. A copy of the file as it is now is kept beside it.", apply,
		ui.Card(ui.Labelled("File", ui.Code(shortPath(change.Client.File))), ui.Line(), ui.Divided(rows...))).backTo(back)
	s.next.OnTapped = func() {
		s.submit("Saving…", func(context.Context, owner.Controls) error {
			_, err := change.Apply()
			return err
		}, func() {
			back()
			p.showNotice(ui.Good, "Saved. "+owner.Sentence(change.Client.Restart()))
		})
	}
	return &s.screen
}

func (p *Panel) snippet(client, text string, back func()) *screen {
	return p.textStep("Connect by hand", "Add these two servers to the MCP settings of "+client+". They hold no secret.", "Copy the snippet", ui.Code(text), back)
}
