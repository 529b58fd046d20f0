package tool

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/big"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

type sampleResult struct {
	Network struct{}        `json:"network"`
	Rows    []string        `json:"rows"`
	Asset   *manifest.Asset `json:"asset"`
	Block   *big.Int        `json:"block"`
	Seed    string          `json:"seed,omitempty"`
}

func answering(shape Shape, value *sampleResult, err error) Tool {
	return Def[struct{}, *sampleResult]{Name: "sample", Shape: shape}.Handle(
		func(context.Context, struct{}) (*sampleResult, error) { return value, err })
}

func TestResultsAndTheirSchema(t *testing.T) {
	const empty = `{"network":{},"rows":[],"asset":null,"block":null`
	refusal := fault.Invalid("a", "bad").Then("Mend.")
	denial := &fault.Denial{Fault: fault.New(fault.ConfigurationRequired, "none").Then("Ask."), PolicyID: "p"}
	for want, tool := range map[string]Tool{
		`{"ok":true,"data":` + empty + `},"network":"SIMULATED"}`:       answering(Planner, &sampleResult{}, nil),
		`{"allowed":true,"value":` + empty + `},"network":"SIMULATED"}`: answering(SignerValue, &sampleResult{}, nil),
		`{"network":{},"rows":["<"],"asset":"COTI","block":7,"simulated":"SIMULATED"}`: answering(Signer,
			&sampleResult{Rows: []string{"<"}, Asset: manifest.COTI(), Block: big.NewInt(7)}, nil),
		`null`: answering(Signer, nil, nil),
		`{"ok":false,"error":{"code":"invalid_input","message":"bad","details":[{"field":"a","message":"bad"}],"next":"Mend."},"network":"SIMULATED"}`: answering(Planner, nil, refusal),
		`{"allowed":false,"denial":{"code":"CONFIGURATION_REQUIRED","message":"none","policyId":"p","nextAction":` +
			`{"tool":"chainwhisper_open_control_panel","arguments":{},"reason":"Ask."}},"network":"SIMULATED"}`: answering(Signer, nil, denial),
	} {
		result := tool.Call(WithSimulated(t.Context(), true), nil)
		if string(result.Body) != want || result.IsError != strings.Contains(want, "false") {
			t.Errorf("got %s (error: %t)\nwant %s", result.Body, result.IsError, want)
		}
		var schema jsonschema.Schema
		var content any
		text, err := tool.OutputSchema()
		if err := errors.Join(err, json.Unmarshal(text, &schema), json.Unmarshal(result.structured(), &content)); err != nil {
			t.Fatal(err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(content); err != nil {
			t.Errorf("%s: %v", result.Body, err)
		}
	}
	if body := answering(Signer, &sampleResult{}, nil).Call(t.Context(), nil).Body; string(body) != empty+"}" {
		t.Errorf("a mainnet result is %s", body)
	}
}

func TestNothingSecretOrForeignGetsOut(t *testing.T) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	for name, tool := range map[string]Tool{
		"a phrase":        answering(Planner, &sampleResult{Rows: []string{"hunter2 " + phrase}}, nil),
		"a credential":    answering(Signer, &sampleResult{Seed: "hunter2"}, nil),
		"a foreign error": answering(Signer, nil, errors.New("hunter2")),
		"our own error":   answering(Planner, nil, fault.New(fault.Internal, "hunter2 %s", phrase)),
		"a panic":         Def[struct{}, int]{}.Handle(func(context.Context, struct{}) (int, error) { panic("hunter2") }),
	} {
		result := tool.Call(t.Context(), nil)
		if body := string(result.Body); !result.IsError || strings.Contains(body, "hunter2") || !strings.Contains(body, `"internal_error"`) {
			t.Errorf("%s gave %s", name, body)
		}
	}
}

func TestCallOutlivesAStuckHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan int)
		defer close(release)
		stuck := Def[struct{}, int]{}.Handle(func(context.Context, struct{}) (int, error) { return <-release, nil })
		start := time.Now()
		if result := stuck.Call(t.Context(), nil); !result.IsError || time.Since(start) >= 45*time.Second {
			t.Errorf("after %s: %s", time.Since(start), result.Body)
		}
	})
}

func TestInputSchema(t *testing.T) {
	type args struct {
		walletArgs
		Kinds []string `json:"kinds" enum:"a,b" min:"1" required:"true" desc:"Which."`
		Limit int      `json:"limit" default:"20" desc:"How many."`
	}
	got, err := json.Marshal(Def[args, int]{}.Relay(nil).InputSchema())
	want := `{"type":"object","properties":{"kinds":{"type":"array","description":"Which.","minItems":1,"items":{"type":"string","enum":["a","b"]}},` +
		`"limit":{"type":"integer","description":"How many.","default":20},"wallet":{"type":"string","description":"Who."}},` +
		`"required":["kinds"],"additionalProperties":false}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestServe(t *testing.T) {
	release := make(chan struct{})
	server := Server{
		Name: "test",
		Tools: []Tool{
			Def[struct{}, string]{Name: "whoami"}.Handle(func(ctx context.Context, _ struct{}) (string, error) { return ClientName(ctx), nil }),
			Def[sampleArgs, struct{}]{Name: "wait"}.Relay(func(_ context.Context, _ string, raw json.RawMessage) (Result, error) {
				<-release
				return Result{Body: raw}, nil
			}),
		},
		Resources: []Resource{{URI: "test://r", Name: "r", Read: func() any { return map[string]int{"n": 1} }}},
		Prompts:   []Prompt{{Name: "p", Argument: "pair", Text: func(pair string) string { return "Compare " + pair }}},
	}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- server.Serve(t.Context(), in, out) }()
	replies := bufio.NewScanner(fromServer)
	send := func(line string) { go func() { _, _ = io.WriteString(toServer, line+"\r\n") }() }
	expect := func(parts ...string) {
		t.Helper()
		replies.Scan()
		for _, part := range parts {
			if !strings.Contains(replies.Text(), part) || !json.Valid(replies.Bytes()) {
				t.Fatalf("no %s in %.600s", part, replies.Text())
			}
		}
	}
	request := func(id int, method, params string) string {
		return fmt.Sprintf(`{"method":%q,"params":%s,"jsonrpc":"2.0","id":%d}`, method, params, id)
	}
	send(request(1, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"sam","version":"1"}}`))
	expect(`"serverInfo"`)
	const waiting = 300
	for id := range waiting {
		if _, err := fmt.Fprintln(toServer, request(100+id, "tools/call", `{"name":"wait","arguments":{"order":"o"}}`)); err != nil {
			t.Fatal(err)
		}
	}
	for _, exchange := range [][]string{
		{request(2, "tools/call", `{"name":"whoami"}`), `"structuredContent":{"ok":true,"data":"sam"}`},
		{request(3, "tools/list", `{}`), `"readOnlyHint":false`, `"destructiveHint":false`, `"openWorldHint":false`, `"outputSchema"`},
		{request(4, "tools/call", `{"name":"whoamy"}`), `"isError":true`, "did you mean whoami"},
		{request(5, "tools/call", `{"name":"wait","arguments":{}}`), `"isError":true`, "order is required"},
		{request(6, "tools/call", `{"name":"`+strings.Repeat("x", 3<<20)+`"}`), `"id":6`, "1 MiB"},
		{request(7, "tools/call", strings.Repeat("[", 20000)+strings.Repeat("]", 20000)), `"id":7`, "too deeply"},
		{`{"id":8,`, `"id":null`, "-32700"},
		{request(9, "no/such", `{}`), `"id":9`, "-32601"},
		{request(10, "resources/read", `{"uri":"test://r"}`), `{\"n\":1}`},
		{request(11, "prompts/get", `{"name":"p","arguments":{"pair":"A/B"}}`), "Compare A/B"},
	} {
		send(exchange[0])
		expect(exchange[1:]...)
	}
	close(release)
	for range waiting {
		expect(`"structuredContent":{"order":"o"}`)
	}
	if err := errors.Join(toServer.Close(), <-served); err != nil {
		t.Error(err)
	}
}
