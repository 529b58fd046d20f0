package e2e

import (
	"context"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
)

// The escrows' fees on the sandbox, in COTI.
const (
	standardFee  = "0.0005"
	privateFee   = "0.0007"
	directFee    = "0.0006"
	recurringFee = "0.0009"
)

// oneOff is a kind of one-off order. Each asks 1% more than the market.
type oneOff struct {
	access         order.Access
	hidden         bool
	offer, request string
	// fill is the function that fills it.
	fill string
}

var (
	visibleOrders = []oneOff{
		{order.Public, false, "COTI", "USDC.e", "fillTrade"},
		{order.Public, false, "USDC.e", "p.COTI", "fillTrade"},
		{order.Public, false, "p.USDC.e", "COTI", "fillTrade"},
		{order.Unlisted, false, "COTI", "USDC.e", "acceptDirectTradeWithEncryptedAccess"},
		{order.Unlisted, false, "USDC.e", "p.COTI", "acceptDirectTradeWithEncryptedAccess"},
		{order.Unlisted, false, "p.USDC.e", "COTI", "acceptDirectTradeWithEncryptedAccess"},
		{order.Direct, false, "COTI", "p.USDC.e", "acceptDirectTrade"},
		{order.Direct, false, "USDC.e", "COTI", "acceptDirectTrade"},
		{order.Direct, false, "p.COTI", "p.USDC.e", "acceptDirectTrade"},
	}
	hiddenOrders = []oneOff{
		{order.Public, true, "p.COTI", "p.USDC.e", "fillPrivateOrder"},
		{order.Public, true, "p.USDC.e", "COTI", "fillHybridPrivateOrder"},
		{order.Unlisted, true, "p.USDC.e", "p.COTI", "fillPrivateOrderWithEncryptedAccess"},
		{order.Unlisted, true, "p.COTI", "USDC.e", "fillHybridPrivateOrderWithEncryptedAccess"},
		{order.Unlisted, true, "p.USDC.e", "COTI", "fillHybridPrivateOrderWithEncryptedAccess"},
		{order.Direct, true, "p.USDC.e", "p.COTI", "fillPrivateOrder"},
		{order.Direct, true, "p.COTI", "USDC.e", "fillHybridPrivateOrder"},
	}
)

func (o oneOff) standard() bool { return o.access == order.Public && !o.hidden }

// legs returns what a filler gets and pays for that much of the order.
func (o oneOff) legs(s size) (offer, request leg) {
	return s.in(o.offer).sealedIf(!o.standard()), s.in(o.request).percent(101).sealedIf(!o.standard())
}

// opening has what a create and an edit share.
func (o oneOff) opening(maker *party, s size) move {
	offer, request := o.legs(s)
	request.hidden = request.hidden || o.hidden
	if request.hidden {
		maker.hidden = append(maker.hidden, request)
	}
	m := move{amounts: []given{{"offerAmount", offer}, {"requestAmount", request}}, pays: []leg{offer}}
	m.shows = []string{"You deposit", "You get if it all fills " + request.glance(), "Price", "Market", "Expires", "Fills", "Who can fill"}
	if o.access == order.Direct {
		m.shows = append(m.shows, "Recipient "+maker.other.Wallet.Hex())
	}
	return m
}

func (o oneOff) creating(maker *party, s size) move {
	m := o.opening(maker, s)
	m.kind, m.args = "create_trade", object{"offerAsset": o.offer, "requestAsset": o.request, "access": o.access}
	if o.access == order.Direct {
		m.args["recipient"] = maker.other.Wallet
	}
	switch {
	case o.hidden:
		m.method, m.fee, m.args["liquidityVisibility"] = "createPrivateOrderWithRecoveryNote", privateFee, "private"
	case o.standard():
		m.method, m.fee = "createTradeWithPolicy", standardFee
	default:
		m.method, m.fee = "createDirectTrade", directFee
	}
	return m
}

func (o oneOff) editing(maker *party, handle string, from, to size) move {
	m := o.opening(maker, to)
	refund, _ := o.legs(from)
	m.kind, m.args = "edit", object{"order": handle, "changes": object{"replaceConfidentialTerms": !o.standard()}}
	m.gets, m.shows = []leg{refund}, append(m.shows, "Replaces", "Comes back to you")
	switch {
	case o.hidden:
		m.method, m.fee = "cancelAndReplacePrivateOrderWithRecoveryNote", privateFee
	case o.standard():
		m.method = "editTradeWithPolicy"
	default:
		m.method, m.fee = "editDirectTrade", directFee
	}
	return m
}

func (o oneOff) filling(taker *party, handle string, s size) move {
	offer, request := o.legs(s)
	m := move{kind: "fill", args: object{"order": handle}, method: o.fill, pays: []leg{request}, gets: []leg{offer}, theyGet: []leg{request}}
	m.shows = []string{"You pay", "Price", "Market", "Counterparty " + taker.other.Wallet.Hex()}
	if o.standard() || o.hidden {
		m.amounts = []given{{"inputAmount", request}}
	}
	if offer.hidden && (o.access == order.Unlisted || !o.hidden) {
		m.shows = append(m.shows, unverified, "DANGER", "Only the maker vouches")
	}
	return m
}

// live creates an order, replaces it, has it filled, and closes what is left or else another like it.
func (o oneOff) live(maker, taker *party) {
	t := maker.t
	first, second := maker.nextSize(100), maker.nextSize(150)
	original := maker.open(o.creating(maker, first))
	handle := maker.open(o.editing(maker, original, first, second))
	if got := maker.Chain.Order(handle); got.Replaces.String() != original || got.Type() != order.TypeOf(false, o.access, o.hidden) {
		t.Errorf("the replacement of %s is %+v", original, got)
	}
	if o.access == order.Unlisted {
		maker.shareWithOther(handle)
	}
	var left size
	if o.standard() || o.hidden {
		part := maker.nextSize(40)
		fill := o.filling(taker, handle, part)
		taker.do(fill)
		if !fill.pays[0].hidden && o.access != order.Unlisted {
			taker.reveal(fill.gets[0]) // Anyone can work it out from the public payment and price.
		}
		left = second - part
	} else {
		taker.do(o.filling(taker, handle, second))
		maker.wantStatus(handle, order.Filled)
		left = maker.nextSize(60)
		handle = maker.open(o.creating(maker, left))
	}
	deposit, _ := o.legs(left)
	if o.access == order.Direct && o.request != "COTI" {
		decline := updating(handle, "close", "declineTrade")
		decline.theyGet, decline.shows = []leg{deposit}, []string{"Maker " + maker.Wallet.Hex(), "Goes back to the order's maker"}
		taker.do(decline)
		maker.wantStatus(handle, order.Declined)
		return
	}
	maker.do(refunding(handle, "close", "cancelTrade", deposit))
	maker.wantStatus(handle, order.Cancelled)
}

func TestVisibleOrdersAreCreatedEditedFilledAndClosed(t *testing.T) {
	trade(t, everyManner, func(maker, taker *party) {
		for _, o := range visibleOrders {
			if maker.manner != agentProvides || !o.standard() && strings.Contains(o.offer+o.request, "p.") {
				o.live(maker, taker)
			}
		}
	})
}

func TestHiddenOrdersAreCreatedEditedFilledAndClosed(t *testing.T) {
	trade(t, everyManner, func(maker, taker *party) {
		for _, o := range hiddenOrders {
			o.live(maker, taker)
		}
	})
}

// The escrow takes only what the remainder costs, and the rest of the allowance is cleared.
func TestAClippedFillLeavesNoAllowance(t *testing.T) {
	trade(t, []manner{ownerTypes, policyDecides}, func(maker, taker *party) {
		for _, o := range []oneOff{hiddenOrders[0], hiddenOrders[1], hiddenOrders[6]} {
			all := maker.nextSize(50)
			handle := maker.open(o.creating(maker, all))
			fill := o.filling(taker, handle, all)
			_, most := o.legs(maker.nextSize(80))
			fill.amounts, fill.inexact = []given{{"inputAmount", most}}, true
			fill.shows = append(fill.shows, "You pay at most "+most.glance(), "if less is left")
			taker.do(fill)
			maker.wantStatus(handle, order.Filled)
			if !most.hidden {
				// A public payment is taken whole and partly returned, which shows the order's whole request.
				maker.reveal(fill.pays[0])
				continue
			}
			handle = maker.open(o.creating(maker, maker.nextSize(90)))
			// An allowance that was left would have to be reset first.
			taker.do(o.filling(taker, handle, maker.nextSize(20))).Want("transactionHashes.#", "2")
		}
	})
}

// The web app approves the maximum; we reset that and approve what the action spends.
func TestLargerAllowanceIsReplacedByAnExactOne(t *testing.T) {
	trade(t, []manner{policyDecides}, func(maker, _ *party) {
		usdc, escrow := contract.Token(manifest.MustAsset("USDC.e")), manifest.StandardEscrow.Address()
		approve, err := usdc.Pack("approve", escrow, abi.MaxUint256)
		testkit.Check(maker.t, err)
		testkit.Check(maker.t, maker.Chain.Control.Transact(control.Call{From: maker.Wallet, To: usdc.Address, Data: approve}))
		maker.do(visibleOrders[1].creating(maker, 100_0000)).Want("transactionHashes.#", "3")
		var left *big.Int
		testkit.Check(maker.t, maker.Chain.Node.Ask(context.Background(), func(b *node.Batch) {
			node.View[*big.Int](b, usdc, "allowance", maker.Wallet, escrow).Into(&left)
		}))
		if left.Sign() != 0 {
			maker.t.Errorf("an allowance of %s is left", left)
		}
	})
}

// 1,234.567891 for 25,000.123 is 20.250099798 apiece, which is published to eight digits, rounded up.
func TestHiddenOrderPublishesOnlyARoundedUnitPrice(t *testing.T) {
	trade(t, []manner{agentProvides}, func(maker, taker *party) {
		o := hiddenOrders[2]
		o.access, o.fill = order.Public, "fillPrivateOrder"
		offer, request := tokens("1234.567891", o.offer).sealedIf(true), tokens("25000.123", o.request).sealedIf(true)
		create := o.creating(maker, 1)
		create.amounts, create.pays, create.shows = []given{{"offerAmount", offer}, {"requestAmount", request}}, []leg{offer}, nil
		maker.hidden = []leg{request}
		handle := maker.open(create)
		taker.agent.Plan("get_order", `{"order":%q}`, handle).Want("data.price", "20.2501").Null("data.offerAmount", "data.remainingOfferAmount")

		fill, whole := o.filling(taker, handle, 1), tokens("25000.1232495391", o.request).sealedIf(true)
		fill.amounts, fill.pays, fill.theyGet, fill.gets = []given{{"inputAmount", whole}}, []leg{whole}, []leg{whole}, []leg{offer}
		taker.do(fill)
		maker.wantStatus(handle, order.Filled)
	})
}

// A policy decides on amounts that its agent never sees.
func TestOwnerTypesAmountsUnderAPolicy(t *testing.T) {
	trade(t, []manner{policyDecides}, func(maker, _ *party) {
		const hidden = `{"offerAsset":"p.USDC.e","requestAsset":"p.COTI","liquidityVisibility":"private"}`
		for _, c := range []struct{ offer, request, status, change string }{
			{"123.456789", "2493.8271378", "completed", "-123.456789"},
			{"123.456789", "24.938271378", "failed", "0"},
		} {
			maker.hidden = append(maker.hidden, tokens(c.offer, "p.USDC.e"), tokens(c.request, "p.COTI"))
			deposit := maker.Watch("p.USDC.e")
			maker.Type(c.offer, c.request, "y")
			done := maker.agent.Execute(maker.agent.Prepare("create_trade", hidden), maker.policy).Want("status", c.status)
			if deposit() != c.change {
				maker.t.Errorf("the balance changed by %s after %s", deposit(), done.Text)
			}
		}
	})
}

func TestOneOffLifecycle(t *testing.T) {
	trade(t, []manner{ownerTypes, policyDecides}, func(maker, taker *party) {
		kinds := []oneOff{visibleOrders[0], hiddenOrders[0], visibleOrders[8], visibleOrders[7]}
		var handles []string
		var deposits []leg
		for _, o := range kinds {
			create := o.creating(maker, maker.nextSize(100))
			create.args["expiresIn"] = "5m"
			handles, deposits = append(handles, maker.open(create)), append(deposits, create.pays[0])
		}
		maker.do(updating(handles[0], "refresh", "refreshTrade"))
		maker.do(updating(handles[1], "refresh", "refreshTrade"))

		later := time.Now().Add(8 * time.Minute).UTC()
		extend := updating(handles[0], "extend_expiry", "extendTradeExpiry")
		extend.args["expiresAt"] = later.In(time.FixedZone("", 2*3600)).Format(time.RFC3339)
		extend.shows = []string{"Expires " + later.Format(time.DateTime), "Previous expiry", "On offer afterwards " + deposits[0].glance()}
		maker.do(extend)
		if got := maker.Chain.Order(handles[0]).ExpiresAt; got != uint64(later.Unix()) {
			maker.t.Errorf("the order expires at %d, want %d", got, later.Unix())
		}

		testkit.Check(maker.t, maker.Chain.Control.Advance(10*time.Minute))
		byAnyone := updating(handles[0], "reclaim_expired", "reclaimExpiredTrade")
		byAnyone.theyGet = deposits[:1]
		taker.do(byAnyone)
		maker.do(refunding(handles[1], "reclaim_expired", "reclaimExpiredTrade", deposits[1]))
		maker.do(refunding(handles[2], "reclaim_expired", "reclaimExpiredTrade", deposits[2]))
		maker.do(refunding(handles[3], "cancel", "cancelTrade", deposits[3]))
		for i, status := range []order.Status{order.Expired, order.Expired, order.Expired, order.Cancelled} {
			maker.wantStatus(handles[i], status)
		}
	})
}

func TestFillPolicyIsShownAndKept(t *testing.T) {
	trade(t, []manner{ownerTypes}, func(maker, taker *party) {
		o := visibleOrders[0]
		create := o.creating(maker, 100_0000)
		create.args["fillPolicy"] = object{"minRequestAmount": "10", "maxRequestAmountPerWallet": "60", "oneFillPerWallet": true}
		create.shows = append(create.shows, "At least 10 USDC.e, at most 60 USDC.e per wallet, one fill per wallet")
		handle := maker.open(create)
		refused := func(payment string) {
			taker.agent.Plan("prepare_fill", fmt.Sprintf(`{"order":%q,"inputAmount":%q}`, handle, payment)).Want("ok", "false")
		}
		refused("9.999999")
		refused("60.000001")
		taker.do(o.filling(taker, handle, 20_0000))
		refused("20")
	})
}
