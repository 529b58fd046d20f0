package ui

import (
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/signer/owner"
)

// Text is plain text, never markup. It wraps to its width, so none of it is lost.
type Text struct {
	widget.BaseWidget
	text   string
	size   float32
	style  fyne.TextStyle
	tone   Tone
	align  fyne.TextAlign
	single bool

	// lines is text wrapped to linesWidth, or nil.
	lines      []string
	linesWidth float32
}

func newText(text string, size float32, bold bool, tone Tone) *Text {
	t := &Text{text: text, size: size, style: fyne.TextStyle{Bold: bold}, tone: tone}
	t.ExtendBaseWidget(t)
	return t
}

// Title is a screen's heading.
func Title(text string) *Text { return newText(text, 21, true, Ink) }

// Figure is an amount to be read at a glance.
func Figure(text string) *Text { return newText(text, 24, true, Ink) }

// Heading names a group.
func Heading(text string) *Text { return newText(text, 15, true, Ink) }

// Caption names a list, more quietly than its rows.
func Caption(text string) *Text { return newText(strings.ToUpper(text), 11.5, true, Muted) }

// Strong is body text that leads its line.
func Strong(text string) *Text { return newText(text, 14, true, Ink) }

// Body is ordinary text.
func Body(text string) *Text { return newText(text, 14, false, Ink) }

// Quiet is a label or an explanation.
func Quiet(text string) *Text { return newText(text, 14, false, Muted) }

// Small is a caption.
func Small(text string) *Text { return newText(text, 12, false, Muted) }

// Code is an address, a hash or a file's content.
func Code(text string) *Text {
	t := newText(text, 12.5, false, Ink)
	t.style.Monospace = true
	return t
}

// Toned sets the colour.
func (t *Text) Toned(tone Tone) *Text {
	t.tone = tone
	return t
}

// Sized sets the size of the letters.
func (t *Text) Sized(size float32) *Text {
	t.size = size
	return t
}

// Right aligns the text with its right edge.
func (t *Text) Right() *Text {
	t.align = fyne.TextAlignTrailing
	return t
}

// Centred centres each line.
func (t *Text) Centred() *Text {
	t.align = fyne.TextAlignCenter
	return t
}

// OneLine makes the text ask for its whole width. It is for short text of our own.
func (t *Text) OneLine() *Text {
	t.single = true
	return t
}

func (t *Text) String() string { return t.text }

// Set changes the text and its colour.
func (t *Text) Set(text string, tone Tone) {
	if text != t.text || tone != t.tone {
		t.text, t.tone, t.lines = text, tone, nil
		t.Refresh()
	}
}

// Say is Set, but hides the widget while there is nothing to say.
func (t *Text) Say(text string, tone Tone) {
	t.Set(text, tone)
	ShowIf(text != "", t)
}

// face gives up the fixed width for text with an underscore, which that font draws so low
// that Fyne's OpenGL painter cuts it off.
func (t *Text) face() fyne.TextStyle {
	style := t.style
	style.Monospace = style.Monospace && !strings.Contains(t.text, "_")
	return style
}

func (t *Text) measure(text string) fyne.Size { return fyne.MeasureText(text, t.size, t.face()) }

func (t *Text) wrapped() []string {
	width := t.Size().Width
	if t.single || width <= 0 {
		return []string{t.text}
	}
	if t.lines == nil || t.linesWidth != width {
		t.lines, t.linesWidth = wrap(t.text, width, func(s string) float32 { return t.measure(s).Width }), width
	}
	return t.lines
}

// wrap breaks text at spaces, and inside a word only if that is wider than a line. It
// measures words, not lines, because Fyne caches every string that it measures.
func wrap(text string, width float32, measure func(string) float32) []string {
	var lines []string
	space := measure("n n") - measure("nn")
	for paragraph := range strings.SplitSeq(text, "\n") {
		line, used := "", float32(0)
		add := func(piece string, size float32) {
			if used+size > width && line != "" {
				lines = append(lines, strings.TrimRight(line, " "))
				line, used = "", 0
			}
			line, used = line+piece, used+size
		}
		for word := range strings.SplitSeq(paragraph, " ") {
			if size := measure(word); size <= width {
				add(word, size)
			} else {
				for _, r := range word {
					add(string(r), measure(string(r)))
				}
			}
			line, used = line+" ", used+space
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// MinSize gives the height at the present width.
func (t *Text) MinSize() fyne.Size {
	size := t.measure("M")
	if t.single {
		size.Width = t.measure(t.text).Width
	}
	size.Height *= float32(len(t.wrapped()))
	return size
}

// CreateRenderer implements fyne.Widget.
func (t *Text) CreateRenderer() fyne.WidgetRenderer {
	return &drawing{widget: t, minSize: t.MinSize, draw: func(size fyne.Size) []fyne.CanvasObject {
		var objects []fyne.CanvasObject
		height := t.measure("M").Height
		for i, text := range t.wrapped() {
			line := &canvas.Text{Text: text, Color: theme.Color(t.tone), TextSize: t.size, TextStyle: t.face(), Alignment: t.align}
			objects = append(objects, Place(line, 0, float32(i)*height, size.Width, height))
		}
		return objects
	}}
}

// Explain turns an error into a sentence, and nil into "".
func Explain(err error) string {
	if err == nil {
		return ""
	}
	return owner.Sentence(err.Error())
}
