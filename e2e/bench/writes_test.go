package bench

import (
	"fmt"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/control"
)

const (
	offerCOTI   = `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"1000","requestAmount":"52.%d1"}`
	offerUSDC   = `{"offerAsset":"USDC.e","requestAsset":"COTI","offerAmount":"50","requestAmount":"1100.%d1"}`
	offerHidden = `{"offerAsset":"p.COTI","requestAsset":"USDC.e","offerAmount":"1000","requestAmount":"52.%d1","access":"unlisted",` +
		`"liquidityVisibility":"private","privateAmountMode":"agent-provided"}`
	quoteBoth = `{"baseAsset":"p.COTI","quoteAsset":"USDC.e","buyPrice":"0.048","sellPrice":"0.052","buyQuoteLiquidity":"50.%d1","sellBaseLiquidity":"1000"}`
	shield    = `{"pair":"coti","direction":"public-to-private","amount":"100.%d1"}`
)

func BenchmarkWrites(b *testing.B) {
	trader := testkit.Sandbox(b, "--orders", "10", "--owner", "approve")
	a, maker := trader.Agent("bench"), trader.Chain.Join("--owner", "approve").Agent("maker")
	policy := a.Policy(roomyPolicy)
	var n counter
	fresh := func(format string) func() string { return func() string { return fmt.Sprintf(format, n.next()) } }
	on := func(by *testkit.Agent, format string) func() string {
		return func() string {
			return fmt.Sprintf(format, by.Trade("create_trade", offerCOTI, n.next()).Get("result.order.handle"))
		}
	}
	t := newTable(b, "Warm writes, from prepare to completed", "", "npm package's requests", "requests", "npm package's bytes", "bytes", "ms", "ms at 50 ms a request")
	for _, w := range []struct {
		name, tool, policy string
		arguments          func() string
		// The npm package's figures are its warm prepare plus its execution, where both were measured.
		requests, bytes any
	}{
		{"Create, native", "create_trade", "", fresh(offerCOTI), 170, 3_267_673},
		{"Create, native, under a policy", "create_trade", policy, fresh(offerCOTI), 170, 3_267_502},
		{"Create, ERC-20", "create_trade", "", fresh(offerUSDC), "", ""},
		{"Fill, ERC-20, under a policy", "fill", policy, on(maker, `{"order":%q,"inputAmount":"10"}`), 257, 4_902_584},
		{"Create hidden unlisted, under a policy", "create_trade", policy, fresh(offerHidden), 256, 4_902_006},
		{"Create recurring, under a policy", "create_recurring", policy, fresh(quoteBoth), 344, 6_536_157},
		{"Counter", "counter", "", on(maker, `{"order":%q,"offerAmount":"50","requestAmount":"1000"}`), "", ""},
		{"Edit", "edit", "", on(a, `{"order":%q,"changes":{"requestAmount":"60"}}`), "", ""},
		{"Cancel", "order_update", "", on(a, `{"order":%q,"update":"cancel"}`), 205, 3_278_499},
		{"Shield COTI", "privacy_bridge", "", fresh(shield), "", ""},
	} {
		run := func(faults control.Faults) func() cost {
			return func() cost {
				arguments := w.arguments()
				trader.Chain.Faults(faults)
				defer trader.Chain.Faults(control.Faults{})
				return measure(b, trader.Chain, func() { a.Execute(a.Prepare(w.tool, arguments), w.policy).Want("status", "completed") })
			}
		}
		quick, slow := median(5, run(control.Faults{})), median(3, run(control.Faults{Latency: latency}))
		t.row(w.name, w.requests, quick.requests, w.bytes, quick.bytes, ms(quick.time), ms(slow.time))
	}
}
