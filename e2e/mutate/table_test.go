package mutate

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
)

const promises = 52

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	return string(text)
}

// testsIn returns the text of the test files in the folders that match a pattern.
func testsIn(t *testing.T, pattern string) (text string) {
	paths, err := filepath.Glob(filepath.Join(pattern, "*_test.go"))
	testkit.Check(t, err)
	for _, path := range paths {
		text += read(t, path)
	}
	return text
}

func TestEveryGuardAndItsTestAreStillThere(t *testing.T) {
	root, err := testkit.Root()
	testkit.Check(t, err)
	page := read(t, filepath.Join(root, "docs", "security.md"))
	mutants, err := table()
	testkit.Check(t, err)
	if _, err := switched(root, mutants); err != nil {
		t.Error(err)
	}
	for i, m := range mutants {
		if slices.ContainsFunc(mutants[:i], func(other mutant) bool { return other.Name == m.Name }) {
			t.Errorf("two guards are named %q, and would be removed together", m.Name)
		}
		test, _, _ := strings.Cut(m.Test, "/")
		if !strings.Contains(testsIn(t, filepath.Join(root, m.Folder)), "func "+test+"(") || m.Says == "" {
			t.Errorf("%s: %s has no %s, or no failure is expected of it", m.Name, m.Folder, test)
		}
		if !regexp.MustCompile(fmt.Sprintf("(?m)^\\| %d \\|.*`%s`", m.Promise, test)).MatchString(page) {
			t.Errorf("promise %d in docs/security.md does not name %s", m.Promise, test)
		}
	}
	for promise := 1; promise <= promises; promise++ {
		if !slices.ContainsFunc(mutants, func(m mutant) bool { return m.Promise == promise }) {
			t.Errorf("no guard of promise %d is tried", promise)
		}
	}
}

func TestTheDocsNameOnlyTestsThatExist(t *testing.T) {
	root, err := testkit.Root()
	testkit.Check(t, err)
	all := testsIn(t, filepath.Join(root, "*")) + testsIn(t, filepath.Join(root, "*", "*"))
	for _, page := range []string{"security.md", "assumptions.md"} {
		for _, named := range regexp.MustCompile("`((?:Test|Fuzz)\\w+)`").FindAllStringSubmatch(read(t, filepath.Join(root, "docs", page)), -1) {
			if !strings.Contains(all, "func "+named[1]+"(") {
				t.Errorf("%s names %s, which does not exist", page, named[1])
			}
		}
	}
}

func TestOnlyTheExpectedFailureCounts(t *testing.T) {
	m := mutant{Test: "TestGuard", Says: "it was signed"}
	for output, counts := range map[string]bool{
		"--- FAIL: TestGuard\n    a_test.go:9: it was signed\n":                        true,
		"--- FAIL: TestGuard\n    a_test.go:9: timed out\n":                            false,
		"a.go:3: undefined: it was signed\nFAIL [build failed]\n":                      false,
		"--- FAIL: TestGuard\n    a_test.go:9: building the programs: it was signed\n": false,
	} {
		if _, err := m.failureIn(output); (err == nil) != counts {
			t.Errorf("%q gave %v", output, err)
		}
	}
}

func TestOnlyTheChosenGuardIsRemoved(t *testing.T) {
	root, removed := t.TempDir(), ""
	testkit.Check(t, os.WriteFile(filepath.Join(root, "main.go"), []byte(`package main

func main() {
	print(judge(-1), judge(10))
	print(" end")
}

func judge(n int) (verdict string) {
	defer func() { verdict += "." }()
	if n < 0 {
		return "low"
	}
	switch {
	case n > 9:
		return "high"
	}
	return "ok"
}
`), 0o600))
	files, err := switched(root, []mutant{
		{Name: "floor", File: "main.go", Guard: "if n < 0 {"},
		{Name: "ceiling", File: "main.go", Guard: "case n > 9:"},
		{Name: "end", File: "main.go", Guard: `print(" end")`, Becomes: &removed},
	})
	testkit.Check(t, err)
	files[filepath.Join(root, "go.mod")] = "module judge\n"
	l := lab{root, t.TempDir()}
	testkit.Check(t, testkit.WriteOverlay(l.overlay(), files))
	for name, want := range map[string]string{"": "low.high. end", "floor": "ok.high. end", "ceiling": "low.ok. end", "end": "low.high."} {
		t.Setenv(testkit.MutantVariable, name)
		if got, err := l.command(".", "go", "run", ".").CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("with %q on it printed %q (%v), want %q", name, got, err, want)
		}
	}
}
