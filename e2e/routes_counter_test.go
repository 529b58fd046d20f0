package e2e

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
)

func countering(p *party, handle, method string, offer, request leg) move {
	return move{
		kind: "counter", args: object{"order": handle}, amounts: []given{{"offerAmount", offer}, {"requestAmount", request}},
		method: method, pays: []leg{offer}, fee: directFee,
		shows: []string{"Recipient " + p.other.Wallet.Hex(), request.glance(), "Expires", "All or nothing"},
	}
}

// answering counters a counter, whose deposit goes back to its maker.
func answering(p *party, handle string, refund, offer, request leg) move {
	m := countering(p, handle, "counterTradeAndCloseCounteredTrade", offer, request)
	m.theyGet, m.shows = []leg{refund}, append(m.shows, "Also declines", "If accepted, closes")
	return m
}

func accepting(handle string, offer, request leg) move {
	m := move{
		kind: "fill", args: object{"order": handle}, method: "acceptCounterTradeAndCloseParent",
		pays: []leg{request}, gets: []leg{offer}, theyGet: []leg{request}, shows: []string{"Also closes", "Accept counter?"},
	}
	if offer.hidden {
		m.shows = append(m.shows, unverified)
	}
	return m
}

func TestCountersOnEachEscrow(t *testing.T) {
	trade(t, everyManner, func(maker, taker *party) {
		for _, c := range []struct {
			parent oneOff
			method string
			// answered has the maker counter the counter, and the taker accept that.
			answered bool
		}{
			{visibleOrders[0], "createDirectCounterTradeForParent", false},
			{visibleOrders[1], "createDirectCounterTradeForParent", true},
			{hiddenOrders[0], "createDirectCounterTradeForParent", false},
			{visibleOrders[6], "createDirectCounterTrade", false},
			{visibleOrders[8], "createDirectCounterTrade", true},
		} {
			create := c.parent.creating(maker, maker.nextSize(100))
			parent, deposit := maker.open(create), create.pays[0]
			terms := func(percent int64) (goods, price leg) {
				s := maker.nextSize(70)
				return s.in(c.parent.offer).sealedIf(true), s.in(c.parent.request).percent(percent).sealedIf(true)
			}
			goods, bid := terms(99)
			counter := taker.open(countering(taker, parent, c.method, bid, goods))
			maker.wantStatus(parent, order.Open)
			if c.answered {
				goods, ask := terms(100)
				answer := maker.open(answering(maker, counter, bid, goods, ask))
				maker.wantStatus(counter, order.Declined)
				accept := accepting(answer, goods, ask)
				accept.theyGet = append(accept.theyGet, deposit)
				taker.do(accept)
			} else {
				accept := accepting(counter, bid, goods)
				accept.gets = append(accept.gets, deposit)
				maker.do(accept)
			}
			maker.wantStatus(parent, order.Cancelled)
		}
	})
}

func TestCounterIsEditedAndOutlivesItsParent(t *testing.T) {
	trade(t, []manner{ownerTypes}, func(maker, taker *party) {
		create := visibleOrders[0].creating(maker, 100_0000)
		parent, goods := maker.open(create), create.pays[0]
		counter := taker.open(countering(taker, parent, "createDirectCounterTradeForParent", tokens("98", "USDC.e"), goods))
		better := tokens("99", "USDC.e")
		counter = taker.open(move{
			kind: "edit", args: object{"order": counter, "changes": object{"replaceConfidentialTerms": true}},
			amounts: []given{{"offerAmount", better}, {"requestAmount", goods}},
			method:  "editDirectTrade", pays: []leg{better}, gets: []leg{tokens("98", "USDC.e")}, fee: directFee,
		})
		maker.do(refunding(parent, "cancel", "cancelTrade", goods))
		accept := accepting(counter, better, goods)
		accept.method, accept.shows = "acceptDirectTrade", nil
		maker.do(accept)
	})
}

// escrowCall is a call as the web app would make it, with the fee and any native deposit.
func (p *party) escrowCall(escrow manifest.Key, fee string, deposit leg, method string, args ...any) {
	p.t.Helper()
	value := tokens(fee, "COTI")
	var calls []control.Call
	if deposit.asset().IsNative() {
		value = value.plus(deposit)
	} else if !deposit.asset().IsPrivate() {
		approve, err := contract.Token(deposit.asset()).Pack("approve", escrow.Address(), deposit.units())
		testkit.Check(p.t, err)
		calls = append(calls, control.Call{From: p.Wallet, To: deposit.asset().Address, Data: approve})
	}
	data, err := contract.Of(escrow).Pack(method, args...)
	testkit.Check(p.t, err)
	testkit.Check(p.t, p.Chain.Control.Transact(append(calls, control.Call{From: p.Wallet, To: escrow.Address(), Value: value.units(), Data: data})...))
}

// legacyOrder opens the standard escrow's order of that number for the other party alone, as old clients did.
func (p *party) legacyOrder(number, parent int64, offer, request leg) string {
	p.t.Helper()
	tuple := func(l leg) order.AssetAmount {
		return order.AmountOf(l.asset(), l.units())
	}
	p.escrowCall(manifest.StandardEscrow, standardFee, offer, "createTradeAdvanced",
		tuple(offer), tuple(request), p.other.Wallet, uint64(0), false, common.Hash{}, big.NewInt(parent))
	return order.NewID(manifest.StandardEscrow, big.NewInt(number)).String()
}

func TestLegacyStandardRoute(t *testing.T) {
	trade(t, []manner{ownerTypes}, func(maker, taker *party) {
		coti, usdc := func(n string) leg { return tokens(n, "COTI") }, func(n string) leg { return tokens(n, "USDC.e") }
		original := maker.legacyOrder(1, 0, coti("2000"), usdc("101"))
		taker.agent.Plan("get_order", `{"order":%q}`, original).Want("data.legacyCompatibility.kind", "standard-recipient-bound")
		edited := maker.open(move{
			kind: "edit", args: object{"order": original, "changes": object{"offerAmount": "4000", "requestAmount": "202"}},
			method: "editTrade", pays: []leg{coti("4000")}, gets: []leg{coti("2000")}, shows: []string{"Only the recipient"},
		})
		taker.do(visibleOrders[0].filling(taker, edited, 50_0000))

		counter := taker.legacyOrder(3, 2, usdc("140"), coti("3000"))
		answer := answering(maker, counter, usdc("140"), coti("3000"), usdc("149"))
		answer.fee = standardFee
		handle := maker.open(answer)
		if !strings.Contains(handle, strings.TrimPrefix(manifest.Hex(manifest.StandardEscrow.Address()), "0x")) {
			maker.t.Errorf("the answer to a legacy counter is %s, not a standard order", handle)
		}
		accept := accepting(handle, coti("3000"), usdc("149"))
		accept.theyGet = append(accept.theyGet, coti("3000"))
		taker.do(accept)
		maker.wantStatus(edited, order.Cancelled)

		decline := updating(maker.legacyOrder(5, 0, usdc("10"), coti("200")), "decline", "declineTrade")
		decline.theyGet = []leg{usdc("10")}
		taker.do(decline)
	})
}
