package node

import (
	"context"
	"time"
)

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
