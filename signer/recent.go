package signer

import (
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// recent remembers the operations that signed something while a plan that is still valid
// could have been prepared, to spot an agent that planned the same trade twice.
type recent struct {
	mu    sync.Mutex
	ended []endedOperation
}

type endedOperation struct {
	id, agent string
	intents   []action.Intent
	at        time.Time
}

func (r *recent) load(tx *store.Tx, now time.Time) error {
	return runner.Past(tx, 0, func(op *runner.Operation) bool {
		r.add(op, now)
		return now.Sub(op.PlannedAt) < 3*envelope.Lifetime
	})
}

func (r *recent) add(op *runner.Operation, now time.Time) {
	if !op.Ended() || len(op.Transactions) == 0 {
		return
	}
	ended := endedOperation{id: op.ID, agent: op.Agent, intents: op.Intents, at: op.FinishedAt}
	for _, part := range op.Parts()[len(op.Intents):] {
		ended.intents = append(ended.intents, part.Intent)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = slices.DeleteFunc(append(r.ended, ended), func(e endedOperation) bool { return now.Sub(e.at) > envelope.Lifetime })
}

// repeatOf returns the agent's earlier operation with the same terms that had not ended
// when op was planned, or "".
func (s *session) repeatOf(op *runner.Operation) string {
	same := func(intents []action.Intent) bool {
		return slices.EqualFunc(op.Intents, intents, action.Intent.SameTerms)
	}
	for _, other := range s.runner.Live() {
		if other.Agent == op.Agent && other.ID != op.ID && (op.Seq == 0 || other.Seq < op.Seq) && same(other.Intents) {
			return other.ID
		}
	}
	s.recent.mu.Lock()
	defer s.recent.mu.Unlock()
	for _, other := range s.recent.ended {
		if other.agent == op.Agent && other.id != op.ID && other.at.After(op.PlannedAt) && same(other.intents) {
			return other.id
		}
	}
	return ""
}
