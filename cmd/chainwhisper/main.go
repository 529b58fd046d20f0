// Command chainwhisper is the owner's command line, one file a command.
//
// Results go to stdout and everything else to stderr. No command can approve, resume or
// touch a mainnet wallet: those take the app's window.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/halt"
)

// The exit statuses, besides 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNo          = 3
	exitInterrupted = 130
)

// errNo ends a command that ran and has printed its answer, which is no.
var errNo = errors.New("the answer is no")

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	understood := false
	root := &cobra.Command{
		Use:   "chainwhisper",
		Short: "The owner's command line for ChainWhisper Desktop",
		Long: "The owner's command line for ChainWhisper Desktop.\n\n" +
			"Exit status: 0 done, 1 failed, 2 wrong usage, 3 the answer is no, 130 interrupted.",
		Version:       version.Number,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := command.ValidateFlagGroups()
			understood = err == nil
			return err
		},
	}
	root.AddCommand(statusCommand(), brakeCommand(halt.Pause), brakeCommand(halt.Stop), connectCommand(),
		doctorCommand(), verifyCommand(), demoCommand(), sandboxCommand())
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		tell("\nchainwhisper: interrupted")
		return exitInterrupted
	case errors.Is(err, errNo):
		return exitNo
	case !understood:
		tell("chainwhisper: %s\nSee `%s --help`.", plainLines(err.Error()), command.CommandPath())
		return exitUsage
	}
	tell("chainwhisper: %s", plainLines(err.Error()))
	// The next step for a node's error is worded for an agent.
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Next != "" && known.Code != fault.Provider {
		fmt.Fprintln(os.Stderr, known.Next)
	}
	return exitFailed
}
