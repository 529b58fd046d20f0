package authority

import (
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// lastTerms holds, for each thing that an agent has had signed, the latest operation that did it.
const lastTerms = store.Table[endedOperation]("last-terms")

type endedOperation struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
}

// termsKeys names each thing that an operation asks for, apart from winding orders down.
func (a *Authority) termsKeys(op *runner.Operation) (keys []string) {
	for _, in := range op.Intents {
		if in.Kind.Has(action.Planned) && !in.WindsDown() {
			keys = append(keys, a.Blinded(append(in.Terms(), op.By.Agent...)))
		}
	}
	return keys
}

func (a *Authority) recordTerms(tx *store.Tx, op *runner.Operation) error {
	if !op.AnyRan() {
		return nil
	}
	for _, key := range a.termsKeys(op) {
		if err := lastTerms.Put(tx, key, endedOperation{op.ID, op.FinishedAt}); err != nil {
			return err
		}
	}
	return nil
}

// repeatOf returns the agent's earlier operation that asks for the same thing and had not
// ended when op was planned, or "". Such an agent has probably planned one trade twice.
func (a *Authority) repeatOf(op *runner.Operation) (id string, err error) {
	keys := a.termsKeys(op)
	asked := func(key string) bool { return slices.Contains(keys, key) }
	for _, other := range a.Runner.Live() {
		if other.By.Is(op.By.Agent) && (op.Seq == 0 || other.Seq < op.Seq) && slices.ContainsFunc(a.termsKeys(other), asked) {
			return other.ID, nil
		}
	}
	err = a.Store.View(func(tx *store.Tx) error {
		for _, key := range keys {
			last, _, err := lastTerms.Get(tx, key)
			if err != nil {
				return err
			}
			if last.At.After(op.PlannedAt) {
				id = last.ID
			}
		}
		return nil
	})
	return id, err
}
