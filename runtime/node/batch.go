package node

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// call is one JSON-RPC call and, once sent, its answer.
type call struct {
	method string
	args   []any
	// atBlock is set when the block's number goes after args.
	atBlock bool

	raw json.RawMessage
	err error
	// hash is that of the code in raw, once somebody has asked.
	hash common.Hash
}

func (c *call) params(block string) []any {
	if c.atBlock {
		return append(slices.Clone(c.args), block)
	}
	return c.args
}

// answer records the node's reply. It returns an error if the call is worth repeating.
func (c *call) answer(raw json.RawMessage, err error) error {
	c.raw, c.err = raw, nil
	if err != nil {
		c.err = refused(c.method, err)
	}
	// A node behind a balancer may not yet have the block that its sibling named.
	if Says(err, "rate limit") || Says(err, "too many requests") || Says(err, "header not found") {
		return err
	}
	return nil
}

// Batch collects calls. A call that is queued twice is sent once.
type Batch struct {
	calls  []*call
	queued map[string]*call
	after  []func() error
}

// After runs check once the answers are in; its error fails the whole read.
func (b *Batch) After(check func() error) { b.after = append(b.after, check) }

func (b *Batch) add(method string, atBlock bool, args ...any) *call {
	encoded, _ := json.Marshal(args)
	key := method + string(encoded)
	if known, ok := b.queued[key]; ok {
		return known
	}
	if b.queued == nil {
		b.queued = map[string]*call{}
	}
	c := &call{method: method, args: args, atBlock: atBlock, err: errors.New("the batch was not sent")}
	b.queued[key] = c
	b.calls = append(b.calls, c)
	return c
}

// Try queues reads whose failure does not fail the batch. The function that it returns gives that failure.
func (b *Batch) Try(fill func()) func() error {
	outer := b.after
	b.after = nil
	fill()
	own := b.after
	b.after = outer
	return func() error { return finish(own) }
}

func finish(checks []func() error) error {
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// Result is a value that is available once its batch has been read.
type Result[T any] struct {
	batch *Batch
	// Get returns the value, or why this one call failed.
	Get func() (T, error)
}

// Derive returns a result that is computed from others of the same batch.
func Derive[T any](b *Batch, get func() (T, error)) Result[T] { return Result[T]{b, get} }

// Into stores the value in target when the batch is read, and fails the read without it.
func (r Result[T]) Into(target *T) {
	r.batch.After(func() (err error) {
		*target, err = r.Get()
		return err
	})
}

// queue adds a call whose JSON answer has type T.
func queue[T any](b *Batch, method string, atBlock bool, args ...any) Result[T] {
	c := b.add(method, atBlock, args...)
	raw := Derive(b, func() (json.RawMessage, error) { return c.raw, c.err })
	return Convert(raw, func(raw json.RawMessage) (value T, err error) {
		err = json.Unmarshal(raw, &value)
		return value, err
	})
}

// Convert maps a result's value; an error from to means that the answer was unreadable.
func Convert[A, B any](from Result[A], to func(A) (B, error)) Result[B] {
	return Derive(from.batch, func() (value B, err error) {
		answer, err := from.Get()
		if err != nil {
			return value, err
		}
		if value, err = to(answer); err != nil {
			return value, Unreadable(err)
		}
		return value, nil
	})
}

// Head is the block that a read was answered from.
type Head struct {
	Number uint64      `json:"number"`
	Hash   common.Hash `json:"hash"`
	Time   time.Time   `json:"time"`
}

const latest = "latest"

// Read answers everything that fill queues from the newest block, which it returns.
//
// A batch that fits one request is sent between two readings of the head. If they agree,
// that one request was enough; otherwise it is asked again at a fixed block.
func (c *Client) Read(ctx context.Context, fill func(*Batch)) (Head, error) {
	var b, edges Batch
	fill(&b)
	before, after := queue[hexutil.Uint64](&edges, "eth_blockNumber", false), header(&edges, latest)
	calls := slices.Concat(edges.calls[:1], b.calls, edges.calls[1:])
	if len(calls) > c.BatchLimit() {
		calls = edges.calls[1:]
	}
	if err := c.send(ctx, calls, latest); err != nil {
		return Head{}, err
	}
	head, err := after.Get()
	if err != nil {
		return Head{}, err
	}
	if first, err := before.Get(); err != nil || uint64(first) != head.Number || len(calls) > c.BatchLimit() {
		if err := c.send(ctx, b.calls, hexutil.EncodeUint64(head.Number)); err != nil {
			return Head{}, err
		}
	}
	return head, finish(b.after)
}

// ReadAt answers everything that fill queues from a block that an earlier Read returned.
func (c *Client) ReadAt(ctx context.Context, head Head, fill func(*Batch)) error {
	return c.run(ctx, hexutil.EncodeUint64(head.Number), fill)
}

// Ask answers calls that need not agree on a block, such as receipts and logs.
func (c *Client) Ask(ctx context.Context, fill func(*Batch)) error { return c.run(ctx, latest, fill) }

func (c *Client) run(ctx context.Context, block string, fill func(*Batch)) error {
	var b Batch
	fill(&b)
	if err := c.send(ctx, b.calls, block); err != nil {
		return err
	}
	return finish(b.after)
}

// Now returns the later of the block's time and a clock's: the next block is no earlier than either.
func (h Head) Now(clock time.Time) time.Time {
	if clock.After(h.Time) {
		return clock.Round(0).UTC()
	}
	return h.Time
}

// Stands queues a check that an earlier head is still part of the chain.
func Stands(b *Batch, earlier Head) func() bool {
	result := Block(b, earlier.Number)
	return func() bool {
		block, err := result.Get()
		return err == nil && block.Hash == earlier.Hash
	}
}

// BlockBefore returns a block that is older than t and at most slack blocks before the
// newest such block, or block 0 if none is older.
func (c *Client) BlockBefore(ctx context.Context, head Head, t time.Time, slack uint64) (uint64, error) {
	const probes = 16
	if head.Time.Before(t) {
		return head.Number, nil
	}
	older, newer := uint64(0), head.Number
	for newer-older > slack+1 {
		var blocks []Result[Head]
		err := c.Ask(ctx, func(b *Batch) {
			step := (newer-older)/probes + 1
			for number := older + step; number < newer; number += step {
				blocks = append(blocks, Block(b, number))
			}
		})
		if err != nil {
			return 0, err
		}
		for _, result := range blocks {
			block, err := result.Get()
			if err != nil {
				return 0, err
			}
			if !block.Time.Before(t) {
				newer = block.Number
				break
			}
			older = block.Number
		}
	}
	return older, nil
}
