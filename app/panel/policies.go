package panel

import (
	"context"
	"errors"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app/ui"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
)

func (p *Panel) policies() *screen {
	create := ui.NewButton("New policy", p.to(p.newPolicy)).With(theme.ContentAddIcon())
	halt, list := ui.NewLive(p.haltBanner), ui.NewLive(p.policyCards)
	s := p.tabScreen(policiesTab, ui.Parts(create), halt.Box, list.Box)
	s.update = func() {
		halt.Set(p.haltView())
		list.Set(p.state.Policies)
	}
	return s
}

func (p *Panel) policyCards(policies []owner.Policy) []fyne.CanvasObject {
	if len(policies) == 0 {
		return ui.Parts(empty("You approve each action", "A policy lets one agent trade without asking, within limits and for a time that you set."))
	}
	return ui.Each(policies, func(policy owner.Policy) fyne.CanvasObject {
		return ui.Card(append(ui.Parts(p.policyLine(policy)), ui.Each(policy.Budgets, budgetBar)...)...)
	})
}

func (p *Panel) policyLine(policy owner.Policy) fyne.CanvasObject {
	status := ui.Badge("Active", ui.Good)
	if policy.Paused {
		status = ui.Badge("Paused", ui.Caution)
	}
	revoke := p.action("Revoke", func(_ context.Context, c owner.Controls) error { return c.Revoke(policy.ID) })
	return line(policy.Summary, "For agent "+agentName(policy.Agent)+", until "+shortTime(policy.ExpiresAt), status, revoke)
}

func budgetBar(budget owner.Budget) fyne.CanvasObject {
	tone := ui.Accent
	switch {
	case budget.UsedPermille >= 1000:
		tone = ui.Bad
	case budget.UsedPermille >= 800:
		tone = ui.Amber
	}
	return ui.Column(4, ui.Columns(12, ui.Fill(ui.Quiet(budget.Label).Sized(13)), ui.Fill(ui.Body(budget.Text).Sized(13).Right())),
		ui.Bar(budget.UsedPermille, tone))
}

var presets = map[string]struct{ name, text string }{
	"Conservative": {"conservative", "Small trades at close to the market price, and an early stop on a losing day."},
	"Standard":     {"standard", "Room for everyday trading, with most of the wallet out of reach."},
	"Pro":          {"pro", "Large, frequent trades and wide prices. The whole balance can turn over in a day."},
}

var durations = map[string]time.Duration{"1 hour": time.Hour, "8 hours": 8 * time.Hour, "1 day": 24 * time.Hour, "7 days": 7 * 24 * time.Hour}

// newPolicy picks a policy's starting values. Its limits are read and edited in the review.
func (p *Panel) newPolicy() *screen {
	const lead = "Next you see every limit as an amount, with the worst case, and can change them before you approve."
	var agents, labels []string
	for _, agent := range p.state.Agents {
		if agent.Allowed {
			agents, labels = append(agents, agent.Name), append(labels, owner.AgentName(agent.Name))
		}
	}
	if agents == nil {
		s := p.newStep("New policy", "A policy belongs to one agent, and you have not allowed any yet.", "Connect an agent").backTo(p.to(p.policies))
		s.next.OnTapped = func() { p.open(p.connect(p.to(p.policies))) }
		return &s.screen
	}
	agent := widget.NewSelect(labels, nil)
	agent.SetSelectedIndex(0)
	preset, duration := presets["Standard"], durations["8 hours"]
	about := ui.Quiet(preset.text).Sized(13)
	presetRow := ui.Segments([]string{"Conservative", "Standard", "Pro"}, "Standard", func(label string) {
		preset = presets[label]
		about.Set(preset.text, ui.Muted)
	})
	durationRow := ui.Segments([]string{"1 hour", "8 hours", "1 day", "7 days"}, "8 hours", func(label string) { duration = durations[label] })
	pairs := newPairPicker()
	s := p.newStep("New policy", lead, "Review the policy…", ui.Card(ui.Column(14,
		ui.Labelled("Agent", ui.Outlined(agent)), ui.Labelled("Start from", ui.Column(5, presetRow, about)),
		ui.Labelled("Pairs that it may trade", pairs.root), ui.Labelled("Lasts", durationRow)))).backTo(p.to(p.policies))
	s.focus = agent
	s.next.OnTapped = func() {
		chosen, err := pairs.value()
		if err != nil {
			s.refuse(err)
			return
		}
		draft := owner.PolicyDraft{Agent: agents[agent.SelectedIndex()], Preset: preset.name, Pairs: chosen, Duration: duration}
		s.submit("Answer in the review window…", func(ctx context.Context, c owner.Controls) error { return c.CreatePolicy(ctx, draft) }, p.to(p.policies))
	}
	return &s.screen
}

// pairPicker is a list of pairs, each chosen from the assets that can be traded.
type pairPicker struct {
	root, rows *fyne.Container
	symbols    []string
	pairs      []*[2]*widget.Select
}

func newPairPicker() *pairPicker {
	k := &pairPicker{rows: ui.Column(6)}
	for _, asset := range manifest.Assets() {
		if asset.Tradable() {
			k.symbols = append(k.symbols, asset.Symbol)
		}
	}
	k.add("COTI")
	k.root = ui.Column(6, k.rows, ui.Row(0, ui.NewButton("Add a pair", func() { k.add("") }).Flat().With(theme.ContentAddIcon())))
	return k
}

func (k *pairPicker) add(base string) {
	pair := &[2]*widget.Select{widget.NewSelect(k.symbols, nil), widget.NewSelect(k.symbols, nil)}
	pair[0].PlaceHolder, pair[0].Selected, pair[1].Selected = "Choose an asset", base, "USDC.e"
	row := ui.Row(8, ui.Fill(ui.Outlined(pair[0])), ui.Quiet("and").OneLine(), ui.Fill(ui.Outlined(pair[1])))
	remove := ui.NewButton("", func() {
		k.pairs = slices.DeleteFunc(k.pairs, func(other *[2]*widget.Select) bool { return other == pair })
		k.rows.Remove(row)
	})
	row.Add(remove.Flat().With(theme.DeleteIcon()))
	k.pairs = append(k.pairs, pair)
	k.rows.Add(row)
}

func (k *pairPicker) value() ([]string, error) {
	var names []string
	for _, pair := range k.pairs {
		base, quote := pair[0].Selected, pair[1].Selected
		if base == "" || base == quote {
			return nil, errors.New("each pair needs two different assets")
		}
		if !slices.Contains(names, base+"/"+quote) && !slices.Contains(names, quote+"/"+base) {
			names = append(names, base+"/"+quote)
		}
	}
	if names == nil {
		return nil, errors.New("add at least one pair")
	}
	return names, nil
}
