package prepare_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/planner/prepare"
	"chainwhisper/runtime/fault"
)

const (
	wallet    = "0x17c5185167401ed00cf5f5b2fc97d9bbfdb7d025"
	sellCOTI  = `"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"100","requestAmount":"5"`
	oneOff    = `{"escrow":"standard","id":"%d","maker":"` + wallet + `","isPublic":true,"offer":"COTI","offerAmount":"2000000000000000000","request":"USDC.e","requestAmount":"5","expiresAt":%d,"status":%q}`
	recurring = `{"escrow":"recurring","id":"1","maker":"` + wallet + `","isPublic":true,"status":"paused","base":"gCOTI","quote":"USDC.e",` +
		`"buyTerms":{"base":"1000000000000000000","quote":"3000"},"sellTerms":{"base":"1000000000000000000","quote":"5000"},"quoteInventory":"7000000"}`
)

// withOrders returns a trial on the vectors' default chain, with these orders.
func withOrders(t *testing.T, orders ...string) *trial {
	return newTrial(t, vectors.Load[*vectorFile](t, vectors.Plans), vector{
		Arguments: map[string]any{"wallet": wallet}, Chain: json.RawMessage(`{"orders":[` + strings.Join(orders, ",") + `]}`),
	})
}

// ask calls a tool with the wallet and the given members of a JSON object.
func (c *trial) ask(tool, members string, args ...any) answer {
	c.Tool, c.Arguments = "chainwhisper_"+tool, nil
	if err := json.Unmarshal(fmt.Appendf(nil, `{"wallet":"`+wallet+`",`+members+`}`, args...), &c.Arguments); err != nil {
		c.t.Fatal(err)
	}
	return c.call()
}

func (c *trial) requireText(got answer, wanted ...string) {
	c.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got.raw, want) {
			c.t.Errorf("want %s in %s", want, got.raw)
		}
	}
}

func TestToolListIsSmall(t *testing.T) {
	size := 0
	// The swap, which is first, is counted with the read tools.
	for _, tool := range prepare.Tools(nil)[1:] {
		size += len(check.Must(json.Marshal(map[string]any{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema()})))
	}
	if t.Logf("%d bytes", size); size >= 12_000 {
		t.Fail()
	}
}

func TestExpiryForms(t *testing.T) {
	c := withOrders(t)
	for members, want := range map[string]string{
		`"expiresIn":"2h"`:                        `"expiresAt":"2026-08-01T14:00:00.000Z"`,
		`"expiresIn":"7d","expiresAt":null`:       `"expiresAt":"2026-08-08T12:00:00.000Z"`,
		`"expiresAt":"2026-08-02T12:00+02:00"`:    `"expiresAt":"2026-08-02T10:00:00.000Z"`,
		`"expiresAt":"1970-01-01T00:00:00Z"`:      "in the past",
		`"expiresAt":"2026-08-02T12:00:00"`:       "with its offset",
		`"expiresIn":"-2h"`:                       `"field":"expiresIn"`,
		`"expiresIn":"2h","expiresAt":"never"`:    "not both",
		`"fillPolicy":{"minPartialFillBps":null}`: `"status":"ready"`,
	} {
		c.requireText(c.ask("prepare_create_trade", sellCOTI+","+members), want)
	}
}

func TestEditKeepsTheExpiryWhenAClientSendsNullForEverything(t *testing.T) {
	c := withOrders(t, fmt.Sprintf(oneOff, 1, 1_785_672_000, ""))
	got := c.ask("prepare_edit", `"order":%q,"changes":{"requestAmount":"1","offerAmount":null,"expiresAt":null,"buyPrice":null,"sellPrice":null}`, c.Orders[0].handle())
	c.requireText(got, `"expiresAt":"2026-08-02T12:00:00.000Z"`)
}

func TestEditTakesMarketOffsets(t *testing.T) {
	c := withOrders(t, recurring)
	edit := func(changes string) answer {
		return c.ask("prepare_edit", `"order":%q,"changes":%s`, c.Orders[0].handle(), changes)
	}
	for _, changes := range []string{
		`{"buyPrice":"market-2%","sellPrice":"market+33bps"}`,
		`{"buyPrice":{"reference":"market","offsetBps":-200},"sellPrice":"{\"reference\":\"market\",\"offsetBps\":33}"}`,
	} {
		got := edit(changes)
		c.requireText(got, `"buyPrice":"0.00392"`, `"sellPrice":"0.004014"`, `"venue":"carbon"`)
		if lapses := check.Must(time.Parse(time.RFC3339, got.Data.Envelope.ExpiresAt)); lapses.Sub(c.now()) != 5*time.Minute {
			t.Errorf("the plan lapses at %s", lapses)
		}
	}
	for _, price := range []string{"market-2", "market+0.001%", "market-100%", "market2%", "0", "0.006"} {
		c.requireText(edit(fmt.Sprintf(`{"buyPrice":%q}`, price)), "invalid_input", `"field":"changes.buyPrice"`)
	}
	c.requireText(c.ask("prepare_create_recurring", `"baseAsset":"HOTDOG","quoteAsset":"COTI","buyPrice":"1","sellPrice":"market","sellBaseLiquidity":"1"`),
		"provider_error", `"field":"sellPrice"`)
}

func TestBatchReplacesItsPlans(t *testing.T) {
	c := withOrders(t)
	plan := func(members string) string { return c.ask("prepare_create_trade", members).Data.Envelope.OperationID }
	first, second := plan(sellCOTI), plan(sellCOTI)
	typed := plan(`"offerAsset":"p.COTI","requestAsset":"COTI","liquidityVisibility":"private"`)
	join := func(ids ...string) answer {
		return c.ask("prepare_batch", `"operationIds":%s`, check.Must(json.Marshal(ids)))
	}
	c.requireText(join(first, first), "invalid_input", "operationIds[1]")
	c.requireText(join(first, typed), `"code":"unsupported"`)

	got := join(first, second)
	c.requireText(got, `"spends":[{"asset":"COTI","amount":"200"}]`, `"feeCoti":"0.001"`, "Not atomic")
	box := check.Must(c.network.Plans())
	if _, err := box.Open(first); !fault.Is(err, fault.OperationNotFound) || len(check.Must(box.Open(got.Data.Envelope.OperationID)).Payload) != 2 {
		t.Errorf("the joined plan can still run alone: %v", err)
	}
	c.requireText(join(second), "not_found")
}

func TestCancelAllTakesEveryOrderThatHoldsFunds(t *testing.T) {
	c := withOrders(t, recurring, fmt.Sprintf(oneOff, 1, 0, ""), fmt.Sprintf(oneOff, 2, 1, ""), fmt.Sprintf(oneOff, 3, 1, "expired"), fmt.Sprintf(oneOff, 4, 0, "filled"))
	c.requireText(c.ask("prepare_batch", `"cancelAll":true`), `"parts":3`, `{"asset":"COTI","amount":"4"}`, `{"asset":"USDC.e","amount":"7"}`)

	var many []string
	for id := range 103 {
		many = append(many, fmt.Sprintf(oneOff, id+1, 0, ""))
	}
	got := withOrders(t, many...).ask("prepare_batch", `"cancelAll":true`)
	if c.requireText(got, `"parts":100`, "3 more orders"); len(got.raw) >= 2000 {
		t.Errorf("the result has %d bytes", len(got.raw))
	}
	c.requireText(withOrders(t).ask("prepare_batch", `"cancelAll":true`), `"status":"unsupported"`)
}

func TestBridgeStatus(t *testing.T) {
	c := withOrders(t)
	c.requireText(c.ask("privacy_bridge_status", `"pair":"wisp"`), `"provider":"chainwhisper"`, `"ready":true`, `"portalFeeAtomic":null`, `"blacklisted":false`)
	c.requireText(c.ask("privacy_bridge_status", `"pair":"coti","direction":"public-to-private","amount":"10"`),
		`"ready":false`, "must exceed the fee of 10 COTI", `"portalFeeAtomic":"10000000000000000000"`, `"tokenOracleTimestamp":"1785585300"`)
	c.Bridge.PublicAmountsEnabled = false
	c.requireText(c.ask("privacy_bridge_status", `"pair":"usdt","direction":"public-to-private"`), `"ready":false`, `"minAmountAtomic":"1"`)
}
