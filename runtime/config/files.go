package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chainwhisper/runtime/fault"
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

// maxSmallFile bounds settings, keys, profiles and plans.
const maxSmallFile = 1 << 20

// WriteFile replaces a file, or creates it, as one durable step. Only the owner can read it.
func WriteFile(path string, data []byte) error { return publish(path, data, replace) }

// CreateFile is WriteFile for a file that must not exist yet. If it does, the error is fs.ErrExist.
func CreateFile(path string, data []byte) error { return publish(path, data, os.Link) }

func publish(path string, data []byte, name func(temporary, final string) error) error {
	directory := filepath.Dir(path)
	file, err := os.CreateTemp(directory, "."+filepath.Base(path)+".*.tmp")
	if err == nil {
		defer func() { _ = os.Remove(file.Name()) }() // After a rename it is already gone.
		_, err = file.Write(data)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = name(file.Name(), path)
	}
	if err == nil {
		err = syncDirectory(directory)
	}
	if err != nil {
		return fault.New(fault.ConfigurationRequired, "%s cannot be written: %s", path, reason(err)).
			Because(errors.Join(InvalidStatePath, err))
	}
	return nil
}

// ReadFile reads a private file of up to 1 MiB. If there is none, the error is fs.ErrNotExist.
func ReadFile(path string) ([]byte, error) {
	data, err := readRegular(path, maxSmallFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err == nil {
		err = checkFile(path, true)
	}
	if err != nil {
		return nil, problem(InvalidStatePath, "%s", err)
	}
	return data, nil
}

// ReadText reads a file that a person saved, as UTF-8 or as UTF-16 with a byte order mark.
// If there is none, the error is fs.ErrNotExist. Other errors are safe to show.
func ReadText(path string, limit int64) (string, error) {
	data, err := readRegular(path, limit)
	if err != nil {
		return "", err
	}
	return Text(data)
}

// Text is the decoding half of ReadText, for a file that has been read already.
func Text(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", errors.New("the file is not text; save it as UTF-8")
	}
	return string(data), nil
}

// readRegular looks before it opens, since opening a named pipe would wait for ever.
func readRegular(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, fmt.Errorf("%s cannot be reached: %s", filepath.Base(path), reason(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not an ordinary file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than %d KiB", path, limit>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read: %s", path, reason(err))
	}
	return data, err
}

// reason returns the system's own words for a failure, such as "permission denied", without the path.
func reason(err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err.Error()
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return failure.Err.Error()
	}
	return "the system refused"
}
