package app_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app"
	"chainwhisper/app/menu"
	"chainwhisper/app/panel"
	"chainwhisper/app/review"
	"chainwhisper/app/ui"
	"chainwhisper/internal/testkit"
	"chainwhisper/setup/connect"
	"chainwhisper/signer/owner"
)

const newKey = "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"

// desktop is Fyne's test app with one UI thread, the test's own, and with windows that can
// be asked whether they are open.
type desktop struct {
	fyne.App
	driver  driver
	windows map[string]*window
}

type driver struct {
	fyne.Driver
	queue chan func()
}

func (d driver) DoFromGoroutine(f func(), _ bool) { d.queue <- f }
func (d *desktop) Driver() fyne.Driver            { return d.driver }

func (d *desktop) NewWindow(title string) fyne.Window {
	// A window that is made again keeps its handle, as it is the same one to the owner.
	if d.windows[title] == nil {
		d.windows[title] = &window{}
	}
	d.windows[title].Window = d.App.NewWindow(title)
	return d.windows[title]
}

type window struct {
	fyne.Window
	rig   *rig
	open  bool
	close func()
}

func (w *window) Show()                      { w.open = true }
func (w *window) Hide()                      { w.open = false }
func (w *window) Close()                     { w.open = false }
func (w *window) SetCloseIntercept(f func()) { w.close = f }

// rig is the whole app on a fake signer, under a clock that moves only when told to.
type rig struct {
	t             *testing.T
	desktop       *desktop
	app           *app.App
	signer        *fakeSigner
	host          *fakeHost
	panel, review *window
	menu          menu.Menu
	notices       []owner.Notice
	home          string
	atLogin       bool
}

type setup struct {
	data       signerData
	background bool
	appearance ui.Appearance
}

// run starts the app and hands it to a test.
func run(t *testing.T, s setup, use func(*rig)) {
	t.Helper()
	base := test.NewTempApp(t)
	base.Settings().SetTheme(ui.Theme(s.appearance))
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home) // Windows' name for it.
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, home: home, signer: newFakeSigner(s.data)}
		r.desktop = &desktop{base, driver{base.Driver(), make(chan func(), 1024)}, map[string]*window{}}
		r.host = &fakeHost{real: r.signer, paper: newFakeSigner(paperWallet())}
		fyne.SetCurrentApp(r.desktop)
		r.app = app.Start(r.desktop, app.Options{
			Host: r.host, Background: s.background, Machine: r.machine(), Rest: func() {},
			ShowMenu: func(m menu.Menu) { r.menu = m },
			Notify:   func(n owner.Notice) { r.notices = append(r.notices, n) },
		})
		defer r.app.Close()
		r.panel, r.review = r.desktop.windows[panel.Title], r.desktop.windows[review.Title]
		r.panel.rig, r.review.rig = r, r
		r.settle()
		use(r)
	})
}

func (r *rig) machine() panel.Machine {
	return panel.Machine{
		NewKey:        func() string { return newKey },
		StartsAtLogin: func() bool { return r.atLogin },
		SetStartAtLogin: func(on bool) error {
			r.atLogin = on
			return nil
		},
		Clients: func() ([]connect.Client, connect.Programs, error) {
			machine := connect.Machine{OS: "linux", Home: r.home, Getenv: func(string) string { return "" }}
			return machine.Installed(), connect.Programs{Planner: "/usr/bin/chainwhisper-mcp", Signer: "/usr/bin/chainwhisper-coti-signer"}, nil
		},
	}
}

// settle runs the UI thread until nothing is left to do without time passing.
func (r *rig) settle() {
	for synctest.Wait(); len(r.desktop.driver.queue) > 0; synctest.Wait() {
		(<-r.desktop.driver.queue)()
	}
}

func (r *rig) pass(d time.Duration) {
	const beat = 50 * time.Millisecond
	for r.settle(); d > 0; d -= beat {
		time.Sleep(min(d, beat))
		r.settle()
	}
}

func (r *rig) change(edit func(*signerData)) {
	r.signer.edit(edit)
	r.settle()
}

func (r *rig) write(name, content string) string {
	path := filepath.Join(r.home, name)
	testkit.Check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(r.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *rig) expect(ok bool, what string) {
	r.t.Helper()
	if !ok {
		r.t.Fatalf("expected that %s", what)
	}
}

func (r *rig) expectCall(call string) {
	r.t.Helper()
	if n := r.signer.times(call); n != 1 {
		r.t.Fatalf("the signer got %q %d times; all calls: %q", call, n, r.signer.calls)
	}
}

// answer is how a question ended. Both parts are nil while it waits.
type answer struct {
	ticket *owner.Ticket
	err    error
}

func (r *rig) ask(q owner.Question) *answer {
	a := &answer{}
	ctx, cancel := context.WithCancel(context.Background())
	r.t.Cleanup(cancel)
	go func() { a.ticket, a.err = r.signer.approvals.Ask(ctx, q) }()
	r.settle()
	return a
}

func (r *rig) item(key string) menu.Item {
	return r.menu.Items[slices.IndexFunc(r.menu.Items, func(item menu.Item) bool { return item.Key == key })]
}

func (r *rig) choose(item menu.Item) {
	r.t.Helper()
	r.expect(!item.Hidden && !item.Disabled, item.Label+" can be chosen")
	go item.Do()
	r.settle()
}

// walk visits what is shown, with its position in the window.
func walk(object fyne.CanvasObject, origin fyne.Position, visit func(fyne.CanvasObject, fyne.Position)) {
	if !object.Visible() {
		return
	}
	origin = origin.Add(object.Position())
	visit(object, origin)
	for _, child := range ui.Children(object) {
		walk(child, origin, visit)
	}
}

func all[T fyne.CanvasObject](w *window) []T {
	var found []T
	walk(w.Content(), fyne.Position{}, func(object fyne.CanvasObject, _ fyne.Position) {
		if match, ok := object.(T); ok {
			found = append(found, match)
		}
	})
	return found
}

func (w *window) text() string {
	var lines []string
	for _, text := range all[*ui.Text](w) {
		lines = append(lines, text.String())
	}
	return strings.Join(lines, "\n")
}

func (w *window) shows(texts ...string) {
	w.rig.t.Helper()
	for _, text := range texts {
		if !w.open || !strings.Contains(w.text(), text) {
			w.rig.t.Fatalf("%s (open: %v) does not show %q:\n%s", w.Title(), w.open, text, w.text())
		}
	}
}

func (w *window) hides(text string) {
	w.rig.t.Helper()
	if strings.Contains(w.text(), text) {
		w.rig.t.Fatalf("%s shows %q:\n%s", w.Title(), text, w.text())
	}
}

func (w *window) button(label string) *ui.Button {
	w.rig.t.Helper()
	for _, button := range all[*ui.Button](w) {
		if button.Text == label {
			return button
		}
	}
	w.rig.t.Fatalf("%s has no button %q:\n%s", w.Title(), label, w.text())
	return nil
}

func (w *window) press(labels ...string) {
	w.rig.t.Helper()
	for _, label := range labels {
		test.Tap(w.button(label))
		w.rig.settle()
	}
}

// click presses whatever is at a point, as a mouse would.
func (w *window) click(x, y float32) {
	var top fyne.Tappable
	walk(w.Content(), fyne.Position{}, func(object fyne.CanvasObject, at fyne.Position) {
		size := object.Size()
		if tappable, ok := object.(fyne.Tappable); ok && x >= at.X && x < at.X+size.Width && y >= at.Y && y < at.Y+size.Height {
			top = tappable
		}
	})
	if top != nil {
		top.Tapped(&fyne.PointEvent{})
	}
	w.rig.settle()
}

func (w *window) clickFromCorner(right, up float32) {
	size := w.Canvas().Size()
	w.click(size.Width-right, size.Height-up)
}

// keys routes keys as the desktop driver does.
func (w *window) keys(names ...fyne.KeyName) {
	for _, name := range names {
		event := &fyne.KeyEvent{Name: name}
		switch focused := w.Canvas().Focused(); {
		case name == fyne.KeyTab:
			w.Canvas().FocusNext()
		case focused != nil:
			focused.TypedKey(event)
		case w.Canvas().OnTypedKey() != nil:
			w.Canvas().OnTypedKey()(event)
		}
		w.rig.settle()
	}
}

// enter types into whatever has the focus, and presses Enter.
func (w *window) enter(texts ...string) {
	for _, text := range texts {
		for _, r := range text {
			w.Canvas().Focused().TypedRune(r)
		}
		w.keys(fyne.KeyReturn)
	}
}

// fill replaces the text of the window's entries, in order.
func (w *window) fill(texts ...string) {
	entries := all[*ui.Entry](w)
	for i, text := range texts {
		entries[i].SetText(text)
	}
	w.rig.settle()
}

func (w *window) tick(label string) *ui.Check {
	w.rig.t.Helper()
	for _, box := range all[*ui.Check](w) {
		if strings.Contains(box.Label, label) {
			test.Tap(box)
			w.rig.settle()
			return box
		}
	}
	w.rig.t.Fatalf("%s has no tick box %q", w.Title(), label)
	return nil
}

// saveAs answers the open file dialog, which starts in the home folder.
func (w *window) saveAs(name string) {
	w.rig.t.Helper()
	dialog := w.Canvas().Overlays().Top()
	w.rig.expect(dialog != nil, "a file dialog is open")
	var save *widget.Button
	for _, object := range test.LaidOutObjects(dialog) {
		if entry, ok := object.(*widget.Entry); ok {
			entry.SetText(name)
		}
		if button, ok := object.(*widget.Button); ok && button.Text == "Save" {
			save = button
		}
	}
	test.Tap(save)
	w.rig.settle()
}
