package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/agent"
	"chainwhisper/sandbox/control"
)

// world is a trader with a past, at some scale.
type world struct {
	trader, peer *testkit.Trader
	n            counter
	// own and theirs are open orders; done is a completed operation, and receipt its receipt.
	own, theirs, done, receipt, policy, export string
}

// newWorld has 200 orders, 20 fills and 5 messages for each unit of scale.
func newWorld(b *testing.B, scale int) *world {
	w := &world{peer: testkit.Sandbox(b, "--orders", fmt.Sprint(200*scale), "--owner", "approve")}
	w.trader = w.peer.Chain.Join("--owner", "approve")
	a, peer := w.trader.Agent("bench"), w.peer.Agent("peer")
	for range 10 * scale {
		a.Trade("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"10"}`)
		w.done = a.Trade("swap", `{"sellAsset":"COTI","buyAsset":"USDC.e","amount":"150"}`).Get("operationId")
	}
	for range 5 * scale {
		peer.Sign("send_order_message", w.message(w.trader)).Want("status", "completed")
	}
	w.own = a.Trade("create_trade", offerCOTI, 1).Get("result.order.handle")
	w.theirs = peer.Trade("create_trade", offerCOTI, 1).Get("result.order.handle")
	w.receipt, w.policy = a.Sign("get_receipt", `{"operationId":%q}`, w.done).Get("receipt"), a.Policy(roomyPolicy)
	w.export = filepath.Join(w.trader.Folder, "receipts.jsonl")
	w.trader.Do("export " + w.export)
	return w
}

func (w *world) message(to *testkit.Trader) string {
	return fmt.Sprintf(`{"to":%q,"kind":"proposal","messageId":"m%d","body":{"note":"1,000 COTI at 0.051?"}}`, to.Wallet, w.n.next())
}

// call is one tool with its arguments. baseline is the npm package's cold and warm requests, and its result's bytes.
type call struct {
	tool      string
	arguments func(*testkit.Agent) string
	baseline  string
}

func (w *world) calls() []call {
	fixed := func(format string, values ...any) func(*testkit.Agent) string {
		return func(*testkit.Agent) string { return fmt.Sprintf(format, values...) }
	}
	const pair = `"baseAsset":"COTI","quoteAsset":"USDC.e"`
	return []call{
		{"status", fixed(`{}`), "30 / 0 / 1734"},
		{"order_types", fixed(`{}`), "0 / 0 / 2854"},
		{"list_orders", fixed(`{"limit":10}`), "11 / 11 / 20179"},
		{"get_order", fixed(`{"order":%q}`, w.theirs), "1 / 1 / 1771"},
		{"compare_price_references", fixed(`{%s,"side":"buy","amount":"1000"}`, pair), "24 / 24 / 28568"},
		{"privacy_bridge_status", fixed(`{"pair":"usdc-e","direction":"public-to-private","amount":"100"}`), "9 / 9 / 1141"},
		{"order_book", fixed(`{%s}`, pair), ""},
		{"balances", fixed(`{}`), ""},
		{"history", fixed(`{}`), ""},
		{"counterparty", fixed(`{"address":%q}`, w.peer.Wallet), ""},
		{"wait_for_activity", fixed(`{"waitMs":0}`), ""},
		{"verify_receipt", fixed(`{"receipt":%s}`, w.receipt), ""},
		{"prepare_swap", fixed(sellUSDC, 1), "59 / 29 / 15880"},
		{"prepare_create_trade", fixed(offerUSDC, 1), "36 / 6 / 14841"},
		{"prepare_create_recurring", fixed(quoteBoth, 1), "38 / 8 / 15521"},
		{"prepare_fill", fixed(`{"order":%q,"inputAmount":"10"}`, w.theirs), "37 / 7 / 14679"},
		{"prepare_counter", fixed(`{"order":%q,"offerAmount":"50","requestAmount":"1000"}`, w.theirs), "37 / 7 / 21945"},
		{"prepare_edit", fixed(`{"order":%q,"changes":{"requestAmount":"60"}}`, w.own), "38 / 8 / 16594"},
		{"prepare_order_update", fixed(`{"order":%q,"update":"cancel"}`, w.own), "35 / 5 / 13413"},
		{"prepare_privacy_bridge", fixed(shield, 1), "43 / 13 / 12894"},
		{"prepare_batch", fixed(`{"cancelAll":true}`), ""},

		{"signer_status", fixed(`{"requiredAssets":["p.COTI"]}`), ""},
		{"open_control_panel", fixed(`{}`), ""},
		{"execute_action", func(a *testkit.Agent) string {
			return fmt.Sprintf(`{"operationId":%q}`, a.Prepare("swap", sellUSDC, 10*w.n.next()+1))
		}, "250 / 250 / -"},
		{"get_operation", fixed(`{"operationId":%q}`, w.done), ""},
		{"get_receipt", fixed(`{"operationId":%q}`, w.done), ""},
		{"private_state", fixed(`{"query":{"kind":"balances","assets":["p.COTI","p.USDC.e"]}}`), ""},
		{"send_order_message", func(*testkit.Agent) string { return w.message(w.peer) }, ""},
		{"request_autonomy", fixed(`{"proposal":{"pairs":["COTI/USDC.e"]}}`), ""},
		{"autonomy_status", fixed(`{}`), ""},
		{"tighten_limits", func(*testkit.Agent) string {
			return fmt.Sprintf(`{"policyId":%q,"limit":"actionsPerMinute","value":"%d"}`, w.policy, 600-w.n.next())
		}, ""},
		{"list_order_messages", fixed(`{}`), ""},
		{"read_order_message", fixed(`{"messageId":"0"}`), ""},
		{"pause_autonomy", fixed(`{}`), ""},
		{"trigger_kill_switch", fixed(`{}`), ""},
	}
}

func toolNames(b *testing.B, server *agent.Server) (names []string) {
	tools, err := server.Tools(context.Background())
	testkit.Check(b, err)
	for _, tool := range tools {
		names = append(names, strings.TrimPrefix(tool.Name, "chainwhisper_"))
	}
	return names
}

// coldAndWarm times a tool's first call in a new process, and a later one.
func (w *world) coldAndWarm(b *testing.B, c call, ofSigner bool, delay time.Duration) (cold, warm cost, size int) {
	if ofSigner {
		w.trader.Stop()
		w.trader.Start()
	}
	a, chain := w.trader.Agent("bench"), w.trader.Chain
	send := a.Plan
	if ofSigner {
		send = a.Sign
	}
	run := func() cost {
		arguments := c.arguments(a)
		chain.Faults(control.Faults{Latency: delay})
		defer chain.Faults(control.Faults{})
		return measure(b, chain, func() {
			reply := send(c.tool, arguments)
			if size = len(reply.Lacks("errorCode").Text); reply.IsError {
				b.Fatalf("%s: %s", c.tool, reply.Text)
			}
		})
	}
	cold = run()
	return cold, median(3, run), size
}

func BenchmarkTools(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprint("scale=", scale), func(b *testing.B) {
			w := newWorld(b, scale)
			a := w.trader.Agent("bench")
			signers, calls := toolNames(b, a.Signer), w.calls()
			if served := len(signers) + len(toolNames(b, a.Planner)); served != len(calls) {
				b.Fatalf("the servers have %d tools, and %d are measured", served, len(calls))
			}
			t := newTable(b, fmt.Sprintf("Every tool with %d orders, %d fills and %d messages; the npm package was measured with 10 orders", 200*scale, 20*scale, 5*scale),
				"", "cold ms", "warm ms", "cold at 50", "warm at 50", "cold requests", "warm requests", "warm bytes", "result", "npm package: cold / warm / result")
			for _, c := range calls {
				cold, warm, size := w.coldAndWarm(b, c, slices.Contains(signers, c.tool), 0)
				slowCold, slowWarm, _ := w.coldAndWarm(b, c, slices.Contains(signers, c.tool), latency)
				t.row(c.tool, ms(cold.time), ms(warm.time), ms(slowCold.time), ms(slowWarm.time), slowCold.requests, warm.requests, warm.bytes, size, c.baseline)
			}
			w.commands(b)
		})
	}
}

func (w *world) commands(b *testing.B) {
	t := newTable(b, "Every command; each run is a new process", "", "ms", "ms at 50", "requests", "bytes")
	testkit.Check(b, os.Mkdir(filepath.Join(w.trader.Folder, ".cursor"), 0o700))
	for _, arguments := range [][]string{
		{"status"}, {"pause"}, {"stop"}, {"connect", "cursor", "--yes"}, {"connect", "--print"}, {"doctor"},
		{"verify", w.export}, {"verify", w.export, "--rpc", w.trader.Chain.URL}, {"demo"},
	} {
		run := func(delay time.Duration) cost {
			w.trader.Chain.Faults(control.Faults{Latency: delay})
			return median(3, func() cost {
				return measure(b, w.trader.Chain, func() {
					// status and doctor report a stopped signer and a missing desktop in their exit status.
					if stdout, stderr, status := w.trader.Run(b, arguments...); status != 0 && stdout == "" {
						b.Fatalf("%s: %s", arguments[0], stderr)
					}
				})
			})
		}
		quick, slow := run(0), run(latency)
		name := strings.NewReplacer(w.export, "FILE", w.trader.Chain.URL, "URL").Replace(strings.Join(arguments, " "))
		t.row(name, ms(quick.time), ms(slow.time), quick.requests, quick.bytes)
	}
	w.trader.Chain.Faults(control.Faults{})
	t.row("sandbox, to its ready line", ms(median(3, func() cost {
		return measure(b, w.trader.Chain, func() { testkit.Sandbox(b) })
	}).time))
}
