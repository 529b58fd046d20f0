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
	"chainwhisper/runtime/order"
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
		if g.RepeatOf != "" {
			g.Add(owner.Warning, "This is likely a repeat: operation %s has the same terms, and had not ended when this one was planned.", g.RepeatOf)
		}
		if e.OnTrust() {
			g.Add(owner.Danger, "The chain does not guarantee what you receive. The maker can take your payment and return almost nothing.")
		}
		g.prices(e)
		g.portalFee(e)
		g.counterparty(e)
		spends = action.Sum(spends, e.Spends)
	}
	for _, leg := range spends {
		g.share(leg)
	}
	slices.SortStableFunc(g.Findings, func(a, b owner.Finding) int { return int(b.Grade - a.Grade) })
	return g.Findings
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
	Findings
}

// Findings gathers the findings of one review.
type Findings []owner.Finding

// Add notes a finding once, however many parts of a batch raise it. A routine one is no finding.
func (f *Findings) Add(grade owner.Grade, format string, args ...any) {
	finding := owner.Finding{Grade: grade, Text: fmt.Sprintf(format, args...)}
	if grade > owner.Routine && !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

func (g *grader) prices(e action.Effects) {
	if e.Crossed {
		g.Add(owner.Danger, "The order buys above the price at which it sells, so anyone can drain it by trading back and forth.")
	}
	if len(e.Trades) == 0 && len(e.Spends) > 0 && e.Route == nil {
		g.Add(owner.Warning, "The price could not be checked: it is not known before signing.")
	}
	for _, t := range e.Trades {
		reference, shortfall, err := g.Prices.Compare(t.Rate())
		if err != nil {
			g.Add(owner.Warning, "The price could not be checked: %s.", fault.From(err).Message)
			continue
		}
		rate := t.Rate().Usual()
		if !rate.Known() { // A gift has a price only one way up.
			rate = t.Rate()
		}
		market := order.RateAt(t.Sell.Asset, t.Buy.Asset, reference.Value).Per(rate.Base)
		g.Add(PriceGrade(shortfall), "Selling %s for %s at this price is %s worse than the market: %s instead of %s %s.",
			t.Sell.Asset, t.Buy.Asset, amount.Percent(shortfall), rate.Glance(), market.Glance(), rate.Unit())
	}
}

// portalFee catches the Portal's minimum fee, which can swallow a small conversion.
func (g *grader) portalFee(e action.Effects) {
	if e.Route == nil || len(e.Spends) == 0 {
		return
	}
	fee := order.NewRate(e.Spends[0].Asset, e.Spends[0].Amount, manifest.COTI(), e.Fee)
	reference, _, err := g.Prices.Compare(fee)
	if err != nil {
		g.Add(owner.Warning, "The Portal's fee could not be set beside the amount: %s.", fault.From(err).Message)
		return
	}
	if share := new(big.Rat).Quo(fee.Value(), reference.Value); reaches(share, warningPrice) {
		g.Add(owner.Warning, "The Portal's fee is up to %s of what you convert.", amount.Percent(share))
	}
}

func (g *grader) counterparty(e action.Effects) {
	switch {
	case e.Counterparty == (common.Address{}):
	case g.Known == nil:
		g.Add(owner.Warning, "Whether you have dealt with %s before could not be checked.", e.Counterparty.Hex())
	case !g.Known(e.Counterparty):
		address := e.Counterparty.Hex()
		g.Add(owner.Warning, "This is your first dealing with %s…%s.", address[:6], address[len(address)-4:])
	}
}

// share compares all that the plan spends of an asset with the balance.
func (g *grader) share(spent action.Leg) {
	asset, total := spent.Asset, spent.Amount
	i := slices.IndexFunc(g.Balances, func(balance owner.Balance) bool { return balance.Asset.Is(asset) })
	switch {
	case total != nil && total.Sign() == 0:
	case total == nil || i < 0 || g.Balances[i].Amount == nil:
		g.Add(owner.Warning, "What share of your %s this spends could not be checked.", asset)
	case total.Cmp(g.Balances[i].Amount) >= 0:
		g.Add(owner.Warning, "This spends all of your %s.", asset)
	default:
		if share := new(big.Rat).SetFrac(total, g.Balances[i].Amount); reaches(share, largeShare) {
			g.Add(owner.Warning, "This spends %s of your %s.", amount.Percent(share), asset)
		}
	}
}
