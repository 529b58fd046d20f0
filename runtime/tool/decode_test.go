package tool

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

type walletArgs struct {
	Wallet *common.Address `json:"wallet" desc:"Who."`
}

type changes struct {
	Partial   *bool            `json:"partial" desc:"Whether."`
	Bps       uint16           `json:"bps" max:"5000" desc:"How much."`
	ExpiresAt Nullable[string] `json:"expiresAt" desc:"When."`
}

type sampleArgs struct {
	walletArgs
	Order   Order             `json:"order" required:"true" desc:"Which."`
	Amount  string            `json:"amount" desc:"How much."`
	Side    string            `json:"side" enum:"buy,sell" default:"sell" desc:"Which way."`
	Assets  []*manifest.Asset `json:"assets" max:"2" desc:"What."`
	ID      ID                `json:"id" desc:"Which."`
	Changes *changes          `json:"changes" desc:"What."`
	Body    json.RawMessage   `json:"body" desc:"Anything."`
	Share   bool              `json:"shareLocalAccessSecret" desc:"Whether."`
}

const (
	escrow = "00000000000000000000000000000000000000ab"
	phrase = "abandon abandon abandon abandon abandon abandon abandon abandon abandon abandon abandon about"
	hexKey = "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
)

func decoded(t *testing.T, text string) sampleArgs {
	t.Helper()
	var args sampleArgs
	if err := Decode([]byte(text), &args); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return args
}

func TestQuirksReadLikeTheCleanForm(t *testing.T) {
	clean := decoded(t, `{"order":"cw_`+escrow+`_7","assets":["COTI","USDC"],"id":"12","amount":"{\"a\":1}",
		"changes":{"partial":false,"bps":50},"body":{"a":[1]},"shareLocalAccessSecret":true}`)
	want := sampleArgs{
		Order: "cw_" + escrow + "_7", Amount: `{"a":1}`, Side: "sell", ID: "12", Body: []byte(`{"a":[1]}`), Share: true,
		Assets: []*manifest.Asset{manifest.COTI(), manifest.MustAsset("USDC.e")}, Changes: &changes{Partial: new(false), Bps: 50},
	}
	if !reflect.DeepEqual(clean, want) {
		t.Fatalf("got %+v", clean)
	}
	quirky := decoded(t, `{"order":"{\"escrowContract\":\"0x`+escrow+`\",\"localId\":7}","wallet":null,"side":null,"id":12,
		"assets":"[{\"kind\":\"native\"},{\"symbol\":\"usdc.e\",\"kind\":\"erc20\"}]","amount":"{\"a\":1}",
		"changes":"{\"partial\":\"False\",\"bps\":\"50\"}","body":" {\"a\": [1]}","shareLocalAccessSecret":"true"}`)
	if !reflect.DeepEqual(quirky, want) {
		t.Errorf("got %+v", quirky)
	}
}

func TestNullCanDifferFromAbsence(t *testing.T) {
	for text, want := range map[string]Nullable[string]{
		`{}`: {}, `{"expiresAt":null}`: {Null: true}, `{"expiresAt":"x"}`: {Value: "x"},
	} {
		if got := decoded(t, `{"order":"o","changes":`+text+`}`).Changes.ExpiresAt; got != want {
			t.Errorf("%s gave %+v", text, got)
		}
	}
}

func TestBadArguments(t *testing.T) {
	key, err := secret.Parse("0x" + hexKey)
	if err != nil {
		t.Fatal(err)
	}
	contract, _ := manifest.Mainnet().Contract(manifest.DirectEscrow)
	id, err := order.ParseHandle("order", "cw_"+manifest.Hex(contract.Address)[2:]+"_7")
	if err != nil {
		t.Fatal(err)
	}
	share, err := link.Share(manifest.Mainnet(), id, key)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ members, field, says string }{
		{`"order":null`, "order", "is required"},
		{`"amoumt":"1"`, "amoumt", "did you mean amount?"},
		{`"Amount":"1"`, "Amount", "did you mean amount?"},
		{`"amount":"1","amount":"2"`, "amount", "repeated"},
		{`"order":"o","amount":0.1`, "amount", `write "0.1"`},
		{`"order":"o","amount":1e-7`, "amount", `write "0.0000001"`},
		{`"order":"o","amount":1e999999999`, "amount", "must be a string"},
		{`"order":"o","id":9007199254740993`, "id", "as a string"},
		{`"order":"o","id":1.5`, "id", "whole number"},
		{`"order":"o","side":"Buy"`, "side", "did you mean buy?"},
		{`"order":"o","side":"` + hexKey + `"`, "side", "one of buy, sell"},
		{`"order":"o","wallet":"0x` + hexKey + `"`, "wallet", "40 hex digits"},
		{`"order":"o","changes":{"bps":5001}`, "changes.bps", "at most 5000"},
		{`"order":"o","changes":{"bps":65537}`, "changes.bps", "out of range"},
		{`"order":"o","changes":{"partial":1}`, "changes.partial", "true or false"},
		{`"order":"o","changes":"{\"bps\":"`, "changes.bps", "valid JSON"},
		{`"order":"o","assets":["COTI",null]`, "assets[1]", "null"},
		{`"order":"o","assets":[{"symbol":"COTI","kind":"erc20"}]`, "assets[0]", "kind is native"},
		{`"order":{"localId":"1"}`, "order", "both"},
		{`"order":"o","body":{"a":[{"Private_Key":"` + hexKey + `"}]}`, "body.a[0].Private_Key", "not accepted"},
		{`"order":"o","body":"{\"calldata\":\"0x\"}"`, "body.calldata", "not accepted"},
		{`"` + hexKey + `":1`, "(name withheld)", "not a known field"},
		{`"order":"` + share + `"`, "order", "link"},
		{`"order":"o","body":{"note":"see ` + share + `"}`, "body.note", "link"},
		{`"body":` + strings.Repeat("[", 40) + strings.Repeat("]", 40), "arguments", "deep"},
		{`"body":[` + strings.Repeat("[],", 2048) + `[]]`, "arguments", "2048"},
		{`"amount":"` + strings.Repeat("1", 70000) + `"`, "arguments", "64 KiB"},
	} {
		got := fault.From(Decode([]byte("{"+c.members+"}"), new(sampleArgs)))
		if got.Code != fault.InvalidInput || got.Field != c.field || !strings.Contains(got.Message, c.says) {
			t.Errorf("%.80s gave %#v", c.members, got)
		}
		if all := got.Field + got.Message + got.Next; strings.Contains(all, hexKey[:16]) || strings.Contains(all, share) {
			t.Errorf("%.80s was echoed", c.members)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"order":{"handle":"h"},"assets":"[\"COTI\"]","changes":{"bps":1e2},"body":{"a":null},"id":"1"}`)
	f.Add(`"{\"order\":\"o\"}"`)
	f.Fuzz(func(t *testing.T, text string) {
		if err := Decode([]byte(text), new(sampleArgs)); err != nil && (!fault.Is(err, fault.InvalidInput) || fault.From(err).Field == "") {
			t.Errorf("uncoded error %#v", err)
		}
	})
}
