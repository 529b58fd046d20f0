package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app/menu"
	"chainwhisper/app/ui"
	"chainwhisper/icons"
	"chainwhisper/signer/owner"
)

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
	for _, tab := range s.tabs {
		importance := widget.LowImportance
		if tab.Text == s.panel.screen.tab {
			importance = widget.HighImportance
		}
		if tab.Importance != importance {
			tab.Importance = importance
			tab.Refresh()
		}
	}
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
