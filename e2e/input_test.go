package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/manifest"
)

// refusal is a call that must be refused with a code, at a field, in words that hold says.
type refusal struct{ tool, arguments, code, field, says string }

func (r refusal) check(t *testing.T, reply testkit.Reply) {
	t.Helper()
	var code, field, next string
	if _, ofSigner := reply.Find("denial"); ofSigner {
		code, next = reply.Get("denial.code"), reply.Get("denial.nextAction.reason")
		field, _ = reply.Find("denial.field")
	} else {
		code, next = reply.Get("error.code"), reply.Get("error.next")
		if _, detailed := reply.Find("error.details"); detailed {
			field = reply.Get("error.details.0.field")
		}
	}
	if !reply.IsError || code != r.code || field != r.field || next == "" || !strings.Contains(reply.Text, r.says) {
		t.Errorf("%s %.300s: want an error %s at %q that says %q, got %s", r.tool, r.arguments, r.code, r.field, r.says, reply.Text)
	}
}

// untouched returns a check that nothing has been signed or spent since now.
func (p *party) untouched() func() {
	nonce, balances := p.Nonce(), p.watch(move{})
	return func() {
		p.t.Helper()
		p.checkBalances("after refusals", balances, nil, nil)
		if p.Nonce() != nonce {
			p.t.Error("a refused call signed something")
		}
	}
}

const invalidInput = "invalid_input"

func TestPlannerRefusesBadInput(t *testing.T) {
	t.Parallel()
	maker, taker := twoParties(t, ownerTypes)
	own := maker.open(visibleOrders[0].creating(maker, 100_0000))
	theirs := taker.open(visibleOrders[0].creating(taker, 100_0000))
	closed := taker.open(visibleOrders[0].creating(taker, 50_0000))
	taker.do(refunding(closed, "cancel", "cancelTrade", tokens("1000", "COTI")))
	defer maker.untouched()()

	create := func(more string) string {
		return `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"100","requestAmount":"5",` + more + `}`
	}
	swap := func(amount string) string { return `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":` + amount + `}` }
	fill := func(handle, amount string) string {
		return fmt.Sprintf(`{"order":%q,"inputAmount":%q}`, handle, amount)
	}
	escrow := manifest.StandardEscrow.Address()
	for _, r := range []refusal{
		{"prepare_swap", swap(`"2.5000001"`), invalidInput, "amount", "USDC.e, 6 decimals"},
		{"prepare_swap", swap(`0.1`), invalidInput, "amount", `\"0.1\"`},
		{"prepare_swap", swap(`5000`), invalidInput, "amount", `\"5000\"`},
		{"prepare_swap", swap(`"5,000"`), invalidInput, "amount", `\"5000\"`},
		{"prepare_swap", swap(`"1e3"`), invalidInput, "amount", ""},
		{"prepare_swap", swap(`"-5"`), invalidInput, "amount", ""},
		{"prepare_swap", swap(`"0"`), invalidInput, "amount", ""},
		{"prepare_swap", swap(`"٥"`), invalidInput, "amount", ""},
		{"prepare_swap", swap(`"` + strings.Repeat("9", 1000) + `"`), invalidInput, "amount", ""},
		{"prepare_swap", swap(`"` + strings.Repeat("9", 100_000) + `"`), invalidInput, "arguments", "64 KiB"},
		{"prepare_swap", `{"sellAsset":"USDD","buyAsset":"COTI","amount":"5"}`, invalidInput, "sellAsset", "USD"},
		{"prepare_swap", `{"sellAsset":"COTI","buyAsset":"coti","amount":"5"}`, invalidInput, "buyAsset", ""},
		{"prepare_swap", `{"sellAsset":"USDC","buyAsset":"COTI","amounts":"5"}`, invalidInput, "amounts", "amount"},
		{"prepare_swap", fmt.Sprintf(`{"sellAsset":{"symbol":"USDT","address":%q},"buyAsset":"COTI","amount":"5"}`, manifest.MustAsset("WETH").Address), invalidInput, "sellAsset", "WETH"},
		{"prepare_create_trade", `{"offerAsset":"p.PENGO","requestAsset":"COTI","offerAmount":"1.0000001","requestAmount":"1"}`, invalidInput, "offerAmount", "6 decimals"},
		{"prepare_create_trade", `{"offerAsset":"p.PENGO","requestAsset":"COTI","offerAmount":"1","requestAmount":"1"}`, "unsupported", "offerAsset", "p.PENGO"},
		{"prepare_create_trade", `{"offerAsset":"USDC","requestAsset":"COTI","offerAmount":"100000000","requestAmount":"1"}`, invalidInput, "offerAmount", "USDC.e"},
		{"prepare_create_trade", `{"offerAsset":"p.COTI","requestAsset":"USDC","offerAmount":"9","requestAmount":"1","liquidityVisibility":"private"}`, invalidInput, "offerAmount", "agent-provided"},
		{"prepare_create_trade", create(`"expiresAt":"2020-01-01T00:00:00Z"`), invalidInput, "expiresAt", "past"},
		{"prepare_create_trade", create(`"expiresAt":"2099-02-30T00:00:00Z"`), invalidInput, "expiresAt", "real date"},
		{"prepare_create_trade", create(`"expiresAt":"in 2 hours"`), invalidInput, "expiresAt", "expiresIn"},
		{"prepare_create_trade", create(`"access":"direct","recipient":"0x0000000000000000000000000000000000000000"`), invalidInput, "recipient", ""},
		{"prepare_create_trade", create(`"access":"direct","recipient":"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeD"`), invalidInput, "recipient", "checksum"},
		{"prepare_create_trade", create(`"access":"unlisted","fillPolicy":{"oneFillPerWallet":true}`), invalidInput, "fillPolicy", ""},
		{"prepare_create_trade", create(`"fillPolicy":{"minPartialFillBps":5001}`), invalidInput, "fillPolicy.minPartialFillBps", "5000"},
		{"prepare_create_trade", create(`"privateKey":"0x11"`), invalidInput, "privateKey", ""},
		{"prepare_create_trade", create(`"offerAmount":"900"`), invalidInput, "offerAmount", ""},
		{"prepare_create_recurring", `{"baseAsset":"COTI","quoteAsset":"USDC","buyPrice":"0.06","sellPrice":"0.04","sellBaseLiquidity":"9"}`, invalidInput, "buyPrice", "drain"},
		{"prepare_fill", fill(own, "1"), invalidInput, "order", "own order"},
		{"prepare_fill", fill(closed, "1"), invalidInput, "order", "cancelled"},
		{"prepare_fill", fill(theirs, "101.000001"), invalidInput, "inputAmount", "101"},
		{"prepare_order_update", fmt.Sprintf(`{"order":%q,"update":"cancel"}`, theirs), invalidInput, "wallet", "maker"},
		{"prepare_order_update", fmt.Sprintf(`{"order":%q,"update":"delete"}`, own), invalidInput, "update", "cancel"},
		{"prepare_privacy_bridge", `{"pair":"coti","direction":"up","amount":"50"}`, invalidInput, "direction", "public-to-private"},
		{"prepare_batch", `{"operationIds":["../pairing.key"]}`, invalidInput, "operationIds[0]", ""},
		{"get_order", `{}`, invalidInput, "order", ""},
		{"get_order", `{"order":"cw_12_1"}`, invalidInput, "order", ""},
		{"get_order", fmt.Sprintf(`{"order":{"escrowContract":%q,"localId":9007199254740993}}`, escrow), invalidInput, "order.localId", ""},
		{"get_order", fmt.Sprintf(`{"order":{"escrowContract":%q,"localId":"9007199254740993"}}`, escrow), "not_found", "order", ""},
	} {
		r.check(t, maker.agent.Plan(r.tool, r.arguments))
	}
	if reply := taker.agent.Plan("prepare_swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"5"}`); reply.Get("data.selection.order") != own {
		t.Errorf("a swap must pass over the wallet's own order: %s", reply.Text)
	}
	if plans, _ := os.ReadDir(filepath.Join(maker.State, envelope.Folder)); len(plans) > 0 {
		t.Errorf("refused calls left %d plans", len(plans))
	}
}

func TestSignerRefusesBadInputAndKeepsThePlan(t *testing.T) {
	t.Parallel()
	maker, _ := twoParties(t, ownerTypes)
	maker.open(visibleOrders[0].creating(maker, 100_0000))
	plan := maker.agent.Plan("prepare_create_trade", `{"offerAsset":"COTI","requestAsset":"USDC","offerAmount":"100","requestAmount":"5"}`)
	whole, id := plan.Get("data.envelope"), plan.Get("data.envelope.operationId")
	tampered := func(field string, value any) string {
		var fields object
		testkit.Check(t, json.Unmarshal([]byte(whole), &fields))
		fields[field] = value
		return object{"envelope": fields}.String()
	}
	untouched := maker.untouched()
	for _, r := range []refusal{
		{"execute_action", `{}`, invalidInput, "operationId", ""},
		{"execute_action", `{"operationId":"6f1c1e6e-0000-4000-8000-000000000000"}`, "OPERATION_NOT_FOUND", "operationId", ""},
		{"execute_action", `{"operationId":"../pairing.key"}`, "ENVELOPE_INVALID", "operationId", ""},
		{"execute_action", `{"operationId":7}`, invalidInput, "operationId", ""},
		{"execute_action", tampered("operationHash", "0x"+strings.Repeat("12", 32)), "ENVELOPE_TAMPERED", "envelope.operationHash", ""},
		{"execute_action", tampered("summary", "Cancel an order"), "ENVELOPE_TAMPERED", "envelope.summary", ""},
		{"execute_action", tampered("expiresAt", "2099-01-01T00:00:00.000Z"), "ENVELOPE_TAMPERED", "envelope.expiresAt", ""},
		{"execute_action", tampered("version", "ActionEnvelopeV2"), "ENVELOPE_INVALID", "envelope.version", ""},
		{"execute_action", tampered("payload", object{"to": "0x00"}), invalidInput, "envelope.payload", ""},
		{"execute_action", fmt.Sprintf(`{"envelope":%s,"operationId":"another"}`, whole), invalidInput, "operationId", ""},
		{"execute_action", fmt.Sprintf(`{"operationId":%q,"approve":true}`, id), invalidInput, "approve", ""},
		{"execute_action", fmt.Sprintf(`{"operationId":%q,"waitMs":-1}`, id), invalidInput, "waitMs", ""},
		{"get_operation", `{}`, invalidInput, "operationId", ""},
		{"get_receipt", `{"operationId":"unknown"}`, "OPERATION_NOT_FOUND", "operationId", ""},
		{"request_autonomy", `{"proposal":{"pairs":["COTI-USDC"]}}`, "INVALID_PROPOSAL", "proposal.pairs[0]", "BASE/QUOTE"},
		{"request_autonomy", `{"proposal":{"pairs":["COTI/USDC"],"budgets":[{"asset":"USDC","total":"2.5000001"}]}}`, "INVALID_PROPOSAL", "proposal.budgets[0].total", "USDC.e, 6 decimals"},
		{"request_autonomy", `{"proposal":{"pairs":["COTI/USDC"],"budgets":[{"asset":"USDC","total":0.1}]}}`, invalidInput, "proposal.budgets[0].total", `\"0.1\"`},
		{"private_state", `{"query":{"kind":"balances","assets":["USDC"]}}`, invalidInput, "query.assets", ""},
		{"read_order_message", `{"messageId":9007199254740993}`, invalidInput, "messageId", ""},
		{"send_order_message", `{"to":"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeD","kind":"status","messageId":"a"}`, invalidInput, "to", "checksum"},
	} {
		r.check(t, maker.agent.Sign(r.tool, r.arguments))
	}
	if unknown := maker.agent.Sign("get_operation", `{"operationId":%q}`, id); unknown.Text != "null" {
		t.Errorf("a refused plan left a record: %s", unknown.Text)
	}
	untouched()

	maker.Type("y")
	maker.agent.Sign("execute_action", `{"envelope":%s}`, whole).Want("status", "completed", "result.paid.0.amount", "100")
}

func TestChangedPlanFileIsRefused(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "2", "--owner", "approve")
	agent, nonce := trader.Agent("desk"), trader.Nonce()
	id := agent.Prepare("swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"5"}`)
	files, err := filepath.Glob(filepath.Join(trader.State, envelope.Folder, "*"+id+"*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the plan is stored as %v: %v", files, err)
	}
	sealed, err := os.ReadFile(files[0])
	testkit.Check(t, err)
	sealed[len(sealed)/2] ^= 1
	testkit.Check(t, os.WriteFile(files[0], sealed, 0o600))
	if reply := agent.Execute(id, ""); !reply.IsError || !strings.HasPrefix(reply.Get("denial.code"), "ENVELOPE_") || trader.Nonce() != nonce {
		t.Errorf("a changed plan gave %s", reply.Text)
	}
}

func TestClientQuirksGiveTheSamePlan(t *testing.T) {
	t.Parallel()
	maker, taker := twoParties(t, ownerTypes)
	opened := taker.do(visibleOrders[0].creating(taker, 100_0000))
	handle, appLink := opened.Get("result.order.handle"), opened.Get("result.order.shareableAppLink")
	identity := fmt.Sprintf(`{"escrowContract":%q,"localId":1}`, manifest.StandardEscrow.Address())
	const terms = `"offerAmount":"100","requestAmount":"5",`
	for tool, forms := range map[string][]string{
		"prepare_create_trade": {
			`{"offerAsset":"COTI","requestAsset":"USDC.e",` + terms + `"expiresAt":"2099-01-31T18:00:00Z","fillPolicy":{"minPartialFillBps":100,"oneFillPerWallet":true}}`,
			`{"offerAsset":"native","requestAsset":"usdc",` + terms + `"expiresAt":"2099-01-31T20:00:00+02:00","fillPolicy":"{\"minPartialFillBps\":100,\"oneFillPerWallet\":true}"}`,
			`{"offerAsset":{"kind":"native"},"requestAsset":"{\"symbol\":\"USDC.e\"}",` + terms + `"expiresAt":"2099-01-31T18:00Z","fillPolicy":{"minPartialFillBps":"100","oneFillPerWallet":"true","minRequestAmount":null}}`,
			`{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"100.0","requestAmount":"5.000000","expiresAt":"2099-01-31T18:00:00.000+00:00","fillPolicy":{"minPartialFillBps":100.0,"oneFillPerWallet":true},
				"wallet":null,"recipient":null,"access":null,"expiresIn":null,"liquidityVisibility":null,"privateAmountMode":null}`,
		},
		"prepare_fill": {
			fmt.Sprintf(`{"order":%q,"inputAmount":"10"}`, handle),
			fmt.Sprintf(`{"order":%q,"inputAmount":"10","recurringSide":null,"minOutputAmount":""}`, appLink),
			fmt.Sprintf(`{"order":{"handle":%q},"inputAmount":"10","wallet":%q}`, handle, maker.Wallet),
			fmt.Sprintf(`{"order":%s,"inputAmount":"10"}`, identity),
			fmt.Sprintf(`{"order":%q,"inputAmount":"10"}`, identity),
		},
	} {
		clean := maker.agent.Plan(tool, forms[0]).Want("data.status", "ready")
		for _, form := range forms[1:] {
			maker.agent.Plan(tool, form).Want("data.intent", clean.Get("data.intent"), "data.effects", clean.Get("data.effects"))
		}
	}
	plan := maker.agent.Plan("prepare_fill", `{"order":%q,"inputAmount":"10.1"}`, handle)
	maker.Type("y")
	maker.agent.Sign("execute_action", `{"envelope":%q,"operationId":null,"policyId":null,"dryRun":"false","waitMs":"30000"}`, plan.Get("data.envelope")).
		Want("status", "completed", "result.received.0.amount", "200")
}

func TestShareLinkIsRefusedAndNeverEchoed(t *testing.T) {
	trade(t, []manner{ownerTypes}, func(maker, taker *party) {
		t := maker.t
		shareLink := maker.Do("share " + maker.open(visibleOrders[3].creating(maker, 100_0000)))
		defer taker.untouched()()
		for _, r := range []refusal{
			{tool: "get_order", arguments: `{"order":%q}`, field: "order"},
			{tool: "prepare_fill", arguments: `{"order":{"handle":%q}}`, field: "order.handle"},
			{tool: "prepare_swap", arguments: `{"sellAsset":%q}`, field: "sellAsset"},
		} {
			r.code, r.says = invalidInput, "app"
			r.check(t, taker.agent.Plan(r.tool, r.arguments, shareLink))
		}
		for _, r := range []refusal{
			{tool: "private_state", arguments: `{"query":{"kind":"order","order":%q}}`, field: "query.order"},
			{tool: "execute_action", arguments: `{"operationId":%q}`, field: "operationId"},
			{tool: "send_order_message", arguments: `{"to":"` + maker.Wallet.Hex() + `","kind":"status","messageId":"a","body":{"note":"see %s"}}`, field: "body.note"},
		} {
			r.code, r.says = invalidInput, "app"
			r.check(t, taker.agent.Sign(r.tool, r.arguments, shareLink))
		}
		taker.agent.Plan("list_orders", `{%q:1}`, shareLink).Want("error.code", invalidInput)
		code, _, _ := strings.Cut(shareLink[strings.LastIndex(shareLink, "/")+1:], "?")
		if len(code) < 40 || strings.Contains(taker.agent.Transcript.String(), code[10:30]) {
			t.Errorf("the link %s was echoed", shareLink)
		}
	})
}

// rpcLine is what every line on a server's stdout must be.
type rpcLine struct {
	JSONRPC string
	ID      json.RawMessage
	Result  *struct{ IsError bool }
	Error   *struct{ Code int }
}

func (l rpcLine) outcome() string {
	switch {
	case l.Error != nil:
		return fmt.Sprint(l.Error.Code)
	case l.Result.IsError:
		return "refused"
	}
	return "ok"
}

// exchangeLines writes raw lines to a server, and returns how it answered each id.
func exchangeLines(t *testing.T, home *testkit.Home, program string, answers int, lines []string) map[string]string {
	command := home.Command(t, program)
	in, err := command.StdinPipe()
	testkit.Check(t, err)
	out, err := command.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, command.Start())
	defer time.AfterFunc(testkit.Patience, func() { _ = command.Process.Kill() }).Stop()
	go func() { _, _ = io.WriteString(in, strings.Join(lines, "\r\n")+"\n") }() // A failure shows as a missing answer.
	outcomes := map[string]string{}
	scanner := bufio.NewScanner(out)
	for scanner.Buffer(nil, 1<<20); scanner.Scan(); {
		var line rpcLine
		if err := json.Unmarshal(scanner.Bytes(), &line); err != nil || line.JSONRPC != "2.0" || (line.Result == nil) == (line.Error == nil) {
			t.Errorf("%s printed %.200q", program, scanner.Text())
			continue
		}
		if outcomes[string(line.ID)] = line.outcome(); len(outcomes) == answers {
			testkit.Check(t, in.Close())
		}
	}
	testkit.Check(t, command.Wait())
	return outcomes
}

func TestStdoutHoldsOnlyJSONRPC(t *testing.T) {
	t.Parallel()
	dead := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(dead.Close)
	call := func(id int, tool, arguments string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"chainwhisper_%s","arguments":%s}}`, id, tool, arguments)
	}
	for program, calls := range map[string][]string{
		"chainwhisper-mcp":         {call(7, "status", `{}`), call(8, "order_book", `{"baseAsset":"COTI","quoteAsset":"USDC"}`), call(9, "balances", `{}`)},
		"chainwhisper-coti-signer": {call(7, "signer_status", `{}`), call(8, "execute_action", `{"operationId":"a"}`), call(9, "private_state", `[1]`)},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			home := testkit.NewHome(t)
			testkit.Check(t, config.MakeDirectory(home.State))
			testkit.Check(t, config.WriteSandbox(home.State, dead.URL))
			want := map[string]string{
				"1": "ok", "null": "-32700", "2": "-32601", "3": "-32600", "4": "refused", "5": "-32700", "6": "ok",
				"7": "ok", "8": "refused", "9": "refused", "10": "ok",
			}
			got := exchangeLines(t, home, program, len(want), append([]string{
				`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`,
				`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
				``,
				`not JSON`,
				`{"jsonrpc":"2.0","id":2,"method":"wallet/export"}`,
				`{"jsonrpc":"2.0","method":"notifications/unknown"}`,
				call(3, "status", `{"note":"`+strings.Repeat("x", 3<<20)+`"}`),
				call(4, "import_wallet", `{}`),
				call(5, "status", strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000)),
				`{"jsonrpc":"2.0","id":6,"method":"tools/list"}`,
				`{"jsonrpc":"2.0","id":10,"method":"ping"}`,
			}, calls...))
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("the answers by id are %v, want %v", got, want)
			}
		})
	}
}
