package receipt

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
)

// firstRecipes was exported by the first release's signer. It has every kind that an agent can
// plan, two fills of one token in a batch, and an order that leaves less than the gas money.
const firstRecipes = "testdata/export-recipes-1.json"

func entriesOf(file []byte) []Entry {
	var stored struct{ Entries []Entry }
	check.Must(0, json.Unmarshal(file, &stored))
	return stored.Entries
}

// Files that owners hold must verify, and be recomputed in full, in every later release.
func TestAStoredExportStillVerifies(t *testing.T) {
	for name, parts := range map[string]int{"testdata/export-1.json": 1, firstRecipes: 19} {
		if v := verify(t, check.Must(os.ReadFile(name))); !v.OK() || v.Recomputed != parts {
			t.Errorf("%s: %v", name, v)
		}
	}
}

func TestRecipesChangeOnlyWithTheirVersion(t *testing.T) {
	// Never change a digest. Raise action.Version, keep action.Replay true to the older ones, and add a line.
	digests := map[int]string{
		1: "6e945ad536fc6ba1",
		2: "90591195f7f0464a",
	}
	for version := 1; version <= action.Version; version++ {
		made := sha256.New()
		replay := func(facts *action.Facts, e Entry, intents ...action.Intent) {
			parts, err := action.Replay(version, intents, facts, e.Authorisation.BuiltAt)
			check.Must(fmt.Fprintln(made, "refused:", err != nil))
			for _, part := range parts {
				check.Must(0, json.NewEncoder(made).Encode(Part{Effects: effectsOf(part), Steps: stepsOf(part)}))
			}
		}
		for _, e := range entriesOf(check.Must(os.ReadFile(firstRecipes))) {
			if e.Authorisation == nil {
				continue
			}
			facts, intents := new(action.Facts), make([]action.Intent, len(e.Parts))
			check.Must(0, extract(e.Facts, facts))
			for i, part := range e.Parts {
				check.Must(0, extract(part.Intent, &intents[i]))
			}
			replay(facts, e, intents...)
			replay(facts, e, action.NewOnboarding(e.Wallet, nil, nil), action.NewTokenSetup(e.Wallet, manifest.MustAsset("p.COTI")),
				action.NewMessage(e.Wallet, common.Address{1}, "hello"), action.NewClearAllowance(e.Wallet, manifest.MustAsset("USDT"), manifest.DirectEscrow))
		}
		if got := fmt.Sprintf("%x", made.Sum(nil)[:8]); got != digests[version] {
			t.Errorf("the recipes of version %d make %s, not %q", version, got, digests[version])
		}
	}
}

// This package is built again with one more token, and that release continues a stored export.
func TestAnExportOutlivesItsManifest(t *testing.T) {
	dir, deployment := t.TempDir(), check.Must(filepath.Abs("../manifest/deployment.go"))
	write := func(name string, data []byte) string {
		check.Must(0, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	gained := bytes.Replace(check.Must(os.ReadFile(deployment)), []byte(`{"WISP", ERC20,`),
		[]byte(`{"NEW", ERC20, 6, "0x00000000000000000000000000000000000000ee", "", ""}, {"WISP", ERC20,`), 1)
	overlay := check.Must(json.Marshal(struct{ Replace map[string]string }{map[string]string{
		deployment: write("deployment.go", gained),
		check.Must(filepath.Abs("later_test.go")): check.Must(filepath.Abs("testdata/later_test.go")),
	}}))
	later := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-count=1", "-overlay", write("overlay.json", overlay), "-run", "TestALaterRelease", ".")
	later.Env = append(os.Environ(), "CONTINUED_EXPORT="+filepath.Join(dir, "export.json"))
	if output, err := later.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	file := check.Must(os.ReadFile(filepath.Join(dir, "export.json")))
	v := verify(t, file)
	if !v.OK() || v.Entries != 4 || v.Recomputed != 2 || !slices.Equal(v.NotRecomputed, []string{"entries[3].parts"}) || !strings.Contains(v.Proves, "made 1 of") {
		t.Errorf("%v", v)
	}
	if v := verify(t, bytes.Replace(file, []byte(`"asset":"NEW"`), []byte(`"asset":"OLD"`), 1)); v.Field != "entries[3].parts" {
		t.Errorf("a change to what this release cannot read: %v", v)
	}
}

// resigned seals an entry with each of some texts replaced by the next, as a release with other types would write it.
func resigned(s Sealer, e Entry, replacements ...string) []byte {
	text := strings.NewReplacer(replacements...).Replace(string(check.Must(s.Seal(e)).JSON))
	return signTree(bodyOf(treeOf([]byte(text))), s.key).JSON
}

func TestOnlyAnotherReleaseExcusesWhatDoesNotReplay(t *testing.T) {
	s, otherManifest := sealerOf(1), sealerOf(1)
	otherManifest.origin.ManifestHash[0]++
	laterRecipes := swap(s)
	laterRecipes.Authorisation.Recipes++
	for name, change := range map[string][]string{
		"other effects":     {`"amount":"2000"`, `"amount":"2001"`},
		"a new intent":      {`"kind":"fill"`, `"kind":"fill","slippage":1`},
		"new facts":         {`"holdings":`, `"gasPrice":1,"holdings":`},
		"an unknown asset":  {`"USDC.e"`, `"NEW"`},
		"an unknown escrow": {manifest.Hex(manifest.StandardEscrow.Address())[2:], strings.Repeat("e", 40)},
	} {
		if v := verify(t, resigned(s, swap(s), change...)); v.OK() {
			t.Errorf("%s, in this release: %v", name, v)
		}
		for _, file := range [][]byte{resigned(otherManifest, swap(s), change...), resigned(s, laterRecipes, change...)} {
			if v := verify(t, file); !v.OK() || v.Recomputed != 0 || !slices.Equal(v.NotRecomputed, []string{"parts"}) {
				t.Errorf("%s, in another release: %v", name, v)
			}
		}
	}
	if v := verify(t, resigned(otherManifest, laterRecipes)); !v.OK() || v.Recomputed != 1 {
		t.Errorf("what still replays: %v", v)
	}
	if v := verify(t, resigned(otherManifest, laterRecipes, `"USDC.e"`, `"NEW"`, `"gasUsed":50000`, `"gasUsed":1`)); v.Field != "costs.gas" {
		t.Errorf("false arithmetic: %v", v)
	}
}
