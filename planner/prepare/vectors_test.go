package prepare_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/planner"
	"chainwhisper/planner/network"
	"chainwhisper/planner/prepare"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/runtime/tool"
)

type vectorFile struct {
	Clock     time.Time
	ChainID   uint64
	Contracts map[string]common.Address
	Defaults  json.RawMessage
	Cases     []vector
}

type vector struct {
	ID, Note, Tool string
	Arguments      map[string]any
	Chain          json.RawMessage
	Expect         struct {
		Status, Code, OrderType            string
		ProtocolFee, TotalValue, BridgeFee string
		Missing, Fields                    []string
		Steps                              []vectorStep
		Selected                           *struct{ Escrow, ID, Side, SellAmount, BuyAmount string }
	}
}

type vectorStep struct {
	To                       common.Address
	Value, GasCap, Signature string
	Args                     []any
	Calldata                 hexutil.Bytes
}

func loadVectors(t *testing.T) *vectorFile {
	path := os.Getenv("PLAN_VECTORS")
	if path == "" {
		return vectors.Load[*vectorFile](t, vectors.Plans)
	}
	// go test runs in the package's folder, but the command is typed at the repository's root.
	if _, err := os.Stat(path); err != nil && !filepath.IsAbs(path) {
		path = filepath.Join("..", "..", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var file vectorFile
	if err := json.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	return &file
}

// trial is one call of a tool on a scripted chain.
type trial struct {
	vector
	*script
	t       *testing.T
	network *network.Network
}

func newTrial(t *testing.T, file *vectorFile, v vector) *trial {
	s := &script{file: file}
	if err := json.Unmarshal(file.Defaults, &s.chainState); err != nil {
		t.Fatal(err)
	}
	if bytes := v.Chain; bytes != nil {
		if strings.Contains(string(bytes), `"usdPrices"`) {
			s.USDPrices = nil
		}
		if err := json.Unmarshal(bytes, &s.chainState); err != nil {
			t.Fatal(err)
		}
	}
	v.Arguments = clone(v.Arguments)
	c := &trial{vector: v, script: s, t: t}
	s.account = coti.Account{Address: common.HexToAddress(c.text("wallet")), Key: privacyKey, Sign: coti.SignWith(walletKey)}
	s.sealTerms(c.text("inputAmount"))
	return c
}

func clone[T any](value T) (copied T) {
	if err := json.Unmarshal(check.Must(json.Marshal(value)), &copied); err != nil {
		panic(err)
	}
	return copied
}

// text returns a string argument, or a change of that name, or "".
func (c *trial) text(name string) string {
	text, _ := c.holder(name)[name].(string)
	return text
}

// holder returns the object in which an argument of this name belongs.
func (c *trial) holder(name string) map[string]any {
	if changes, ok := c.Arguments["changes"].(map[string]any); ok && c.Arguments[name] == nil {
		return changes
	}
	return c.Arguments
}

// answer is a tool's result.
type answer struct {
	OK    bool
	Error struct {
		Code, Message string
		Details       []struct{ Field string }
	}
	Data struct {
		prepare.Result
		Selection struct{ Order, SellAmount, BuyAmount, RecurringSide string }
	}
	raw string
}

func (a answer) status() string { return cmp.Or(string(a.Data.Status), "error") }

func (a answer) field() string {
	if len(a.Error.Details) == 0 {
		return ""
	}
	return a.Error.Details[0].Field
}

func call(t *testing.T, v *network.Network, name string, arguments any) answer {
	t.Helper()
	tools := planner.Tools(v, time.Time{})
	result := tools[slices.IndexFunc(tools, func(x tool.Tool) bool { return x.Name == name })].Call(t.Context(), check.Must(json.Marshal(arguments)))
	a := answer{raw: string(result.Body)}
	if err := json.Unmarshal(result.Body, &a); err != nil || a.OK == result.IsError {
		t.Fatalf("%v: %s", err, a.raw)
	}
	return a
}

func (c *trial) call() answer {
	if c.network == nil {
		url, m := c.serve(c.t)
		home := c.t.TempDir() + "/state"
		c.network = check.Must(network.New(config.Network{Config: config.At(home), Directory: home, Manifest: m, RPCURL: url, CarbonURL: url + "/carbon"}, c.now))
	}
	return call(c.t, c.network, c.Tool, c.Arguments)
}

// TestPlanVectors runs the plans that were recorded from the TypeScript package that this
// product replaces. Where we differ on purpose, a rule in departures_test.go gives our answer.
func TestPlanVectors(t *testing.T) {
	file := loadVectors(t)
	if len(file.Cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, v := range file.Cases {
		t.Run(v.ID, func(t *testing.T) {
			c, plain := newTrial(t, file, v), newTrial(t, file, v)
			got := c.call()
			if len(got.raw) >= 2000 {
				t.Errorf("the result has %d bytes", len(got.raw))
			}
			if refusal := c.refusal(); refusal != nil {
				if got.OK || got.Error.Code != refusal.code || !strings.HasPrefix(got.field(), refusal.field) {
					t.Fatalf("want %+v, got %s", *refusal, got.raw)
				}
			} else if plain.simplify() {
				c.requireSame(got, plain)
			} else {
				c.requireRecorded(got)
			}
		})
	}
}

// requireSame compares a form that the TypeScript package lacks with the plain form of the same request.
func (c *trial) requireSame(got answer, plain *trial) {
	want := plain.call()
	if got.status() != want.status() || got.Error.Code != want.Error.Code || got.Error.Code == "invalid_input" {
		c.t.Fatalf("got %s\nbut the plain form gives %s", got.raw, want.raw)
	}
	if got.status() == "ready" {
		c.requireEqual("steps", c.render(c.sign(got)), plain.render(plain.sign(want)))
	}
}

func (c *trial) requireEqual(what string, got, want any) {
	c.t.Helper()
	if g, w := string(check.Must(json.Marshal(got))), string(check.Must(json.Marshal(want))); g != w {
		c.t.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func (c *trial) requireRecorded(got answer) {
	want := c.Expect
	if got.status() != want.Status {
		c.t.Fatalf("want %s, got %s", want.Status, got.raw)
	}
	switch want.Status {
	case "ready":
		c.requirePlan(got)
	case "needs_input":
		var missing []string
		for _, m := range got.Data.Missing {
			missing = append(missing, m.Field)
		}
		c.requireEqual("missing", missing, want.Missing)
	case "unsupported":
		if got.Data.Envelope != nil || got.Data.Reason == "" || want.Code != "" && got.Data.Reason != want.Code {
			c.t.Errorf("want reason %q and no plan, got %s", want.Code, got.raw)
		}
	default:
		// Our `order` is one text, and our paths have no `input.` in front.
		named := slices.ContainsFunc(want.Fields, func(field string) bool {
			field = strings.TrimPrefix(field, "input.")
			return field == got.field() || got.field() == "order" && strings.HasPrefix(field, "order.")
		})
		if got.Error.Code != want.Code || len(want.Fields) > 0 && !named {
			c.t.Errorf("want %s at %v, got %s", want.Code, want.Fields, got.raw)
		}
	}
}

func (c *trial) requirePlan(got answer) {
	want, part := c.Expect, c.sign(got)
	waits := len(part.Steps) > 1 || strings.Contains(fmt.Sprint(want.Steps), "$")
	if slices.Contains(got.Data.Warnings, prepare.NotSimulated) != waits {
		c.t.Errorf("the call waits for the signer: %v, but the warnings are %q", waits, got.Data.Warnings)
	}
	if strings.HasPrefix(c.Note, "SUSPECT") && (!c.WritesRevert || !waits) {
		c.t.Fatal("a defect of the TypeScript package is reproduced")
	}
	c.requireEqual("steps", c.render(part), c.ourSteps(part))
	total := new(big.Int)
	for _, step := range part.Steps {
		total.Add(total, step.Value)
	}
	c.requireEqual("total value", total.String(), want.TotalValue)
	c.requireEqual("order type", part.Effects.OrderType, want.OrderType)
	c.requireEqual("echoed order type", string(cmp.Or(got.Data.Intent.OrderType, &order.Description{}).ID), want.OrderType)
	// The Portal's fee is authorised with up to a twentieth of headroom.
	least := number(cmp.Or(want.BridgeFee, want.ProtocolFee))
	most := new(big.Int).Add(least, amount.MulDivCeil(number(want.BridgeFee), common.Big1, big.NewInt(20)))
	if fee := part.Effects.Fee; fee.Cmp(least) < 0 || fee.Cmp(most) > 0 {
		c.t.Errorf("the fee is %s, want %s to %s", fee, least, most)
	}
	if s := want.Selected; s != nil {
		handle := scriptedOrder{Escrow: s.Escrow, ID: s.ID}.handle()
		c.requireEqual("selection", got.Data.Selection, struct{ Order, SellAmount, BuyAmount, RecurringSide string }{handle, s.SellAmount, s.BuyAmount, s.Side})
		return
	}
	c.requests.Store(0)
	if c.call(); c.requests.Load() > 3 && (part.Intent.Kind != action.Fill || part.Order.Direct == nil) {
		c.t.Errorf("a warm prepare took %d requests", c.requests.Load())
	}
}

// ownerAmount is what the owner types under a vector's name for it.
func ownerAmount(name string, asset *manifest.Asset) *big.Int {
	return check.Must(asset.Parse(name, map[string]string{
		"offer": "1234.567891", "request": "765.4321", "payment": "43.21", "baseInventory": "555.5", "quoteInventory": "66.06",
		"addBase": "7.25", "addQuote": "8.5", "removeBase": "0", "removeQuote": "0",
	}[name]))
}

var ownerNames = map[string]string{
	action.OfferAmount: "offer", action.RequestAmount: "request", action.InputAmount: "payment",
	action.BaseInventory: "baseInventory", action.QuoteInventory: "quoteInventory",
	action.AddBase: "addBase", action.AddQuote: "addQuote", action.RemoveBase: "removeBase", action.RemoveQuote: "removeQuote",
}

// sign does what the signer does with a plan, up to the signature.
func (c *trial) sign(got answer) action.Part {
	t := c.t
	intents := check.Must(check.Must(c.network.Plans()).Open(got.Data.Envelope.OperationID)).Payload
	facts := clone(check.Must(action.Gather(t.Context(), c.network.Client, intents, nil)))
	private := &action.Private{Account: c.account, Amounts: map[string]*big.Int{}}
	for _, prompt := range intents[0].Prompts() {
		private.Amounts[prompt.Name] = ownerAmount(ownerNames[prompt.Name], prompt.Asset)
	}
	if seen := intents[0].Order; seen != nil && seen.Access() == order.Unlisted {
		private.Secrets = map[order.ID]secret.Secret{seen.ID: orderSecret}
	}
	parts, err := action.Build(intents, facts, c.now(), private)
	if err != nil || len(parts) != 1 {
		t.Fatalf("the signer made %d parts: %v", len(parts), err)
	}
	part := clone(parts[0])
	for i, step := range part.Steps {
		if err := action.Gate([]action.Part{part}, action.Position{Step: i}, step.To, step.Value, step.Data, privacyKey); err != nil {
			t.Errorf("step %d: %v", i, err)
		}
	}
	c.requireReceipt(part, facts, got.raw)
	return part
}

// requireReceipt checks that the redacted intent gives the same public effects and calldata,
// and that neither it nor the tool's result holds a confidential amount.
func (c *trial) requireReceipt(part action.Part, facts *action.Facts, result string) {
	redacted := clone(part.Intent.Redacted())
	previews, err := action.Build([]action.Intent{redacted}, facts, c.now(), nil)
	if err != nil {
		c.t.Fatalf("the redacted intent: %v", err)
	}
	for i, step := range previews[0].Steps {
		if len(step.Data) > 0 && !slices.ContainsFunc(part.Steps, func(s action.Step) bool { return slices.Equal(s.Data, step.Data) }) {
			c.t.Errorf("the preview's step %d is not signed", i)
		}
	}
	public := clone(part.Effects)
	hide := func(leg *action.Leg) {
		if leg.Confidential && leg.Amount != nil && leg.Amount.Sign() > 0 && !strings.Contains(string(c.Chain), leg.Amount.String()) {
			spelled := regexp.MustCompile(`[":](` + leg.Amount.String() + `|` + regexp.QuoteMeta(leg.Asset.Format(leg.Amount)) + `)[",}]`)
			if spelled.MatchString(result + string(check.Must(json.Marshal(redacted)))) {
				c.t.Errorf("a confidential amount of %s is given away", leg.Asset)
			}
		}
		if leg.Confidential {
			leg.Amount = nil
		}
	}
	for _, e := range []*action.Effects{&public, &previews[0].Effects} {
		for _, legs := range [][]action.Leg{e.Spends, e.Receives, e.Returns} {
			for i := range legs {
				hide(&legs[i])
			}
		}
		for i := range e.Trades {
			hide(&e.Trades[i].Sell)
			hide(&e.Trades[i].Buy)
			hide(&e.Trades[i].Exposure)
		}
	}
	c.requireEqual("the redacted intent's effects", previews[0].Effects, public)
}
