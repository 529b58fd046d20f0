//go:build !windows

package login

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Enabled reports whether the app starts at login.
func Enabled() bool {
	path, err := entryPath()
	if err == nil {
		_, err = os.Stat(path)
	}
	return err == nil
}

func enable(program string) error {
	path, err := entryPath()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(entry(program)), 0o600)
}

func disable() error {
	path, err := entryPath()
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
