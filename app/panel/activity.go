package panel

import (
	"context"
	"fmt"
	"io"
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
	attention, chart := ui.NewLive(p.attentionCard), ui.NewLive(chartCard)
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
		parts = append(parts, h.panel.activityCard("History", page.activities)...)
	case page.problem == "":
		parts = append(parts, empty("Nothing yet", "What your agents do appears here, with the fills that others make on your orders."))
	}
	return parts
}

func (p *Panel) attentionCard(activities []owner.Activity) []fyne.CanvasObject {
	return p.activityCard("Unfinished", activities)
}

func (p *Panel) activityCard(heading string, activities []owner.Activity) []fyne.CanvasObject {
	if len(activities) == 0 {
		return nil
	}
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
	return ui.Parts(ui.Card(sums.header(heading), ui.Divided(rows...)))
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
		return ui.CopyButton("Hash", a.Transaction.Hex).Flat()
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
