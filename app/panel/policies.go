package panel

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"chainwhisper/app/look"
	"chainwhisper/signer/owner"
)

func (p *Panel) policies() *screen {
	create := look.NewButton("New policy", p.to(p.newPolicy)).With(theme.ContentAddIcon())
	halt, list := look.NewLive(p.haltBanner), look.NewLive(p.policyCards)
	s := p.tabScreen(policiesTab, look.Parts(create), halt.Box, list.Box)
	s.update = func() {
		halt.Set(p.haltView())
		list.Set(p.state.Policies)
	}
	return s
}

func (p *Panel) policyCards(policies []owner.Policy) []fyne.CanvasObject {
	if len(policies) == 0 {
		return look.Parts(empty("You approve each action", "A policy lets one agent trade without asking, within limits and for a time that you set."))
	}
	var cards []fyne.CanvasObject
	for _, policy := range policies {
		parts := look.Parts(p.policyLine(policy))
		for _, budget := range policy.Budgets {
			parts = append(parts, budgetBar(budget))
		}
		cards = append(cards, look.Card(parts...))
	}
	return cards
}

func (p *Panel) policyLine(policy owner.Policy) fyne.CanvasObject {
	status := look.Badge("Active", look.Good)
	if policy.Paused {
		status = look.Badge("Paused", look.Caution)
	}
	revoke := p.action("Revoke", func(_ context.Context, c owner.Controls) error { return c.Revoke(policy.ID) })
	return line(policy.Summary, "For agent "+agentName(policy.Agent)+", until "+moment(policy.ExpiresAt), status, revoke)
}

func budgetBar(budget owner.Budget) fyne.CanvasObject {
	tone := look.Accent
	switch {
	case budget.UsedPermille >= 1000:
		tone = look.Bad
	case budget.UsedPermille >= 800:
		tone = look.Amber
	}
	return look.Column(4, look.Columns(12, look.Fill(look.Quiet(budget.Label).Sized(13)), look.Fill(look.Body(budget.Text).Sized(13).Right())),
		look.Bar(budget.UsedPermille, tone))
}
