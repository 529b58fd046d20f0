package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const (
	pageSize = 20
	fillsAge = 10 * time.Second
	// A page waits this long for the chain: briefly if it has fills to show meanwhile.
	firstPatience = 3 * time.Second
	laterPatience = 500 * time.Millisecond
)

func (l line) time() time.Time {
	if l.fill != nil {
		return l.fill.Time
	}
	return cmp.Or(l.op.FinishedAt, l.op.PlannedAt)
}

// position is what is left of the history. Both numbers count from the oldest, so what
// happens later does not move it.
type position struct {
	// operations is the Seq of the next operation, and fills the number of fills left.
	operations uint64
	fills      int
}

var newest = position{math.MaxUint64, math.MaxInt}

const cursorFormat = "%d-%d"

// History returns a page of operations and fills, newest first. The cost of a page does not
// depend on how many there are. If the chain cannot be read, the page comes with an error.
func (d *Dashboard) History(ctx context.Context, cursor string) (page []owner.Activity, next string, err error) {
	from := newest
	if _, err := fmt.Sscanf(cursor, cursorFormat, &from.operations, &from.fills); cursor != "" && (err != nil || from.fills < 0) {
		return nil, "", fault.Invalid("cursor", "that page of the history does not exist")
	}
	fills, unread := d.recentFills(ctx)
	lines, rest, err := d.lines(from, fills, pageSize)
	if err != nil {
		return nil, "", err
	}
	for _, l := range lines {
		page = append(page, l.activity(d.Manifest))
	}
	if rest != nil {
		next = fmt.Sprintf(cursorFormat, rest.operations, rest.fills)
	}
	return page, next, unread
}

// recentFills never keeps the panel waiting for long: it settles for the last good reading.
func (d *Dashboard) recentFills(ctx context.Context) ([]ledger.Fill, error) {
	patience := laterPatience
	if d.fills.good.Load() == nil {
		patience = firstPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	good, err := d.fills.get(ctx, d, fillsAge, d.readFills)
	var fills []ledger.Fill
	if good != nil {
		fills = good.value
		if err == nil || errors.Is(err, errSlow) {
			return fills, nil
		}
	}
	return fills, fault.New(fault.Provider, "fills by others may be missing, because %s", fault.From(err).Message).Because(err)
}

// allFills waits for a current reading.
func (d *Dashboard) allFills(ctx context.Context) ([]ledger.Fill, error) {
	read, err := d.fills.get(ctx, d, fillsAge, d.readFills)
	if err != nil {
		return nil, err
	}
	return read.value, nil
}

func (d *Dashboard) readFills(ctx context.Context) ([]ledger.Fill, error) {
	history, err := d.Ledger.Sync(ctx)
	if err != nil {
		return nil, err
	}
	return history.Fills(d.PrivacyKey())
}

// lines merges up to limit operations and fills. It also returns where the rest starts, or nil if there is none.
func (d *Dashboard) lines(from position, fills []ledger.Fill, limit int) (lines []line, rest *position, err error) {
	m := merger{fills: fills[:min(from.fills, len(fills))], live: d.Live()}
	err = d.Store.View(func(tx *store.Tx) error {
		if err := m.load(tx, from.operations, limit+1); err != nil {
			return err
		}
		for {
			at := m.position()
			next, found, err := m.next(tx)
			if err != nil || !found {
				return err
			}
			if len(lines) == limit {
				rest = &at
				return nil
			}
			lines = append(lines, next)
		}
	})
	return lines, rest, err
}

// merger takes whichever is newer of the next operation and the next fill.
type merger struct {
	// operations is newest first, and fills oldest first.
	operations []*runner.Operation
	fills      []ledger.Fill
	live       []*runner.Operation
}

func (m *merger) load(tx *store.Tx, from uint64, count int) error {
	if from == 0 {
		return nil
	}
	return runner.Past(tx, from, func(op *runner.Operation) bool {
		// The store does not follow the passing statuses of an operation that is under way.
		if i := slices.IndexFunc(m.live, func(live *runner.Operation) bool { return live.ID == op.ID }); i >= 0 && !op.Ended() {
			op = m.live[i]
		}
		m.operations = append(m.operations, op)
		return len(m.operations) < count
	})
}

func (m *merger) position() position {
	at := position{fills: len(m.fills)}
	if len(m.operations) > 0 {
		at.operations = m.operations[0].Seq
	}
	return at
}

func (m *merger) next(tx *store.Tx) (next line, found bool, err error) {
	if found = len(m.operations) > 0; found {
		next.op = m.operations[0]
	}
	for len(m.fills) > 0 {
		fill := &m.fills[len(m.fills)-1]
		if found && !fill.Time.After(next.time()) {
			break
		}
		m.fills = m.fills[:len(m.fills)-1]
		if ours, err := m.sentByOperation(tx, fill.Transaction); err != nil || !ours {
			return line{fill: fill}, true, err
		}
	}
	if found {
		m.operations = m.operations[1:]
	}
	return next, found, nil
}

// sentByOperation reports a fill that its operation's line already shows.
func (m *merger) sentByOperation(tx *store.Tx, hash common.Hash) (bool, error) {
	for _, op := range m.live {
		if slices.ContainsFunc(op.Transactions, func(t runner.Transaction) bool { return t.Hash() == hash }) {
			return true, nil
		}
	}
	return audit.Sent(tx, hash)
}
