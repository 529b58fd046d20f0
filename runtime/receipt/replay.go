package receipt

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
)

const (
	completed = "completed"

	notFromRecipe = "the recipe gives something else for the recorded intent and facts"
	inconsistent  = "it does not agree with the rest of the receipt"
)

// isForeign reports an entry of another manifest, or of recipes that this release does not have.
// That it does not replay shows nothing against it.
func (e Entry) isForeign() bool {
	m := networkOf(e.ChainID)
	return m != nil && m.Hash() != e.ManifestHash || e.Authorisation != nil && e.Authorisation.Recipes > action.Version
}

// content checks what an entry says against itself and the recipes, and returns what they make,
// or nil if they could not be run. Nobody has vouched for the entry yet.
func (v *verifier) content(e Entry) ([]action.Part, error) {
	switch {
	case e.Withdraws != (common.Hash{}) && e.Type != EventEntry:
		return nil, v.differs("withdraws", "only an event withdraws a receipt")
	case e.Abridged:
		v.withheld("parts")
		return nil, nil
	case e.Authorisation == nil:
		return nil, v.unauthorised(e.Operation)
	}
	before := v.notRecomputed
	rebuilt, err := v.replay(e)
	if err != nil && !e.isForeign() {
		return nil, err
	}
	if err != nil {
		rebuilt, v.notRecomputed = nil, before
		v.withheld("parts")
		v.unreplayed++
	}
	v.verdict.Recomputed += len(rebuilt)
	return rebuilt, v.account(e.Operation)
}

// replay runs an entry's recipes again, and compares what they make with what it records.
func (v *verifier) replay(e Entry) (rebuilt []action.Part, err error) {
	defer func() {
		if recover() != nil {
			err = v.differs("parts", "they are malformed")
		}
	}()
	if rebuilt, err = v.rebuild(e); err != nil {
		return nil, err
	}
	for i, part := range e.Parts {
		if err := v.part(index("parts", i), part, rebuilt[i]); err != nil {
			return nil, err
		}
	}
	for i, t := range e.Transactions {
		if t.Clears != nil && !slices.ContainsFunc(rebuilt, func(p action.Part) bool { return p.Uses(*t.Clears) }) {
			return nil, v.differs(index("transactions", i)+".clears", "no part uses this allowance")
		}
	}
	return rebuilt, nil
}

// unauthorised makes sure that what nobody allowed claims no result.
func (v *verifier) unauthorised(o Operation) error {
	bare := o
	bare.Facts, bare.Transactions, bare.Costs, bare.Parts = nil, nil, nil, nil
	for _, part := range o.Parts {
		bare.Parts = append(bare.Parts, Part{Intent: part.Intent})
	}
	if o.Status == completed {
		return v.differs("status", "nobody authorised the operation")
	}
	return v.compare("", o, bare, "nobody authorised the operation")
}

func (v *verifier) rebuild(e Entry) ([]action.Part, error) {
	var facts *action.Facts
	if extract(e.Facts, &facts) != nil {
		return nil, v.differs("facts", "they cannot be read")
	}
	intents := make([]action.Intent, len(e.Parts))
	for i, part := range e.Parts {
		path := index("parts", i) + ".intent"
		if extract(part.Intent, &intents[i]) != nil {
			return nil, v.differs(path, "it cannot be read")
		}
		if intents[i].Wallet != e.Wallet {
			return nil, v.differs(path+".wallet", "it is not the receipt's wallet")
		}
	}
	rebuilt, err := action.Replay(cmp.Or(e.Authorisation.Recipes, 1), intents, facts, e.Authorisation.BuiltAt)
	if err != nil {
		return nil, v.differs("parts", "the recipe refuses the recorded intents with the recorded facts")
	}
	return rebuilt, nil
}

func (v *verifier) part(path string, p Part, rebuilt action.Part) error {
	if err := v.compare(path+".effects", p.Effects, effectsOf(rebuilt), notFromRecipe); err != nil {
		return err
	}
	if err := v.steps(path+".steps", p.Steps, rebuilt); err != nil {
		return err
	}
	if p.Overtaken && !rebuilt.Effects.Exit {
		return v.differs(path+".overtaken", "only an exit can be left out")
	}
	recorded := func(i int, _, _ *manifest.Asset) (string, price.Venue) {
		if i >= len(p.Prices) {
			return "", ""
		}
		return p.Prices[i].Reference, p.Prices[i].Venue
	}
	v.listPrivate(path, p)
	return v.compare(path+".prices", p.Prices, p.priced(recorded), inconsistent)
}

// steps compares the recorded steps with the recipe's. Whether a private token needs an
// approval or a reset depends on its encrypted allowance, so either may be there or not.
func (v *verifier) steps(path string, recorded []Step, rebuilt action.Part) error {
	privateApproval := func(step Step) bool {
		spent := func(leg action.Leg) bool { return leg.Asset.IsPrivate() && leg.Asset.Address == step.To }
		return (step.Role == action.Approve || step.Role == action.Reset) && step.Method == "approve" && step.Value == "0" &&
			slices.ContainsFunc(rebuilt.Effects.Spends, spent)
	}
	expected := slices.DeleteFunc(stepsOf(rebuilt), privateApproval)
	for i, step := range recorded {
		at := index(path, i)
		if privateApproval(step) && len(expected) > 0 {
			v.withheld(at)
			continue
		}
		if len(expected) == 0 {
			return v.differs(at, notFromRecipe)
		}
		if expected[0].DataHash == crypto.Keccak256Hash(nil) {
			expected[0].DataHash = step.DataHash
			v.withheld(at + ".dataHash")
		}
		if requoted(step, expected[0], rebuilt.Effects) {
			expected[0].DataHash, expected[0].Value = step.DataHash, step.Value
			v.withheld(at + ".dataHash")
		}
		if err := v.compare(at, step, expected[0], notFromRecipe); err != nil {
			return err
		}
		expected = expected[1:]
	}
	if len(expected) > 0 {
		return v.differs(path, notFromRecipe)
	}
	return nil
}

// requoted reports a Portal call that took the oracle's newer timestamps and fee just before it
// was signed, and that still sends no more than the effects allow.
func requoted(step, expected Step, e action.Effects) bool {
	if !e.Kind.Has(action.Converts) || expected.Role != action.Call || step.DataHash == expected.DataHash {
		return false
	}
	most := e.Fee
	if e.Spends[0].Asset.IsNative() {
		most = e.Spends[0].Amount
	}
	return decimal(step.Value).Cmp(manifest.COTI().Whole(most)) <= 0
}

func (v *verifier) listPrivate(path string, p Part) {
	list := func(name string, amounts ...action.Redacted) {
		if slices.ContainsFunc(amounts, func(a action.Redacted) bool { return a.Private }) {
			v.withheld(path + name)
		}
	}
	list(".effects.spends", p.Effects.Spends...)
	list(".effects.receives", p.Effects.Receives...)
	list(".effects.returns", p.Effects.Returns...)
	for i, offer := range p.Effects.Offers {
		list(index(".effects.offers", i), offer.Sell, offer.Buy)
	}
	if p.Outcome != nil {
		list(".outcome.paid", p.Outcome.Paid...)
		list(".outcome.received", p.Outcome.Received...)
	}
}

// account checks the status, the outcomes and the costs against the transactions.
func (v *verifier) account(o Operation) error {
	sent, called := map[action.Position]bool{}, map[int]bool{}
	for i, t := range o.Transactions {
		at := action.Position{Part: t.Part, Step: t.Step}
		switch {
		case !slices.Contains([]Fate{Succeeded, Reverted, Cancelled, Lost}, t.Fate):
			return v.differs(index("transactions", i)+".fate", "there is no such fate")
		case t.Clears != nil:
			continue
		case t.Part < 0 || t.Part >= len(o.Parts) || t.Step < 0 || t.Step >= len(o.Parts[t.Part].Steps) || sent[at]:
			return v.differs(index("transactions", i), "it is none of the authorised steps, or repeats one")
		case t.Fate == Succeeded && o.Parts[t.Part].Steps[t.Step].Role == action.Call:
			called[t.Part] = true
		}
		sent[at] = true
	}
	outcomes, overtaken := 0, 0
	for i, part := range o.Parts {
		switch {
		case part.Outcome != nil && !called[i]:
			return v.differs(index("parts", i)+".outcome", "the part's call did not succeed")
		case part.Overtaken && called[i]:
			return v.differs(index("parts", i)+".overtaken", "the part's call succeeded")
		case part.Outcome != nil:
			outcomes++
		case part.Overtaken:
			overtaken++
		}
	}
	if (o.Status == completed) != (o.ErrorCode == "" && outcomes > 0 && outcomes+overtaken == len(o.Parts)) {
		return v.differs("status", inconsistent)
	}
	if by := o.Authorisation.By; by != BySafeguard && (by == ByPolicy) != (o.PolicyID != "") {
		return v.differs("authorisation.by", inconsistent)
	}
	totalled := o
	totalled.Total()
	return v.compare("costs", o.Costs, totalled.Costs, inconsistent)
}
