// Package price gathers dated USD quotes from Hyperliquid, Carbon and the
// on-chain oracle, and derives the reference price that guards compare a trade with.
//
// Every asset is always fetched, whatever the caller wants to know, so that a
// feed learns nothing of a trade. No text from a feed leaves this package.
package price

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

const (
	// Lifetime is the longest that a fetched quote is used.
	Lifetime = time.Minute
	// refreshAfter is shorter, so that a snapshot stays good while it is being used.
	refreshAfter = 45 * time.Second
	retryAfter   = 15 * time.Second
	// unlistedFor is how long a feed is not asked again for an asset that it lacks.
	unlistedFor = 10 * time.Minute

	// A late answer still serves the next caller, so a request may outlast their patience.
	requestTimeout = 8 * time.Second
	patience       = 2 * time.Second
	shortPatience  = 200 * time.Millisecond
)

var (
	errUnlisted = errors.New("the feed does not list the asset")
	errStale    = errors.New("the feed's quote is out of date")
)

// Feeds gives the outside feeds' base addresses. An empty one is turned off.
type Feeds struct {
	CarbonURL      string
	HyperliquidURL string
}

// Source caches quotes. It is safe for concurrent use, and sends nothing until asked.
type Source struct {
	manifest *manifest.Manifest
	clock    func() time.Time
	patience time.Duration

	mu       sync.Mutex // guards the state of every request
	oracle   *request
	requests []*request
}

// request is one HTTP request that is repeated to keep its quotes fresh.
type request struct {
	venue Venue
	fetch func(context.Context) ([]Quote, error)

	quotes     []Quote
	err        error
	asked, due time.Time
	// listed is set once the feed has given a quote. A later "unknown asset" is then an outage.
	listed bool
	// slow is set when the last answer took longer than callers wait.
	slow   bool
	flight *flight
}

// flight is a request under way. Callers stop waiting for it at the deadline.
type flight struct {
	done     chan struct{}
	deadline time.Time
}

// New returns a source. The clock is normally time.Now.
func New(m *manifest.Manifest, client *node.Client, feeds Feeds, clock func() time.Time) *Source {
	s := &Source{manifest: m, clock: clock, patience: patience}
	s.oracle = s.oracleRequest(client)
	s.requests = slices.Concat(s.hyperliquidRequests(feeds.HyperliquidURL), s.carbonRequests(feeds.CarbonURL), []*request{s.oracle})
	return s
}

// now drops the monotonic reading, which stands still while a laptop sleeps.
func (s *Source) now() time.Time { return s.clock().Round(0) }

// Queue is an optional step before Snapshot that saves a request and a wait: it
// starts the outside feeds, and adds the oracle's reads to b if they are due.
func (s *Source) Queue(b *node.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, r := range s.requests {
		if r != s.oracle {
			s.start(r, now)
		}
	}
	if !s.oracle.isDue(now) {
		return
	}
	read := s.queueOracle(b)
	b.After(func() error {
		quotes, err := read()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.oracle.record(now, quotes, err)
		return nil
	})
}

// Snapshot returns the current quotes, fetching those that are due. It waits at
// most two seconds and never fails: what is missing is named in the snapshot.
func (s *Source) Snapshot(ctx context.Context) *Snapshot {
	for _, f := range s.refresh() {
		select {
		case <-f.done:
		case <-time.After(time.Until(f.deadline)):
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := &Snapshot{At: s.now()}
	for _, r := range s.requests {
		snapshot.quotes = append(snapshot.quotes, r.quotes...)
	}
	for _, venue := range []Venue{Hyperliquid, Carbon, Oracle} {
		if state := s.state(venue, snapshot.At); state != "" {
			snapshot.Problems = append(snapshot.Problems, Problem{venue, state})
		}
	}
	return snapshot
}

// state returns "" for a venue that is well or turned off. One that lists nothing at all is down.
func (s *Source) state(venue Venue, now time.Time) State {
	var state State
	var asked, unlisted int
	for _, r := range s.requests {
		if r.venue != venue {
			continue
		}
		asked++
		if errors.Is(r.err, errUnlisted) {
			unlisted++
		} else {
			state = cmp.Or(state, r.state(now))
		}
	}
	if asked > 0 && unlisted == asked {
		return Down
	}
	return state
}

// refresh starts the requests that are due and returns all that are under way.
func (s *Source) refresh() []*flight {
	s.mu.Lock()
	defer s.mu.Unlock()
	var flights []*flight
	now := s.now()
	for _, r := range s.requests {
		if s.start(r, now); r.flight != nil {
			flights = append(flights, r.flight)
		}
	}
	return flights
}

// start sends a request if it is due. The fetch has its own context, because
// callers share it and one of them giving up must not fail the rest.
func (s *Source) start(r *request, now time.Time) {
	if !r.isDue(now) {
		return
	}
	wait, began := s.patience, time.Now()
	if r.slow {
		wait = min(wait, shortPatience)
	}
	f := &flight{make(chan struct{}), began.Add(wait)}
	r.flight = f
	go func() {
		defer close(f.done)
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		defer cancel()
		quotes, err := r.fetch(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		r.flight, r.slow = nil, time.Since(began) > s.patience
		r.record(now, quotes, err)
	}()
}

// isDue is also true when the clock has been set back.
func (r *request) isDue(now time.Time) bool {
	return r.flight == nil && (!now.Before(r.due) || now.Before(r.asked))
}

func (r *request) record(asked time.Time, quotes []Quote, err error) {
	if r.listed = r.listed || len(quotes) > 0; r.listed && errors.Is(err, errUnlisted) {
		err = errUnusable
	}
	r.asked, r.quotes, r.err = asked, quotes, err
	switch {
	case err == nil:
		r.due = asked.Add(refreshAfter)
	case errors.Is(err, errUnlisted):
		r.due = asked.Add(unlistedFor)
	default:
		r.due = asked.Add(retryAfter)
	}
	// A quote that was already old when it came must not leave a gap.
	for _, q := range quotes {
		if q.ExpiresAt.Before(r.due) {
			r.due = q.ExpiresAt
		}
	}
}

// state returns "" if there is nothing to report.
func (r *request) state(now time.Time) State {
	expired := slices.ContainsFunc(r.quotes, func(q Quote) bool { return !q.freshAt(now) })
	switch {
	case r.flight != nil && (expired || len(r.quotes) == 0):
		return Down
	case expired || errors.Is(r.err, errStale):
		return Stale
	case r.err != nil:
		return Down
	}
	return ""
}
