package main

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

const promises = 45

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
	for _, m := range mutants {
		if _, err := m.source(root); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
		test, _, _ := strings.Cut(m.test, "/")
		if !strings.Contains(testsIn(t, filepath.Join(root, m.folder)), "func "+test+"(") || m.says == "" {
			t.Errorf("%s: %s has no %s, or no failure is expected of it", m.name, m.folder, test)
		}
		if !regexp.MustCompile(fmt.Sprintf("(?m)^\\| %d \\|.*`%s`", m.promise, test)).MatchString(page) {
			t.Errorf("promise %d in docs/security.md does not name %s", m.promise, test)
		}
	}
	for promise := 1; promise <= promises; promise++ {
		if !slices.ContainsFunc(mutants, func(m mutant) bool { return m.promise == promise }) {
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
	m := mutant{test: "TestGuard", says: "it was signed"}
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
