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
	forPairs(t, hiddenPairs, func(r *rig, offer, request *manifest.Asset) {
		r.emitted(r.maker.opening(offer, 1000).does(private, createHidden, hiddenTerms(offer, request, 1000, nobody, never)...), private,
			"PrivateOrderOpened", "PrivateOrderAssets", "MakerRecoveryNoteStored", "PrivateOrderAccountSnapshotUpdated")
		method, args := hiddenFill(request, 100)
		r.taker.paying(request, 100).does(private, method, args...)
		summary := ask[hiddenSummary](r.maker, private, "getPrivateOrderAccountSummary", 1, r.maker.address)
		r.maker.reads("the stock", summary.RemainingOfferAmount, 667)
		r.same("the receipt total", summary.FillReceiptTotal, 1)
		if ask[hiddenSummary](r.taker, private, "getPrivateOrderAccountSummary", 1, r.taker.address).Initialized {
			r.Error("a filler has a snapshot")
		}

		// 500 would buy 1,666; the 667 that are left cost 200.1, rounded up.
		method, args = hiddenFill(request, 500)
		receipts := eventsOf[hiddenReceipt](r, r.other.paying(request, 500).does(private, method, args...), private, "PrivateOrderFillReceipt")
		for i, p := range []*party{r.maker, r.other} {
			p.reads("the output", receipts[i].OfferAmount, 667)
			p.reads("the charge", receipts[i].RequestAmount, 201)
		}
		r.statuses(private, statusFilled)
		r.maker.gained(offer, -1000).gained(request, 301)
		r.taker.gained(offer, 333).gained(request, -100)
		r.other.gained(offer, 667).gained(request, -201)
	})
}

func TestUnlistedHiddenOrder(t *testing.T) {
	forPairs(t, hiddenPairs, func(r *rig, offer, request *manifest.Asset) {
		r.maker.opening(offer, 1000).does(private, createHidden, legOf(offer, 0), legOf(request, 0), nobody, never, false, someHash, someHash,
			enc(1000), enc(1000), enc(300), []byte("note"), linkSecret, []byte("terms"))
		for _, secret := range [][]any{nil, {linkSecret + 1}} {
			method, args := hiddenFill(request, 300, secret...)
			r.taker.paying(request, 300).cannot("AccessSecretRequired", private, method, args...)
		}
		method, args := hiddenFill(request, 300, linkSecret)
		r.taker.paying(request, 300).does(private, method, args...)
		r.statuses(private, statusFilled)
		r.maker.gained(offer, -1000).gained(request, 300)
		r.taker.gained(offer, 1000).gained(request, -300)

		r.taker.cannot("NotAllowed", private, "getMakerRecoveryNote", 1)
		note, terms := ask[[]byte](r.maker, private, "getMakerRecoveryNote", 1), ask[[]byte](r.other, private, "getPrivateLinkTermsPayload", 1)
		if string(note) != "note" || string(terms) != "terms" {
			r.Errorf("the note is %q and the terms are %q", note, terms)
		}
	})
}

func TestHiddenOrderForARecipient(t *testing.T) {
	forPairs(t, []assetPair{{pCOTI, pUSDC}}, func(r *rig, offer, request *manifest.Asset) {
		terms := func(size int) []any { return hiddenTerms(offer, request, size, r.taker.address, never) }
		r.maker.opening(offer, 999).cannot("TransferFailed", private, createHidden, terms(1000)...)
		r.maker.opening(offer, 1000).does(private, createHidden, terms(1000)...)
		r.maker.opening(offer, 600).does(private, "cancelAndReplacePrivateOrderWithRecoveryNote", append([]any{1}, terms(600)...)...)
		r.emitted(r.maker.does(private, "refreshTrade", 2), private, "PrivateOrderRefreshed")

		r.other.paying(request, 30).cannot("InvalidAddress", private, "fillPrivateOrder", 2, enc(30))
		r.taker.cannot("0x914e7cb8", private, "fillPrivateOrder", 2, enc(0))
		r.taker.paying(request, 30).does(private, "fillPrivateOrder", 2, enc(30))
		r.statuses(private, statusCancelled, statusOpen)
		r.maker.gained(offer, -600).gained(request, 30)
		r.taker.gained(offer, 100)
	})
}
