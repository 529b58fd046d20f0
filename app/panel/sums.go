package panel

import (
	"math/big"
	"regexp"
	"strings"
	"sync"

	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/amount"
)

// sums is a card's amounts, which read at a glance and are exact on demand.
type sums struct {
	panel *Panel
	texts []sum
}

type sum struct {
	text         *ui.Text
	tone         ui.Tone
	short, exact string
}

var decimals = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d(,?\d)*(\.\d+)?\b`) })

// add takes a text whose numbers are exact.
func (s *sums) add(text *ui.Text, tone ui.Tone) *ui.Text {
	rewrite := func(write func(decimal string) string) string {
		return decimals().ReplaceAllStringFunc(text.String(), func(number string) string { return write(strings.ReplaceAll(number, ",", "")) })
	}
	short := rewrite(func(decimal string) string {
		value, _ := new(big.Rat).SetString(decimal)
		return amount.Glance(value)
	})
	s.texts = append(s.texts, sum{text, tone, short, rewrite(amount.Group)})
	return text
}

// header returns the card's heading, with a switch if any of the amounts has been shortened.
// Call it after the last add.
func (s *sums) header(heading string) fyne.CanvasObject {
	toggle := ui.NewButton("", nil).Flat()
	toggle.Hide()
	show := func(exact bool) {
		toggle.SetText(map[bool]string{false: "Exact amounts", true: "Short amounts"}[exact])
		for _, sum := range s.texts {
			sum.text.Set(map[bool]string{false: sum.short, true: sum.exact}[exact], sum.tone)
			if sum.short != sum.exact {
				toggle.Show()
			}
		}
	}
	exact := s.panel.exact
	toggle.OnTapped = func() {
		exact = !exact
		s.panel.exact = exact
		show(exact)
	}
	show(exact)
	return ui.Row(8, ui.Fill(ui.Caption(heading)), toggle)
}
