package panel

import (
	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/action"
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

// add has text show an amount in whichever form the owner wants.
func (s *sums) add(text *ui.Text, tone ui.Tone, short, exact string) *ui.Text {
	s.texts = append(s.texts, sum{text, tone, short, exact})
	return text
}

// flow shows what arrived or left, with a line for each asset.
func (s *sums) flow(sign string, legs []action.Leg, tone ui.Tone) fyne.CanvasObject {
	lines := ui.Column(0)
	for _, leg := range legs {
		short := "an unknown amount of " + leg.Asset.Symbol
		exact := short
		if leg.Amount != nil {
			short, exact = leg.Asset.Glance(leg.Amount), amount.Group(leg.Asset.Format(leg.Amount))+" "+leg.Asset.Symbol
		}
		lines.Add(s.add(ui.Body("").Right(), tone, sign+short, sign+exact))
	}
	ui.ShowIf(len(legs) > 0, lines)
	return lines
}

// header returns the card's heading, with a switch if any of the amounts has been shortened.
// Call it after the last add.
func (s *sums) header(heading string) fyne.CanvasObject {
	toggle := ui.NewButton("", nil).Flat()
	toggle.Hide()
	show := func(exact bool) {
		label := "Exact amounts"
		if exact {
			label = "Short amounts"
		}
		toggle.SetText(label)
		for _, sum := range s.texts {
			shown := sum.short
			if exact {
				shown = sum.exact
			}
			sum.text.Set(shown, sum.tone)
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
