// Package mutate removes each safety guard of mutants.toml in turn, and requires that a test then fails for that reason.
//
//	make mutate [WORDS="clock nonce"]
//
// With words, it tries only the guards whose name holds one of them. Everything is compiled once, with
// all the mutants in it, and a variable of the environment turns one on. The changes go through Go's
// -overlay flag, so no file of the checkout is touched.
package mutate

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
)

var words = flag.String("words", "digits", `try the guards with one of these words in their name, or with "" all`)

func TestEachRemovedGuardIsNoticed(t *testing.T) {
	mutants, wanted := check.Must(table()), strings.Fields(*words)
	mutants = slices.DeleteFunc(mutants, func(m mutant) bool {
		return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(word string) bool { return strings.Contains(m.Name, word) })
	})
	if len(mutants) == 0 {
		t.Fatalf("no guard's name holds one of %q", wanted)
	}
	l := lab{check.Must(testkit.Root()), t.TempDir()}
	testkit.Check(t, l.compile(mutants))
	var caught atomic.Int32
	t.Cleanup(func() { t.Logf("%d of %d removed guards were caught", caught.Load(), len(mutants)) })
	for _, m := range mutants {
		t.Run(fmt.Sprint(m.Promise, " ", m.Name), func(t *testing.T) {
			t.Parallel()
			failure, err := l.try(m)
			testkit.Check(t, err)
			caught.Add(1)
			t.Logf("%.200s", failure)
		})
	}
}

// lab is the checkout, and a folder for what is made from it.
type lab struct{ root, scratch string }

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
