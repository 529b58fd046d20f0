package panel

import (
	"context"
	"slices"
	"sync"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app/menu"
	"chainwhisper/app/ui"
	"chainwhisper/icons"
	"chainwhisper/signer/owner"
)

// tabScreen is a page beside the sidebar, under its name and its buttons.
func (p *Panel) tabScreen(tab string, buttons []fyne.CanvasObject, parts ...fyne.CanvasObject) *screen {
	header := ui.Row(8, ui.Title(tab).OneLine(), p.simulatedBadge(), ui.Space())
	header.Objects = append(header.Objects, buttons...)
	page := ui.Page(860, ui.Inset(24, 16, ui.Column(12, append(ui.Parts(ui.Fixed(0, 40, header)), parts...)...)))
	return &screen{tab: tab, root: page, page: page}
}

func (p *Panel) simulatedBadge() fyne.CanvasObject {
	badge := ui.Badge("SIMULATED", ui.Caution)
	ui.ShowIf(p.state.Simulated, badge)
	return badge
}

// step is a screen with one task, which takes the whole window.
type step struct {
	screen
	panel             *Panel
	back, later, next *ui.Button
	number, status    *ui.Text
}

// newStep lays a step out. Back and Later appear once they are given somewhere to go.
func (p *Panel) newStep(title, lead, next string, parts ...fyne.CanvasObject) *step {
	s := &step{panel: p, number: ui.Small("").Sized(13), status: ui.Small("").Sized(13)}
	s.back = ui.NewButton("Back", nil).Flat().With(theme.NavigateBackIcon())
	s.later = ui.NewButton("Later", nil).Flat()
	s.next = ui.NewButton(next, nil).Primary()
	ui.ShowIf(false, s.back, s.later, s.number)
	head := ui.Column(4, s.number, ui.Row(10, ui.Fill(ui.Title(title)), p.simulatedBadge()), ui.Quiet(lead))
	s.page = ui.Page(620, ui.Inset(24, 28, ui.Column(16, append(ui.Parts(head), parts...)...)))
	footer := ui.Row(10, s.back, ui.Fill(s.status.Right()), ui.Fixed(0, 40, s.later), ui.Fixed(220, 40, s.next))
	s.root = ui.Column(0, ui.Fill(s.page), ui.Line(), ui.Strip(ui.Inset(20, 16, footer)))
	s.focus = s.next
	return s
}

func (s *step) backTo(open func()) *step {
	s.back.OnTapped = open
	s.back.Show()
	return s
}

func (s *step) laterTo(open func()) {
	s.later.OnTapped = open
	s.later.Show()
}

// fields gives the first entry the focus, and makes Enter go from each to the next and then
// press the main button.
func (s *step) fields(entries ...*ui.Entry) {
	entries = slices.DeleteFunc(entries, (*ui.Entry).Disabled)
	if len(entries) > 0 {
		s.focus = entries[0]
	}
	for i, entry := range entries {
		entry.OnSubmitted = func(string) {
			for _, following := range entries[i+1:] {
				if !following.Disabled() {
					s.panel.window.Canvas().Focus(following)
					return
				}
			}
			s.next.Tapped(nil)
		}
	}
}

func (s *step) refuse(err error) { s.status.Set(ui.Explain(err), ui.Bad) }

// submit does the step's job, saying busy meanwhile, and then goes on or shows why not.
func (s *step) submit(busy string, work job, then func()) {
	ui.EnableIf(false, s.next, s.back)
	s.status.Set(busy, ui.Muted)
	s.working = true
	phase := s.panel.state.Phase
	s.panel.run(work, func(err error) {
		s.working = false
		ui.EnableIf(true, s.next, s.back)
		s.status.Set("", ui.Muted)
		switch {
		case s.panel.screen != &s.screen:
			s.panel.Alert(err)
		case s.panel.state.Phase != phase && (err != nil || s.panel.state.Phase != owner.Ready):
			s.panel.home()
			s.panel.Alert(err)
		case err == nil:
			then()
		case !declined(err):
			s.refuse(err)
		}
	})
}

// textStep shows text for the owner to copy.
func (p *Panel) textStep(title, lead, copyLabel string, text *ui.Text, back func()) *screen {
	s := p.newStep(title, lead, copyLabel, ui.Card(text)).backTo(back)
	s.next.OnTapped = func() {
		fyne.CurrentApp().Clipboard().SetContent(text.String())
		s.status.Set("Copied.", ui.Good)
	}
	return &s.screen
}

// to returns a function that builds a screen and opens it.
func (p *Panel) to(build func() *screen) func() { return func() { p.open(build()) } }

// empty stands in for a list with nothing in it.
func empty(heading, text string, buttons ...fyne.CanvasObject) fyne.CanvasObject {
	body := ui.Column(6, ui.Heading(heading).Centred(), ui.Quiet(text).Centred())
	if len(buttons) > 0 {
		body.Add(ui.Inset(0, 6, centre(buttons...)))
	}
	return ui.Card(ui.Inset(24, 22, body))
}

func centre(objects ...fyne.CanvasObject) fyne.CanvasObject {
	return ui.Row(8, ui.Space(), ui.Row(8, objects...), ui.Space())
}

// line is a list's row: a name over its explanation, and controls on the right.
func line(name, detail string, controls ...fyne.CanvasObject) *fyne.Container {
	text := ui.Column(1, ui.Strong(name))
	if detail != "" {
		text.Objects = append(text.Objects, ui.Quiet(detail).Sized(13))
	}
	return ui.Row(8, append(ui.Parts(ui.Fill(text)), controls...)...)
}

func listCard(heading string, rows ...fyne.CanvasObject) fyne.CanvasObject {
	return ui.Card(ui.Caption(heading), ui.Divided(rows...))
}

// banner is a Live's build function for a sentence that may be "".
func banner(tone ui.Tone) func(string) []fyne.CanvasObject {
	return func(text string) []fyne.CanvasObject {
		if text == "" {
			return nil
		}
		return ui.Parts(ui.Banner(tone, text))
	}
}

func shortTime(t time.Time) string {
	if t.Year() != time.Now().Year() {
		return t.Local().Format("2 Jan 2006, 15:04")
	}
	return t.Local().Format("2 Jan, 15:04")
}

func agentName(name string) string { return "“" + owner.AgentName(name) + "”" }

// keychainReader asks why no keychain can be used, if that is so. It asks once, as a locked
// keychain may prompt the owner each time.
func (p *Panel) keychainReader(show func(problem string)) func() {
	return sync.OnceFunc(reader(p, func(ctx context.Context, c owner.Controls) string { return c.KeychainProblem(ctx) }, show))
}

// The tabs.
const (
	overviewTab = "Overview"
	agentsTab   = "Agents"
	policiesTab = "Policies"
	ordersTab   = "Orders"
	activityTab = "Activity"
	settingsTab = "Settings"
)

// sidebar holds the tabs, and keeps pause and stop one click away on all of them.
type sidebar struct {
	panel                      *Panel
	root                       *fyne.Container
	tabs                       []*ui.Button
	mode                       *ui.Live[owner.Mode]
	status                     *ui.Text
	pause, resume, stop, clear *ui.Button
}

func newSidebar(p *Panel) *sidebar {
	s := &sidebar{panel: p, status: ui.Strong("").Sized(13)}
	tabs := ui.Column(2)
	add := func(name string, icon fyne.Resource, build func() *screen) {
		tab := ui.NewButton(name, nil).With(icon)
		tab.Alignment = widget.ButtonAlignLeading
		tab.OnTapped = func() {
			byKeyboard := p.window.Canvas().Focused() == tab
			p.open(build())
			if byKeyboard {
				p.window.Canvas().Focus(tab)
			}
		}
		s.tabs = append(s.tabs, tab)
		tabs.Add(tab)
	}
	add(overviewTab, theme.HomeIcon(), p.overview)
	add(agentsTab, theme.AccountIcon(), p.agents)
	add(policiesTab, theme.DocumentIcon(), p.policies)
	add(ordersTab, theme.ListIcon(), p.orders)
	add(activityTab, theme.HistoryIcon(), p.activity)
	add(settingsTab, theme.SettingsIcon(), p.settings)

	// Fyne keeps a discarded picture for a while, and the mode changes twice with each request.
	pictures := map[owner.Mode]fyne.CanvasObject{}
	s.mode = ui.NewLive(func(mode owner.Mode) []fyne.CanvasObject {
		if pictures[mode] == nil {
			pictures[mode] = ui.Picture(fyne.NewStaticResource(string(mode)+".png", icons.Tray(string(mode))), 22)
		}
		return ui.Parts(pictures[mode])
	})
	s.pause, s.stop = p.pauseButton(), p.stopButton()
	s.resume = p.action("Resume…", func(ctx context.Context, c owner.Controls) error { return c.Resume(ctx) }).With(theme.MediaPlayIcon())
	s.clear = p.action("Clear the stop…", func(ctx context.Context, c owner.Controls) error { return c.ClearStop(ctx) })
	brand := ui.Inset(8, 0, ui.Row(10, logo(28), ui.Heading("ChainWhisper").OneLine()))
	top := ui.Page(400, ui.Inset(12, 18, ui.Column(18, brand, tabs)))
	bottom := ui.Column(8, ui.Inset(2, 2, ui.Row(8, s.mode.Box, ui.Fill(s.status))), s.pause, s.resume, s.stop, s.clear)
	s.root = ui.Columns(0, ui.Fixed(204, 0, ui.Strip(ui.Column(0, ui.Fill(top), ui.Line(), ui.Inset(12, 12, bottom)))), ui.Line())
	return s
}

func (s *sidebar) update() {
	ui.Highlight(s.tabs, s.panel.screen.tab, widget.LowImportance)
	state := s.panel.state
	s.mode.Set(state.Mode())
	status := menu.Status(state)
	if state.Mode() == owner.ModeWaiting {
		status = owner.CountOf(state.Waiting, "request waits", "requests wait")
	}
	s.status.Set(status, ui.Ink)
	ui.ShowIf(!state.Paused && !state.Stopped, s.pause)
	ui.ShowIf(menu.Resumable(state) && !state.Stopped, s.resume)
	ui.ShowIf(!state.Stopped, s.stop)
	ui.ShowIf(state.Stopped, s.clear)
}

func (p *Panel) pauseButton() *ui.Button {
	return p.action("Pause autonomy", func(_ context.Context, c owner.Controls) error { return c.Pause() }).With(theme.MediaPauseIcon())
}

func (p *Panel) stopButton() *ui.Button {
	return p.action("Stop all agents", func(_ context.Context, c owner.Controls) error { return c.Stop() }).
		With(theme.NewColoredResource(theme.MediaStopIcon(), ui.Bad))
}

var logoResource = fyne.NewStaticResource("chainwhisper.png", icons.App)

func logo(side float32) fyne.CanvasObject { return ui.Picture(logoResource, side) }
