package market

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/feed"
)

const (
	defaultMakers = 4
	// driftBps is how far the fair rate moves before a maker requotes. It is wide enough
	// that most plans outlast their review.
	driftBps   = 60
	statusOpen = 1
)

// quote is an order that a scripted maker keeps on the book.
type quote struct {
	maker         trader
	escrow        manifest.Key
	base, counter *manifest.Asset
	usd           int64
	// offsetBps is above zero for an offer of base and below zero for a bid. A recurring order takes both.
	offsetBps int64

	id *big.Int
	// fair is the rate that the order was priced from.
	fair *big.Rat
}

func defaultQuotes(c *chain.Chain) []*quote {
	var quotes []*quote
	add := func(escrow manifest.Key, base, counter string, usd int64, offsets ...int64) {
		for _, offset := range offsets {
			quotes = append(quotes, &quote{
				maker: newTrader(c, "maker", len(quotes)%defaultMakers), escrow: escrow,
				base: manifest.MustAsset(base), counter: manifest.MustAsset(counter), usd: usd, offsetBps: offset,
			})
		}
	}
	add(manifest.StandardEscrow, "COTI", "USDC.e", 2000, 150, -150)
	add(manifest.StandardEscrow, "COTI", "USDC.e", 12_000, 100, -100)
	add(manifest.StandardEscrow, "COTI", "USDC.e", 8000, 300, -300)
	add(manifest.StandardEscrow, "gCOTI", "COTI", 2000, 250, -250)
	add(manifest.StandardEscrow, "gCOTI", "USDC.e", 2000, 300, -300)
	add(manifest.StandardEscrow, "WISP", "COTI", 1000, 200, -200)
	add(manifest.StandardEscrow, "WETH", "USDC.e", 6000, 100, -100)
	add(manifest.StandardEscrow, "p.COTI", "USDC.e", 1000, 200)
	add(manifest.RecurringEscrow, "COTI", "USDC.e", 6000, 200)
	add(manifest.RecurringEscrow, "gCOTI", "COTI", 2000, 300)
	add(manifest.RecurringEscrow, "WISP", "USDC.e", 1000, 300)
	add(manifest.PrivateEscrow, "p.COTI", "p.USDC.e", 2000, 200)
	add(manifest.PrivateEscrow, "p.gCOTI", "COTI", 1000, 250)
	return quotes
}

// open puts a new order on the book at these prices, in place of an open one if its id is given.
func (q *quote) open(prices feed.Prices, replaced *big.Int) error {
	s := q.maker.script(q.escrow)
	if replaced != nil {
		s.call("cancelTrade", replaced)
	}
	s.spend(manifest.COTI(), s.fee())
	fair, size := fairRate(prices, q.base, q.counter), worth(prices, q.base, q.usd)
	switch q.escrow {
	case manifest.RecurringEscrow:
		q.createRecurring(s, fair, size)
	case manifest.PrivateEscrow:
		q.createHidden(s, fair, size)
	default:
		q.createStandard(s, fair, size)
	}
	receipt, err := s.send()
	if err != nil {
		return err
	}
	// An escrow's first event opens the order, and its first argument is the id.
	for _, log := range receipt.Logs {
		if log.Address == s.escrow.Address {
			q.id, q.fair = log.Topics[1].Big(), fair
			return nil
		}
	}
	return errors.New("the escrow announced no order")
}

func (q *quote) createStandard(s *script, fair *big.Rat, size *big.Int) {
	cost := converted(size, shifted(fair, q.offsetBps))
	if q.offsetBps > 0 {
		s.spend(q.base, size)
		s.createTrade(order.AmountOf(q.base, size), order.AmountOf(q.counter, cost))
	} else {
		s.spend(q.counter, cost)
		s.createTrade(order.AmountOf(q.counter, cost), order.AmountOf(q.base, size))
	}
}

func (q *quote) createHidden(s *script, fair *big.Rat, size *big.Int) {
	const method = "createPrivateOrderWithRecoveryNote"
	price, empty := q.terms(fair, q.offsetBps), coti.EmptyIT()
	s.spend(q.base, size)
	s.call(method, order.AmountOf(q.base, price.BaseAmount), order.AmountOf(q.counter, price.QuoteAmount), common.Address{}, uint64(0), true,
		common.Hash{}, common.Hash{}, s.encrypt(method, size), empty, empty, []byte{}, empty, []byte{})
}

func (q *quote) createRecurring(s *script, fair *big.Rat, size *big.Int) {
	cash := converted(size, fair)
	s.spend(q.base, size)
	s.spend(q.counter, cash)
	s.call("createRecurringOrder", order.RefOf(q.base), order.RefOf(q.counter), q.terms(fair, -q.offsetBps), q.terms(fair, q.offsetBps),
		common.Address{}, true, common.Hash{}, size, cash)
}

// terms prices one whole token of base, which tells nothing of an order's size.
func (q *quote) terms(fair *big.Rat, offsetBps int64) order.Terms {
	unit := amount.Unit(q.base.Decimals)
	return order.Terms{BaseAmount: unit, QuoteAmount: converted(unit, shifted(fair, offsetBps))}
}

// maintain follows the price, and replaces a one-off order that is closed or over half sold.
func (q *quote) maintain(prices feed.Prices) error {
	fair := fairRate(prices, q.base, q.counter)
	drifted := fair.Cmp(shifted(q.fair, driftBps)) > 0 || fair.Cmp(shifted(q.fair, -driftBps)) < 0
	if q.escrow == manifest.RecurringEscrow {
		if !drifted {
			return nil
		}
		return q.reprice(fair)
	}
	isOpen, depleted, err := q.state()
	switch {
	case err != nil:
		return err
	case !isOpen:
		return q.open(prices, nil)
	case drifted || depleted:
		return q.open(prices, q.id)
	}
	return nil
}

func (q *quote) state() (isOpen, depleted bool, err error) {
	c, escrow := q.maker.chain, contract.Of(q.escrow)
	if q.escrow == manifest.PrivateEscrow {
		view, err := read[order.PrivateView](c, escrow, "getTradeView", q.id)
		return view.Trade.Status == statusOpen, false, err
	}
	view, err := read[order.StandardView](c, escrow, "getTradeView", q.id)
	if err != nil {
		return false, false, err
	}
	return view.Trade.Status == statusOpen, view.FillState.FilledOfferAmount.Cmp(view.FillState.RemainingOfferAmount) > 0, nil
}

func (q *quote) reprice(fair *big.Rat) error {
	zero, empty := new(big.Int), coti.EmptyIT()
	s := q.maker.script(q.escrow)
	s.call("editOrder", q.id, q.terms(fair, -q.offsetBps), q.terms(fair, q.offsetBps), zero, zero, empty, empty, zero, zero, empty, empty)
	if _, err := s.send(); err != nil {
		return err
	}
	q.fair = fair
	return nil
}
