package soak

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
)

// troubles is what befalls the wallet while its agents trade, beside the kills and the faulty node.
type troubles struct {
	t      *testing.T
	trader *testkit.Trader
	// witness says what the signer was doing when a cancel-all fails.
	witness *testkit.Agent
	done    *journal
	faults  control.Faults
	random  *rand.Rand
	// happened counts each kind.
	happened map[string]int
}

func (tr *troubles) next(number int) {
	switch number % 4 {
	case 0:
		tr.strand("stranded within the authorised price", 9_000_000, func() { time.Sleep(time.Second) })
	case 1:
		tr.drop()
	case 2:
		tr.strand("stranded beyond it", 20_000_000, tr.cancelAll)
	case 3:
		tr.cancelAll()
	}
}

func (tr *troubles) set(change func(*control.Faults)) {
	faults := tr.faults
	faults.Seed = tr.random.Uint64()
	change(&faults)
	tr.trader.Chain.Faults(faults)
}

// strand raises the base fee over transactions that wait to be mined.
func (tr *troubles) strand(kind string, baseFee int64, meanwhile func()) {
	tr.set(func(f *control.Faults) { f.HoldMining = true })
	if tr.awaitPool() {
		tr.happened[kind]++
	}
	tr.set(func(f *control.Faults) { f.GasPrice = big.NewInt(baseFee) })
	meanwhile()
	tr.set(func(*control.Faults) {})
}

// awaitPool reports whether a transaction of the wallet came to wait at the node. The agents may have finished.
func (tr *troubles) awaitPool() bool {
	for range 200 {
		var mined, pending uint64
		err := tr.trader.Chain.Node.Ask(tr.t.Context(), func(b *node.Batch) {
			node.MinedNonce(b, tr.trader.Wallet).Into(&mined)
			node.PendingNonce(b, tr.trader.Wallet).Into(&pending)
		})
		if err == nil && pending > mined+1 { // A stale count is one too low.
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

func (tr *troubles) drop() {
	// Several blocks go, so that some hold what has just been reported.
	ended, patience := tr.done.count(), time.Now().Add(5*time.Second)
	tr.resumingUntil(func() bool { return tr.done.count() > ended+2 || time.Now().After(patience) })
	for range 4 {
		if tr.trader.Chain.Control.Reorganise(true) == nil {
			tr.happened["dropped"]++
		}
	}
}

func (tr *troubles) cancelAll() {
	trader := tr.trader
	before := trader.Chain.Funded(trader.Wallet).Orders
	defer func() {
		if tr.t.Failed() {
			tr.t.Logf("open orders: %d; status: %s", len(trader.Chain.Funded(trader.Wallet).Orders), tr.witness.Sign("signer_status", `{}`).Text)
		}
	}()
	if answer := trader.Do("cancel-all"); answer != "done" {
		tr.t.Errorf("cancel-all: %s", answer)
	}
	// The agents may be making new orders by now, and one reading may lag.
	for range 3 {
		after := trader.Chain.Funded(trader.Wallet).Orders
		before = slices.DeleteFunc(before, func(o *order.Order) bool {
			return !slices.ContainsFunc(after, func(open *order.Order) bool { return open.ID == o.ID && open.CreatedAt == o.CreatedAt })
		})
	}
	if tr.happened["cancel-all"]++; len(before) > 0 {
		tr.t.Errorf("cancel-all was done with %s still open", before[0].ID)
	}
}

// resumingUntil waits, as an owner who ends every pause.
func (tr *troubles) resumingUntil(done func() bool) {
	for polls := 0; !done() && !tr.t.Failed(); polls++ {
		if polls%200 == 0 {
			tr.trader.Do("resume")
		}
		time.Sleep(time.Millisecond)
	}
}
