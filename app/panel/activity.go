package panel

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"net/url"
	"slices"
	"sync/atomic"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

type historyPage struct {
	activities []owner.Activity
	// cursor is this page's, and next the following one's.
	cursor, next string
	problem      string
}

func readHistory(ctx context.Context, c owner.Controls, cursor string) historyPage {
	activities, next, err := c.History(ctx, cursor)
	return historyPage{activities, cursor, next, ui.Explain(err)}
}

// history shows one page at a time, so its cost does not grow with the wallet's past.
type history struct {
	panel        *Panel
	list         *ui.Live[historyPage]
	newer, older *ui.Button
	number       *ui.Text
	pager        *fyne.Container
	// cursors leads from the first page to the one that is wanted.
	cursors []string
	// wanted is the last of them, for reading off the UI thread.
	wanted atomic.Pointer[string]
	next   string
	read   func()
}

func (p *Panel) activity() *screen {
	h := &history{panel: p, cursors: []string{""}, number: ui.Quiet("").Centred()}
	h.list = ui.NewLive(h.build)
	h.wanted.Store(new(""))
	h.read = reader(p, func(ctx context.Context, c owner.Controls) historyPage { return readHistory(ctx, c, *h.wanted.Load()) }, h.show)
	h.list.Set(historyPage{cursor: unread})
	h.newer = ui.NewButton("Newer", func() { h.turn(h.cursors[:len(h.cursors)-1]) }).With(theme.NavigateBackIcon())
	h.older = ui.NewButton("Older", func() { h.turn(append(h.cursors, h.next)) }).With(theme.NavigateNextIcon())
	h.pager = ui.Row(8, h.newer, ui.Fill(h.number), h.older)
	h.pager.Hide()

	csv := p.exportButton("Export CSV", datedName("activity", "csv"), func(ctx context.Context, c owner.Controls, w io.Writer) error { return c.ExportCSV(ctx, w) })
	receipts := p.exportButton("Export receipts", datedName("receipts", "json"), func(_ context.Context, c owner.Controls, w io.Writer) error { return c.ExportReceipts(w) })
	attention, chart := p.activityList("Unfinished"), ui.NewLive(chartCard)
	s := p.tabScreen(activityTab, ui.Parts(csv, receipts), attention.Box, chart.Box, h.list.Box, h.pager)
	loadChart := reader(p, readChart, chart.Set)
	s.update = func() { attention.Set(p.state.Attention) }
	s.load = func() {
		loadChart()
		// Older pages do not change, but the window may have closed during a turn.
		if len(h.cursors) == 1 || h.newer.Disabled() {
			h.read()
		}
	}
	return s
}

// unread stands for the cursor of a page that has not come yet.
const unread = "\x00"

func (p *Panel) exportButton(label, name string, write func(context.Context, owner.Controls, io.Writer) error) *ui.Button {
	prepare, save := p.export(name, write, func() {})
	return p.actionThen(label, prepare, save)
}

func (h *history) turn(cursors []string) {
	h.cursors = cursors
	h.wanted.Store(new(cursors[len(cursors)-1]))
	ui.EnableIf(false, h.newer, h.older)
	h.read()
}

func (h *history) show(page historyPage) {
	if page.cursor != *h.wanted.Load() {
		return
	}
	turned := h.newer.Disabled() && h.older.Disabled() && h.pager.Visible()
	h.next = page.next
	h.list.Set(page)
	h.number.Set(fmt.Sprintf("Page %d", len(h.cursors)), ui.Muted)
	ui.EnableIf(len(h.cursors) > 1, h.newer)
	ui.EnableIf(page.next != "", h.older)
	ui.ShowIf(len(h.cursors) > 1 || page.next != "", h.pager)
	if turned {
		ui.Arrange()
		ui.Reveal(h.list.Box)
	}
}

func (h *history) build(page historyPage) []fyne.CanvasObject {
	var parts []fyne.CanvasObject
	if page.problem != "" {
		parts = append(parts, ui.Banner(ui.Bad, "The history cannot be read. "+page.problem, ui.NewButton("Try again", h.read)))
	}
	switch {
	case page.cursor == unread:
		parts = append(parts, ui.Card(ui.Quiet("Reading the history…")))
	case len(page.activities) > 0:
		parts = append(parts, h.panel.activityCard("History", page.activities))
	case page.problem == "":
		parts = append(parts, empty("Nothing yet", "What your agents do appears here, with the fills that others make on your orders."))
	}
	return parts
}

// activityList is a card of activities, which is hidden while there are none.
func (p *Panel) activityList(heading string) *ui.Live[[]owner.Activity] {
	return ui.NewList(func(activities []owner.Activity) fyne.CanvasObject { return p.activityCard(heading, activities) })
}

func (p *Panel) activityCard(heading string, activities []owner.Activity) fyne.CanvasObject {
	sums := &sums{panel: p}
	var rows []fyne.CanvasObject
	for _, a := range activities {
		when := shortTime(a.Time)
		if a.Agent != "" {
			when += ", agent " + agentName(a.Agent)
		}
		head := line(a.Title, a.Status.Label+", "+when)
		head.Objects = slices.Insert(head.Objects, 0, statusIcon(a.Status.Result))
		if len(a.Paid)+len(a.Received) > 0 {
			flows := ui.Column(1, sums.flow("+", a.Received, ui.Good), sums.flow("-", a.Paid, ui.Ink))
			head.Add(ui.Fixed(150, 0, flows))
		}
		if button := p.transactionButton(a); button != nil {
			head.Add(button)
		}
		row := ui.Column(5, head)
		if a.Detail != "" {
			row.Add(indented(ui.Body(a.Detail).Sized(13)))
		}
		if len(a.Remedies) > 0 {
			row.Add(indented(p.remedies(a)))
		}
		rows = append(rows, row)
	}
	return ui.Card(sums.header(heading), ui.Divided(rows...))
}

// indented lines an object up with the text beside a row's icon.
func indented(object fyne.CanvasObject) fyne.CanvasObject {
	return ui.Row(8, ui.Fixed(theme.IconInlineSize(), 1, ui.Stack()), ui.Fill(object))
}

// remedyNews answers the remedies after which an operation's row may look just as it did.
var remedyNews = map[owner.Remedy]string{
	owner.Recheck:           "The node is being asked again.",
	owner.SpeedUp:           "The transaction was replaced by one with a higher network fee.",
	owner.CancelTransaction: "The cancellation is under way. The original can still go through first.",
}

func (p *Panel) remedies(a owner.Activity) fyne.CanvasObject {
	buttons := ui.Row(6)
	for _, remedy := range a.Remedies {
		apply := func(ctx context.Context, c owner.Controls) error { return c.Remedy(ctx, a.OperationID, remedy) }
		buttons.Add(p.actionThen(string(remedy), apply, func() {
			if news, ok := remedyNews[remedy]; ok {
				p.confirm(news)
			}
		}))
	}
	return buttons
}

// transactionButton opens the transaction in the explorer, or copies its hash where there is none.
func (p *Panel) transactionButton(a owner.Activity) *ui.Button {
	if link, err := url.Parse(a.Link); err == nil && link.Scheme == "https" {
		return p.action("View", func(context.Context, owner.Controls) error { return fyne.CurrentApp().OpenURL(link) }).Flat()
	}
	if a.Transaction != (common.Hash{}) {
		return ui.CopyButton("Hash", a.Transaction.Hex()).Flat()
	}
	return nil
}

func statusIcon(result owner.Result) fyne.CanvasObject {
	switch result {
	case owner.Succeeded:
		return ui.Icon(theme.ConfirmIcon(), ui.Good)
	case owner.Failed:
		return ui.Icon(theme.ErrorIcon(), ui.Bad)
	case owner.Abandoned:
		return ui.Icon(theme.CancelIcon(), ui.Muted)
	}
	return ui.Icon(theme.HistoryIcon(), ui.Caution)
}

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
