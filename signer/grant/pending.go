package grant

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrPending means that a call's time ran out while the owner had not answered.
var ErrPending = errors.New("the owner has not answered yet")

// keptAnswer is how long an answer waits for a caller who had given up.
const keptAnswer = 5 * time.Minute

// pending lets a question to the owner outlive the tool call that asked it: repeating the
// call joins the open question, or collects its answer, once.
type pending[T any] struct {
	mu   sync.Mutex
	open map[string]*question[T]
}

type question[T any] struct {
	answered chan struct{}
	value    T
	err      error
}

// join waits, as long as ctx allows, for the question with this key. If none is open, ask starts one.
func (p *pending[T]) join(ctx context.Context, key string, ask func() (T, error)) (T, error) {
	q := p.find(key, ask)
	select {
	case <-q.answered:
		p.forget(key, q)
		return q.value, q.err
	case <-ctx.Done():
		var none T
		return none, ErrPending
	}
}

func (p *pending[T]) find(key string, ask func() (T, error)) *question[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if q, ok := p.open[key]; ok {
		return q
	}
	if p.open == nil {
		p.open = map[string]*question[T]{}
	}
	q := &question[T]{answered: make(chan struct{})}
	p.open[key] = q
	go func() {
		q.value, q.err = ask()
		close(q.answered)
		time.AfterFunc(keptAnswer, func() { p.forget(key, q) })
	}()
	return q
}

func (p *pending[T]) forget(key string, q *question[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[key] == q {
		delete(p.open, key)
	}
}

// clear drops every question and uncollected answer.
func (p *pending[T]) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = nil
}
