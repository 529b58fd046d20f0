package session

import (
	"context"
	"fmt"
	"sync"
	"time"

	"chainwhisper/signer/owner"
)

// Notices with one title are counted instead of shown for a quiet spell, which doubles
// while they keep coming: a busy night makes a score of them, not hundreds.
const (
	firstSpell   = time.Minute
	longestSpell = 32 * time.Minute
)

// Notices tells the owner what happened without flooding: the first notice of a title is
// shown at once, and those that follow within the quiet spell become one.
type Notices struct {
	// Send is nil where there is no desktop.
	Send      func(owner.Notice)
	Simulated bool

	mu      sync.Mutex
	waiting map[string][]string
}

// Post never blocks.
func (n *Notices) Post(title, body string) {
	if n.Send == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if bodies, quiet := n.waiting[title]; quiet {
		n.waiting[title] = append(bodies, body)
		return
	}
	n.show(title, body, firstSpell)
}

func (n *Notices) show(title, body string, spell time.Duration) {
	if n.waiting == nil {
		n.waiting = map[string][]string{}
	}
	n.waiting[title] = nil
	notice := owner.Notice{Title: title, Body: body}
	if n.Simulated {
		notice.Title += " (SIMULATED)"
	}
	go n.Send(notice)
	time.AfterFunc(spell, func() { n.flush(title, min(2*spell, longestSpell)) })
}

func (n *Notices) flush(title string, nextSpell time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch bodies := n.waiting[title]; len(bodies) {
	case 0:
		delete(n.waiting, title)
	case 1:
		n.show(title, bodies[0], nextSpell)
	default:
		n.show(title, fmt.Sprintf("%d more since the last notice. The latest: %s", len(bodies), bodies[len(bodies)-1]), nextSpell)
	}
}

// Changes tells watchers that something may have changed. News that a watcher has not
// collected yet is not repeated, so a slow one holds nobody up.
type Changes struct {
	mu       sync.Mutex
	watchers map[chan struct{}]bool
}

// Watch returns a channel that receives after each announcement, until ctx ends.
func (c *Changes) Watch(ctx context.Context) <-chan struct{} {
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

// Announce never blocks.
func (c *Changes) Announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for news := range c.watchers {
		select {
		case news <- struct{}{}:
		default:
		}
	}
}
