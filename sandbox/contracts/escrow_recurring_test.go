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
func (v *venue) stocked(base, quote int) {
	v.Helper()
	view := ask[order.RecurringView](v.other, recurring, "getOrderView", 1)
	summary := ask[recurringSummary](v.maker, recurring, "getRecurringAccountSummary", 1, v.maker.address)
	if view.HasPrivateBaseInventory {
		v.maker.reads("the hidden base", summary.BaseInventory, base)
		base = 0
	}
	if view.HasPrivateQuoteInventory {
		v.maker.reads("the hidden quote", summary.QuoteInventory, quote)
		quote = 0
	}
	v.same("the public base", view.Order.PublicBaseInventory, base)
	v.same("the public quote", view.Order.PublicQuoteInventory, quote)
}

func TestVisibleRecurringOrder(t *testing.T) {
	forPairs(t, assetPairs, func(v *venue, base, quote *manifest.Asset) {
		v.maker.opening(base, 1000).does(recurring, "createRecurringOrder", order.RefOf(base), order.RefOf(quote), per10(2), per10(3), nobody, true, noHash, 1000, 0)
		v.taker.paying(base, 50).cannot("InsufficientInventory", recurring, "fillBuySideWithSecret", 1, 50, 0, noHash)
		v.taker.paying(quote, 100).cannot("OutputBelowMinimum", recurring, "fillSellSideWithSecret", 1, 100, 334, noHash)
		v.taker.cannot("0x8a8b5302", recurring, "fillPrivateSellSideWithSecret", 1, 0, enc(100), 0, noHash)
		v.taker.paying(quote, 100).does(recurring, "fillSellSideWithSecret", 1, 100, 333, noHash)
		v.other.paying(base, 54).does(recurring, "fillBuySideWithSecret", 1, 54, 10, noHash)
		v.stocked(721, 90)

		v.maker.does(recurring, "pauseOrder", 1)
		v.taker.paying(quote, 10).cannot("InvalidState", recurring, "fillSellSideWithSecret", 1, 10, 0, noHash)
		v.maker.paying(base, 79).does(recurring, "editOrder", 1, per10(4), per10(5), 79, 0, noInput, noInput, 0, 40, noInput, noInput)
		v.taker.cannot("NotAllowed", recurring, "resumeOrder", 1)
		v.maker.does(recurring, "resumeOrder", 1)
		v.taker.paying(quote, 10).does(recurring, "fillSellSideWithSecret", 1, 10, 20, noHash)
		v.stocked(780, 60)

		v.maker.cannot("InvalidState", recurring, "settleInventory", 1)
		v.emitted(v.maker.does(recurring, "cancelOrder", 1), recurring, "RecurringOrderCancelled", "RecurringOrderInventorySettled")
		v.maker.does(recurring, "settleInventory", 1)
		v.maker.gained(base, -299).gained(quote, 100)
		v.taker.gained(base, 353).gained(quote, -110)
		v.other.gained(base, -54).gained(quote, 10)
	})
}

func TestHiddenRecurringOrder(t *testing.T) {
	forPairs(t, hiddenPairs, func(v *venue, base, quote *manifest.Asset) {
		plain, encrypted := hiddenSlots(quote, 40)
		v.maker.opening(base, 1000).paying(quote, 40).does(recurring, "createPrivateRecurringOrderWithRecoveryNote",
			order.RefOf(base), order.RefOf(quote), per10(2), per10(3), v.taker.address, false, noHash, 0, plain, enc(1000), encrypted, []byte("note"))
		v.other.paying(base, 50).cannot("InvalidAddress", recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(50), 0, noHash)
		if !quote.IsPrivate() {
			v.taker.paying(base, 50).cannot("OutputBelowMinimum", recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(50), 11, noHash)
			v.taker.paying(base, 500).cannot("InsufficientInventory", recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(500), 0, noHash)
		}
		v.taker.paying(base, 51).does(recurring, "fillPrivateBuySideWithSecret", 1, 0, enc(51), 10, noHash)
		v.stocked(1051, 30)

		// 500 would buy 1,666; the 1,051 in stock cost 315.3, rounded up.
		plain, encrypted = hiddenSlots(quote, 500)
		clipped := v.taker.paying(quote, 500).does(recurring, "fillPrivateSellSideWithSecret", 1, plain, encrypted, 0, noHash)
		receipts := eventsOf[recurringReceipt](v, clipped, recurring, "PrivateRecurringFillReceipt")
		for i, p := range []*party{v.maker, v.taker} {
			p.reads("the output", receipts[i].BaseAmount, 1051)
			p.reads("the charge", receipts[i].QuoteAmount, 316)
		}
		v.emitted(v.taker.paying(quote, 500).does(recurring, "fillPrivateSellSideWithSecret", 1, plain, encrypted, 0, noHash), recurring)
		v.stocked(0, 346)

		_, unchanged := slots(quote, 0)
		plain, removed := slots(quote, 46)
		v.maker.cannot("InsufficientInventory", recurring, "editOrder", 1, per10(2), per10(3), 0, 0, enc(0), unchanged, 0, 0, enc(1), unchanged)
		v.maker.paying(base, 200).does(recurring, "editOrder", 1, per10(2), per10(3), 0, 0, enc(200), unchanged, 0, plain, enc(0), removed)
		v.stocked(200, 300)
		v.maker.does(recurring, "cancelOrder", 1)
		v.maker.gained(base, -1000).gained(quote, 306)
		v.taker.gained(base, 1000).gained(quote, -306)
	})
}
