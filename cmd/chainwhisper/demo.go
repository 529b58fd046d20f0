package main

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"chainwhisper/runtime/config"
	"chainwhisper/sandbox/demo"
	"chainwhisper/setup/display"
)

var demoModes = []string{"auto", "terminal", "unattended"}

func demoCommand() *cobra.Command {
	var mode string
	options := demo.Options{Out: os.Stdout}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch scripted agents trade on a simulated chain, and approve a trade yourself",
		Long: "You approve in the app's window if there is a desktop, else in the terminal; with neither,\n" +
			"the demo approves by itself. It uses none of your settings and no real wallet.",
		Args: func(command *cobra.Command, args []string) error {
			if !slices.Contains(demoModes, mode) {
				return errors.New("--mode must be one of " + strings.Join(demoModes, ", "))
			}
			return cobra.NoArgs(command, args)
		},
		RunE: func(command *cobra.Command, _ []string) error {
			options.Desktop = mode == "auto" && display.Check() == nil
			if mode == "terminal" || mode == "auto" && hasTerminal() {
				options.In = os.Stdin
			}
			// Neither a closed terminal nor a closed pipe may end the demo before it has cleaned up.
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGHUP)
			defer stop()
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			config.ForgetVariables()
			return demo.Run(ctx, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&mode, "mode", "auto", "who approves: auto, terminal or unattended")
	flags.StringVar(&options.Transcript, "transcript", "", "write the agents' calls to this `file` (default: a new temporary one)")
	flags.StringVar(&options.Join, "join", "", "play on the running sandbox at this `URL` instead of a new chain")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(demoModes, cobra.ShellCompDirectiveNoFileComp)))
	return command
}
