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

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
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
	return NewReply(a.t, reply)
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
		if reply.IsError || !reply.Running() {
			return reply
		}
		if time.Now().After(deadline) {
			a.t.Fatalf("timed out waiting for the operation to end: %s", reply.Text)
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

// Offer opens that many public orders, in as few batches as it takes. arguments is a format that takes each one's number.
func (a *Agent) Offer(count int, arguments string) {
	a.t.Helper()
	for first := 0; first < count; first += action.MaxParts {
		var ids []string
		for n := first; n < min(count, first+action.MaxParts); n++ {
			ids = append(ids, strconv.Quote(a.Prepare("create_trade", arguments, n)))
		}
		a.Trade("batch", `{"operationIds":[%s]}`, strings.Join(ids, ","))
	}
}

// Policy proposes a policy, requires its approval and returns its id.
func (a *Agent) Policy(proposal string, values ...any) string {
	a.t.Helper()
	return a.Sign("request_autonomy", `{"proposal":`+proposal+`}`, values...).Want("allowed", "true").Get("value.id")
}

// Reply is a tool's result.
type Reply struct {
	check.JSON
	IsError bool

	t testing.TB
}

// NewReply returns a result for a test to assert on.
func NewReply(t testing.TB, reply agent.Reply) Reply {
	return Reply{check.Read(t, reply.Text), reply.IsError, t}
}

// Want is check.JSON's, and returns the whole reply.
func (r Reply) Want(pathsAndValues ...any) Reply {
	r.t.Helper()
	r.JSON.Want(pathsAndValues...)
	return r
}

// Ended requires an operation's status and its error code, or with "" that it has none.
func (r Reply) Ended(status, code string) {
	r.t.Helper()
	if r.Want("status", status); code == "" {
		r.Lacks("errorCode")
	} else {
		r.Want("errorCode", code)
	}
}

// Running reports whether an operation's report says to poll again.
func (r Reply) Running() bool {
	r.t.Helper()
	_, running := r.Find("nextPollingIntervalMs")
	if !running {
		r.Null("nextPollingIntervalMs")
	}
	return running
}

// Transactions returns the hashes in an operation's report.
func (r Reply) Transactions() (hashes []common.Hash) {
	r.t.Helper()
	Check(r.t, json.Unmarshal([]byte(r.Get("transactionHashes")), &hashes))
	return hashes
}
