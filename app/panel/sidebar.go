package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app/look"
	"chainwhisper/app/menu"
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
	tabs                       []*look.Button
	mode                       *look.Live[string]
	status                     *look.Text
	pause, resume, stop, clear *look.Button
}

func newSidebar(p *Panel) *sidebar {
	s := &sidebar{panel: p, status: look.Strong("").Sized(13)}
	tabs := look.Column(2)
	add := func(name string, icon fyne.Resource, build func() *screen) {
		tab := look.NewButton(name, nil).With(icon)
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
	pictures := map[string]fyne.CanvasObject{}
	s.mode = look.NewLive(func(mode string) []fyne.CanvasObject {
		if pictures[mode] == nil {
			pictures[mode] = look.Picture(fyne.NewStaticResource(mode+".png", icons.Tray(mode)), 22)
		}
		return look.Parts(pictures[mode])
	})
	s.pause, s.stop = p.pauseButton(), p.stopButton()
	s.resume = p.action("Resume…", func(ctx context.Context, c owner.Controls) error { return c.Resume(ctx) }).With(theme.MediaPlayIcon())
	s.clear = p.action("Clear the stop…", func(ctx context.Context, c owner.Controls) error { return c.ClearStop(ctx) })
	brand := look.Inset(8, 0, look.Row(10, logo(28), look.Heading("ChainWhisper").OneLine()))
	top := look.Page(400, look.Inset(12, 18, look.Column(18, brand, tabs)))
	bottom := look.Column(8, look.Inset(2, 2, look.Row(8, s.mode.Box, look.Fill(s.status))), s.pause, s.resume, s.stop, s.clear)
	s.root = look.Columns(0, look.Fixed(204, 0, look.Strip(look.Column(0, look.Fill(top), look.Line(), look.Inset(12, 12, bottom)))), look.Line())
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
	if state.Mode() == "waiting" {
		status = count(state.Waiting, "request waits", "requests wait")
	}
	s.status.Set(status, look.Ink)
	look.ShowIf(!state.Paused && !state.Stopped, s.pause)
	look.ShowIf(menu.Resumable(state) && !state.Stopped, s.resume)
	look.ShowIf(!state.Stopped, s.stop)
	look.ShowIf(state.Stopped, s.clear)
}

func (p *Panel) pauseButton() *look.Button {
	return p.action("Pause autonomy", func(_ context.Context, c owner.Controls) error { return c.Pause() }).With(theme.MediaPauseIcon())
}

func (p *Panel) stopButton() *look.Button {
	return p.action("Stop all agents", func(_ context.Context, c owner.Controls) error { return c.Stop() }).
		With(theme.NewColoredResource(theme.MediaStopIcon(), look.Bad))
}

var logoResource = fyne.NewStaticResource("chainwhisper.png", icons.App)

func logo(side float32) fyne.CanvasObject { return look.Picture(logoResource, side) }
