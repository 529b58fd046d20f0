package runner_test

import (
	"context"
	"fmt"
	"math/big"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/runner"
)

// strand submits an order, and has the base fee rise to this many million wei before it is mined.
func (b *bareRunner) strand(id string, baseFee int64) {
	b.faults(control.Faults{HoldMining: true})
	b.offer(id, "COTI")
	b.sent(id)
	b.faults(control.Faults{GasPrice: big.NewInt(baseFee * 1_000_000), HoldMining: true})
}

// mineUntilEnded makes a block whenever the runner has had time to act, and returns how many it took.
func (b *bareRunner) mineUntilEnded(id string) (blocks int) {
	for b.t.Helper(); blocks < 20; blocks++ {
		ctx, cancel := context.WithTimeout(b.t.Context(), 700*time.Millisecond)
		b.Recheck(every)
		op := check.Must(b.Wait(ctx, id))
		if cancel(); op.Ended() {
			return blocks
		}
		b.node.Mine()
	}
	b.t.Fatalf("%s has not ended after %d blocks", id, blocks)
	return blocks
}

func (b *bareRunner) openOrders() int {
	return len(check.Must(ledger.ReadFunded(b.t.Context(), b.node.Client, b.wallet, nil)).Orders)
}

func (b *bareRunner) wantOpenOrders(want int) {
	b.t.Helper()
	if open := b.openOrders(); open != want {
		b.t.Fatalf("%d orders are open, want %d", open, want)
	}
}

func TestAStuckBidIsRaisedWithinTheAuthorisedPrice(t *testing.T) {
	b := newBareRunner(t)
	b.strand("a", 9)
	b.mineUntilEnded("a")
	op := b.want("a", runner.Completed, "", 2)
	if paid := b.node.Receipt(op.Transactions[0].Hash()).EffectiveGasPrice; paid.Cmp(op.Authorisation.GasPrice) > 0 {
		t.Errorf("raised to %s wei, with %s authorised", paid, op.Authorisation.GasPrice)
	}
	b.wantOpenOrders(1)
}

func TestAReplacementPassesTheChecksOfAFirstAttempt(t *testing.T) {
	b := newBareRunner(t)
	b.faults(control.Faults{HoldMining: true})
	b.offer("a", "COTI")
	b.sent("a")
	b.faults(control.Faults{GasPrice: big.NewInt(9_000_000), ChangedCode: []manifest.Key{manifest.StandardEscrow}, HoldMining: true})
	b.mineUntilEnded("a")
	b.wantOpenOrders(0)
	b.want("a", runner.Failed, fault.RegistryChanged, 2)
}

func TestWhatIsStuckWhenItsAuthorityEndsIsCancelled(t *testing.T) {
	b := newBareRunner(t)
	b.strand("a", 20)
	if op := b.until("a", func(op *runner.Operation) bool { return op.Delay.NeedsOwner }); !strings.Contains(op.Delay.Reason, "gas price has risen") {
		t.Errorf("it waits because %q", op.Delay.Reason)
	}
	b.forbidden.Store(true)
	b.Recheck(every)
	time.Sleep(time.Second) // It has a poll in which to act, before the price falls again.
	b.faults(control.Faults{})
	b.mineUntilEnded("a")
	b.wantOpenOrders(0)
}

func TestASignedExitIsNeverCalledBack(t *testing.T) {
	b := newBareRunner(t)
	exit := b.cancelling()
	b.faults(control.Faults{HoldMining: true})
	b.submit("exit", actor.TheOwner, exit)
	b.sent("exit")
	b.forbidden.Store(true)
	b.faults(control.Faults{GasPrice: big.NewInt(params.GWei), HoldMining: true})
	b.mineUntilEnded("exit")
	b.wantOpenOrders(0)
}

func TestAnExitClearsItsWay(t *testing.T) {
	b := newBareRunner(t)
	exit := b.cancelling()
	b.strand("stuck", 20)
	b.submit("exit", actor.TheOwner, exit)
	if blocks := b.mineUntilEnded("exit"); blocks > 2 {
		t.Errorf("the exit took %d blocks", blocks)
	}
	if failure := check.Must(b.Get("exit")).Fault; failure != nil {
		t.Fatalf("the exit ended with %s", failure.Code)
	}
	b.faults(control.Faults{})
	if op := b.until("stuck", func(*runner.Operation) bool { return false }); op.Status != runner.NeedsReprepare {
		t.Errorf("the stuck operation is %s", op.Status)
	}
	b.wantOpenOrders(0)
}

func TestAnExitClearsAnotherProgramsStuckTransaction(t *testing.T) {
	b := newBareRunner(t)
	exit := b.cancelling()
	b.faults(control.Faults{GasPrice: big.NewInt(20_000_000), HoldMining: true})
	foreign := &types.LegacyTx{Nonce: b.node.Nonce(b.wallet), To: &common.Address{1}, Gas: params.TxGas, GasPrice: big.NewInt(6_000_000)}
	testkit.Check(t, b.node.Send(check.Must(b.SignTx(types.NewTx(foreign), manifest.Sandbox().ChainID))))
	b.submit("exit", actor.TheOwner, exit)
	b.mineUntilEnded("exit")
	b.wantOpenOrders(0)
}

func TestOneExitsFailureStopsNoOther(t *testing.T) {
	b := newBareRunner(t)
	exits := []action.Intent{b.cancelling(), b.cancelling(), b.cancelling(), b.cancelling()}
	rival := b.node.Trader("rival")
	b.amend = func(*runner.Authorisation) { rival.Fill(exits[0].Order.ID, "5 USDT") }
	b.faults(control.Faults{HoldMining: true})
	b.submit("a", actor.TheOwner, exits...)
	b.sent("a")
	rival.Fill(exits[2].Order.ID, "5 USDT")
	b.node.Mine()
	if op := b.want("a", runner.Completed, "", 3); !op.Results[0].Overtaken || !op.Results[2].Overtaken || len(op.Notes) != 2 {
		t.Errorf("the results are %+v, with the notes %q", op.Results, op.Notes)
	}
	b.wantOpenOrders(0)
}

func TestNoLaterCallIsSentAfterOneIsRefused(t *testing.T) {
	b := newBareRunner(t)
	exit := b.cancelling()
	b.amend = func(a *runner.Authorisation) { a.Parts[1].Steps[0].Value = big.NewInt(1) }
	b.submit("a", actor.TheOwner, b.offering("COTI"), b.offering("COTI"), b.offering("COTI"), exit)
	if op := b.until("a", func(*runner.Operation) bool { return false }); op.Status != runner.Failed || op.Results[2].Skipped == nil {
		t.Errorf("it is %s, with %+v", op.Status, op.Results)
	}
	b.wantOpenOrders(1)
}

func TestOnlyAnExitApprovedByHandGoesWithoutItsEstimate(t *testing.T) {
	b := newBareRunner(t)
	exit := b.cancelling()
	b.node.LieAbout("eth_estimateGas", func(chaintest.Call) chaintest.Answer { return chaintest.NodeError(3, "execution reverted") })
	b.submit("policy", actor.Calling("agent", "policy"), exit)
	b.want("policy", runner.Failed, fault.SimulationReverted, 0)
	b.submit("safeguard", actor.Actor{Kind: actor.Safeguard}, exit)
	b.want("safeguard", runner.Failed, fault.SimulationReverted, 0)
	b.submit("owner", actor.TheOwner, exit)
	b.want("owner", runner.Completed, "", 1)
	b.wantOpenOrders(0)
}

func TestAPrivateCallsGasLimitGrowsWithItsEstimate(t *testing.T) {
	t.Parallel()
	for estimate, want := range map[uint64]uint64{1_000_000: 8_000_000, 5_000_000: 12_500_000, 10_000_000: 25_000_000, 30_000_000: 60_000_000} {
		t.Run(fmt.Sprint(estimate), func(t *testing.T) {
			b := newBareRunner(t)
			b.amend = func(a *runner.Authorisation) { a.GasPrice = big.NewInt(12_000_000) }
			var sent atomic.Pointer[types.Transaction]
			b.node.Tell(func(call chaintest.Call) chaintest.Answer {
				switch call.Method {
				case "eth_estimateGas":
					return chaintest.Answer{Result: chaintest.Encoded(hexutil.Uint64(estimate))}
				case chaintest.SendMethod:
					sent.Store(call.Transaction(t))
				}
				return b.node.Truth(call)
			})
			b.offer("a", "p.COTI")
			op := b.want("a", runner.Completed, "", 2)
			tx := sent.Load()
			if tx.Gas() != want || tx.Cost().Cmp(new(big.Int).Add(tx.Value(), op.Authorisation.MaxNetworkFee())) > 0 {
				t.Errorf("signed for %d gas at %s, want %d within %s", tx.Gas(), tx.GasPrice(), want, op.Authorisation.MaxNetworkFee())
			}
		})
	}
}

func TestOperationsTogetherLeaveTheGasMoney(t *testing.T) {
	b := newBareRunner(t)
	half := b.offering("COTI")
	balance := check.Must(b.node.Balance(manifest.COTI(), b.wallet))
	fee := action.Pin([]action.Intent{half}, check.Must(action.Gather(t.Context(), b.node.Client, []action.Intent{half}, nil)))[0].MaxFee
	balance.Sub(balance, big.NewInt(action.GasMoney/2))
	half.Amounts[action.OfferAmount] = balance.Sub(balance.Rsh(balance, 1), fee)
	b.faults(control.Faults{HoldMining: true})
	b.submit("a", actor.TheOwner, half)
	b.sent("a")
	b.submit("b", actor.TheOwner, half)
	b.until("b", func(op *runner.Operation) bool { return op.Status == runner.Confirming })
	b.node.Mine()
	b.wantOpenOrders(1)
	b.want("b", runner.NeedsReprepare, fault.ReprepareRequired, 1)
}

func TestAnExitInABatchGetsPastAStuckOperationOnItsToken(t *testing.T) {
	b := newBareRunner(t)
	exit := b.cancelling()
	b.faults(heldMining)
	b.offer("stuck", "USDC.e")
	b.sent("stuck")
	b.faults(control.Faults{HoldMining: true, GasPrice: big.NewInt(20_000_000)})
	b.amend = func(a *runner.Authorisation) { a.GasPrice = big.NewInt(params.GWei) }
	b.submit("requote", actor.TheOwner, exit, b.offering("USDC.e"))
	b.mineUntilEnded("requote")
	if status := b.node.Order(exit.Order.ID).Status; status != order.Cancelled {
		t.Errorf("the old order is %s", status)
	}
}

func TestAnExitIsNotGivenUpForOneThatIsAsStuck(t *testing.T) {
	b := newBareRunner(t)
	exits := map[string]action.Intent{"a": b.cancelling(), "b": b.cancelling()}
	b.faults(heldMining)
	for id, exit := range exits {
		b.submit(id, actor.Calling("agent", "policy"), exit)
		b.sent(id)
	}
	b.faults(control.Faults{HoldMining: true, GasPrice: big.NewInt(20_000_000)})
	for id := range exits {
		b.until(id, func(op *runner.Operation) bool { return op.Delay.NeedsOwner })
	}
	b.faults(heldMining)
	b.mineUntilEnded("a")
	b.mineUntilEnded("b")
	b.wantOpenOrders(0)
}

var heldMining = control.Faults{HoldMining: true}
