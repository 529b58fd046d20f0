package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/store"
)

const privateBudget = `{"pairs":["COTI/p.USDC.e"],"budgets":[{"asset":"p.USDC.e","perAction":"100","total":"250"}]`

func typed(usdc int, worse int) action.Part {
	return offer(fmt.Sprintf("%d p.USDC.e secret", usdc), fmt.Sprintf("%d COTI secret", usdc*20-worse))
}

func hiddenReprice(stock, sellPrice string) action.Part {
	return with(quote("0 COTI", stock+" p.USDC.e secret", "0.04", sellPrice), func(e *action.Effects) {
		e.Kind, e.Opens, e.Spends, e.Order = action.Edit, false, nil, orderID(77)
	})
}

// transcript returns all that an agent can learn after the owner has typed an amount.
func transcript(t *testing.T, secret, worse int) string {
	w := newWorld(t)
	p := w.activate(privateBudget + `}`)
	var seen []string
	note := func(value any, err error) {
		text, marshalErr := json.Marshal(value)
		w.must(marshalErr)
		if err != nil {
			text = tool.Signer.Refuse(context.Background(), err).Body
		}
		seen = append(seen, strings.ReplaceAll(string(text), p.ID, "ID"))
	}
	note(w.dryRun(w.request(p, typed(secret*3, worse*100))))
	note(nil, w.run(p, typed(secret+100, worse)))
	w.must(w.run(p, typed(secret, worse)))
	note(w.status(), nil)
	note(nil, w.run(p, hiddenReprice(fmt.Sprint(secret*2), "0.051")))
	own := orderID(w.serial - 1)
	for _, sellPrice := range []string{"0.0499", "0.051"} {
		note(nil, w.run(p, with(hiddenReprice(fmt.Sprint(secret), sellPrice), func(e *action.Effects) { e.Order = own })))
	}
	w.usd["COTI"] = "0.06"
	note(within(w, func(tx *store.Tx) (bool, error) {
		return DailyStop(tx, p, w.now, w.prices(), func(id order.ID) bool { return id != own })
	}), nil)
	for total := 240; total > 0; total -= 30 {
		note(nil, w.tighten(p, "cumulativeSpend", "p.USDC.e", fmt.Sprint(total)))
		note(w.dryRun(w.request(p, fill("60 p.USDC.e", "1200 COTI"))))
		note(nil, w.run(p, fill("60 p.USDC.e", "1200 COTI")))
		note(w.status(), nil)
	}
	return strings.Join(seen, "\n")
}

func TestWithoutConsentNothingDependsOnAPrivateAmount(t *testing.T) {
	small, large := transcript(t, 7, 0), transcript(t, 93, 20)
	if small != large {
		t.Fatalf("the agent can tell them apart:\n%s\n\n%s", small, large)
	}
	for _, want := range []string{`"undecided":true`, string(PrivateLimitExceeded), string(ExposureIncomplete), string(CumulativeSpendExceeded)} {
		if !strings.Contains(small, want) {
			t.Errorf("the probes never met %s", want)
		}
	}
}

func TestPrivateAmountsAreStillHeldToTheTrueBudget(t *testing.T) {
	w := newWorld(t)
	p := w.activate(privateBudget + `}`)
	for range 4 {
		w.must(w.run(p, typed(60, 0)))
	}
	w.expect(w.run(p, typed(11, 0)), PrivateLimitExceeded)
	w.expect(w.run(p, typed(10, 7)), PrivateLimitExceeded)
	w.expect(w.run(p, offer("? p.USDC.e secret", "1 COTI")), PrivateLimitExceeded)
	w.expectLeft(cumulativeSpend, "p.USDC.e", "0")
	panel := within(w, func(tx *store.Tx) ([]owner.Policy, error) { return Panel(tx, w.now, false) })
	if got := panel[0].Budgets[1]; got.Text != "240 of 250 p.USDC.e" || got.UsedPermille != 960 {
		t.Fatalf("%+v", got)
	}
}

func TestWithConsentFiguresAreExact(t *testing.T) {
	w := newWorld(t)
	p := w.activate(privateBudget + `,"agentVisiblePrivateAmounts":true}`)
	w.must(w.run(p, typed(7, 0)))
	w.expectLeft(cumulativeSpend, "p.USDC.e", "243")
	w.expect(w.run(p, typed(101, 0)), PerActionSpendExceeded)
	w.must(w.run(p, hiddenReprice("50", "0.0499")))
}

func TestDisclosure(t *testing.T) {
	w := newWorld(t)
	without, bounded := w.activate(privateBudget+`}`), w.activate(privateBudget+`,"agentVisiblePrivateAmounts":true}`)
	ask := func(u Use, what Disclosure) error {
		return w.store.View(func(tx *store.Tx) error { return MayDisclose(tx, u, what) })
	}
	usdc, weth := manifest.MustAsset("p.USDC.e"), manifest.MustAsset("p.WETH")
	balances := Disclosure{Assets: []*manifest.Asset{usdc}}
	w.expect(ask(w.use(without), balances), PrivateNotAllowed)
	w.must(ask(w.use(bounded), balances))
	w.expect(ask(w.use(bounded), Disclosure{Assets: []*manifest.Asset{usdc, weth}}), AssetNotAllowed)

	o := &order.Order{ID: order.ID{Escrow: manifest.PrivateEscrow}, Maker: wallet, Public: true, Offer: usdc, Request: manifest.COTI()}
	w.must(ask(w.use(bounded), Disclosure{Order: o}))
	o.Public, o.Taker = false, stranger
	w.expect(ask(w.use(bounded), Disclosure{Order: o}), CounterpartyNotAllowed)

	// The check after the read.
	within(w, func(tx *store.Tx) (Policy, error) { return Revoke(tx, bounded.ID, w.now) })
	w.expect(ask(w.use(bounded), balances), PolicyRevoked)
}
