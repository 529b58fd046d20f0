// Package login starts the app, in the background, when the owner logs in.
package login

import (
	"fmt"
	"os"
)

const backgroundFlag = "--background"

// Set turns starting at login on or off for the running program.
func Set(on bool) error {
	program, err := os.Executable()
	switch {
	case !on:
		err = disable()
	case err == nil:
		err = enable(program)
	}
	if err != nil {
		return fmt.Errorf("starting at login could not be changed: %w", err)
	}
	return nil
}
