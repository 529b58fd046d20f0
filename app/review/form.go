package review

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

// typingPause is how long the owner must stop typing before the request is worked out again.
const typingPause = 350 * time.Millisecond

// form is a request's fields. It is settled only while what is typed is exactly what the
// content on the screen was worked out from.
type form struct {
	sheet    *sheet
	live     *ui.Live[[]owner.Field]
	controls []fyne.Disableable
	// optional is set when the fields come filled in.
	optional bool

	typed, revised owner.Values
	revising       bool
	// problem is why the signer refused what is typed.
	problem error
	pause   ui.Timer
}

func newForm(s *sheet, optional bool) *form {
	f := &form{sheet: s, optional: optional, typed: owner.Values{}, revised: owner.Values{}}
	f.live = ui.NewLive(f.build)
	return f
}

// show keeps what is typed, and the controls too unless the fields themselves differ.
func (f *form) show(fields []owner.Field) {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if _, known := f.typed[field.Name]; !known {
			f.typed[field.Name], f.revised[field.Name] = field.Value, field.Value
		}
		fields[i].Value = ""
	}
	f.live.Set(fields)
}

func (f *form) build(fields []owner.Field) []fyne.CanvasObject {
	f.controls = nil
	rows := ui.Each(fields, f.buildField)
	if rows == nil {
		return nil
	}
	if f.optional {
		rows = slices.Insert(rows, 0, fyne.CanvasObject(ui.Heading("Change the limits before you approve")))
	}
	return ui.Parts(ui.Card(rows...))
}

// shortcut returns a button that goes to fields which the owner may change, and which come
// after everything that there is to read.
func (f *form) shortcut() fyne.CanvasObject {
	return ui.Row(0, ui.NewButton("Change the limits", func() {
		ui.Reveal(f.live.Box)
		if len(f.controls) > 0 {
			f.sheet.window.window.Canvas().Focus(f.controls[0].(fyne.Focusable))
		}
	}).With(theme.DocumentCreateIcon()))
}

func (f *form) buildField(field owner.Field) fyne.CanvasObject {
	if field.Toggle {
		check := ui.NewCheck(field.Label, f.typed[field.Name] == "true", func(on bool) { f.onEdit(field.Name, strconv.FormatBool(on)) })
		f.controls = append(f.controls, check)
		return check.Row
	}
	entry := ui.NewEntry("")
	entry.Text = f.typed[field.Name]
	entry.OnChanged = func(text string) { f.onEdit(field.Name, text) }
	f.controls = append(f.controls, entry)
	return ui.Row(10, ui.Fill(ui.Body(field.Label)), ui.Fixed(160, 0, entry), ui.Fixed(70, 0, ui.Quiet(field.Unit).Sized(13)))
}

func (f *form) enable(on bool) { ui.EnableIf(on, f.controls...) }

func (f *form) settled() bool { return !f.revising && maps.Equal(f.typed, f.revised) }

func (f *form) onEdit(name, value string) {
	f.typed[name], f.problem = value, nil
	f.pause.Start(typingPause, f.revise)
	f.sheet.showFooter()
	ui.Arrange()
}

// revise sends what is typed to the signer, one set of values at a time.
func (f *form) revise() {
	if f.revising || f.settled() {
		return
	}
	f.revising = true
	approvals, id, sent := f.sheet.window.approvals, f.sheet.request.ID, maps.Clone(f.typed)
	ui.Go(func() error { return approvals.Revise(id, maps.Clone(sent)) }, func(err error) {
		if !f.sheet.current() {
			return
		}
		f.revising = false
		if err == nil {
			maps.Copy(f.revised, sent)
		}
		if typedSince := !f.holds(sent); typedSince {
			f.pause.Start(typingPause, f.revise)
		} else if !errors.Is(err, owner.ErrGone) {
			f.problem = err
		}
		f.sheet.window.Refresh()
		// What is above the field, and the footer below it, may both have grown.
		if focused, ok := f.sheet.window.window.Canvas().Focused().(*ui.Entry); ok {
			ui.Reveal(focused)
		}
	})
}

func (f *form) holds(values owner.Values) bool {
	for name, value := range values {
		if f.typed[name] != value {
			return false
		}
	}
	return true
}
