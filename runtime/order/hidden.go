package order

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// makerBuys is the recurring escrow's number for that side.
const makerBuys = 0

// Summary is what the escrow of a hidden order keeps for one wallet.
type Summary struct {
	// Inventory is the maker's copy of the offer, or of the base and the quote. For anyone
	// else it is nil, which is not the same as empty. Order.Deposit opens it.
	Inventory []coti.CT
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
func ReadSummary(b *node.Batch, id ID, maker, wallet common.Address) node.Result[Summary] {
	escrow := contract.Of(id.Escrow)
	summary := func(initialized bool, receipts *big.Int, inventory ...coti.CT) Summary {
		if !initialized || wallet != maker {
			inventory = nil
		}
		return Summary{inventory, receipts}
	}
	if id.Escrow == manifest.RecurringEscrow {
		view := node.ViewAs[recurringSummary](b, wallet, escrow, "getRecurringAccountSummary", id.Number(), wallet)
		return node.Convert(view, func(s recurringSummary) (Summary, error) {
			return summary(s.Initialized, s.PrivateFillReceiptTotal, s.BaseInventory.UserCiphertext, s.QuoteInventory.UserCiphertext), nil
		})
	}
	view := node.ViewAs[oneOffSummary](b, wallet, escrow, "getPrivateOrderAccountSummary", id.Number(), wallet)
	return node.Convert(view, func(s oneOffSummary) (Summary, error) {
		return summary(s.Initialized, s.FillReceiptTotal, s.RemainingOfferAmount.UserCiphertext), nil
	})
}

// Receipt is a wallet's own copy of one fill of a hidden order. An amount that it leaves unwritten is 0.
type Receipt struct {
	Index     *big.Int
	Filler    common.Address
	MakerBuys bool
	// Offer and Request are the base and the quote on a recurring order.
	Offer, Request *big.Int
	// Only the maker's receipts are known to show the inventory. A one-off order has no RemainingRequest.
	RemainingOffer, RemainingRequest *big.Int
	Log                              contract.Log
}

// ReceiptFilter selects an order's receipts that are encrypted for the wallet.
func ReceiptFilter(id ID, wallet common.Address, from, to uint64) node.Filter {
	filter := ReceiptEvents.Filters([]*Order{{ID: id}}, from, to)[0]
	filter.Topics = append(filter.Topics, []common.Hash{common.BytesToHash(wallet[:])})
	return filter
}

// Receipts decrypts an order's receipts for the wallet, and passes over all other logs.
func Receipts(logs []contract.Log, id ID, wallet common.Address, key coti.Key) (receipts []Receipt, _ error) {
	for _, log := range logs {
		if InLog(log, 1) != id || !isReceiptFor(wallet, log) {
			continue
		}
		receipt, err := openReceipt(log, key.DecryptAmount)
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

func isReceiptFor(wallet common.Address, log contract.Log) bool {
	return log.Party(2) == wallet && ReceiptEvents.Has(log)
}

func openReceipt(log contract.Log, decrypt func(coti.CT) (*big.Int, error)) (Receipt, error) {
	e, failure := decode[struct {
		FillIndex                                        *big.Int
		Side                                             uint8
		OfferAmount, RequestAmount, RemainingOfferAmount coti.UT
		BaseAmount, QuoteAmount                          coti.UT
		RemainingBaseInventory, RemainingQuoteInventory  coti.UT
	}](log)
	if failure != nil {
		return Receipt{}, failure
	}
	open := func(value coti.UT) *big.Int {
		units, err := decrypt(value.UserCiphertext)
		failure = cmp.Or(failure, err)
		return units
	}
	r := Receipt{Index: e.FillIndex, Filler: log.Party(3), Log: log}
	if log.Address == manifest.RecurringEscrow.Address() {
		r.MakerBuys, r.Offer, r.Request = e.Side == makerBuys, open(e.BaseAmount), open(e.QuoteAmount)
		r.RemainingOffer, r.RemainingRequest = open(e.RemainingBaseInventory), open(e.RemainingQuoteInventory)
	} else {
		r.Offer, r.Request, r.RemainingOffer = open(e.OfferAmount), open(e.RequestAmount), open(e.RemainingOfferAmount)
	}
	return r, failure
}
