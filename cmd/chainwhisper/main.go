// Command chainwhisper is the owner's command line, one file a command.
//
// Results go to stdout and everything else to stderr. No command can approve, resume or
// touch a mainnet wallet: those take the app's window.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
	root.AddCommand(statusCommand(), haltCommand(halt.Pause), haltCommand(halt.Stop), connectCommand(),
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

// reporting gives a command its work and --json. A result that is not good ends it with errNo.
func reporting(command *cobra.Command, work func(ctx context.Context, args []string) (result fmt.Stringer, good bool, err error)) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print the result as one line of JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		result, good, err := work(command.Context(), args)
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = json.NewEncoder(os.Stdout).Encode(result)
		default:
			_, err = fmt.Println(plainLines(result.String()))
		}
		if err == nil && !good {
			return errNo
		}
		return err
	}
	return command
}

// tell prints a line that is not a result.
func tell(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// plainLines drops whatever could steer a terminal, and keeps the layout.
func plainLines(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, strings.TrimRight(text, "\n"))
}

// labelled marks a line that comes from a sandbox.
func labelled(text string, simulated bool) string {
	if simulated {
		return "SIMULATED: " + text
	}
	return text
}

func hasTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }
