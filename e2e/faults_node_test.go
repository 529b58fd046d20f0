package e2e

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/market"
)

// Nobody knows which limits COTI's public node has, so each is tried on every kind of read and write.
func TestEveryReadAndWriteWorksOnALimitedNode(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]control.Faults{
		"no batches":           {NoBatches: true},
		"small batches":        {MaxBatch: 3},
		"small pages and logs": {MaxPage: 2, MaxLogBlocks: 3, MaxLogs: 8},
		"no base fee":          {NoBaseFee: true},
		"throttling":           {Throttle: 0.05, Seed: 1},
		"a request a moment":   {MinInterval: 20 * time.Millisecond, ThrottleAsForbidden: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			trader.Chain.Faults(faults)
			doEverything(t, trader, agent)
		})
	}
}

func TestEveryReadAndWriteWorksWithoutOldState(t *testing.T) {
	t.Parallel()
	l := chaintest.NewLiar(t)
	testkit.Check(t, market.SeedOrders(l.Chain, 10))
	l.Tell(func(call chaintest.Call) chaintest.Answer {
		if slices.Contains([]string{"eth_call", "eth_getBalance", "eth_getCode"}, call.Method) {
			const kept = 3
			var asked, newest hexutil.Uint64
			block, head := call.Params[len(call.Params)-1], l.Truth(chaintest.Call{Version: call.Version, ID: call.ID, Method: "eth_blockNumber"})
			isRecent := json.Unmarshal(block, &asked) == nil && json.Unmarshal(head.Result, &newest) == nil && asked+kept >= newest
			if !isRecent && string(block) != `"latest"` {
				return chaintest.NodeError(-32000, "missing trie node")
			}
		}
		return l.Truth(call)
	})
	trader := testkit.Connect(t, l.LyingURL).Join("--owner", "approve")
	doEverything(t, trader, trader.Agent("desk"))
}

// The web app leaves half a second between requests, so the public node may demand as much.
func TestASwapGetsThroughTwoRequestsASecond(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	usdc := trader.Watch("USDC.e")
	trader.Chain.Faults(control.Faults{MinInterval: 500 * time.Millisecond})
	agent.Trade("swap", sellUSDC)
	if usdc() != "-5000" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}

func doEverything(t *testing.T, trader *testkit.Trader, agent *testkit.Agent) {
	usdc, privateCoins := trader.Watch("USDC.e"), trader.Watch("p.COTI")
	swap, hidden := writeEverything(agent)
	readEverything(agent, swap, hidden)
	if answer := trader.Do("cancel-all"); answer != "done" {
		t.Fatalf("cancelling all: %s", answer)
	}
	if usdc() != "-150" || privateCoins() != "0" {
		t.Errorf("the chain shows %s USDC.e and %s p.COTI", usdc(), privateCoins())
	}
}

// writeEverything spends 150 USDC.e, and leaves three orders open and one paused.
func writeEverything(agent *testkit.Agent) (swap testkit.Reply, hidden string) {
	swap = agent.Execute(sell(agent, "50"), agent.Policy(standardPolicy)).Want("status", "completed")
	offer := agent.Trade("create_trade", offerCOTI).Get("result.order.handle")
	agent.Trade("edit", `{"order":%q,"changes":{"requestAmount":"52"}}`, offer)
	agent.Trade("counter", `{"order":%q,"offerAmount":"5","requestAmount":"100"}`, swap.Get("result.target"))
	quote := agent.Trade("create_recurring", quoteCOTI).Get("result.order.handle")
	agent.Trade("order_update", `{"order":%q,"update":"pause"}`, quote)
	hidden = agent.Trade("create_trade", hiddenOffer, "public").Get("result.order.handle")
	agent.Trade("privacy_bridge", `{"pair":"usdc-e","direction":"public-to-private","amount":"100"}`)
	for _, label := range []string{"a", "b", "c"} {
		agent.Sign("send_order_message", `{"to":%q,"kind":"status","messageId":%q}`, common.Address{1}, label).Want("status", "completed")
	}
	return swap, hidden
}

func readEverything(agent *testkit.Agent, swap testkit.Reply, hidden string) {
	agent.Plan("status", `{}`).Want("ok", "true")
	agent.Plan("list_orders", `{"role":"maker"}`).Want("data.orders.#", "3")
	agent.Plan("get_order", `{"order":%q}`, swap.Get("result.target")).Want("ok", "true")
	agent.Plan("order_book", `{"baseAsset":"COTI","quoteAsset":"USDC.e"}`).Want("data.bids.count", "5", "data.asks.count", "6")
	agent.Plan("balances", `{}`).Want("ok", "true")
	agent.Plan("history", `{}`).Want("data.fills.#", "1")
	agent.Sign("private_state", privateOrder, hidden, "").Want("value.data.remainingOfferAmountAtomic", hiddenOfferAtomic)
	agent.Sign("list_order_messages", `{"box":"sent"}`).Want("data.total", "3", "data.messages.1.plaintext.message.messageId", "b")
	agent.Sign("get_receipt", `{"operationId":%q}`, swap.Get("operationId")).Has("receipt")
}
