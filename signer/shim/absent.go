package shim

import (
	"context"
	"encoding/json"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/policy/proposal"
)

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
