package policy

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/review"
)

const timeLayout = "Mon 2 Jan 2006 15:04 MST"

// Content words the draft for the owner.
func (d Draft) Content() owner.Content {
	t, m := d.terms, market{d.context.Prices, d.context.Now}
	c := owner.Content{
		Title:    "Let an agent trade without asking you",
		Findings: append(t.findings(m), d.largeShares()...),
		Sections: []owner.Section{
			{Heading: t.Summary(), Main: t.headline(m), Rows: t.scopeRows()},
			{Heading: "Limits", Rows: t.limitRows()},
		},
		Notes:     t.notes(),
		Technical: t.technical(),
		Fields:    d.fields(),
		Button:    "Activate policy",
		Guarded:   true,
	}
	if rows := t.priceRows(m); len(rows) > 0 {
		c.Sections = slices.Insert(c.Sections, 1, owner.Section{Heading: "Prices", Rows: rows})
	}
	if t.Full {
		c.Title, c.Button = "Give an agent full autonomy", "Activate full autonomy"
		c.Acknowledgements = []string{
			"This is a dedicated wallet, holding only what I can afford to lose.",
			"For up to 24 hours the agent may trade and bridge every verified asset in it without asking me.",
		}
	}
	return c
}

// assets returns those that the policy may spend.
func (t Terms) assets() []*manifest.Asset {
	if t.Full {
		return manifest.Assets()
	}
	return t.Scope.Assets
}

func (t Terms) headline(m market) []owner.Row {
	now := m.now
	when := fmt.Sprintf("%s (%s)", t.ExpiresAt.In(now.Location()).Format(timeLayout), spanText(t.ExpiresAt.Sub(t.StartsAt)))
	rows := []owner.Row{{Label: "Agent", Value: owner.AgentName(t.Agent)}}
	if t.StartsAt.After(now) {
		rows = append(rows, owner.Row{Label: "Starts", Value: t.StartsAt.In(now.Location()).Format(timeLayout)})
	}
	rows = append(rows, owner.Row{Label: "Ends", Value: when}, owner.Row{Label: "Most it can spend", Value: t.mostSpent()})
	return append(rows, owner.Row{Label: "Worst case", Value: t.worstCase(m)})
}

func spanText(span time.Duration) string {
	minutes := (span + time.Minute - 1).Truncate(time.Minute)
	switch {
	case minutes > day && minutes%day == 0:
		return owner.Count(minutes/day, "day")
	case minutes < time.Hour:
		return owner.Count(minutes/time.Minute, "minute")
	case minutes%time.Hour == 0:
		return owner.Count(minutes/time.Hour, "hour")
	}
	return owner.Count(minutes/time.Hour, "hour") + " " + owner.Count(minutes%time.Hour/time.Minute, "minute")
}

func (t Terms) scopeRows() []owner.Row {
	s := t.Scope
	parties := mapped(s.Counterparties, common.Address.Hex)
	if t.Full {
		return []owner.Row{
			{Label: "May", Value: "Make, fill, change and cancel orders in every verified asset, and use the Privacy Portal"},
			{Label: "Trades with", Value: strings.Join(slices.Insert(parties, 0, "Anyone"), "; trusts ")},
		}
	}
	if s.AnyPublicMaker {
		parties = append(parties, "any maker of a public order")
	}
	if s.lists(action.Creates) {
		parties = append(parties, "whoever fills its orders")
	}
	rows := []owner.Row{
		{Label: "May", Value: owner.Capitalised(join(s.Actions, action.Kind.Permission))},
		{Label: "Trades with", Value: owner.Capitalised(cmp.Or(strings.Join(parties, ", "), "nobody"))},
	}
	if len(s.OrderTypes) > 0 && len(s.OrderTypes) < len(order.Types) {
		rows = append(rows, owner.Row{Label: "Order types", Value: join(s.OrderTypes, func(kind order.Type) string { return strings.ReplaceAll(string(kind), ".", " ") })})
	}
	if len(s.Routes) > 0 {
		rows = append(rows, owner.Row{Label: "Privacy Portal", Value: join(s.Routes, func(route action.Route) string {
			return route.Pair + " " + strings.ReplaceAll(route.Direction, "-", " ")
		})})
	}
	return rows
}

func (t Terms) limitRows() []owner.Row {
	return mapped(t.shownLimits(), func(l limit) owner.Row {
		return owner.Row{Label: l.rule().label, Value: l.unit().glance(t.Limits[l]), Exact: l.unit().exact(t.Limits[l])}
	})
}

// priceRows gives each direction's worst price beside the market's.
func (t Terms) priceRows(m market) []owner.Row {
	return mapped(t.Scope.Pairs, func(pair Pair) owner.Row {
		label, worst, best := "Sell "+pair.String(), "at least ", "at most "
		if t.Scope.isBuying(pair) {
			label, worst, best = "Buy "+pair.Buy.Symbol+" with "+pair.Sell.Symbol, best, worst
		}
		glance := func(value *big.Rat) string {
			rate := t.quoted(pair, value)
			return rate.Glance() + " " + rate.Unit()
		}
		band, _ := t.band(pair)
		var bounds []string
		if t.hasFloor(pair) {
			bounds = append(bounds, worst+glance(band.Min))
		}
		if band.Max != nil {
			bounds = append(bounds, best+glance(band.Max))
		}
		if bound := t.Limits[worstPrice.limit()]; bound != nil {
			bounds = append(bounds, "never over "+inPercent.glance(bound)+" worse than the market")
		}
		beside := "There is no market price now"
		if reference, ok := m.reference(pair); ok {
			beside = "The market is " + glance(reference)
		}
		return owner.Row{Label: label, Value: owner.Capitalised(strings.Join(bounds, ", ")) + ". " + beside + "."}
	})
}

func (t Terms) findings(m market) (findings review.Findings) {
	if t.Full {
		findings.Add(owner.Danger, "Full autonomy has no budget: the agent can trade everything in this wallet.")
	}
	for _, pair := range t.Scope.Pairs {
		reference, priced := m.reference(pair)
		switch {
		case !priced && t.hasFloor(pair):
			findings.Add(owner.Warning, "There is no market price to set beside the band for selling %s. Check it yourself.", pair)
		case !priced:
			findings.Add(owner.Warning, "There is no market price and no band for selling %s, so it is denied until there is one.", pair)
		case t.hasFloor(pair):
			band, _ := t.band(pair)
			shortfall := pair.at(band.Min).Shortfall(reference)
			if bound := t.Limits[worstPrice.limit()]; bound == nil {
				findings.Add(review.PriceGrade(shortfall), "The band lets the agent sell %s %s worse than the market.", pair, amount.Percent(shortfall))
			} else if band.Min.Cmp(lowestRate(reference, bound)) < 0 {
				findings.Add(review.PriceGrade(shortfall), "While the price feeds are down or disagree, only the band holds: it lets the agent sell %s %s worse than today's market.", pair, amount.Percent(shortfall))
			}
		}
	}
	if bound := t.Limits[worstPrice.limit()]; bound != nil && bound.Int64() > defaultWorstPrice {
		findings.Add(owner.Danger, "A trade may be up to %s worse than the market.", inPercent.glance(bound))
	}
	if t.Loosened {
		findings.Add(owner.Warning, "The agent asks for more than the %s preset allows. Read each limit.", owner.Capitalised(t.Preset))
	}
	if len(t.Scope.Counterparties) > 0 {
		findings.Add(owner.Warning, "The named addresses are trusted: with private terms, one of them can take a payment and return almost nothing.")
	}
	if stop := t.Limits[dailyLoss.limit()]; stop != nil && stop.Sign() == 0 {
		findings.Add(owner.Warning, "The daily stop is 0 USD, so the agent can only cancel or pause orders. Raise it to let it trade.")
	}
	for _, asset := range t.Scope.Assets {
		if t.Preset != "" && t.spendable(asset).Sign() == 0 {
			findings.Add(owner.Warning, "The agent can spend no %s, not even what it buys. A preset counts what the wallet holds now, and private balances only with the private-amounts consent.", asset)
		}
	}
	return findings
}

func (t Terms) consentNote() string {
	if t.Private {
		return "Private amounts: the agent may choose them itself, and it may read this wallet's decrypted balances, hidden inventory and private fills within this policy. Its provider may see them too."
	}
	return "Private amounts stay hidden from the agent: it can neither choose them nor read them."
}

func (t Terms) notes() []string {
	notes := []string{t.consentNote()}
	if t.Full || t.Scope.lists(action.Edits|action.Manages) {
		notes = append(notes, "It can cancel or pause any order of this wallet, your own too. If it reprices, resumes or extends one, what that order holds counts as spending.")
	}
	return append(notes,
		"Its one-off orders expire with this policy at the latest. Its recurring orders are paused for you just before the policy ends, and at a daily stop; for that the app must be running and unlocked, and autonomy not paused.",
		"Cancelling, pausing and withdrawing from orders pass even when the limits are used up, at the cost of network fees. No limit covers a fall in the price of what the wallet holds.",
		"Still forbidden: transfers, unverified tokens, other contracts, sending messages, changing the wallet, and raising or renewing this policy. You can pause or revoke it from the tray at any time.",
	)
}

func (t Terms) technical() []owner.Row {
	rows := []owner.Row{
		{Label: "Wallet", Value: t.Wallet.Hex()},
		{Label: "Chain id", Value: strconv.FormatUint(t.ChainID, 10)},
		{Label: "Manifest", Value: t.ManifestHash.Hex()},
		{Label: "Starts", Value: timefmt.Format(t.StartsAt)},
		{Label: "Ends", Value: timefmt.Format(t.ExpiresAt)},
		{Label: "Terms digest", Value: t.Digest().Hex()},
	}
	for _, l := range t.shownLimits() {
		if l.symbol != "" || l.unit() == inCOTI {
			rows = append(rows, owner.Row{Label: l.String(), Value: t.Limits[l].String() + " atomic units"})
		}
	}
	return rows
}

func (t Terms) days() *big.Int {
	return big.NewInt(int64((t.ExpiresAt.Sub(t.StartsAt) + day - 1) / day))
}

// spendable returns the most of an asset that the policy can spend in its life, or nil for no limit.
func (t Terms) spendable(asset *manifest.Asset) *big.Int {
	most := t.Limits[cumulativeSpend.of(asset)]
	if daily := t.Limits[dailySpend.of(asset)]; daily != nil {
		most = amount.Min(most, new(big.Int).Mul(daily, t.days()))
	}
	if single := t.Limits[perActionSpend.of(asset)]; single != nil && single.Sign() == 0 {
		return single
	}
	return most
}

func (t Terms) mostSpent() string {
	if t.Full {
		return "Everything in the wallet, any number of times"
	}
	return join(t.Scope.Assets, func(asset *manifest.Asset) string { return asset.Glance(t.spendable(asset)) })
}

func (t Terms) worstCase(m market) string {
	stop := t.Limits[dailyLoss.limit()]
	switch {
	case stop == nil && t.Full:
		return "It loses up to " + inPercent.glance(t.Limits[worstPrice.limit()]) + " on each trade, and every fee, again and again, until the wallet is empty"
	case stop == nil:
		return t.worstCaseWithoutStop(m)
	}
	text := fmt.Sprintf("It loses %s against the market price, fees included, and then stops", inUSD.glance(stop))
	if t.days().Int64() > 1 {
		all := new(big.Int).Mul(stop, t.days())
		text = fmt.Sprintf("It loses %s a day against the market price, fees included: %s in all", inUSD.glance(stop), inUSD.glance(all))
	}
	if t.Full || t.Scope.lists(action.Makes|action.Manages) {
		text += ". If the market jumps, its open orders can lose more, up to what it can spend"
	}
	return text
}

// worstCaseWithoutStop values every budget sold at its worst price.
func (t Terms) worstCaseWithoutStop(m market) string {
	const fees = ", and pays the fees. There is no daily stop"
	switch {
	case len(t.Scope.Counterparties) > 0:
		return "It loses all that it can spend to a named address" + fees
	case len(t.Scope.Routes) > 0:
		return "It loses nearly all that it can spend to Privacy Portal fees, in many small conversions. There is no daily stop"
	}
	recurring := t.Scope.lists(action.Recurs)
	loss, priced := m.loss(mapped(t.Scope.Pairs, func(pair Pair) action.Trade {
		size := action.Leg{Asset: pair.Sell, Amount: t.spendable(pair.Sell)}
		return t.atWorstRate(m, action.Trade{Sell: size, Buy: action.Leg{Asset: pair.Buy}, Exposure: size, Standing: recurring}, false)
	}))
	unpriced := slices.ContainsFunc(t.Scope.Pairs, func(pair Pair) bool {
		_, known := m.reference(pair)
		return !known
	})
	if !priced || unpriced {
		return "It trades all that it can spend at the worst prices below" + fees
	}
	return fmt.Sprintf("It trades all that it can spend at the worst prices below, which loses up to %s at today's market%s", inUSD.glance(loss), fees)
}

// largeShares words each budget that is half or more of what the wallet holds.
func (d Draft) largeShares() (findings review.Findings) {
	for _, balance := range d.context.Holdings {
		if !d.terms.Scope.hasAsset(balance.Asset) || balance.Amount == nil || balance.Amount.Sign() == 0 {
			continue
		}
		switch most := d.terms.spendable(balance.Asset); {
		case most.Cmp(balance.Amount) >= 0:
			findings.Add(owner.Warning, "The agent can spend all of your %s.", balance.Asset)
		case new(big.Int).Lsh(most, 1).Cmp(balance.Amount) >= 0:
			findings.Add(owner.Warning, "The agent can spend %s of your %s.", amount.Percent(new(big.Rat).SetFrac(most, balance.Amount)), balance.Asset)
		}
	}
	return findings
}
