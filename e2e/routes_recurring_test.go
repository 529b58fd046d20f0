package e2e

import (
	"math/big"
	"testing"

	"chainwhisper/runtime/order"
)

// standing is a recurring order, with the inventory that the test expects it to hold.
type standing struct {
	base, quote string
	hidden      bool
	// offsets gives its prices as offsets from the market.
	offsets bool

	handle                string
	baseStock, quoteStock leg
}

// price returns a percentage of the market price, as the order's argument.
func (s *standing) price(percent int64, offset string) string {
	if s.offsets {
		return offset
	}
	return leg{whole: new(big.Rat).Quo(dollarPrice(s.base), dollarPrice(s.quote))}.percent(percent).decimal()
}

func (s *standing) legs(worth size, percent int64) (base, quote leg) {
	return worth.in(s.base).sealedIf(s.hidden), worth.in(s.quote).percent(percent).sealedIf(s.hidden)
}

func (s *standing) create(maker *party) {
	s.baseStock, _ = s.legs(maker.nextSize(200), 100)
	_, s.quoteStock = s.legs(maker.nextSize(300), 100)
	m := move{
		kind: "create_recurring", method: "createRecurringOrder", fee: recurringFee,
		args:    object{"baseAsset": s.base, "quoteAsset": s.quote, "buyPrice": s.price(98, "market-2%"), "sellPrice": s.price(102, "market+200bps")},
		amounts: []given{{"sellBaseLiquidity", s.baseStock}, {"buyQuoteLiquidity", s.quoteStock}},
		pays:    []leg{s.baseStock, s.quoteStock},
		shows:   []string{"Sells at", "Buys at", "not a schedule"},
	}
	if s.hidden {
		m.method, m.args["liquidityVisibility"] = "createPrivateRecurringOrderWithRecoveryNote", "private"
	}
	if s.offsets {
		m.shows = append(m.shows, "buy -200, sell +200 basis points", "do not follow the market")
	}
	s.handle = maker.open(m)
}

// fill has the taker buy or sell the base at a percentage of the market price.
func (s *standing) fill(taker *party, side order.Side, percent int64) {
	base, quote := s.legs(taker.nextSize(30), percent)
	pay, get, method := quote, base, "SellSideWithSecret"
	if side == order.Sell {
		pay, get, method = base, quote, "BuySideWithSecret"
		s.baseStock, s.quoteStock = s.baseStock.plus(base), s.quoteStock.minus(quote)
	} else {
		s.baseStock, s.quoteStock = s.baseStock.minus(base), s.quoteStock.plus(quote)
	}
	m := move{
		kind: "fill", args: object{"order": s.handle, "recurringSide": side}, amounts: []given{{"inputAmount", pay}},
		method: "fill" + method, pays: []leg{pay}, gets: []leg{get}, shows: []string{"Price", "Counterparty"},
	}
	if s.hidden {
		m.method = "fillPrivate" + method
	}
	// The public payout would give a confidential payment away.
	m.gets[0].withheld = pay.hidden
	if get.hidden && !pay.hidden {
		defer taker.reveal(get) // Anyone can work it out from the public payment.
	}
	if get.hidden {
		m.shows = append(m.shows, "DANGER", "You should receive", "no minimum")
	}
	taker.do(m)
}

// edit raises the ask to 3% over the market, adds base and withdraws quote.
func (s *standing) edit(maker *party) {
	added, _ := s.legs(maker.nextSize(50), 100)
	_, removed := s.legs(maker.nextSize(20), 100)
	noBase, noQuote := s.legs(0, 100)
	m := move{
		kind: "edit", method: "editOrder", pays: []leg{added}, gets: []leg{removed}, shows: []string{"Sells at", "Buys at", "Prices before"},
		args: object{"order": s.handle, "changes": object{"sellPrice": s.price(103, "market+3%"), "adjustPrivateLiquidity": s.hidden}},
		amounts: []given{
			{"addSellBaseLiquidity", added}, {"addBuyQuoteLiquidity", noQuote}, {"removeSellBaseLiquidity", noBase}, {"removeBuyQuoteLiquidity", removed},
		},
	}
	// The agent must not learn which amounts the owner left at zero.
	if maker.manner == ownerTypes && noQuote.hidden {
		m.pays = append(m.pays, noQuote)
	}
	if maker.manner == ownerTypes && noBase.hidden {
		m.gets = []leg{noBase, removed}
	}
	maker.do(m)
	s.baseStock, s.quoteStock = s.baseStock.plus(added), s.quoteStock.minus(removed)
}

func TestRecurringOrdersTradeBothWaysAndWindDown(t *testing.T) {
	trade(t, everyManner, func(maker, taker *party) {
		for _, s := range []*standing{
			{base: "COTI", quote: "USDC.e", offsets: true},
			{base: "p.COTI", quote: "USDC.e"},
			{base: "p.COTI", quote: "p.USDC.e", hidden: true, offsets: true},
			{base: "p.USDC.e", quote: "COTI", hidden: true},
			{base: "USDC.e", quote: "p.COTI", hidden: true},
		} {
			if maker.manner == agentProvides && !s.hidden {
				continue
			}
			s.create(maker)
			s.fill(taker, order.Sell, 98)
			s.edit(maker)
			maker.do(updating(s.handle, "pause", "pauseOrder"))
			maker.wantStatus(s.handle, order.Paused)
			resume := updating(s.handle, "resume", "resumeOrder")
			resume.shows = []string{"Sells at", "Buys at", "On offer afterwards " + s.baseStock.glance(), "On offer afterwards " + s.quoteStock.glance()}
			maker.do(resume)
			s.fill(taker, order.Buy, 103)
			maker.do(refunding(s.handle, "cancel", "cancelOrder", s.baseStock, s.quoteStock))
			maker.wantStatus(s.handle, order.Cancelled)
			settle := updating(s.handle, "settle_inventory", "settleInventory")
			noBase, noQuote := s.legs(0, 100)
			settle.gets = []leg{noBase, noQuote}
			maker.do(settle)
		}
	})
}

func TestHiddenRecurringOrderWithOneSideRunsDry(t *testing.T) {
	trade(t, []manner{agentProvides, policyDecides}, func(maker, taker *party) {
		s := &standing{base: "p.COTI", quote: "p.USDC.e", hidden: true}
		stock, worth := s.legs(maker.nextSize(50), 102)
		handle := maker.open(move{
			kind: "create_recurring", method: "createPrivateRecurringOrderWithRecoveryNote", fee: recurringFee, pays: []leg{stock},
			args:    object{"baseAsset": s.base, "quoteAsset": s.quote, "buyPrice": "0.049", "sellPrice": "0.051", "liquidityVisibility": "private"},
			amounts: []given{{"sellBaseLiquidity", stock}},
		})
		buy := func(pays, gets leg) {
			_, most := s.legs(taker.nextSize(80), 102)
			taker.do(move{
				kind: "fill", args: object{"order": handle, "recurringSide": "buy"}, amounts: []given{{"inputAmount", most}},
				method: "fillPrivateSellSideWithSecret", pays: []leg{pays}, gets: []leg{gets}, inexact: true,
				shows: []string{"You pay at most " + most.glance(), "may be smaller, or not happen"},
			})
		}
		buy(worth, stock)
		noBase, noQuote := s.legs(0, 100)
		buy(noQuote, noBase)
		taker.agent.Sign("autonomy_status", `{}`).Want("value.globalPaused", "false")
		maker.do(move{kind: "edit", args: object{"order": handle, "changes": object{"buyPrice": "0.0485"}}, method: "editOrder",
			shows: []string{"Buys at 0.0485", "On offer afterwards " + worth.glance()}})
		maker.do(refunding(handle, "cancel", "cancelOrder", noBase, worth))
	})
}

func TestSwapPicksTheBetterRecurringOrder(t *testing.T) {
	trade(t, []manner{ownerTypes, policyDecides}, func(maker, taker *party) {
		s := &standing{base: "COTI", quote: "USDC.e"}
		s.create(maker)
		dearer := visibleOrders[0].creating(maker, 200_0000)
		dearer.amounts[1].leg, dearer.shows = tokens("205", "USDC.e"), nil
		maker.open(dearer)
		usdc, coti := tokens("51", "USDC.e"), tokens("1000", "COTI")
		taker.do(move{
			kind: "swap", args: object{"sellAsset": "USDC", "buyAsset": "COTI", "amount": "51"},
			method: "fillSellSideWithSecret", pays: []leg{usdc}, gets: []leg{coti},
		}).Want("result.target", s.handle)
		taker.do(move{
			kind: "swap", args: object{"sellAsset": "COTI", "buyAsset": "USDC.e", "amount": "49", "inputMode": "buy"},
			method: "fillBuySideWithSecret", pays: []leg{coti}, gets: []leg{tokens("49", "USDC.e")},
		}).Want("result.target", s.handle)
	})
}
