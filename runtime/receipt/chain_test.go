package receipt

import (
	"bytes"
	"crypto/ecdsa"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// recorder sends an operation's steps in any order, and writes its receipt.
type recorder struct {
	*chaintest.Sandbox
	t      *testing.T
	wallet chaintest.Trader
	key    *ecdsa.PrivateKey
	sealer Sealer
	parts  []action.Part
	entry  Entry
}

func newRecorder(t *testing.T) *recorder {
	r := &recorder{Sandbox: chaintest.New(t), t: t, key: crypto.ToECDSAUnsafe(crypto.Keccak256([]byte("wallet")))}
	r.wallet = r.Trader("wallet")
	r.sealer = check.Must(NewSealer(manifest.Sandbox(), r.wallet.Address, auditKey(1), coti.SignWith(r.key)))
	return r
}

func (r *recorder) fill(payment string) action.Intent {
	asset, units := r.Amount(payment)
	return action.NewFill(r.wallet.Address, r.Order(r.Trader("maker").Offer("2000 COTI", "100 "+asset.Symbol)).Quote(""), units)
}

func (r *recorder) authorise(intents ...action.Intent) {
	facts := check.Must(action.Gather(r.t.Context(), r.Client, intents, nil))
	r.parts = check.Must(action.Build(intents, facts, r.Now(), &action.Private{Account: r.wallet.Account}))
	r.entry = Entry{Type: OperationEntry, At: noon, Operation: Operation{Status: completed}}
	r.Check(r.entry.Authorise(Authorisation{ByOwner, noon, r.Now(), action.Version}, facts, r.parts))
}

func (r *recorder) mine(t Transaction, step action.Step) (mined *node.Receipt) {
	tx := types.MustSignNewTx(r.key, types.NewEIP155Signer(new(big.Int).SetUint64(manifest.Sandbox().ChainID)), &types.LegacyTx{
		Nonce: r.Nonce(r.wallet.Address), GasPrice: big.NewInt(params.GWei), Gas: step.Gas, To: &step.To, Value: step.Value, Data: step.Data,
	})
	r.Check(r.Send(tx))
	r.Check(r.Client.Ask(r.t.Context(), func(b *node.Batch) { node.ReceiptOf(b, tx.Hash()).Into(&mined) }))
	t.Hash, t.Nonce, t.GasPrice, t.Block, t.GasUsed = tx.Hash(), tx.Nonce(), tx.GasPrice().String(), uint64(mined.BlockNumber), uint64(mined.GasUsed)
	if t.Fate = Reverted; mined.Succeeded() {
		t.Fate = Succeeded
	}
	r.entry.Transactions = append(r.entry.Transactions, t)
	return mined
}

func (r *recorder) send(part, step int) {
	mined := r.mine(Transaction{Part: part, Step: step}, r.parts[part].Steps[step])
	if r.parts[part].Steps[step].Role == action.Call && mined.Succeeded() {
		r.entry.Parts[part].Settle(check.Must(action.Settle(r.parts[part], mined, r.wallet.Key)), nil)
	}
}

// seal signs a copy of the receipt, after any changes to it.
func (r *recorder) seal(changes ...func(*Entry)) Sealed {
	e := r.entry
	e.Parts, e.Transactions = slices.Clone(e.Parts), slices.Clone(e.Transactions)
	for _, change := range changes {
		change(&e)
	}
	e.Total()
	return check.Must(r.sealer.Seal(e))
}

// expect requires a mismatch at the field, or with "" none.
func (r *recorder) expect(field string, file []byte) Verdict {
	r.t.Helper()
	v := check.Must(Verify(r.t.Context(), bytes.NewReader(file), Options{Node: r.Client}))
	if v.Field != field {
		r.t.Errorf("want a mismatch at %q: %v", field, v)
	}
	return v
}

func TestPartsMayBeSentInterleaved(t *testing.T) {
	r := newRecorder(t)
	r.authorise(r.fill("10 USDC.e"), r.fill("10 USDT"), r.fill("20 USDC.e"))
	for _, at := range [][2]int{{0, 0}, {1, 0}, {2, 0}, {1, 1}, {0, 1}} {
		r.send(at[0], at[1])
	}
	if v := r.expect("", r.seal().JSON); v.Recomputed != 3 || v.TransactionsChecked != 5 {
		t.Errorf("%v", v)
	}
	// After a reorganisation, a call can follow an approval that was cancelled.
	cancelled := r.seal(func(e *Entry) { e.Transactions[0].Fate = Cancelled }).JSON
	if v := verify(t, cancelled); !v.OK() {
		t.Errorf("%v", v)
	}
	r.expect("transactions[0].fate", cancelled)
}

func TestALeftoverAllowanceIsClearedByItsOwnApproval(t *testing.T) {
	for _, symbol := range []string{"USDC.e", "p.USDC.e"} {
		r := newRecorder(t)
		r.authorise(r.fill("10 "+symbol), r.fill("10 USDT"))
		r.entry.Status, r.entry.ErrorCode = "failed", fault.StaleState
		r.send(0, 0)
		clearTo := func(spender manifest.Key) {
			left := r.parts[0].Allowances()[0]
			clearing := []action.Intent{action.NewClearAllowance(r.wallet.Address, left.Asset, spender)}
			r.mine(Transaction{Clears: &left}, check.Must(action.Build(clearing, &action.Facts{}, r.Now(), &action.Private{Account: r.wallet.Account}))[0].Steps[0])
		}
		clearTo(manifest.StandardEscrow)
		if v := r.expect("", r.seal().JSON); v.TransactionsChecked != 2 {
			t.Errorf("%v", v)
		}
		r.expect("transactions[1].clears", r.seal(func(e *Entry) { e.Transactions[1].Clears = &r.parts[1].Allowances()[0] }).JSON)
		if symbol == "USDC.e" {
			r.expect("transactions[0].clears", r.seal(func(e *Entry) { e.Transactions[0].Clears = e.Transactions[1].Clears }).JSON)
		}
		clearTo(manifest.DirectEscrow)
		r.expect("transactions[2].clears", r.seal().JSON)
	}
}

func TestAnOvertakenExitDoesNotKeepAnOperationFromCompleting(t *testing.T) {
	r := newRecorder(t)
	ids := []order.ID{r.wallet.Offer("10 COTI", "1 USDT"), r.wallet.Offer("10 COTI", "1 USDT")}
	r.authorise(action.NewUpdate(r.wallet.Address, r.Order(ids[0]), action.Cancel), action.NewUpdate(r.wallet.Address, r.Order(ids[1]), action.Cancel))
	r.Trader("taker").Fill(ids[0], "1 USDT")
	r.send(0, 0)
	r.expect("status", r.seal(func(e *Entry) { e.Parts[0].Overtaken, e.Parts[1].Overtaken = true, true }).JSON)
	r.send(1, 0)
	r.expect("status", r.seal().JSON)
	r.entry.Parts[0].Overtaken = true
	r.expect("", r.seal().JSON)
	r.expect("parts[1].overtaken", r.seal(func(e *Entry) { e.Parts[1].Overtaken = true }).JSON)
}

func TestAWithdrawnReceiptNeedNotAgreeWithTheNode(t *testing.T) {
	r := newRecorder(t)
	r.authorise(r.fill("10 USDC.e"))
	r.send(0, 0)
	r.send(0, 1)
	dropped := r.seal(func(e *Entry) { e.Transactions[1].Block++ })
	r.expect("transactions[1].block", dropped.JSON)
	// The node is asked either before the withdrawal is read, or after.
	for _, between := range []int{0, entriesPerRead} {
		log := []Sealed{dropped}
		for range between {
			log = append(log, r.seal(func(e *Entry) { e.Previous = log[len(log)-1].Hash }))
		}
		withdrawing := func(hash common.Hash) []byte {
			event := check.Must(r.sealer.Seal(Entry{Type: EventEntry, At: noon, By: BySigner, Previous: log[len(log)-1].Hash, Withdraws: hash}))
			return export(r.sealer, slices.Concat(log, []Sealed{event, r.seal(func(e *Entry) { e.Previous = event.Hash })}))
		}
		r.expect("entries[0].transactions[1].block", withdrawing(common.Hash{1}))
		if v := r.expect("", withdrawing(dropped.Hash)); !slices.Equal(v.Withdrawn, []string{dropped.Hash.Hex()}) || v.TransactionsChecked != 2*between+2 {
			t.Errorf("%v", v)
		}
	}
}

func TestAnotherReleasesTransactionsAreStillCheckedOnTheNode(t *testing.T) {
	r := newRecorder(t)
	r.authorise(r.fill("10 USDC.e"))
	r.send(0, 0)
	r.send(0, 1)
	r.entry.Total()
	r.sealer.origin.ManifestHash[0]++
	if v := r.expect("", resigned(r.sealer, r.entry, `"USDC.e"`, `"NEW"`)); v.Recomputed != 0 || v.TransactionsChecked != 2 {
		t.Errorf("%v", v)
	}
	r.entry.Parts[0].Steps[1].DataHash[0]++
	r.expect("parts[0].steps[1].dataHash", resigned(r.sealer, r.entry, `"USDC.e"`, `"NEW"`))
}
