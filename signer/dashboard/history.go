package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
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
			at := position{fills: len(m.fills)}
			if len(m.operations) > 0 {
				at.operations = m.operations[0].Seq
			}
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

func (m *merger) next(tx *store.Tx) (next line, found bool, err error) {
	if found = len(m.operations) > 0; found {
		next.op = m.operations[0]
	}
	for len(m.fills) > 0 {
		fill := &m.fills[len(m.fills)-1]
		if found && !fill.Time.After(timeOf(next.op)) {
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

// line is one line of history before it is worded. Exactly one of op and fill is set.
type line struct {
	op   *runner.Operation
	fill *ledger.Fill
}

func (l line) activity(m *manifest.Manifest) (a owner.Activity) {
	if l.op != nil {
		a = describeOperation(l.op)
	} else {
		a = describeFill(l.fill)
	}
	if a.Transaction != (common.Hash{}) {
		a.Link = m.TransactionLink(a.Transaction)
	}
	return a
}

func describeFill(f *ledger.Fill) owner.Activity {
	a := owner.Activity{
		Time: f.Time, Status: owner.Status{Result: owner.Succeeded, Label: "Filled"}, Transaction: f.Transaction,
		Title:  fmt.Sprintf("Sold %s for %s", f.Paid.Asset, f.Received.Asset),
		Detail: fmt.Sprintf("This wallet filled %s outside this app.", f.Order.Short()),
		Paid:   []action.Leg{f.Paid}, Received: []action.Leg{f.Received},
	}
	if f.Maker {
		a.Detail = fmt.Sprintf("%s filled your order %s.", manifest.Hex(f.Counterparty), f.Order.Short())
	}
	return a
}

// statuses words each status, and says what an unfinished operation waits for.
var statuses = map[runner.Status]struct {
	result         owner.Result
	label, awaited string
}{
	runner.Queued:            {owner.UnderWay, "Queued", "It is being checked against the chain."},
	runner.NeedsConfirmation: {owner.UnderWay, "Waiting for you", "It waits for your answer."},
	runner.Signing:           {owner.UnderWay, "Signing", "It is checking the chain before the next signature."},
	runner.Broadcasting:      {owner.UnderWay, "Sending", "Its transaction is being sent."},
	runner.Confirming:        {owner.UnderWay, "Confirming", "Its transaction waits to be mined."},
	runner.Uncertain:         {owner.UnderWay, "Outcome unknown", "The node has not confirmed that it has the transaction, so it is being sent again."},
	runner.Completed:         {owner.Succeeded, "Completed", ""},
	runner.Declined:          {owner.Abandoned, "Declined", ""},
	runner.NeedsReprepare:    {owner.Abandoned, "Out of date", ""},
	runner.NeedsSetup:        {owner.Abandoned, "Needed private trading", ""},
	runner.NeedsPrivateInput: {owner.Abandoned, "Needed private amounts", ""},
	runner.Failed:            {owner.Failed, "Failed", ""},
}

func timeOf(op *runner.Operation) time.Time { return cmp.Or(op.FinishedAt, op.PlannedAt) }

func describeOperation(op *runner.Operation) owner.Activity {
	a := owner.Activity{OperationID: op.ID, Time: timeOf(op), Title: op.Summary, Agent: owner.AgentName(op.By.Agent)}
	status := statuses[op.Status]
	a.Status = owner.Status{Result: status.result, Label: cmp.Or(status.label, string(op.Status))}
	for _, result := range op.Results {
		if result.Outcome != nil {
			a.Paid, a.Received = action.Tally(a.Paid, result.Outcome.Paid), action.Tally(a.Received, result.Outcome.Received)
		}
	}
	if n := len(op.Transactions); n > 0 {
		a.Transaction = op.Transactions[n-1].Hash()
	}
	a.Detail = cmp.Or(op.Delay.Reason, owner.Sentence(op.Shortfall()), status.awaited)
	if op.Fault != nil {
		a.Detail = owner.Sentence(op.Fault.Message)
	}
	return a
}

// Attention lists the operations that are under way or that left an allowance behind, with
// what the owner can do about each. It reads no chain.
func Attention(tx *store.Tx, m *manifest.Manifest, live []*runner.Operation) ([]owner.Activity, error) {
	var list []owner.Activity
	for _, op := range live {
		a := line{op: op}.activity(m)
		a.Remedies = []owner.Remedy{owner.Recheck, owner.Discard}
		switch {
		case len(op.Pending()) > 0:
			a.Remedies = []owner.Remedy{owner.Recheck, owner.SpeedUp, owner.CancelTransaction}
		case op.Status == runner.NeedsConfirmation:
			a.Remedies = []owner.Remedy{owner.Discard}
		}
		list = append(list, a)
	}
	leftovers, err := runner.Leftovers(tx)
	if err != nil {
		return nil, err
	}
	for _, leftover := range leftovers {
		i := slices.IndexFunc(list, func(a owner.Activity) bool { return a.OperationID == leftover.OperationID })
		if i < 0 {
			op, err := runner.Stored(tx, leftover.OperationID)
			if err != nil || op == nil {
				return nil, cmp.Or(err, error(store.ErrDamaged))
			}
			i, list = len(list), append(list, line{op: op}.activity(m))
		}
		list[i].Remedies = []owner.Remedy{owner.ClearAllowance}
		list[i].Detail = strings.TrimSpace(fmt.Sprintf("%s It left an unused %s allowance to %s.", list[i].Detail, leftover.Asset, spenderName(leftover.Spender)))
	}
	return list, nil
}

func spenderName(key manifest.Key) string {
	if kind, isEscrow := strings.CutSuffix(string(key), "Escrow"); isEscrow {
		return "the " + kind + " escrow"
	}
	return "the Privacy Portal"
}
