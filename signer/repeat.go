package signer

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
func (s *session) termsKeys(op *runner.Operation) (keys []string) {
	for _, in := range op.Intents {
		if slices.Contains(action.Plannable, in.Kind) && !in.WindsDown() {
			keys = append(keys, s.blinded(append(in.Terms(), op.Agent...)))
		}
	}
	return keys
}

func (s *session) recordTerms(tx *store.Tx, op *runner.Operation) error {
	if !slices.ContainsFunc(op.Results, func(r runner.Result) bool { return r.Outcome != nil }) {
		return nil
	}
	for _, key := range s.termsKeys(op) {
		if err := lastTerms.Put(tx, key, endedOperation{op.ID, op.FinishedAt}); err != nil {
			return err
		}
	}
	return nil
}

// repeatOf returns the agent's earlier operation that asks for the same thing and had not
// ended when op was planned, or "". Such an agent has probably planned one trade twice.
func (s *session) repeatOf(op *runner.Operation) (id string, err error) {
	keys := s.termsKeys(op)
	asked := func(key string) bool { return slices.Contains(keys, key) }
	for _, other := range s.runner.Live() {
		if other.Agent == op.Agent && (op.Seq == 0 || other.Seq < op.Seq) && slices.ContainsFunc(s.termsKeys(other), asked) {
			return other.ID, nil
		}
	}
	err = s.store.View(func(tx *store.Tx) error {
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
