// Package app ties the tray, the windows and the notifications to a running signer.
//
// The signer owns all state. The app waits for word of a change, reads the state and shows
// it; with no window open it does nothing else.
package app

import (
	"context"
	"errors"
	"log"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"github.com/gen2brain/beeep"

	"chainwhisper/app/menu"
	"chainwhisper/app/panel"
	"chainwhisper/app/review"
	"chainwhisper/app/ui"
	"chainwhisper/icons"
	"chainwhisper/signer/owner"
)

// lullAfter is how long nothing must change before the app counts as resting.
const lullAfter = 2 * time.Second

var errSwitching = errors.New("the app is already changing between paper and real trading")

// Host runs the signer: the real wallet's, or the paper one's.
type Host interface {
	Controls() owner.Controls
	Paper() bool
	SetPaper(ctx context.Context, on bool) error
}

// Options is what the app needs from the program around it.
type Options struct {
	Host Host
	// ShowMenu puts a menu in the tray, and Notify shows a notification. Neither may block.
	ShowMenu func(menu.Menu)
	Notify   func(owner.Notice)
	// Rest is called once after each spell of activity. It may not block either.
	Rest    func()
	Machine panel.Machine
	// Background keeps the window closed until the owner is needed.
	Background bool
}

// App is the running desktop app. Use it on the UI thread.
type App struct {
	options Options
	panel   *panel.Panel
	review  *review.Window

	ctx      context.Context
	detach   context.CancelFunc
	controls owner.Controls
	paper    bool
	// switching is set while the host changes between paper and real trading.
	switching bool
	// announced is the newest request that the owner has been told of.
	announced int
	// unseen is set from a background start until the signer is ready or the window has opened.
	unseen bool
	lull   ui.Timer
}

// Start shows the host's signer on the desktop.
func Start(desktop fyne.App, options Options) *App {
	a := &App{options: options, review: review.New(desktop), unseen: options.Background}
	a.panel = panel.New(desktop, options.Machine, panel.Actions{Review: a.review.Open, SetPaper: a.setPaper})
	a.attach()
	if !options.Background {
		a.Show()
	}
	return a
}

// Show opens the panel, and in front of it any request that waits.
func (a *App) Show() {
	a.unseen = false
	a.panel.Show()
	a.review.Open(0)
}

// SetTrayHost says whether the desktop shows tray icons. Where it does not, the panel
// stays open, as the only way to pause and revoke.
func (a *App) SetTrayHost(present bool) {
	a.panel.SetPinned(!present)
	if !present {
		a.Show()
	}
}

// Close stops following the signer.
func (a *App) Close() {
	a.detach()
	a.lull.Stop()
}

func (a *App) attach() {
	a.ctx, a.detach = context.WithCancel(context.Background())
	a.controls, a.paper, a.announced = a.options.Host.Controls(), a.options.Host.Paper(), 0
	go a.follow(a.ctx, a.controls.Watch(a.ctx))
	a.panel.Attach(a.ctx, a.controls, a.paper)
	a.review.Attach(a.controls.Approvals())
	a.refresh()
}

// follow refreshes once at a time, so that a burst of changes cannot flood the UI thread.
func (a *App) follow(ctx context.Context, changes <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case _, open := <-changes:
			if !open {
				return
			}
		}
		done := make(chan struct{})
		fyne.Do(func() {
			defer close(done)
			if ctx.Err() == nil {
				a.refresh()
			}
		})
		select {
		case <-ctx.Done():
		case <-done:
		}
	}
}

func (a *App) refresh() {
	state := a.controls.State()
	a.options.ShowMenu(menu.For(state, a.paper, a.commands()))
	a.panel.Refresh(state)
	a.review.Refresh()
	a.announce()
	a.lull.Start(lullAfter, a.options.Rest)
	switch {
	case state.Phase == owner.Ready:
		a.unseen = false
	// A wallet with no passphrase is locked only while the keychain is being read.
	case a.unseen && (state.Phase != owner.Locked || state.HasPassphrase || state.Problem != ""):
		a.Show()
	}
}

// announce tells the owner of agents' new requests, since the window may open behind others.
func (a *App) announce() {
	fresh := false
	for _, request := range a.controls.Approvals().Requests() {
		if request.ID > a.announced {
			a.announced = request.ID
			fresh = fresh || request.By.IsAgent() && request.Progress == nil
		}
	}
	if !fresh {
		return
	}
	notice := owner.Notice{Title: "An agent is waiting for you", Body: "Nothing is signed until you approve it in the review window."}
	if a.controls.Approvals().Simulated {
		notice.Title += " (SIMULATED)"
	}
	a.options.Notify(notice)
}

// commands are called from the tray's own threads. Pause, stop and revoke reach the signer
// from there, without waiting for the UI thread.
func (a *App) commands() menu.Commands {
	ctx, controls := a.ctx, a.controls
	return menu.Commands{
		Run: func(command func(owner.Controls, context.Context) error) {
			if err := command(controls, ctx); err != nil {
				ui.Post(func() { a.panel.Alert(err) })
			}
		},
		Open:     func() { ui.Post(a.Show) },
		Review:   func() { ui.Post(func() { a.review.Open(0) }) },
		SetPaper: func(on bool) { ui.Post(func() { a.setPaper(on, a.afterTraySwitch) }) },
		Quit:     func() { fyne.Do(ui.Quit) },
	}
}

func (a *App) afterTraySwitch(err error) {
	a.Show()
	a.panel.Alert(err)
}

func (a *App) setPaper(on bool, done func(error)) {
	if a.switching {
		done(errSwitching)
		return
	}
	a.switching = true
	ui.Go(func() error { return a.options.Host.SetPaper(context.Background(), on) }, func(err error) {
		a.switching = false
		// A switch that failed may still have restarted the signer.
		if a.options.Host.Controls() != a.controls {
			a.detach()
			a.attach()
		}
		done(err)
	})
}

// backlog is how many notices may wait for a slow desktop before newer ones are dropped.
const backlog = 16

// Notifier returns a function that shows a notice without waiting for the desktop.
func Notifier() func(owner.Notice) {
	beeep.AppName = "ChainWhisper"
	queue := make(chan owner.Notice, backlog)
	go func() {
		for notice := range queue {
			if err := beeep.Notify(withoutMarkup(notice.Title), withoutMarkup(notice.Body), icons.Tray(string(owner.ModeManual))); err != nil {
				log.Printf("showing a notification: %v", err)
			}
		}
	}()
	return func(notice owner.Notice) {
		select {
		case queue <- notice:
		default:
		}
	}
}

// withoutMarkup leaves nothing that a desktop would read as markup. Entities will not do, as some
// desktops show them as they are.
func withoutMarkup(text string) string {
	return strings.NewReplacer("<", "‹", ">", "›", "&", "and").Replace(owner.Plain(text, 300))
}
