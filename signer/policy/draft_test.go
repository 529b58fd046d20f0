package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
)

func maximums(d Draft) map[string]string { return Policy{Terms: d.Terms()}.View().Maximums }

func valuesOf(d Draft) owner.Values {
	values := owner.Values{}
	for _, field := range d.Content().Fields {
		values[field.Name] = field.Value
	}
	return values
}

func TestPresets(t *testing.T) {
	w := newWorld(t)
	// The wallet holds 100,000 USDC.e, and 150,000 USD in the pair.
	for name, want := range map[string]string{
		"conservative": "2000 10000 1500 1 3 2",
		"standard":     "5000 25000 4500 3 10 10",
		"pro":          "20000 100000 15000 10 50 60",
	} {
		m := maximums(w.draft(`{"preset":"` + name + `","pairs":["COTI/USDC"]}`))
		got := strings.Join([]string{m["perActionSpend USDC.e"], m["dailySpend USDC.e"], m["dailyLoss"], m["worstPrice"], m["openOrders"], m["actionsPerMinute"]}, " ")
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAPresetCountsPrivateBalancesOnlyWithConsent(t *testing.T) {
	w := newWorld(t)
	without, asked := w.draft(`{"pairs":["COTI/p.USDC.e"]}`), w.draft(`{"pairs":["COTI/p.USDC.e"],"agentVisiblePrivateAmounts":true}`)
	const name = "perActionSpend p.USDC.e"
	if maximums(without)[name] != "0" || maximums(without)["dailyLoss"] != "1500" || maximums(asked)[name] != "500" {
		t.Fatal(maximums(without), maximums(asked))
	}
	values := valuesOf(asked)
	values[privateField] = "false"
	withdrawn := asked
	for range 2 {
		var err error
		withdrawn, err = withdrawn.Revise(values)
		w.must(err)
		if withdrawn.Terms().Digest() != without.Terms().Digest() {
			t.Fatalf("a figure from the private balance is left: %v", maximums(withdrawn))
		}
	}
	raised, err := without.Revise(owner.Values{name: "500"})
	if w.must(err); maximums(raised)[name] != "500" {
		t.Fatal(maximums(raised))
	}
}

func TestBadProposalsNameTheirField(t *testing.T) {
	w := newWorld(t)
	edit := func(old, replacement string) string { return strings.Replace(long(), old, replacement, 1) }
	const pairs = `{"pairs":["COTI/USDC.e"],`
	for text, want := range map[string]string{
		`{}`:                          "INVALID_PROPOSAL pairs",
		`{"pairs":["COTI"]}`:          "INVALID_PROPOSAL pairs[0]",
		`{"pairs":["COTI/native"]}`:   "INVALID_PROPOSAL pairs[0]",
		`{"pairs":["COTI/DOGE"]}`:     "INVALID_PROPOSAL pairs[0]",
		`{"pairs":["COTI/p.PENGO"]}`:  "INVALID_PROPOSAL pairs[0]",
		pairs + `"duration":"30d1s"}`: "INVALID_PROPOSAL duration",
		pairs + `"duration":"0s"}`:    "INVALID_PROPOSAL duration",
		pairs + `"worstPrice":"100"}`: "INVALID_PROPOSAL worstPrice",
		pairs + `"openOrders":-1}`:    "INVALID_PROPOSAL openOrders",
		pairs + `"budgets":[{"asset":"USDC.e","total":"2.5000001"}]}`:         "INVALID_PROPOSAL budgets[0].total",
		pairs + `"budgets":[{"asset":"USDC.e","total":"1","perAction":"2"}]}`: "INVALID_PROPOSAL budgets[0].perAction",
		pairs + `"prices":[{"pair":"COTI/USDC.e","minSell":"0"}]}`:            "INVALID_PROPOSAL prices[0].minSell",
		pairs + `"mode":"full"}`:                                  "INVALID_PROPOSAL pairs",
		pairs + `"startsAt":"2027-01-01T00:00:00Z"}`:              "POLICY_EXPIRED expiresAt",
		`{"mode":"full","duration":"25h"}`:                        "INVALID_PROPOSAL duration",
		`{"mode":"full","chainId":1}`:                             "CHAIN_MISMATCH chainId",
		`{"mode":"full","manifestHash":"0x00"}`:                   "MANIFEST_MISMATCH manifestHash",
		edit(wallet.Hex(), friend.Hex()):                          "WALLET_MISMATCH wallet",
		edit(`"p.COTI"]`, `"`+stranger.Hex()+`"]`):                "INVALID_PROPOSAL scope.allowedAssets[2]",
		edit(`"100000000"}`, `"250000001"}`):                      "INVALID_PROPOSAL limits.perActionSpend",
		edit(`,{"asset":"p.COTI","amount":"0"}`, ``):              "INVALID_PROPOSAL limits.perActionSpend",
		edit(`"maximumActions":20,`, ``):                          "INVALID_PROPOSAL limits.maximumActions",
		edit(`Denominator":"1"`, `Denominator":"0"`):              "INVALID_PROPOSAL limits.priceBands[1].minimumBuyPerSellDenominator",
		edit(`"16000000000000"`, `"26000000000000"`):              "INVALID_PROPOSAL limits.priceBands[1]",
		edit(`PerAction":"1000000000000000000"`, `PerAction":""`): "INVALID_PROPOSAL limits.maximumNetworkFeePerAction",
	} {
		_, err := w.resolve(text)
		if f := fault.From(err); string(f.Code)+" "+strings.TrimPrefix(f.Field, "proposal.") != want {
			t.Errorf("got %s %s (%v), want %s", f.Code, f.Field, err, want)
		}
	}
}

func TestTheLongFormatComesBackAsItself(t *testing.T) {
	w := newWorld(t)
	p := w.activate(long())
	view := p.View()
	d, err := Resolve(proposal.Proposal{StartsAt: view.StartsAt, ExpiresAt: view.ExpiresAt, Scope: view.Scope, Limits: view.Limits}, w.context())
	w.must(err)
	if again := (Policy{Terms: d.Terms()}).View(); !reflect.DeepEqual(again.Limits, view.Limits) || !reflect.DeepEqual(again.Scope, view.Scope) {
		t.Fatalf("%+v\n%+v", again, view)
	}
	if stored := w.status().Policies[0].Policy; stored.TermsDigest != view.TermsDigest || stored.Scope.Assets[2] != "native:coti" {
		t.Fatalf("%+v", stored)
	}
}

func TestRevise(t *testing.T) {
	w := newWorld(t)
	own, err := Compose(owner.PolicyDraft{Agent: agent, Preset: "Pro", Pairs: []string{"COTI/USDC.e"}, Duration: time.Hour}, w.context())
	w.must(err)
	proposed, preset := w.draft(long()), w.draft(`{"pairs":["COTI/USDC.e"],"openOrders":4}`)
	for _, c := range []struct {
		draft       Draft
		field, text string
		want        fault.Code
	}{
		{proposed, "cumulativeSpend USDC.e", "200", ""},
		{proposed, "cumulativeSpend USDC.e", "250.000001", EditBroadened},
		{proposed, "cumulativeSpend USDC.e", "", fault.InvalidInput},
		{proposed, "actions", "21", EditBroadened},
		{proposed, expiryField, "2027-01-03 15:00", ""},
		{proposed, expiryField, "2027-01-04 15:01", EditBroadened},
		{proposed, expiryField, "2027-01-02 14:00", fault.InvalidInput},
		{proposed, "minPrice COTI>USDC.e", "1/21", ""},
		{proposed, "minPrice COTI>USDC.e", "0.039", EditBroadened},
		{proposed, "minPrice COTI>USDC.e", "0.07", fault.InvalidInput},
		{proposed, "minPrice USDC.e>COTI", "0.051", ""},
		{proposed, "minPrice USDC.e>COTI", "0.063", EditBroadened},
		{proposed, "maxPrice USDC.e>COTI", "0.039", EditBroadened},
		{preset, "perActionSpend USDC.e", "9000", ""},
		{preset, "openOrders", "5", EditBroadened},
		{preset, expiryField, "2027-01-03 15:00", EditBroadened},
		{w.draft(full), "worstPrice", "15", ""},
		{w.draft(full), "worstPrice", "100", fault.InvalidInput},
		{w.draft(`{"mode":"full","worstPrice":"2"}`), "worstPrice", "3", EditBroadened},
		{own, expiryField, "2027-01-20 15:00", ""},
		{own, expiryField, "2027-02-20 15:00", fault.InvalidInput},
		{own, privateField, "true", ""},
	} {
		before, values := c.draft.Terms().Digest(), valuesOf(c.draft)
		values[c.field] = c.text
		revised, err := c.draft.Revise(values)
		if codeOf(err) != c.want || err == nil && valuesOf(revised)[c.field] != c.text || c.draft.Terms().Digest() != before {
			t.Errorf("%s = %q: got %v, want %q", c.field, c.text, err, c.want)
		}
	}
	if revised, err := proposed.Revise(owner.Values{privateField: "true"}); err != nil || revised.Terms().Private {
		t.Errorf("a consent that was not asked for: %v", err)
	}
}

func TestTheReviewSaysWhatIsAtStake(t *testing.T) {
	w := newWorld(t)
	for text, wants := range map[string][]string{
		standard: {"250,000 COTI, 25,000 USDC.e", "It loses 4,500 USD", "any maker of a public order", "The market is 0.05 USDC.e per COTI", "Still forbidden", "recurring orders are paused"},
		long():   {"Buy COTI with USDC.e At most 0.0625 USDC.e per COTI, at least 0.04", "20% worse than the market", friend.Hex()},
		strings.NewReplacer(`"`+friend.Hex()+`"`, "", `,"privacy_bridge"`, "", `{"pair":"coti","direction":"public-to-private"}`, "").Replace(long()): {"loses up to 252 USD"},
		`{"preset":"conservative","pairs":["WISP/COTI"],"budgets":[{"asset":"COTI","total":"600000"}],"prices":[{"pair":"WISP/COTI","minSell":"0.04"}]}`: {
			"Custom, WISP/COTI", "more than the Conservative preset", "60% of your COTI", "only the band holds: it lets the agent sell WISP for COTI 90% worse",
		},
		`{"pairs":["COTI/USDC.e"],"dailyLoss":"10"}`:        {"Standard, COTI/USDC.e", "its open orders can lose more"},
		`{"mode":"full","agentVisiblePrivateAmounts":true}`: {"up to 10% on each trade", "dedicated wallet", "24 hours", "may choose them itself", "decrypted balances"},
	} {
		content := w.draft(text).Content()
		for _, want := range wants {
			if shown := fmt.Sprint(content); !strings.Contains(strings.ToLower(shown), strings.ToLower(want)) || !content.Guarded {
				t.Errorf("%q is not in %s", want, shown)
			}
		}
	}
}

// broaden changes a value in the direction that allows more, and fails on a type that it does not know.
func broaden(t *testing.T, v reflect.Value) {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		*value = value.Add(time.Second)
	case *amounts:
		delete(*value, actions.limit())
	case *[]Band:
		(*value)[0].Min = new(big.Rat)
	default:
		switch {
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.Kind() == reflect.String:
			v.SetString("other")
		case v.Kind() == reflect.Slice:
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		case v.Kind() == reflect.Array:
			broaden(t, v.Index(0))
		case v.CanUint():
			v.SetUint(v.Uint() + 1)
		case v.CanInt():
			v.SetInt(v.Int() + 1)
		default:
			t.Fatalf("say how to broaden a %s", v.Type())
		}
	}
}

func TestEveryFieldIsDigestedAndCannotBroaden(t *testing.T) {
	outer := newWorld(t).draft(long()).Terms()
	var visit func(reflect.Type, []int)
	visit = func(of reflect.Type, path []int) {
		for field := range of.Fields() {
			at := slices.Concat(path, field.Index)
			if field.Type.Kind() == reflect.Struct && field.Type != reflect.TypeFor[time.Time]() {
				visit(field.Type, at)
				continue
			}
			changed := outer.editable()
			broaden(t, reflect.ValueOf(&changed).Elem().FieldByIndex(at))
			if changed.Digest() == outer.Digest() || changed.within(outer) == nil {
				t.Errorf("%s is missing from the digest or from the narrowing check", field.Name)
			}
		}
	}
	visit(reflect.TypeFor[Terms](), nil)
	if fields := reflect.TypeFor[Band]().NumField(); fields != 3 {
		t.Errorf("Band has %d fields: compare the new ones in Band.within", fields)
	}
}

func TestSchemas(t *testing.T) {
	request := tool.Def[proposal.Request, proposal.Policy]{}.Handle(nil)
	schema, err := json.Marshal(request.InputSchema())
	if t.Logf("%d bytes", len(schema)); err != nil || len(schema) > 3500 {
		t.Errorf("%d bytes, %v", len(schema), err)
	}
	names := tool.Def[proposal.Tightening, proposal.Status]{}.Handle(nil).InputSchema().Properties["limit"].Enum
	for _, r := range rules {
		if !strings.Contains(strings.Join(names, " ")+" ", string(r.measure)+" ") {
			t.Errorf("%s cannot be tightened", r.measure)
		}
	}
}

func TestStatusPassesTheOutputGuard(t *testing.T) {
	w := newWorld(t)
	for _, text := range []string{standard, long(), full} {
		w.activate(text)
	}
	status := tool.Def[struct{}, proposal.Status]{Shape: tool.SignerValue}.Handle(func(context.Context, struct{}) (proposal.Status, error) { return w.status(), nil })
	result := status.Call(context.Background(), nil)
	if result.IsError || !strings.Contains(string(result.Body), `"remaining":null`) {
		t.Fatalf("%s", result.Body)
	}
}

func FuzzProposal(f *testing.F) {
	for _, seed := range []string{standard, full, long(), privateBudget + `}`, `{"bridges":["wisp"],"duration":"1d2h"}`,
		`{"pairs":["COTI/USDC"],"prices":[{"pair":"USDC/COTI","minSell":"1/3","maxBuy":"21"}],"worstPrice":"2.5%"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w := &world{TB: t, now: start, usd: map[string]string{"COTI": "0.05", "USDC.e": "1"}}
		d, err := w.resolve(text)
		if err != nil {
			if fault.From(err).Code == fault.Internal {
				t.Fatalf("an uncoded error: %v", err)
			}
			return
		}
		terms := d.Terms()
		if span := terms.ExpiresAt.Sub(terms.StartsAt); span <= 0 || span > terms.longest() {
			t.Fatalf("a span of %v", span)
		}
		for _, pair := range terms.Scope.Pairs {
			if !terms.hasFloor(pair) && terms.Limits[worstPrice.limit()] == nil {
				t.Fatalf("%s has no price bound", pair)
			}
		}
		same, err := d.Revise(valuesOf(d))
		w.must(err)
		encoded, err := json.Marshal(same.Terms())
		w.must(err)
		var stored Terms
		if w.must(json.Unmarshal(encoded, &stored)); stored.Digest() != terms.Digest() {
			t.Fatal("the terms changed in an untouched review or in the store")
		}
	})
}
