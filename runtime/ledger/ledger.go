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

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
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
	trail  *order.Trail
	blocks map[uint64]node.Head
	// readAt is when each of the trail's orders was read. Its status is kept current only when it lapses.
	readAt map[order.ID]node.Head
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
		Wallet: l.wallet, Head: head, Now: head.Now(l.clock()), from: last.from,
		trail: last.trail.Clone(), blocks: maps.Clone(last.blocks), readAt: maps.Clone(last.readAt),
	}
	var filters []node.Filter
	if from := last.Head.Number + 1; from <= head.Number {
		// Everybody's fills, since an order may be opened and filled in the same few blocks.
		fills := node.Filter{Addresses: escrowAddresses(), Topics: [][]common.Hash{order.FillEvents.Topics()}, From: from, To: head.Number}
		filters = append(walletFilters(l.wallet, from, head.Number), fills)
	}
	return h, h.extend(ctx, l.client, filters)
}

func (l *Ledger) load(ctx context.Context, floor uint64) (*History, error) {
	involving := slices.Concat(order.Of(l.wallet, order.Maker), order.Of(l.wallet, order.Taker), order.Of(l.wallet, order.Filler))
	orders, head, err := involving.Orders(ctx, l.client, nil)
	if err != nil {
		return nil, err
	}
	h := &History{
		Wallet: l.wallet, Head: head, Now: head.Now(l.clock()), from: min(floor, head.Number+1),
		trail: order.NewTrail(l.wallet, nil), blocks: map[uint64]node.Head{}, readAt: map[order.ID]node.Head{},
	}
	h.remember(orders)
	if len(orders) > 0 {
		first, err := order.BlockBefore(ctx, l.client, head, orders...)
		if err != nil {
			return nil, err
		}
		h.from = min(h.from, first)
	}
	if h.from > head.Number {
		return h, nil
	}
	made := slices.DeleteFunc(orders, func(o *order.Order) bool { return o.Maker != l.wallet })
	filters := append(walletFilters(l.wallet, h.from, head.Number), order.FillEvents.Filters(made, h.from, head.Number)...)
	return h, h.extend(ctx, l.client, filters)
}

// walletFilters select what the wallet did, and the orders and messages that were sent to it.
func walletFilters(wallet common.Address, from, to uint64) []node.Filter {
	us := []common.Hash{common.BytesToHash(wallet[:])}
	done := slices.Concat(order.OpeningEvents.Topics(), order.FillEvents.Topics(), order.ReceiptEvents.Topics())
	addressed := append(order.OpeningEvents.Topics(), contract.Messaging.Topic("MessageSent"))
	return []node.Filter{
		{Addresses: escrowAddresses(), Topics: [][]common.Hash{done, nil, us}, From: from, To: to},
		{Addresses: append(escrowAddresses(), manifest.Messaging.Address()), Topics: [][]common.Hash{addressed, nil, nil, us}, From: from, To: to},
	}
}

func escrowAddresses() (addresses []common.Address) {
	for _, escrow := range manifest.Escrows {
		addresses = append(addresses, escrow.Address())
	}
	return addresses
}

func (h *History) remember(orders []*order.Order) {
	for _, o := range orders {
		h.trail.Orders[o.ID], h.readAt[o.ID] = o, h.Head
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
	if err := client.ReadAt(ctx, h.Head, func(b *node.Batch) { h.queueBlocks(b, logs) }); err != nil {
		return err
	}
	return h.trail.Add(ctx, client, h.Head, logs)
}

// unread returns the orders that are new in logs, and those of the wallet that have lapsed.
func (h *History) unread(logs []contract.Log) []order.ID {
	ids := map[order.ID]bool{}
	for _, log := range logs {
		id := order.InLog(log, 1)
		if _, known := h.trail.Orders[id]; !known && !id.IsZero() && h.named(log) {
			ids[id] = true
		}
	}
	for id, o := range h.trail.Orders {
		if at := h.readAt[id]; o.Maker == h.Wallet && at.Hash != h.Head.Hash && o.LapsedSince(at.Time, h.Now) {
			ids[id] = true
		}
	}
	return slices.Collect(maps.Keys(ids))
}

func (h *History) named(log contract.Log) bool {
	return log.Party(2) == h.Wallet || log.Party(3) == h.Wallet
}

func (h *History) concerns(log contract.Log) bool {
	o, known := h.trail.Orders[order.InLog(log, 1)]
	return action.IsMessage(log) || known && (h.named(log) || o.Maker == h.Wallet)
}

// queueBlocks reads the time of each log's block.
func (h *History) queueBlocks(b *node.Batch, logs []contract.Log) {
	for _, log := range logs {
		block := node.Block(b, uint64(log.BlockNumber))
		b.After(func() (err error) {
			h.blocks[uint64(log.BlockNumber)], err = block.Get()
			return err
		})
	}
}

func (h *History) timeOf(log contract.Log) time.Time { return h.blocks[uint64(log.BlockNumber)].Time }
