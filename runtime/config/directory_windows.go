package config

import (
	"io/fs"
	"os"
	"time"
)

// Windows has no mode bits. Its access lists are inherited from the profile folder and not checked.
func isOurs(fs.FileInfo) bool                 { return true }
func othersMay(fs.FileInfo, fs.FileMode) bool { return false }

// replace waits a little, because a reader or a virus scanner blocks a rename.
func replace(from, to string) (err error) {
	for attempt := range 7 {
		if err = os.Rename(from, to); err == nil {
			return nil
		}
		time.Sleep(10 * time.Millisecond << attempt)
	}
	return err
}

func syncDirectory(string) error { return nil }
