package mutate

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"chainwhisper/internal/testkit"
)

//go:embed mutants.toml
var listing string

// mutant is the product without one guard. The top of mutants.toml explains the fields.
type mutant struct {
	Promise            int
	Name, File, Guard  string
	Becomes            *string
	Folder, Test, Says string
}

func table() ([]mutant, error) {
	var file struct{ Mutant []mutant }
	err := toml.NewDecoder(strings.NewReader(listing)).DisallowUnknownFields().Decode(&file)
	return file.Mutant, err
}

// condition splits a guard into what comes before its condition, the condition, and its end.
var condition = regexp.MustCompile(`(?s)^(.*; |if |case )(.+)( \{|:)$`)

func (m mutant) replacement() (string, error) {
	switch {
	case m.Becomes != nil:
		return *m.Becomes, nil
	case condition.MatchString(m.Guard):
		// The condition stays, so that nothing in it goes unused.
		return condition.ReplaceAllString(m.Guard, "${1}false && (${2})${3}"), nil
	}
	return "", fmt.Errorf("%q is no condition, and nothing says what it becomes", m.Guard)
}

// insertion is text to put into a file.
type insertion struct {
	at   int
	text string
}

// detour returns the statement that makes the guard's function run a copy of itself without the guard
// while the mutant is on, and the name of its package.
func (m mutant) detour(source string) (_ insertion, pkg string, _ error) {
	if count := strings.Count(source, m.Guard); count != 1 {
		return insertion{}, "", fmt.Errorf("%s holds %q %d times", m.File, m.Guard, count)
	}
	replacement, err := m.replacement()
	file, syntax := parser.ParseFile(token.NewFileSet(), m.File, source, parser.SkipObjectResolution)
	if err := errors.Join(err, syntax); err != nil {
		return insertion{}, "", err
	}
	offset := func(p token.Pos) int { return int(p - file.FileStart) }
	start := strings.Index(source, m.Guard)
	end := start + len(m.Guard)
	for node := range ast.Preorder(file) {
		var signature *ast.FuncType
		var body *ast.BlockStmt
		switch f := node.(type) {
		case *ast.FuncDecl:
			signature, body = f.Type, f.Body
		case *ast.FuncLit:
			signature, body = f.Type, f.Body
		}
		if body == nil || end <= offset(body.Pos()) || end > offset(body.End()) {
			continue
		}
		// The copy has the function's results, and shares its parameters.
		changed := source[:start] + replacement + source[end:offset(body.End())]
		call := "func()" + changed[offset(signature.Params.End()):] + "()"
		leave := "return " + call
		if signature.Results == nil {
			leave = call + "; return"
		}
		// The line directives make the compiler name a mutant that it refuses.
		at := offset(body.Lbrace) + 1
		return insertion{at, fmt.Sprintf("if chosenMutant == %q { /*line %s:1*/ %s }; /*line %s:%d*/",
			m.Name, m.Name, leave, filepath.Base(m.File), strings.Count(source[:at], "\n")+1)}, file.Name.Name, nil
	}
	return insertion{}, "", fmt.Errorf("%q is not inside a function of %s", m.Guard, m.File)
}

// switched returns, by path, the files that give the checkout a switch for each mutant.
func switched(root string, mutants []mutant) (map[string]string, error) {
	files, insertions := map[string]string{}, map[string][]insertion{}
	var problems []error
	for _, m := range mutants {
		path := filepath.Join(root, m.File)
		source, err := os.ReadFile(path)
		detour, pkg, misplaced := m.detour(string(source))
		if err := cmp.Or(err, misplaced); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", m.Name, err))
			continue
		}
		files[path], insertions[path] = string(source), append(insertions[path], detour)
		files[filepath.Join(filepath.Dir(path), "chosen_mutant.go")] = fmt.Sprintf(
			"package %s\nimport \"os\"\nvar chosenMutant = os.Getenv(%q)\n", pkg, testkit.MutantVariable)
	}
	for path, all := range insertions {
		slices.SortFunc(all, func(a, b insertion) int { return b.at - a.at })
		for _, in := range all {
			files[path] = files[path][:in.at] + in.text + files[path][in.at:]
		}
	}
	return files, errors.Join(problems...)
}
