package panel

import (
	"context"
	"math/big"

	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

type chartView struct {
	days            []owner.Day
	caveat, problem string
}

func readChart(ctx context.Context, c owner.Controls) chartView {
	days, caveat, err := c.Chart(ctx)
	return chartView{days, caveat, ui.Explain(err)}
}

func chartCard(v chartView) []fyne.CanvasObject {
	if v.problem != "" {
		return ui.Parts(ui.Banner(ui.Caution, "There is no chart. "+v.problem))
	}
	traded := newSeries(v.days, func(d owner.Day) *big.Rat { return d.Traded })
	profit := newSeries(v.days, func(d owner.Day) *big.Rat { return d.Profit })
	if traded.high == traded.low && profit.high == profit.low {
		return nil
	}
	first, last := v.days[0].Date.Format("2 Jan"), v.days[len(v.days)-1].Date.Format("2 Jan")
	plot := func(label string, s series, total, up ui.Tone) fyne.CanvasObject {
		return ui.Fill(ui.Column(4, ui.Quiet(label).Sized(13), ui.Figure(dollars(s.sum)).Sized(20).Toned(total), ui.Inset(0, 4, s.bars(up)),
			ui.Row(4, ui.Small(first).OneLine(), ui.Fill(ui.Small("Largest day "+dollars(s.largest)).Centred()), ui.Small(last).OneLine())))
	}
	outcome := map[int]ui.Tone{-1: ui.Bad, 0: ui.Ink, 1: ui.Good}[profit.sum.Sign()]
	caveat := ui.Small("")
	caveat.Say(v.caveat, ui.Muted)
	return ui.Parts(ui.Card(ui.Columns(28, plot("Value traded in 30 days", traded, ui.Ink, ui.Accent), plot("Realised profit and loss", profit, outcome, ui.Good)), caveat))
}

// series is one figure by day. Its floats only place pixels.
type series struct {
	values       []float32
	low, high    float32
	sum, largest *big.Rat
}

func newSeries(days []owner.Day, figure func(owner.Day) *big.Rat) series {
	s := series{values: make([]float32, len(days)), sum: new(big.Rat), largest: new(big.Rat)}
	for i, day := range days {
		exact := figure(day)
		if exact == nil {
			continue
		}
		s.sum.Add(s.sum, exact)
		if new(big.Rat).Abs(exact).Cmp(new(big.Rat).Abs(s.largest)) > 0 {
			s.largest = exact
		}
		s.values[i], _ = exact.Float32()
		s.low, s.high = min(s.low, s.values[i]), max(s.high, s.values[i])
	}
	return s
}

// bars draws a bar for each day from a zero line: up in a tone, and down as a loss.
func (s series) bars(up ui.Tone) fyne.CanvasObject {
	return ui.Draw(fyne.NewSize(120, 72), func(size fyne.Size) []fyne.CanvasObject {
		zero, scale := size.Height, float32(0)
		if s.high > s.low {
			scale = size.Height / (s.high - s.low)
			zero = s.high * scale
		}
		objects := ui.Parts(ui.Place(ui.Block(ui.Rule, 0), 0, zero, size.Width, 1))
		step := size.Width / float32(len(s.values))
		for i, value := range s.values {
			x, height := float32(i)*step+1, max(2, value*scale, -value*scale)
			switch {
			case value > 0:
				objects = append(objects, ui.Place(ui.Block(up, 1.5), x, zero-height, step-2, height))
			case value < 0:
				objects = append(objects, ui.Place(ui.Block(ui.Bad, 1.5), x, zero+1, step-2, height))
			}
		}
		return objects
	})
}
