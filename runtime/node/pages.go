package node

import (
	"context"
	"errors"
	"math/big"
)

const (
	pageLimit = 100
	// rowsAhead is how many rows one request asks for once a list is known to be long.
	rowsAhead = 3200
	// maxPages ends a list that a node makes up as it goes.
	maxPages = 20_000
)

// Page is one answer of a paged view. A NextOffset of 0 ends the list.
type Page[T any] struct {
	Rows       []T
	NextOffset *big.Int
}

// List gathers the rows of a paged view. They are complete once ReadLists has succeeded.
type List[T any] struct {
	Rows []T

	page           func(b *Batch, offset, limit *big.Int) Result[Page[T]]
	offset, stride uint64
	pages          int
	done           bool
}

// NewList returns an unread list whose pages are queued by page.
func NewList[T any](page func(b *Batch, offset, limit *big.Int) Result[Page[T]]) *List[T] {
	return &List[T]{page: page}
}

// queue asks for the next page and for those that should follow it, going by the size of
// the last. A guess is used only if the page before it names its offset.
func (l *List[T]) queue(b *Batch, most int) {
	if l.done {
		return
	}
	count := uint64(1)
	if l.stride > 0 {
		count = max(1, min(uint64(most), rowsAhead/l.stride))
	}
	guesses := map[uint64]Result[Page[T]]{}
	for i := range count {
		offset := l.offset + i*l.stride
		guesses[offset] = l.page(b, new(big.Int).SetUint64(offset), big.NewInt(pageLimit))
	}
	b.After(func() error {
		for result, asked := guesses[l.offset]; asked && !l.done; result, asked = guesses[l.offset] {
			page, err := result.Get()
			if err != nil {
				return err
			}
			if err := l.take(page); err != nil {
				return Unreadable(err)
			}
		}
		return nil
	})
}

func (l *List[T]) take(page Page[T]) error {
	const offsetBits = 48
	if l.pages++; l.pages > maxPages || len(page.Rows) > pageLimit || page.NextOffset.BitLen() > offsetBits {
		return errors.New("the list is longer than a list can be")
	}
	l.Rows = append(l.Rows, page.Rows...)
	switch next := page.NextOffset.Uint64(); {
	case next > l.offset:
		l.offset, l.stride = next, next-l.offset
	case next == 0 || len(page.Rows) == 0:
		l.done = true
	default:
		return errors.New("the list's offset does not advance")
	}
	return nil
}

// ReadLists reads the lists to their ends at the newest block, which it returns. Whatever
// also queues, if it is not nil, rides in the first request.
func ReadLists[T any](ctx context.Context, c *Client, also func(*Batch), lists ...*List[T]) (Head, error) {
	head, err := c.Read(ctx, func(b *Batch) {
		if also != nil {
			also(b)
		}
		queuePages(b, c, lists)
	})
	if err != nil {
		return head, err
	}
	return head, ReadListsAt(ctx, c, head, lists...)
}

// ReadListsAt reads the lists to their ends at a block that an earlier Read returned.
func ReadListsAt[T any](ctx context.Context, c *Client, head Head, lists ...*List[T]) error {
	for _, list := range lists {
		for !list.done {
			if err := c.ReadAt(ctx, head, func(b *Batch) { queuePages(b, c, lists) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func queuePages[T any](b *Batch, c *Client, lists []*List[T]) {
	for _, list := range lists {
		list.queue(b, max(c.BatchLimit(), maxInFlight))
	}
}
