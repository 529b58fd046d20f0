package runner_test

import (
	"encoding/json"
	"math/big"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

func TestBytesThatDifferFromTheEffectsAreNotSigned(t *testing.T) {
	b := newBareRunner(t)
	data, err := contract.ERC20.Pack("approve", common.Address{1}, big.NewInt(5_000_000))
	testkit.Check(t, err)
	b.amend = func(a *runner.Authorisation) { a.Parts[0].Steps[0].Data = data }
	b.offer("a", "USDC.e")
	b.want("a", runner.Failed, fault.EnvelopeTampered, 0)
}

func TestEachStepIsCheckedJustBeforeItIsSigned(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		afterApproval func(*bareRunner)
		status        runner.Status
		code          fault.Code
		signatures    int32
	}{
		"changed code": {func(b *bareRunner) {
			b.faults(control.Faults{ChangedCode: []manifest.Key{manifest.StandardEscrow}})
		}, runner.Failed, fault.RegistryChanged, 2},
		"failed simulation": {func(b *bareRunner) {
			b.node.LieAbout("eth_estimateGas", func(chaintest.Call) chaintest.Answer { return chaintest.NodeError(3, "execution reverted") })
		}, runner.Failed, fault.SimulationReverted, 1},
		"larger allowance": {func(b *bareRunner) {
			data, err := contract.ERC20.Pack("approve", manifest.StandardEscrow.Address(), big.NewInt(6_000_000))
			testkit.Check(b.t, err)
			_, err = b.node.Transact(chain.Call{From: b.wallet, To: manifest.MustAsset("USDC.e").Address, Data: data})
			testkit.Check(b.t, err)
		}, runner.NeedsReprepare, fault.ExactAllowance, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBareRunner(t)
			mined, changed := make(chan struct{}), make(chan struct{})
			hold := sync.OnceFunc(func() {
				close(mined)
				<-changed
			})
			b.node.LieAbout(chaintest.ReceiptMethod, func(call chaintest.Call) chaintest.Answer {
				defer hold()
				return b.node.Truth(call)
			})
			b.offer("a", "USDC.e")
			<-mined
			c.afterApproval(b)
			close(changed)
			// Only the approval is signed, and its clearing if that passes.
			b.want("a", c.status, c.code, c.signatures)
		})
	}
}

func TestAPlanThatLapsesDuringTheLastReadIsNotSigned(t *testing.T) {
	t.Parallel()
	for name, jump := range map[string]time.Duration{"time passes": envelope.Lifetime, "the clock is set back": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			b := newBareRunner(t)
			b.node.LieAbout("eth_estimateGas", func(call chaintest.Call) chaintest.Answer {
				b.clock.Jump(jump)
				return b.node.Truth(call)
			})
			b.offer("a", "COTI")
			b.want("a", runner.NeedsReprepare, fault.EnvelopeExpired, 0)
		})
	}
}

func TestNoAuthorisationGetsPastTheCeilings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		gas   uint64
		price int64
		code  fault.Code
	}{
		"gas":   {60_000_001, 5_000_000, fault.SimulationGasExceeded},
		"price": {2_000_000, 101 * params.GWei, fault.SimulationFeeRejected},
		"cost":  {20_000_000, 51 * params.GWei, fault.SimulationFeeRejected},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBareRunner(t)
			b.faults(control.Faults{GasPrice: big.NewInt(c.price)})
			b.amend = func(a *runner.Authorisation) { a.GasPrice, a.Parts[0].Steps[0].Gas = big.NewInt(2*c.price), c.gas }
			b.offer("a", "COTI")
			if b.sent("a"); b.signatures.Load() > 0 {
				t.Fatal("it was signed, with a gas price or a limit beyond the ceilings")
			}
			b.want("a", runner.Failed, c.code, 0)
		})
	}
}

func TestARisenGasPriceIsPaidOnlyUpToTheAuthorisedOne(t *testing.T) {
	b := newBareRunner(t)
	b.faults(control.Faults{GasPrice: big.NewInt(9_000_000)})
	b.offer("a", "COTI")
	op := b.want("a", runner.Completed, "", 1)
	if paid := b.node.Receipt(op.Transactions[0].Hash()).EffectiveGasPrice; paid.Cmp(op.Authorisation.GasPrice) > 0 {
		t.Errorf("signed at %s wei, with %s authorised", paid, op.Authorisation.GasPrice)
	}
}

func TestAnIdIsSignedOnce(t *testing.T) {
	b := newBareRunner(t)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { b.offer("a", "COTI") })
	}
	calls.Wait()
	b.want("a", runner.Completed, "", 1)
	b.offer("a", "COTI")
	b.want("a", runner.Completed, "", 1)
}

func TestAnEndedOperationStaysEnded(t *testing.T) {
	b := newBareRunner(t)
	b.forbidden.Store(true)
	b.offer("a", "COTI")
	b.want("a", runner.Declined, fault.Stopped, 0)
	_, err := b.Wait(t.Context(), "a")
	testkit.Check(t, err)
	b.forbidden.Store(false)
	if again, err := b.Submit(&runner.Operation{ID: "a"}); err != nil || again.Status != runner.Declined {
		t.Errorf("a declined operation came back as %+v, %v", again, err)
	}
}

func TestBytesAreStoredBeforeTheyAreSent(t *testing.T) {
	b := newBareRunner(t)
	var checked atomic.Int32
	b.node.LieAbout(chaintest.SendMethod, func(call chaintest.Call) chaintest.Answer {
		err := b.Store.View(func(tx *store.Tx) error {
			op, err := runner.Stored(tx, "a")
			if hash := call.Transaction(t).Hash(); err == nil && (len(op.Pending()) == 0 || op.Pending()[0].Hash() != hash) {
				t.Errorf("%s was sent before it was stored", hash)
			}
			return err
		})
		if err == nil {
			checked.Add(1)
		}
		return b.node.Truth(call)
	})
	b.offer("a", "USDC.e")
	b.want("a", runner.Completed, "", 2)
	if checked.Load() < 2 {
		t.Errorf("only %d sends were checked", checked.Load())
	}
}

// The nonce is spent and there is no receipt: that is also how a lagging node looks.
func TestALateReceiptIsNoLostTransaction(t *testing.T) {
	b := newBareRunner(t)
	var polls atomic.Int32
	var hashes sync.Map
	b.node.Tell(func(call chaintest.Call) chaintest.Answer {
		if call.Method == chaintest.SendMethod {
			hashes.Store(call.Transaction(t).Hash(), true)
		}
		if call.Method == chaintest.ReceiptMethod && polls.Add(1) <= 15 {
			return chaintest.Answer{Result: json.RawMessage("null")}
		}
		return b.node.Truth(call)
	})
	b.offer("a", "COTI")
	op := b.want("a", runner.Completed, "", 1)
	for hash := range hashes.Range {
		if hash != op.Transactions[0].Hash() {
			t.Errorf("other bytes were sent: %s", hash)
		}
	}
}

// Another program with the same key makes the very same call at our nonce, and the node passes its receipt off as ours.
func TestAnotherTransactionsReceiptAdvancesNothing(t *testing.T) {
	b := newBareRunner(t)
	b.loseSends()
	b.offer("a", "COTI")
	ours := b.sent("a").Pending()[0]
	var lost types.Transaction
	testkit.Check(t, lost.UnmarshalBinary(ours.Attempt().Raw))
	other, err := b.SignTx(types.NewTx(&types.LegacyTx{
		Nonce: lost.Nonce(), To: lost.To(), Value: lost.Value(), Data: lost.Data(), Gas: lost.Gas(), GasPrice: big.NewInt(params.GWei),
	}), manifest.Sandbox().ChainID)
	testkit.Check(t, err)
	testkit.Check(t, b.node.Send(other))

	var lies atomic.Int32
	b.node.LieAbout(chaintest.ReceiptMethod, func(call chaintest.Call) chaintest.Answer {
		lies.Add(1)
		call.Params = []json.RawMessage{chaintest.Encoded(other.Hash())}
		return b.node.Truth(call)
	})
	if op := b.until("a", func(*runner.Operation) bool { return lies.Load() >= 3 }); op.Status != runner.Uncertain {
		t.Fatalf("on another hash's receipt the operation ended as %s", op.Status)
	}

	b.node.BeHonest()
	b.until("a", func(*runner.Operation) bool {
		b.clock.Jump(5 * time.Second)
		return false
	})
	if op := b.want("a", runner.Failed, fault.TransactionFailed, 2); !op.Transactions[0].Lost {
		t.Errorf("the transaction is recorded as %+v", op.Transactions[0])
	}
}

func TestASuccessAfterTheDeadlineIsASuccess(t *testing.T) {
	b := newBareRunner(t)
	b.faults(control.Faults{HoldMining: true})
	b.offer("a", "COTI")
	b.sent("a")
	// The block comes just before the cancellation does.
	b.node.LieAbout(chaintest.SendMethod, func(call chaintest.Call) chaintest.Answer {
		if len(call.Transaction(t).Data()) == 0 {
			b.node.Mine()
		}
		return b.node.Truth(call)
	})
	b.clock.Jump(time.Hour)
	b.want("a", runner.Completed, "", 2)
}

func TestOperationsTakeConsecutiveNonces(t *testing.T) {
	b := newBareRunner(t)
	b.loseSends()
	first, ids := b.node.Nonce(b.wallet), []string{"a", "b", "c", "d"}
	for _, id := range ids {
		b.offer(id, "COTI")
	}
	var nonces []uint64
	for _, id := range ids {
		nonces = append(nonces, b.sent(id).Pending()[0].Nonce-first)
	}
	if slices.Sort(nonces); !slices.Equal(nonces, []uint64{0, 1, 2, 3}) {
		t.Fatalf("the nonces are %v", nonces)
	}
	b.node.BeHonest()
	testkit.Eventually(t, "all four to end", func() bool {
		b.Recheck(every)
		return len(b.Live()) == 0
	})
	for _, id := range ids {
		b.want(id, runner.Completed, "", 4)
	}
}

func TestADroppedFirstTransactionLeavesNoGap(t *testing.T) {
	b := newBareRunner(t)
	b.offer("a", "COTI")
	if first := b.want("a", runner.Completed, "", 1); first.Transactions[0].Nonce != 0 {
		t.Fatal("the wallet is not new")
	}
	testkit.Check(t, b.node.Reorganise(true))
	b.offer("b", "COTI")
	b.want("b", runner.Completed, "", 2)
}

func TestBytesSignedAsPermissionEndsAreNeverSent(t *testing.T) {
	b := newBareRunner(t)
	nonce := b.node.Nonce(b.wallet)
	b.whileSigning = func() { b.forbidden.Store(true) }
	b.offer("a", "COTI")
	if op := b.until("a", func(*runner.Operation) bool { return false }); len(op.Transactions) > 0 || b.node.Nonce(b.wallet) != nonce {
		t.Fatal("the bytes were sent")
	}
	b.want("a", runner.Declined, fault.Stopped, 1)
}

func TestAnAbortWaitsForTheSignatureUnderWay(t *testing.T) {
	b := newBareRunner(t)
	returned := make(chan struct{})
	b.whileSigning = func() {
		go func() {
			b.Abort(nil, func(*runner.Operation) bool { return false })
			close(returned)
		}()
		select {
		case <-returned:
			t.Error("the abort returned during a signature")
		case <-time.After(300 * time.Millisecond):
		}
	}
	b.offer("a", "COTI")
	b.want("a", runner.Completed, "", 1)
	<-returned
}

func TestDiscardNeedsTheHashAndNothingInFlight(t *testing.T) {
	b := newBareRunner(t)
	b.faults(control.Faults{HoldMining: true})
	b.offer("a", "COTI")
	hash := b.sent("a").Hash
	if err := b.Discard("a", common.Hash{1}); !fault.Is(err, fault.OperationNotFound) {
		t.Errorf("another hash gave %v", err)
	}
	if err := b.Discard("a", hash); !fault.Is(err, fault.OperationInProgress) {
		t.Errorf("a transaction in flight gave %v", err)
	}
	b.node.Mine()
	b.want("a", runner.Completed, "", 1)
}
