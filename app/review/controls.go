package review

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/look"
)

const buttonHeight, approveWidth = 44, 300

// controls are the buttons and the passphrase, which serve one sheet after another. Fyne
// keeps a discarded control in its caches for a while, so a flood of requests must not
// make new ones.
type controls struct {
	exactButton, technicalButton *look.Button
	approve, close               *look.Button
	passphrase                   *look.Entry
	hint                         *look.Text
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
		exactButton:     look.NewButton("", onSheet((*sheet).onExact)).Flat().With(theme.VisibilityIcon()),
		technicalButton: look.NewButton("Technical details", onSheet((*sheet).onTechnical)).Flat(),
		approve:         look.NewButton("", onSheet((*sheet).onApprove)).Primary(),
		close:           look.NewButton("Close", w.Dismiss),
		passphrase:      look.NewSecret("Your passphrase"),
		hint:            look.Small("").Sized(13),
	}
	c.passphrase.OnChanged = func(string) { onSheet((*sheet).onPassphrase)() }
	answers := look.Columns(10, look.Fill(look.NewButton("Decline", w.Dismiss)), look.Fixed(approveWidth, 0, c.approve))
	c.answers = look.Columns(0, look.Space(), look.Fixed(width-40, buttonHeight, answers))
	c.closing = look.Columns(0, look.Space(), look.Fixed(approveWidth/2, buttonHeight, c.close))
	return c
}

// forget empties the passphrase, and hides it again if the owner had it shown.
func (c *controls) forget() {
	c.passphrase.Password = true
	c.passphrase.SetText("")
}
