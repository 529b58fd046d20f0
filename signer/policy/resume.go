package policy

import (
	"slices"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/store"
)

// Resumption is every policy that has not ended, as the owner is shown them.
type Resumption struct {
	Policies []Policy
	// Content is the review.
	Content owner.Content
}

// PrepareResume words the question whether to resume. now is in the owner's time zone, and prices may be nil.
func PrepareResume(tx *store.Tx, now time.Time, prices *price.Snapshot) (Resumption, error) {
	current, err := Current(tx, now)
	if err != nil {
		return Resumption{}, err
	}
	content := owner.Content{Title: "Resume autonomy", Button: "Resume", Guarded: true, Notes: []string{
		"Agents will sign again without asking you, within what is left of these policies.",
	}}
	if len(current) == 0 {
		content.Notes = []string{"There is no policy now. Those that you approve later will start active."}
	}
	for _, p := range current {
		section, err := p.section(tx, market{prices, now})
		if err != nil {
			return Resumption{}, err
		}
		if p.Terms.Full {
			content.Findings = append(content.Findings, p.Terms.findings(market{prices, now})...)
		}
		content.Sections = append(content.Sections, section)
		content.Technical = append(content.Technical, owner.Row{Label: "Policy " + p.ID, Value: p.Terms.Digest().Hex()})
	}
	return Resumption{current, content}, nil
}

func (p Policy) section(tx *store.Tx, m market) (owner.Section, error) {
	u, err := loadUsage(tx, p.ID, m.now)
	if err != nil {
		return owner.Section{}, err
	}
	t := p.Terms
	rows := slices.Concat(t.scopeRows(), t.priceRows(m), t.limitRows())
	for _, budget := range p.budgets(u) {
		rows = append(rows, owner.Row{Label: "Used: " + budget.Label, Value: budget.Text})
	}
	rows = append(rows, owner.Row{Label: "Privacy", Value: t.consentNote()})
	return owner.Section{Heading: t.Summary(), Main: t.headline(m), Rows: rows}, nil
}

// Resume makes active exactly the policies that the owner was shown. If one has been
// added, changed, ended or resumed since, it resumes none.
func Resume(tx *store.Tx, shown Resumption, now time.Time) error {
	current, err := Current(tx, now)
	if err != nil {
		return err
	}
	same := func(a, b Policy) bool {
		return a.ID == b.ID && a.Revision == b.Revision && a.Terms.Digest() == b.Terms.Digest()
	}
	if !slices.EqualFunc(current, shown.Policies, same) {
		return fault.New(PoliciesChanged, "the policies changed while you were reading them, so none was resumed").Then("Choose Resume again.")
	}
	for _, p := range current {
		if err := p.become(tx, Active, now); err != nil {
			return err
		}
	}
	return nil
}
