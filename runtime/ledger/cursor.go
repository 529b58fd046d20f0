package ledger

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
)

const (
	wholeBlock = math.MaxUint32
	// cursorFormat starts with its version, because the signer stores cursors.
	cursorFormat    = "a1-%x-%x-%x-%x"
	maxCursorLength = 64
)

// Cursor marks how far a reader of Activity has come. In JSON it is short opaque text.
type Cursor struct {
	// Every log up to this index of this block has been reported.
	block uint64
	index uint32
	// hash is the start of that block's hash, which shows whether it has been replaced.
	hash uint32
	// Every expiry up to this Unix second has been reported.
	second uint64
}

func cursorAt(block node.Head, index uint32, second uint64) Cursor {
	return Cursor{block.Number, index, binary.BigEndian.Uint32(block.Hash[:]), second}
}

// CursorAt returns the cursor from which Activity reports what happened at or after t.
func (l *Ledger) CursorAt(ctx context.Context, t time.Time) (Cursor, error) {
	t = t.Truncate(time.Second)
	block, err := l.client.Read(ctx, func(*node.Batch) {})
	if err != nil {
		return Cursor{}, err
	}
	number, err := l.client.BlockBefore(ctx, block, t, 0)
	if err == nil && number != block.Number {
		err = l.client.Ask(ctx, func(b *node.Batch) { node.Block(b, number).Into(&block) })
	}
	return cursorAt(block, wholeBlock, uint64(max(t.Unix()-1, 0))), err
}

// Cursor returns the cursor from which Activity reports what happens after this history.
func (h *History) Cursor() Cursor { return cursorAt(h.Head, wholeBlock, uint64(h.Now.Unix())) }

func (c Cursor) precedes(log contract.Log) bool {
	block := uint64(log.BlockNumber)
	return c.block < block || c.block == block && uint(c.index) < uint(log.Index)
}

// IsZero reports whether the cursor was never set.
func (c Cursor) IsZero() bool { return c == Cursor{} }

func (c Cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.block, c.index+1, c.hash, c.second)
}

// ParseCursor reads what String wrote.
func ParseCursor(text string) (Cursor, error) {
	var c Cursor
	if len(text) <= maxCursorLength {
		_, _ = fmt.Sscanf(text, cursorFormat, &c.block, &c.index, &c.hash, &c.second) // Checked by writing it back.
		c.index--
	}
	if c.String() != text || c.block > math.MaxInt64 {
		return Cursor{}, badCursor("is not one that this tool returned")
	}
	return c, nil
}

func badCursor(why string) error {
	return fault.Invalid("cursor", "cursor %s", why).Then("Pass the last cursor unchanged, or leave it out.")
}

// MarshalText writes the cursor.
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (c *Cursor) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCursor(string(text))
	return err
}
