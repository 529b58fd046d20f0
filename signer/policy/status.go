package policy

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/store"
)

// nearEndPermille is how much of a budget is used when the owner is told.
const nearEndPermille = 900

// Status returns an agent's policies with the headroom of every limit. paused is the global pause.
func Status(tx *store.Tx, agent string, now time.Time, paused bool) (proposal.Status, error) {
	status := proposal.Status{GlobalPaused: paused}
	all, err := listOwn(tx, agent, now)
	if err != nil {
		return status, err
	}
	for _, p := range all {
		u, err := usageWithOrders(tx, p.ID, now)
		if err != nil {
			return status, err
		}
		if paused && p.State == Active {
			p.State = Paused
		}
		status.Policies = append(status.Policies, p.entry(u))
		status.Reservations += u.Reservations
	}
	return status, nil
}

// usageWithOrders counts the recorded orders as open, for display.
func usageWithOrders(tx *store.Tx, policyID string, now time.Time) (usage, error) {
	own, err := Orders(tx, policyID)
	u, usageErr := loadUsage(tx, policyID, now)
	u.Opening += len(own)
	return u, cmp.Or(err, usageErr)
}

func (p Policy) entry(u usage) proposal.Entry {
	t := p.Terms
	entry := proposal.Entry{Policy: p.View()}
	entry.Policy.Maximums = nil
	remaining := amounts{}
	for _, l := range t.shownLimits() {
		remaining[l] = left(t.Limits[l], u.shown(l))
		if unit := l.unit(); !p.Ended() {
			entry.Headroom = append(entry.Headroom, proposal.Headroom{Limit: string(l.measure), Unit: unit.symbol, Max: unit.format(t.Limits[l]), Left: unit.format(remaining[l])})
		}
	}
	if !t.Private && !p.Ended() && slices.ContainsFunc(t.Scope.Assets, (*manifest.Asset).IsPrivate) {
		entry.Note = "A private amount counts here as the whole perActionSpend, whatever it was."
	}
	if !t.Full {
		entry.Remaining = t.remaining(remaining)
	}
	return entry
}

func (t Terms) remaining(left amounts) *proposal.Remaining {
	text := func(m measure) *string {
		if value := left[m.limit()]; value != nil {
			return new(value.String())
		}
		return nil
	}
	r := &proposal.Remaining{NativeValue: text(nativeValueCumulative), NetworkFee: text(networkFeeCumulative), Actions: count(left[actions.limit()]), Messages: t.Scope.Messages}
	r.SpendByAsset = t.byAsset(func(asset *manifest.Asset) *big.Int {
		return amount.Min(left[cumulativeSpend.of(asset)], left[dailySpend.of(asset)])
	})
	return r
}

func count(value *big.Int) *int64 {
	if value == nil {
		return nil
	}
	return new(value.Int64())
}

// byAsset lists the amounts that are not nil, sorted by asset id.
func (t Terms) byAsset(value func(*manifest.Asset) *big.Int) []proposal.Amount {
	var list []proposal.Amount
	for _, asset := range t.Scope.Assets {
		if units := value(asset); units != nil {
			list = append(list, proposal.Amount{Asset: asset.ID(), Amount: units.String()})
		}
	}
	slices.SortFunc(list, func(a, b proposal.Amount) int { return cmp.Compare(a.Asset, b.Asset) })
	return list
}

// View returns the policy as its agent reads it.
func (p Policy) View() proposal.Policy {
	t := p.Terms
	reasons := map[State]string{Paused: "global-pause", Revoked: "local-revocation", Expired: "time-expired"}
	view := proposal.Policy{
		Version: proposal.Version, Wallet: manifest.Hex(t.Wallet), ChainID: t.ChainID, ManifestHash: t.ManifestHash.Hex(),
		StartsAt: timefmt.Format(t.StartsAt), ExpiresAt: timefmt.Format(t.ExpiresAt), Private: t.Private,
		Preset: t.Preset, AnyPublicMaker: t.Scope.AnyPublicMaker, Maximums: map[string]string{},
		ID: p.ID, ActivatedAt: timefmt.Format(p.ActivatedAt), TermsDigest: t.Digest().Hex(),
		Lifecycle: proposal.Lifecycle{State: string(p.State), ChangedAt: timefmt.Format(p.ChangedAt), Reason: reasons[p.State]},
	}
	for l, maximum := range t.Limits {
		view.Maximums[l.String()] = l.unit().format(maximum)
	}
	if t.Full {
		view.Mode, view.Surface, view.Counterparties = "full", true, mapped(t.Scope.Counterparties, manifest.Hex)
	} else {
		view.Mode, view.Scope, view.Limits = "bounded", t.Scope.view(), t.limitsView()
	}
	return view
}

func (s Scope) view() *proposal.Scope {
	view := &proposal.Scope{
		Actions:        mapped(s.Actions, func(kind action.Kind) string { return string(kind) }),
		Assets:         mapped(s.Assets, (*manifest.Asset).ID),
		Pairs:          mapped(s.Pairs, func(p Pair) proposal.Pair { return proposal.Pair{Sell: p.Sell.ID(), Buy: p.Buy.ID()} }),
		OrderTypes:     mapped(s.OrderTypes, func(kind order.Type) string { return string(kind) }),
		Counterparties: s.Counterparties,
		Routes:         mapped(s.Routes, func(r action.Route) proposal.Route { return proposal.Route(r) }),
		Messaging:      s.Messaging,
	}
	slices.Sort(view.Actions)
	slices.Sort(view.Assets)
	slices.Sort(view.OrderTypes)
	slices.SortFunc(view.Pairs, func(a, b proposal.Pair) int { return cmp.Compare(a.Sell+a.Buy, b.Sell+b.Buy) })
	return view
}

func (t Terms) limitsView() *proposal.Limits {
	text := func(m measure) string {
		if maximum := t.Limits[m.limit()]; maximum != nil {
			return maximum.String()
		}
		return ""
	}
	return &proposal.Limits{
		PerActionSpend:        t.byAsset(func(asset *manifest.Asset) *big.Int { return t.Limits[perActionSpend.of(asset)] }),
		CumulativeSpend:       t.byAsset(func(asset *manifest.Asset) *big.Int { return t.Limits[cumulativeSpend.of(asset)] }),
		NativeValuePerAction:  text(nativeValuePerAction),
		NativeValueCumulative: text(nativeValueCumulative),
		NetworkFeePerAction:   text(networkFeePerAction),
		NetworkFeeCumulative:  text(networkFeeCumulative),
		Actions:               count(t.Limits[actions.limit()]),
		Messages:              t.Scope.Messages,
		Bands:                 mapped(t.Bands, Band.view),
	}
}

func (b Band) view() proposal.Band {
	atomic := func(rate *big.Rat) (numerator, denominator string) {
		ratio := new(big.Rat).Quo(rate, b.Pair.scale())
		return ratio.Num().String(), ratio.Denom().String()
	}
	view := proposal.Band{Sell: b.Pair.Sell.ID(), Buy: b.Pair.Buy.ID()}
	view.MinNumerator, view.MinDenominator = atomic(b.Min)
	if b.Max != nil {
		view.MaxNumerator, view.MaxDenominator = atomic(b.Max)
	}
	return view
}

// Panel returns the policies that have not ended, with their true totals, for the owner alone.
func Panel(tx *store.Tx, now time.Time, paused bool) ([]owner.Policy, error) {
	current, err := Current(tx, now)
	if err != nil {
		return nil, err
	}
	var shown []owner.Policy
	for _, p := range current {
		u, err := usageWithOrders(tx, p.ID, now)
		if err != nil {
			return nil, err
		}
		shown = append(shown, owner.Policy{
			ID: p.ID, Agent: owner.AgentName(p.Terms.Agent), Summary: p.Terms.Summary(),
			Paused: paused || p.State == Paused, ExpiresAt: p.Terms.ExpiresAt, Budgets: p.budgets(u),
		})
	}
	return shown, nil
}

func (p Policy) budgets(u usage) []owner.Budget {
	var budgets []owner.Budget
	for _, l := range p.Terms.shownLimits() {
		if l.rule().period == eachAction || l.measure == actionsPerMinute {
			continue
		}
		used, maximum := u.exact(l), p.Terms.Limits[l]
		whole := amount.Whole(used, l.unit().decimals)
		text := amount.Glance(whole)
		if l.unit() == inUSD {
			text = amount.Group(amount.Decimal(whole, 2))
		}
		text += " of " + l.unit().glance(maximum)
		budgets = append(budgets, owner.Budget{Label: l.title(), Text: text, UsedPermille: permille(used, maximum)})
	}
	return budgets
}

func (l limit) title() string {
	if l.symbol == "" {
		return l.rule().label
	}
	return l.rule().label + ", " + l.symbol
}

func permille(used, maximum *big.Int) int {
	if used.Cmp(maximum) >= 0 {
		return 1000
	}
	return int(amount.MulDivFloor(used, big.NewInt(1000), maximum).Int64())
}

// NearEnd names the budgets of a policy that are at least 90% used. The names carry no
// amount, and the choice depends on no hidden one, so they are fit for a notification.
func NearEnd(tx *store.Tx, p Policy, now time.Time) ([]string, error) {
	u, err := loadUsage(tx, p.ID, now)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, l := range p.Terms.shownLimits() {
		period, used := l.rule().period, u.shown(l)
		if (period == lifetime || period == anyDay) && used.Sign() > 0 && permille(used, p.Terms.Limits[l]) >= nearEndPermille {
			names = append(names, l.title())
		}
	}
	return names, nil
}
