package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/agent"
)

// listedTool is what an agent's model reads of a tool.
type listedTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// officialClient is the TypeScript MCP client, connected to one of our servers.
type officialClient struct {
	Tools []struct {
		listedTool
		OutputSchema json.RawMessage
	}
	Resources, Prompts int

	t         *testing.T
	in        io.Writer
	out       *json.Decoder
	succeeded map[string]bool
}

func connectOfficialClient(t *testing.T, home *testkit.Home, program string) *officialClient {
	root, err := testkit.Root()
	testkit.Check(t, err)
	command := home.System("node", filepath.Join(root, "e2e", "clients", "mcp.mjs"), testkit.Program(t, program))
	var stderr testkit.Output
	command.Stderr = &stderr
	in, err := command.StdinPipe()
	testkit.Check(t, err)
	out, err := command.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, command.Start())
	watchdog := time.AfterFunc(5*testkit.Patience, func() { _ = command.Process.Kill() })
	t.Cleanup(func() {
		defer watchdog.Stop()
		_ = in.Close() // Wait reports a client that has failed.
		if err := command.Wait(); err != nil {
			t.Errorf("the client failed (run `make test` to install it): %v\n%s", err, stderr.String())
		}
	})
	c := &officialClient{t: t, in: in, out: json.NewDecoder(out), succeeded: map[string]bool{}}
	testkit.Check(t, c.out.Decode(c))
	return c
}

func (c *officialClient) call(tool, arguments string) testkit.Reply {
	c.t.Helper()
	testkit.Check(c.t, json.NewEncoder(c.in).Encode(object{"name": "chainwhisper_" + tool, "arguments": json.RawMessage(arguments)}))
	var result struct {
		Thrown            string
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent map[string]any
	}
	testkit.Check(c.t, c.out.Decode(&result))
	if result.Thrown != "" || len(result.Content) != 1 || result.StructuredContent == nil {
		c.t.Fatalf("%s %s: %+v", tool, arguments, result)
	}
	var text map[string]any
	testkit.Check(c.t, json.Unmarshal([]byte(result.Content[0].Text), &text))
	if text != nil && !reflect.DeepEqual(text, result.StructuredContent) {
		c.t.Errorf("%s: the text and the structured content differ", tool)
	}
	return testkit.NewReply(c.t, agent.Reply{Text: result.Content[0].Text, IsError: result.IsError})
}

func (c *officialClient) succeeds(tool, arguments string, values ...any) testkit.Reply {
	c.t.Helper()
	reply := c.call(tool, fmt.Sprintf(arguments, values...))
	if reply.IsError {
		c.t.Fatalf("%s was refused: %s", tool, reply.Text)
	}
	c.succeeded["chainwhisper_"+tool] = true
	return reply
}

// refusesEach requires that every tool has had a success, and has each refuse an unknown argument.
func (c *officialClient) refusesEach() {
	for _, tool := range c.Tools {
		if !c.succeeded[tool.Name] || len(tool.OutputSchema) == 0 {
			c.t.Errorf("no success of %s was checked against an output schema", tool.Name)
		}
		if reply := c.call(strings.TrimPrefix(tool.Name, "chainwhisper_"), `{"nonsense":1}`); !reply.IsError {
			c.t.Errorf("%s took an unknown argument: %s", tool.Name, reply.Text)
		}
	}
}

func TestOfficialClientCallsEveryTool(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "6", "--owner", "approve")
	planner, signer := connectOfficialClient(t, trader.Home, "chainwhisper-mcp"), connectOfficialClient(t, trader.Home, "chainwhisper-coti-signer")
	if planner.Resources != 2 || planner.Prompts != 2 {
		t.Errorf("the planner has %d resources and %d prompts", planner.Resources, planner.Prompts)
	}
	prepare := func(kind, arguments string, values ...any) string {
		return planner.succeeds("prepare_"+kind, arguments, values...).Get("data.envelope.operationId")
	}
	execute := func(id, policy, status string) testkit.Reply {
		t.Helper()
		return signer.succeeds("execute_action", `{"operationId":%q,"policyId":%q}`, id, policy).Want("status", status)
	}

	swap := prepare("swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"50"}`)
	theirs := execute(swap, "", "completed").Get("result.target")
	hidden := execute(prepare("create_trade", `{"offerAsset":"p.COTI","offerAmount":"100","requestAsset":"USDC","requestAmount":"5",
		"liquidityVisibility":"private","privateAmountMode":"agent-provided"}`), "", "completed").Get("result.order.handle")
	recurring := execute(prepare("create_recurring", `{"baseAsset":"COTI","quoteAsset":"USDC","buyPrice":"market-100bps","sellPrice":"0.051",
		"sellBaseLiquidity":"100"}`), "", "completed").Get("result.order.handle")
	counter := execute(prepare("counter", `{"order":%q,"offerAmount":"5","requestAmount":"100"}`, theirs), "", "completed").Get("result.order.handle")
	planner.succeeds("prepare_create_trade", `{}`)
	planner.succeeds("prepare_swap", `{"sellAsset":"WBTC","buyAsset":"WETH","amount":"1"}`)
	planner.succeeds("prepare_swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"50","quoteOnly":true,"split":true}`)
	planner.succeeds("prepare_fill", `{"order":%q,"inputAmount":"5"}`, theirs)
	planner.succeeds("prepare_edit", `{"order":%q,"changes":{"sellPrice":"0.052"}}`, recurring)
	planner.succeeds("prepare_order_update", `{"order":%q,"update":"pause"}`, recurring)
	planner.succeeds("prepare_privacy_bridge", `{"pair":"coti","direction":"public-to-private","amount":"500"}`)
	for _, handle := range []string{theirs, hidden, recurring, counter} {
		planner.succeeds("get_order", `{"order":%q}`, handle)
	}
	receipt := signer.succeeds("get_receipt", `{"operationId":%q}`, swap)
	for _, call := range [][2]string{
		{"status", `{}`}, {"order_types", `{}`}, {"list_orders", `{}`}, {"balances", `{}`}, {"history", `{}`},
		{"order_book", `{"baseAsset":"COTI","quoteAsset":"USDC"}`}, {"order_book", `{"baseAsset":"WBTC","quoteAsset":"WETH"}`},
		{"compare_price_references", `{"baseAsset":"COTI","quoteAsset":"USDC","side":"buy","amount":"10"}`},
		{"privacy_bridge_status", `{"pair":"wisp"}`}, {"privacy_bridge_status", `{"pair":"usdt","direction":"public-to-private","amount":"9"}`},
		{"counterparty", `{"address":"` + trader.Wallet.Hex() + `"}`}, {"wait_for_activity", `{"waitMs":0}`},
		{"verify_receipt", `{"receipt":` + receipt.Get("receipt") + `,"checkChain":true}`},
	} {
		planner.succeeds(call[0], "%s", call[1])
	}

	policy := signer.succeeds("request_autonomy", `{"proposal":{"pairs":["COTI/USDC"]}}`).Get("value.id")
	signer.succeeds("tighten_limits", `{"policyId":%q,"limit":"perActionSpend","asset":"USDC","value":"10"}`, policy)
	tooLarge := prepare("swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"11"}`)
	signer.succeeds("execute_action", `{"operationId":%q,"policyId":%q,"dryRun":true}`, tooLarge, policy)
	execute(tooLarge, policy, "failed")
	signer.succeeds("private_state", `{"query":{"kind":"order","order":%q}}`, hidden)
	signer.succeeds("private_state", `{"query":{"kind":"order","order":%q}}`, counter)
	execute(prepare("batch", `{"cancelAll":true}`), "", "completed")
	other := trader.Chain.Order(theirs).Maker
	message := signer.succeeds("send_order_message", `{"to":%q,"kind":"status","messageId":"a","body":{"note":"hello"}}`, other).Get("messageId")
	for _, call := range [][2]string{
		{"signer_status", `{"requiredAssets":["p.COTI"]}`}, {"open_control_panel", `{}`}, {"autonomy_status", `{}`},
		{"get_operation", `{"operationId":"` + swap + `"}`}, {"get_operation", `{"operationId":"unknown"}`},
		{"private_state", `{"query":{"kind":"balances","assets":["p.COTI"]}}`},
		{"list_order_messages", `{"box":"sent"}`}, {"read_order_message", `{"messageId":"` + message + `"}`},
		{"pause_autonomy", `{}`}, {"trigger_kill_switch", `{}`},
	} {
		signer.succeeds(call[0], "%s", call[1])
	}
	planner.refusesEach()
	signer.refusesEach()

	listed := 0
	for _, tool := range append(planner.Tools, signer.Tools...) {
		text, err := json.Marshal(tool.listedTool)
		testkit.Check(t, err)
		listed += len(text)
	}
	t.Logf("names, descriptions and input schemas of %d tools: %d bytes", len(planner.Tools)+len(signer.Tools), listed)
	if listed >= 36_000 {
		t.Error("the tools must be listed in under 36,000 bytes")
	}
}
