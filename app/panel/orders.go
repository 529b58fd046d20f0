package panel

import (
	"context"
	"errors"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
)

type ordersView struct {
	orders      []owner.OpenOrder
	read, stale bool
}

func (p *Panel) orders() *screen {
	cancelAll := p.action("Pause and cancel all…", func(ctx context.Context, c owner.Controls) error { return c.PauseAndCancel(ctx) })
	paste := ui.NewButton("Paste a link", p.to(p.pasteLink)).With(theme.ContentPasteIcon())
	stale, list := ui.NewLive(banner(ui.Caution)), ui.NewLive(p.orderList)
	s := p.tabScreen(ordersTab, ui.Parts(cancelAll, paste), stale.Box, list.Box)
	s.load = p.holdingsReader()
	s.update = func() {
		stale.Set(staleText(p.holdings))
		list.Set(ordersView{p.holdings.Orders, !p.holdings.ReadAt.IsZero(), p.holdings.Stale != ""})
		ui.ShowIf(len(p.holdings.Orders) > 0, cancelAll)
	}
	return s
}

func (p *Panel) orderList(v ordersView) []fyne.CanvasObject {
	switch {
	case !v.read && v.stale:
		return nil
	case !v.read:
		return ui.Parts(ui.Card(ui.Quiet("Reading the chain…")))
	case len(v.orders) == 0:
		return ui.Parts(empty("No open orders", "Orders that still hold your funds appear here, paused and expired ones too."))
	}
	var rows []fyne.CanvasObject
	for _, o := range v.orders {
		tone, label := ui.Caution, "Cancel…"
		switch o.Status {
		case order.Open:
			tone = ui.Good
		case order.Expired:
			label = "Reclaim…"
		}
		cancel := p.action(label, func(ctx context.Context, c owner.Controls) error { return c.CancelOrder(ctx, o.ID) })
		rows = append(rows, line(o.Summary, o.Detail+" ("+o.ID.Short()+")", ui.Badge(owner.Capitalised(string(o.Status)), tone), p.shareButton(o.ID), ui.Fixed(100, 0, cancel)))
	}
	return ui.Parts(ui.Card(ui.Divided(rows...)))
}

func (p *Panel) shareButton(id order.ID) *ui.Button {
	var link string
	return p.actionThen("Copy link", func(ctx context.Context, c owner.Controls) (err error) {
		link, err = c.ShareLink(ctx, id)
		return err
	}, func() {
		fyne.CurrentApp().Clipboard().SetContent(link)
		link = ""
		p.confirm("Link copied. An unlisted order's link holds its secret: send it to your counterparty only, never to an agent.")
	}).Flat()
}

func (p *Panel) pasteLink() *screen {
	entry := ui.NewSecret("https://…")
	result := ui.NewLive(func(id order.ID) []fyne.CanvasObject {
		if id == (order.ID{}) {
			return nil
		}
		return ui.Parts(ui.Card(line("The order is ready for your agent", "Give it this handle, which holds no secret.", ui.CopyButton("Copy", id.String())), ui.Code(id.String())))
	})
	s := p.newStep("Paste a link", "The link to an unlisted order holds a secret. Paste it here, not into a chat: the app keeps the secret, and your agent needs only the order's handle.",
		"Add the order", ui.Card(ui.Labelled("The link that you received", entry)), result.Box).backTo(p.to(p.orders))
	s.fields(entry)
	s.next.OnTapped = func() {
		link := strings.TrimSpace(entry.Text)
		if link == "" {
			s.refuse(errors.New("paste the link first"))
			return
		}
		var id order.ID
		result.Set(id)
		s.submit("Checking the order…", func(ctx context.Context, c owner.Controls) (err error) {
			id, err = c.AcceptLink(ctx, link)
			return err
		}, func() {
			entry.SetText("")
			result.Set(id)
		})
	}
	return &s.screen
}
