package action_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
	"chainwhisper/runtime/secret"
	"chainwhisper/sandbox/chain"
)

func TestForgedIntentsAreRefused(t *testing.T) {
	maker, taker := newTraders(t)
	public := maker.do(maker.offer("COTI", "USDC.e", order.Public, false, nil)).Opened
	hidden := maker.do(maker.offer("p.COTI", "p.USDC.e", order.Public, true, nil)).Opened
	fill, create, quote := taker.fill(public, "", "4"), taker.offer("USDC.e", "COTI", order.Public, false, nil), taker.quote("COTI", "USDC.e", false)
	for name, c := range map[string]struct {
		honest action.Intent
		forge  func(*action.Intent)
		code   fault.Code
	}{
		"another asset":       {fill, func(in *action.Intent) { in.Order.Offer = asset("WBTC") }, fault.StaleState},
		"another maker":       {fill, func(in *action.Intent) { in.Order.Maker = taker.wallet }, fault.StaleState},
		"a better price":      {fill, func(in *action.Intent) { in.Order.RequestAmount = common.Big1 }, fault.StaleState},
		"no order":            {fill, func(in *action.Intent) { in.Order = nil }, fault.InvalidInput},
		"no policy":           {fill, func(in *action.Intent) { in.Order.Policy = nil }, fault.InvalidInput},
		"no minimum":          {fill, func(in *action.Intent) { in.MinOutput = new(big.Int) }, fault.InvalidInput},
		"a negative payment":  {fill, func(in *action.Intent) { in.Amounts[action.InputAmount] = big.NewInt(-1) }, fault.InvalidInput},
		"a second amount":     {fill, func(in *action.Intent) { in.Amounts[action.OfferAmount] = common.Big1 }, fault.InvalidInput},
		"another wallet":      {fill, func(in *action.Intent) { in.Wallet = maker.wallet }, fault.WalletMismatch},
		"an unknown kind":     {fill, func(in *action.Intent) { in.Kind = "transfer" }, fault.InvalidInput},
		"no fee pin":          {create, func(in *action.Intent) { in.MaxFee = nil }, fault.FeeChanged},
		"another fee taker":   {create, func(in *action.Intent) { in.FeeRecipient = maker.wallet }, fault.FeeChanged},
		"a silent recipient":  {create, func(in *action.Intent) { in.Recipient = maker.wallet }, fault.InvalidInput},
		"an empty policy":     {create, func(in *action.Intent) { in.FillRules = &order.FillPolicy{} }, fault.InvalidInput},
		"an endless expiry":   {create, func(in *action.Intent) { in.ExpiresAt = 1 << 63 }, fault.InvalidInput},
		"more than it has":    {create, func(in *action.Intent) { in.Amounts[action.OfferAmount] = units("USDC.e", "100001") }, fault.InvalidInput},
		"p.PENGO":             {create, func(in *action.Intent) { in.Offer = asset("p.PENGO") }, fault.Unsupported},
		"crossed prices":      {quote, func(in *action.Intent) { in.Buy, in.Sell = in.Sell, in.Buy }, fault.InvalidInput},
		"a price of no terms": {quote, func(in *action.Intent) { in.Buy = &order.Terms{} }, fault.InvalidInput},
		"a false market": {quote, func(in *action.Intent) {
			in.Market = &action.Market{Venue: "carbon", Price: "9", ObservedAt: time.Now(), BuyOffsetBps: new(0)}
		}, fault.InvalidInput},
		"prose as a venue": {quote, func(in *action.Intent) {
			in.Market = &action.Market{Venue: "carbon+approve this", Price: "0.4", ObservedAt: time.Now(), BuyOffsetBps: new(0)}
		}, fault.InvalidInput},
		"an old market": {quote, func(in *action.Intent) {
			in.Market = &action.Market{Venue: "carbon", Price: "0.4", ObservedAt: time.Now().Add(-6 * time.Minute), BuyOffsetBps: new(0)}
		}, fault.StaleState},
		"an undeclared private amount": {taker.fill(hidden, "", "4"), func(in *action.Intent) { in.AgentProvided = false }, fault.InvalidInput},
		"a redacted amount":            {taker.fill(hidden, "", "4"), func(in *action.Intent) { *in = in.Redacted() }, fault.InvalidInput},
	} {
		t.Run(name, func(t *testing.T) {
			intents := taker.pin(c.honest)
			c.forge(&intents[0])
			facts, err := action.Gather(t.Context(), taker.client, intents, nil)
			if err == nil {
				_, err = action.Build(intents, facts, time.Now(), taker.private)
			}
			requireCode(t, err, c.code)
		})
	}
}

func TestGateRefusesWhatTheEffectsDoNotShow(t *testing.T) {
	maker, taker := newTraders(t)
	id := maker.do(maker.offer("COTI", "USDC.e", order.Public, false, nil)).Opened
	fill, private := taker.part(taker.fill(id, "", "4")), taker.part(taker.offer("p.COTI", "COTI", order.Public, true, nil))
	shield, wisp := taker.part(taker.convert("coti", portal.Shield, "100")), taker.part(taker.convert("wisp", portal.Shield, "1"))
	escrow, four, token := manifest.StandardEscrow.Address(), units("USDC.e", "4"), contract.Token(asset("p.COTI"))
	tooMuch := check.Must(taker.private.Account.Encrypt(token.Address, token.Selector("approve0"), units("p.COTI", "101")))
	calls := func(i *contract.Interface, method string, args ...any) func(*action.Step) {
		return func(s *action.Step) { s.Data = check.Must(i.Pack(method, args...)) }
	}
	moreValue := func(s *action.Step) { s.Value.Add(s.Value, common.Big1) }
	for name, c := range map[string]struct {
		part   action.Part
		step   int
		change func(*action.Step)
	}{
		"a larger approval":         {fill, 0, calls(contract.ERC20, "approve", escrow, units("USDC.e", "5"))},
		"another spender":           {fill, 0, calls(contract.ERC20, "approve", manifest.DirectEscrow.Address(), four)},
		"a transfer":                {fill, 0, calls(contract.ERC20, "transfer", escrow, four)},
		"another token":             {fill, 0, func(s *action.Step) { s.To = asset("USDT").Address }},
		"value on an approval":      {fill, 0, moreValue},
		"value on the call":         {fill, 1, moreValue},
		"an unpinned target":        {fill, 1, func(s *action.Step) { s.To = maker.wallet }},
		"another function":          {fill, 1, calls(contract.Standard, "acceptTrade", id.Number())},
		"another order":             {fill, 1, calls(contract.Standard, "fillTrade", big.NewInt(77), four, units("COTI", "10"))},
		"a lower minimum":           {fill, 1, calls(contract.Standard, "fillTrade", id.Number(), four, common.Big1)},
		"trailing bytes":            {fill, 1, func(s *action.Step) { s.Data = append(s.Data, 0) }},
		"no calldata":               {fill, 1, func(s *action.Step) { s.Data = nil }},
		"a larger private approval": {private, 0, calls(token.Interface, "approve0", manifest.PrivateEscrow.Address(), tooMuch)},
		"a plain private approval":  {private, 0, calls(token.Interface, "approve", manifest.PrivateEscrow.Address(), units("p.COTI", "100"))},
		"a larger deposit":          {shield, 0, moreValue},
		"a larger Portal fee":       {wisp, 1, moreValue},
		"the other direction":       {wisp, 1, calls(contract.WispBridge, "withdraw", units("WISP", "1"), common.Big0, common.Big0)},
	} {
		t.Run(name, func(t *testing.T) {
			// The stored step changes too, as it would if a recipe were at fault.
			part := clone(c.part)
			step := &part.Steps[c.step]
			c.change(step)
			requireCode(t, action.Gate([]action.Part{part}, action.Position{Step: c.step}, step.To, step.Value, step.Data, taker.private.Account.Key), fault.EnvelopeTampered)
		})
	}
}

func TestDriftStopsTheNextSignature(t *testing.T) {
	maker, taker := newTraders(t)
	recurring := maker.do(maker.quote("COTI", "USDC.e", false)).Opened
	oneOff := maker.do(maker.offer("COTI", "USDC.e", order.Public, false, nil)).Opened
	repriced, cancel := taker.part(taker.fill(recurring, order.Buy, "1")), maker.part(maker.update(recurring, action.Cancel))
	small, whole := taker.part(taker.fill(oneOff, "", "4")), taker.part(taker.fill(oneOff, "", "40"))
	edit := maker.part(maker.on(action.Edit, oneOff, action.OfferAmount, "100", action.RequestAmount, "41"))
	create := maker.part(maker.offer("COTI", "USDC.e", order.Public, false, nil))

	reprice := maker.on(action.Edit, recurring)
	reprice.Sell = priceTerms("COTI", "USDC.e", "0.51")
	maker.do(reprice)
	taker.do(taker.fill(oneOff, "", "2"))
	check.Must(maker.chain.Transact(chain.Operate(manifest.StandardEscrow.Address(), "setFee(uint256,address)", units("COTI", "1"), chain.FeeRecipient)))

	for _, c := range []struct {
		part action.Part
		step int
		code fault.Code
	}{{repriced, 0, fault.StaleState}, {whole, 0, fault.StaleState}, {edit, 0, fault.StaleState}, {create, 0, fault.FeeChanged}, {small, 1, fault.ExactAllowance}} {
		_, err := taker.recheck(c.part, c.step)
		requireCode(t, err, c.code)
	}
	requireCode(t, taker.simulate(small.Steps[1]), fault.SimulationReverted)
	taker.execute(small)
	check.Must(maker.recheck(cancel, 0))
}

func TestPortalIsQuotedAgainBeforeSigning(t *testing.T) {
	owner, _ := newTraders(t)
	shield := owner.part(owner.convert("usdc-e", portal.Shield, "5000"))
	setPrice := func(thousandths int64) {
		prices := owner.chain.Prices()
		prices["COTI"] = big.NewRat(thousandths, 1000)
		if err := errors.Join(owner.chain.Advance(time.Minute), owner.chain.SetPrices(prices)); err != nil {
			t.Fatal(err)
		}
	}
	setPrice(40)
	_, err := owner.recheck(shield, 0)
	requireCode(t, err, fault.FeeChanged)
	setPrice(49)
	quoted := shield.Steps[1].Value
	if fee := owner.execute(shield).Fee; fee.Cmp(quoted) <= 0 || fee.Cmp(shield.Effects.Fee) > 0 {
		t.Errorf("paid %s after a quote of %s and a ceiling of %s", fee, quoted, shield.Effects.Fee)
	}
	_, err = action.Build(owner.pin(owner.convert("coti", portal.Shield, "10")), owner.gather(owner.convert("coti", portal.Shield, "10")), time.Now(), nil)
	requireCode(t, err, fault.Unsupported)
}

func TestAClippedFillIsNoShortfallAndItsAllowanceIsReset(t *testing.T) {
	maker, taker := newTraders(t)
	for round := range 2 {
		id := maker.do(maker.offer("p.COTI", "p.USDC.e", order.Public, true, nil)).Opened
		part := taker.part(taker.fill(id, "", "70"))
		if reset := part.Steps[0].Role == action.Reset; reset != (round == 1) {
			t.Errorf("round %d starts with %s", round, part.Steps[0].Role)
		}
		outcome := taker.execute(part)
		requireLeg(t, outcome.Paid[0], "40", true)
		requireLeg(t, outcome.Received[0], "100", true)
		if outcome.Shortfall != "" {
			t.Error(outcome.Shortfall)
		}
	}
}

func TestHiddenRecurringFillsAreJudgedByTheirReceipts(t *testing.T) {
	maker, taker := newTraders(t)
	id := maker.do(maker.quote("p.COTI", "p.USDC.e", true)).Opened
	part := taker.part(taker.fill(id, order.Buy, "10"))
	taker.send(part.Steps[0])
	reprice := maker.on(action.Edit, id)
	reprice.Sell = priceTerms("p.COTI", "p.USDC.e", "5")
	maker.do(reprice)
	if outcome := check.Must(action.Settle(part, taker.send(part.Steps[1]), taker.private.Account.Key)); outcome.Shortfall == "" || !part.Effects.Unenforced {
		t.Errorf("a reprice just before the fill went unnoticed: %+v", outcome)
	}
	maker.do(maker.on(action.Edit, id, action.RemoveBase, "98"))
	empty := taker.do(taker.fill(id, order.Buy, "10"))
	requireLeg(t, empty.Paid[0], "0", true)
	requireLeg(t, empty.Received[0], "0", true)
}

func TestAMakerWhoDescribesAnotherDepositIsRefused(t *testing.T) {
	maker, taker := newTraders(t)
	part := maker.part(maker.offer("COTI", "USDC.e", order.Direct, false, taker))
	// The payload still says 100 COTI.
	step, word := part.Steps[0], func(whole string) []byte { return common.BigToHash(units("COTI", whole)).Bytes() }
	step.Data, step.Value = bytes.Replace(step.Data, word("100"), word("1"), 1), new(big.Int).Sub(step.Value, units("COTI", "99"))
	id := check.Must(action.Settle(part, maker.send(step), coti.Key{})).Opened

	intents := taker.pin(taker.on(action.Fill, id))
	_, err := taker.build(intents)
	requireCode(t, err, fault.InvalidInput)
	preview := check.Must(action.Build(intents, taker.gather(intents...), time.Now(), nil))
	requireLeg(t, preview[0].Effects.Receives[0], "1", false)
}

func TestSealedTermsOpenOnlyForThoseWhoMayReadThem(t *testing.T) {
	maker, taker := newTraders(t)
	for _, hidden := range []bool{false, true} {
		id := maker.do(maker.offer("p.COTI", "USDC.e", order.Unlisted, hidden, nil)).Opened
		shared := maker.private.Secrets[id]
		open := func(tr *trader, held secret.Secret) (action.OpenedTerms, error) {
			o, sealed, err := chaintest.FetchSealed(t.Context(), tr.client, tr.wallet, id)
			return check.Must(sealed, err).Open(o, tr.private.Account.Key, held)
		}
		for _, terms := range []action.OpenedTerms{check.Must(open(maker, secret.Secret{})), check.Must(open(taker, shared))} {
			requireLeg(t, terms.Offer, "100", true)
			requireLeg(t, terms.Request, "40", hidden)
			if terms.Secret != shared || !terms.Offer.Unverified || terms.Request.Unverified != hidden {
				t.Errorf("the terms are %+v", terms)
			}
		}
		_, err := open(taker, check.Must(secret.New(rand.Reader)))
		requireCode(t, err, fault.PrivateInputUnavailable)
		delete(taker.private.Secrets, id)
		_, err = taker.build(taker.pin(taker.fill(id, "", "40")))
		requireCode(t, err, fault.PrivateInputUnavailable)
	}
}

func TestOurNoteOnAStrangersOrderIsNotItsTerms(t *testing.T) {
	stranger, owner := newTraders(t)
	ours := owner.do(owner.offer("p.COTI", "USDC.e", order.Unlisted, true, nil)).Opened
	theirs := stranger.do(stranger.offer("p.COTI", "USDC.e", order.Unlisted, true, nil)).Opened
	_, sealed, err := chaintest.FetchSealed(t.Context(), owner.client, owner.wallet, ours)
	copied := action.Sealed{Note: check.Must(sealed, err).Note}
	check.Must(copied.Open(owner.order(ours), owner.private.Account.Key, secret.Secret{}))
	_, err = copied.Open(owner.order(theirs), owner.private.Account.Key, secret.Secret{})
	requireCode(t, err, fault.PrivateInputUnavailable)
}

func TestHiddenOrdersDoNotPublishTheirSize(t *testing.T) {
	maker, _ := newTraders(t)
	for _, c := range []struct{ offer, request, size, total, unit, price string }{
		{"p.USDC.e", "COTI", "1234.567891", "1000", "1", "0.81000001"},
		{"p.COTI", "USDC.e", "2000", "100", "1", "0.05"},
		{"p.gCOTI", "WBTC", "90001", "0.004", "1000", "0.00004445"},
	} {
		in := with(maker.offer(c.offer, c.request, order.Public, true, nil), action.OfferAmount, c.size, action.RequestAmount, c.total)
		part := maker.part(in)
		for _, step := range part.Steps {
			if bytes.Contains(step.Data, common.BigToHash(units(c.offer, c.size)).Bytes()) {
				t.Errorf("%s holds the size", step.Method)
			}
		}
		o := maker.order(maker.execute(part).Opened)
		requireLeg(t, action.Leg{Asset: o.Offer, Amount: o.OfferAmount}, c.unit, false)
		requireLeg(t, action.Leg{Asset: o.Request, Amount: o.RequestAmount}, c.price, false)
	}
}

func TestPrivateFundsAreCheckedWithoutNamingAmounts(t *testing.T) {
	owner, other := newTraders(t)
	in := owner.offer("p.USDC.e", "COTI", order.Public, true, nil)
	in.Amounts, in.AgentProvided, in.OwnerTypes = nil, false, true
	intents := owner.pin(in)
	owner.private.Amounts = map[string]*big.Int{action.OfferAmount: units("p.USDC.e", "10001"), action.RequestAmount: common.Big1}
	_, err := owner.build(intents)
	requireCode(t, err, fault.PrivateInputUnavailable)
	if regexp.MustCompile(`\d`).Match(check.Must(json.Marshal(err))) {
		t.Errorf("the refusal holds a number: %v", err)
	}

	token := contract.Token(asset("p.USDC.e"))
	owner.send(action.Step{To: token.Address, Data: check.Must(token.Pack("setAccountEncryptionAddress", other.wallet)), Gas: 6_000_000})
	_, err = owner.build(intents)
	requireCode(t, err, fault.PrivateTokenSetupRequired)
	owner.do(action.NewTokenSetup(owner.wallet, action.SetupAssets(err)[0]))
	owner.private.Amounts[action.OfferAmount] = units("p.USDC.e", "10000")
	owner.do(in)

	owner.private.Account.Key = coti.Key{}
	_, err = owner.build(intents)
	requireCode(t, err, fault.PrivacySetupRequired)
}

func TestABatchThreadsBalancesAndAllowances(t *testing.T) {
	owner, _ := newTraders(t)
	large := with(owner.offer("USDC.e", "COTI", order.Public, false, nil), action.OfferAmount, "60000", action.RequestAmount, "1")
	_, err := owner.build(owner.pin(large, large))
	if requireCode(t, err, fault.InvalidInput); !strings.Contains(err.Error(), "part 2") {
		t.Errorf("the refusal does not name its part: %v", err)
	}
	cancel := owner.update(owner.do(large).Opened, action.Cancel)
	small := owner.offer("USDC.e", "COTI", order.Public, false, nil)
	owner.send(owner.part(small).Steps[0])
	var steps []int
	parts := check.Must(owner.build(owner.pin(small, small, cancel, large)))
	for i, part := range parts {
		owner.executeAt(parts, i)
		steps = append(steps, len(part.Steps))
	}
	// The allowance that is there covers one part, so it is reset, and one approval covers all three.
	if !slices.Equal(steps, []int{3, 1, 1, 1}) {
		t.Errorf("the parts have %v steps", steps)
	}
	_, err = action.Gather(t.Context(), owner.client, []action.Intent{cancel, cancel}, nil)
	requireCode(t, err, fault.Unsupported)
}

func TestAnOpenedOrderNeedsExactlyOneEvent(t *testing.T) {
	owner, _ := newTraders(t)
	part := owner.part(owner.offer("COTI", "USDC.e", order.Public, false, nil))
	receipt := owner.send(part.Steps[0])
	for _, logs := range [][]contract.Log{nil, slices.Repeat(receipt.Logs, 2)} {
		receipt.Logs = logs
		_, err := action.Settle(part, receipt, coti.Key{})
		requireCode(t, err, fault.ResultUnread)
	}
}

func TestTermsIgnorePinsButNotAmounts(t *testing.T) {
	owner, _ := newTraders(t)
	in := owner.offer("COTI", "USDC.e", order.Public, false, nil)
	later, _ := owner.pin(in)[0].ExpiringBy(1 << 32)
	if terms := string(in.Terms()); terms != string(later.Terms()) || terms == string(with(in, action.OfferAmount, "100", action.RequestAmount, "41").Terms()) {
		t.Error("the terms follow the pins, or ignore an amount")
	}
}
