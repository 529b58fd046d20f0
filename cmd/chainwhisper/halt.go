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

func brakeCommand(kind halt.Kind) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "pause",
		Short: "Pause every policy, until you resume in the app",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := setBrake(command.Context(), kind)
			if err != nil {
				return err
			}
			return show(result, asJSON, true)
		},
	}
	if kind == halt.Stop {
		command.Use, command.Short = "stop", "Pause, decline what waits and refuse all agents' writes, until you clear it in the app"
	}
	command.Long = command.Short + ".\nIt holds whether the app is running, locked, hung or closed, and never starts it. Open orders stay open."
	jsonFlag(command, &asJSON)
	return command
}

type braked struct {
	Paused    bool         `json:"paused"`
	Stopped   bool         `json:"stopped"`
	App       api.Presence `json:"app"`
	Simulated bool         `json:"simulated"`

	directory string
	paper     bool
}

func setBrake(ctx context.Context, kind halt.Kind) (braked, error) {
	where, err := locate()
	if err != nil {
		return braked{}, fmt.Errorf("no brake was set, so quit the app instead: %w", err)
	}
	result, presence, err := api.NewClient(where.Config.Directory).Brake(ctx, caller, where.Directory, kind)
	if err != nil {
		return braked{}, err
	}
	if where.unsure != nil && presence == api.NotRunning {
		return braked{}, fmt.Errorf("the brake is set in %s, but the unreadable settings may name another state directory: %w", where.Directory, where.unsure)
	}
	b := braked{Paused: true, Stopped: kind == halt.Stop || halt.IsSet(where.Directory, halt.Stop), App: presence, Simulated: where.Manifest.Simulated}
	if presence == api.Running {
		b.Simulated = result.Simulated
	}
	b.directory, b.paper = where.Config.Directory, where.Paper && b.Simulated
	return b, nil
}

func (b braked) String() string {
	text := "Paused. No policy signs until you resume in the app."
	if b.Stopped {
		text = "Stopped. Every write from agents is refused until you clear the stop in the app."
	}
	text += "\nOpen orders can still be filled, and a transaction that was already signed can still be mined."
	switch b.App {
	case api.NotRunning:
		text += "\nNo app is running on " + b.directory + "; this holds when one starts there."
	case api.NotAnswering:
		text += "\nThe app is not answering; this holds before it next signs."
	}
	if b.paper {
		text += "\nThis is paper trading. The real wallet is locked, and its brakes are unchanged."
	}
	return labelled(text, b.Simulated)
}
