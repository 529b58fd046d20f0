//go:build packages && linux

// Package install tests the packages: it builds them, checks their signatures, installs them and
// runs what they installed. `make test-packages` runs it; dpkg needs root, or sudo without a password.
package install

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"chainwhisper/internal/testkit"
)

var programs = []string{"chainwhisper", "chainwhisper-app", "chainwhisper-mcp", "chainwhisper-coti-signer"}

// dist receives the packages, outside the checkout.
var dist string

func TestMain(m *testing.M) {
	var err error
	if dist, err = os.MkdirTemp("", "dist"); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	if err := os.RemoveAll(dist); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

// inCheckout returns a command that runs at the top of the checkout with these variables,
// and with none of the signing identities that the developer may have set.
func inCheckout(t *testing.T, variables []string, program string, arguments ...string) *exec.Cmd {
	t.Helper()
	root, err := testkit.Root()
	testkit.Check(t, err)
	command := exec.Command(program, arguments...)
	command.Dir = root
	command.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		family, _, _ := strings.Cut(name, "_")
		return slices.Contains([]string{"RELEASE", "GPG", "WINDOWS", "MACOS", "APPLE", "MAKEFLAGS", "DESTDIR"}, family)
	}), variables...)
	return command
}

var developmentBuild struct {
	once   sync.Once
	output []byte
	err    error
}

// packaged runs `make package` once, and returns the one file in dist that matches the pattern.
func packaged(t *testing.T, pattern string) string {
	t.Helper()
	build := &developmentBuild
	build.once.Do(func() {
		build.output, build.err = inCheckout(t, []string{"DIST=" + dist}, "make", "package").CombinedOutput()
	})
	if build.err != nil {
		t.Fatalf("make package: %v\n%s", build.err, build.output)
	}
	return only(t, dist, pattern)
}

func only(t *testing.T, folder, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(filepath.Join(folder, pattern))
	if err != nil || len(matches) != 1 {
		t.Fatalf("want one %s in %s, found %q (%v)", pattern, folder, matches, err)
	}
	return matches[0]
}

// run requires that a command succeeds, and returns all that it printed.
func run(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

// refused requires that a command runs and fails, and returns all that it printed.
func refused(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err == nil || command.ProcessState == nil {
		t.Fatalf("%s should have run and failed: %v\n%s", command, err, output)
	}
	return string(output)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	testkit.Check(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// fingerprints describes each regular file below a folder.
func fingerprints(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testkit.Check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256([]byte(read(t, path))))
		}
		return err
	}))
	return files
}

// leavesAlone requires that a change adds, removes and alters no file below a folder.
func leavesAlone(t *testing.T, folder string, change func()) {
	t.Helper()
	before := fingerprints(t, folder)
	if len(before) == 0 {
		t.Fatalf("%s holds nothing to leave alone", folder)
	}
	change()
	if after := fingerprints(t, folder); !maps.Equal(before, after) {
		t.Errorf("%s changed from\n%v\nto\n%v", folder, before, after)
	}
}
