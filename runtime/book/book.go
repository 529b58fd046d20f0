// Package book keeps the whole public order book, and says what a wallet can fill in it.
//
// The first Read loads every open public order at one block. Later ones bring that up to
// date from the escrows' logs, in one request unless an order has to be read again.
package book

import (
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

// reloadAfter bounds how long a log that the node left out can keep the book wrong.
const reloadAfter = 10 * time.Minute

// Snapshot is every open public order at one block. It is complete and never changes.
type Snapshot struct {
	Head node.Head
	// Now is the time by which expiry is judged.
	Now time.Time

	wallet  common.Address
	entries map[order.ID]entry
}

type entry struct {
	order *order.Order
	// read is the block at which the order's view was last read.
	read node.Head
	// paid is what payer has paid into the order, or nil if that has not been read.
	payer common.Address
	paid  *big.Int
}

// Book follows the public orders of one chain. It is safe for concurrent use.
type Book struct {
	client *node.Client
	prices *price.Source
	now    func() time.Time

	turn   chan struct{} // holds a token while one call updates the fields below
	last   *Snapshot
	loaded time.Time
}

// New returns a book that has read nothing yet. The clock is normally time.Now.
func New(client *node.Client, prices *price.Source, clock func() time.Time) *Book {
	return &Book{client: client, prices: prices, now: clock, turn: make(chan struct{}, 1)}
}

// Read returns the book as the wallet may fill it; the zero address stands for a newcomer.
// A book that cannot be read whole is an error. The reference prices are refreshed on the way.
// Doubted orders are read again whatever the logs say.
func (k *Book) Read(ctx context.Context, wallet common.Address, doubted ...order.ID) (*Snapshot, error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return nil, incomplete(ctx.Err())
	}
	s, err := k.current(ctx, wallet, doubted)
	if err == nil {
		err = s.readPayments(ctx, k.client)
	}
	if err != nil {
		return nil, incomplete(err)
	}
	k.last = s
	return s, nil
}

func incomplete(cause error) error {
	message := "the order book could not be read in full, so nothing is ranked"
	if fault.Is(cause, fault.Provider) {
		message += ": " + fault.From(cause).Message
	}
	return fault.New(fault.Provider, "%s", message).Then("Try again shortly.").Because(cause)
}

func (k *Book) current(ctx context.Context, wallet common.Address, doubted []order.ID) (*Snapshot, error) {
	clock := k.now().Round(0)
	if age := clock.Sub(k.loaded); k.last != nil && age >= 0 && age < reloadAfter {
		if s, err := k.follow(ctx, wallet, doubted); s != nil || err != nil {
			return s, err
		}
	}
	orders, head, err := order.OpenPublic().Orders(ctx, k.client, k.prices.Queue)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{head, head.Now(clock), wallet, make(map[order.ID]entry, len(orders))}
	s.add(orders)
	k.last, k.loaded = nil, clock
	return s, nil
}

func (s *Snapshot) add(orders []*order.Order) {
	for _, o := range orders {
		if !o.Public || o.Status != order.Open {
			continue
		}
		e := entry{order: o, read: s.Head}
		if o.Policy != nil && o.RemainingRequest.Cmp(o.RequestAmount) == 0 {
			e.payer, e.paid = s.wallet, new(big.Int)
		}
		s.entries[o.ID] = e
	}
}

// limitsWallets reports whether what a wallet has paid before decides what it may pay now.
func limitsWallets(o *order.Order) bool {
	p := o.Policy
	return p != nil && (p.OneFillPerWallet || p.MaxRequestAmountPerWallet.Sign() > 0) && o.RemainingRequest.Cmp(o.RequestAmount) != 0
}

// readPayments reads what the wallet has paid into the orders where that matters and is not known.
func (s *Snapshot) readPayments(ctx context.Context, client *node.Client) error {
	if s.wallet == (common.Address{}) {
		return nil
	}
	return client.ReadAt(ctx, s.Head, func(b *node.Batch) {
		for id, e := range s.entries {
			if !limitsWallets(e.order) || e.payer == s.wallet && e.paid != nil {
				continue
			}
			result := order.FilledBy(b, id, s.wallet)
			b.After(func() error {
				totals, err := result.Get()
				s.entries[id] = entry{e.order, e.read, s.wallet, totals.RequestAmountPaid}
				return err
			})
		}
	})
}

// Orders returns the book's orders in no order, those that have expired unreclaimed too.
func (s *Snapshot) Orders() []*order.Order {
	orders := make([]*order.Order, 0, len(s.entries))
	for _, e := range s.entries {
		orders = append(orders, e.order)
	}
	return orders
}

// Reread returns those of a snapshot's orders that are about to be shown, with their present expiry.
func (k *Book) Reread(ctx context.Context, s *Snapshot, orders []*order.Order) ([]*order.Order, error) {
	orders, err := order.RereadExpiring(ctx, k.client, s.Head, orders)
	if err != nil {
		return nil, incomplete(err)
	}
	return orders, nil
}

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
