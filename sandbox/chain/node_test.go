package chain_test

import (
	"context"
	"errors"
	"math/big"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

const price = 10_000_000

func (r *rig) send(tx *types.Transaction) error { return r.eth.SendTransaction(r.Context(), tx) }

func (r *rig) isMined(tx *types.Transaction) bool {
	_, err := r.eth.TransactionReceipt(r.Context(), tx.Hash())
	if err != nil && !errors.Is(err, ethereum.NotFound) {
		r.Fatal(err)
	}
	return err == nil
}

func (r *rig) batch(size int) error {
	calls := make([]rpc.BatchElem, size)
	for i := range calls {
		calls[i] = rpc.BatchElem{Method: "eth_chainId", Result: new(string)}
	}
	return errors.Join(r.eth.Client().BatchCallContext(r.Context(), calls), calls[0].Error)
}

func TestPoolFollowsANodesRules(t *testing.T) {
	r := start(t)
	testkit.Check(r.T, r.send(r.payment(1, price)))
	r.refuses(r.send(r.payment(1, price)), "already known")
	r.refuses(r.send(r.payment(1, price*109/100)), "replacement transaction underpriced")
	replacement := r.payment(1, price*110/100)
	testkit.Check(r.T, r.send(replacement))
	if _, pending, err := r.eth.TransactionByHash(t.Context(), replacement.Hash()); err != nil || !pending {
		t.Errorf("behind a gap: pending %v, %v", pending, err)
	}
	testkit.Check(r.T, r.send(r.payment(0, price)))
	if !r.isMined(replacement) || r.isMined(r.payment(1, price)) {
		t.Error("the replacement was not the one mined")
	}
	r.refuses(r.send(replacement), "nonce too low")
	r.refuses(r.send(r.payment(2, 1e14)), "exceeds the configured cap")
	r.refuses(r.send(r.sign(&types.LegacyTx{Nonce: 2, To: &stranger, Gas: 21_000, Value: new(big.Int).Lsh(common.Big1, 100)})), "insufficient funds")
	mainnet := types.LatestSignerForChainID(new(big.Int).SetUint64(manifest.Mainnet().ChainID))
	r.refuses(r.send(types.MustSignNewTx(r.key, mainnet, &types.LegacyTx{Nonce: 2, To: &stranger, Gas: 21_000})), "invalid sender")
}

func TestBlocksLogsAndPastState(t *testing.T) {
	r := start(t)
	token := contract.Token(usdc)
	approval := r.call(token, nil, "approve", stranger, big.NewInt(7))
	estimate := check.Must(r.eth.EstimateGas(t.Context(), approval))
	receipt := r.mine(approval, estimate)
	if receipt.Status != types.ReceiptStatusSuccessful || estimate > receipt.GasUsed*105/100 {
		t.Errorf("status %d with %d of %d gas", receipt.Status, receipt.GasUsed, estimate)
	}
	r.succeeds(r.call(token, nil, "approve", stranger, big.NewInt(8)))
	block := check.Must(r.eth.BlockByNumber(t.Context(), receipt.BlockNumber))
	funding := check.Must(r.eth.BlockByHash(t.Context(), block.ParentHash()))
	if block.Hash() != receipt.BlockHash || block.Transactions()[0].Hash() != receipt.TxHash {
		t.Error("the block does not match the receipt")
	}
	allowance := r.call(token, nil, "allowance", r.wallet, stranger)
	for number, want := range map[*big.Int]int64{funding.Number(): 0, block.Number(): 7, nil: 8} {
		if got := word(check.Must(r.eth.CallContract(t.Context(), allowance, number)), 0); got.Int64() != want {
			t.Errorf("at block %v the allowance is %v, want %d", number, got, want)
		}
	}
	query := ethereum.FilterQuery{Addresses: []common.Address{usdc.Address}, Topics: [][]common.Hash{nil, {common.BytesToHash(r.wallet[:])}}}
	if logs := check.Must(r.eth.FilterLogs(t.Context(), query)); len(logs) != 2 || logs[0].TxHash != receipt.TxHash {
		t.Errorf("found %v", logs)
	}
	for text, faults := range map[string]control.Faults{"more than 1 results": {MaxLogs: 1}, "block range": {MaxLogBlocks: 2}} {
		r.fault(faults)
		_, err := r.eth.FilterLogs(t.Context(), query)
		r.refuses(err, text)
	}
	for range 128 {
		r.chain.Mine()
	}
	_, err := r.eth.CallContract(t.Context(), allowance, block.Number())
	r.refuses(err, "missing trie node")
	_, err = r.eth.CallContract(t.Context(), ethereum.CallMsg{Data: []byte{0x5f}}, nil)
	r.refuses(err, "PUSH0")
}

func TestTrafficIsCountedAndLimited(t *testing.T) {
	r := start(t)
	testkit.Check(r.T, r.batch(100))
	if stats := check.Must(r.controls.Stats()); stats.Requests != 1 || stats.Calls["eth_chainId"] != 100 || stats.ResponseBytes < 4000 {
		t.Errorf("counted %+v", stats)
	}
	r.refuses(r.batch(101), "")
	testkit.Check(r.T, r.controls.ResetStats())
	if stats := check.Must(r.controls.Stats()); stats.Requests+stats.ResponseBytes+len(stats.Calls) != 0 {
		t.Errorf("after a reset: %+v", stats)
	}
	r.eth.Client().SetHeader("Origin", "https://page.invalid")
	r.refuses(r.batch(1), "403")
}

func TestAControlWorksInAMixedBatch(t *testing.T) {
	r := start(t)
	r.fault(control.Faults{Throttle: 1})
	calls := []rpc.BatchElem{{Method: "eth_chainId", Result: new(string)}, {Method: "sandbox_fund", Args: []any{stranger}, Result: new(any)}}
	testkit.Check(r.T, errors.Join(r.eth.Client().BatchCallContext(t.Context(), calls), calls[0].Error, calls[1].Error))
	r.holds(usdc, stranger, "100000")
}

func TestTransportFaults(t *testing.T) {
	r := start(t)
	for name, each := range map[string]struct {
		faults control.Faults
		runs   bool
	}{
		"throttle": {control.Faults{Throttle: 1}, false}, "lost request": {control.Faults{LoseRequests: 1}, false},
		"hang": {control.Faults{Hang: 1}, false}, "lost reply": {control.Faults{LoseReplies: 1}, true}, "rubbish": {control.Faults{Rubbish: 1}, true},
	} {
		each.faults.Methods, each.faults.Strikes = []string{"eth_sendRawTransaction"}, 1
		r.fault(each.faults)
		tx := r.payment(check.Must(r.eth.PendingNonceAt(t.Context(), r.wallet)), price)
		patience := time.Minute
		if each.faults.Hang > 0 {
			patience = 100 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		err := r.eth.Client().CallContext(ctx, new(common.Hash), "eth_sendRawTransaction", "0x"+common.Bytes2Hex(check.Must(tx.MarshalBinary())))
		cancel()
		if err == nil || r.isMined(tx) != each.runs {
			t.Errorf("%s: error %v, mined %v", name, err, r.isMined(tx))
		}
	}
	for _, faults := range []control.Faults{{NoBatches: true}, {MaxBatch: 1}} {
		r.fault(faults)
		r.refuses(r.batch(2), "")
	}
	r.fault(control.Faults{MinInterval: time.Hour, ThrottleAsForbidden: true})
	testkit.Check(r.T, r.batch(1))
	r.refuses(r.batch(1), "403")
	r.refuses(r.controls.SetFaults(control.Faults{Hang: 2}), "from 0 to 1")
}

func TestMiningFaults(t *testing.T) {
	r := start(t)
	first := r.payment(0, price)
	r.fault(control.Faults{HoldMining: true})
	testkit.Check(r.T, r.send(first))
	expect := func(when string, mined bool, nonce uint64) {
		t.Helper()
		if got := check.Must(r.eth.PendingNonceAt(t.Context(), r.wallet)); r.isMined(first) != mined || got != nonce {
			t.Errorf("%s: mined %v with pending nonce %d", when, r.isMined(first), got)
		}
	}
	expect("held", false, 1)
	testkit.Check(r.T, r.controls.Mine())
	expect("mined", true, 1)
	r.fault(control.Faults{HoldMining: true, StaleNonces: 1})
	expect("stale", true, 0)
	r.fault(control.Faults{HoldMining: true, Lag: 1})
	expect("lagging", false, 0)
	r.fault(control.Faults{BlockTime: time.Hour})
	testkit.Check(r.T, r.controls.Reorganise(false))
	expect("reorganised", false, 1)
	testkit.Check(r.T, r.controls.Mine())
	testkit.Check(r.T, r.controls.Reorganise(true))
	expect("dropped", false, 0)
	r.holds(manifest.COTI(), r.wallet, "1000000")

	r.fault(control.Faults{GasPrice: big.NewInt(2 * price)})
	testkit.Check(r.T, r.send(first))
	expect("underpriced", false, 1)
	r.fault(control.Faults{Reorganise: 1, Strikes: 1})
	before := r.chain.Receipt(first.Hash())
	testkit.Check(r.T, r.send(r.payment(1, price)))
	if after := r.chain.Receipt(first.Hash()); after.BlockHash == before.BlockHash {
		t.Error("the transaction kept its block")
	}
	r.holds(manifest.COTI(), stranger, "0.000000000000000002")
}

func TestStateFaultsComeAndGo(t *testing.T) {
	r := start(t)
	escrow := contract.Of(manifest.StandardEscrow)
	pinned, _ := manifest.Sandbox().Contract(manifest.StandardEscrow)
	oracle := contract.Oracle.At(manifest.Sandbox().Oracle)
	expect := func(healthy bool, fee, rate int64) {
		t.Helper()
		sameCode := crypto.Keccak256Hash(r.chain.Code(escrow.Address)) == pinned.CodeHash
		hasBaseFee := check.Must(r.eth.HeaderByNumber(t.Context(), nil)).BaseFee != nil
		gotFee, gotRate := word(r.view(escrow, "feeAmount"), 0), word(r.view(oracle, "getPrice", "COTI"), 0)
		if sameCode != healthy || hasBaseFee != healthy || gotFee.Int64() != fee || gotRate.Int64() != rate {
			t.Errorf("same code %v, base fee %v, fee %v, rate %v", sameCode, hasBaseFee, gotFee, gotRate)
		}
	}
	r.fault(control.Faults{ChangedCode: []manifest.Key{pinned.Key}, NoBaseFee: true, EscrowFee: big.NewInt(3), Oracle: feed.Fault{Factor: big.NewRat(2, 1)}})
	expect(false, 3, 1e17)
	r.fault(control.Faults{Oracle: feed.Fault{Stale: true}})
	r.reverts(oracle, r.call(oracle, nil, "getPrice", "COTI"), "StaleOracleData")
	r.fault(control.Faults{})
	expect(true, 5e14, 5e16)
}

func TestFeedsMoveAndFail(t *testing.T) {
	r := start(t)
	expect := func(carbon, hyperliquid string) {
		t.Helper()
		rate := fetch(http.MethodGet, r.url+feed.CarbonPath+"?convert=USD&address=0x"+strings.Repeat("e", 40), "")
		book := fetch(http.MethodPost, r.url+feed.HyperliquidPath, `{"type":"l2Book","coin":"COTI"}`)
		if !strings.Contains(rate, carbon) || !strings.Contains(book, hyperliquid) {
			t.Errorf("want %s and %s in %s %.120s", carbon, hyperliquid, rate, book)
		}
	}
	expect(`"USD":0.05}`, `[[{"px":"0.049995"`)
	r.fault(control.Faults{Carbon: feed.Fault{Stale: true}})
	testkit.Check(r.T, r.controls.SetPrices(feed.Prices{"COTI": big.NewRat(1, 10)}))
	expect(`"USD":0.05}`, `[[{"px":"0.09999"`)
	r.fault(control.Faults{Carbon: feed.Fault{Factor: big.NewRat(10, 1)}, Hyperliquid: feed.Fault{Down: true}})
	expect(`"USD":1}`, "Unavailable")
	r.refuses(r.controls.SetPrices(feed.Prices{"DOGE": big.NewRat(1, 1)}), "has no price")
}

func TestReadsRunBesideMining(t *testing.T) {
	r := start(t)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 20 {
				r.holds(pUSDC, r.wallet, "10000")
				r.view(contract.Token(usdc), "balanceOf", r.wallet)
			}
		})
	}
	for nonce := range uint64(20) {
		testkit.Check(r.T, r.send(r.payment(nonce, price)))
	}
	readers.Wait()
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		check.Must(chain.New()).Close()
	}
}
