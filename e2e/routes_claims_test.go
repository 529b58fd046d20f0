package e2e

import (
	"crypto/rand"
	"math/big"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/sandbox/control"
)

// overclaim opens the direct escrow's order of that number for the other party. Its payload
// offers the claim, and its deposit is one atom.
func (p *party) overclaim(account coti.Account, number int64, claim, request leg) string {
	t, escrow := p.t, manifest.DirectEscrow
	encrypt := func(c contract.Contract, method string, value *big.Int) coti.IT {
		input, err := account.Encrypt(c.Address, c.Selector(method), value)
		testkit.Check(t, err)
		return input
	}
	access, err := secret.New(rand.Reader)
	testkit.Check(t, err)
	payload, termsHash, err := secret.Terms{
		Maker: p.Wallet, Taker: p.other.Wallet,
		Offer: secret.AssetOf(claim.asset(), claim.units()), Request: secret.AssetOf(request.asset(), request.units()),
	}.Seal(rand.Reader, access)
	testkit.Check(t, err)

	atom := leg{whole: claim.asset().Whole(big.NewInt(1)), symbol: claim.symbol}
	amounts, hiddenOffer := struct{ OfferAmount, RequestAmount *big.Int }{atom.units(), request.units()}, coti.EmptyIT()
	if claim.asset().IsPrivate() {
		amounts.OfferAmount, hiddenOffer = new(big.Int), encrypt(contract.Of(escrow), "createDirectTrade", atom.units())
		token := contract.Token(claim.asset())
		approve, err := token.Pack("approve0", escrow.Address(), encrypt(token, "approve0", atom.units()))
		testkit.Check(t, err)
		testkit.Check(t, p.Chain.Control.Transact(control.Call{From: p.Wallet, To: token.Address, Data: approve}))
	}
	ref := func(l leg) order.AssetRef {
		return order.RefOf(l.asset())
	}
	p.escrowCall(escrow, directFee, atom, "createDirectTrade", ref(claim), ref(request), amounts, hiddenOffer, coti.EmptyIT(),
		p.other.Wallet, uint64(0), access.Hash(), termsHash, encrypt(contract.Of(escrow), "createDirectTrade", access.RevealInt()), payload)
	return order.NewID(escrow, big.NewInt(number)).String()
}

func TestMakerWhoClaimsMoreThanWasDeposited(t *testing.T) {
	t.Parallel()
	maker, taker := twoParties(t, ownerTypes)
	account, _ := maker.account()
	price := tokens("20000", "COTI")
	public := maker.overclaim(account, 1, tokens("1000", "USDC.e"), price)
	private := maker.overclaim(account, 2, tokens("1000", "p.USDC.e"), price)
	fill := func(handle, policy string) testkit.Reply {
		return taker.agent.Execute(taker.agent.Prepare("fill", `{"order":%q}`, handle), policy)
	}
	untouched := taker.untouched()

	taker.adoptPolicy(`"anyPublicMaker":true`)
	fill(private, taker.policy).Want("status", "failed", "errorCode", "AUTONOMY_COUNTERPARTY_NOT_ALLOWED")
	taker.Type("y")
	full := taker.agent.Policy(`{"mode":"full","duration":"1h"}`)
	fill(private, full).Want("status", "failed", "errorCode", "AUTONOMY_COUNTERPARTY_NOT_ALLOWED")
	taker.adoptPolicy(`"counterparties":["` + maker.Wallet.Hex() + `"]`)

	// The chain shows a public deposit, so neither a policy that trusts the maker nor the owner is asked.
	taker.agent.Plan("prepare_fill", `{"order":%q}`, public).Want("data.effects.receives.0.amount", "0.000001")
	for _, policy := range []string{taker.policy, full, ""} {
		refused := fill(public, policy)
		if refused.Get("transactionHashes.#") != "0" || !strings.Contains(refused.Get("error.message"), "not those of the order on chain") {
			t.Errorf("filling an order that overstates a public deposit gave %s", refused.Text)
		}
	}
	untouched()

	// An owner who goes ahead was warned, and is told what really arrived.
	taker.Type("y")
	seen, arrived := len(taker.Stderr.String()), taker.Watch("p.USDC.e")
	fill(private, "").Want("status", "completed", "notes.0", "Less arrived than was shown. Autonomy is paused.")
	taker.checkReview("the fill", move{pays: []leg{price}, shows: []string{"You should receive (unverified) 1,000 p.USDC.e", unverified, "DANGER"}}, seen)
	taker.Expect("Less arrived than was shown. Autonomy is paused. You received 0.000001 p.USDC.e.")
	if arrived() != "0.000001" {
		t.Errorf("%s p.USDC.e arrived", arrived())
	}
	taker.agent.Sign("autonomy_status", `{}`).Want("value.globalPaused", "true")
	taker.readThePast()
}
