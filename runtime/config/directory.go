package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// MakeDirectory creates a private directory, or checks the one that is there.
// An empty one, as mkdir leaves it, is made private.
func MakeDirectory(path string) error {
	if err := CheckDirectory(path); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(path, 0o700), os.Chmod(path, 0o700)); err != nil {
		return problem(InvalidStatePath, "the state directory cannot be created: %s", reason(err))
	}
	return CheckDirectory(path)
}

// CheckDirectory refuses a directory that is reached through a link or is open to other accounts.
// One that does not exist yet passes.
func CheckDirectory(path string) error {
	if err := checkNoLinks(path); err != nil {
		return problem(InvalidStatePath, "%s", err)
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return problem(InvalidStatePath, "the state directory cannot be used: %s", reason(err))
	case !info.IsDir():
		return problem(InvalidStatePath, "%s is not a directory", path)
	case !isOurs(info):
		return problem(InvalidStatePath, "%s belongs to another account", path)
	case othersMay(info, 0o002), othersMay(info, 0o077) && !isEmpty(path):
		return problem(InvalidStatePath, "%s is open to other accounts; run chmod 700 on it", path)
	}
	return nil
}

func isEmpty(directory string) bool {
	entries, err := os.ReadDir(directory)
	return err == nil && len(entries) == 0
}

// checkNoLinks spares the top level, where systems put links of their own, such as /var and /home.
func checkNoLinks(path string) error {
	for parent := filepath.Dir(path); parent != filepath.Dir(parent); path, parent = parent, filepath.Dir(parent) {
		if _, err := os.Readlink(path); err == nil {
			return fmt.Errorf("%s is a link; use the real path", path)
		}
	}
	return nil
}

// checkFile refuses a file that another account could change or, if it is secret, read.
// Inside a private directory the file's own mode does not matter.
func checkFile(path string, secret bool) error {
	if err := checkNoLinks(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s cannot be read: %s", path, reason(err))
	}
	parent, err := os.Stat(filepath.Dir(path))
	switch {
	case err != nil:
		return fmt.Errorf("the folder of %s cannot be read: %s", path, reason(err))
	case !isOurs(info):
		return fmt.Errorf("%s belongs to another account", path)
	case isOurs(parent) && !othersMay(parent, 0o077):
		return nil
	case othersMay(parent, 0o022) && parent.Mode()&fs.ModeSticky == 0:
		return fmt.Errorf("%s is in a folder that other accounts can write to; run chmod go-w on the folder", path)
	case othersMay(info, 0o022), secret && othersMay(info, 0o077):
		return fmt.Errorf("%s is open to other accounts; run chmod 600 on it", path)
	}
	return nil
}
