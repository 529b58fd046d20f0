package vectors

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// prose lists the members that describe a file and hold no vectors.
var prose = []string{"about", "description", "origins", "callNote", "readNote"}

func TestEveryGroupIsReadByATest(t *testing.T) {
	var tests strings.Builder
	runtime := os.DirFS("../../../runtime")
	err := fs.WalkDir(runtime, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(runtime, path)
		tests.Write(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]File{"Coti": Coti, "OrderSecrets": OrderSecrets} {
		for group := range Load[map[string]json.RawMessage](t, file) {
			if !slices.Contains(prose, group) && !strings.Contains(tests.String(), "vectors."+name+`, "`+group+`")`) {
				t.Errorf("no test passes %q of %s to Group", group, file)
			}
		}
	}
}
