package ui

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// heightAt gives an object a width, and returns the height that it then needs.
func heightAt(object fyne.CanvasObject, width float32) float32 {
	object.Resize(fyne.NewSize(width, object.Size().Height))
	return object.MinSize().Height
}

func shown(objects []fyne.CanvasObject) []fyne.CanvasObject {
	return slices.DeleteFunc(slices.Clone(objects), func(object fyne.CanvasObject) bool { return !object.Visible() })
}

// box lays its objects over each other, inside margins.
type box struct {
	x, y float32
	// width and height, where set, replace what the objects ask for.
	width, height float32
	fills         bool
}

func (b box) MinSize(objects []fyne.CanvasObject) fyne.Size {
	var size fyne.Size
	if b.width == 0 || b.height == 0 {
		for _, object := range shown(objects) {
			size = size.Max(object.MinSize())
		}
		size = size.AddWidthHeight(2*b.x, 2*b.y)
	}
	if b.width > 0 {
		size.Width = b.width
	}
	if b.height > 0 {
		size.Height = b.height
	}
	return size
}

func (b box) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	for _, object := range objects {
		Place(object, b.x, b.y, max(0, size.Width-2*b.x), max(0, size.Height-2*b.y))
	}
}

// Stack lays objects over each other.
func Stack(objects ...fyne.CanvasObject) *fyne.Container { return container.New(box{}, objects...) }

// Inset puts margins around an object.
func Inset(x, y float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(box{x: x, y: y}, object)
}

// Fixed sets the size that an object asks for. A zero leaves that side to the object.
func Fixed(width, height float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(box{width: width, height: height}, object)
}

// Fill marks an object to take an equal share of a Row's or a Column's spare room.
func Fill(object fyne.CanvasObject) *fyne.Container { return container.New(box{fills: true}, object) }

func fills(object fyne.CanvasObject) bool {
	c, ok := object.(*fyne.Container)
	return ok && c.Layout == fyne.Layout(box{fills: true})
}

// share sets the lengths of the objects that fill, so that all of them come to total.
func share(objects []fyne.CanvasObject, lengths []float32, gap, total float32) {
	spare, takers := total+gap, float32(0)
	for i, object := range objects {
		spare -= gap
		if fills(object) {
			takers++
		} else {
			spare -= lengths[i]
		}
	}
	for i, object := range objects {
		if fills(object) {
			lengths[i] = max(0, spare/takers)
		}
	}
}

type column struct{ gap float32 }

// Column puts objects one under another, each at the full width.
func Column(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(column{gap}, objects...)
}

func (c column) MinSize(objects []fyne.CanvasObject) fyne.Size {
	var size fyne.Size
	for _, object := range shown(objects) {
		least := object.MinSize()
		size = fyne.NewSize(max(size.Width, least.Width), size.Height+least.Height+c.gap)
	}
	size.Height = max(0, size.Height-c.gap)
	return size
}

func (c column) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	objects = shown(objects)
	heights := make([]float32, len(objects))
	for i, object := range objects {
		heights[i] = heightAt(object, size.Width)
	}
	share(objects, heights, c.gap, size.Height)
	var y float32
	for i, object := range objects {
		Place(object, 0, y, size.Width, heights[i])
		y += heights[i] + c.gap
	}
}

type row struct {
	gap float32
	// stretch gives every object the full height; otherwise each is centred in it.
	stretch bool
}

// Row puts objects side by side, centred on one line. Text that may wrap goes in a Fill.
func Row(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(row{gap: gap}, objects...)
}

// Columns puts objects side by side, each at the full height.
func Columns(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(row{gap: gap, stretch: true}, objects...)
}

func (r row) MinSize(objects []fyne.CanvasObject) fyne.Size {
	var size fyne.Size
	for _, object := range shown(objects) {
		least := object.MinSize()
		size = fyne.NewSize(size.Width+least.Width+r.gap, max(size.Height, least.Height))
	}
	size.Width = max(0, size.Width-r.gap)
	return size
}

func (r row) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	objects = shown(objects)
	widths := make([]float32, len(objects))
	for i, object := range objects {
		widths[i] = object.MinSize().Width
	}
	share(objects, widths, r.gap, size.Width)
	var x float32
	for i, object := range objects {
		height := size.Height
		if !r.stretch {
			height = heightAt(object, widths[i])
		}
		Place(object, x, (size.Height-height)/2, widths[i], height)
		x += widths[i] + r.gap
	}
}

// Divided puts objects one under another with hairlines between them.
func Divided(objects ...fyne.CanvasObject) *fyne.Container {
	list := Column(10)
	for i, object := range objects {
		if i > 0 {
			list.Objects = append(list.Objects, Line())
		}
		list.Objects = append(list.Objects, object)
	}
	return list
}

// ShowIf shows or hides objects.
func ShowIf(show bool, objects ...fyne.CanvasObject) {
	for _, object := range objects {
		switch {
		case show == object.Visible():
		case show:
			object.Show()
		default:
			object.Hide()
		}
	}
}

// Put replaces what a container holds, and hides it while that is nothing.
func Put(c *fyne.Container, objects ...fyne.CanvasObject) {
	c.Objects = objects
	ShowIf(len(objects) > 0, c)
	c.Refresh()
}

// Children returns what a container or a scrolling area holds.
func Children(object fyne.CanvasObject) []fyne.CanvasObject {
	switch o := object.(type) {
	case *fyne.Container:
		return o.Objects
	case *container.Scroll:
		return []fyne.CanvasObject{o.Content}
	}
	return nil
}

// Arrange lays every window out again, after text or visibility has changed.
func Arrange() {
	for _, window := range fyne.CurrentApp().Driver().AllWindows() {
		// The first pass hands out widths, and the second the heights that follow from them.
		arrange(window.Content())
		arrange(window.Content())
	}
}

func arrange(object fyne.CanvasObject) {
	if c, ok := object.(*fyne.Container); ok && c.Layout != nil {
		c.Layout.Layout(c.Objects, c.Size())
	}
	for _, child := range shown(Children(object)) {
		arrange(child)
	}
}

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
