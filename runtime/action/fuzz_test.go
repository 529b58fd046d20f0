package action_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
)

// document is an intent and its facts, in JSON.
type document struct{ intent, facts []byte }

// honestDocuments returns a plan of each route.
func honestDocuments(t testing.TB) (documents []document, private *action.Private) {
	maker, taker := newTraders(t)
	seeds := []action.Intent{
		taker.convert("coti", portal.Shield, "100"), taker.convert("usdt", portal.Unshield, "1"),
		action.NewMessage(taker.wallet, maker.wallet, "hello"), action.NewClearAllowance(taker.wallet, asset("p.COTI"), manifest.DirectEscrow),
	}
	for _, open := range []func(by, to *trader) action.Intent{
		func(by, _ *trader) action.Intent { return by.offer("COTI", "USDC.e", order.Public, false, nil) },
		func(by, to *trader) action.Intent { return by.offer("USDC.e", "p.COTI", order.Direct, false, to) },
		func(by, _ *trader) action.Intent { return by.offer("p.COTI", "COTI", order.Unlisted, true, nil) },
		func(by, _ *trader) action.Intent { return by.quote("p.COTI", "USDC.e", true) },
	} {
		theirs, ours := maker.do(open(maker, taker)).Opened, taker.do(open(taker, maker)).Opened
		amounts := []string{action.OfferAmount, "1", action.RequestAmount, "2", action.AddBase, "3"}
		var side order.Side
		if theirs.Escrow == manifest.RecurringEscrow {
			side = order.Buy
		}
		seeds = append(seeds, open(taker, maker), taker.fill(theirs, side, "40"),
			taker.on(action.Counter, theirs, amounts...), taker.on(action.Edit, ours, amounts...), taker.update(ours, action.Cancel))
	}
	for _, seed := range seeds {
		documents = append(documents, document{check.Must(json.Marshal(taker.pin(seed)[0])), check.Must(json.Marshal(taker.gather(seed)))})
	}
	return documents, taker.private
}

func FuzzIntent(f *testing.F) {
	documents, private := honestDocuments(f)
	for _, d := range documents {
		f.Add(d.intent, d.facts)
	}
	f.Fuzz(func(t *testing.T, intent, facts []byte) { requireSafe(t, document{intent, facts}, private) })
}

func TestEveryFieldOfAnIntentOrItsFactsMayBeForged(t *testing.T) {
	documents, private := honestDocuments(t)
	for _, d := range documents {
		for _, forged := range forgeries(d.intent) {
			requireSafe(t, document{forged, d.facts}, private)
		}
		for _, forged := range forgeries(d.facts) {
			requireSafe(t, document{d.intent, forged}, private)
		}
	}
}

// requireSafe checks that nothing panics, and that whatever Build makes passes the gate.
func requireSafe(t *testing.T, d document, private *action.Private) {
	var in action.Intent
	var facts *action.Facts
	if json.Unmarshal(d.intent, &in) != nil || json.Unmarshal(d.facts, &facts) != nil {
		return
	}
	in.Contracts()
	in.Prompts()
	in.ExpiringBy(1)
	if _, err := action.Build([]action.Intent{in.Redacted()}, facts, time.Now(), nil); fault.Is(err, fault.Internal) {
		t.Errorf("the preview failed: %v", errors.Unwrap(err))
	}
	own := *private
	own.Account.Address = in.Wallet
	parts, _ := action.Build([]action.Intent{in}, facts, time.Now(), &own)
	for _, part := range parts {
		for i, step := range part.Steps {
			if err := action.Gate([]action.Part{part}, action.Position{Step: i}, step.To, step.Value, step.Data, own.Account.Key); err != nil {
				t.Errorf("%+v: %v", in, err)
			}
		}
	}
}

// forgeries returns the document with each number in turn missing, negative or huge, and each member left out.
func forgeries(document []byte) (forged [][]byte) {
	for _, at := range regexp.MustCompile(`:\d+`).FindAllIndex(document, -1) {
		for _, number := range []string{":null", ":0", ":-1", ":" + strings.Repeat("9", 90)} {
			forged = append(forged, slices.Concat(document[:at[0]], []byte(number), document[at[1]:]))
		}
	}
	for _, at := range regexp.MustCompile(`":`).FindAllIndex(document, -1) {
		forged = append(forged, slices.Concat(document[:at[0]], []byte("x"), document[at[0]:]))
	}
	return forged
}
