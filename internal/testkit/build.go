package testkit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Variables of the environment for a run that builds the programs from changed code.
const (
	// FolderVariable names another folder for the built programs.
	FolderVariable = "E2E_PROGRAMS"
	// MutantVariable names the guard to leave out. Only code that e2e/mutate has changed reads it.
	MutantVariable = "E2E_MUTANT"
)

// Root returns the checkout's top folder.
var Root = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(module))), err
})

// build compiles into a folder of the checkout that outlives the test run, so that Go can
// skip linking what has not changed. The lock lets several test binaries share it.
func build(variant string, arguments ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	folder := cmp.Or(os.Getenv(FolderVariable), filepath.Join(root, ".cache", "e2e")) + variant
	if raceDetector {
		folder += "-race"
		arguments = append([]string{"-race"}, arguments...)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(folder + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	command := exec.Command("go", append([]string{"build", "-o", folder + string(filepath.Separator)}, arguments...)...)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", errors.Join(fmt.Errorf("building the programs: %w\n%s", err, output), lock.Unlock())
	}
	return folder, lock.Unlock()
}

var (
	pureGo = sync.OnceValues(func() (string, error) {
		return build("", "./cmd/chainwhisper", "./cmd/chainwhisper-mcp", "./cmd/chainwhisper-coti-signer")
	})
	app = sync.OnceValues(func() (string, error) { return build("", "./cmd/chainwhisper-app") })
)

// Program builds one of the four programs, and returns its path.
func Program(t testing.TB, name string) string {
	t.Helper()
	folder, err := pureGo()
	if err == nil && name == "chainwhisper-app" {
		folder, err = app()
	}
	Check(t, err)
	return filepath.Join(folder, name)
}

// BuildChanged builds the four programs as if each of the files held the given text, and returns
// their folder. It adds no compiler flag, so only the packages above those files are compiled again.
func BuildChanged(t testing.TB, variant string, files map[string]string) string {
	t.Helper()
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	Check(t, WriteOverlay(overlay, files))
	folder, err := build("-"+variant, "-overlay", overlay, "./cmd/...")
	Check(t, err)
	return folder
}

// WriteOverlay writes a file for Go's -overlay flag, under which each path holds the given text.
func WriteOverlay(overlay string, files map[string]string) error {
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = fmt.Sprintf("%s.%d", overlay, len(replace))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return err
		}
	}
	listing, err := json.Marshal(struct{ Replace map[string]string }{replace})
	return errors.Join(err, os.WriteFile(overlay, listing, 0o600))
}
