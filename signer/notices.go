package signer

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/owner"
)

// Notices with one title are counted instead of shown for a quiet spell, which doubles
// while they keep coming: a busy night makes a score of them, not hundreds.
const (
	firstSpell   = time.Minute
	longestSpell = 32 * time.Minute
)

// notices tells the owner what happened without flooding: the first notice of a title is
// shown at once, and those that follow within the quiet spell become one.
type notices struct {
	send      func(owner.Notice)
	simulated bool

	mu      sync.Mutex
	waiting map[string][]string
}

func (n *notices) post(title, body string) {
	if n.send == nil {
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

func (n *notices) show(title, body string, spell time.Duration) {
	if n.waiting == nil {
		n.waiting = map[string][]string{}
	}
	n.waiting[title] = nil
	notice := owner.Notice{Title: title, Body: body}
	if n.simulated {
		notice.Title += " (SIMULATED)"
	}
	go n.send(notice)
	time.AfterFunc(spell, func() { n.flush(title, min(2*spell, longestSpell)) })
}

func (n *notices) flush(title string, nextSpell time.Duration) {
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

// inWords gives the reason for a fault without its message, which may hold a private amount.
func inWords(code fault.Code) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(code), string(autonomyPrefix)), "_", " ")) + "."
}

// sentence writes a fault and its next step for the owner.
func sentence(f *fault.Error) string {
	return strings.TrimSpace(owner.Sentence(f.Message) + " " + f.Next)
}
