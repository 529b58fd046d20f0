package review

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
)

const buttonHeight, approveWidth = 44, 300

// controls are the buttons and the passphrase, which serve one sheet after another. Fyne
// keeps a discarded control in its caches for a while, so a flood of requests must not
// make new ones.
type controls struct {
	exactButton, technicalButton *ui.Button
	approve, close               *ui.Button
	passphrase                   *ui.Entry
	hint                         *ui.Text
	answers, closing             *fyne.Container
}

func newControls(w *Window) *controls {
	onSheet := func(handler func(*sheet)) func() {
		return func() {
			if w.sheet != nil {
				handler(w.sheet)
			}
		}
	}
	c := &controls{
		exactButton:     ui.NewButton("", onSheet((*sheet).onExact)).Flat().With(theme.VisibilityIcon()),
		technicalButton: ui.NewButton("Technical details", onSheet((*sheet).onTechnical)).Flat(),
		approve:         ui.NewButton("", onSheet((*sheet).onApprove)).Primary(),
		close:           ui.NewButton("Close", w.Dismiss),
		passphrase:      ui.NewSecret("Your passphrase"),
		hint:            ui.Small("").Sized(13),
	}
	c.passphrase.OnChanged = func(string) { onSheet((*sheet).onPassphrase)() }
	answers := ui.Columns(10, ui.Fill(ui.NewButton("Decline", w.Dismiss)), ui.Fixed(approveWidth, 0, c.approve))
	c.answers = ui.Columns(0, ui.Space(), ui.Fixed(width-40, buttonHeight, answers))
	c.closing = ui.Columns(0, ui.Space(), ui.Fixed(approveWidth/2, buttonHeight, c.close))
	return c
}

// forget empties the passphrase, and hides it again if the owner had it shown.
func (c *controls) forget() {
	c.passphrase.Password = true
	c.passphrase.SetText("")
}
