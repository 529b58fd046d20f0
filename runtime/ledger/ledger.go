// Package ledger is a wallet's own record on ChainWhisper, read from the chain alone, so it
// includes what others did to its orders and what was done in the web app.
//
// ReadFunded and ReadHoldings read the present. A Ledger keeps the past and brings it up to date:
// Sync returns a History, whose Fills go into Profit, and Activity reports what is new.
// Orders with an unverified token are left out of everything.
package ledger

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Ledger follows one wallet on one network. It is safe for concurrent use.
type Ledger struct {
	client *node.Client
	wallet common.Address
	clock  func() time.Time

	turn chan struct{} // holds a token while one call updates last
	last *History
}

// New returns a ledger that has read nothing yet. The clock is normally time.Now.
func New(client *node.Client, wallet common.Address, clock func() time.Time) *Ledger {
	return &Ledger{client: client, wallet: wallet, clock: clock, turn: make(chan struct{}, 1)}
}

// History is everything that concerns a wallet up to one block. It never changes, and holds nothing decrypted.
type History struct {
	Wallet common.Address
	Head   node.Head
	// Now is the time by which expiry is judged.
	Now time.Time

	// from is the first block whose logs were read.
	from   uint64
	logs   []contract.Log
	blocks map[uint64]node.Head
	orders map[order.ID]reading
	// lastFills has the closing filler's totals on each standard order whose last fill logged no amounts.
	lastFills map[order.ID]order.Totals
	deals     map[order.ID]deal
}

// reading is an order as it was at a block. Its status is kept current only when it lapses.
type reading struct {
	*order.Order
	at node.Head
}

// Sync returns the history up to the newest block. With no new block it costs one request.
func (l *Ledger) Sync(ctx context.Context) (*History, error) { return l.sync(ctx, math.MaxUint64) }

// sync also covers the blocks from floor on, which may be before the wallet's first order.
func (l *Ledger) sync(ctx context.Context, floor uint64) (*History, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, fault.New(fault.Provider, "the wallet's history is still being read").Then("Try again shortly.").Because(ctx.Err())
	}
	h, err := l.follow(ctx, floor)
	if h == nil && err == nil {
		h, err = l.load(ctx, floor)
	}
	if err != nil {
		return nil, err
	}
	l.last = h
	return h, nil
}

// follow extends the last history, or returns nil if there is none that still holds.
func (l *Ledger) follow(ctx context.Context, floor uint64) (*History, error) {
	last := l.last
	if last == nil || floor < last.from {
		return nil, nil
	}
	var stands func() bool
	head, err := l.client.Read(ctx, func(b *node.Batch) { stands = node.Stands(b, last.Head) })
	if err != nil || !stands() || head.Number < last.Head.Number {
		return nil, err
	}
	h := &History{
		Wallet: l.wallet, Head: head, Now: head.Now(l.clock()), from: last.from, logs: slices.Clip(last.logs),
		blocks: maps.Clone(last.blocks), orders: maps.Clone(last.orders), lastFills: maps.Clone(last.lastFills), deals: maps.Clone(last.deals),
	}
	var filters []node.Filter
	if from := last.Head.Number + 1; from <= head.Number {
		filters = append(walletFilters(l.wallet, from, head.Number), venueFills(from, head.Number))
	}
	return h, h.extend(ctx, l.client, filters)
}

func (l *Ledger) load(ctx context.Context, floor uint64) (*History, error) {
	orders, head, err := involving(l.wallet).Orders(ctx, l.client, nil)
	if err != nil {
		return nil, err
	}
	h := &History{
		Wallet: l.wallet, Head: head, Now: head.Now(l.clock()), from: min(floor, head.Number+1),
		blocks: map[uint64]node.Head{}, orders: map[order.ID]reading{}, lastFills: map[order.ID]order.Totals{}, deals: map[order.ID]deal{},
	}
	h.remember(orders)
	if len(orders) > 0 {
		first, err := blockBeforeAll(ctx, l.client, head, orders)
		if err != nil {
			return nil, err
		}
		h.from = min(h.from, first)
	}
	if h.from > head.Number {
		return h, nil
	}
	made := slices.DeleteFunc(orders, func(o *order.Order) bool { return o.Maker != l.wallet })
	filters := append(walletFilters(l.wallet, h.from, head.Number), orderFilters(made, topicsOf(fillEvents), h.from, head.Number)...)
	return h, h.extend(ctx, l.client, filters)
}

func involving(wallet common.Address) order.Index {
	return slices.Concat(order.Of(wallet, order.Maker), order.Of(wallet, order.Taker), order.Of(wallet, order.Filler))
}

func (h *History) remember(orders []*order.Order) {
	for _, o := range orders {
		h.orders[o.ID] = reading{o, h.Head}
	}
}

// extend adds the filters' logs that concern the wallet, with all that is needed to read them.
func (h *History) extend(ctx context.Context, client *node.Client, filters []node.Filter) error {
	logs, err := client.ScanLogs(ctx, filters...)
	if err != nil {
		return err
	}
	orders, err := order.ReadAll(ctx, client, h.Head, h.unread(logs))
	if err != nil {
		return err
	}
	h.remember(orders)
	logs = slices.DeleteFunc(logs, func(log contract.Log) bool { return !h.concerns(log) })
	h.logs = append(h.logs, logs...)
	if err := client.ReadAt(ctx, h.Head, func(b *node.Batch) { h.queueDetails(b, logs) }); err != nil {
		return err
	}
	return h.readDeals(ctx, client, logs)
}

// unread returns the orders that are new in logs, and those of the wallet that have lapsed.
func (h *History) unread(logs []contract.Log) []order.ID {
	ids := map[order.ID]bool{}
	for _, log := range logs {
		id := order.InLog(log, 1)
		if _, known := h.orders[id]; !known && !id.IsZero() && h.named(log) {
			ids[id] = true
		}
	}
	for id, o := range h.orders {
		if o.Maker == h.Wallet && o.at.Hash != h.Head.Hash && o.LapsedSince(o.at.Time, h.Now) {
			ids[id] = true
		}
	}
	return slices.Collect(maps.Keys(ids))
}

func (h *History) named(log contract.Log) bool {
	return party(log, 2) == h.Wallet || party(log, 3) == h.Wallet
}

func (h *History) concerns(log contract.Log) bool {
	o, known := h.orders[order.InLog(log, 1)]
	return isMessage(log) || known && (h.named(log) || o.Maker == h.Wallet)
}

// queueDetails reads the time of each log's block, and what a last fill's log leaves out.
func (h *History) queueDetails(b *node.Batch, logs []contract.Log) {
	for _, log := range logs {
		block := node.Block(b, uint64(log.BlockNumber))
		b.After(func() (err error) {
			h.blocks[uint64(log.BlockNumber)], err = block.Get()
			return err
		})
	}
	for _, log := range bareLastFills(logs) {
		id := order.InLog(log, 1)
		totals := order.FilledBy(b, id, party(log, 2))
		b.After(func() (err error) {
			h.lastFills[id], err = totals.Get()
			return err
		})
	}
}

func (h *History) timeOf(log contract.Log) time.Time { return h.blocks[uint64(log.BlockNumber)].Time }
