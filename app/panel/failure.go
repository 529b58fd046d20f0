package panel

import (
	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
)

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
