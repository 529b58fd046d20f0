// Package dashboard works out what the control panel shows of a wallet: its holdings, its
// history, and a chart of its trading. All of it is for the owner alone, so private amounts
// are decrypted here.
package dashboard

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/singleflight"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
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

	holdings cache[owner.Holdings]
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
	w.nextNonce, _ = store.Query(d.Store, runner.NextNonce)
	return w
}

// result is a read of the chain that succeeded.
type result[T any] struct {
	value   T
	started time.Time
	writes  writes
}

// cache shares one read among callers, and remembers the last that succeeded.
type cache[T any] struct {
	shared singleflight.Group
	// turn keeps a slow read from replacing a later one.
	turn sync.Mutex
	good atomic.Pointer[result[T]]
}

// get reads again if the last good result is older than maxAge or came before a write. It returns
// the newest good result, or nil, and why the read gave none before ctx ended.
func (c *cache[T]) get(ctx context.Context, d *Dashboard, maxAge time.Duration, read func(context.Context) (T, error)) (*result[T], error) {
	now, current := d.Now().Round(0), d.writes() // By the wall clock, which runs on while the computer sleeps.
	if good := c.good.Load(); good != nil && good.writes == current && !now.Before(good.started) && now.Sub(good.started) < maxAge {
		return good, nil
	}
	done := c.shared.DoChan(fmt.Sprint(current), func() (any, error) {
		c.turn.Lock()
		defer c.turn.Unlock()
		value, err := read(d.Lifetime)
		if err == nil {
			c.good.Store(&result[T]{value, now, current})
		}
		return nil, err
	})
	select {
	case ended := <-done:
		return c.good.Load(), ended.Err
	case <-ctx.Done():
		return c.good.Load(), errSlow
	}
}
