package planner_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/planner"
	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/tool"
)

// agent calls the planner's tools as a client would, on a sandbox whose trader "us" is the app's wallet.
type agent struct {
	*chaintest.Sandbox
	t        testing.TB
	us, them chaintest.Trader
	resolver *network.Resolver
	started  time.Time
}

func newAgent(t testing.TB) *agent {
	s := chaintest.New(t)
	a := &agent{Sandbox: s, t: t, us: s.Trader("us"), them: s.Trader("them")}
	directory := t.TempDir() + "/state"
	s.Check(config.WriteSandbox(directory, s.URL))
	s.Check(config.WriteProfile(directory, config.Profile{Wallet: &a.us.Address}))
	a.resolver = &network.Resolver{Config: config.At(directory)}
	a.restart()
	return a
}

// restart forgets all that the planner has kept.
func (a *agent) restart() {
	a.resolver, a.started = &network.Resolver{Config: a.resolver.Config, Now: a.Now}, time.Now()
}

// answer is a result, and the node's traffic for it.
type answer struct {
	check.JSON
	t               testing.TB
	requests, bytes int
}

// call takes arguments as JSON with single quotes, formatted with values.
func (a *agent) call(name, arguments string, values ...any) answer {
	a.t.Helper()
	tools := planner.Tools(check.Must(a.resolver.Current()), a.started)
	a.ResetStats()
	i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == "chainwhisper_"+name })
	result := tools[i].Call(tool.WithSimulated(a.t.Context(), true), json.RawMessage(strings.ReplaceAll(fmt.Sprintf(arguments, values...), "'", `"`)))
	stats := a.Stats()
	return answer{check.Read(a.t, string(result.Body)), a.t, stats.Requests, stats.ResponseBytes}
}

// has takes paths and the values that they must have, in turn. A nil value stands for null.
func (r answer) has(pairs ...any) answer {
	r.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] == nil {
			r.Null(pair[0].(string))
		} else {
			r.Want(pair...)
		}
	}
	return r
}

func (r answer) says(phrase string) answer {
	r.t.Helper()
	if !strings.Contains(r.Text, phrase) {
		r.t.Fatalf("%q is not in\n%s", phrase, r.Text)
	}
	return r
}

func (r answer) refuses(code, field string) answer {
	r.t.Helper()
	return r.has("error.code", code, "error.details.0.field", field)
}

func (r answer) within(requests, resultBytes int) answer {
	r.t.Helper()
	r.t.Logf("%d requests, %d bytes from the node, %d bytes of result", r.requests, r.bytes, len(r.Text))
	if r.requests > requests || len(r.Text) > resultBytes {
		r.t.Errorf("over %d requests or %d bytes:\n%s", requests, resultBytes, r.Text)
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
	box := check.Must(check.Must(a.resolver.Current()).Plans())
	return check.Must(box.Open(r.has("data.status", "ready").Get("data.envelope.operationId"))).Payload
}

func (a *agent) in(span time.Duration) chaintest.Option {
	return chaintest.Until(a.Now().Add(span).Unix())
}
