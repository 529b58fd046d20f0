package contracts_test

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
)

const (
	createHidden = "createPrivateOrderWithRecoveryNote"
	linkSecret   = enc(424242)
)

var someHash = common.Hash{1}

// hiddenTerms are the arguments of a hidden order of this size, at 10 for 3.
func hiddenTerms(offer, request *manifest.Asset, size int, taker common.Address, expiresAt uint64) []any {
	return []any{
		legOf(offer, 10), legOf(request, 3), taker, expiresAt, taker == nobody, noHash, noHash,
		enc(size), noInput, noInput, []byte("note"), noInput, []byte{},
	}
}

// hiddenFill picks the function for the payment's kind of asset, and for a secret if there is one.
func hiddenFill(request *manifest.Asset, payment int, secret ...any) (method string, args []any) {
	method, args = "fillHybridPrivateOrder", []any{1, payment}
	if request.IsPrivate() {
		method, args = "fillPrivateOrder", []any{1, enc(payment)}
	}
	if len(secret) > 0 {
		method += "WithEncryptedAccess"
	}
	return method, append(args, secret...)
}

type hiddenSummary struct {
	Sequence             *big.Int
	Initialized          bool
	RemainingOfferAmount coti.UT
	FillReceiptTotal     *big.Int
}

type hiddenReceipt struct {
	TradeId, FillIndex                               *big.Int
	Recipient, Filler                                common.Address
	OfferAmount, RequestAmount, RemainingOfferAmount coti.UT
}

func TestHiddenFillsAndClipping(t *testing.T) {
	forPairs(t, hiddenPairs, func(v *venue, offer, request *manifest.Asset) {
		v.emitted(v.maker.opening(offer, 1000).does(private, createHidden, hiddenTerms(offer, request, 1000, nobody, never)...), private,
			"PrivateOrderOpened", "PrivateOrderAssets", "MakerRecoveryNoteStored", "PrivateOrderAccountSnapshotUpdated")
		method, args := hiddenFill(request, 100)
		v.taker.paying(request, 100).does(private, method, args...)
		summary := ask[hiddenSummary](v.maker, private, "getPrivateOrderAccountSummary", 1, v.maker.address)
		v.maker.reads("the stock", summary.RemainingOfferAmount, 667)
		v.same("the receipt total", summary.FillReceiptTotal, 1)
		if ask[hiddenSummary](v.taker, private, "getPrivateOrderAccountSummary", 1, v.taker.address).Initialized {
			v.Error("a filler has a snapshot")
		}

		// 500 would buy 1,666; the 667 that are left cost 200.1, rounded up.
		method, args = hiddenFill(request, 500)
		receipts := eventsOf[hiddenReceipt](v, v.other.paying(request, 500).does(private, method, args...), private, "PrivateOrderFillReceipt")
		for i, p := range []*party{v.maker, v.other} {
			p.reads("the output", receipts[i].OfferAmount, 667)
			p.reads("the charge", receipts[i].RequestAmount, 201)
		}
		v.statuses(private, statusFilled)
		v.maker.gained(offer, -1000).gained(request, 301)
		v.taker.gained(offer, 333).gained(request, -100)
		v.other.gained(offer, 667).gained(request, -201)
	})
}

func TestUnlistedHiddenOrder(t *testing.T) {
	forPairs(t, hiddenPairs, func(v *venue, offer, request *manifest.Asset) {
		v.maker.opening(offer, 1000).does(private, createHidden, legOf(offer, 0), legOf(request, 0), nobody, never, false, someHash, someHash,
			enc(1000), enc(1000), enc(300), []byte("note"), linkSecret, []byte("terms"))
		for _, secret := range [][]any{nil, {linkSecret + 1}} {
			method, args := hiddenFill(request, 300, secret...)
			v.taker.paying(request, 300).cannot("AccessSecretRequired", private, method, args...)
		}
		method, args := hiddenFill(request, 300, linkSecret)
		v.taker.paying(request, 300).does(private, method, args...)
		v.statuses(private, statusFilled)
		v.maker.gained(offer, -1000).gained(request, 300)
		v.taker.gained(offer, 1000).gained(request, -300)

		v.taker.cannot("NotAllowed", private, "getMakerRecoveryNote", 1)
		note, terms := ask[[]byte](v.maker, private, "getMakerRecoveryNote", 1), ask[[]byte](v.other, private, "getPrivateLinkTermsPayload", 1)
		if string(note) != "note" || string(terms) != "terms" {
			v.Errorf("the note is %q and the terms are %q", note, terms)
		}
	})
}

func TestHiddenOrderForARecipient(t *testing.T) {
	forPairs(t, []assetPair{{pCOTI, pUSDC}}, func(v *venue, offer, request *manifest.Asset) {
		terms := func(size int) []any { return hiddenTerms(offer, request, size, v.taker.address, never) }
		v.maker.opening(offer, 999).cannot("TransferFailed", private, createHidden, terms(1000)...)
		v.maker.opening(offer, 1000).does(private, createHidden, terms(1000)...)
		v.maker.opening(offer, 600).does(private, "cancelAndReplacePrivateOrderWithRecoveryNote", append([]any{1}, terms(600)...)...)
		v.emitted(v.maker.does(private, "refreshTrade", 2), private, "PrivateOrderRefreshed")

		v.other.paying(request, 30).cannot("InvalidAddress", private, "fillPrivateOrder", 2, enc(30))
		v.taker.cannot("0x914e7cb8", private, "fillPrivateOrder", 2, enc(0))
		v.taker.paying(request, 30).does(private, "fillPrivateOrder", 2, enc(30))
		v.statuses(private, statusCancelled, statusOpen)
		v.maker.gained(offer, -600).gained(request, 30)
		v.taker.gained(offer, 100)
	})
}
