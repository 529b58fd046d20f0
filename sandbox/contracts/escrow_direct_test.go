package contracts_test

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// slots puts an amount in the plain or the encrypted slot, by its asset.
func slots(asset *manifest.Asset, units int) (plain int, encrypted any) {
	if asset.IsPrivate() {
		return 0, enc(units)
	}
	return units, noInput
}

func directPayment(asset *manifest.Asset, units int) any {
	_, encrypted := slots(asset, units)
	return encrypted
}

// offers calls a function that opens a direct order. They differ only in their first arguments and in naming a taker.
func (p *party) offers(method string, first []any, offer *manifest.Asset, give int, request *manifest.Asset, take int, last ...any) {
	p.Helper()
	plainOffer, encryptedOffer := slots(offer, give)
	plainRequest, encryptedRequest := slots(request, take)
	amounts := struct{ OfferAmount, RequestAmount *big.Int }{num(plainOffer), num(plainRequest)}
	deal := []any{order.RefOf(offer), order.RefOf(request), amounts, encryptedOffer, encryptedRequest}
	p.opening(offer, give).does(direct, method, slices.Concat(first, deal, last, []any{someHash, someHash, linkSecret, make([]byte, 500)})...)
}

func TestDirectOrders(t *testing.T) {
	forPairs(t, assetPairs, func(v *venue, offer, request *manifest.Asset) {
		v.maker.offers("createDirectTrade", nil, offer, 700, request, 200, v.taker.address, never)
		v.maker.offers("editDirectTrade", []any{1}, offer, 1000, request, 300, v.taker.address, never)
		v.maker.offers("createDirectTrade", nil, offer, 50, request, 20, nobody, never)
		for _, p := range []*party{v.maker, v.taker} {
			p.reads("the secret", ask[coti.UT](p, direct, "getDirectAccessSecretForAccount", 2), int(linkSecret))
		}
		v.other.cannot("NotAllowed", direct, "getDirectAccessSecretForAccount", 2)

		v.other.paying(request, 300).cannot("InvalidAddress", direct, "acceptDirectTrade", 2, directPayment(request, 300))
		short := []string{"InvalidNativeValue", "TransferFailed", "InvalidFillAmount"}[request.Kind]
		v.taker.paying(request, 299).cannot(short, direct, "acceptDirectTrade", 2, directPayment(request, 299))
		v.emitted(v.taker.paying(request, 300).does(direct, "acceptDirectTrade", 2, directPayment(request, 300)), direct, "DirectTradeAccepted", "DirectTradeFilled")

		payment := directPayment(request, 20)
		v.other.paying(request, 20).cannot("AccessSecretRequired", direct, "acceptDirectTrade", 3, payment)
		v.other.paying(request, 20).cannot("AccessSecretRequired", direct, "acceptDirectTradeWithEncryptedAccess", 3, payment, linkSecret+1)
		v.other.paying(request, 20).does(direct, "acceptDirectTradeWithEncryptedAccess", 3, payment, linkSecret)

		v.statuses(direct, statusCancelled, statusFilled, statusFilled, 0)
		v.maker.gained(offer, -1050).gained(request, 320)
		v.taker.gained(offer, 1000).gained(request, -300)
		v.other.gained(offer, 50).gained(request, -20)
	})
}

// oneOffRoutes open an order of 1000 p.COTI for 300 p.USDC.e on each one-off escrow.
var oneOffRoutes = map[manifest.Key]func(p *party, taker common.Address, expiresAt uint64){
	manifest.StandardEscrow: func(p *party, taker common.Address, expiresAt uint64) {
		p.opening(pCOTI, 1000).does(standard, "createTradeAdvanced", legOf(pCOTI, 1000), legOf(pUSDC, 300), taker, expiresAt, taker == nobody, noHash, 0)
	},
	manifest.PrivateEscrow: func(p *party, taker common.Address, expiresAt uint64) {
		p.opening(pCOTI, 1000).does(private, createHidden, hiddenTerms(pCOTI, pUSDC, 1000, taker, expiresAt)...)
	},
	manifest.DirectEscrow: func(p *party, taker common.Address, expiresAt uint64) {
		p.offers("createDirectTrade", nil, pCOTI, 1000, pUSDC, 300, taker, expiresAt)
	},
}

func forOneOffEscrows(t *testing.T, test func(v *venue, escrow contract.Contract, open func(common.Address, uint64))) {
	for key, open := range oneOffRoutes {
		t.Run(string(key), func(t *testing.T) {
			v := newVenue(t)
			v.gasLimit = 8_000_000
			test(v, contract.Of(key), func(taker common.Address, expiresAt uint64) { open(v.maker, taker, expiresAt) })
		})
	}
}

func TestOneOffLifecycle(t *testing.T) {
	forOneOffEscrows(t, func(v *venue, escrow contract.Contract, open func(common.Address, uint64)) {
		for range 3 {
			open(v.taker.address, v.inAnHour())
		}
		v.taker.cannot("NotAllowed", escrow, "cancelTrade", 1)
		v.maker.does(escrow, "cancelTrade", 1)
		v.maker.cannot("InvalidState", escrow, "cancelTrade", 1)
		v.other.cannot("NotAllowed", escrow, "declineTrade", 2)
		v.taker.does(escrow, "declineTrade", 2)
		v.other.cannot("InvalidState", escrow, "reclaimExpiredTrade", 3)

		v.check(v.chain.Advance(2 * time.Hour))
		v.statuses(escrow, statusCancelled, statusDeclined, statusExpired)
		v.maker.gained(pCOTI, -1000)
		v.other.does(escrow, "reclaimExpiredTrade", 3)
		v.other.cannot("InvalidState", escrow, "reclaimExpiredTrade", 3)
		v.maker.gained(pCOTI, 0)
	})
}

// counters opens a counter of 200 p.USDC.e for 1000 p.COTI to the escrow's first order, and returns its id.
func (p *party) counters(escrow contract.Contract) int {
	p.Helper()
	method, parent := "createDirectCounterTradeForParent", []any{escrow.Address, 1, p.maker.address}
	if escrow == direct {
		method, parent = "createDirectCounterTrade", []any{1}
	}
	p.offers(method, parent, pUSDC, 200, pCOTI, 1000, never)
	return int(ask[*big.Int](p, direct, "nextTradeId").Int64()) - 1
}

func TestCounterClosesParentAndSiblings(t *testing.T) {
	forOneOffEscrows(t, func(v *venue, escrow contract.Contract, open func(common.Address, uint64)) {
		open(nobody, never)
		first := v.taker.counters(escrow)
		v.other.offers("editDirectTrade", []any{v.other.counters(escrow)}, pUSDC, 210, pCOTI, 1000, v.maker.address, never)
		v.maker.offers("counterTradeAndCloseCounteredTrade", []any{first}, pCOTI, 900, pUSDC, 250, never)
		reply := first + 3
		v.same("the reply's parent", ask[*big.Int](v.other, direct, "counterParentTradeId", reply), 1)
		v.taker.gained(pUSDC, 0)
		v.other.gained(pUSDC, -210)

		v.taker.paying(pUSDC, 250).does(direct, "acceptCounterTradeAndCloseParent", reply, enc(250))
		family := []uint8{statusCancelled, statusDeclined, statusCancelled, statusDeclined, statusFilled}
		v.statuses(escrow, statusCancelled)
		v.statuses(direct, family[len(family)-reply:]...)
		v.maker.gained(pCOTI, -900).gained(pUSDC, 250)
		v.taker.gained(pCOTI, 900).gained(pUSDC, -250)
		v.other.gained(pUSDC, 0)
	})
}

func TestCounterOutlivesItsParent(t *testing.T) {
	forOneOffEscrows(t, func(v *venue, escrow contract.Contract, open func(common.Address, uint64)) {
		open(nobody, never)
		counter := v.taker.counters(escrow)
		v.other.counters(escrow)
		v.maker.does(escrow, "cancelTrade", 1)
		v.maker.paying(pCOTI, 1000).cannot("InvalidState", direct, "acceptCounterTradeAndCloseParent", counter, enc(1000))
		v.maker.paying(pCOTI, 1000).does(direct, "acceptDirectTrade", counter, enc(1000))
		v.maker.gained(pCOTI, -1000).gained(pUSDC, 200)
		v.other.gained(pUSDC, -200)
	})
}
