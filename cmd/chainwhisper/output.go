package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// jsonFlag gives a command --json.
func jsonFlag(command *cobra.Command, asJSON *bool) {
	command.Flags().BoolVar(asJSON, "json", false, "print the result as one line of JSON")
}

// show prints a result, and then returns errNo unless it is good.
func show(result fmt.Stringer, asJSON, good bool) (err error) {
	if asJSON {
		err = json.NewEncoder(os.Stdout).Encode(result)
	} else {
		_, err = fmt.Println(plainLines(result.String()))
	}
	if err == nil && !good {
		return errNo
	}
	return err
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
