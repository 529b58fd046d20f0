package runner

import (
	"context"
	"slices"
	"sync"
)

// tokenLocks lets one operation at a time spend each token. Allowances are exact, so two
// that overlapped would overwrite each other's approval. An exit spends nothing, so it never waits here.
type tokenLocks struct {
	mu sync.Mutex // guards claims
	// claims is in arrival order, so that operations on one token run in that order.
	claims []*tokenClaim
}

type tokenClaim struct {
	run     *Run
	tokens  []string
	holds   bool
	granted chan struct{}
}

func claimOf(run *Run) *tokenClaim {
	claim := &tokenClaim{run: run, granted: make(chan struct{})}
	for _, in := range run.op.Intents {
		for _, asset := range append(in.Spendable(), in.Asset) {
			if asset != nil && !asset.IsNative() {
				claim.tokens = append(claim.tokens, asset.Symbol)
			}
		}
	}
	return claim
}

// hold waits until no other operation is spending the run's tokens.
func (l *tokenLocks) hold(run *Run) error {
	select {
	case <-l.add(claimOf(run)).granted:
		return nil
	case <-run.ctx.Done():
		return context.Cause(run.ctx)
	}
}

// join takes the tokens without waiting, for a run that already has transactions out.
func (l *tokenLocks) join(run *Run) {
	claim := claimOf(run)
	claim.grant()
	l.add(claim)
}

func (c *tokenClaim) grant() {
	c.holds = true
	close(c.granted)
}

// add returns the run's claim, which is the given one unless it has one already.
func (l *tokenLocks) add(claim *tokenClaim) *tokenClaim {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.claims, func(c *tokenClaim) bool { return c.run == claim.run }); i >= 0 {
		return l.claims[i]
	}
	l.claims = append(l.claims, claim)
	l.grantFree()
	return claim
}

func (l *tokenLocks) release(run *Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claims = slices.DeleteFunc(l.claims, func(c *tokenClaim) bool { return c.run == run })
	l.grantFree()
}

// grantFree grants every claim whose tokens nobody holds, or has waited longer for.
func (l *tokenLocks) grantFree() {
	taken := map[string]bool{}
	take := func(c *tokenClaim) {
		for _, token := range c.tokens {
			taken[token] = true
		}
	}
	for _, c := range l.claims {
		if c.holds {
			take(c)
		}
	}
	for _, c := range l.claims {
		if !c.holds && !slices.ContainsFunc(c.tokens, func(token string) bool { return taken[token] }) {
			c.grant()
		}
		take(c)
	}
}
