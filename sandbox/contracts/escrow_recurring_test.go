package contracts_test

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// per10 is a price of so many quote units for ten base units.
func per10(quote int) order.Terms { return order.Terms{BaseAmount: num(10), QuoteAmount: num(quote)} }

// hiddenSlots is slots for a hidden create or fill, where a public leg carries an encrypted zero.
func hiddenSlots(asset *manifest.Asset, units int) (plain int, encrypted enc) {
	if asset.IsPrivate() {
		return 0, enc(units)
	}
	return units, 0
}

type recurringSummary struct {
	Sequence                      *big.Int
	Initialized                   bool
	BaseInventory, QuoteInventory coti.UT
	PrivateFillReceiptTotal       *big.Int
}

type recurringReceipt struct {
	OrderId, FillIndex                                                       *big.Int
	Recipient, Filler                                                        common.Address
	Side                                                                     uint8
	BaseAmount, QuoteAmount, RemainingBaseInventory, RemainingQuoteInventory coti.UT
}

// stocked checks the first recurring order's inventories, wherever its maker reads them.
func (r *rig) stocked(base, quote int) {
	r.Helper()
	view := ask[order.RecurringView](r.other, recurring, "getOrderView", 1)
	summary := ask[recurringSummary](r.maker, recurring, "getRecurringAccountSummary", 1, r.maker.address)
	if view.HasPrivateBaseInventory {
		r.maker.reads("the hidden base", summary.BaseInventory, base)
		base = 0
	}
	if view.HasPrivateQuoteInventory {
		r.maker.reads("the hidden quote", summary.QuoteInventory, quote)
		quote = 0
	}
	r.same("the public base", view.Order.PublicBaseInventory, base)
	r.same("the public quote", view.Order.PublicQuoteInventory, quote)
}

func TestVisibleRecurringOrder(t *testing.T) {
	forPairs(t, assetPairs, func(r *rig, base, quote *manifest.Asset) {
		r.maker.opening(base, 1000).does(recurring, "createRecurringOrder", order.RefOf(base), order.RefOf(quote), per10(2), per10(3), nobody, true, noHash, 1000, 0)
		r.taker.paying(base, 50).cannot("InsufficientInventory", recurring, "fillBuySideWithSecret", 1, 50, 0, noHash)
		r.taker.paying(quote, 100).cannot("OutputBelowMinimum", recurring, "fillSellSideWithSecret", 1, 100, 334, noHash)
		r.taker.cannot("0x8a8b5302", recurring, "fillPrivateSellSideWithSecret", 1, 0, enc(100), 0, noHash)
		r.taker.paying(quote, 100).does(recurring, "fillSellSideWithSecret", 1, 100, 333, noHash)
		r.other.paying(base, 54).does(recurring, "fillBuySideWithSecret", 1, 54, 10, noHash)
		r.stocked(721, 90)

		r.maker.does(recurring, "pauseOrder", 1)
		r.taker.paying(quote, 10).cannot("InvalidState", recurring, "fillSellSideWithSecret", 1, 10, 0, noHash)
		r.maker.paying(base, 79).does(recurring, "editOrder", 1, per10(4), per10(5), 79, 0, noInput, noInput, 0, 40, noInput, noInput)
		r.taker.cannot("NotAllowed", recurring, "resumeOrder", 1)
		r.maker.does(recurring, "resumeOrder", 1)
		r.taker.paying(quote, 10).does(recurring, "fillSellSideWithSecret", 1, 10, 20, noHash)
		r.stocked(780, 60)

		r.maker.cannot("InvalidState", recurring, "settleInventory", 1)
		r.emitted(r.maker.does(recurring, "cancelOrder", 1), recurring, "RecurringOrderCancelled", "RecurringOrderInventorySettled")
		r.maker.does(recurring, "settleInventory", 1)
		r.maker.gained(base, -299).gained(quote, 100)
		r.taker.gained(base, 353).gained(quote, -110)
		r.other.gained(base, -54).gained(quote, 10)
	})
}

func TestHiddenRecurringOrder(t *testing.T) {
	forPairs(t, hiddenPairs, func(r *rig, base, quote *manifest.Asset) {
		plain, encrypted := hiddenSlots(quote, 40)
		r.maker.opening(base, 1000).paying(quote, 40).does(recurring, "createPrivateRecurringOrderWithRecoveryNote",
			order.RefOf(base), order.RefOf(quote), per10(2), per10(3), r.taker.address, false, noHash, 0, plain, enc(1000), encrypted, []byte("note"))
		r.other.paying(base, 50).cannot("InvalidAddress", recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(50), 0, noHash)
		if !quote.IsPrivate() {
			r.taker.paying(base, 50).cannot("OutputBelowMinimum", recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(50), 11, noHash)
			r.taker.paying(base, 500).cannot("InsufficientInventory", recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(500), 0, noHash)
		}
		r.taker.paying(base, 51).does(recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(51), 10, noHash)
		r.stocked(1051, 30)

		// 500 would buy 1,666; the 1,051 in stock cost 315.3, rounded up.
		plain, encrypted = hiddenSlots(quote, 500)
		clipped := r.taker.paying(quote, 500).does(recurring, "fillPrivateSellSideWithSecret", 1, plain, encrypted, 0, noHash)
		receipts := eventsOf[recurringReceipt](r, clipped, recurring, "PrivateRecurringFillReceipt")
		for i, p := range []*party{r.maker, r.taker} {
			p.reads("the output", receipts[i].BaseAmount, 1051)
			p.reads("the charge", receipts[i].QuoteAmount, 316)
		}
		r.emitted(r.taker.paying(quote, 500).does(recurring, "fillPrivateSellSideWithSecret", 1, plain, encrypted, 0, noHash), recurring)
		r.stocked(0, 346)

		_, unchanged := slots(quote, 0)
		plain, removed := slots(quote, 46)
		r.maker.cannot("InsufficientInventory", recurring, "editOrder", 1, per10(2), per10(3), 0, 0, enc(0), unchanged, 0, 0, enc(1), unchanged)
		r.maker.paying(base, 200).does(recurring, "editOrder", 1, per10(2), per10(3), 0, 0, enc(200), unchanged, 0, plain, enc(0), removed)
		r.stocked(200, 300)
		r.maker.does(recurring, "cancelOrder", 1)
		r.maker.gained(base, -1000).gained(quote, 306)
		r.taker.gained(base, 1000).gained(quote, -306)
	})
}
