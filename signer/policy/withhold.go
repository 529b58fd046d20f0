package policy

import (
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/signer/store"
)

// maxWithheld is how many denials in 24 hours may rest on an amount hidden from the agent.
// Denials cost nothing, so without a bound it could walk down to the amount step by step.
const maxWithheld = 3

// withheld is the one denial for whatever rests on a hidden amount. The real reason is its cause.
func (p Policy) withheld(cause error) error {
	denial := p.deny(PrivateLimitExceeded, "a private amount is outside the policy or the wallet's means; no more is disclosed, "+
		"and after %d such denials in 24 hours every action with a private spend gets this one", maxWithheld)
	denial.Fault = denial.Fault.Because(cause)
	return denial
}

// Withhold counts a refusal that rests on an amount hidden from the agent, and returns the
// denial to give in its place. The transaction must be committed if err is nil.
func Withhold(tx *store.Tx, use Use, cause error) (denial, err error) {
	p, err := Get(tx, use.Agent, use.PolicyID, use.Now)
	if err != nil {
		return nil, err
	}
	u, err := loadUsage(tx, p.ID, use.Now)
	if err == nil && len(u.Withheld) < maxWithheld {
		u.Withheld = append(u.Withheld, use.Now.UTC())
		err = usages.Put(tx, p.ID, u)
	}
	return p.withheld(cause), err
}

// isProbing reports whether the agent has had all its denials, and the verdict could again tell it something.
func (d *decision) isProbing() bool {
	if d.terms.Private || d.exits || len(d.usage.Withheld) < maxWithheld {
		return false
	}
	return d.hides || slices.ContainsFunc(d.Parts, func(part action.Part) bool {
		return slices.ContainsFunc(part.Effects.Spends, func(leg action.Leg) bool { return leg.Asset.IsPrivate() })
	})
}
