// Package review is the one window in which the owner answers every request.
//
// Nothing in it has the focus when a request appears, and there is no default button. The
// approve button is inert for Delay after the request, its revision or its place in the
// window changes, and after every key that is plainly meant for another window.
package review

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

// What a test that drives the real window can rely on. Offsets are from the window's
// bottom right corner to a point on a control, at scale 1, whatever the request says. Close,
// which replaces the buttons, is where Approve was. Shift+Tab from nothing focused reaches
// Approve once it is enabled, and Space or Enter then presses it.
const (
	Title = "ChainWhisper: review"
	Delay = 800 * time.Millisecond

	ApproveRight, DeclineRight, ButtonsUp = 150, 400, 38
	PassphraseRight, PassphraseUp         = 260, 88
)

const (
	width, height = 520, 640
	// lingerFor is how long a request that ended well stays on the screen.
	lingerFor = 8 * time.Second
	// hurryAt is when the time left turns amber.
	hurryAt = 30 * time.Second
)

// Window shows a queue's requests one at a time. Use it on the UI thread.
type Window struct {
	approvals *owner.Approvals
	window    fyne.Window
	root      *fyne.Container
	// sheet is the request on the screen, or nil while the window is hidden.
	sheet *sheet
	// chosen is the request that the owner asked to see, or 0.
	chosen int
	// newest is the highest id that the window has seen.
	newest int

	simulated  fyne.CanvasObject
	grade      *ui.Live[owner.Grade]
	place      *ui.Text
	timeLeft   *ui.Text
	declineAll *ui.Button
	body       *fyne.Container
	controls   *controls
	clock      ui.Timer
}

// New returns the window, hidden. It takes no graphics memory until it is first shown.
func New(app fyne.App) *Window {
	w := &Window{window: app.NewWindow(Title)}
	w.window.SetPadded(false)
	w.window.SetCloseIntercept(w.Dismiss)
	return w
}

func (w *Window) build() {
	w.simulated = ui.Badge("SIMULATED", ui.Caution)
	w.grade = ui.NewLive(gradeBadge)
	w.place = ui.Small("").Sized(13).OneLine()
	w.timeLeft = ui.Small("").Sized(13).Right()
	w.declineAll = ui.NewButton("Decline all", w.onDeclineAll).Flat()
	w.body, w.controls = ui.Stack(), newControls(w)
	bar := ui.Row(8, w.simulated, w.grade.Box, w.place, w.declineAll, ui.Fill(w.timeLeft))
	w.root = ui.Fixed(width, 320, ui.Column(0, ui.Strip(ui.Fixed(0, 42, ui.Inset(20, 0, bar))), ui.Line(), ui.Fill(w.body)))
	w.window.SetContent(w.root)
	w.window.Resize(fyne.NewSize(width, height))
	w.window.CenterOnScreen()
	w.window.Canvas().SetOnTypedKey(w.onKey)
}

// Attach makes the window serve a queue.
func (w *Window) Attach(approvals *owner.Approvals) {
	w.hide()
	w.approvals, w.chosen = approvals, 0
	w.Refresh()
}

// Open brings the window to the front, on the given request if that still waits.
func (w *Window) Open(id int) {
	w.Refresh()
	w.chosen = id
	w.Refresh()
	if w.sheet != nil {
		w.sheet.disarm()
		w.window.Show()
		w.window.RequestFocus()
	}
}

// Refresh shows the queue as it is now.
func (w *Window) Refresh() {
	requests := w.approvals.Requests()
	if len(requests) == 0 {
		w.hide()
		return
	}
	if w.root == nil {
		w.build()
	}
	mostUrgent := 0
	if i := slices.IndexFunc(requests, func(r owner.Request) bool { return r.Progress == nil }); i >= 0 {
		// The owner's choice gives way only to something urgent that has come since.
		if mostUrgent = requests[i].Urgency(); mostUrgent > 0 && requests[i].ID > w.newest {
			w.chosen = 0
		}
	}
	request := slices.MinFunc(requests, func(a, b owner.Request) int { return cmp.Compare(w.rank(a, mostUrgent), w.rank(b, mostUrgent)) })
	w.newest = slices.MaxFunc(requests, func(a, b owner.Request) int { return a.ID - b.ID }).ID
	fresh := w.sheet == nil || w.sheet.request.ID != request.ID
	if fresh {
		w.dropSheet()
		w.sheet = newSheet(w, request)
		ui.Put(w.body, w.sheet.root)
	}
	w.sheet.show(request)
	w.showPlace(request, requests)
	w.tick()
	ui.Arrange()
	if fresh {
		w.window.Show()
		if request.Progress == nil {
			w.window.RequestFocus()
		}
		// The delay counts from when the request can be seen: a first window is slow to open.
		w.sheet.disarm()
	}
}

// rank orders requests for the screen, lowest first and then as they are queued. The one on the
// screen gives way only to a more urgent one, and anything that waits goes before anything in progress.
func (w *Window) rank(r owner.Request, mostUrgent int) int {
	current := w.sheet != nil && w.sheet.request.ID == r.ID
	switch waits := r.Progress == nil; {
	case waits && r.ID == w.chosen:
		return 0
	case waits && current && r.Urgency() >= mostUrgent:
		return 1
	case waits:
		return 2
	case current:
		return 3
	}
	return 4
}

func (w *Window) showPlace(request owner.Request, requests []owner.Request) {
	waiting := slices.DeleteFunc(requests, func(r owner.Request) bool { return r.Progress != nil })
	place := "Approved"
	if i := slices.IndexFunc(waiting, func(r owner.Request) bool { return r.ID == request.ID }); i >= 0 {
		place = fmt.Sprintf("Request %d of %d", i+1, len(waiting))
	}
	w.grade.Set(request.Grade())
	w.place.Set(place, ui.Muted)
	ui.ShowIf(request.Simulated, w.simulated)
	ui.ShowIf(len(waiting) > 1, w.declineAll)
}

func (w *Window) tick() {
	if w.sheet.request.Progress != nil {
		w.clock.Stop()
		w.timeLeft.Set("", ui.Muted)
		return
	}
	left := max(0, time.Until(w.sheet.request.Deadline)).Round(time.Second)
	tone := ui.Muted
	if left <= hurryAt {
		tone = ui.Caution
	}
	w.timeLeft.Set(fmt.Sprintf("%d:%02d left", left/time.Minute, left%time.Minute/time.Second), tone)
	w.clock.Start(time.Second, w.tick)
}

func (w *Window) dropSheet() {
	if old := w.sheet; old != nil {
		w.sheet = nil
		old.stop()
		w.window.Canvas().Unfocus()
	}
}

func (w *Window) hide() {
	if w.sheet != nil {
		w.dropSheet()
		w.clock.Stop()
		w.window.Hide()
		ui.Put(w.body)
	}
}

// Dismiss is what closing the window does: it declines the request on the screen, or puts
// one that is in progress away.
func (w *Window) Dismiss() {
	if w.sheet != nil {
		w.approvals.Decline(w.sheet.request.ID)
		w.Refresh()
	}
}

func (w *Window) onDeclineAll() {
	for _, request := range w.approvals.Requests() {
		if request.Progress == nil {
			w.approvals.Decline(request.ID)
		}
	}
	w.Refresh()
}

// onKey gets the keys that no control wants. Unless they move about the window, the owner
// is typing into another one, where a Tab and a space may come next.
func (w *Window) onKey(event *fyne.KeyEvent) {
	movesFocus := slices.Contains([]fyne.KeyName{fyne.KeyTab, desktop.KeyShiftLeft, desktop.KeyShiftRight}, event.Name)
	if w.sheet == nil || ui.ScrollKey(w.sheet.page, event.Name) || movesFocus {
		return
	}
	w.window.Canvas().Unfocus()
	w.sheet.disarm()
}
