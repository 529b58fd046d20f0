package action

import (
	"encoding/json"
	"math/big"
	"testing"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/manifest"
)

func TestOnlyAKnownPublicAmountSurvivesRedaction(t *testing.T) {
	usdc, units := manifest.MustAsset("USDC.e"), big.NewInt(1_500_000)
	got := check.Must(json.Marshal(Redact([]Leg{{Asset: usdc, Amount: units}, {Asset: usdc, Amount: units, Confidential: true}, {Asset: usdc}})))
	if want := `[{"asset":"USDC.e","amount":"1.5"},{"asset":"USDC.e","private":true},{"asset":"USDC.e","private":true}]`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
