package ledger

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret/hidden"
)

// Fill is one exchange, from the wallet's side.
type Fill struct {
	Order order.ID
	// Maker is set when another filled the wallet's order.
	Maker        bool
	Counterparty common.Address
	// A leg's Amount is nil where it is not known. A Confidential one must not reach an agent.
	Paid, Received action.Leg
	Time           time.Time
	Transaction    common.Hash

	log contract.Log
}

// Known reports whether both amounts are known.
func (f Fill) Known() bool { return f.Paid.Amount != nil && f.Received.Amount != nil }

// Fills returns the wallet's fills, oldest first. With the zero key, confidential amounts are nil.
func (h *History) Fills(key coti.Key) ([]Fill, error) {
	r := fillReader{History: h, key: key, receipts: map[occasion][]contract.Log{}, partial: map[filler]order.Totals{}, bare: map[occasion]bool{}}
	for _, log := range h.logs {
		if receiptEvents.has(log) {
			r.receipts[occasionOf(log)] = append(r.receipts[occasionOf(log)], log)
		}
	}
	for _, log := range bareLastFills(h.logs) {
		r.bare[occasionOf(log)] = true
	}
	var fills []Fill
	for _, log := range h.logs {
		if !fillEvents.has(log) || order.EventName(log) == lastFill && !r.bare[occasionOf(log)] {
			continue
		}
		fill, err := r.read(log)
		if err != nil {
			return nil, err
		}
		fills = append(fills, fill)
	}
	return fills, nil
}

type filler struct {
	order   order.ID
	address common.Address
}

// fillReader reads fill logs in the chain's order.
type fillReader struct {
	*History
	key coti.Key
	// receipts has the encrypted receipts that no fill has claimed yet.
	receipts map[occasion][]contract.Log
	partial  map[filler]order.Totals
	bare     map[occasion]bool
}

// exchange is a fill in the order's own terms: its offer or base, and its request or quote.
type exchange struct {
	offer, request *big.Int
	// reversed is set when the maker of a recurring order bought the base.
	reversed bool
}

func (r fillReader) read(log contract.Log) (Fill, error) {
	o := r.orders[order.InLog(log, 1)].Order
	x, err := r.exchange(o, log)
	if err != nil {
		return Fill{}, err
	}
	sealed := o.Hidden() || o.Direct != nil
	offer := action.Leg{Asset: o.Offer, Amount: x.offer, Confidential: sealed && o.Offer.IsPrivate()}
	request := action.Leg{Asset: o.Request, Amount: x.request, Confidential: sealed && o.Request.IsPrivate()}
	fill := Fill{Order: o.ID, Maker: o.Maker == r.Wallet, Counterparty: o.Maker, Paid: request, Received: offer, Time: r.timeOf(log), Transaction: log.TxHash, log: log}
	if fill.Maker {
		fill.Counterparty = party(log, 2)
	}
	if fill.Maker != x.reversed {
		fill.Paid, fill.Received = offer, request
	}
	return fill, nil
}

func (r fillReader) exchange(o *order.Order, log contract.Log) (exchange, error) {
	switch {
	case o.Direct != nil:
		return r.direct(o)
	case o.Policy != nil:
		return r.standard(o, log)
	}
	x, err := publicPart(o, log)
	waiting := r.receipts[occasionOf(log)]
	if err != nil || r.key.IsZero() || len(waiting) == 0 {
		return x, err
	}
	r.receipts[occasionOf(log)] = waiting[1:]
	opened, err := hidden.Fills(r.key, o.ID, r.Wallet, waiting[:1])
	if len(opened) == 1 {
		x.offer, x.request = opened[0].Base, opened[0].Quote
	}
	return x, err
}

func (r fillReader) standard(o *order.Order, log contract.Log) (exchange, error) {
	who := filler{o.ID, party(log, 2)}
	before, filledBefore := r.partial[who]
	if !filledBefore {
		before = order.Totals{OfferAmountReceived: new(big.Int), RequestAmountPaid: new(big.Int)}
		r.partial[who] = before
	}
	if order.EventName(log) == lastFill {
		total := r.lastFills[o.ID]
		return exchange{
			offer:   positive(new(big.Int).Sub(total.OfferAmountReceived, before.OfferAmountReceived)),
			request: positive(new(big.Int).Sub(total.RequestAmountPaid, before.RequestAmountPaid)),
		}, nil
	}
	fill, err := contract.Event[order.PartialFill](contract.Standard, partialFill, log)
	if err != nil {
		return exchange{}, node.Unreadable(err)
	}
	before.OfferAmountReceived.Add(before.OfferAmountReceived, fill.OfferAmountOut)
	before.RequestAmountPaid.Add(before.RequestAmountPaid, fill.RequestAmountIn)
	return exchange{offer: fill.OfferAmountOut, request: fill.RequestAmountIn}, nil
}

// publicFill has the fields of the private and the recurring escrow's fill events.
type publicFill struct {
	TradeId, OrderId                    *big.Int
	Filler                              common.Address
	FullyFilled                         bool
	PublicRequestAmountIn               *big.Int
	Side                                uint8
	ExecutionIndex                      uint32
	PublicBaseAmount, PublicQuoteAmount *big.Int
}

// publicPart reads what everyone can see of a private-escrow or recurring fill. A hidden amount is logged as 0.
func publicPart(o *order.Order, log contract.Log) (exchange, error) {
	const makerBuys = 0
	fill, err := contract.Event[publicFill](contract.Of(o.ID.Escrow).Interface, order.EventName(log), log)
	switch {
	case err != nil:
		return exchange{}, node.Unreadable(err)
	case o.Recurring == nil:
		return exchange{request: positive(fill.PublicRequestAmountIn)}, nil
	}
	return exchange{positive(fill.PublicBaseAmount), positive(fill.PublicQuoteAmount), fill.Side == makerBuys}, nil
}

func (r fillReader) direct(o *order.Order) (x exchange, err error) {
	d := r.deals[o.ID]
	offerCopy, requestCopy := d.received, d.paid
	if o.Maker == r.Wallet {
		offerCopy, requestCopy = d.paid, d.received
	}
	if x.offer, err = r.directLeg(o.Offer, d.offer, offerCopy); err != nil {
		return x, err
	}
	x.request, err = r.directLeg(o.Request, d.request, requestCopy)
	return x, err
}

func (r fillReader) directLeg(asset *manifest.Asset, public *big.Int, private *coti.CT) (*big.Int, error) {
	switch {
	case !asset.IsPrivate():
		return public, nil
	case private == nil || r.key.IsZero():
		return nil, nil
	}
	return r.key.DecryptAmount(*private)
}

// Fees returns the protocol fees that the wallet has paid since a time, in wei of COTI. Gas is not among them.
func (h *History) Fees(since time.Time) (*big.Int, error) {
	total := new(big.Int)
	for _, log := range h.logs {
		if !openingEvents.has(log) || party(log, 2) != h.Wallet || h.timeOf(log).Before(since) {
			continue
		}
		fields := map[string]any{}
		err := contract.Of(order.InLog(log, 1).Escrow).ABI().UnpackIntoMap(fields, order.EventName(log), log.Data)
		fee, logged := fields["feePaid"].(*big.Int)
		if !logged {
			return nil, node.Unreadable(err)
		}
		total.Add(total, fee)
	}
	return total, nil
}
