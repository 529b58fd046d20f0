package ui

import (
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// Button is Fyne's button with a focus ring. It takes Enter as well as Space, and hands
// other keys to its window.
type Button struct {
	widget.Button
	ring canvas.Rectangle
}

// NewButton returns an ordinary button.
func NewButton(text string, tapped func()) *Button {
	b := &Button{}
	b.Text, b.OnTapped = text, tapped
	b.ring.Hidden = true
	b.ExtendBaseWidget(b)
	return b
}

// Primary marks the button as a screen's main one.
func (b *Button) Primary() *Button {
	b.Importance = widget.HighImportance
	return b
}

// Flat takes the button's background away.
func (b *Button) Flat() *Button {
	b.Importance = widget.LowImportance
	return b
}

// With gives the button an icon.
func (b *Button) With(icon fyne.Resource) *Button {
	b.Icon = icon
	return b
}

// Tapped implements fyne.Tappable.
func (b *Button) Tapped(event *fyne.PointEvent) {
	b.Button.Tapped(event)
	Arrange()
}

// TypedKey implements fyne.Focusable.
func (b *Button) TypedKey(event *fyne.KeyEvent) {
	switch event.Name {
	case fyne.KeySpace, fyne.KeyReturn, fyne.KeyEnter:
		b.Tapped(nil)
	default:
		passKey(b, event)
	}
}

func passKey(from fyne.Focusable, event *fyne.KeyEvent) {
	for _, window := range fyne.CurrentApp().Driver().AllWindows() {
		if c := window.Canvas(); c.Focused() == from && c.OnTypedKey() != nil {
			c.OnTypedKey()(event)
		}
	}
}

// FocusGained implements fyne.Focusable.
func (b *Button) FocusGained() {
	b.ring.Hidden = false
	b.Refresh()
	Reveal(b)
}

// FocusLost implements fyne.Focusable.
func (b *Button) FocusLost() {
	b.ring.Hidden = true
	b.Refresh()
}

// CreateRenderer implements fyne.Widget.
func (b *Button) CreateRenderer() fyne.WidgetRenderer {
	r := ringed{b.Button.CreateRenderer(), &b.ring}
	r.paint()
	return r
}

type ringed struct {
	fyne.WidgetRenderer
	ring *canvas.Rectangle
}

func (r ringed) paint() {
	r.ring.StrokeColor, r.ring.StrokeWidth, r.ring.CornerRadius = theme.Color(Accent), 2, controlRadius+3
}

func (r ringed) MinSize() fyne.Size { return r.WidgetRenderer.MinSize().AddWidthHeight(8, 0) }

func (r ringed) Objects() []fyne.CanvasObject {
	return append([]fyne.CanvasObject{r.ring}, r.WidgetRenderer.Objects()...)
}

func (r ringed) Layout(size fyne.Size) {
	r.WidgetRenderer.Layout(size)
	r.confine()
	Place(r.ring, -3, -3, size.Width+6, size.Height+6)
}

// confine keeps the flash of a tap inside the button. A layout in mid-flash gives it the
// full width, and Fyne leaves it at the offset that the animation had reached.
func (r ringed) confine() {
	for _, object := range r.WidgetRenderer.Objects() {
		if fill, ok := object.(*canvas.Rectangle); ok {
			fill.Move(fyne.Position{})
		}
	}
}

func (r ringed) Refresh() {
	r.paint()
	r.WidgetRenderer.Refresh()
	r.confine()
}

// EnableIf enables or disables controls.
func EnableIf(enable bool, controls ...fyne.Disableable) {
	for _, control := range controls {
		switch {
		case enable != control.Disabled():
		case enable:
			control.Enable()
		default:
			control.Disable()
		}
	}
}

// Entry is Fyne's entry, which scrolls into view with the focus.
type Entry struct{ widget.Entry }

// NewEntry returns a one-line entry.
func NewEntry(placeholder string) *Entry {
	e := &Entry{}
	e.PlaceHolder, e.Wrapping = placeholder, fyne.TextWrap(fyne.TextTruncateClip)
	e.ExtendBaseWidget(e)
	return e
}

// NewSecret returns an entry that hides what is typed.
func NewSecret(placeholder string) *Entry {
	e := NewEntry(placeholder)
	e.Password = true
	return e
}

// FocusGained implements fyne.Focusable.
func (e *Entry) FocusGained() {
	e.Entry.FocusGained()
	Reveal(e)
}

// Labelled puts a label above a control.
func Labelled(label string, control fyne.CanvasObject) *fyne.Container {
	return Column(5, Strong(label).Sized(13), control)
}

// Check is a tick box whose label wraps. Put its Row in the window.
type Check struct {
	widget.Check
	Label string
	Row   *fyne.Container
}

// NewCheck returns a tick box. changed is called only for the owner's own changes.
func NewCheck(label string, checked bool, changed func(bool)) *Check {
	c := &Check{Label: label}
	c.Checked = checked
	c.OnChanged = func(on bool) {
		changed(on)
		Arrange()
	}
	c.ExtendBaseWidget(c)
	// The box lies under its label, so that a click on either one ticks it.
	c.Row = Stack(c, Row(0, Fixed(34, 30, Stack()), Fill(Body(label))))
	return c
}

// Tapped implements fyne.Tappable for the whole row, where Fyne's takes only the box.
func (c *Check) Tapped(*fyne.PointEvent) {
	if !c.Disabled() {
		c.SetChecked(!c.Checked)
	}
}

// Display ticks or clears the box without calling changed.
func (c *Check) Display(checked bool) {
	if c.Checked != checked {
		c.Checked = checked
		c.Refresh()
	}
}

// TypedKey implements fyne.Focusable.
func (c *Check) TypedKey(event *fyne.KeyEvent) {
	if event.Name != fyne.KeySpace {
		passKey(c, event)
	}
}

// FocusGained implements fyne.Focusable.
func (c *Check) FocusGained() {
	c.Check.FocusGained()
	Reveal(c)
}

// Highlight makes the button with the chosen label stand out from the others.
func Highlight(buttons []*Button, chosen string, others widget.Importance) {
	for _, button := range buttons {
		importance := others
		if button.Text == chosen {
			importance = widget.HighImportance
		}
		if button.Importance != importance {
			button.Importance = importance
			button.Refresh()
		}
	}
}

// Segments is a row of buttons of which one is chosen.
func Segments(options []string, chosen string, choose func(string)) *fyne.Container {
	buttons := make([]*Button, len(options))
	line := Row(6)
	for i, option := range options {
		buttons[i] = NewButton(option, func() {
			Highlight(buttons, option, widget.MediumImportance)
			choose(option)
		})
		line.Objects = append(line.Objects, buttons[i])
	}
	Highlight(buttons, chosen, widget.MediumImportance)
	return line
}

// CopyButton puts text on the clipboard, and says so for a moment.
func CopyButton(label, text string) *Button {
	b := NewButton(label, nil).With(theme.ContentCopyIcon())
	b.OnTapped = func() {
		fyne.CurrentApp().Clipboard().SetContent(text)
		b.SetIcon(theme.ConfirmIcon())
		new(Timer).Start(2*time.Second, func() { b.SetIcon(theme.ContentCopyIcon()) })
	}
	return b
}
