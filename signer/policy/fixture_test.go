package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
	"chainwhisper/runtime/price"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/store"
)

var (
	start    = time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC)
	wallet   = common.HexToAddress("0x1111111111111111111111111111111111111111")
	friend   = common.HexToAddress("0x2222222222222222222222222222222222222222")
	stranger = common.HexToAddress("0x3333333333333333333333333333333333333333")
)

const (
	agent    = "desk"
	standard = `{"preset":"standard","pairs":["COTI/USDC.e"],"duration":"8h"}`
	full     = `{"mode":"full","duration":"8h"}`
)

// long is a proposal in the long format: 100 USDC.e an action and 250 in all, and
// COTI traded between 0.04 and 0.0625.
func long() string {
	return fmt.Sprintf(`{"version":"cw.autonomy-policy/1","mode":"bounded","wallet":%q,"chainId":%d,"manifestHash":%q,
"startsAt":"2027-01-02T15:00:00.000Z","expiresAt":"2027-01-04T15:00:00.000Z","agentVisiblePrivateAmounts":false,
"scope":{"allowedActions":["create_trade","create_recurring","fill","counter","edit","order_update","privacy_bridge"],
 "allowedAssets":["native","USDC.e","p.COTI"],
 "allowedPairs":[{"sellAsset":"native:coti","buyAsset":"0xf1feebc4376c68b7003450ae66343ae59ab37d3c"},{"sellAsset":"USDC.e","buyAsset":"COTI"}],
 "allowedOrderTypes":["one-off.standard-public","one-off.direct","recurring.public"],"allowedCounterparties":[%q],
 "allowedBridgeRoutes":[{"pair":"coti","direction":"public-to-private"}],"messaging":{"enabled":false,"counterparties":[]}},
"limits":{"perActionSpend":[{"asset":"COTI","amount":"2000000000000000000000"},{"asset":"USDC.e","amount":"100000000"},{"asset":"p.COTI","amount":"0"}],
 "cumulativeSpend":[{"asset":"COTI","amount":"9000000000000000000000"},{"asset":"USDC.e","amount":"250000000"},{"asset":"p.COTI","amount":"0"}],
 "maximumNativeValuePerAction":"1500000000000000000000","maximumNativeValueCumulative":"2500000000000000000000",
 "maximumNetworkFeePerAction":"1000000000000000000","maximumNetworkFeeCumulative":"2000000000000000000","maximumActions":20,"maximumMessages":0,
 "priceBands":[{"sellAsset":"COTI","buyAsset":"USDC.e","minimumBuyPerSellNumerator":"4","minimumBuyPerSellDenominator":"100000000000000","maximumBuyPerSellNumerator":"625","maximumBuyPerSellDenominator":"10000000000000000"},
 {"sellAsset":"USDC.e","buyAsset":"COTI","minimumBuyPerSellNumerator":"16000000000000","minimumBuyPerSellDenominator":"1","maximumBuyPerSellNumerator":"25000000000000","maximumBuyPerSellDenominator":"1"}]}}`,
		wallet.Hex(), manifest.Sandbox().ChainID, manifest.Sandbox().Hash().Hex(), friend.Hex())
}

// world is a store, a clock and a market.
type world struct {
	testing.TB
	path   string
	store  *store.Store
	now    time.Time
	usd    map[string]string
	serial int64
}

func newWorld(t testing.TB) *world {
	w := &world{TB: t, path: filepath.Join(t.TempDir(), "store"), now: start, usd: map[string]string{"COTI": "0.05", "USDC.e": "1", "WISP": "0.02"}}
	w.open()
	t.Cleanup(func() { w.must(w.store.Close()) })
	return w
}

func (w *world) open() {
	var err error
	w.store, err = store.Open(w.path, [32]byte{1})
	w.must(err)
}

func (w *world) restart() {
	w.must(w.store.Close())
	w.open()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// expect checks an error's code; "" expects none.
func (w *world) expect(err error, code fault.Code) {
	w.Helper()
	if got := codeOf(err); got != code {
		w.Fatalf("got %q (%v), want %q", got, err, code)
	}
}

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func (w *world) prices() *price.Snapshot {
	var quotes []price.Quote
	for symbol, text := range w.usd {
		usd, _ := new(big.Rat).SetString(text)
		quotes = append(quotes, price.Quote{Venue: price.Carbon, Asset: manifest.MustAsset(symbol), USD: usd, ObservedAt: w.now, ExpiresAt: w.now.Add(time.Minute)})
	}
	return price.NewSnapshot(w.now, quotes...)
}

func (w *world) context() Context {
	c := Context{Agent: agent, Wallet: wallet, Manifest: manifest.Sandbox(), Now: w.now, Prices: w.prices()}
	for _, held := range []action.Leg{leg("1000000 COTI"), leg("100000 USDC.e"), leg("10000 p.USDC.e")} {
		c.Holdings = append(c.Holdings, owner.Balance{Asset: held.Asset, Amount: held.Amount})
	}
	return c
}

func (w *world) resolve(text string) (Draft, error) {
	var args proposal.Request
	if err := tool.Decode(json.RawMessage(`{"proposal":`+text+`}`), &args); err != nil {
		return Draft{}, err
	}
	return Resolve(args.Proposal, w.context())
}

func (w *world) draft(text string) Draft {
	w.Helper()
	d, err := w.resolve(text)
	w.must(err)
	return d
}

func (w *world) activate(text string) Policy {
	w.Helper()
	d := w.draft(text)
	return within(w, func(tx *store.Tx) (Policy, error) { return Activate(tx, d, w.now, false) })
}

// within runs a transaction that must succeed.
func within[T any](w *world, run func(*store.Tx) (T, error)) (result T) {
	w.Helper()
	w.must(w.store.Update(func(tx *store.Tx) (err error) {
		result, err = run(tx)
		return err
	}))
	return result
}

func (w *world) use(p Policy) Use {
	return Use{Agent: p.Terms.Agent, PolicyID: p.ID, Wallet: wallet, Manifest: manifest.Sandbox(), Now: w.now}
}

func (w *world) request(p Policy, parts ...action.Part) Request {
	w.serial++
	return Request{
		Use: w.use(p), OperationID: fmt.Sprint("op-", w.serial), OperationHash: digest(w.serial),
		Parts: parts, NetworkFee: leg("0.01 COTI").Amount, Prices: w.prices(),
	}
}

func (w *world) reserve(r Request) error {
	return w.store.Update(func(tx *store.Tx) error {
		own, err := Orders(tx, r.PolicyID)
		r.OpenOrders = len(own)
		return errors.Join(err, Reserve(tx, r))
	})
}

func (w *world) dryRun(r Request) (verdict proposal.Verdict, err error) {
	err = w.store.View(func(tx *store.Tx) (err error) {
		verdict, err = Decide(tx, r)
		return err
	})
	return verdict, err
}

// run takes an operation from reservation to settlement. An order that it opens is numbered w.serial.
func (w *world) run(p Policy, parts ...action.Part) error {
	r := w.request(p, parts...)
	if err := w.reserve(r); err != nil {
		return err
	}
	outcomes := mapped(parts, func(action.Part) *action.Outcome { return &action.Outcome{Opened: orderID(w.serial)} })
	return w.store.Update(func(tx *store.Tx) error {
		return errors.Join(Live(tx, r.Use, r.OperationHash), Finish(tx, r.OperationHash, Ending{Signed: true, Outcomes: outcomes}))
	})
}

func (w *world) tighten(p Policy, name, asset, value string) error {
	return w.store.Update(func(tx *store.Tx) error {
		_, err := Tighten(tx, p.Terms.Agent, proposal.Tightening{PolicyID: p.ID, Limit: name, Asset: asset, Value: value}, w.now)
		return err
	})
}

func (w *world) status() proposal.Status {
	return within(w, func(tx *store.Tx) (proposal.Status, error) { return Status(tx, agent, w.now, false) })
}

// expectLeft checks one headroom of the first policy.
func (w *world) expectLeft(m measure, unit, want string) {
	w.Helper()
	for _, room := range w.status().Policies[0].Headroom {
		if room.Limit == string(m) && room.Unit == unit && room.Left == want {
			return
		}
	}
	w.Fatalf("want %s %s left of %s in %v", want, unit, m, w.status().Policies[0].Headroom)
}

func orderID(number int64) order.ID { return order.NewID(manifest.StandardEscrow, big.NewInt(number)) }

// leg reads "5 COTI". A third word makes it confidential, and "?" is an unknown amount.
func leg(text string) action.Leg {
	var number, symbol, secret string
	_, _ = fmt.Sscan(text, &number, &symbol, &secret)
	asset := manifest.MustAsset(symbol)
	units, err := asset.Parse("amount", number)
	if err != nil && number != "?" {
		panic(err)
	}
	return action.Leg{Asset: asset, Amount: units, Confidential: secret != ""}
}

func partOf(e action.Effects) action.Part {
	e.Fee = new(big.Int)
	value := new(big.Int)
	for _, spend := range e.Spends {
		if spend.Asset.IsNative() && spend.Amount != nil {
			value.Add(value, spend.Amount)
		}
	}
	return action.Part{Effects: e, Steps: []action.Step{{Role: action.Call, Value: value}}}
}

func fill(pay, get string) action.Part {
	return partOf(action.Effects{
		Kind: action.Fill, OrderType: "one-off.standard-public", Counterparty: friend, PublicOrder: true,
		Spends: []action.Leg{leg(pay)}, Receives: []action.Leg{leg(get)}, Trades: []action.Trade{{Sell: leg(pay), Buy: leg(get), Exposure: leg(pay)}},
	})
}

func offer(give, ask string) action.Part {
	return partOf(action.Effects{
		Kind: action.CreateTrade, OrderType: "one-off.standard-public", PublicOrder: true, Opens: true, ExpiresAt: uint64(start.Add(time.Hour).Unix()),
		Spends: []action.Leg{leg(give)}, Trades: []action.Trade{{Sell: leg(give), Buy: leg(ask), Exposure: leg(give), Standing: true}},
	})
}

// quote opens a recurring order; the prices are for one whole base token.
func quote(base, quote, buyPrice, sellPrice string) action.Part {
	one, symbol := leg("1 "+leg(base).Asset.Symbol), " "+leg(quote).Asset.Symbol
	return partOf(action.Effects{
		Kind: action.CreateRecurring, OrderType: "recurring.public", PublicOrder: true, Opens: true, Recurring: true,
		Spends: []action.Leg{leg(base), leg(quote)},
		Trades: []action.Trade{
			{Sell: one, Buy: leg(sellPrice + symbol), Exposure: leg(base), Standing: true},
			{Sell: leg(buyPrice + symbol), Buy: one, Exposure: leg(quote), Standing: true},
		},
	})
}

func cancel(number int64) action.Part {
	return partOf(action.Effects{Kind: action.OrderUpdate, OrderType: "one-off.standard-public", Order: orderID(number), Exit: true, Closes: true})
}

func shield(coti string) action.Part {
	return partOf(action.Effects{
		Kind: action.PrivacyBridge, Route: &action.Route{Pair: "coti", Direction: portal.Shield},
		Spends: []action.Leg{leg(coti + " COTI")}, Receives: []action.Leg{leg(coti + " p.COTI")},
	})
}

func with(part action.Part, change func(*action.Effects)) action.Part {
	change(&part.Effects)
	return part
}
