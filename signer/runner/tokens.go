package runner

import (
	"context"
	"slices"
	"sync"

	"chainwhisper/runtime/action"
)

// tokenLocks lets one operation at a time spend each token. Allowances are exact, so two
// that overlapped would overwrite each other's approval. Operations on other tokens overlap.
type tokenLocks struct {
	mu      sync.Mutex // guards the fields below
	holders map[string]int
	// clock counts releases, and released has its value at each token's last one.
	clock    uint64
	released map[string]uint64
	// waiting is in arrival order, so that operations on one token run in that order.
	waiting []*tokenClaim
}

type tokenClaim struct {
	tokens  []string
	granted chan struct{}
}

func spentTokens(parts []action.Part) []string {
	var tokens []string
	for _, part := range parts {
		for _, leg := range part.Effects.Spends {
			if !leg.Asset.IsNative() && !slices.Contains(tokens, leg.Asset.Symbol) {
				tokens = append(tokens, leg.Asset.Symbol)
			}
		}
	}
	return tokens
}

// Mark returns a point in time for HoldTokens. Take it before reading allowances.
func (run *Run) Mark() uint64 {
	l := &run.runner.tokens
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clock
}

// HoldTokens waits until no other operation is spending the parts' tokens. It reports
// whether one has since mark, in which case allowances read after mark may be out of date.
func (run *Run) HoldTokens(parts []action.Part, mark uint64) (outdated bool, err error) {
	if run.tokens != nil {
		return false, nil
	}
	l, claim := &run.runner.tokens, &tokenClaim{spentTokens(parts), make(chan struct{})}
	l.update(func() { l.waiting = append(l.waiting, claim) })
	select {
	case <-claim.granted:
	case <-run.ctx.Done():
	}
	l.update(func() {
		if i := slices.Index(l.waiting, claim); i >= 0 {
			l.waiting, err = slices.Delete(l.waiting, i, i+1), context.Cause(run.ctx)
			return
		}
		run.tokens = claim.tokens
		outdated = slices.ContainsFunc(claim.tokens, func(token string) bool { return l.released[token] > mark })
	})
	return outdated, err
}

// join takes the locks without waiting, for a resumed run whose transaction is already out.
func (l *tokenLocks) join(run *Run, parts []action.Part) {
	run.tokens = spentTokens(parts)
	l.update(func() { l.take(run.tokens) })
}

// ReleaseTokens lets other operations spend the tokens, such as while the owner decides.
func (run *Run) ReleaseTokens() {
	l := &run.runner.tokens
	l.update(func() {
		l.clock++
		for _, token := range run.tokens {
			l.holders[token]--
			if len(run.Op.Transactions) > 0 {
				l.released[token] = l.clock
			}
		}
	})
	run.tokens = nil
}

func (l *tokenLocks) take(tokens []string) {
	for _, token := range tokens {
		l.holders[token]++
	}
}

// update makes a change, and then grants every claim that nothing held or older stands before.
func (l *tokenLocks) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders == nil {
		l.holders, l.released = map[string]int{}, map[string]uint64{}
	}
	change()
	var wanted []string
	l.waiting = slices.DeleteFunc(l.waiting, func(claim *tokenClaim) bool {
		if slices.ContainsFunc(claim.tokens, func(token string) bool { return l.holders[token] > 0 || slices.Contains(wanted, token) }) {
			wanted = append(wanted, claim.tokens...)
			return false
		}
		l.take(claim.tokens)
		close(claim.granted)
		return true
	})
}
