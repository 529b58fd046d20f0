package negotiation

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/runtime/secret/leak"
)

const (
	digits = "af19552599a360f832035dd18dd65da0c8bc221fe4636d54fa24db4caf16b073"
	phrase = "legal winner thank year wave sausage worth useful legal winner thank yellow"
	head   = `{"protocol":"cw.otc/1","kind":"status","messageId":"m1","createdAt":"2026-09-01T12:00:00.000Z"`
)

func known() []secret.Secret { return []secret.Secret{check.Must(secret.Parse("0x" + digits))} }

// secretLike lists texts that may be neither sent nor shown.
func secretLike() []string {
	share := check.Must(link.Share(manifest.Mainnet(), order.NewID(manifest.DirectEscrow, common.Big1), check.Must(secret.FromBytes(common.MaxHash[:]))))
	other := strings.Repeat("c4", 32)
	return []string{"tx 0X" + other, other, "my words: " + phrase, "sk_abcdefghijklmnopqrst", share, known()[0].RevealInt().String()}
}

type group struct {
	Sender, Recipient, Contract common.Address
	AccessHash                  common.Hash
	Outgoing                    []struct {
		Plaintext, OperationID string
		Bytes, Chunks          int
		OperationHash          common.Hash
	}
	Incoming []struct {
		Note, Plaintext string
		IsEnvelope      bool
	}
}

func load(t testing.TB) group { return vectors.Group[group](t, vectors.Coti, "negotiation") }

func TestOutgoingVectors(t *testing.T) {
	g := load(t)
	for _, v := range g.Outgoing {
		var fields struct {
			Kind          Kind
			MessageID     string
			CreatedAt     time.Time
			OperationHash *common.Hash
			Body          json.RawMessage
		}
		if err := json.Unmarshal([]byte(v.Plaintext), &fields); err != nil {
			t.Fatal(err)
		}
		read := Read(v.Plaintext)
		draft := Draft{fields.Kind, fields.MessageID, read.Order, fields.OperationHash, fields.Body, read.Secret}
		out := check.Must(draft.Write(fields.CreatedAt.In(time.FixedZone("", 3600)), known()))
		if out.Reveal() != v.Plaintext || len(out.Reveal()) != v.Bytes || len(check.Must(coti.Chunks(out.Reveal()))) != v.Chunks {
			t.Errorf("wrote %s", out.Reveal())
		}
		for _, written := range []Outgoing{out, check.Must(draft.Write(time.Now(), nil))} {
			if id, hash := written.Operation(g.Sender, g.Contract, g.Recipient); id != v.OperationID || hash != v.OperationHash {
				t.Errorf("operation %s %s, want %s", id, hash, v.OperationHash)
			}
		}
		if shown := fmt.Sprintf("%+v %+v %s", out, read, check.Must(json.Marshal(out))); strings.Contains(shown, digits) {
			t.Errorf("the secret shows in %s", shown)
		}
	}
}

func TestIncomingVectors(t *testing.T) {
	g := load(t)
	for _, v := range g.Incoming {
		received := Read(v.Plaintext)
		view := string(received.View(nil))
		if received.IsEnvelope() != v.IsEnvelope || strings.Contains(view, digits) {
			t.Errorf("%s: envelope %t, shown as %s", v.Note, received.IsEnvelope(), view)
		}
		carries := v.IsEnvelope && strings.Contains(v.Plaintext, digits)
		if received.Secret.Matches(g.AccessHash) != carries || strings.Contains(view, `"hasAccessSecret":true`) != carries {
			t.Errorf("%s: wrong about its secret: %s", v.Note, view)
		}
	}
}

func TestSenderRules(t *testing.T) {
	heldHash := common.HexToHash(digits)
	body := func(text string) Draft { return Draft{Kind: Status, MessageID: "m", Body: json.RawMessage(text)} }
	type refusal struct {
		draft Draft
		code  fault.Code
		field string
	}
	cases := []refusal{
		{Draft{Kind: "accept", MessageID: "m"}, fault.InvalidInput, "kind"},
		{Draft{Kind: Status, MessageID: "m\n"}, fault.InvalidInput, "messageId"},
		{Draft{Kind: Status, MessageID: "id-" + digits}, fault.UnsafeMessage, "messageId"},
		{Draft{Kind: Access, MessageID: "m", Secret: known()[0]}, fault.InvalidInput, "kind"},
		{Draft{Kind: Status, MessageID: "m", OperationHash: &heldHash}, fault.UnsafeMessage, "operationHash"},
		{Draft{Kind: Status, MessageID: "m", Order: &Order{LocalID: heldHash.Big()}}, fault.UnsafeMessage, "order"},
		{Draft{Kind: Status, MessageID: "m", Order: &Order{LocalID: big.NewInt(-1)}}, fault.InvalidInput, "order"},
		{body(`[]`), fault.InvalidInput, "body"},
		{body(`{"note":"a"`), fault.InvalidInput, "body"},
		{body(`{"Note":"a"}`), fault.InvalidInput, "body"},
		{body(`{"note":"a","note":"b"}`), fault.InvalidInput, "body"},
		{body(`{"price":0.1}`), fault.InvalidInput, "body.price"},
		{body(`{"price":1e999}`), fault.InvalidInput, "body.price"},
		{body(`{"note":{"a":1}}`), fault.InvalidInput, "body.note"},
		{body(`{"note":"` + strings.Repeat("😀", 501) + `"}`), fault.InvalidInput, "body.note"},
		{body(`{"note":"` + strings.Repeat("語", 500) + `"}`), fault.InvalidInput, "body"},
		{body(`{"actionEnvelopeHash":"0x12"}`), fault.InvalidInput, "body.actionEnvelopeHash"},
		{body(`{"actionEnvelopeHash":"0x` + strings.ToUpper(digits) + `"}`), fault.UnsafeMessage, "body.actionEnvelopeHash"},
	}
	for _, text := range secretLike() {
		cases = append(cases, refusal{body(fmt.Sprintf(`{"reason":%q}`, text)), fault.UnsafeMessage, "body.reason"})
	}
	for i, c := range cases {
		_, err := c.draft.Write(time.Now(), known())
		if !fault.Is(err, c.code) || fault.From(err).Field != c.field {
			t.Errorf("case %d, %.60s: %v", i, c.draft.Body, err)
		}
	}
	for given, written := range map[string]string{
		`null`: `Z"}`, `{}`: `Z"}`,
		`{ "status": true, "reason": null }`:                          `"body":{"status":true,"reason":null}}`,
		`{"actionEnvelopeHash":"0x` + strings.Repeat("C4", 32) + `"}`: `c4c4"}}`,
	} {
		if text := check.Must(body(given).Write(time.Now(), known())).Reveal(); !strings.HasSuffix(text, written) {
			t.Errorf("%s is written as %s", given, text)
		}
	}
}

func TestViewWithholdsOnlyWhatIsSecretLike(t *testing.T) {
	const withheld = `"` + Withheld + `"`
	hash := `"0x` + strings.Repeat("c4", 32) + `"`
	bodies := map[string]string{
		`{"price":"0.03","n":9007199254740993}`:                    `{"n":9007199254740993,"price":"0.03"}`,
		`{"actionEnvelopeHash":` + hash + `}`:                      `{"actionEnvelopeHash":` + hash + `}`,
		`{"actionEnvelopeHash":"0x` + digits + `"}`:                `{"actionEnvelopeHash":` + withheld + `}`,
		`{"a":[{"private_key":1}],"side":"buy"}`:                   `{"a":[{` + withheld + `:` + withheld + `}],"side":"buy"}`,
		`{` + hash + `:1}`:                                         `{` + withheld + `:` + withheld + `}`,
		`{"w":["` + strings.ReplaceAll(phrase, " ", `","`) + `"]}`: `{"w":` + withheld + `}`,
		`{"note":"\u0061` + digits[1:] + `"}`:                      `{"note":` + withheld + `}`,
	}
	for _, text := range secretLike() {
		bodies[fmt.Sprintf(`{"note":%q,"side":"buy"}`, text)] = `{"note":` + withheld + `,"side":"buy"}`
		if got := string(Read(text).View(known())); got != withheld {
			t.Errorf("plain text shows as %s", got)
		}
	}
	for body, shown := range bodies {
		want := `{"protocol":"cw.otc/1","trust":"untrusted","mayDraft":true,"mayExecute":false,"message":` + head + `,"body":` + shown + `}}`
		if got := string(Read(head + `,"body":` + body + `}`).View(known())); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for text, want := range map[string]string{"hi\xff\x1b": `"hi` + "\uFFFD" + `\u001b"`, `{"password":"hunter2"}`: withheld, `[1]`: `"[1]"`} {
		if got := string(Read(text).View(nil)); got != want {
			t.Errorf("%q shows as %s", text, got)
		}
	}
	if view := string(Read(head + `,"operationHash":"0x` + digits + `"}`).View(known())); strings.Contains(view, digits) {
		t.Errorf("a known secret shows in %s", view)
	}
}

// trips reports whether the last check on tool results would withhold a page that holds value.
func trips(value any) bool {
	switch value := value.(type) {
	case string:
		return leak.InText(value)
	case []any:
		return slices.ContainsFunc(value, trips)
	case map[string]any:
		for key, member := range value {
			if leak.IsCredentialName(key) && member != true || trips(key) || trips(member) {
				return true
			}
		}
	}
	return false
}

// No message shows a known secret or blocks the page that lists it.
func FuzzRead(f *testing.F) {
	for _, v := range load(f).Incoming {
		f.Add(v.Plaintext)
	}
	f.Add(head + `,"body":{"seed":"x","a":` + strings.Repeat("[", 40) + `"` + digits + `"` + strings.Repeat("]", 40) + `}}`)
	f.Fuzz(func(t *testing.T, text string) {
		view := Read(text).View(known())
		if value, ok := decodeValue(view); !ok || trips(value) || strings.Contains(strings.ToLower(string(view)), digits) {
			t.Errorf("shown as %s", view)
		}
	})
}

// Whatever we send, a peer reads as an envelope with nothing withheld.
func FuzzWrite(f *testing.F) {
	f.Add("deal-7:1", `{"side":"buy","note":"a<b & \"ç\"","status":null}`)
	f.Fuzz(func(t *testing.T, id, body string) {
		out, err := Draft{Kind: Proposal, MessageID: id, Body: json.RawMessage(body)}.Write(time.Now(), known())
		if err != nil || strings.Contains(out.Preview, Withheld) {
			return
		}
		if received := Read(out.Reveal()); !received.IsEnvelope() || strings.Contains(string(received.View(known())), Withheld) {
			t.Errorf("%s reads as %s", out, received.View(known()))
		}
	})
}
