package contracts_test

import (
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
)

func fillPolicy(partial bool, bps uint16, least, perWallet int, once bool) order.FillPolicy {
	return order.FillPolicy{
		PartialFillsAllowed: partial, MinPartialFillBps: bps, OneFillPerWallet: once,
		MinRequestAmount: num(least), MaxRequestAmountPerWallet: num(perWallet),
	}
}

var anyFill = fillPolicy(true, 0, 0, 0, false)

// lists opens a public standard order of 1000 for 300.
func (p *party) lists(offer, request *manifest.Asset, expiresAt uint64, policy order.FillPolicy) {
	p.Helper()
	p.opening(offer, 1000).does(standard, "createTradeWithPolicy", legOf(offer, 1000), legOf(request, 300), nobody, expiresAt, true, noHash, 0, policy)
}

func TestStandardFills(t *testing.T) {
	forPairs(t, assetPairs, func(r *rig, offer, request *manifest.Asset) {
		r.maker.lists(offer, request, never, anyFill)
		r.maker.paying(request, 100).cannot("InvalidAddress", standard, "fillTrade", 1, 100, 0)
		r.taker.paying(request, 301).cannot("InvalidFillAmount", standard, "fillTrade", 1, 301, 0)
		r.taker.paying(request, 100).cannot("OutputBelowMinimum", standard, "fillTrade", 1, 100, 334)
		short := "TransferFailed"
		if request.IsNative() {
			short = "InvalidNativeValue"
		}
		r.taker.paying(request, 99).cannot(short, standard, "fillTrade", 1, 100, 0)

		r.emitted(r.taker.paying(request, 100).does(standard, "fillTrade", 1, 100, 333), standard, "TradePartiallyFilled")
		r.emitted(r.other.paying(request, 200).does(standard, "acceptTrade", 1), standard, "TradePartiallyFilled", "TradeAccepted", "TradeFilled")
		r.maker.gained(offer, -1000).gained(request, 300)
		r.taker.gained(offer, 333).gained(request, -100)
		r.other.gained(offer, 667).gained(request, -200)
		if trade := ask[order.StandardView](r.other, standard, "getTradeView", 1).Trade; trade.Taker != r.other.address || trade.Status != statusFilled {
			r.Errorf("the filled order is %+v", trade)
		}
	})
}

func TestStandardFillPolicies(t *testing.T) {
	for name, test := range map[string]struct {
		policy order.FillPolicy
		// A negative payment is one that must be refused.
		payments []int
	}{
		"all or nothing":        {fillPolicy(false, 0, 0, 0, false), []int{-299, 300}},
		"share of the original": {fillPolicy(true, 2000, 0, 0, false), []int{-59, 200, -59, 60, 40}},
		"least amount":          {fillPolicy(true, 0, 250, 0, false), []int{-249, 250, 50}},
		"cap for a wallet":      {fillPolicy(true, 0, 0, 200, false), []int{-300, 150, -51, 50}},
		"once for a wallet":     {fillPolicy(true, 0, 0, 0, true), []int{10, -10}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.maker.lists(usdc, native, never, test.policy)
			for _, payment := range test.payments {
				if payment < 0 {
					r.taker.paying(native, -payment).cannot("InvalidFillAmount", standard, "fillTrade", 1, -payment, 0)
				} else {
					r.taker.paying(native, payment).does(standard, "fillTrade", 1, payment, 0)
				}
			}
		})
	}
}

func TestStandardFeesAndEdits(t *testing.T) {
	r := newRig(t)
	earned := r.balance(native, chain.FeeRecipient)
	check.Must(r.chain.Transact(chain.Operate(standard.Address, "setFee(uint256,address)", num(70), chain.FeeRecipient)))
	create := []any{legOf(usdc, 1000), legOf(native, 300), nobody, never}
	r.maker.paying(native, 69).cannot("InsufficientFee", standard, "createTrade", create...)
	r.maker.paying(native, 71).cannot("InvalidNativeValue", standard, "createTrade", create...)
	r.maker.lists(usdc, native, never, anyFill)
	r.taker.paying(native, 30).does(standard, "fillTrade", 1, 30, 0)

	edit := func(id int) []any {
		return []any{id, legOf(usdc, 500), legOf(native, 200), nobody, never, true, noHash}
	}
	r.taker.paying(usdc, 500).cannot("NotAllowed", standard, "editTrade", edit(1)...)
	r.emitted(r.maker.paying(usdc, 500).does(standard, "editTradeWithPolicy", append(edit(1), anyFill)...), standard, "TradeCancelled", "TradeOpened", "TradeReplaced")
	check.Must(r.chain.Transact(chain.Operate(standard.Address, "setChargeFeeOnEdit(bool)", true)))
	r.maker.paying(usdc, 500).cannot("InsufficientFee", standard, "editTrade", edit(2)...)
	r.maker.opening(usdc, 500).does(standard, "editTrade", edit(2)...)

	r.statuses(standard, statusCancelled, statusCancelled, statusOpen)
	r.maker.gained(usdc, -600).gained(native, 30)
	r.same("the fees", earned.Sub(r.balance(native, chain.FeeRecipient), earned), 140)
	middle := ask[order.StandardView](r.other, standard, "getTradeView", 2)
	r.same("the replaced id", middle.ReplacesTradeID, 1)
	r.same("the replacement", middle.ReplacementTradeID, 3)
	r.same("the root", ask[order.StandardView](r.other, standard, "getTradeView", 3).RootTradeID, 1)
}

func TestStandardExtension(t *testing.T) {
	r := newRig(t)
	expiry := r.inAnHour()
	r.maker.lists(usdc, native, expiry, anyFill)
	r.maker.cannot("InvalidTerms", standard, "extendTradeExpiry", 1, expiry-1)
	r.taker.cannot("NotAllowed", standard, "extendTradeExpiry", 1, expiry+7200)
	r.emitted(r.maker.does(standard, "extendTradeExpiry", 1, expiry+7200), standard)
	r.emitted(r.maker.does(standard, "refreshTrade", 1), standard, "TradeRefreshed")
	testkit.Check(r.T, r.chain.Advance(2*time.Hour))
	r.statuses(standard, statusOpen)
	testkit.Check(r.T, r.chain.Advance(2*time.Hour))
	r.taker.paying(native, 300).cannot("InvalidState", standard, "acceptTrade", 1)
	r.taker.cannot("InvalidOrder", standard, "getTradeView", 2)
}

func TestLegacyCounters(t *testing.T) {
	forPairs(t, assetPairs, func(r *rig, offer, request *manifest.Asset) {
		r.maker.lists(offer, request, never, anyFill)
		for _, p := range []*party{r.taker, r.other} {
			p.opening(request, 200).does(standard, "createTradeAdvanced", legOf(request, 200), legOf(offer, 1000), r.maker.address, never, false, noHash, 1)
		}
		reply := r.maker.opening(offer, 900).does(standard, "counterTradeAndCloseCounteredTrade", 2, legOf(offer, 900), legOf(request, 250), never)
		r.emitted(reply, standard, "TradeDeclined", "TradeOpened", "CounterTradeRegistered", "CounterTradeSuperseded")
		r.taker.paying(request, 100).cannot("InvalidFillAmount", standard, "fillTrade", 4, 100, 0)
		r.emitted(r.taker.paying(request, 250).does(standard, "acceptCounterTradeAndCloseParent", 4), standard,
			"TradePartiallyFilled", "TradeAccepted", "TradeFilled", "CounterTradeAccepted", "ParentTradeClosedByCounter", "SiblingCounterClosed")

		r.statuses(standard, statusCancelled, statusDeclined, statusDeclined, statusFilled)
		r.maker.gained(offer, -900).gained(request, 250)
		r.taker.gained(offer, 900).gained(request, -250)
		r.other.gained(request, 0)
	})
}
