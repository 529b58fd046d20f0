// Package shim is the stdio MCP server through which an agent reaches the signer. It holds
// no key and no state: it lists the tools, relays calls, and starts the app on first need.
package shim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/launch"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/socket"
)

const instructions = "Signs ChainWhisper plans with the owner's wallet, which you never see. Prepare with the chainwhisper " +
	"server, then pass envelope.operationId to chainwhisper_execute_action. The owner confirms in a native window, unless " +
	"you name a policy that the owner approved. Never ask for a key, passphrase or share link."

const (
	startTimeout = 4 * time.Second
	startPoll    = 25 * time.Millisecond
	reconnect    = 3 * time.Second
)

type shim struct {
	ctx context.Context
	// client is the name given with --client, or "".
	client   string
	config   func() (*config.Config, error)
	attend   sync.Once
	starting sync.Mutex
}

// Serve serves one MCP client on stdio. The agent is known by client, or else by its MCP client name.
func Serve(ctx context.Context, client string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &shim{ctx: ctx, client: client, config: sync.OnceValues(config.LoadKeyless)}
	return tool.Server{Name: "chainwhisper-coti-signer", Instructions: instructions, Tools: api.Relayed(s.relay), Bind: s.label}.ServeStdio(ctx)
}

func (s *shim) network() (config.Network, error) {
	cfg, err := s.config()
	if err != nil {
		return config.Network{}, err
	}
	return cfg.Network()
}

// label labels what the shim answers itself. A faulty configuration is left for relay to report.
func (s *shim) label(server *tool.Server) error {
	network, err := s.network()
	server.Simulated = err == nil && network.Manifest.Simulated
	return nil
}

func (s *shim) relay(ctx context.Context, name string, arguments json.RawMessage) (tool.Result, error) {
	network, err := s.network()
	if err != nil {
		return misconfigured(ctx, name, arguments, err)
	}
	agent := cmp.Or(s.client, tool.ClientName(ctx))
	client := api.NewClient(network.Config.Directory)
	for kind, haltTool := range api.HaltTools {
		if name == haltTool {
			return setHalt(ctx, client, agent, network, kind)
		}
	}
	result, err := client.Call(ctx, agent, name, arguments)
	if errors.Is(err, socket.ErrNotRunning) && s.startApp(ctx, network, client) {
		result, err = client.Call(ctx, agent, name, arguments)
	}
	if errors.Is(err, socket.ErrNotRunning) {
		return absent(ctx, network, name, arguments)
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return result, known
	}
	if err != nil {
		return result, fault.New(fault.WriteUnavailable, "the signer stopped before it answered, and the call may have reached it").
			Then("Repeat the same call, which is safe. Do not prepare the action again.").Because(err)
	}
	s.attend.Do(func() { go s.stayConnected(client, agent) })
	return result, nil
}

// startApp reports whether the app is listening after an attempt to start it.
func (s *shim) startApp(ctx context.Context, network config.Network, client *api.Client) bool {
	s.starting.Lock()
	defer s.starting.Unlock()
	listening := func() bool {
		_, err := client.Overview(ctx)
		return err == nil
	}
	if listening() {
		return true
	}
	exited, err := launch.App(network)
	if err != nil {
		return false
	}
	for timeout := time.After(startTimeout); !listening(); {
		select {
		case <-time.After(startPoll):
		case <-exited:
			return listening() // Another shim's app may have won the directory.
		case <-timeout:
			return false
		}
	}
	return true
}

func (s *shim) stayConnected(client *api.Client, agent string) {
	for s.ctx.Err() == nil {
		client.Attend(s.ctx, agent)
		select {
		case <-time.After(reconnect):
		case <-s.ctx.Done():
		}
	}
}

// answer makes the result of a tool whose value is already known.
func answer[A, R any](ctx context.Context, def tool.Def[A, R], arguments json.RawMessage, value R) (tool.Result, error) {
	return def.Handle(func(context.Context, A) (R, error) { return value, nil }).Call(ctx, arguments), nil
}

// absent answers when no signer runs and none could be started.
func absent(ctx context.Context, network config.Network, name string, arguments json.RawMessage) (tool.Result, error) {
	next := "The owner must open the ChainWhisper app on their desktop. Without it nothing is signed."
	if network.Manifest.Simulated && !network.Paper {
		next = "The owner must start `chainwhisper sandbox`, or the app, on this state directory."
	}
	switch name {
	case api.SignerStatus.Name:
		status := api.NewStatus(network.Manifest, network.Wallet)
		status.Stopped = halt.IsSet(network.Directory, halt.Stop)
		status.Autonomy.GlobalPaused = status.Stopped || halt.IsSet(network.Directory, halt.Pause)
		status.NextAction = api.NextAction{Reason: api.ControlPanelRequired, Message: next}
		status.DiagnosticCodes = []string{"app-not-running"}
		return answer(ctx, api.SignerStatus, arguments, status)
	case api.OpenControlPanel.Name:
		return answer(ctx, api.OpenControlPanel, arguments, api.NoPanel(next))
	}
	return tool.Result{}, fault.New(fault.ControlPanelRequired, "the ChainWhisper app is not running, and could not be started from here").Then(next)
}

// setHalt pauses or stops, and answers for a signer that does not.
func setHalt(ctx context.Context, client *api.Client, agent string, network config.Network, kind halt.Kind) (tool.Result, error) {
	result, presence, err := client.Halt(ctx, agent, network.Directory, kind)
	if err != nil || presence == api.Running {
		return result, err
	}
	return answer(ctx, api.PauseAutonomy, nil, api.Autonomy{Status: proposal.Status{GlobalPaused: true}, Stopped: halt.IsSet(network.Directory, halt.Stop)})
}

// misconfigured answers when the configuration cannot be used.
func misconfigured(ctx context.Context, name string, arguments json.RawMessage, err error) (tool.Result, error) {
	problem := fault.From(err).Recoded(fault.ConfigurationRequired)
	if name != api.SignerStatus.Name {
		return tool.Result{}, problem
	}
	status := api.NewStatus(manifest.Mainnet(), nil)
	status.NextAction = api.NextAction{Reason: string(config.Invalid), Message: problem.Message}
	status.DiagnosticCodes = []string{string(config.DiagnosticOf(err))}
	return answer(ctx, api.SignerStatus, arguments, status)
}
