package planner_test

import (
	"bytes"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/market"
)

func (a *agent) sell(usdc string, more ...any) answer {
	a.t.Helper()
	return a.call("prepare_swap", "{'sellAsset':'USDC','buyAsset':'COTI','amount':'%s'%s}", usdc, fmt.Sprint(more...))
}

func (r answer) picks(id order.ID) answer {
	r.t.Helper()
	return r.has("data.status", "ready", "data.selection.order", id)
}

func TestSwapOnASmallBook(t *testing.T) {
	a := newAgent(t)
	a.Check(market.SeedOrders(a.Chain, 10))
	before, _ := a.Balance(manifest.COTI(), a.us.Address)
	plan := a.sell("5000").has("data.selection.buyAmount", "99009.90099009900990099", "data.selection.overReference", "1%")
	a.execute(plan)
	after, _ := a.Balance(manifest.COTI(), a.us.Address)
	if got := manifest.COTI().Format(after.Sub(after, before)); got != plan.Get("data.selection.buyAmount") {
		t.Errorf("the wallet received %s", got)
	}
	t.Log(a.sell("1000").has("data.status", "ready").within(3, 2000).Text)
	a.call("prepare_swap", "{'sellAsset':'COTI','buyAsset':'USDC','amount':'1000'}").has("data.selection.buyAmount", "49.5").within(3, 2000)
}

func TestWarmSwapFollowsEveryChange(t *testing.T) {
	a := newAgent(t)
	a.Check(market.SeedOrders(a.Chain, 2000))
	// Neither the contracts' code nor the seeding block's list of a thousand transactions is the book's cost.
	a.Mine()
	a.call("status", "{}")
	seeded := a.sell("100").Get("data.selection.order")
	warm := func(want any) {
		t.Helper()
		if r := a.sell("100").has("data.status", "ready", "data.selection.order", want).within(4, 2000); r.bytes > 25_000 {
			t.Errorf("%d bytes from the node", r.bytes)
		}
	}
	warm(seeded)

	cheap := a.them.Offer("3000 COTI", "150 USDC.e")
	warm(cheap)
	a.Trader("rival").Fill(cheap, "51 USDC.e")
	warm(seeded)

	cheap = a.them.Offer("3000 COTI", "150 USDC.e")
	warm(cheap)
	dear := a.them.Replace(cheap, "3000 COTI", "160 USDC.e")
	warm(seeded)
	cheap = a.them.Replace(dear, "3000 COTI", "149 USDC.e")
	warm(cheap)
	a.them.Update(cheap, action.Cancel)
	warm(seeded)

	quote := a.them.Quote("5000 COTI", "10 USDC.e", "0.04", "0.05")
	warm(quote)
	a.them.Requote(quote, "0.04", "0.06")
	warm(seeded)
	a.them.Requote(quote, "0.04", "0.049")
	a.them.Update(quote, action.Pause)
	warm(seeded)
	a.them.Update(quote, action.Resume)
	warm(quote)
	a.them.Update(quote, action.Cancel)

	lapsing, extended := a.them.Offer("3000 COTI", "148 USDC.e", a.in(10*time.Second)), a.them.Offer("3000 COTI", "149 USDC.e", a.in(10*time.Second))
	warm(lapsing)
	a.them.Update(extended, action.ExtendExpiry, a.in(time.Hour))
	a.Check(a.Advance(12 * time.Second))
	warm(extended)
	a.them.Update(extended, action.ExtendExpiry, a.in(2*time.Hour))
	warm(extended)

	a.them.Signing().Update(extended, action.Cancel)
	warm(seeded)
	a.Check(a.Reorganise(true))
	a.sell("100").picks(extended)
}

// A node that loses a log leaves the book wrong until the plan's own read of the order shows it.
func TestSwapRecoversFromALostLog(t *testing.T) {
	a := newAgent(t)
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"fromBlock"`), []byte(`"topics":[["`+common.Hash{}.Hex()+`"]],"fromBlock"`))))
		a.ServeHTTP(w, r)
	}))
	defer node.Close()
	a.Check(config.WriteSandbox(a.resolver.Config.Directory, node.URL))
	cancelled, drained, sound := a.them.Offer("3000 COTI", "148 USDC.e"), a.them.Offer("3000 COTI", "149 USDC.e"), a.them.Offer("3000 COTI", "150 USDC.e")
	a.sell("100").picks(cancelled)
	a.them.Update(cancelled, action.Cancel)
	a.Trader("rival").Fill(drained, "100 USDC.e")
	a.sell("100", ",'quoteOnly':true").has("data.selection.order", cancelled)
	a.sell("100").picks(sound)
}

func TestSwapMindsWhatTheWalletHasPaid(t *testing.T) {
	a := newAgent(t)
	a.us.Offer("9000 COTI", "300 USDC.e")
	once := a.them.Offer("6000 COTI", "280 USDC.e", chaintest.With(order.FillPolicy{PartialFillsAllowed: true, OneFillPerWallet: true}))
	capped := a.them.Offer("6000 COTI", "290 USDC.e", chaintest.With(order.FillPolicy{PartialFillsAllowed: true, MaxRequestAmountPerWallet: big.NewInt(100e6)}))
	plain := a.them.Offer("6000 COTI", "300 USDC.e")
	a.Trader("rival").Fill(once, "10 USDC.e")
	a.execute(a.sell("60").picks(once))
	a.execute(a.sell("60").picks(capped).within(3, 2000))
	for range 2 {
		a.sell("41").picks(plain)
		a.sell("40").picks(capped)
		a.sell("40", fmt.Sprintf(",'wallet':'%s'", a.Trader("rival").Address)).has("data.selection.price", "0.033333333333333333333333")
		a.restart()
	}
}

func TestSwapPriceGuard(t *testing.T) {
	a := newAgent(t)
	atTen := a.them.Offer("1000 COTI", "55 USDC.e")
	a.sell("55").picks(atTen)
	over := a.them.Offer("2000 COTI", "110.000001 USDC.e")
	a.sell("100").refuses("unsupported", "limitPrice")
	a.sell("100", ",'limitPrice':'0.055'").has("data.status", "unsupported", "data.envelope", nil)
	a.sell("100", ",'limitPrice':'0.056'").picks(over).says("Poor price")
	a.sell("100", ",'limitPrice':'19'").refuses("invalid_input", "limitPrice").says("upside down")
	a.sell("100", ",'quoteOnly':true").has("data.status", "quote", "data.envelope", nil, "data.selection.order", over).says("Poor price")

	a.them.Offer("1 HOTDOG", "100 USDC.e")
	a.call("prepare_swap", "{'sellAsset':'USDC','buyAsset':'HOTDOG','amount':'100'}").has("data.status", "ready").says("unchecked")
}

func TestExpiredPlansAreCleared(t *testing.T) {
	a := newAgent(t)
	a.them.Offer("1000 COTI", "50 USDC.e")
	plans := func() []string {
		a.sell("5").has("data.status", "ready")
		files, err := filepath.Glob(filepath.Join(a.resolver.Config.Directory, "plans", "*"))
		a.Check(err)
		return files
	}
	old := plans()[0]
	a.Check(os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour)))
	if left := plans(); len(left) != 1 || left[0] == old {
		t.Errorf("left are %v", left)
	}
}

func TestSwapSplits(t *testing.T) {
	a := newAgent(t)
	a.them.Offer("1000 COTI", "50 USDC.e")
	a.them.Quote("1000 COTI", "1 USDC.e", "0.04", "0.051")
	a.them.Offer("10000 COTI", "515 USDC.e", chaintest.With(order.FillPolicy{}))
	a.them.Offer("2000 COTI", "104 USDC.e")
	for range 20 {
		a.them.Offer("0.01 COTI", "0.000001 USDC.e")
	}
	a.sell("153").has("data.status", "unsupported").says("split true")
	a.call("prepare_swap", "{'sellAsset':'USDC','buyAsset':'COTI','amount':'2500','inputMode':'buy','split':true}").has("data.selection.sellAmount", "127")
	plan := a.sell("153", ",'split':true").has("data.selection.fills.#", 3, "data.selection.buyAmount", "3000", "data.effects.spends.0.amount", "153")
	before, _ := a.Balance(manifest.COTI(), a.us.Address)
	a.execute(plan)
	if after, _ := a.Balance(manifest.COTI(), a.us.Address); manifest.COTI().Format(after.Sub(after, before)) != "3000" {
		t.Errorf("the wallet received %s wei", after)
	}
}

func TestSplitKeepsEveryFillWithinTheLimit(t *testing.T) {
	a := newAgent(t)
	a.them.Offer("2000 COTI", "90 USDC.e")
	a.them.Offer("2000 COTI", "108 USDC.e")
	even := a.them.Offer("2000 COTI", "100 USDC.e", chaintest.With(order.FillPolicy{}))
	a.sell("100", ",'split':true").has("data.selection.fills.#", 2)
	a.sell("100", ",'split':true,'limitPrice':'0.05'").picks(even)
}

func TestHiddenOrdersAreShownButNeverChosen(t *testing.T) {
	a := newAgent(t)
	a.them.Offer("2000 p.COTI", "90 USDC.e", chaintest.Hidden)
	a.them.Quote("2000 p.COTI", "90 USDC.e", "0.04", "0.046", chaintest.Hidden)
	for _, split := range []bool{false, true} {
		a.call("prepare_swap", "{'sellAsset':'USDC','buyAsset':'p.COTI','amount':'5','split':%t}", split).has("data.status", "unsupported")
		a.call("prepare_swap", "{'sellAsset':'p.COTI','buyAsset':'USDC','amount':'5','split':%t}", split).has("data.status", "unsupported")
	}
	const hiddenPair = "'baseAsset':'p.COTI','quoteAsset':'USDC'"
	a.call("order_book", "{%s}", hiddenPair).has("data.asks.hiddenCount", 2, "data.asks.orders.0.price", "0.045", "data.asks.orders.0.amount", nil)
	a.call("compare_price_references", "{%s,'side':'buy','amount':'5'}", hiddenPair).has("data.ranking", nil, "data.references.0.liquidityChecked", false)
}

func TestSwapPassesOverAnOrderThatFailsSimulation(t *testing.T) {
	a := newAgent(t)
	// The registry takes no COTI, so an order of its making cannot be paid.
	maker, usdc := manifest.Registry.Address(), manifest.MustAsset("USDC.e")
	escrow, deposit := contract.Of(manifest.StandardEscrow), big.NewInt(51e6)
	_, asked := a.Amount("1000 COTI")
	approve, _ := contract.ERC20.Pack("approve", escrow.Address, deposit)
	create, _ := escrow.Pack("createTradeAdvanced", order.AssetAmount{AssetType: 1, Token: usdc.Address, Amount: deposit},
		order.AssetAmount{Amount: asked}, [20]byte{}, uint64(0), true, [32]byte{}, new(big.Int))
	a.Check(a.SetFaults(control.Faults{EscrowFee: new(big.Int)}))
	_, err := a.Transact(chain.Mint(usdc, maker, deposit), chain.Call{From: maker, To: usdc.Address, Data: approve}, chain.Call{From: maker, To: escrow.Address, Data: create})
	a.Check(err)
	const swap = "{'sellAsset':'COTI','buyAsset':'USDC','amount':'1000'}"
	a.call("prepare_swap", swap).has("data.status", "unsupported", "data.reason", "ETH_CALL_SIMULATION_FAILED")
	sound := a.them.Offer("50 USDC.e", "1000 COTI")
	a.call("prepare_swap", swap).picks(sound).says("passed over")
}

func TestSwapRefusesBadInput(t *testing.T) {
	a := newAgent(t)
	a.them.Offer("100000 COTI", "5000 USDC.e")
	a.call("prepare_swap", "{}").has("data.status", "needs_input", "data.missing.#", 3, "data.selection", nil, "data.intent", nil)
	a.sell("5,000").refuses("invalid_input", "amount").says(`\"5000\"`)
	a.sell("0").refuses("invalid_input", "amount")
	a.sell("2.5000001").refuses("invalid_input", "amount")
	a.sell("1", ",'limitPrice':'0'").refuses("invalid_input", "limitPrice")
	a.sell("1", ",'wallet':'0x0000000000000000000000000000000000000bad'").refuses("invalid_input", "amount").says("balance")
	a.call("prepare_swap", "{'sellAsset':'COTI','buyAsset':'native','amount':'1'}").refuses("invalid_input", "buyAsset")
	a.call("prepare_swap", "{'sellAsset':'p.PENGO','buyAsset':'COTI','amount':'1'}").refuses("unsupported", "sellAsset")
}

// bruteForce asks the escrow itself what each order would give, and returns the most.
func (a *agent) bruteForce(payment *big.Int) *big.Int {
	best, escrow := new(big.Int), contract.Of(manifest.StandardEscrow)
	read := func(method string, value *big.Int, args ...any) ([]byte, error) {
		data, err := escrow.Pack(method, args...)
		a.Check(err)
		return a.Read(chain.Call{From: a.us.Address, To: escrow.Address, Value: value, Data: data})
	}
	next, err := read("nextTradeId", nil)
	a.Check(err)
	// A fill goes through only where the order asks for COTI and takes this much of it from this wallet.
	for id := range new(big.Int).SetBytes(next).Int64() {
		if output, err := read("fillTrade", payment, big.NewInt(id), payment, new(big.Int)); err == nil && new(big.Int).SetBytes(output).Cmp(best) > 0 {
			best.SetBytes(output)
		}
	}
	return best
}

func (a *agent) disturb(random *rand.Rand, ids []order.ID) []order.ID {
	for range 15 {
		coti := 500 + random.Int64N(50_000)
		_, floor := a.Amount(fmt.Sprint(random.Int64N(coti), " COTI"))
		policy := []order.FillPolicy{
			{}, {PartialFillsAllowed: true}, {PartialFillsAllowed: true, OneFillPerWallet: true},
			{PartialFillsAllowed: true, MinPartialFillBps: uint16(random.UintN(5000))},
			{PartialFillsAllowed: true, MinRequestAmount: floor}, {PartialFillsAllowed: true, MaxRequestAmountPerWallet: floor},
		}[random.IntN(6)]
		maker := []chaintest.Trader{a.us, a.them, a.them, a.them}[random.IntN(4)]
		usdc := manifest.MustAsset("USDC.e").Exact(big.NewInt(coti * (49_000 + random.Int64N(2000))))
		ids = append(ids, maker.Offer(usdc, fmt.Sprint(coti, " COTI"), chaintest.With(policy), a.in(time.Duration(20+random.IntN(200))*time.Second)))
	}
	for _, id := range ids {
		if o := a.Order(id); o.Maker == a.them.Address && o.StatusAt(a.Now().Add(5*time.Second)) == order.Open && random.IntN(8) == 0 {
			a.them.Update(id, action.ExtendExpiry, chaintest.Until(int64(o.ExpiresAt)+100))
		}
	}
	a.Check(a.Advance(30 * time.Second))
	return ids
}

func TestSwapAndCompareAgreeWithBruteForce(t *testing.T) {
	for seed, size := range []int{2000, 150, 150} {
		a, random := newAgent(t), rand.New(rand.NewPCG(uint64(seed), 1))
		a.Check(market.SeedOrders(a.Chain, size))
		a.Check(a.SetFaults(control.Faults{MaxPage: int64(seed * 9)}))
		var ids []order.ID
		for range 3 {
			ids = a.disturb(random, ids)
			for range 2 + 3*seed {
				amount := fmt.Sprint(1 + random.Int64N(int64(1)<<(8+random.IntN(8))))
				_, payment := a.Amount(amount + " COTI")
				plan := a.call("prepare_swap", "{'sellAsset':'COTI','buyAsset':'USDC','amount':'%s'}", amount)
				plan.has("data.selection.buyAmount", manifest.MustAsset("USDC.e").Format(a.bruteForce(payment)))

				ranked := a.call("compare_price_references", "{'baseAsset':'COTI','quoteAsset':'USDC','side':'sell','amount':'%s'}", amount)
				id, err := order.ParseHandle("order", ranked.Get("data.executableReferences.0.order.handle"))
				a.Check(err)
				ranked.has("data.ranking.bestReferenceId", "chainwhisper:"+id.String())
				plan.has("data.selection.buyAmount", manifest.MustAsset("USDC.e").Format(a.Order(id).Quote("").Output(payment)))
				a.execute(plan)
			}
		}
	}
}

func BenchmarkSwap(b *testing.B) {
	for _, size := range []int{10, 2000, 20_000} {
		a := newAgent(b)
		a.Check(market.SeedOrders(a.Chain, size))
		before := heapBytes()
		a.sell("5000")
		kept := heapBytes() - before
		a.Mine()
		a.Check(a.SetFaults(control.Faults{Latency: 50 * time.Millisecond}))
		for _, state := range []string{"cold", "warm"} {
			b.Run(fmt.Sprint(state, "/", size), func(b *testing.B) {
				a.t = b
				var r answer
				for b.Loop() {
					if state == "cold" {
						a.restart()
					}
					r = a.sell("5000").has("data.status", "ready")
				}
				b.ReportMetric(float64(r.requests), "requests")
				b.ReportMetric(float64(r.bytes), "node-bytes")
				b.ReportMetric(kept, "kept-bytes")
			})
		}
	}
}

func heapBytes() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

func TestLimitThatAllowsNothingBecauseItIsUpsideDown(t *testing.T) {
	newAgent(t).call("prepare_swap", "{'sellAsset':'COTI','buyAsset':'USDC','amount':'100','limitPrice':'0.05'}").
		refuses("invalid_input", "limitPrice").says("If so, give 20.")
}
