package panel

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/signer/owner"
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

func dollars(value *big.Rat) string {
	text := value.FloatString(2)
	if digits, negative := strings.CutPrefix(text, "-"); negative && digits != "0.00" {
		return "-$" + amount.Group(digits)
	}
	return "$" + amount.Group(strings.TrimPrefix(text, "-"))
}

type balancesView struct {
	balances []owner.Balance
	stale    string
	read     bool
}

// staleText says why holdings are out of date and how old they are, or is "".
func staleText(h owner.Holdings) string {
	if h.Stale == "" {
		return ""
	}
	why := owner.Sentence(h.Stale)
	if h.ReadAt.IsZero() {
		return "Nothing could be read yet. " + why
	}
	return "Stale: last read on " + shortTime(h.ReadAt) + ". " + why
}

func (p *Panel) balancesCard(v balancesView) []fyne.CanvasObject {
	sums := &sums{panel: p}
	var rows []fyne.CanvasObject
	unread := map[string]string{}
	var reasons []string
	for _, balance := range slices.SortedStableFunc(slices.Values(v.balances), byWorth) {
		switch {
		case balance.Amount == nil && unread[balance.Problem] == "":
			unread[balance.Problem] = balance.Asset.Symbol
			reasons = append(reasons, balance.Problem)
		case balance.Amount == nil:
			unread[balance.Problem] += ", " + balance.Asset.Symbol
		case balance.Amount.Sign() > 0:
			rows = append(rows, balanceRow(balance, v.stale != "", sums))
		}
	}
	switch {
	case !v.read && v.stale == "":
		rows = append(rows, ui.Quiet("Reading the chain…"))
	case v.read && len(rows) == 0 && len(reasons) == 0:
		rows = append(rows, ui.Quiet("The wallet is empty."))
	}
	for _, reason := range reasons {
		rows = append(rows, ui.Small("Not shown: "+unread[reason]+". "+owner.Sentence(reason)))
	}
	parts := append(ui.Parts(sums.header("Balances")), banner(ui.Caution)(v.stale)...)
	return ui.Parts(ui.Card(append(parts, ui.Divided(rows...))...))
}

// byWorth puts the largest holding first, and those with no price last.
func byWorth(a, b owner.Balance) int {
	unpriced := big.NewRat(-1, 1)
	return cmp.Or(b.USD, unpriced).Cmp(cmp.Or(a.USD, unpriced))
}

func balanceRow(balance owner.Balance, stale bool, sums *sums) fyne.CanvasObject {
	value, tone := "no price", ui.Ink
	if balance.USD != nil {
		value = dollars(balance.USD)
	}
	if stale {
		tone = ui.Muted
	}
	figure := sums.add(ui.Strong("").Right(), tone, amount.Glance(balance.Asset.Whole(balance.Amount)), amount.Group(balance.Asset.Format(balance.Amount)))
	private := ui.Badge("private", ui.Accent)
	ui.ShowIf(balance.Asset.IsPrivate(), private)
	return ui.Row(8, ui.Strong(balance.Asset.Symbol).OneLine(), private,
		ui.Fill(figure), ui.Fixed(150, 0, ui.Quiet(value).Right()))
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
		left = append(left, owner.Count(missing, "asset")+" that cannot be read or priced")
	}
	if len(h.Orders) > 0 {
		left = append(left, "what is in "+owner.Count(len(h.Orders), "open order"))
	}
	if left != nil {
		note = "Leaves out " + strings.Join(left, ", and ") + "."
	}
	return dollars(sum), note
}
