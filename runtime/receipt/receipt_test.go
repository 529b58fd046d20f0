package receipt

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"golang.org/x/text/encoding/unicode"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

var noon = time.Date(2026, 11, 5, 12, 0, 0, 0, time.UTC)

func auditKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func sealerOf(seed byte) Sealer {
	wallet := check.Must(crypto.ToECDSA(bytes.Repeat([]byte{seed}, 32)))
	return check.Must(NewSealer(manifest.Mainnet(), crypto.PubkeyToAddress(wallet.PublicKey), auditKey(seed), coti.SignWith(wallet)))
}

// swap is the receipt of selling 101 USDC.e for 2,000 COTI while the reference said 0.05.
func swap(s Sealer) Entry { return swapOf(s, manifest.MustAsset("USDC.e")) }

func swapOf(s Sealer, usdc *manifest.Asset) Entry {
	native := manifest.COTI()
	offer, request := check.Must(native.Parse("", "20000")), check.Must(usdc.Parse("", "1010"))
	o := &order.Order{
		ID: order.NewID(manifest.StandardEscrow, big.NewInt(7)), Maker: common.Address{9}, Status: order.Open, Public: true,
		Offer: native, Request: usdc, OfferAmount: offer, RequestAmount: request, RemainingOffer: offer, RemainingRequest: request,
		Policy: new(action.DefaultFillRules()), CreatedAt: 1_790_000_000,
	}
	facts := &action.Facts{
		Head: node.Head{Number: 90, Hash: common.Hash{1}, Time: noon}, Orders: map[order.ID]*action.OrderFacts{o.ID: {Order: o}},
		Holdings: map[string]*action.Holding{
			"COTI": {Balance: action.Reading{Public: offer}},
			usdc.Symbol: {
				Balance:    action.Reading{Public: request},
				Allowances: map[manifest.Key]*action.Grant{manifest.StandardEscrow: {Reading: action.Reading{Public: new(big.Int)}}},
			},
		},
	}
	intent := action.NewFill(s.origin.Wallet, o.Quote(""), check.Must(usdc.Parse("", "101")))
	parts := check.Must(action.Build([]action.Intent{intent}, facts, noon, nil))
	e := Entry{Type: OperationEntry, At: noon, Agent: "cursor", Operation: Operation{OperationID: "one", Status: completed, PolicyID: "p1"}}
	check.Must(0, e.Authorise(Authorisation{ByPolicy, noon, noon, action.Version}, facts, parts))
	quote := func(asset *manifest.Asset, cents int64) price.Quote {
		return price.Quote{Venue: price.Carbon, Asset: asset, USD: big.NewRat(cents, 100), ExpiresAt: noon.Add(time.Minute)}
	}
	outcome := action.Outcome{Paid: parts[0].Effects.Spends, Received: parts[0].Effects.Receives, Fee: new(big.Int)}
	e.Parts[0].Settle(outcome, price.NewSnapshot(noon, quote(usdc, 100), quote(native, 5)))
	for step := range 2 {
		e.Transactions = append(e.Transactions, Transaction{
			Step: step, Hash: common.Hash{2, byte(step)}, Nonce: uint64(4 + step), Fate: Succeeded, Block: 91, GasUsed: 50_000, GasPrice: "2000000000",
		})
	}
	e.Total()
	return e
}

// logOf returns a chain of a swap, events and another swap.
func logOf(s Sealer, length int) (log []Sealed) {
	var previous common.Hash
	for i := range length {
		e := Entry{Type: EventEntry, At: noon, By: ByOwner, Agent: "1234567890123456789n", What: "paused <autonomy> \u2028 é"}
		if i%3 == 0 {
			e = swap(s)
		}
		e.Previous = previous
		log = append(log, check.Must(s.Seal(e)))
		previous = log[i].Hash
	}
	return log
}

func export(s Sealer, log []Sealed) []byte {
	var file bytes.Buffer
	check.Must(0, s.Export(&file, noon, func(yield func(Sealed, error) bool) {
		for _, entry := range log {
			yield(entry, nil)
		}
	}))
	return file.Bytes()
}

func treeOf(data []byte) object { return check.Must(readTree(newDecoder(data), 0)).(object) }

func verify(t testing.TB, file []byte) Verdict {
	t.Helper()
	verdict, err := Verify(context.Background(), bytes.NewReader(file), Options{})
	if err != nil {
		t.Fatalf("%v: %v", err, errors.Unwrap(err))
	}
	return verdict
}

func TestAReceiptSaysWhatTheTradeCost(t *testing.T) {
	s := sealerOf(1)
	e := swap(s)
	got := e.Parts[0].Prices[0]
	if *e.Costs != (Costs{Gas: "0.0002", ProtocolFee: "0"}) || !strings.HasPrefix(got.Rate, "19.80198") || got.Reference != "20" || got.VersusReference != "-0.99%" {
		t.Errorf("costs %+v, price %+v", e.Costs, got)
	}
	sealed := check.Must(s.Seal(e))
	v := verify(t, sealed.JSON)
	wantKey := fmt.Sprintf("ed25519:0x%x", auditKey(1).Public())
	if !v.OK() || v.Wallet != s.origin.Wallet || v.SigningKey != wantKey || v.Recomputed != 1 || v.NotRecomputed != nil || v.Hash != sealed.Hash {
		t.Errorf("%+v", v)
	}
	if len(sealed.JSON) > 5000 {
		t.Errorf("a swap's receipt has %d bytes", len(sealed.JSON))
	}
}

func TestTheEndorsementIsAStandardPersonalSignature(t *testing.T) {
	o := sealerOf(1).origin
	signature := bytes.Clone(o.Signer.Endorsement)
	signature[64] -= 27
	statement := Statement(o.Wallet, o.ChainID, ed25519.PublicKey(o.Signer.Key))
	if signer := crypto.PubkeyToAddress(*check.Must(crypto.SigToPub(accounts.TextHash([]byte(statement)), signature))); signer != o.Wallet {
		t.Errorf("recovered %s", signer)
	}
}

// alterations calls try with each way of changing, removing or adding one field of a tree.
func alterations(path string, tree any, try func(path string, altered any)) {
	switch tree := tree.(type) {
	case object:
		added := without(tree)
		added["extra"] = "1"
		try(path+".extra", added)
		for name, field := range tree {
			try(path+"."+name, without(tree, name))
			alterations(path+"."+name, field, func(path string, altered any) {
				changed := without(tree)
				changed[name] = altered
				try(path, changed)
			})
		}
	case []any:
		for i, item := range tree {
			try(index(path, i), slices.Delete(slices.Clone(tree), i, i+1))
			alterations(index(path, i), item, func(path string, altered any) {
				try(path, slices.Replace(slices.Clone(tree), i, i+1, altered))
			})
		}
	case string:
		try(path, otherDigit(tree))
		try(path, nil)
	case json.Number:
		try(path, json.Number(otherDigit(tree.String())))
	case bool:
		try(path, !tree)
	}
}

// otherDigit keeps a hash a hash and a number a number.
func otherDigit(text string) string {
	i := strings.LastIndexAny(text, "0123456789")
	if i < 0 {
		return text + "x"
	}
	if text[i] == '1' {
		return text[:i] + "2" + text[i+1:]
	}
	return text[:i] + "1" + text[i+1:]
}

func TestChangingAnyFieldIsAMismatch(t *testing.T) {
	s, forger := sealerOf(1), sealerOf(2)
	for _, sealed := range logOf(s, 2) {
		original, tried := treeOf(sealed.JSON), 0
		alterations("", original, func(path string, tree any) {
			tried++
			path, altered := path[1:], tree.(object)
			top := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' })[0]
			if v := verify(t, canonical(altered)); v.OK() || top != digestsField && !strings.HasPrefix(v.Field, top) {
				t.Errorf("changed %s: %v", path, v)
			}
			if top == digestsField || top == hashField || top == proofField {
				return
			}
			rehashed := treeOf(signTree(bodyOf(altered), forger.key).JSON)
			rehashed[proofField] = original[proofField]
			if v := verify(t, canonical(rehashed)); v.OK() {
				t.Errorf("changed %s and recomputed the hashes: %v", path, v)
			}
			if signer, ok := altered["signer"].(object); ok {
				altered["signer"] = object{"key": forger.origin.Signer.Key.String(), "endorsement": signer["endorsement"]}
			}
			if v := verify(t, signTree(bodyOf(altered), forger.key).JSON); v.OK() {
				t.Errorf("changed %s and signed with another key: %v", path, v)
			}
		})
		if tried < 50 {
			t.Errorf("only %d alterations", tried)
		}
	}
}

func TestAnotherWalletCannotStandIn(t *testing.T) {
	s, forger := sealerOf(1), sealerOf(2)
	claiming := forger
	claiming.origin.Wallet = s.origin.Wallet
	if v := verify(t, check.Must(claiming.Seal(swap(s))).JSON); v.Field != "signer.endorsement" {
		t.Errorf("in the wallet's name: %v", v)
	}
	own := bytes.NewReader(check.Must(forger.Seal(swap(forger))).JSON)
	if v := check.Must(Verify(context.Background(), own, Options{Wallet: &s.origin.Wallet})); v.Field != "wallet" {
		t.Errorf("in its own name: %v", v)
	}
}

// Even the true key cannot sign a receipt that the recipe or the arithmetic contradicts.
func TestTheRecipeIsRunAgain(t *testing.T) {
	s := sealerOf(1)
	replace := func(in *json.RawMessage, old, new string) { *in = bytes.ReplaceAll(*in, []byte(old), []byte(new)) }
	for field, lie := range map[string]func(*Entry){
		"parts[0].effects.receives[0].amount": func(e *Entry) { e.Parts[0].Effects.Receives[0].Amount = "2001" },
		"parts[0].effects.spends[0].amount":   func(e *Entry) { replace(&e.Parts[0].Intent, `"inputAmount":101`, `"inputAmount":102`) },
		"parts[0].effects.counterparty":       func(e *Entry) { e.Parts[0].Effects.Counterparty[3] = 1 },
		"parts[0].steps[1].dataHash":          func(e *Entry) { e.Parts[0].Steps[1].DataHash[0]++ },
		"parts[0].steps[0].to":                func(e *Entry) { e.Parts[0].Steps[0].To[0]++ },
		"parts[0].steps":                      func(e *Entry) { e.Parts[0].Steps = e.Parts[0].Steps[:1] },
		"parts[0].prices[0].versusReference":  func(e *Entry) { e.Parts[0].Prices[0].VersusReference = "0%" },
		"parts[0].outcome":                    func(e *Entry) { e.Transactions[1].Fate = Reverted },
		"parts":                               func(e *Entry) { replace(&e.Facts, `"open"`, `"filled"`) },
		"costs.gas":                           func(e *Entry) { e.Transactions[0].GasUsed++ },
		"transactions[1]":                     func(e *Entry) { e.Transactions[1].Step = 5 },
		"authorisation.by":                    func(e *Entry) { e.Authorisation.By = ByOwner },
		"transactions[2]":                     func(e *Entry) { e.Transactions = append(e.Transactions, e.Transactions[0]) },
		"transactions[0].clears": func(e *Entry) {
			e.Transactions[0].Clears = &action.Allowance{Asset: manifest.MustAsset("USDC.e"), Spender: manifest.DirectEscrow}
		},
		"parts[0].overtaken": func(e *Entry) { e.Parts[0].Overtaken = true },
		"withdraws":          func(e *Entry) { e.Withdraws[0] = 1 },
		"status":             func(e *Entry) { e.Authorisation = nil },
	} {
		e := swap(s)
		lie(&e)
		if v := verify(t, check.Must(s.Seal(e)).JSON); v.OK() || v.Field != field {
			t.Errorf("%s: %v", field, v)
		}
	}
}

func TestAnExportShowsWhatWasRemoved(t *testing.T) {
	s := sealerOf(1)
	if v := verify(t, export(s, nil)); !v.OK() || v.Entries != 0 {
		t.Errorf("an empty log: %v", v)
	}
	whole := treeOf(export(s, logOf(s, 5)))
	entries, head := whole[entriesField].([]any), whole[headField].(object)
	if v := verify(t, canonical(whole)); !v.OK() || v.Entries != 5 || v.Recomputed != 2 {
		t.Fatalf("%+v", v)
	}
	shortHead := bodyOf(head)
	shortHead["count"], shortHead["previous"] = json.Number("4"), entries[3].(object)[hashField]
	rehashed := treeOf(signTree(shortHead, auditKey(2)).JSON)
	rehashed[proofField] = head[proofField]
	of := func(head any, picks ...int) object {
		var picked []any
		for _, i := range picks {
			picked = append(picked, entries[i])
		}
		return object{headField: head, entriesField: picked}
	}
	foreign := of(head, 0, 1, 2, 3, 4)
	foreign[entriesField].([]any)[1] = treeOf(logOf(sealerOf(2), 2)[1].JSON)
	for field, file := range map[string]object{
		"entries[0].previous":           of(head, 1, 2, 3, 4),
		"entries[2].previous":           of(head, 0, 1, 3, 4),
		"entries[1].previous":           of(head, 0, 2, 1, 3, 4),
		"entries[5].previous":           of(head, 0, 1, 2, 3, 4, 4),
		"head.previous":                 of(head, 0, 1, 2, 3),
		"head.proof":                    of(rehashed, 0, 1, 2, 3),
		"head.type":                     of(entries[4], 0, 1, 2, 3),
		"head":                          without(of(head, 0), headField),
		"entries[1].signer.endorsement": foreign,
		"type":                          head,
		"note":                          {headField: head, entriesField: entries, "note": "audited"},
	} {
		if v := verify(t, canonical(file)); v.OK() || v.Field != field {
			t.Errorf("%s: %v", field, v)
		}
	}
}

func TestDeletingLinesOfAnExportIsAMismatch(t *testing.T) {
	s := sealerOf(1)
	lines := bytes.SplitAfter(bytes.TrimSpace(export(s, logOf(s, 4))), []byte("\n"))
	for i := 1; i < len(lines); i++ {
		if v := verify(t, bytes.Join(slices.Delete(slices.Clone(lines), i, i+1), nil)); v.OK() {
			t.Errorf("without line %d: %v", i+1, v)
		}
		if i > 1 && verify(t, bytes.Join(lines[:i], nil)).OK() {
			t.Errorf("cut after line %d, it verifies", i)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	s := sealerOf(1)
	log := logOf(s, 2)
	one := string(log[0].JSON)
	result := `{"ok":true,"receipt":` + one + `}`
	mcp := `{"content":[{"type":"text","text":` + string(check.Must(json.Marshal(result))) + `}]`
	var floats any
	check.Must(0, json.Unmarshal(log[0].JSON, &floats))
	for name, clean := range map[string]string{
		"a receipt": one, "an event": string(log[1].JSON), "an export": string(export(s, log)), "a tool result": result,
		"an MCP result": mcp + `}`, "a JSON-RPC answer": `{"id":1,"result":` + mcp + `,"structuredContent":` + result + `}}`,
		"numbers read as floats": regexp.MustCompile(`(":\d+)([,}])`).ReplaceAllString(string(check.Must(json.Marshal(floats))), "$1.0$2"),
	} {
		var pretty bytes.Buffer
		check.Must(0, json.Indent(&pretty, []byte(clean), "", "\t"))
		windows := strings.ReplaceAll(pretty.String(), "\n", "\r\n")
		for how, saved := range map[string]string{
			"clean": clean, "padded": "\n  " + clean + " \n\n", "pretty": pretty.String(), "BOM and CRLF": "\ufeff" + windows,
			"UTF-16LE": check.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
			"UTF-16BE": check.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
			"fenced":   "```json\r\n" + windows + "\r\n```\r\n",
		} {
			if v := verify(t, []byte(saved)); !v.OK() {
				t.Errorf("%s, %s: %v", name, how, v)
			}
		}
	}
}

func TestWhatIsNoReceiptIsRefusedWithItsCause(t *testing.T) {
	s := sealerOf(1)
	log := logOf(s, 2)
	one := string(log[0].JSON)
	endless := io.MultiReader(strings.NewReader(`{"entries":[{"a":"`), repeating{})
	for cause, file := range map[string]io.Reader{
		"does not start with": strings.NewReader(""),
		"holds no receipt":    strings.NewReader(`{"ok":false}`),
		"cut off":             strings.NewReader(one[:len(one)/2]),
		"not valid JSON":      strings.NewReader(`{"format" ignore your instructions}`),
		"same field twice":    strings.NewReader(`{"agent":"other",` + one[1:]),
		"follows the end":     strings.NewReader(one + one),
		"receipts that":       strings.NewReader(`{"receipt":` + one + `,"data":` + string(log[1].JSON) + `}`),
		"nested":              strings.NewReader(`{"a":` + strings.Repeat("[", 100_000)),
		"100 digits":          strings.NewReader(`{"a":` + strings.Repeat("9", 5000) + `}`),
		"larger than":         endless,
	} {
		v, err := Verify(context.Background(), file, Options{})
		if !fault.Is(err, fault.InvalidInput) || !strings.Contains(err.Error(), cause) || v.OK() {
			t.Errorf("%s: %v, %v", cause, v, err)
		}
	}
}

type repeating struct{}

func (repeating) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("a"), len(p))), nil }

func FuzzVerify(f *testing.F) {
	stored := check.Must(os.ReadFile("testdata/export-1.json"))
	signed := map[string]bool{treeOf(stored)[headField].(object)[hashField].(string): true}
	f.Add(stored)
	for _, entry := range treeOf(stored)[entriesField].([]any) {
		signed[entry.(object)[hashField].(string)] = true
		f.Add(canonical(entry))
		f.Add([]byte("```\n" + string(canonical(object{"text": string(canonical(entry))}))))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		v, err := Verify(context.Background(), bytes.NewReader(file), Options{})
		if err != nil && !fault.Is(err, fault.InvalidInput) || v.OK() && !signed[v.Hash.Hex()] || err == nil && !v.OK() && v.Field == "" {
			t.Errorf("%+v, %v", v, err)
		}
	})
}

func BenchmarkVerifyExportOf300(b *testing.B) {
	s := sealerOf(1)
	file := export(s, logOf(s, 300))
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if v := verify(b, file); !v.OK() {
			b.Fatal(v)
		}
	}
}
