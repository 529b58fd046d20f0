// Package halt keeps the two brakes, pause and stop, as marker files in the state
// directory, so that any program can set them while the app is locked or not running.
//
// A file can only add a hold. An unlocked signer copies it into its encrypted store, where
// only the owner's approval clears it, so deleting the file releases nothing.
package halt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
)

// Kind is a brake. Its value is the marker's file name.
type Kind string

// Pause holds back every policy; Stop also refuses every write from agents.
const (
	Pause Kind = "paused"
	Stop  Kind = "stopped"
)

// Set engages a brake durably.
func Set(directory string, kind Kind) error {
	err := config.MakeDirectory(directory)
	if err == nil {
		err = config.WriteFile(filepath.Join(directory, string(kind)), nil)
	}
	if err != nil {
		return fault.New(fault.WriteUnavailable, "the hold could not be saved in the state directory").
			Then("Ask the owner to free disk space, or to quit the app.").Because(err)
	}
	return nil
}

// IsSet reports whether a brake's marker is there. In doubt it is.
func IsSet(directory string, kind Kind) bool {
	_, err := os.Lstat(filepath.Join(directory, string(kind)))
	return !errors.Is(err, fs.ErrNotExist)
}

// Clear removes a brake's marker.
func Clear(directory string, kind Kind) error {
	if err := os.Remove(filepath.Join(directory, string(kind))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
