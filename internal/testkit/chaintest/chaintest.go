// Package chaintest gives a test a sandbox chain on a loopback port, and traders who act on it at once.
package chaintest

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"math/big"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
)

// Sandbox is a chain that ends with its test.
type Sandbox struct {
	*chain.Chain
	URL    string
	Client *node.Client

	t testing.TB
}

// New starts a chain with no orders.
func New(t testing.TB) *Sandbox {
	s := &Sandbox{Chain: check.Must(chain.New()), t: t}
	server := httptest.NewServer(s.Chain)
	t.Cleanup(server.Close)
	t.Cleanup(s.Close)
	s.URL, s.Client = server.URL, check.Must(node.Dial(server.URL))
	return s
}

// Check ends the test at an error.
func (s *Sandbox) Check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Order reads an order as it is now.
func (s *Sandbox) Order(id order.ID) *order.Order {
	s.t.Helper()
	o, _, err := order.Fetch(s.t.Context(), s.Client, id)
	s.Check(err)
	return o
}

// FetchSealed reads an order and its sealed parts, the creating transaction included.
func FetchSealed(ctx context.Context, client *node.Client, wallet common.Address, id order.ID) (*order.Order, *action.Sealed, error) {
	var o *order.Order
	var s *action.Sealed
	head, err := client.Read(ctx, func(b *node.Batch) {
		order.Read(b, id).Into(&o)
		action.ReadSealed(b, wallet, id).Into(&s)
	})
	if err != nil {
		return nil, nil, err
	}
	return o, s, s.FindDeposit(ctx, client, head, o)
}

// Amount reads text such as "5000 USDC.e".
func (s *Sandbox) Amount(text string) (*manifest.Asset, *big.Int) {
	s.t.Helper()
	number, symbol, _ := strings.Cut(text, " ")
	asset := manifest.MustAsset(symbol)
	units, err := asset.Parse("amount", number)
	s.Check(err)
	return asset, units
}

// Trader is a funded, onboarded wallet.
type Trader struct {
	coti.Account
	sandbox *Sandbox
	key     *ecdsa.PrivateKey
	signs   bool
}

// Signing returns the trader as one who sends signed transactions, which Reorganise can undo.
func (tr Trader) Signing() Trader {
	tr.signs = true
	return tr
}

func (tr Trader) mine(steps []action.Step) *types.Receipt {
	s := tr.sandbox
	s.t.Helper()
	if !tr.signs {
		var calls []chain.Call
		for _, step := range steps {
			calls = append(calls, chain.Call{From: tr.Address, To: step.To, Value: step.Value, Data: step.Data})
		}
		receipts, err := s.Transact(calls...)
		s.Check(err)
		return receipts[len(receipts)-1]
	}
	var last *types.Receipt
	for _, step := range steps {
		tx, err := types.SignNewTx(tr.key, types.NewEIP155Signer(new(big.Int).SetUint64(manifest.Sandbox().ChainID)), &types.LegacyTx{
			Nonce: s.Nonce(tr.Address), GasPrice: big.NewInt(params.GWei), Gas: step.Gas, To: &step.To, Value: step.Value, Data: step.Data,
		})
		s.Check(err)
		s.Check(s.Send(tx))
		if last = s.Receipt(tx.Hash()); last == nil || last.Status != types.ReceiptStatusSuccessful {
			s.t.Fatalf("%s did not succeed", step.Method)
		}
	}
	return last
}

// Trader returns the trader whose key follows from a name.
func (s *Sandbox) Trader(name string) Trader {
	key := crypto.ToECDSAUnsafe(crypto.Keccak256([]byte(name)))
	address := crypto.PubkeyToAddress(key.PublicKey)
	s.Check(s.Fund(address))
	raw := s.UserKey(address)
	privacyKey := check.Must(coti.NewKey(raw[:]))
	return Trader{Account: coti.Account{Address: address, Key: privacyKey, Sign: coti.SignWith(key)}, sandbox: s, key: key}
}

// Do mines the intents, in one block unless the trader signs, and returns the order that the last one opened, if any.
func (tr Trader) Do(intents ...action.Intent) order.ID {
	s := tr.sandbox
	s.t.Helper()
	for i := range intents {
		intents[i].Wallet = tr.Address
	}
	facts, err := action.Gather(s.t.Context(), s.Client, intents, nil)
	s.Check(err)
	parts, err := action.Build(action.Pin(intents, facts), facts, s.Now(), &action.Private{Account: tr.Account})
	s.Check(err)
	var steps []action.Step
	for _, part := range parts {
		steps = append(steps, part.Steps...)
	}
	var opened order.ID
	for _, log := range tr.mine(steps).Logs {
		if event := (contract.Log{Address: log.Address, Topics: log.Topics}); order.OpeningEvents.Has(event) {
			opened = order.InLog(event, 1)
		}
	}
	return opened
}

// Option changes an intent before it is carried out.
type Option func(*action.Intent)

// For addresses an order to one recipient.
func For(recipient common.Address) Option {
	return func(in *action.Intent) { in.Access, in.Recipient = order.Direct, recipient }
}

// Hidden hides an order's size.
func Hidden(in *action.Intent) { in.Hidden = true }

// Until gives an order an expiry.
func Until(unix int64) Option { return func(in *action.Intent) { in.ExpiresAt = uint64(unix) } }

// With gives an order a fill policy, whose amounts may be nil for none.
func With(policy order.FillPolicy) Option {
	policy.MinRequestAmount = cmp.Or(policy.MinRequestAmount, new(big.Int))
	policy.MaxRequestAmountPerWallet = cmp.Or(policy.MaxRequestAmountPerWallet, new(big.Int))
	return func(in *action.Intent) { in.FillRules = &policy }
}

func (tr Trader) do(in action.Intent, options []Option) order.ID {
	tr.sandbox.t.Helper()
	in.AgentProvided = true
	for _, option := range options {
		option(&in)
	}
	return tr.Do(in)
}

func (tr Trader) terms(kind action.Kind, offer, request string) action.Intent {
	in := action.Intent{Kind: kind, Amounts: map[string]*big.Int{}}
	in.Offer, in.Amounts[action.OfferAmount] = tr.sandbox.Amount(offer)
	in.Request, in.Amounts[action.RequestAmount] = tr.sandbox.Amount(request)
	return in
}

// Offer opens a one-off order, by default a public one.
func (tr Trader) Offer(offer, request string, options ...Option) order.ID {
	tr.sandbox.t.Helper()
	in := tr.terms(action.CreateTrade, offer, request)
	in.Access = order.Public
	return tr.do(in, options)
}

// Counter counters an order.
func (tr Trader) Counter(id order.ID, offer, request string) order.ID {
	tr.sandbox.t.Helper()
	in := tr.terms(action.Counter, offer, request)
	in.Order = tr.sandbox.Order(id)
	return tr.do(in, nil)
}

// Replace edits a one-off order, and returns the new one.
func (tr Trader) Replace(id order.ID, offer, request string) order.ID {
	tr.sandbox.t.Helper()
	in := tr.terms(action.Edit, offer, request)
	in.Order = tr.sandbox.Order(id)
	return tr.do(in, nil)
}

func (tr Trader) price(base, quote *manifest.Asset, price string) *order.Terms {
	_, one := tr.sandbox.Amount("1 " + base.Symbol)
	_, worth := tr.sandbox.Amount(price + " " + quote.Symbol)
	return &order.Terms{BaseAmount: one, QuoteAmount: worth}
}

// Quote opens a recurring order with the given inventories and the maker's two prices.
func (tr Trader) Quote(base, quote, buy, sell string, options ...Option) order.ID {
	tr.sandbox.t.Helper()
	in := action.Intent{Kind: action.CreateRecurring, Access: order.Public, Amounts: map[string]*big.Int{}}
	in.Offer, in.Amounts[action.BaseInventory] = tr.sandbox.Amount(base)
	in.Request, in.Amounts[action.QuoteInventory] = tr.sandbox.Amount(quote)
	in.Buy, in.Sell = tr.price(in.Offer, in.Request, buy), tr.price(in.Offer, in.Request, sell)
	return tr.do(in, options)
}

// Requote changes a recurring order's prices.
func (tr Trader) Requote(id order.ID, buy, sell string) {
	tr.sandbox.t.Helper()
	o := tr.sandbox.Order(id)
	tr.do(action.Intent{Kind: action.Edit, Order: o, Buy: tr.price(o.Offer, o.Request, buy), Sell: tr.price(o.Offer, o.Request, sell)}, nil)
}

// Fill pays into an order. On a recurring order the payment's asset decides the side.
func (tr Trader) Fill(id order.ID, payment string) {
	tr.sandbox.t.Helper()
	asset, units := tr.sandbox.Amount(payment)
	in := action.Intent{Kind: action.Fill, Order: tr.sandbox.Order(id), Amounts: map[string]*big.Int{action.InputAmount: units}}
	if in.Order.Recurring != nil {
		in.Side = order.Buy
		if asset.Is(in.Order.Offer) {
			in.Side = order.Sell
		}
	}
	tr.do(in, nil)
}

// Update makes a lifecycle call.
func (tr Trader) Update(id order.ID, update action.Update, options ...Option) {
	tr.sandbox.t.Helper()
	tr.do(action.NewUpdate(tr.Address, tr.sandbox.Order(id), update), options)
}

// Clock is a computer's clock: the real time plus an offset that a test moves. The chain has its own.
type Clock struct{ offset atomic.Int64 }

// Now has no monotonic reading, which would hide the jumps.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())).Round(0) }

// Jump moves the clock forward, or back.
func (c *Clock) Jump(by time.Duration) { c.offset.Add(int64(by)) }
