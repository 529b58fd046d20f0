// Package soak runs many operations through the built programs while things go wrong, and
// then compares what the agents were told with the blocks themselves.
package soak

import (
	"bytes"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/receipt"
)

// attempt is one operation as its agent saw it end.
type attempt struct {
	id, kind, policy string
	// usdc is what the agent asked to pay in USDC.e, in base units.
	usdc         int64
	agent        *testkit.Agent
	status, code string
	hashes       []common.Hash
	// undone is set if the agent was told that the chain undid a transaction.
	undone bool
}

func (a *attempt) observe(reply testkit.Reply) {
	a.status, a.hashes = reply.Get("status"), reply.Transactions()
	a.code, _ = reply.Find("errorCode")
	a.undone = strings.Contains(reply.Text, "undid a transaction")
}

// observeAgain takes the last word. An ending may change only if the agent is told why, and a failure never becomes a trade.
func (a *attempt) observeAgain(t *testing.T) {
	told := *a
	if a.observe(a.agent.Await(a.id)); a.status != told.status && (!a.undone || a.status == "completed") {
		t.Errorf("%s (%s) was %s, and is now %s", a.id, a.kind, told.status, a.status)
	}
}

// journal collects the attempts of all agents.
type journal struct {
	mu       sync.Mutex
	attempts []attempt
}

func (j *journal) add(a attempt) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.attempts = append(j.attempts, a)
}

func (j *journal) count() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.attempts)
}

// mined is one of the wallet's transactions, as a block holds it.
type mined struct {
	node.Transaction
	receipt *node.Receipt
}

// walk reads every block, and returns the wallet's transactions from a nonce on.
func walk(t *testing.T, trader *testkit.Trader, fromNonce uint64) map[common.Hash]*mined {
	client, err := rpc.Dial(trader.Chain.URL)
	testkit.Check(t, err)
	defer client.Close()
	var newest hexutil.Uint64
	testkit.Check(t, client.Call(&newest, "eth_blockNumber"))
	all, next := map[common.Hash]*mined{}, fromNonce
	for number := range newest + 1 {
		var block struct{ Transactions []node.Transaction }
		testkit.Check(t, client.Call(&block, "eth_getBlockByNumber", number, true))
		for _, tx := range block.Transactions {
			if tx.From != trader.Wallet || uint64(tx.Nonce) < fromNonce {
				continue
			}
			if uint64(tx.Nonce) != next {
				t.Fatalf("nonce %d follows %d", tx.Nonce, next-1)
			}
			next++
			all[tx.Hash] = &mined{Transaction: tx}
			testkit.Check(t, client.Call(&all[tx.Hash].receipt, "eth_getTransactionReceipt", tx.Hash))
		}
	}
	if pending := trader.Nonce(); pending != next {
		t.Errorf("%d transactions are still waiting at the node", pending-next)
	}
	return all
}

// trades reports whether the transaction succeeded and was neither a token's approval nor a cancelled nonce.
func (m *mined) trades() bool {
	for _, asset := range manifest.Assets() {
		if asset.Address == m.To {
			return false
		}
	}
	return m.receipt.Succeeded() && m.To != m.From
}

// takesOrderOff reports whether the transaction is what the owner's cancel-all sends.
func (m *mined) takesOrderOff() bool {
	escrow, toEscrow := order.EscrowAt(m.To)
	if !toEscrow {
		return m.To == m.From && len(m.Input) == 0
	}
	return strings.HasPrefix(check.Must(contract.Of(escrow).ABI().MethodById(m.Input)).RawName, "cancel")
}

// checkLog requires that the wallet's receipts verify against the chain, and returns them as text.
func checkLog(t *testing.T, trader *testkit.Trader) string {
	file := filepath.Join(t.TempDir(), "receipts.json")
	trader.Do("export " + file)
	text := check.Must(os.ReadFile(file))
	if verdict := check.Must(receipt.Verify(t.Context(), bytes.NewReader(text), receipt.Options{Node: trader.Chain.Node})); !verdict.OK() {
		t.Errorf("the export: %v", verdict)
	}
	return string(text)
}

func checkAllowances(t *testing.T, trader *testkit.Trader) {
	for _, escrow := range manifest.Escrows {
		if left := trader.Chain.Allowance(trader.Wallet, "USDC.e", escrow); left.Sign() != 0 {
			t.Errorf("%s may still take %s units of USDC.e", escrow, left)
		}
	}
}

type transfer struct {
	From, To common.Address
	Value    *big.Int
}

func (m *mined) usdcPaid(t *testing.T) (units int64) {
	transfers, err := contract.Events[transfer](contract.Token(manifest.MustAsset("USDC.e")), "Transfer", m.receipt.Logs)
	testkit.Check(t, err)
	for _, moved := range transfers {
		if moved.From == m.From {
			units += moved.Value.Int64()
		}
	}
	return units
}

// audit checks that every transaction belongs to one operation or to a cancel-all, that each completed
// operation traded exactly once and no other did, and returns the USDC.e spent by policy.
func audit(t *testing.T, trader *testkit.Trader, fromNonce uint64, attempts []attempt) map[string]int64 {
	unclaimed, spent := walk(t, trader, fromNonce), map[string]int64{}
	for _, a := range attempts {
		var trades int
		var paid int64
		for _, hash := range a.hashes {
			tx := unclaimed[hash]
			if tx == nil {
				t.Errorf("%s (%s, %s) reports %s, which is not on the chain or is another operation's", a.id, a.kind, a.status, hash)
				continue
			}
			delete(unclaimed, hash)
			if paid += tx.usdcPaid(t); tx.trades() {
				trades++
			}
		}
		wantTrades, wantPaid := 0, int64(0)
		if a.status == "completed" {
			wantTrades, wantPaid = 1, a.usdc
		}
		if trades != wantTrades || paid != wantPaid {
			t.Errorf("%s (%s) is %s, yet traded %d times and paid %d of %d", a.id, a.kind, a.status, trades, paid, a.usdc)
		}
		spent[a.policy] += paid
	}
	log := checkLog(t, trader)
	for hash, tx := range unclaimed {
		if !tx.takesOrderOff() || !strings.Contains(log, hash.Hex()) {
			t.Errorf("no operation reports %s, nonce %d", hash, tx.Nonce)
		}
	}
	checkAllowances(t, trader)
	return spent
}
