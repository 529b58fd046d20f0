package receipt

import (
	"os"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/manifest"
)

// TestAnExportOutlivesItsManifest runs this in a build whose manifest has gained the token NEW.
func TestALaterReleaseContinuesTheExport(t *testing.T) {
	s := sealerOf(1)
	var log []Sealed
	for _, entry := range treeOf(check.Must(os.ReadFile("testdata/export-1.json")))[entriesField].([]any) {
		log = append(log, Sealed{common.HexToHash(entry.(object)[hashField].(string)), canonical(entry)})
	}
	for _, symbol := range []string{"USDC.e", "NEW"} {
		e := swapOf(s, manifest.MustAsset(symbol))
		e.Previous = log[len(log)-1].Hash
		log = append(log, check.Must(s.Seal(e)))
	}
	file := export(s, log)
	if entries := entriesOf(file); entries[0].ManifestHash == entries[2].ManifestHash {
		t.Error("the manifest has not changed")
	}
	if v := verify(t, file); !v.OK() || v.Recomputed != 3 || v.NotRecomputed != nil {
		t.Errorf("%v", v)
	}
	check.Must(0, os.WriteFile(os.Getenv("CONTINUED_EXPORT"), file, 0o600))
}
