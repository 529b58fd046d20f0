package ledger

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Record is what the chain shows of an address. Anyone can build one cheaply by trading
// with themselves, so it is evidence of activity and not of honesty.
type Record struct {
	Head         node.Head
	IsContract   bool
	Transactions uint64
	// Made counts its orders by status, and Taken the orders of others that it has filled.
	Made  map[order.Status]int
	Taken int
	// Sold counts its orders that the public chain shows to be filled at least in part.
	Sold int
	// FirstOrder and LastOrder are when it made them, in Unix seconds, or 0.
	FirstOrder, LastOrder uint64
}

// ReadRecord reads an address's record. The clock decides which of its orders have expired.
func ReadRecord(ctx context.Context, client *node.Client, address common.Address, clock time.Time) (*Record, error) {
	r := &Record{Made: map[order.Status]int{}}
	var code []byte
	made, head, err := order.Of(address, order.Maker).Orders(ctx, client, func(b *node.Batch) {
		node.Code(b, address).Into(&code)
		node.MinedNonce(b, address).Into(&r.Transactions)
	})
	if err != nil {
		return nil, err
	}
	taken := order.Of(address, order.Filler)
	if err := taken.ReadAt(ctx, client, head); err != nil {
		return nil, err
	}
	r.Head, r.IsContract, r.Taken = head, len(code) > 0, len(taken.IDs())
	for _, o := range made {
		r.Made[o.StatusAt(head.Now(clock))]++
		partly := o.Policy != nil && o.HoldsFunds() && o.RemainingRequest.Cmp(o.RequestAmount) < 0
		if partly || o.Status == order.Filled || o.Recurring != nil && o.Recurring.Executions > 0 {
			r.Sold++
		}
	}
	if len(made) > 0 {
		r.FirstOrder, r.LastOrder = made[len(made)-1].CreatedAt, made[0].CreatedAt
	}
	return r, nil
}

// Dealings is what has passed between the wallet and one other address.
type Dealings struct {
	Fills int
	// LastFill is zero if there has been none.
	LastFill time.Time
	// OrdersSent and OrdersReceived count counters and orders with a fixed recipient.
	OrdersSent, OrdersReceived int
}

// With returns the wallet's dealings with an address.
func (h *History) With(address common.Address) (Dealings, error) {
	fills, err := h.Fills(coti.Key{})
	var d Dealings
	for _, fill := range fills {
		if fill.Counterparty == address {
			d.Fills, d.LastFill = d.Fills+1, fill.Time
		}
	}
	for _, log := range h.trail.Logs {
		switch maker, recipient := log.Party(2), log.Party(3); {
		case !order.OpeningEvents.Has(log):
		case maker == h.Wallet && recipient == address:
			d.OrdersSent++
		case maker == address && recipient == h.Wallet:
			d.OrdersReceived++
		}
	}
	return d, err
}
