// Mutate removes each safety guard in turn, and requires that a test then fails for that reason.
//
//	go run ./e2e/mutate [WORD...]
//
// With words, it tries only the guards whose name holds one of them. The change goes through
// Go's -overlay flag, so no file of the checkout is touched.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chainwhisper/internal/testkit"
)

// mutant is the product without one guard.
type mutant struct {
	// promise is the row of docs/security.md that the guard keeps.
	promise int
	name    string
	// In file, the one occurrence of guard becomes without.
	file, guard, without string
	// test, in the package in folder, must then fail and print says.
	folder, test, says string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(words []string) (err error) {
	root, err := testkit.Root()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	tried, missed := 0, 0
	for _, m := range mutants {
		if len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(m.name, word) }) {
			continue
		}
		tried++
		began := time.Now()
		failure, err := m.try(root, scratch)
		if err != nil {
			missed++
			fmt.Printf("MISSED %2d %s: %v\n", m.promise, m.name, err)
			continue
		}
		fmt.Printf("caught %2d %s (%.0f s)\n          %.200s\n", m.promise, m.name, time.Since(began).Seconds(), failure)
	}
	if tried == 0 || missed > 0 {
		return fmt.Errorf("%d of %d removed guards were caught", tried-missed, tried)
	}
	fmt.Printf("All %d removed guards were caught.\n", tried)
	return nil
}

// source returns the mutant's file without its guard.
func (m mutant) source(root string) ([]byte, error) {
	original, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return nil, err
	}
	if count := strings.Count(string(original), m.guard); count != 1 {
		return nil, fmt.Errorf("%s holds %q %d times", m.file, m.guard, count)
	}
	return []byte(strings.Replace(string(original), m.guard, m.without, 1)), nil
}

// writeOverlay returns the file to give to -overlay.
func (m mutant) writeOverlay(root, scratch string) (string, error) {
	source, err := m.source(root)
	if err != nil {
		return "", err
	}
	changed, overlay := filepath.Join(scratch, "mutant.go"), filepath.Join(scratch, "overlay.json")
	listing, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(root, m.file): changed}})
	return overlay, errors.Join(err, os.WriteFile(changed, source, 0o600), os.WriteFile(overlay, listing, 0o600))
}

// try runs the test on the mutant, and returns the line with which it failed.
func (m mutant) try(root, scratch string) (string, error) {
	overlay, err := m.writeOverlay(root, scratch)
	if err != nil {
		return "", err
	}
	command := exec.Command("go", "test", "./"+m.folder, "-count=1", "-vet=off", "-failfast", "-timeout=5m", "-run=^"+m.test)
	// GOFLAGS also reaches the builds of the programs that a test starts.
	command.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -ldflags=-w -overlay="+overlay, testkit.FolderVariable+"="+filepath.Join(scratch, "programs"))
	command.Dir = root
	output, err := command.CombinedOutput()
	if err == nil {
		return "", fmt.Errorf("%s still passes", m.test)
	}
	return m.failureIn(string(output))
}

func (m mutant) failureIn(output string) (string, error) {
	_, report, failed := strings.Cut(output, "--- FAIL: ")
	if !failed || strings.Contains(report, "building the programs") {
		return "", fmt.Errorf("%s did not run:\n%.1500s", m.test, output)
	}
	for line := range strings.Lines(report) {
		if strings.Contains(line, m.says) {
			return strings.TrimSpace(line), nil
		}
	}
	return "", fmt.Errorf("%s failed without saying %q:\n%.1500s", m.test, m.says, report)
}
