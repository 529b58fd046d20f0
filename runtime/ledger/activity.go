package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

const (
	eventsPerPage = 12
	// reorganisationDepth is how far a cursor goes back when its block has been replaced.
	reorganisationDepth = 32
)

// Kind is what happened.
type Kind string

// The kinds of event. None is the wallet's own doing.
const (
	Filled    Kind = "order_filled"
	Countered Kind = "order_countered"
	Expired   Kind = "order_expired"
	Message   Kind = "message_received"
)

// Event is a public fact: it holds no confidential amount and no message's content.
type Event struct {
	Kind Kind
	Time time.Time
	// Order is the wallet's order, or for a counter the order that began the negotiation.
	Order order.ID
	// From is the filler, the counter's maker or the message's sender.
	From common.Address
	// One of these is set, by Kind.
	Fill      *Fill
	Counter   order.ID
	MessageID *big.Int

	log contract.Log
}

// Activity is a page of events, and the cursor that follows it.
type Activity struct {
	Events []Event
	Cursor Cursor
	// More says that further events are waiting already.
	More bool
}

// Activity returns what has happened since the cursor, without waiting. Nothing is missed;
// after a reorganisation, an event may be reported a second time.
func (l *Ledger) Activity(ctx context.Context, since Cursor) (Activity, error) {
	h, err := l.sync(ctx, since.block-min(since.block, reorganisationDepth))
	switch {
	case err != nil:
		return Activity{}, err
	case since.block > h.Head.Number+reorganisationDepth:
		return Activity{}, badCursor("is ahead of this chain, so it is from another")
	case since.block > h.Head.Number:
		return Activity{Cursor: since}, nil
	}
	block := h.Head
	if since.block != block.Number {
		if err := l.client.Ask(ctx, func(b *node.Batch) { node.Block(b, since.block).Into(&block) }); err != nil {
			return Activity{}, err
		}
	}
	if cursorAt(block, since.index, since.second) != since {
		since.block, since.index = since.block-min(since.block, reorganisationDepth), wholeBlock
	}
	return h.activity(since)
}

func (h *History) activity(since Cursor) (Activity, error) {
	events, err := h.logged(since)
	if err != nil {
		return Activity{}, err
	}
	if len(events) > eventsPerPage {
		last := events[eventsPerPage-1].log
		return Activity{events[:eventsPerPage], cursorAt(h.blocks[uint64(last.BlockNumber)], uint32(last.Index), since.second), true}, nil
	}
	page := Activity{Events: events, Cursor: h.Cursor()}
	page.Cursor.second = max(page.Cursor.second, since.second)
	expiries := h.expiries(since.second)
	for i, expiry := range expiries {
		// The cursor cannot tell apart the expiries of one second, so they share a page.
		if len(page.Events) >= eventsPerPage && (i == 0 || expiry.Time.After(expiries[i-1].Time)) {
			page.Cursor.second, page.More = uint64(expiry.Time.Unix()-1), true
			break
		}
		page.Events = append(page.Events, expiry)
	}
	return page, nil
}

// logged returns the fills, counters and messages after the cursor, in the chain's order.
func (h *History) logged(since Cursor) ([]Event, error) {
	first := slices.IndexFunc(h.trail.Logs, since.precedes)
	if first < 0 {
		return nil, nil
	}
	fills, err := h.Fills(coti.Key{})
	var events []Event
	for _, fill := range fills {
		if fill.Maker && since.precedes(fill.log) {
			events = append(events, Event{Kind: Filled, Time: fill.Time, Order: fill.Order, From: fill.Counterparty, Fill: &fill, log: fill.log})
		}
	}
	for _, log := range h.trail.Logs[first:] {
		event := Event{Time: h.timeOf(log), From: log.Party(2), log: log}
		switch o := h.trail.Orders[order.InLog(log, 1)]; {
		case log.Party(3) != h.Wallet:
			continue
		case action.IsMessage(log):
			event.Kind, event.MessageID = Message, log.Topics[1].Big()
		case order.OpeningEvents.Has(log) && !o.Parent.IsZero():
			event.Kind, event.Order, event.Counter = Countered, o.Parent, o.ID
		default:
			continue
		}
		events = append(events, event)
	}
	slices.SortFunc(events, func(a, b Event) int { return a.log.Compare(b.log) })
	return events, err
}

// expiries returns the wallet's orders that have expired after a Unix second, the earliest first.
func (h *History) expiries(after uint64) []Event {
	var events []Event
	for _, o := range h.trail.Orders {
		if o.Maker == h.Wallet && o.ExpiresAt > after && o.StatusAt(h.Now) == order.Expired {
			events = append(events, Event{Kind: Expired, Time: time.Unix(int64(o.ExpiresAt), 0).UTC(), Order: o.ID})
		}
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), a.Order.Compare(b.Order)) })
	return events
}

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
