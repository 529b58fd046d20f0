package panel

import (
	"fyne.io/fyne/v2"

	"chainwhisper/app/look"
)

// Failure returns a window that says why the app could not start.
func Failure(app fyne.App, err error) fyne.Window {
	window := app.NewWindow(Title + ": cannot start")
	quit := look.NewButton("Quit", look.Quit).Primary()
	body := look.Column(12, look.Title("ChainWhisper cannot start"), look.Banner(look.Bad, look.Explain(err)),
		look.Quiet("Nothing was signed. Running “chainwhisper doctor” in a terminal checks this computer."))
	window.SetContent(look.Fixed(520, 260, look.Inset(20, 16, look.Column(12, look.Fill(look.Page(640, body)), look.Row(0, look.Space(), look.Fixed(120, 40, quit))))))
	window.CenterOnScreen()
	window.Canvas().Focus(quit)
	return window
}
