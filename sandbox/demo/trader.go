package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/sandbox/agent"
	"chainwhisper/signer/api"
	"chainwhisper/signer/launch"
	"chainwhisper/signer/runner"
)

const (
	plannerProgram = "chainwhisper-mcp"
	signerProgram  = "chainwhisper-coti-signer"
)

// trader is a scripted agent with its own two MCP servers.
type trader struct {
	name       string
	wallet     common.Address
	servers    map[string]*agent.Server
	transcript *os.File
}

// command returns a command for one of our programs on a state directory. It ends with ctx.
func command(ctx context.Context, program, directory string, arguments ...string) (*exec.Cmd, error) {
	path, err := launch.Sibling(program)
	if err != nil {
		return nil, fmt.Errorf("%s must be in the same folder as this program: %w", program, err)
	}
	c := exec.CommandContext(ctx, path, arguments...)
	c.Env = append(os.Environ(), config.StateDirectoryVariable+"="+directory)
	return c, nil
}

func (s *show) newTrader(ctx context.Context, name string, signer *runningSigner) (*trader, error) {
	a := &trader{name: name, wallet: signer.wallet, servers: map[string]*agent.Server{}, transcript: s.transcript}
	for _, program := range []string{plannerProgram, signerProgram} {
		c, err := command(ctx, program, signer.directory)
		if err != nil {
			return nil, err
		}
		if a.servers[program], err = agent.Spawn(ctx, c, name); err != nil {
			return nil, err
		}
		s.atEnd(func() error {
			_ = a.servers[program].Close() // It only has to be gone, and Ctrl+C may have ended it already.
			return nil
		})
	}
	return a, nil
}

// call runs a tool, records the exchange and decodes the result. A refusal is an error.
func call[T any](ctx context.Context, a *trader, program, tool, arguments string) (result T, err error) {
	reply, err := a.servers[program].Call(ctx, tool, arguments)
	if err != nil {
		return result, err
	}
	err = json.NewEncoder(a.transcript).Encode(exchange{
		At: timefmt.Format(time.Now()), Agent: a.name, Wallet: manifest.Hex(a.wallet), Server: program, Tool: "chainwhisper_" + tool,
		Arguments: json.RawMessage(arguments), Result: json.RawMessage(reply.Text),
	})
	if err != nil {
		return result, fmt.Errorf("cannot write the transcript: %w", err)
	}
	if reply.IsError {
		return result, fmt.Errorf("%s refused the agent %q: %s", tool, a.name, reply.Text)
	}
	return result, json.Unmarshal([]byte(reply.Text), &result)
}

// plan is what the script reads of a prepare result.
type plan struct {
	Status, Reason string
	Envelope       envelope.Envelope
	Selection      struct{ BuyAmount, Price string }
}

func (a *trader) prepare(ctx context.Context, kind, arguments string) (plan, error) {
	result, err := call[struct{ Data plan }](ctx, a, plannerProgram, "prepare_"+kind, arguments)
	if err == nil && result.Data.Status != "ready" {
		err = fmt.Errorf("the %s of the agent %q is %s: %s", kind, a.name, result.Data.Status, result.Data.Reason)
	}
	return result.Data, err
}

// execute runs a plan and waits for its end, whatever that is.
func (a *trader) execute(ctx context.Context, p plan) (api.Operation, error) {
	arguments := fmt.Sprintf(`{"operationId":%q,"waitMs":30000}`, p.Envelope.OperationID)
	op, err := call[api.Operation](ctx, a, signerProgram, "execute_action", arguments)
	for err == nil && op.NextPollingIntervalMs != nil {
		op, err = call[api.Operation](ctx, a, signerProgram, "get_operation", arguments)
	}
	return op, err
}

// trade prepares and executes an action that has to complete.
func (a *trader) trade(ctx context.Context, kind, arguments string) (*api.Result, error) {
	p, err := a.prepare(ctx, kind, arguments)
	if err != nil {
		return nil, err
	}
	op, err := a.execute(ctx, p)
	if err == nil && !ended(op, runner.Completed) {
		err = a.unfinished(op)
	}
	return op.Result, err
}

func ended(op api.Operation, status runner.Status) bool { return op.Status == string(status) }

func (a *trader) unfinished(op api.Operation) error {
	reason := op.Status
	if op.Error != nil {
		reason += ", " + op.Error.Message
	}
	return fmt.Errorf("the %s of the agent %q ended as %s", op.Summary, a.name, reason)
}

// exchange is a line of the transcript. Each is one write, so traders can share the file.
type exchange struct {
	At        string          `json:"at"`
	Agent     string          `json:"agent"`
	Wallet    string          `json:"wallet"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
}

func createTranscript(path string) (*os.File, error) {
	if path == "" {
		return os.CreateTemp("", "chainwhisper-transcript-*.jsonl")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.Create(path)
}
