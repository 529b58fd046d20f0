package order

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// Fill is one exchange, from a wallet's side.
type Fill struct {
	Order ID
	// Maker is set when another filled the wallet's order.
	Maker          bool
	Counterparty   common.Address
	Paid, Received Funds
	// Receipted is set when the wallet's encrypted receipt of the fill was there to read.
	Receipted bool
	// Log is the fill's event, which tells one fill from another.
	Log contract.Log
}

// Trail is the logs that some orders have left, as one wallet reads them. It holds nothing decrypted.
//
// Logs alone lack a direct order's amounts, and may lack those of a standard order's last fill.
// Add reads both. For the latter it needs the closing filler's earlier fills in the trail too.
type Trail struct {
	Wallet common.Address
	Orders map[ID]*Order
	// Logs are in the chain's order. Those of other orders and contracts do no harm.
	Logs []contract.Log

	// openings has the filled direct orders, and transactions the logs in which their private tokens moved.
	openings     map[ID]Opening
	transactions map[common.Hash][]contract.Log
	// closers has the closing filler's totals on each standard order whose last fill logged no amounts.
	closers map[ID]Totals
}

// NewTrail returns a trail that has only these logs, which may be a transaction's.
func NewTrail(wallet common.Address, logs []contract.Log, orders ...*Order) *Trail {
	t := &Trail{wallet, map[ID]*Order{}, logs, map[ID]Opening{}, map[common.Hash][]contract.Log{}, map[ID]Totals{}}
	for _, o := range orders {
		t.Orders[o.ID] = o
	}
	return t
}

// Clone returns a trail that can be added to while this one is read.
func (t *Trail) Clone() *Trail {
	return &Trail{t.Wallet, maps.Clone(t.Orders), slices.Clip(t.Logs), maps.Clone(t.openings), maps.Clone(t.transactions), maps.Clone(t.closers)}
}

// Add appends the logs of later blocks, up to head, and reads what their fills leave out.
// Their orders must be in Orders already. After an error the trail is of no use.
func (t *Trail) Add(ctx context.Context, client *node.Client, head node.Head, logs []contract.Log) error {
	t.Logs = append(t.Logs, logs...)
	fills := t.fillLogs(logs)
	var direct []*Order
	for _, log := range fills {
		if o := t.Orders[InLog(log, 1)]; o.Direct != nil {
			direct = append(direct, o)
		}
	}
	openings, err := ReadOpenings(ctx, client, head, direct...)
	if err != nil {
		return err
	}
	maps.Copy(t.openings, openings)
	return client.ReadAt(ctx, head, func(b *node.Batch) {
		for _, log := range fills {
			switch o := t.Orders[InLog(log, 1)]; {
			case o.Direct != nil:
				t.queueTransfers(b, o.Offer, t.offerMovedIn(o, log))
				t.queueTransfers(b, o.Request, log.TxHash)
			case EventName(log) == lastFill:
				totals := FilledBy(b, o.ID, log.Party(2))
				b.After(func() (err error) {
					t.closers[o.ID], err = totals.Get()
					return err
				})
			}
		}
	})
}

func (t *Trail) queueTransfers(b *node.Batch, asset *manifest.Asset, transaction common.Hash) {
	if !asset.IsPrivate() || transaction == (common.Hash{}) {
		return
	}
	result := node.ReceiptOf(b, transaction)
	b.After(func() error {
		receipt, err := result.Get()
		if receipt != nil {
			t.transactions[transaction] = receipt.Logs
		}
		return err
	})
}

// offerMovedIn returns the transaction in which the wallet sent or received a filled direct order's offer.
func (t *Trail) offerMovedIn(o *Order, fill contract.Log) common.Hash {
	if o.Maker == t.Wallet {
		return t.openings[o.ID].Transaction
	}
	return fill.TxHash
}

// occasion is one filler's dealings with one order in one transaction.
type occasion struct {
	order       ID
	filler      common.Address
	transaction common.Hash
}

func occasionOf(fill contract.Log) occasion {
	return occasion{InLog(fill, 1), fill.Party(2), fill.TxHash}
}

// fillLogs returns one log for each of the wallet's fills. A standard order's last fill is logged
// as accepted; whether the deployed escrow always logs it as a partial fill too is unknown.
func (t *Trail) fillLogs(logs []contract.Log) (fills []contract.Log) {
	closed := map[occasion]bool{}
	for _, log := range logs {
		if o := t.Orders[InLog(log, 1)]; o == nil || !FillEvents.Has(log) || o.Maker != t.Wallet && log.Party(2) != t.Wallet {
			continue
		}
		if fill, ok := PartialFillIn(log); ok && fill.RemainingRequestAmount.Sign() == 0 {
			closed[occasionOf(log)] = true
		}
		fills = append(fills, log)
	}
	return slices.DeleteFunc(fills, func(log contract.Log) bool { return EventName(log) == lastFill && closed[occasionOf(log)] })
}

// Fills returns the fills that the wallet made or took, oldest first. With the zero key,
// confidential amounts are nil. So is one that cannot be read: the error then says why, and
// comes with all of the fills.
func (t *Trail) Fills(key coti.Key) (fills []Fill, failure error) {
	r := fillReader{t, key, map[occasion][]contract.Log{}, map[occasion]exchange{}}
	for _, log := range t.Logs {
		if !key.IsZero() && isReceiptFor(t.Wallet, log) {
			fill := occasion{InLog(log, 1), log.Party(3), log.TxHash}
			r.receipts[fill] = append(r.receipts[fill], log)
		}
	}
	for _, log := range t.fillLogs(t.Logs) {
		o := t.Orders[InLog(log, 1)]
		x, err := r.read(o, log)
		failure = cmp.Or(failure, err)
		fill := Fill{
			Order: o.ID, Maker: o.Maker == t.Wallet, Counterparty: o.Maker, Receipted: x.receipted, Log: log,
			Paid:     Funds{o.Request, x.request, o.conceals(o.Request)},
			Received: Funds{o.Offer, x.offer, o.conceals(o.Offer)},
		}
		if fill.Maker {
			fill.Counterparty = log.Party(2)
		}
		if fill.Maker != x.makerBuys {
			fill.Paid, fill.Received = fill.Received, fill.Paid
		}
		fills = append(fills, fill)
	}
	return fills, failure
}

// fillReader reads fill logs in the chain's order.
type fillReader struct {
	*Trail
	key coti.Key
	// receipts has those that no fill has claimed yet.
	receipts map[occasion][]contract.Log
	// partial has each filler's sums so far on a standard order, whatever the transaction.
	partial map[occasion]exchange
}

// exchange is a fill in the order's own terms: its offer or base, and its request or quote.
type exchange struct {
	offer, request       *big.Int
	makerBuys, receipted bool
}

func (r fillReader) read(o *Order, log contract.Log) (exchange, error) {
	switch o.ID.Escrow {
	case manifest.StandardEscrow:
		return r.standard(o, log)
	case manifest.DirectEscrow:
		opened, maker := r.openings[o.ID], o.Maker == r.Wallet
		offer, offerErr := r.directLeg(o.Offer, opened.Offer, r.offerMovedIn(o, log), maker)
		request, requestErr := r.directLeg(o.Request, opened.Request, log.TxHash, !maker)
		return exchange{offer: offer, request: request}, cmp.Or(offerErr, requestErr)
	}
	// The private and the recurring escrow log a hidden amount as 0.
	event, eventErr := decode[struct {
		PublicRequestAmountIn, PublicBaseAmount, PublicQuoteAmount *big.Int
		Side                                                       uint8
	}](log)
	receipt, found, receiptErr := r.claimReceipt(log)
	x := exchange{receipt.Offer, cmp.Or(receipt.Request, positive(event.PublicRequestAmountIn)), false, found}
	if o.Recurring != nil {
		x.offer, x.request = cmp.Or(positive(event.PublicBaseAmount), x.offer), cmp.Or(positive(event.PublicQuoteAmount), x.request)
		x.makerBuys = event.Side == makerBuys
	}
	return x, cmp.Or(eventErr, receiptErr)
}

func (r fillReader) claimReceipt(fill contract.Log) (_ Receipt, found bool, _ error) {
	waiting := r.receipts[occasionOf(fill)]
	if len(waiting) == 0 {
		return Receipt{}, false, nil
	}
	r.receipts[occasionOf(fill)] = waiting[1:]
	receipt, err := openReceipt(waiting[0], func(own coti.CT) (*big.Int, error) { return openCopy(r.key, own) })
	return receipt, receipt.Request != nil, err
}

func (r fillReader) standard(o *Order, log contract.Log) (exchange, error) {
	filler := occasion{order: o.ID, filler: log.Party(2)}
	before, filledBefore := r.partial[filler]
	if !filledBefore {
		before = exchange{offer: new(big.Int), request: new(big.Int)}
		r.partial[filler] = before
	}
	if fill, ok := PartialFillIn(log); ok {
		before.offer.Add(before.offer, fill.OfferAmountOut)
		before.request.Add(before.request, fill.RequestAmountIn)
		return exchange{offer: fill.OfferAmountOut, request: fill.RequestAmountIn}, nil
	}
	switch total, read := r.closers[o.ID]; {
	case EventName(log) != lastFill:
		return exchange{}, node.Unreadable(errors.New("a fill's log is malformed"))
	case read:
		return exchange{
			offer:   positive(new(big.Int).Sub(total.OfferAmountReceived, before.offer)),
			request: positive(new(big.Int).Sub(total.RequestAmountPaid, before.request)),
		}, nil
	}
	return exchange{}, nil
}

// directLeg takes a public amount from the order's opening, and a private one from the wallet's
// copy of its transfer, if the transaction has exactly one such.
func (r fillReader) directLeg(asset *manifest.Asset, public *big.Int, transaction common.Hash, sent bool) (*big.Int, error) {
	if !asset.IsPrivate() {
		return positive(public), nil
	}
	moved, err := transfers(r.transactions[transaction], asset, r.Wallet, r.key, sent)
	if len(moved) != 1 {
		return nil, nil
	}
	return moved[0], err
}

// Arrived sums a token's transfers to a wallet. It is nil for native COTI, which leaves no
// log, and if there are none or one cannot be read.
func Arrived(logs []contract.Log, asset *manifest.Asset, wallet common.Address, key coti.Key) *big.Int {
	moved, err := transfers(logs, asset, wallet, key, false)
	if err != nil || len(moved) == 0 || slices.Contains(moved, nil) {
		return nil
	}
	total := new(big.Int)
	for _, units := range moved {
		total.Add(total, units)
	}
	return total
}

// transfers returns each amount of a token that a wallet sent, or else received.
func transfers(logs []contract.Log, asset *manifest.Asset, wallet common.Address, key coti.Key, sent bool) (moved []*big.Int, _ error) {
	if asset.IsNative() {
		return nil, nil
	}
	events, failure := contract.Events[struct {
		From, To                   common.Address
		Value                      *big.Int
		SenderValue, ReceiverValue coti.CT
	}](contract.Token(asset), "Transfer", logs)
	for _, event := range events {
		party, own := event.To, event.ReceiverValue
		if sent {
			party, own = event.From, event.SenderValue
		}
		if party != wallet {
			continue
		}
		if asset.IsPrivate() {
			var err error
			event.Value, err = openCopy(key, own)
			failure = cmp.Or(failure, err)
		}
		moved = append(moved, event.Value)
	}
	return moved, failure
}

// openCopy gives nil without a key, and for an unwritten ciphertext: in an event that means no copy, not no amount.
func openCopy(key coti.Key, own coti.CT) (*big.Int, error) {
	if key.IsZero() || own.IsZero() {
		return nil, nil
	}
	return key.DecryptAmount(own)
}

func positive(value *big.Int) *big.Int {
	if value == nil || value.Sign() <= 0 {
		return nil
	}
	return value
}
