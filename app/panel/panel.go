// Package panel is the app's main window: first run, unlocking and the control panel.
// Each tab has a file, and so has each group of tasks.
// The screens hold no state of the wallet's; they show the signer's.
package panel

import (
	"context"
	"errors"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/fault"
	"chainwhisper/setup/connect"
	"chainwhisper/signer/owner"
)

// What a test that drives the real window can rely on, at scale 1.
//
// The welcome screen has the focus on paper trading; Tab goes on to creating and importing
// a wallet. Every later step opens with the focus on its first field, or else on its main
// button, and Enter in the last field presses that button. The main button's centre is
// NextRight and NextUp from the window's bottom right corner, and "Later" is at LaterRight.
const (
	Title         = "ChainWhisper"
	Width, Height = 900, 620

	NextRight, LaterRight, NextUp = 130, 290, 36
	// The centres of the welcome screen's choices, from the top left of a window of the first size.
	ChoiceX, PaperY, CreateY, ImportY = 450, 270, 364, 458
)

const (
	// pollEvery is how often an open window reads the chain when nothing else has changed.
	pollEvery = 31 * time.Second
	// settleFor gathers a burst of changes into one reading.
	settleFor = time.Second
)

// Machine is what the panel does on this computer without the signer.
type Machine struct {
	NewKey          func() (hex string)
	StartsAtLogin   func() bool
	SetStartAtLogin func(on bool) error
	// Clients returns the MCP clients that are installed, and what they must run.
	Clients func() ([]connect.Client, connect.Programs, error)
}

// Actions is what the panel asks of the rest of the app.
type Actions struct {
	Review   func(id int)
	SetPaper func(on bool, done func(error))
}

// screen is what fills the window, or the part of it beside the sidebar if it has a tab.
type screen struct {
	tab        string
	root, page *fyne.Container
	focus      fyne.Focusable
	// update shows the panel's state, and load starts reading what is not in it.
	update, load func()
	// leave is called when another screen takes over.
	leave func()
	// working is set during a job, which may lock and unlock the wallet on its way.
	working bool
}

// Panel is the main window. Use it on the UI thread.
type Panel struct {
	app     fyne.App
	window  fyne.Window
	size    fyne.Size
	machine Machine
	actions Actions

	ctx      context.Context
	controls owner.Controls
	paper    bool
	state    owner.State
	// holdings is the last reading, kept so that a screen need not open empty.
	holdings owner.Holdings

	// exact is set while the owner wants amounts to the last digit.
	exact bool

	visible, pinned    bool
	screen             *screen
	sidebar            *sidebar
	root, body, notice *fyne.Container
	poll, fade         ui.Timer
	loadDue            bool
}

// New returns the panel, hidden. It builds nothing until it is first shown.
func New(app fyne.App, machine Machine, actions Actions) *Panel {
	p := &Panel{app: app, machine: machine, actions: actions, size: fyne.NewSize(Width, Height)}
	p.newWindow()
	return p
}

// newWindow makes a window that takes no graphics memory until it is shown.
func (p *Panel) newWindow() {
	p.window = p.app.NewWindow(Title)
	p.window.SetPadded(false)
	p.window.SetCloseIntercept(p.Dismiss)
	p.window.Canvas().SetOnTypedKey(func(event *fyne.KeyEvent) { ui.ScrollKey(p.screen.page, event.Name) })
}

// Attach makes the panel show a signer, until ctx ends.
func (p *Panel) Attach(ctx context.Context, controls owner.Controls, paper bool) {
	p.ctx, p.controls, p.paper = ctx, controls, paper
	p.state, p.holdings = controls.State(), owner.Holdings{}
	if p.screen != nil {
		p.home()
	}
}

// Refresh shows a new state.
func (p *Panel) Refresh(state owner.State) {
	before := p.state
	p.state = state
	moved := state.Phase != before.Phase || state.Wallet != before.Wallet
	if moved {
		p.holdings = owner.Holdings{}
	}
	switch {
	case p.screen == nil:
	case moved && !p.screen.working:
		p.home()
	case p.visible:
		p.update()
		if !p.loadDue {
			p.loadDue = true
			p.poll.Start(settleFor, p.load)
		}
	}
}

// Show opens the window where the owner left it.
func (p *Panel) Show() {
	if !p.visible {
		p.fillWindow()
	}
	p.window.Show()
	p.window.RequestFocus()
}

func (p *Panel) fillWindow() {
	p.visible = true
	if p.root == nil {
		p.sidebar, p.body, p.notice = newSidebar(p), ui.Stack(), ui.Stack()
		p.notice.Hide()
		p.root = ui.Fixed(620, 340, ui.Columns(0, p.sidebar.root, ui.Fill(ui.Column(0, p.notice, ui.Fill(p.body)))))
	}
	p.window.SetContent(p.root)
	p.window.Resize(p.size)
	p.window.CenterOnScreen()
	if p.screen == nil {
		p.home()
	} else {
		p.begin()
	}
}

// SetPinned keeps the window from closing, for a desktop with no tray to come back through.
func (p *Panel) SetPinned(pinned bool) { p.pinned = pinned }

// Dismiss is what closing the window does.
func (p *Panel) Dismiss() {
	if p.pinned {
		p.showNotice(ui.Caution, "This desktop shows no tray icons, so this window stays open for pausing and revoking. Minimise it, or quit.",
			ui.NewButton("Quit", ui.Quit))
		return
	}
	p.visible = false
	p.poll.Stop()
	// Closing the window frees its GL context, which hiding it would not. The screen is kept.
	closing := p.window
	p.size = closing.Canvas().Size()
	closing.Canvas().Unfocus()
	p.newWindow()
	// Fyne crashes on a pointer event for a window that is closing, so those are let through first.
	closing.Hide()
	new(ui.Timer).Start(200*time.Millisecond, closing.Close)
}

// home opens the first screen for the signer's phase.
func (p *Panel) home() {
	switch p.state.Phase {
	case owner.NoWallet:
		p.open(p.welcome())
	case owner.Ready:
		p.open(p.overview())
	default:
		p.open(p.unlock())
	}
}

func (p *Panel) open(next *screen) {
	if p.screen != nil && p.screen.leave != nil {
		p.screen.leave()
	}
	p.screen = next
	p.clearNotice()
	p.window.Canvas().Unfocus()
	ui.ShowIf(next.tab != "", p.sidebar.root)
	ui.Put(p.body, next.root)
	p.begin()
}

func (p *Panel) begin() {
	p.update()
	if p.visible && p.screen.focus != nil {
		p.window.Canvas().Focus(p.screen.focus)
	}
	p.load()
}

func (p *Panel) update() {
	p.sidebar.update()
	if p.screen.update != nil {
		p.screen.update()
	}
	ui.Arrange()
}

func (p *Panel) load() {
	p.loadDue = false
	p.poll.Stop()
	if p.visible && p.screen.load != nil {
		p.screen.load()
		p.poll.Start(pollEvery, p.load)
	}
}

// declined reports whether err only says that the owner did not approve, or left.
func declined(err error) bool {
	return fault.Is(err, fault.ConfirmationDeclined) || errors.Is(err, context.Canceled)
}

// Alert shows an error, opening the window for it. It ignores nil and the owner's own no.
func (p *Panel) Alert(err error) {
	if err == nil || declined(err) {
		return
	}
	if !p.visible {
		p.Show()
	}
	p.showNotice(ui.Bad, ui.Explain(err))
}

// confirm says for a few seconds that something went well.
func (p *Panel) confirm(text string) {
	p.showNotice(ui.Good, text)
	p.fade.Start(8*time.Second, p.clearNotice)
}

func (p *Panel) showNotice(tone ui.Tone, text string, actions ...fyne.CanvasObject) {
	p.fade.Stop()
	actions = append(actions, ui.NewButton("", p.clearNotice).Flat().With(theme.CancelIcon()))
	ui.Put(p.notice, ui.Column(0, ui.Strip(ui.Inset(12, 8, ui.Banner(tone, text, actions...))), ui.Line()))
	ui.Arrange()
}

func (p *Panel) clearNotice() { ui.Put(p.notice) }

// job is a call to the signer, made off the UI thread.
type job func(ctx context.Context, c owner.Controls) error

// run does a job, and then done, unless the panel has gone over to another signer.
func (p *Panel) run(work job, done func(error)) {
	ctx, controls := p.ctx, p.controls
	ui.Go(func() error { return work(ctx, controls) }, func(err error) {
		if ctx.Err() == nil {
			p.Refresh(controls.State())
			done(err)
		}
	})
}

// action returns a button that does a job, is disabled meanwhile, and shows any error.
func (p *Panel) action(label string, work job) *ui.Button {
	return p.actionThen(label, work, func() {})
}

func (p *Panel) actionThen(label string, work job, succeeded func()) *ui.Button {
	button := ui.NewButton(label, nil)
	button.OnTapped = func() {
		button.Disable()
		p.run(work, func(err error) {
			button.Enable()
			p.Alert(err)
			if err == nil {
				succeeded()
			}
		})
	}
	return button
}

// reader returns a function that reads something off the UI thread and shows it. A call
// during a reading makes one more follow it.
func reader[T any](p *Panel, read func(context.Context, owner.Controls) T, show func(T)) func() {
	ctx, controls := p.ctx, p.controls
	var reading, again bool
	var start func()
	start = func() {
		if again = reading; reading {
			return
		}
		reading = true
		go func() {
			value := read(ctx, controls)
			ui.Post(func() {
				reading = false
				if ctx.Err() != nil {
					return
				}
				show(value)
				if again && p.visible {
					start()
				}
			})
		}()
	}
	return start
}

// holdingsReader keeps p.holdings fresh, and updates the screen.
func (p *Panel) holdingsReader() func() {
	wallet := p.state.Wallet
	return reader(p, func(ctx context.Context, c owner.Controls) owner.Holdings { return c.Holdings(ctx) }, func(h owner.Holdings) {
		if p.state.Phase == owner.Ready && p.state.Wallet == wallet {
			p.holdings = h
			p.update()
		}
	})
}

// Failure returns a window that says why the app could not start.
func Failure(app fyne.App, err error) fyne.Window {
	window := app.NewWindow(Title + ": cannot start")
	quit := ui.NewButton("Quit", ui.Quit).Primary()
	body := ui.Column(12, ui.Title("ChainWhisper cannot start"), ui.Banner(ui.Bad, ui.Explain(err)),
		ui.Quiet("Nothing was signed. Running “chainwhisper doctor” in a terminal checks this computer."))
	window.SetContent(ui.Fixed(520, 260, ui.Inset(20, 16, ui.Column(12, ui.Fill(ui.Page(640, body)), ui.Row(0, ui.Space(), ui.Fixed(120, 40, quit))))))
	window.CenterOnScreen()
	window.Canvas().Focus(quit)
	return window
}
