// Mutate removes each safety guard of mutants.toml in turn, and requires that a test then fails for that reason.
//
//	go run ./e2e/mutate [WORD...]
//
// With words, it tries only the guards whose name holds one of them. Everything is compiled once, with
// all the mutants in it, and a variable of the environment turns one on. The changes go through Go's
// -overlay flag, so no file of the checkout is touched.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"chainwhisper/internal/testkit"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

// lab is the checkout, and a folder for what is made from it.
type lab struct{ root, scratch string }

func run(words []string) (err error) {
	mutants, err := table()
	if err != nil {
		return err
	}
	mutants = slices.DeleteFunc(mutants, func(m mutant) bool {
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(m.Name, word) })
	})
	if len(mutants) == 0 {
		return fmt.Errorf("no guard's name holds one of %q", words)
	}
	var l lab
	if l.root, err = testkit.Root(); err != nil {
		return err
	}
	if l.scratch, err = os.MkdirTemp("", "mutate"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.scratch)) }()
	if err := l.compile(mutants); err != nil {
		return err
	}
	var caught atomic.Int32
	var tries errgroup.Group
	tries.SetLimit(runtime.NumCPU())
	for _, m := range mutants {
		tries.Go(func() error {
			began := time.Now()
			failure, err := l.try(m)
			if err != nil {
				fmt.Printf("MISSED %2d %s: %v\n", m.Promise, m.Name, err)
				return err
			}
			caught.Add(1)
			fmt.Printf("caught %2d %s (%.0f s)\n          %.200s\n", m.Promise, m.Name, time.Since(began).Seconds(), failure)
			return nil
		})
	}
	if tries.Wait() != nil {
		return fmt.Errorf("%d of %d removed guards were caught", caught.Load(), len(mutants))
	}
	fmt.Printf("All %d removed guards were caught.\n", len(mutants))
	return nil
}

func (l lab) overlay() string { return filepath.Join(l.scratch, "overlay.json") }

func (l lab) tests(folder string) string { return filepath.Join(l.scratch, "tests", folder+".test") }

func (l lab) command(folder, program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir = filepath.Join(l.root, folder)
	// GOFLAGS also reaches the builds of the programs that a test starts.
	command.Env = append(command.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -ldflags=-s -overlay="+l.overlay(),
		testkit.FolderVariable+"="+filepath.Join(l.scratch, "programs"))
	return command
}

// compile builds the tests of each folder that a mutant names.
func (l lab) compile(mutants []mutant) error {
	files, err := switched(l.root, mutants)
	if err != nil {
		return err
	}
	if err := testkit.WriteOverlay(l.overlay(), files); err != nil {
		return err
	}
	var folders []string
	for _, m := range mutants {
		folders = append(folders, m.Folder)
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		if output, err := l.command(folder, "go", "test", "-c", "-vet=off", "-o", l.tests(folder)).CombinedOutput(); err != nil {
			return fmt.Errorf("building the tests of %s: %w\n%s", folder, err, output)
		}
	}
	return nil
}

// try runs the mutant's test with the mutant on, and returns the line with which it failed.
func (l lab) try(m mutant) (string, error) {
	command := l.command(m.Folder, l.tests(m.Folder), "-test.failfast", "-test.timeout=5m", "-test.run=^"+m.Test)
	command.Env = append(command.Env, testkit.MutantVariable+"="+m.Name)
	output, err := command.CombinedOutput()
	if err == nil {
		return "", fmt.Errorf("%s still passes", m.Test)
	}
	return m.failureIn(string(output))
}

func (m mutant) failureIn(output string) (string, error) {
	_, report, failed := strings.Cut(output, "--- FAIL: ")
	if !failed || strings.Contains(report, "building the programs") {
		return "", fmt.Errorf("%s did not run:\n%.1500s", m.Test, output)
	}
	for line := range strings.Lines(report) {
		if strings.Contains(line, m.Says) {
			return strings.TrimSpace(line), nil
		}
	}
	return "", fmt.Errorf("%s failed without saying %q:\n%.1500s", m.Test, m.Says, report)
}
