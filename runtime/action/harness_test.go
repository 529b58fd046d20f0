package action_test

import (
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/sandbox/chain"
)

// clone also shows that a value survives JSON.
func clone[T any](value T) (copied T) {
	if err := json.Unmarshal(check.Must(json.Marshal(value)), &copied); err != nil {
		panic(err)
	}
	return copied
}

var asset = manifest.MustAsset

func units(symbol, whole string) *big.Int { return check.Must(asset(symbol).Parse("amount", whole)) }

func requireCode(t testing.TB, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("want %s, got %v", code, err)
	}
}

// trader is a funded wallet on a sandbox chain, which runs parts as the signer does.
type trader struct {
	t       testing.TB
	chain   *chain.Chain
	client  *node.Client
	key     *ecdsa.PrivateKey
	wallet  common.Address
	private *action.Private
}

func newTraders(t testing.TB) (maker, taker *trader) {
	sandbox, secrets := chaintest.New(t), map[order.ID]secret.Secret{}
	join := func(name string) *trader {
		account := sandbox.Trader(name).Account
		key := crypto.ToECDSAUnsafe(crypto.Keccak256([]byte(name)))
		return &trader{t, sandbox.Chain, sandbox.Client, key, account.Address, &action.Private{Account: account, Secrets: secrets}}
	}
	return join("maker"), join("taker")
}

func (tr *trader) order(id order.ID) *order.Order {
	o, _, err := order.Fetch(tr.t.Context(), tr.client, id)
	return check.Must(o, err)
}

func (tr *trader) gather(intents ...action.Intent) *action.Facts {
	return clone(check.Must(action.Gather(tr.t.Context(), tr.client, intents, nil)))
}

func (tr *trader) pin(intents ...action.Intent) []action.Intent {
	return clone(action.Pin(intents, tr.gather(intents...)))
}

// build takes intents that are pinned already.
func (tr *trader) build(intents []action.Intent) ([]action.Part, error) {
	parts, err := action.Build(intents, tr.gather(intents...), time.Now(), tr.private)
	return clone(parts), err
}

func (tr *trader) part(in action.Intent) action.Part {
	tr.t.Helper()
	parts, err := tr.build(tr.pin(in))
	if err != nil {
		tr.t.Fatal(err)
	}
	return parts[0]
}

func (tr *trader) recheck(part action.Part, i int) (action.Step, error) {
	return tr.recheckAt([]action.Part{part}, action.Position{Step: i})
}

func (tr *trader) recheckAt(parts []action.Part, at action.Position) (step action.Step, err error) {
	_, err = tr.client.Read(tr.t.Context(), func(b *node.Batch) {
		action.Recheck(b, manifest.Sandbox(), parts, at, func(i int) bool { return i < at.Part }, tr.private.Account.Key).Into(&step)
	})
	return step, err
}

func (tr *trader) simulate(step action.Step) error {
	return tr.client.Ask(tr.t.Context(), func(b *node.Batch) { action.Simulate(b, tr.wallet, step).Into(new(uint64)) })
}

func (tr *trader) send(step action.Step) *node.Receipt {
	tr.t.Helper()
	tx := types.MustSignNewTx(tr.key, types.NewEIP155Signer(new(big.Int).SetUint64(manifest.Sandbox().ChainID)), &types.LegacyTx{
		Nonce: tr.chain.Nonce(tr.wallet), To: &step.To, Value: step.Value, Data: step.Data, Gas: step.Gas, GasPrice: gasPrice,
	})
	var receipt *node.Receipt
	err := tr.chain.Send(tx)
	if err == nil {
		err = tr.client.Ask(tr.t.Context(), func(b *node.Batch) { node.ReceiptOf(b, tx.Hash()).Into(&receipt) })
	}
	if err != nil || receipt == nil || !receipt.Succeeded() {
		tr.t.Fatalf("%s failed: %v", step.Method, err)
	}
	return receipt
}

var gasPrice = big.NewInt(10_000_000)

// execute runs a part and checks its outcome against what the chain's balances did.
func (tr *trader) execute(part action.Part) action.Outcome {
	tr.t.Helper()
	return tr.executeAt([]action.Part{part}, 0)
}

func (tr *trader) executeAt(parts []action.Part, index int) action.Outcome {
	tr.t.Helper()
	part := parts[index]
	key, expected := tr.private.Account.Key, map[string]*big.Int{}
	for _, a := range append(part.Effects.Pair, manifest.COTI()) {
		expected[a.Symbol] = check.Must(tr.chain.Balance(a, tr.wallet))
	}
	var receipt *node.Receipt
	for i := range part.Steps {
		at := action.Position{Part: index, Step: i}
		step, err := tr.recheckAt(parts, at)
		if err == nil {
			part.Steps[i] = step
			err = errors.Join(action.Gate(parts, at, step.To, step.Value, step.Data, key), tr.simulate(step))
		}
		if err != nil {
			tr.t.Fatalf("%s, step %d: %v", part.Effects.Title, i, err)
		}
		receipt = tr.send(step)
		expected["COTI"].Sub(expected["COTI"], new(big.Int).Mul(gasPrice, big.NewInt(int64(receipt.GasUsed))))
	}
	outcome, err := action.Settle(part, receipt, key)
	if err != nil {
		tr.t.Fatal(err)
	}
	if route := part.Effects.Route; route == nil || route.Pair != "coti" {
		expected["COTI"].Sub(expected["COTI"], outcome.Fee)
	}
	for _, leg := range outcome.Paid {
		expected[leg.Asset.Symbol].Sub(expected[leg.Asset.Symbol], leg.Amount)
	}
	for _, leg := range outcome.Received {
		if leg.Amount == nil {
			tr.t.Fatalf("%s: the %s received is unknown", part.Effects.Title, leg.Asset)
		}
		expected[leg.Asset.Symbol].Add(expected[leg.Asset.Symbol], leg.Amount)
	}
	for symbol, want := range expected {
		if got := check.Must(tr.chain.Balance(asset(symbol), tr.wallet)); got.Cmp(want) != 0 {
			tr.t.Errorf("%s: the %s balance is %s, but the outcome makes it %s", part.Effects.Title, symbol, got, want)
		}
	}
	if !outcome.Opened.IsZero() && part.Intent.Access == order.Unlisted {
		tr.private.Secrets[outcome.Opened] = part.Secret.Secret
	}
	return outcome
}

// do runs an intent that must bring no less than its effects show.
func (tr *trader) do(in action.Intent) action.Outcome {
	tr.t.Helper()
	outcome := tr.execute(tr.part(in))
	if outcome.Shortfall != "" {
		tr.t.Errorf("%s: %s", in.Kind, outcome.Shortfall)
	}
	return outcome
}

// with gives the intent whole-token amounts, as pairs of a slot's name and a decimal.
func with(in action.Intent, amounts ...string) action.Intent {
	in.Amounts = map[string]*big.Int{}
	for _, slot := range in.Slots() {
		if i := slices.Index(amounts, slot.Name); i >= 0 {
			in.Amounts[slot.Name] = units(slot.Asset.Symbol, amounts[i+1])
			in.AgentProvided = in.AgentProvided || slot.Confidential
		}
	}
	return in
}

// offer is an order of 100 for 40.
func (tr *trader) offer(offer, request string, access order.Access, hidden bool, to *trader) action.Intent {
	in := action.Intent{Kind: action.CreateTrade, Wallet: tr.wallet, Offer: asset(offer), Request: asset(request), Access: access, Hidden: hidden}
	if access == order.Direct {
		in.Recipient = to.wallet
	}
	return with(in, action.OfferAmount, "100", action.RequestAmount, "40")
}

func priceTerms(base, quote, price string) *order.Terms {
	return &order.Terms{BaseAmount: amount.Unit(asset(base).Decimals), QuoteAmount: units(quote, price)}
}

// quote is a recurring order that buys at 0.4 and sells at 0.5, with 100 of each asset.
func (tr *trader) quote(base, quote string, hidden bool) action.Intent {
	return with(action.Intent{
		Kind: action.CreateRecurring, Wallet: tr.wallet, Offer: asset(base), Request: asset(quote), Hidden: hidden,
		Buy: priceTerms(base, quote, "0.4"), Sell: priceTerms(base, quote, "0.5"),
	}, action.BaseInventory, "100", action.QuoteInventory, "100")
}

func (tr *trader) on(kind action.Kind, id order.ID, amounts ...string) action.Intent {
	return with(action.Intent{Kind: kind, Wallet: tr.wallet, Order: tr.order(id)}, amounts...)
}

func (tr *trader) fill(id order.ID, side order.Side, payment string) action.Intent {
	return with(action.Intent{Kind: action.Fill, Wallet: tr.wallet, Order: tr.order(id), Side: side}, action.InputAmount, payment)
}

func (tr *trader) update(id order.ID, update action.Update) action.Intent {
	return action.NewUpdate(tr.wallet, tr.order(id), update)
}

func (tr *trader) convert(pair, direction, whole string) action.Intent {
	in := action.Intent{Kind: action.PrivacyBridge, Wallet: tr.wallet, Route: &action.Route{Pair: pair, Direction: direction}}
	return with(in, action.BridgeAmount, whole)
}

func requireLeg(t testing.TB, leg action.Leg, whole string, confidential bool) {
	t.Helper()
	if leg.Amount == nil || leg.Asset.Format(leg.Amount) != whole || leg.Confidential != confidential {
		t.Errorf("want %s (confidential: %v), got %+v", whole, confidential, leg)
	}
}
