package action

import (
	"strings"
	"testing"

	"chainwhisper/runtime/manifest"
)

func TestOnlyATradeInAPrivateTokenSpeaksOfThem(t *testing.T) {
	for symbol, want := range map[string]bool{"USDC.e": false, "p.USDC.e": true} {
		var r recipe
		r.disclosePublic(allPublic, Leg{Asset: manifest.COTI()}, Leg{Asset: manifest.MustAsset(symbol)})
		if said := r.effects.Disclosures[0]; strings.Contains(said, "private tokens") != want {
			t.Errorf("COTI for %s: %s", symbol, said)
		}
	}
}
