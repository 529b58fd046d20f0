package signer

import (
	"context"
	"sync"
)

// changes tells watchers that something may have changed. News that a watcher has not
// collected yet is not repeated, so a slow one holds nobody up.
type changes struct {
	mu       sync.Mutex
	watchers map[chan struct{}]bool
}

func (c *changes) watch(ctx context.Context) <-chan struct{} {
	news := make(chan struct{}, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		c.watchers = map[chan struct{}]bool{}
	}
	c.watchers[news] = true
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, news)
	})
	return news
}

func (c *changes) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for news := range c.watchers {
		select {
		case news <- struct{}{}:
		default:
		}
	}
}
