package planner_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/planner"
	"chainwhisper/planner/venue"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/tool"
)

// agent calls the planner's tools as a client would, on a sandbox whose trader "us" is the app's wallet.
type agent struct {
	*chaintest.Sandbox
	t        testing.TB
	us, them chaintest.Trader
	resolver *venue.Resolver
	tools    []tool.Tool
}

func newAgent(t testing.TB) *agent {
	s := chaintest.New(t)
	a := &agent{Sandbox: s, t: t, us: s.Trader("us"), them: s.Trader("them")}
	directory := t.TempDir() + "/state"
	s.Check(config.WriteSandbox(directory, s.URL))
	s.Check(config.WriteProfile(directory, config.Profile{Wallet: &a.us.Address}))
	a.resolver = &venue.Resolver{Config: config.At(directory)}
	a.restart()
	return a
}

// restart forgets all that the planner has kept.
func (a *agent) restart() {
	a.resolver, a.tools = &venue.Resolver{Config: a.resolver.Config, Now: a.Now}, planner.Tools()
}

// answer is a result, and the node's traffic for it.
type answer struct {
	t               testing.TB
	text            string
	tree            any
	requests, bytes int
}

// call takes arguments as JSON with single quotes, formatted with values.
func (a *agent) call(name, arguments string, values ...any) answer {
	a.t.Helper()
	ctx, err := a.resolver.Begin(a.t.Context())
	a.Check(err)
	a.ResetStats()
	i := slices.IndexFunc(a.tools, func(t tool.Tool) bool { return t.Name == "chainwhisper_"+name })
	result := a.tools[i].Call(ctx, json.RawMessage(strings.ReplaceAll(fmt.Sprintf(arguments, values...), "'", `"`)))
	stats := a.Stats()
	r := answer{t: a.t, text: string(result.Body), requests: stats.Requests, bytes: stats.ResponseBytes}
	a.Check(json.Unmarshal(result.Body, &r.tree))
	return r
}

// at returns the value at a path such as data.orders.0.price. A last step of # counts a list.
func (r answer) at(path string) string {
	value := r.tree
	for step := range strings.SplitSeq(path, ".") {
		switch node := value.(type) {
		case map[string]any:
			value = node[step]
		case []any:
			value = len(node)
			if i, err := strconv.Atoi(step); err == nil && i < len(node) {
				value = node[i]
			} else if step != "#" {
				value = nil
			}
		default:
			value = nil
		}
	}
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}

// has takes paths and the values that they must have, in turn.
func (r answer) has(pairs ...any) answer {
	r.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got, want := r.at(pair[0].(string)), fmt.Sprint(pair[1]); got != want {
			r.t.Fatalf("%s is %s, want %s, in\n%s", pair[0], got, want, r.text)
		}
	}
	return r
}

func (r answer) says(phrase string) answer {
	r.t.Helper()
	if !strings.Contains(r.text, phrase) {
		r.t.Fatalf("%q is not in\n%s", phrase, r.text)
	}
	return r
}

func (r answer) refuses(code, field string) answer {
	r.t.Helper()
	return r.has("error.code", code, "error.details.0.field", field)
}

func (r answer) within(requests, resultBytes int) answer {
	r.t.Helper()
	r.t.Logf("%d requests, %d bytes from the node, %d bytes of result", r.requests, r.bytes, len(r.text))
	if r.requests > requests || len(r.text) > resultBytes {
		r.t.Errorf("over %d requests or %d bytes:\n%s", requests, resultBytes, r.text)
	}
	return r
}

// execute carries out a ready plan on the chain.
func (a *agent) execute(r answer) {
	a.t.Helper()
	a.us.Do(a.intents(r)...)
}

func (a *agent) intents(r answer) []action.Intent {
	a.t.Helper()
	ctx, err := a.resolver.Begin(a.t.Context())
	a.Check(err)
	box, err := venue.From(ctx).Plans()
	a.Check(err)
	plan, err := box.Open(r.has("data.status", "ready").at("data.envelope.operationId"))
	a.Check(err)
	return plan.Payload
}

func (a *agent) in(span time.Duration) chaintest.Option {
	return chaintest.Until(a.Now().Add(span).Unix())
}
