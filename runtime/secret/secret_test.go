package secret

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
)

const counterText = `{"version":1,"maker":"0x0100000000000000000000000000000000000000","taker":"0x0200000000000000000000000000000000000000",` +
	`"offer":{"kind":"native","amount":"900"},"request":{"kind":"erc20","tokenAddress":"0xb70c55bd0823436f44877dc6a9f46e0c55f2c3a8","amount":"100"},` +
	`"expiresAt":1893456000,"parentEscrowContract":"0x0300000000000000000000000000000000000000","parentTradeId":42}`

func counter() Terms {
	return Terms{
		Maker: common.Address{1}, Taker: common.Address{2},
		Offer:     AssetOf(manifest.COTI(), big.NewInt(900)),
		Request:   AssetOf(manifest.MustAsset("WISP"), big.NewInt(100)),
		ExpiresAt: 1893456000, ParentEscrow: common.Address{3}, ParentID: 42,
	}
}

func TestSecretIsShownOnlyOnPurpose(t *testing.T) {
	s := check.Must(FromBytes(bytes.Repeat([]byte("S"), Size)))
	holder := struct {
		Shown  Secret
		hidden TradeNote
	}{s, TradeNote{Secret: s}}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		if text := fmt.Sprintf(verb, holder); strings.Contains(text, "SSSS") || strings.Contains(text, "53535353") || strings.Contains(text, "83 83") {
			t.Errorf("%s prints the secret: %s", verb, text)
		}
	}
	if _, err := json.Marshal(holder); err == nil {
		t.Error("a secret was marshalled")
	}
	for _, want := range []Secret{s, {}} {
		var back Stored
		if err := json.Unmarshal(check.Must(json.Marshal(Stored{want})), &back); err != nil || back.Secret != want {
			t.Errorf("a stored secret did not come back: %v", err)
		}
	}
}

func TestNoSecretUnlocksNothing(t *testing.T) {
	if (Secret{}).Hash() != (common.Hash{}) || (Secret{}).Matches(common.Hash{}) {
		t.Error("no secret must hash to zero and match no order")
	}
	if _, err := New(bytes.NewReader(make([]byte, Size))); !errors.Is(err, ErrNoSecret) {
		t.Errorf("all-zero randomness: %v", err)
	}
	if _, _, err := counter().Seal(rand.Reader, Secret{}); !errors.Is(err, ErrNoSecret) {
		t.Errorf("sealing with no secret: %v", err)
	}
	if _, err := (TradeNote{Terms: counter()}).Seal(rand.Reader, coti.Key{}); !errors.Is(err, coti.ErrNoKey) {
		t.Errorf("sealing with no key: %v", err)
	}
}

func TestTermsMustAgreeWithTheOrder(t *testing.T) {
	s := check.Must(New(rand.Reader))
	payload, hash, err := counter().Seal(rand.Reader, s)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(check.Must(open(check.Must(termsKey(s)), payload))); got != counterText {
		t.Errorf("wrote %s", got)
	}
	for name, c := range map[string]struct {
		change func(*Public)
		want   error
	}{
		"nothing":     {func(*Public) {}, nil},
		"access hash": {func(p *Public) { p.AccessHash[0]++ }, ErrWrongSecret},
		"terms hash":  {func(p *Public) { p.TermsHash[0]++ }, ErrMismatch},
		"maker":       {func(p *Public) { p.Maker[0]++ }, ErrMismatch},
		"offer":       {func(p *Public) { p.OfferToken[0]++ }, ErrMismatch},
		"request":     {func(p *Public) { p.RequestToken[0]++ }, ErrMismatch},
		"expiry":      {func(p *Public) { p.ExpiresAt++ }, ErrMismatch},
	} {
		public := publicOf(counter(), s, hash)
		c.change(&public)
		if _, err := OpenTerms(s, payload, public); !errors.Is(err, c.want) {
			t.Errorf("changing %s: %v", name, err)
		}
	}
}

func TestTermsReadAsInTheWebApp(t *testing.T) {
	for _, change := range [][2]string{
		{`"amount":"900"`, `"amount":"900","Amount":"1"`},
		{`"amount":"900"`, `"amount":"1","amount":"900"`},
		{`{"version":1`, `{ "later": [1], "version": 1`},
	} {
		if got := check.Must(readTerms([]byte(strings.Replace(counterText, change[0], change[1], 1)))); !reflect.DeepEqual(got, counter()) {
			t.Errorf("%s reads as %+v", change[1], got)
		}
	}
	for _, change := range [][2]string{
		{`"version":1`, `"version":2`}, {`"maker"`, `"Maker"`}, {`"native"`, `"erc20"`}, {`"erc20"`, `"native"`}, {`"native"`, `"nft"`},
		{`"900"`, `900`}, {`"900"`, `"-900"`}, {`"900"`, `"9e2"`}, {`"900"`, `""`}, {`"900"`, `null`}, {`"900"`, `"` + strings.Repeat("9", 78) + `"`},
		{`1893456000`, `9007199254740992`}, {`,"parentTradeId":42`, ``}, {`42}`, `42}x`},
	} {
		if _, err := readTerms([]byte(strings.Replace(counterText, change[0], change[1], 1))); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s for %s: %v", change[1], change[0], err)
		}
	}
}

func TestUnreadableTermsAreNeverSealed(t *testing.T) {
	for _, amount := range []*big.Int{nil, big.NewInt(-1)} {
		terms := counter()
		terms.Offer.Amount = amount
		if _, _, err := terms.Seal(rand.Reader, check.Must(New(rand.Reader))); !errors.Is(err, ErrMalformed) {
			t.Errorf("amount %v: %v", amount, err)
		}
	}
}

func TestNoteOpensUnderEachSpellingOfTheKey(t *testing.T) {
	const digits = "a1b2c3d4e5f60718293a4b5c6d7e8f90"
	plaintext := strings.Replace(counterText, `"version":1`, `"version":1,"kind":"direct"`, 1)
	for _, spelling := range []string{digits, "0x" + digits, strings.ToUpper(digits), "0x" + strings.ToUpper(digits)} {
		sealed := check.Must(seal(rand.Reader, noteKey(spelling), []byte(plaintext)))
		if note := check.Must(OpenTradeNote(check.Must(coti.ParseKey(digits)), sealed)); note.Offer.Amount.Int64() != 900 {
			t.Errorf("%s: %+v", spelling, note)
		}
		if _, err := OpenTradeNote(check.Must(coti.ParseKey("b"+digits[1:])), sealed); !errors.Is(err, ErrUnreadable) {
			t.Errorf("with another key: %v", err)
		}
	}
}

// Whatever we accept, we can write, and it reads back the same.
func FuzzPayload(f *testing.F) {
	f.Add([]byte(counterText))
	f.Add([]byte(`{"version":1,"kind":"recurring-order","buyTerms":{},"accessSecret":"0x01"}`))
	s := check.Must(New(rand.Reader))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := open(check.Must(termsKey(s)), data); err == nil {
			t.Error("opened unsealed bytes")
		}
		_, _ = readTradeNote(data)
		_, _ = readRecurringNote(data)
		terms, err := readTerms(data)
		if err != nil {
			return
		}
		payload, hash, err := terms.Seal(rand.Reader, s)
		if err != nil {
			t.Fatal(err)
		}
		if back := check.Must(OpenTerms(s, payload, publicOf(terms, s, hash))); fmt.Sprint(back) != fmt.Sprint(terms) {
			t.Errorf("%v came back as %v", terms, back)
		}
	})
}
