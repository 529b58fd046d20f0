package testkit

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"chainwhisper/sandbox/agent"
)

// Agent is an MCP client with both of our servers. Arguments are JSON objects, as formats for fmt.
type Agent struct {
	Planner, Signer *agent.Server
	// Transcript holds every result that the agent has read, and what its servers logged.
	Transcript Output

	t testing.TB
}

// Agent spawns the planner and the shim in this home, as the named MCP client.
func (h *Home) Agent(t testing.TB, name string) *Agent {
	t.Helper()
	return Spawn(t, name, h.Command(t, "chainwhisper-mcp"), h.Command(t, "chainwhisper-coti-signer"))
}

// Spawn runs the commands of a planner and a shim, as the named MCP client.
func Spawn(t testing.TB, name string, planner, shim *exec.Cmd) *Agent {
	t.Helper()
	a := &Agent{t: t}
	for command, server := range map[*exec.Cmd]**agent.Server{planner: &a.Planner, shim: &a.Signer} {
		command.Stderr = &a.Transcript
		spawned, err := agent.Spawn(context.Background(), command, name)
		Check(t, err)
		*server = spawned
		t.Cleanup(func() {
			if err := spawned.Close(); err != nil {
				t.Errorf("%s did not exit cleanly: %v", command.Path, err)
			}
		})
	}
	return a
}

func (a *Agent) call(server *agent.Server, tool, arguments string, values []any) Reply {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	reply, err := server.Call(ctx, tool, arguments)
	Check(a.t, err)
	_, _ = fmt.Fprintln(&a.Transcript, reply.Text) // Output cannot fail.
	return Reply{reply, a.t}
}

// Plan calls a tool of the planner, named without its prefix.
func (a *Agent) Plan(tool, arguments string, values ...any) Reply {
	a.t.Helper()
	return a.call(a.Planner, tool, arguments, values)
}

// Sign calls a tool of the signer, named without its prefix.
func (a *Agent) Sign(tool, arguments string, values ...any) Reply {
	a.t.Helper()
	return a.call(a.Signer, tool, arguments, values)
}

// Prepare calls prepare_KIND, requires a ready plan and returns its operation id.
func (a *Agent) Prepare(kind, arguments string, values ...any) string {
	a.t.Helper()
	return a.Plan("prepare_"+kind, arguments, values...).Want("data.status", "ready").Get("data.envelope.operationId")
}

// Submit executes a plan without waiting, under a policy unless that is "".
func (a *Agent) Submit(operationID, policyID string) Reply {
	a.t.Helper()
	return a.Sign("execute_action", `{"operationId":%q,"policyId":%q,"waitMs":0}`, operationID, policyID)
}

// Await polls an operation to its end.
func (a *Agent) Await(operationID string) Reply {
	a.t.Helper()
	for deadline := time.Now().Add(Patience); ; {
		reply := a.Sign("get_operation", `{"operationId":%q,"waitMs":5000}`, operationID)
		if reply.Get("nextPollingIntervalMs") == "" || time.Now().After(deadline) {
			return reply
		}
	}
}

// Execute runs a plan to its end, under a policy unless that is "".
func (a *Agent) Execute(operationID, policyID string) Reply {
	a.t.Helper()
	return a.Sign("execute_action", `{"operationId":%q,"policyId":%q}`, operationID, policyID)
}

// Trade prepares an action and has the owner confirm it, and requires that it completes.
func (a *Agent) Trade(kind, arguments string, values ...any) Reply {
	a.t.Helper()
	return a.Execute(a.Prepare(kind, arguments, values...), "").Want("status", "completed")
}

// Policy proposes a policy, requires its approval and returns its id.
func (a *Agent) Policy(proposal string, values ...any) string {
	a.t.Helper()
	return a.Sign("request_autonomy", `{"proposal":`+proposal+`}`, values...).Want("allowed", "true").Get("value.id")
}

// Reply is a tool's result.
type Reply struct {
	agent.Reply
	t testing.TB
}

// Get returns the value at a path such as result.paid.0.amount: a string as it is, anything
// else as JSON, and "" for null or nothing. The last step # gives a list's length.
func (r Reply) Get(path string) string {
	value := json.RawMessage(r.Text)
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		index, notIndex := strconv.Atoi(step)
		switch {
		case step == "#" && json.Unmarshal(value, &list) == nil:
			return strconv.Itoa(len(list))
		case notIndex == nil && json.Unmarshal(value, &list) == nil && index < len(list):
			value = list[index]
		case json.Unmarshal(value, &object) == nil:
			value = object[step]
		default:
			return ""
		}
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// Want ends the test unless each path, followed by its value, holds that value.
func (r Reply) Want(pathsAndValues ...string) Reply {
	r.t.Helper()
	for i := 0; i < len(pathsAndValues); i += 2 {
		if got := r.Get(pathsAndValues[i]); got != pathsAndValues[i+1] {
			r.t.Fatalf("%s is %q, want %q, in %s", pathsAndValues[i], got, pathsAndValues[i+1], r.Text)
		}
	}
	return r
}
