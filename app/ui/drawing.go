package ui

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// drawing renders a widget from primitives, which it makes again when the size or the theme
// changes. It waits until they are asked for, since one layout can resize many times.
type drawing struct {
	minSize func() fyne.Size
	draw    func(fyne.Size) []fyne.CanvasObject
	widget  fyne.Widget
	objects []fyne.CanvasObject
	drawnAt fyne.Size
}

func (d *drawing) Destroy()           {}
func (d *drawing) MinSize() fyne.Size { return d.minSize() }
func (d *drawing) Layout(fyne.Size)   { canvas.Refresh(d.widget) }

func (d *drawing) Refresh() {
	d.objects = nil
	canvas.Refresh(d.widget)
}

func (d *drawing) Objects() []fyne.CanvasObject {
	if size := d.widget.Size(); d.objects == nil || size != d.drawnAt {
		d.objects, d.drawnAt = d.draw(size), size
	}
	return d.objects
}

type figure struct {
	widget.BaseWidget
	least fyne.Size
	draw  func(fyne.Size) []fyne.CanvasObject
}

// Draw returns a widget made of the primitives that draw gives for its size.
func Draw(least fyne.Size, draw func(fyne.Size) []fyne.CanvasObject) fyne.CanvasObject {
	f := &figure{least: least, draw: draw}
	f.ExtendBaseWidget(f)
	return f
}

func (f *figure) CreateRenderer() fyne.WidgetRenderer {
	return &drawing{widget: f, draw: f.draw, minSize: func() fyne.Size { return f.least }}
}

// Place moves and sizes an object, and returns it.
func Place(object fyne.CanvasObject, x, y, width, height float32) fyne.CanvasObject {
	object.Move(fyne.NewPos(x, y))
	object.Resize(fyne.NewSize(width, height))
	return object
}

// Block is a filled rectangle for Draw.
func Block(tone Tone, radius float32) *canvas.Rectangle {
	return &canvas.Rectangle{FillColor: theme.Color(tone), CornerRadius: radius}
}

func backdrop(paint func() *canvas.Rectangle, content fyne.CanvasObject) *fyne.Container {
	behind := Draw(fyne.Size{}, func(size fyne.Size) []fyne.CanvasObject {
		return []fyne.CanvasObject{Place(paint(), 0, 0, size.Width, size.Height)}
	})
	return Stack(behind, content)
}

func washed(tone Tone, content fyne.CanvasObject) *fyne.Container {
	return backdrop(func() *canvas.Rectangle { return &canvas.Rectangle{FillColor: wash(tone), CornerRadius: 10} }, content)
}

// Card groups objects, one under another, on a raised surface.
func Card(objects ...fyne.CanvasObject) *fyne.Container {
	return backdrop(func() *canvas.Rectangle {
		return &canvas.Rectangle{FillColor: theme.Color(Paper), StrokeColor: theme.Color(Rule), StrokeWidth: 1, CornerRadius: 12}
	}, Inset(16, 14, Column(10, objects...)))
}

// Outlined gives a control an entry's border. Fyne's list box has none, and vanishes on a card.
func Outlined(control fyne.CanvasObject) *fyne.Container {
	return backdrop(func() *canvas.Rectangle {
		return &canvas.Rectangle{StrokeColor: theme.Color(theme.ColorNameInputBorder), StrokeWidth: 1, CornerRadius: controlRadius + 1}
	}, Inset(2, 2, control))
}

// Strip is a square surface along a window's edge.
func Strip(content fyne.CanvasObject) *fyne.Container {
	return backdrop(func() *canvas.Rectangle { return Block(Paper, 0) }, content)
}

// Line is a hairline, across a Column or down a Row.
func Line() fyne.CanvasObject {
	return Draw(fyne.NewSquareSize(1), func(size fyne.Size) []fyne.CanvasObject {
		return []fyne.CanvasObject{Place(Block(Rule, 0), 0, 0, size.Width, size.Height)}
	})
}

// Badge is a word or two on a tinted pill.
func Badge(text string, tone Tone) *fyne.Container {
	return washed(tone, Inset(9, 3, newText(text, 11.5, true, tone).OneLine()))
}

// Icon is a theme icon in a tone.
func Icon(resource fyne.Resource, tone Tone) fyne.CanvasObject {
	return widget.NewIcon(theme.NewColoredResource(resource, tone))
}

// Picture is an image of a fixed size.
func Picture(resource fyne.Resource, side float32) *canvas.Image {
	image := canvas.NewImageFromResource(resource)
	image.SetMinSize(fyne.NewSquareSize(side))
	return image
}

// Banner is a sentence that must be noticed. Its icon repeats what its colour says.
func Banner(tone Tone, text string, actions ...fyne.CanvasObject) *fyne.Container {
	icon := theme.InfoIcon()
	switch tone {
	case Good:
		icon = theme.ConfirmIcon()
	case Caution:
		icon = theme.WarningIcon()
	case Bad:
		icon = theme.ErrorIcon()
	}
	line := append([]fyne.CanvasObject{Icon(icon, tone), Fill(Body(text))}, actions...)
	return washed(tone, Inset(12, 9, Row(10, line...)))
}

// Bar shows a share, from 0 to 1000.
func Bar(permille int, tone Tone) fyne.CanvasObject {
	const height = 6
	return Draw(fyne.NewSize(40, height), func(size fyne.Size) []fyne.CanvasObject {
		objects := []fyne.CanvasObject{Place(Block(Rule, height/2), 0, 0, size.Width, height)}
		if permille > 0 {
			width := max(height, size.Width*float32(min(permille, 1000))/1000)
			objects = append(objects, Place(Block(tone, height/2), 0, 0, width, height))
		}
		return objects
	})
}

// Space is an empty object that takes up a Row's or a Column's spare room.
func Space() fyne.CanvasObject { return Fill(canvas.NewRectangle(color.Transparent)) }
