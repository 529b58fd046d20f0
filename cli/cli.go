// Package cli is the owner's command line, one file a command.
//
// Results go to stdout and everything else to stderr. No command can approve, resume or
// touch a mainnet wallet: those take the app's window.
package cli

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
)

// Run runs the command in os.Args and returns the exit status.
func Run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root := &cobra.Command{
		Use:           "chainwhisper",
		Short:         "The owner's command line for ChainWhisper Desktop",
		Version:       version.Number,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(sandboxCommand())
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "chainwhisper:", err)
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Next != "" {
		fmt.Fprintln(os.Stderr, known.Next)
	}
	return 1
}
