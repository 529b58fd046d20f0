//go:build linux

package desktop

import (
	"bytes"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/image/draw"

	"chainwhisper/internal/testkit"
)

// word is something that Tesseract read, and its place on the screen.
type word struct {
	text string
	box  image.Rectangle
}

// page is the words in a part of the screen, in reading order.
type page []word

func (p page) String() string {
	var texts []string
	for _, w := range p {
		texts = append(texts, w.text)
	}
	return strings.Join(texts, " ")
}

// letters keeps what Tesseract reads reliably: not spaces, punctuation, case, or l from I and 0 from O.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return r
	}, strings.NewReplacer("i", "l", "o", "0").Replace(strings.ToLower(text)))
}

// find returns the middle of the word with which a phrase last starts.
func (p page) find(phrase string) (image.Point, bool) {
	rest, wanted := "", letters(phrase)
	for i := len(p) - 1; i >= 0; i-- {
		own := letters(p[i].text)
		rest = own + rest
		if start := strings.Index(rest, wanted); start >= 0 && start < len(own) {
			return middle(p[i].box), true
		}
	}
	return image.Point{}, false
}

func (p page) says(phrases ...string) bool {
	for _, phrase := range phrases {
		if _, found := p.find(phrase); !found {
			return false
		}
	}
	return true
}

func middle(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }

// ink returns a picture as dark marks on white, whatever they were drawn on. A run of one
// shade that is wider than any letter is the background of what follows it in its row.
func ink(picture *image.RGBA, widestLetter int) *image.Gray {
	// Anything fainter is a tinted card or a rule.
	const faintest = 56
	marks := image.NewGray(picture.Rect)
	for i := range marks.Pix {
		marks.Pix[i] = slices.Min(picture.Pix[4*i : 4*i+3])
	}
	for row := range slices.Chunk(marks.Pix, marks.Stride) {
		background := row[0]
		for len(row) > 0 {
			shade, run := row[0], 1
			for run < len(row) && row[run] == shade {
				run++
			}
			// Light letters are all small, and so are the margins that end a dark button.
			if run > widestLetter || shade > 200 && run > widestLetter*2/5 {
				background = shade
			}
			darkness := max(shade, background) - min(shade, background)
			if darkness < faintest {
				darkness = 0
			}
			for i := range run {
				row[i] = 255 - darkness
			}
			row = row[run:]
		}
	}
	return marks
}

// read returns the words in a picture. The toolkit has no accessibility interface, so this
// is the only way to know what the owner sees.
func (o *owner) read(picture *image.RGBA) (words page) {
	o.t.Helper()
	zoom := 2 / o.scale
	small := ink(picture, 24*o.scale)
	large := image.NewRGBA(image.Rectangle{Max: picture.Rect.Size().Mul(zoom)})
	draw.ApproxBiLinear.Scale(large, large.Rect, small, small.Rect, draw.Src, nil)
	grey := fmt.Appendf(nil, "P5 %d %d 255\n", large.Rect.Dx(), large.Rect.Dy())
	for i := 0; i < len(large.Pix); i += 4 {
		grey = append(grey, large.Pix[i])
	}
	command := o.System("tesseract", "stdin", "stdout", "--psm", "11", "--dpi", "192", "-c", "tessedit_do_invert=0", "tsv")
	command.Stdin, command.Env = bytes.NewReader(grey), append([]string{"OMP_THREAD_LIMIT=1"}, command.Env...)
	output, err := command.Output()
	testkit.Check(o.t, err)
	for line := range strings.Lines(string(output)) {
		// A word's row has level 5, and ends with left, top, width, height, confidence and text.
		if cells := strings.Split(strings.TrimSpace(line), "\t"); len(cells) == 12 && cells[0] == "5" {
			var n [4]int
			for i := range n {
				n[i], err = strconv.Atoi(cells[6+i])
				testkit.Check(o.t, err)
			}
			corner := image.Pt(n[0], n[1]).Div(zoom).Add(picture.Rect.Min)
			words = append(words, word{cells[11], image.Rectangle{corner, corner.Add(image.Pt(n[2], n[3]).Div(zoom))}})
		}
	}
	return words
}

// still returns a part of the screen once it has stopped changing for a moment. Reading is
// slow, and wasted on a window that is half drawn.
func (o *owner) still(area func() image.Rectangle) (picture *image.RGBA) {
	o.t.Helper()
	testkit.Eventually(o.t, "the screen to settle", func() bool {
		before := o.Picture(area())
		time.Sleep(120 * time.Millisecond)
		picture = o.Picture(before.Rect)
		return bytes.Equal(before.Pix, picture.Pix)
	})
	return picture
}

// await waits until a part of the screen says all the phrases, and returns all that it says.
func (o *owner) await(area func() image.Rectangle, phrases ...string) (words page) {
	o.t.Helper()
	var last []byte
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); {
		picture := o.still(area)
		if bytes.Equal(picture.Pix, last) {
			continue
		}
		if last, words = picture.Pix, o.read(picture); words.says(phrases...) {
			return words
		}
	}
	o.t.Fatalf("the screen does not say %q, but: %s", phrases, words)
	return nil
}

// window is one of the app's two windows.
type window struct {
	testkit.Window
	owner *owner
}

// sees waits until the window says all the phrases.
func (w window) sees(phrases ...string) page {
	w.owner.t.Helper()
	return w.owner.await(func() image.Rectangle {
		w.Raise()
		return w.Bounds()
	}, phrases...)
}

// clickOn clicks where the window says a phrase.
func (w window) clickOn(phrase string) {
	w.owner.t.Helper()
	at, _ := w.sees(phrase).find(phrase)
	w.owner.ClickAt(at)
}

// shot saves a picture of the screen once the window has settled.
func (w window) shot(name string) {
	w.owner.t.Helper()
	w.owner.still(w.Bounds)
	w.owner.Screenshot(name)
}
