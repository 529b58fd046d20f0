package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"chainwhisper/signer/api"
	"chainwhisper/signer/halt"
)

// caller is this program's name in the signer's log.
const caller = "chainwhisper command line"

func haltCommand(kind halt.Kind) *cobra.Command {
	command := &cobra.Command{
		Use:   "pause",
		Short: "Pause every policy, until you resume in the app",
		Args:  cobra.NoArgs,
	}
	if kind == halt.Stop {
		command.Use, command.Short = "stop", "Pause, decline what waits and refuse all agents' writes, until you clear it in the app"
	}
	command.Long = command.Short + ".\nIt holds whether the app is running, locked, hung or closed, and never starts it. Open orders stay open."
	return reporting(command, func(ctx context.Context, _ []string) (fmt.Stringer, bool, error) {
		result, err := setHalt(ctx, kind)
		return result, true, err
	})
}

type halted struct {
	Paused    bool         `json:"paused"`
	Stopped   bool         `json:"stopped"`
	App       api.Presence `json:"app"`
	Simulated bool         `json:"simulated"`

	directory string
	paper     bool
}

func setHalt(ctx context.Context, kind halt.Kind) (halted, error) {
	where, err := locate()
	if err != nil {
		return halted{}, fmt.Errorf("nothing was paused or stopped, so quit the app instead: %w", err)
	}
	result, presence, err := api.NewClient(where.Config.Directory).Halt(ctx, caller, where.Directory, kind)
	if err != nil {
		return halted{}, err
	}
	if where.unsure != nil && presence == api.NotRunning {
		return halted{}, fmt.Errorf("the halt is set in %s, but the unreadable settings may name another state directory: %w", where.Directory, where.unsure)
	}
	h := halted{Paused: true, Stopped: kind == halt.Stop || halt.IsSet(where.Directory, halt.Stop), App: presence, Simulated: where.Manifest.Simulated}
	if presence == api.Running {
		h.Simulated = result.Simulated
	}
	h.directory, h.paper = where.Config.Directory, where.Paper && h.Simulated
	return h, nil
}

func (h halted) String() string {
	text := "Paused. No policy signs until you resume in the app."
	if h.Stopped {
		text = "Stopped. Every write from agents is refused until you clear the stop in the app."
	}
	text += "\nOpen orders can still be filled, and a transaction that was already signed can still be mined."
	switch h.App {
	case api.NotRunning:
		text += "\nNo app is running on " + h.directory + "; this holds when one starts there."
	case api.NotAnswering:
		text += "\nThe app is not answering; this holds before it next signs."
	}
	if h.paper {
		text += "\nThis is paper trading. The real wallet is locked, and is neither paused nor stopped by this."
	}
	return labelled(text, h.Simulated)
}
