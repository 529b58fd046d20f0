package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// Page returns an area that scrolls up and down, with its content no wider than limit.
func Page(limit float32, content fyne.CanvasObject) *fyne.Container {
	return container.New(page{}, container.NewVScroll(container.New(centred{limit}, content)))
}

type page struct{}

func (page) MinSize([]fyne.CanvasObject) fyne.Size { return fyne.Size{} }

func (page) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	scroll := objects[0].(*container.Scroll)
	before := scroll.Content.Size()
	scroll.Content.Resize(fyne.NewSize(size.Width, max(size.Height, heightAt(scroll.Content, size.Width))))
	scroll.Resize(size)
	if scroll.Content.Size() != before {
		scroll.Base.Refresh()
	}
}

type centred struct{ limit float32 }

func (centred) MinSize(objects []fyne.CanvasObject) fyne.Size {
	return fyne.NewSize(0, objects[0].MinSize().Height)
}

func (c centred) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	width := min(size.Width, c.limit)
	Place(objects[0], (size.Width-width)/2, 0, width, heightAt(objects[0], width))
}

// ScrollKey moves a Page for the arrow, page, Home and End keys, and reports whether it was one.
func ScrollKey(page *fyne.Container, key fyne.KeyName) bool {
	scroll := page.Objects[0].(*container.Scroll)
	screen, all := scroll.Size().Height*0.9, scroll.Content.Size().Height
	distance, ok := map[fyne.KeyName]float32{
		fyne.KeyUp: -48, fyne.KeyDown: 48,
		fyne.KeyPageUp: -screen, fyne.KeyPageDown: screen,
		fyne.KeyHome: -all, fyne.KeyEnd: all,
	}[key]
	if ok {
		scrollTo(scroll, scroll.Offset.Y+distance)
	}
	return ok
}

func scrollTo(scroll *container.Scroll, y float32) {
	scroll.ScrollToOffset(fyne.NewPos(0, max(0, min(y, scroll.Content.Size().Height-scroll.Size().Height))))
}

// Reveal scrolls an object into view. Fyne does not when the focus moves.
func Reveal(target fyne.CanvasObject) {
	for _, window := range fyne.CurrentApp().Driver().AllWindows() {
		reveal(window.Content(), target)
	}
}

// reveal returns how far down in object the target is.
func reveal(object, target fyne.CanvasObject) (y float32, found bool) {
	if object == target {
		return 0, true
	}
	for _, child := range Children(object) {
		y, found := reveal(child, target)
		if !found {
			continue
		}
		if scroll, ok := object.(*container.Scroll); ok && scroll.Size().Height > 0 {
			const margin = 24
			scrollTo(scroll, min(y-margin, max(scroll.Offset.Y, y+target.Size().Height+margin-scroll.Size().Height)))
		}
		return y + child.Position().Y, true
	}
	return 0, false
}
