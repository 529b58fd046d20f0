package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/ui"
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
	var cards []fyne.CanvasObject
	for _, policy := range policies {
		parts := ui.Parts(p.policyLine(policy))
		for _, budget := range policy.Budgets {
			parts = append(parts, budgetBar(budget))
		}
		cards = append(cards, ui.Card(parts...))
	}
	return cards
}

func (p *Panel) policyLine(policy owner.Policy) fyne.CanvasObject {
	status := ui.Badge("Active", ui.Good)
	if policy.Paused {
		status = ui.Badge("Paused", ui.Caution)
	}
	revoke := p.action("Revoke", func(_ context.Context, c owner.Controls) error { return c.Revoke(policy.ID) })
	return line(policy.Summary, "For agent "+agentName(policy.Agent)+", until "+moment(policy.ExpiresAt), status, revoke)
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
