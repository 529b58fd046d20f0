// Package dashboard works out what the control panel shows of a wallet: its holdings, its
// history, and a chart of its trading. All of it is for the owner alone, so private amounts
// are decrypted here.
package dashboard

import (
	"context"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

var errSlow = fault.New(fault.Provider, "the node has not answered yet")

// Dashboard is safe for concurrent use once its fields are set.
type Dashboard struct {
	// Lifetime ends the reads that go on after their caller has stopped waiting.
	Lifetime context.Context
	Manifest *manifest.Manifest
	Wallet   common.Address
	Store    *store.Store
	Node     *node.Client
	Prices   *price.Source
	Ledger   *ledger.Ledger
	// PrivacyKey is zero until the wallet is onboarded.
	PrivacyKey func() coti.Key
	// Live returns the operations that are under way.
	Live func() []*runner.Operation
	Now  func() time.Time

	holdings cache[reading]
	fills    cache[[]ledger.Fill]
}

// writes changes whenever the signer signs, sees a transaction mined, or gets its privacy key.
type writes struct {
	nextNonce        uint64
	sending, pending int
	onboarded        bool
}

func (d *Dashboard) writes() writes {
	w := writes{onboarded: !d.PrivacyKey().IsZero()}
	for _, op := range d.Live() {
		w.sending += len(op.Transactions)
		if op.Pending() != nil {
			w.pending++
		}
	}
	// A store that cannot be read signs nothing either.
	_ = d.Store.View(func(tx *store.Tx) (err error) {
		w.nextNonce, err = runner.NextNonce(tx)
		return err
	})
	return w
}

// attempt is one read of the chain. Its other fields are final once done is closed.
type attempt[T any] struct {
	started time.Time
	writes  writes
	done    chan struct{}
	value   T
	err     error
}

func (a *attempt[T]) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// cache shares one read among callers, and remembers the last that succeeded.
type cache[T any] struct {
	mu           sync.Mutex
	newest, good *attempt[T]
}

// refresh returns the newest attempt, after starting another if that one failed, is older
// than maxAge or came before a write.
func (c *cache[T]) refresh(d *Dashboard, maxAge time.Duration, read func(context.Context) (T, error)) *attempt[T] {
	now, current := d.Now().Round(0), d.writes() // By the wall clock, which runs on while the computer sleeps.
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.newest
	if previous != nil && previous.writes == current {
		if age := now.Sub(previous.started); !previous.ended() || previous.err == nil && age >= 0 && age < maxAge {
			return previous
		}
	}
	next := &attempt[T]{started: now, writes: current, done: make(chan struct{})}
	c.newest = next
	go func() {
		defer close(next.done)
		if previous != nil {
			<-previous.done
		}
		next.value, next.err = read(d.Lifetime)
		c.mu.Lock()
		defer c.mu.Unlock()
		if next.err == nil {
			c.good = next
		}
	}()
	return next
}

// lastGood returns the newest attempt that succeeded, or nil.
func (c *cache[T]) lastGood() *attempt[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.good
}

// wait returns why the attempt gave no value before ctx ended.
func (a *attempt[T]) wait(ctx context.Context) error {
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return errSlow
	}
}
