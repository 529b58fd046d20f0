package manifest

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestNetworksDiffer(t *testing.T) {
	main, sandbox := Mainnet(), Sandbox()
	if len(main.Contracts) != 27 || len(main.Bridges) != 8 || len(Assets()) != 21 {
		t.Errorf("%d contracts, %d bridges, %d assets", len(main.Contracts), len(main.Bridges), len(Assets()))
	}
	if main.ChainID == sandbox.ChainID || main.Hash() == sandbox.Hash() || sandbox.RPCURL+sandbox.CarbonURL+sandbox.HyperliquidURL != "" {
		t.Error("the sandbox shares an identity or a host with mainnet")
	}
	for _, a := range Assets() {
		if a.IsPrivate() && a.Key.Address() != a.Address {
			t.Errorf("%s is not at its pinned address", a)
		}
	}
}

func TestResolveAsset(t *testing.T) {
	for text, want := range map[string]string{
		"usdc": "USDC.e", "native": "COTI", "native:coti": "COTI", "P.USDC": "p.USDC.e", "\tgcoti\n": "gCOTI",
		"0xb70c55bd0823436f44877dc6a9f46e0c55f2c3a8": "WISP",
	} {
		if got, err := ResolveAsset("asset", text); err != nil || got.Symbol != want {
			t.Errorf("%q: %v, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"ETH": "mean WETH?", "btc": "mean WBTC?", "pCOTI": "mean p.COTI?", "usdc-e": "mean USDC.e?",
		"0x0000000000000000000000000000000000000000": "not a verified asset",
	} {
		if _, err := ResolveAsset("asset", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func TestStoredAssetsComeFromTheManifest(t *testing.T) {
	var asset *Asset
	if err := json.Unmarshal([]byte(`"p.WISP"`), &asset); err != nil || asset.Decimals != 6 || asset.Twin().Symbol != "WISP" {
		t.Errorf("decoded %+v, %v", asset, err)
	}
	for _, forged := range []string{`"SCAM"`, `{"Symbol":"WISP","Decimals":0}`} {
		if json.Unmarshal([]byte(forged), new(Asset)) == nil {
			t.Errorf("%s was accepted", forged)
		}
	}
}

func TestParseAddress(t *testing.T) {
	for text, ok := range map[string]bool{
		"0xb70c55bd0823436F44877DC6A9f46E0C55f2C3A8": true, "0xb70c55bd0823436f44877dc6a9f46e0c55f2c3a8": true,
		"0xb70c55bd0823436F44877DC6A9f46E0C55f2C3a8": false, "0x0000000000000000000000000000000000000000": false, "0x12": false,
	} {
		if _, err := ParseAddress("wallet", text); (err == nil) != ok {
			t.Errorf("%s: %v", text, err)
		}
	}
}
