// Package hidden reads what the private escrow and hidden recurring orders
// encrypt for one wallet: the maker's inventory, and the receipt of each fill.
package hidden

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Summary is an order's state for one wallet. Decrypt its amounts with
// Key.DecryptAmount, and only for a leg whose token is private.
type Summary struct {
	// HasInventory is false for all but the maker. The inventory is then
	// unavailable, which is not the same as zero.
	HasInventory bool
	Remaining    coti.CT // of a one-off order's offer
	Base, Quote  coti.CT // of a recurring order
	// Receipts may count other wallets' fills too. If it is 0 there are no logs to fetch.
	Receipts *big.Int
}

type oneOffSummary struct {
	Sequence             *big.Int
	Initialized          bool
	RemainingOfferAmount coti.UT
	FillReceiptTotal     *big.Int
}

type recurringSummary struct {
	Sequence                      *big.Int
	Initialized                   bool
	BaseInventory, QuoteInventory coti.UT
	PrivateFillReceiptTotal       *big.Int
}

// ReadSummary queues the summary of a private-escrow or hidden recurring order.
func ReadSummary(b *node.Batch, id order.ID, maker, wallet common.Address) node.Result[Summary] {
	escrow := contract.Of(id.Escrow)
	if id.Escrow == manifest.RecurringEscrow {
		view := node.ViewAs[recurringSummary](b, wallet, escrow, "getRecurringAccountSummary", id.Number(), wallet)
		return node.Derive(b, func() (Summary, error) {
			s, err := view.Get()
			return Summary{
				HasInventory: s.Initialized && wallet == maker,
				Base:         s.BaseInventory.UserCiphertext,
				Quote:        s.QuoteInventory.UserCiphertext,
				Receipts:     s.PrivateFillReceiptTotal,
			}, err
		})
	}
	view := node.ViewAs[oneOffSummary](b, wallet, escrow, "getPrivateOrderAccountSummary", id.Number(), wallet)
	return node.Derive(b, func() (Summary, error) {
		s, err := view.Get()
		return Summary{
			HasInventory: s.Initialized && wallet == maker,
			Remaining:    s.RemainingOfferAmount.UserCiphertext,
			Receipts:     s.FillReceiptTotal,
		}, err
	})
}

// Fill is one decrypted receipt. A one-off order's offer is its Base, and what
// it asks is its Quote.
type Fill struct {
	Index       *big.Int
	Filler      common.Address
	MakerSells  bool
	Base, Quote *big.Int
	// What a filler's receipt holds in these is unknown: only the maker's show
	// the inventory. A one-off order has no RemainingQuote.
	RemainingBase, RemainingQuote *big.Int
}

// receipt has the fields of both receipt events.
type receipt struct {
	TradeId, OrderId, FillIndex *big.Int
	Recipient, Filler           common.Address
	Side                        uint8

	OfferAmount, RequestAmount, RemainingOfferAmount coti.UT
	BaseAmount, QuoteAmount                          coti.UT
	RemainingBaseInventory, RemainingQuoteInventory  coti.UT
}

func receiptEvent(escrow manifest.Key) string {
	if escrow == manifest.RecurringEscrow {
		return "PrivateRecurringFillReceipt"
	}
	return "PrivateOrderFillReceipt"
}

// FillFilter selects an order's receipts that are encrypted for the wallet.
func FillFilter(id order.ID, wallet common.Address, from, to uint64) node.Filter {
	escrow := contract.Of(id.Escrow)
	topics := [][]common.Hash{{escrow.Topic(receiptEvent(id.Escrow))}, {id.Topic()}, {common.BytesToHash(wallet[:])}}
	return node.Filter{Addresses: []common.Address{escrow.Address}, Topics: topics, From: from, To: to}
}

// Fills decrypts the order's receipts for the wallet, and passes over all other
// logs, so it takes a transaction's logs as well as FillFilter's.
func Fills(key coti.Key, id order.ID, wallet common.Address, logs []contract.Log) ([]Fill, error) {
	receipts, err := contract.Events[receipt](contract.Of(id.Escrow), receiptEvent(id.Escrow), logs)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	var fills []Fill
	for _, r := range receipts {
		if r.Recipient != wallet || cmp.Or(r.TradeId, r.OrderId).Cmp(id.Number()) != 0 {
			continue
		}
		fill, err := r.decrypt(key)
		if err != nil {
			return nil, err
		}
		fills = append(fills, fill)
	}
	return fills, nil
}

func (r receipt) decrypt(key coti.Key) (Fill, error) {
	var failure error
	open := func(value coti.UT) *big.Int {
		amount, err := key.DecryptAmount(value.UserCiphertext)
		failure = cmp.Or(failure, err)
		return amount
	}
	fill := Fill{Index: r.FillIndex, Filler: r.Filler, MakerSells: r.TradeId != nil || r.Side == 1}
	if r.TradeId != nil {
		fill.Base, fill.Quote, fill.RemainingBase = open(r.OfferAmount), open(r.RequestAmount), open(r.RemainingOfferAmount)
	} else {
		fill.Base, fill.Quote = open(r.BaseAmount), open(r.QuoteAmount)
		fill.RemainingBase, fill.RemainingQuote = open(r.RemainingBaseInventory), open(r.RemainingQuoteInventory)
	}
	return fill, failure
}
