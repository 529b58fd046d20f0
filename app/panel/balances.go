package panel

import (
	"errors"
	"math/big"
	"strings"

	"fyne.io/fyne/v2"

	"chainwhisper/app/look"
	"chainwhisper/runtime/amount"
	"chainwhisper/signer/owner"
)

// balances is the overview's list of what the wallet holds.
type balances struct {
	live *look.Live[balancesView]
	view balancesView
}

type balancesView struct {
	balances []owner.Balance
	stale    string
	read     bool
	exact    bool
}

func newBalances() *balances {
	b := &balances{}
	b.live = look.NewLive(b.build)
	return b
}

func (b *balances) show(h owner.Holdings) {
	b.view.balances, b.view.stale, b.view.read = h.Balances, staleText(h), !h.ReadAt.IsZero()
	b.live.Set(b.view)
}

// staleText says why holdings are out of date and how old they are, or is "".
func staleText(h owner.Holdings) string {
	if h.Stale == "" {
		return ""
	}
	why := look.Sentence(errors.New(h.Stale))
	if h.ReadAt.IsZero() {
		return "Nothing could be read yet. " + why
	}
	return "Stale: last read on " + moment(h.ReadAt) + ". " + why
}

func (b *balances) build(v balancesView) []fyne.CanvasObject {
	toggle := look.NewButton(map[bool]string{false: "Exact amounts", true: "Short amounts"}[v.exact], func() {
		b.view.exact = !b.view.exact
		b.live.Set(b.view)
	}).Flat()
	var rows []fyne.CanvasObject
	unread := map[string]string{}
	var reasons []string
	for _, balance := range v.balances {
		switch {
		case balance.Amount == nil && unread[balance.Problem] == "":
			unread[balance.Problem] = balance.Asset.Symbol
			reasons = append(reasons, balance.Problem)
		case balance.Amount == nil:
			unread[balance.Problem] += ", " + balance.Asset.Symbol
		case balance.Amount.Sign() > 0:
			rows = append(rows, balanceRow(balance, v))
		}
	}
	look.ShowIf(len(rows) > 0, toggle)
	switch {
	case !v.read && v.stale == "":
		rows = append(rows, look.Quiet("Reading the chain…"))
	case v.read && len(rows) == 0 && len(reasons) == 0:
		rows = append(rows, look.Quiet("The wallet is empty."))
	}
	for _, reason := range reasons {
		rows = append(rows, look.Small("Not shown: "+unread[reason]+". "+look.Sentence(errors.New(reason))))
	}
	parts := append(look.Parts(look.Row(8, look.Fill(look.Heading("Balances")), toggle)), banner(look.Caution)(v.stale)...)
	return look.Parts(look.Card(append(parts, look.Divided(rows...))...))
}

func balanceRow(balance owner.Balance, v balancesView) fyne.CanvasObject {
	text := amount.Glance(balance.Asset.Whole(balance.Amount))
	if v.exact {
		text = amount.Group(balance.Asset.Format(balance.Amount))
	}
	value, tone := "no price", look.Ink
	if balance.USD != nil {
		value = dollars(balance.USD)
	}
	if v.stale != "" {
		tone = look.Muted
	}
	private := look.Badge("private", look.Accent)
	look.ShowIf(balance.Asset.IsPrivate(), private)
	return look.Row(8, look.Strong(balance.Asset.Symbol).OneLine(), private,
		look.Fill(look.Strong(text).Toned(tone).Right()), look.Fixed(140, 0, look.Quiet(value).Right()))
}

// total adds the balances up in dollars, and says what that leaves out.
func total(h owner.Holdings) (value, note string) {
	if h.ReadAt.IsZero() {
		return "—", ""
	}
	sum, missing := new(big.Rat), 0
	for _, balance := range h.Balances {
		switch {
		case balance.Amount != nil && balance.USD != nil:
			sum.Add(sum, balance.USD)
		case balance.Amount == nil || balance.Amount.Sign() > 0:
			missing++
		}
	}
	var left []string
	if missing > 0 {
		left = append(left, count(missing, "asset", "assets")+" that cannot be read or priced")
	}
	if len(h.Orders) > 0 {
		left = append(left, "what is in "+count(len(h.Orders), "open order", "open orders"))
	}
	if left != nil {
		note = "Leaves out " + strings.Join(left, ", and ") + "."
	}
	return dollars(sum), note
}
