package runner_test

import (
	"context"
	"math/big"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const runnersName = "runner"

// bareRunner is the transaction runner alone, for instants too short to meet from outside.
// The test is its key, its clock, and an authority that allows whatever it is asked.
type bareRunner struct {
	*runner.Runner
	clock  chaintest.Clock
	node   *chaintest.Liar
	t      *testing.T
	trader chaintest.Trader
	wallet common.Address

	// amend changes an authorisation, and whileSigning runs inside each signature. Set them before submitting.
	amend        func(*runner.Authorisation)
	whileSigning func()
	forbidden    atomic.Bool
	signatures   atomic.Int32
	// undone counts the times that the chain undid a transaction.
	undone atomic.Int32
}

func newBareRunner(t *testing.T) *bareRunner {
	t.Parallel()
	b := &bareRunner{node: chaintest.NewLiar(t), t: t, amend: func(*runner.Authorisation) {}, whileSigning: func() {}}
	b.trader = b.node.Trader(runnersName)
	b.wallet = b.trader.Address
	client, err := node.Dial(b.node.LyingURL)
	testkit.Check(t, err)
	records, err := store.Open(filepath.Join(testkit.NewHome(t).State, "store.db"), [32]byte{1})
	testkit.Check(t, err)
	b.Runner = runner.New(runner.Config{
		Manifest: manifest.Sandbox(), Node: client, Store: records, Key: b, Authority: b, Now: b.clock.Now,
		Account: func() coti.Account { return b.trader.Account },
	})
	testkit.Check(t, b.Resume())
	t.Cleanup(func() {
		b.Close()
		testkit.Check(t, records.Close())
	})
	return b
}

func (b *bareRunner) Address() common.Address { return b.wallet }

func (b *bareRunner) SignTx(tx *types.Transaction, chainID uint64) (*types.Transaction, error) {
	b.signatures.Add(1)
	b.whileSigning()
	return types.SignTx(tx, types.NewEIP155Signer(new(big.Int).SetUint64(chainID)), crypto.ToECDSAUnsafe(crypto.Keccak256([]byte(runnersName))))
}

func (*bareRunner) Admit(context.Context, *runner.Operation, runner.Asking) error { return nil }

func (b *bareRunner) Decide(ctx context.Context, op *runner.Operation, _ runner.Asking) (d runner.Decision, _ error) {
	facts, err := action.Gather(ctx, b.node.Client, op.Intents, nil)
	if err != nil {
		return d, err
	}
	if d.Parts, err = action.Build(action.Pin(op.Intents, facts), facts, b.clock.Now(), &action.Private{Account: b.trader.Account}); err != nil {
		return d, err
	}
	err = d.PriceGas(op.By, big.NewInt(5_000_000))
	b.amend(&d.Authorisation)
	return d, err
}

func (b *bareRunner) Reopen(_ *store.Tx, _ *runner.Operation, undone bool) error {
	if undone {
		b.undone.Add(1)
	}
	return nil
}

func (b *bareRunner) Allow(*store.Tx, *runner.Operation, time.Time) error {
	if b.forbidden.Load() {
		return fault.New(fault.Stopped, "the test forbids it")
	}
	return nil
}

func (*bareRunner) Record(*store.Tx, *runner.Operation) error { return nil }
func (*bareRunner) Changed(*runner.Operation)                 {}

// offer submits an order for 5 of an asset: one transaction for COTI, and two for a token.
func (b *bareRunner) offer(id, symbol string) { b.submit(id, actor.TheOwner, b.offering(symbol)) }

func (b *bareRunner) offering(symbol string) action.Intent {
	in := action.Intent{Kind: action.CreateTrade, Wallet: b.wallet, Access: order.Public, Amounts: map[string]*big.Int{}}
	in.Offer, in.Amounts[action.OfferAmount] = b.node.Amount("5 " + symbol)
	in.Request, in.Amounts[action.RequestAmount] = b.node.Amount("5 USDT")
	return in
}

// cancelling opens an order behind the runner's back, and returns the intent to cancel it.
func (b *bareRunner) cancelling() action.Intent {
	return action.NewUpdate(b.wallet, b.node.Order(b.trader.Offer("5 COTI", "5 USDT")), action.Cancel)
}

func (b *bareRunner) submit(id string, by actor.Actor, intents ...action.Intent) {
	op := &runner.Operation{ID: id, Hash: crypto.Keccak256Hash([]byte(id)), By: by, Intents: intents, Deadline: b.clock.Now().Add(envelope.Lifetime)}
	if _, err := b.Submit(op); err != nil {
		b.t.Error(err)
	}
}

func every(*runner.Operation) bool { return true }

// until hurries an operation's polls along until it has ended or is as the test wants it.
func (b *bareRunner) until(id string, reached func(*runner.Operation) bool) (op *runner.Operation) {
	b.t.Helper()
	testkit.Eventually(b.t, "operation "+id, func() bool {
		var err error
		op, err = b.Get(id)
		testkit.Check(b.t, err)
		b.Recheck(every)
		return op.Ended() || reached(op)
	})
	return op
}

func (b *bareRunner) sent(id string) *runner.Operation {
	b.t.Helper()
	return b.until(id, func(op *runner.Operation) bool { return op.Status == runner.Confirming })
}

func (b *bareRunner) want(id string, status runner.Status, code fault.Code, signatures int32) *runner.Operation {
	b.t.Helper()
	op := b.until(id, func(*runner.Operation) bool { return false })
	if op.Status != status || code != "" && op.Fault.Code != code || b.signatures.Load() != signatures {
		b.t.Fatalf("%s (%v) after %d signatures, want %s %s after %d", op.Status, op.Fault, b.signatures.Load(), status, code, signatures)
	}
	return op
}

func (b *bareRunner) faults(faults control.Faults) { b.node.Check(b.node.SetFaults(faults)) }

// loseSends has the node acknowledge transactions and forget them.
func (b *bareRunner) loseSends() {
	b.node.LieAbout(chaintest.SendMethod, func(chaintest.Call) chaintest.Answer {
		return chaintest.Answer{Result: chaintest.Encoded(common.Hash{})}
	})
}
