package review

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
)

// The thresholds, in percent. Each is reached at exactly that figure.
const (
	warningPrice = 3
	dangerPrice  = 10
	largeShare   = 50
)

// Context is what the rules compare an action with. A rule that lacks its part warns.
type Context struct {
	Prices *price.Snapshot
	// Balances are the wallet's before the action, decrypted where private.
	Balances []owner.Balance
	// Known reports whether the wallet has traded with an address before.
	Known func(common.Address) bool
	// RepeatOf is the id of a pending operation with the same terms, or "".
	RepeatOf string
}

// Grade returns the findings on a plan, gravest first. They may hold private amounts, so
// they are for the owner alone. Leaving our own orders raises none.
func Grade(parts []action.Part, c Context) []owner.Finding {
	g := grader{Context: c}
	var spends []action.Leg
	for _, part := range parts {
		e := part.Effects
		if e.Exit {
			continue
		}
		g.repeat()
		g.payout(e)
		g.prices(e)
		g.portalFee(e)
		g.counterparty(e)
		spends = append(spends, e.Spends...)
	}
	for _, leg := range spends {
		g.share(leg.Asset, spends)
	}
	slices.SortStableFunc(g.findings, func(a, b owner.Finding) int { return int(b.Grade - a.Grade) })
	return g.findings
}

// PriceGrade grades a price by its shortfall against the reference.
func PriceGrade(shortfall *big.Rat) owner.Grade {
	switch {
	case reaches(shortfall, dangerPrice):
		return owner.Danger
	case reaches(shortfall, warningPrice):
		return owner.Warning
	}
	return owner.Routine
}

func reaches(share *big.Rat, percent int64) bool { return share.Cmp(big.NewRat(percent, 100)) >= 0 }

type grader struct {
	Context
	findings []owner.Finding
}

// add notes a finding once, however many parts of a batch raise it.
func (g *grader) add(grade owner.Grade, format string, args ...any) {
	finding := owner.Finding{Grade: grade, Text: fmt.Sprintf(format, args...)}
	if grade > owner.Routine && !slices.Contains(g.findings, finding) {
		g.findings = append(g.findings, finding)
	}
}

func (g *grader) repeat() {
	if g.RepeatOf != "" {
		g.add(owner.Warning, "This is likely a repeat: operation %s has the same terms, and had not ended when this one was planned.", g.RepeatOf)
	}
}

func (g *grader) payout(e action.Effects) {
	if e.Unenforced || slices.ContainsFunc(e.Trades, func(t action.Trade) bool { return t.Buy.Unverified }) {
		g.add(owner.Danger, "The chain does not guarantee what you receive. The maker can take your payment and return almost nothing.")
	}
}

func (g *grader) prices(e action.Effects) {
	if e.Crossed {
		g.add(owner.Danger, "The order buys above the price at which it sells, so anyone can drain it by trading back and forth.")
	}
	if len(e.Trades) == 0 && len(e.Spends) > 0 && e.Route == nil {
		g.add(owner.Warning, "The price could not be checked: it is not known before signing.")
	}
	for _, t := range e.Trades {
		sell, buy := t.Sell.Asset, t.Buy.Asset
		comparison, err := g.Prices.Compare(sell, t.Sell.Amount, buy, t.Buy.Amount)
		if err != nil {
			g.add(owner.Warning, "The price could not be checked: %s.", fault.From(err).Message)
			continue
		}
		base, quote, rate, market := sell, buy, comparison.Rate, comparison.Reference.Value
		if sell.IsMoneyFor(buy) && rate.Sign() > 0 {
			base, quote, rate, market = buy, sell, new(big.Rat).Inv(rate), new(big.Rat).Inv(market)
		}
		g.add(PriceGrade(comparison.Shortfall), "Selling %s for %s at this price is %s worse than the market: %s instead of %s %s per %s.",
			sell, buy, amount.Percent(comparison.Shortfall), amount.Glance(rate), amount.Glance(market), quote, base)
	}
}

// portalFee catches the Portal's minimum fee, which can swallow a small conversion.
func (g *grader) portalFee(e action.Effects) {
	if e.Route == nil || len(e.Spends) == 0 {
		return
	}
	comparison, err := g.Prices.Compare(e.Spends[0].Asset, e.Spends[0].Amount, manifest.COTI(), e.Fee)
	if err != nil {
		g.add(owner.Warning, "The Portal's fee could not be set beside the amount: %s.", fault.From(err).Message)
		return
	}
	if share := new(big.Rat).Quo(comparison.Rate, comparison.Reference.Value); reaches(share, warningPrice) {
		g.add(owner.Warning, "The Portal's fee is up to %s of what you convert.", amount.Percent(share))
	}
}

func (g *grader) counterparty(e action.Effects) {
	switch {
	case e.Counterparty == (common.Address{}):
	case g.Known == nil:
		g.add(owner.Warning, "Whether you have dealt with %s before could not be checked.", e.Counterparty.Hex())
	case !g.Known(e.Counterparty):
		address := e.Counterparty.Hex()
		g.add(owner.Warning, "This is your first dealing with %s…%s.", address[:6], address[len(address)-4:])
	}
}

// share compares all that the plan spends of an asset with the balance.
func (g *grader) share(asset *manifest.Asset, spends []action.Leg) {
	total, known := new(big.Int), true
	for _, leg := range spends {
		switch {
		case !leg.Asset.Is(asset):
		case leg.Amount == nil:
			known = false
		default:
			total.Add(total, leg.Amount)
		}
	}
	i := slices.IndexFunc(g.Balances, func(balance owner.Balance) bool { return balance.Asset.Is(asset) })
	switch {
	case known && total.Sign() == 0:
	case !known || i < 0 || g.Balances[i].Amount == nil:
		g.add(owner.Warning, "What share of your %s this spends could not be checked.", asset)
	case total.Cmp(g.Balances[i].Amount) >= 0:
		g.add(owner.Warning, "This spends all of your %s.", asset)
	default:
		if share := new(big.Rat).SetFrac(total, g.Balances[i].Amount); reaches(share, largeShare) {
			g.add(owner.Warning, "This spends %s of your %s.", amount.Percent(share), asset)
		}
	}
}
