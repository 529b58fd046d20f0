package action

import "slices"

// Position names one step of a plan.
type Position struct {
	Part int `json:"part"`
	Step int `json:"step"`
}

// Needs lists the steps that must have succeeded before this one can be simulated and sent.
// Steps that do not need each other go into one block.
func Needs(parts []Part, at Position) (needs []Position) {
	part, step := parts[at.Part], parts[at.Part].Steps[at.Step]
	for i, earlier := range part.Steps[:at.Step] {
		if step.Role == Call || earlier.To == step.To {
			needs = append(needs, Position{at.Part, i})
		}
	}
	if part.Effects.Exit {
		return needs
	}
	for p, earlier := range parts[:at.Part] {
		for s, other := range earlier.Steps {
			if follows(part, step, earlier, other) {
				needs = append(needs, Position{p, s})
			}
		}
	}
	return needs
}

// follows reports whether a step of one part depends on a step of an earlier part.
func follows(part Part, step Step, earlier Part, other Step) bool {
	// sets reports whether one of the two steps sets an allowance that both parts use.
	sets := func(s Step) bool {
		return slices.ContainsFunc(part.Allowances(), func(a Allowance) bool { return a.Asset.Address == s.To && earlier.Uses(a) })
	}
	switch {
	case step.Role != Call:
		return sets(step)
	case other.Role != Call:
		return sets(other)
	case earlier.Effects.Exit || earlier.Effects.Closes && !part.Effects.Kind.Has(Edits):
		// What replaces an order must not go out if that order turns out to have been filled.
		return true
	}
	return slices.ContainsFunc(slices.Concat(earlier.Effects.Receives, earlier.Effects.Returns), func(leg Leg) bool {
		return leg.Asset.IsNative() && step.Value.Sign() > 0 || !isZero(part.Spend(leg.Asset))
	})
}
