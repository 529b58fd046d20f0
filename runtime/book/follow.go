package book

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// follow returns the book at the newest block, or nil if the logs cannot lead there: the
// last snapshot's block has been replaced, or the node will not give them.
func (k *Book) follow(ctx context.Context, wallet common.Address, doubted []order.ID) (*Snapshot, error) {
	s := k.last
	escrows := []common.Address{manifest.StandardEscrow.Address(), manifest.PrivateEscrow.Address(), manifest.RecurringEscrow.Address()}
	var stands func() bool
	var since node.Result[[]contract.Log]
	head, err := k.client.Read(ctx, func(b *node.Batch) {
		k.prices.Queue(b)
		stands = node.Stands(b, s.Head)
		since = node.Logs(b, node.Filter{Addresses: escrows, From: s.Head.Number + 1, To: node.Newest})
	})
	if err != nil {
		return nil, err
	}
	next := &Snapshot{head, head.Now(k.now()), wallet, maps.Clone(s.entries)}
	stale := map[order.ID]bool{}
	for _, id := range doubted {
		next.markIfListed(id, stale)
	}
	if head.Hash == s.Head.Hash {
		return next, next.reread(ctx, k.client, stale)
	}
	logs, err := since.Get()
	if err != nil || !stands() || head.Number <= s.Head.Number {
		return nil, nil //nolint:nilerr // Without the logs the caller reads the whole book again.
	}
	slices.SortFunc(logs, contract.Log.Compare)
	for _, log := range slices.CompactFunc(logs, func(a, b contract.Log) bool { return a.Compare(b) == 0 }) {
		if uint64(log.BlockNumber) <= head.Number {
			next.apply(log, stale)
		}
	}
	return next, next.reread(ctx, k.client, stale)
}

// apply changes the book as a log says, or marks its order stale where the log does not say enough.
func (s *Snapshot) apply(log contract.Log, stale map[order.ID]bool) {
	id := order.InLog(log, 1)
	if order.OpeningEvents.Has(log) {
		stale[id] = true
		return
	}
	if fill, ok := order.PartialFillIn(log); ok && s.applyFill(id, fill) {
		return
	}
	switch order.EventName(log) {
	case "TradeFilled", "TradeCancelled", "TradeDeclined", "TradeExpired", "RecurringOrderCancelled", "RecurringOrderPaused":
		delete(s.entries, id)
		delete(stale, id)
	case "RecurringOrderResumed":
		stale[id] = true
	case "SiblingCounterClosed":
		s.markIfListed(order.InLog(log, 3), stale)
	default:
		s.markIfListed(id, stale)
	}
}

func (s *Snapshot) markIfListed(id order.ID, stale map[order.ID]bool) {
	if _, listed := s.entries[id]; listed {
		stale[id] = true
	}
}

func (s *Snapshot) applyFill(id order.ID, fill order.PartialFill) bool {
	e, listed := s.entries[id]
	// A fill that does not continue from our remainder shows that we have missed one.
	if !listed || new(big.Int).Add(fill.RemainingRequestAmount, fill.RequestAmountIn).Cmp(e.order.RemainingRequest) != 0 {
		return false
	}
	changed := *e.order
	changed.RemainingOffer, changed.RemainingRequest = fill.RemainingOfferAmount, fill.RemainingRequestAmount
	e.order = &changed
	if e.paid != nil && fill.Filler == e.payer {
		e.paid = new(big.Int).Add(e.paid, fill.RequestAmountIn)
	}
	s.entries[id] = e
	return true
}

// reread reads the stale orders again, and those that look expired but may have been extended.
func (s *Snapshot) reread(ctx context.Context, client *node.Client, stale map[order.ID]bool) error {
	for id, e := range s.entries {
		if e.read.Hash != s.Head.Hash && e.order.LapsedSince(e.read.Time, s.Now) {
			stale[id] = true
		}
	}
	orders, err := order.ReadAll(ctx, client, s.Head, slices.Collect(maps.Keys(stale)))
	for id := range stale {
		delete(s.entries, id)
	}
	s.add(orders)
	return err
}
