package contracts_test

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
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
	forPairs(t, assetPairs, func(r *rig, offer, request *manifest.Asset) {
		r.maker.offers("createDirectTrade", nil, offer, 700, request, 200, r.taker.address, never)
		r.maker.offers("editDirectTrade", []any{1}, offer, 1000, request, 300, r.taker.address, never)
		r.maker.offers("createDirectTrade", nil, offer, 50, request, 20, nobody, never)
		for _, p := range []*party{r.maker, r.taker} {
			p.reads("the secret", ask[coti.UT](p, direct, "getDirectAccessSecretForAccount", 2), int(linkSecret))
		}
		r.other.cannot("NotAllowed", direct, "getDirectAccessSecretForAccount", 2)

		r.other.paying(request, 300).cannot("InvalidAddress", direct, "acceptDirectTrade", 2, directPayment(request, 300))
		short := []string{"InvalidNativeValue", "TransferFailed", "InvalidFillAmount"}[request.Kind]
		r.taker.paying(request, 299).cannot(short, direct, "acceptDirectTrade", 2, directPayment(request, 299))
		r.emitted(r.taker.paying(request, 300).does(direct, "acceptDirectTrade", 2, directPayment(request, 300)), direct, "DirectTradeAccepted", "DirectTradeFilled")

		payment := directPayment(request, 20)
		r.other.paying(request, 20).cannot("AccessSecretRequired", direct, "acceptDirectTrade", 3, payment)
		r.other.paying(request, 20).cannot("AccessSecretRequired", direct, "acceptDirectTradeWithEncryptedAccess", 3, payment, linkSecret+1)
		r.other.paying(request, 20).does(direct, "acceptDirectTradeWithEncryptedAccess", 3, payment, linkSecret)

		r.statuses(direct, statusCancelled, statusFilled, statusFilled, 0)
		r.maker.gained(offer, -1050).gained(request, 320)
		r.taker.gained(offer, 1000).gained(request, -300)
		r.other.gained(offer, 50).gained(request, -20)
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

func forOneOffEscrows(t *testing.T, test func(r *rig, escrow contract.Contract, open func(common.Address, uint64))) {
	for key, open := range oneOffRoutes {
		t.Run(string(key), func(t *testing.T) {
			r := newRig(t)
			r.gasLimit = 8_000_000
			test(r, contract.Of(key), func(taker common.Address, expiresAt uint64) { open(r.maker, taker, expiresAt) })
		})
	}
}

func TestOneOffLifecycle(t *testing.T) {
	forOneOffEscrows(t, func(r *rig, escrow contract.Contract, open func(common.Address, uint64)) {
		for range 3 {
			open(r.taker.address, r.inAnHour())
		}
		r.taker.cannot("NotAllowed", escrow, "cancelTrade", 1)
		r.maker.does(escrow, "cancelTrade", 1)
		r.maker.cannot("InvalidState", escrow, "cancelTrade", 1)
		r.other.cannot("NotAllowed", escrow, "declineTrade", 2)
		r.taker.does(escrow, "declineTrade", 2)
		r.other.cannot("InvalidState", escrow, "reclaimExpiredTrade", 3)

		testkit.Check(r.T, r.chain.Advance(2*time.Hour))
		r.statuses(escrow, statusCancelled, statusDeclined, statusExpired)
		r.maker.gained(pCOTI, -1000)
		r.other.does(escrow, "reclaimExpiredTrade", 3)
		r.other.cannot("InvalidState", escrow, "reclaimExpiredTrade", 3)
		r.maker.gained(pCOTI, 0)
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
	forOneOffEscrows(t, func(r *rig, escrow contract.Contract, open func(common.Address, uint64)) {
		open(nobody, never)
		first := r.taker.counters(escrow)
		r.other.offers("editDirectTrade", []any{r.other.counters(escrow)}, pUSDC, 210, pCOTI, 1000, r.maker.address, never)
		r.maker.offers("counterTradeAndCloseCounteredTrade", []any{first}, pCOTI, 900, pUSDC, 250, never)
		reply := first + 3
		r.same("the reply's parent", ask[*big.Int](r.other, direct, "counterParentTradeId", reply), 1)
		r.taker.gained(pUSDC, 0)
		r.other.gained(pUSDC, -210)

		r.taker.paying(pUSDC, 250).does(direct, "acceptCounterTradeAndCloseParent", reply, enc(250))
		family := []uint8{statusCancelled, statusDeclined, statusCancelled, statusDeclined, statusFilled}
		r.statuses(escrow, statusCancelled)
		r.statuses(direct, family[len(family)-reply:]...)
		r.maker.gained(pCOTI, -900).gained(pUSDC, 250)
		r.taker.gained(pCOTI, 900).gained(pUSDC, -250)
		r.other.gained(pUSDC, 0)
	})
}

func TestCounterOutlivesItsParent(t *testing.T) {
	forOneOffEscrows(t, func(r *rig, escrow contract.Contract, open func(common.Address, uint64)) {
		open(nobody, never)
		counter := r.taker.counters(escrow)
		r.other.counters(escrow)
		r.maker.does(escrow, "cancelTrade", 1)
		r.maker.paying(pCOTI, 1000).cannot("InvalidState", direct, "acceptCounterTradeAndCloseParent", counter, enc(1000))
		r.maker.paying(pCOTI, 1000).does(direct, "acceptDirectTrade", counter, enc(1000))
		r.maker.gained(pCOTI, -1000).gained(pUSDC, 200)
		r.other.gained(pUSDC, -200)
	})
}
