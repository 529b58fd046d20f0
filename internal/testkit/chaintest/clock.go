package chaintest

import (
	"sync/atomic"
	"time"
)

// Clock is a computer's clock: the real time plus an offset that a test moves. The chain has its own.
type Clock struct{ offset atomic.Int64 }

// Now has no monotonic reading, which would hide the jumps.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())).Round(0) }

// Jump moves the clock forward, or back.
func (c *Clock) Jump(by time.Duration) { c.offset.Add(int64(by)) }
