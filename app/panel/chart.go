package panel

import (
	"context"
	"math/big"

	"fyne.io/fyne/v2"

	"chainwhisper/app/look"
	"chainwhisper/signer/owner"
)

type chartView struct {
	days            []owner.Day
	caveat, problem string
}

func readChart(ctx context.Context, c owner.Controls) chartView {
	days, caveat, err := c.Chart(ctx)
	return chartView{days, caveat, look.Explain(err)}
}

func chartCard(v chartView) []fyne.CanvasObject {
	if v.problem != "" {
		return look.Parts(look.Banner(look.Caution, "There is no chart. "+v.problem))
	}
	traded := newSeries(v.days, func(d owner.Day) *big.Rat { return d.Traded })
	profit := newSeries(v.days, func(d owner.Day) *big.Rat { return d.Profit })
	if traded.high == traded.low && profit.high == profit.low {
		return nil
	}
	first, last := v.days[0].Date.Format("2 Jan"), v.days[len(v.days)-1].Date.Format("2 Jan")
	plot := func(label string, s series, total, up look.Tone) fyne.CanvasObject {
		return look.Fill(look.Column(4, look.Quiet(label).Sized(13), look.Figure(dollars(s.sum)).Sized(20).Toned(total), look.Inset(0, 4, s.bars(up)),
			look.Row(4, look.Small(first).OneLine(), look.Fill(look.Small("Largest day "+dollars(s.largest)).Centred()), look.Small(last).OneLine())))
	}
	outcome := map[int]look.Tone{-1: look.Bad, 0: look.Ink, 1: look.Good}[profit.sum.Sign()]
	caveat := look.Small("")
	caveat.Say(v.caveat, look.Muted)
	return look.Parts(look.Card(look.Columns(28, plot("Value traded in 30 days", traded, look.Ink, look.Accent), plot("Realised profit and loss", profit, outcome, look.Good)), caveat))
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
func (s series) bars(up look.Tone) fyne.CanvasObject {
	return look.Draw(fyne.NewSize(120, 72), func(size fyne.Size) []fyne.CanvasObject {
		zero, scale := size.Height, float32(0)
		if s.high > s.low {
			scale = size.Height / (s.high - s.low)
			zero = s.high * scale
		}
		objects := look.Parts(look.Place(look.Block(look.Rule, 0), 0, zero, size.Width, 1))
		step := size.Width / float32(len(s.values))
		for i, value := range s.values {
			x, height := float32(i)*step+1, max(2, value*scale, -value*scale)
			switch {
			case value > 0:
				objects = append(objects, look.Place(look.Block(up, 1.5), x, zero-height, step-2, height))
			case value < 0:
				objects = append(objects, look.Place(look.Block(look.Bad, 1.5), x, zero+1, step-2, height))
			}
		}
		return objects
	})
}
