package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/control"
)

var (
	seed       = flag.Uint64("seed", 1, "decides every random choice that the tests and the node make")
	operations = flag.Int("operations", 160, "how many operations the soak runs; the signer is killed once for every ten")
)

const agents = 8

var badNode = control.Faults{
	Throttle: 0.01, LoseRequests: 0.01, LoseReplies: 0.01, Rubbish: 0.01, Lag: 0.01, StaleNonces: 0.05, Reorganise: 0.02,
}

// worker is one agent of the soak.
type worker struct {
	*testkit.Agent
	t      *testing.T
	random *rand.Rand
	policy string
	// open holds its orders, for it to cancel.
	open []string
}

// plan prepares a random action. The number makes its amounts unlike any other's.
func (w *worker) plan(number int64) (attempt, testkit.Reply) {
	usdc := 1_000_000 + number
	small, coti := fmt.Sprintf("1.%06d", number), fmt.Sprintf("20.%06d", number)
	switch choice := w.random.IntN(10); {
	case len(w.open) > 3 || choice == 0 && len(w.open) > 0:
		handle := w.open[0]
		w.open = w.open[1:]
		return attempt{kind: "cancel"}, w.Plan("prepare_order_update", `{"order":%q,"update":"cancel"}`, handle)
	case choice <= 2:
		return attempt{kind: "buy", usdc: usdc}, w.Plan("prepare_swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":%q}`, small)
	case choice <= 4:
		return attempt{kind: "sell"}, w.Plan("prepare_swap", `{"sellAsset":"COTI","buyAsset":"USDC.e","amount":%q}`, coti)
	case choice == 5:
		return attempt{kind: "bid", usdc: usdc}, w.Plan("prepare_create_trade", `{"offerAsset":"USDC.e","requestAsset":"COTI","offerAmount":%q,"requestAmount":"25"}`, small)
	case choice == 6:
		return attempt{kind: "ask"}, w.Plan("prepare_create_trade", `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":%q,"requestAmount":"1.25"}`, coti)
	case choice == 7:
		return attempt{kind: "quote"}, w.Plan("prepare_create_recurring",
			`{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"0.04","sellPrice":"0.06","sellBaseLiquidity":%q}`, coti)
	case choice == 8:
		return attempt{kind: "hidden"}, w.Plan("prepare_create_trade", `{"offerAsset":"p.COTI","requestAsset":"USDC.e","offerAmount":%q,`+
			`"requestAmount":"1.25","liquidityVisibility":"private","privateAmountMode":"agent-provided"}`, coti)
	}
	return attempt{kind: "shield"}, w.Plan("prepare_privacy_bridge", `{"pair":"coti","direction":"public-to-private","amount":%q}`, coti)
}

func (w *worker) paused() bool {
	return strings.Contains(w.Sign("signer_status", `{}`).Text, `"globalPaused":true`)
}

// perform runs one operation to its end as a careful agent would: whatever happens, it
// repeats the same call and never plans again.
func (w *worker) perform(number int64) attempt {
	deadline := time.Now().Add(3 * testkit.Patience)
	for w.paused() && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
	}
	a, plan := w.plan(number)
	for ; plan.IsError || plan.Get("data.status") != "ready"; a, plan = w.plan(number) {
		if time.Now().After(deadline) {
			w.t.Fatalf("nothing can be planned: %s", plan.Text)
		}
	}
	a.id, a.agent = plan.Get("data.envelope.operationId"), w.Agent
	if w.random.IntN(4) > 0 {
		a.policy = w.policy
	}
	for {
		reply := w.Execute(a.id, a.policy)
		if !reply.IsError && !reply.Running() {
			a.observe(reply)
			if _, reported := reply.Find("result"); reported {
				if _, opened := reply.Find("result.order"); opened {
					w.open = append(w.open, reply.Get("result.order.handle"))
				}
			}
			return a
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("an operation is stuck: %s", reply.Text)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func TestSoak(t *testing.T) {
	total := int64(*operations)
	trader := testkit.Sandbox(t, "--orders", "40").Chain.Join("--owner", "approve")
	testkit.Check(t, trader.Chain.Control.Transact(chain.Mint(manifest.MustAsset("p.COTI"), trader.Wallet, trader.Chain.Balance(trader.Wallet, "COTI"))))
	// An agent means to spend about a third more than this, so budgets run out while the faults go on.
	budget := total/agents/8 + 1
	workers := make([]*worker, agents)
	for i := range workers {
		w := &worker{Agent: trader.Agent(fmt.Sprint("agent ", i)), t: t, random: rand.New(rand.NewPCG(*seed, uint64(i)))}
		w.policy = w.Policy(`{"preset":"pro","pairs":["COTI/USDC.e","p.COTI/USDC.e"],"bridges":["coti"],"agentVisiblePrivateAmounts":true,`+
			`"actionsPerMinute":600,"budgets":[{"asset":"USDC.e","total":"%d"}]}`, budget)
		workers[i] = w
	}
	firstNonce, faults := trader.Nonce(), badNode
	faults.Seed = *seed
	trader.Chain.Faults(faults)

	var done journal
	var started atomic.Int64
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() {
			for number := started.Add(1); number <= total && !t.Failed(); number = started.Add(1) {
				done.add(w.perform(number))
			}
		})
	}
	// The kills fall in the first four fifths, so that the last shows one signer's memory over time.
	kills, random := int(total/10), rand.New(rand.NewPCG(*seed, agents))
	trouble := troubles{t, trader, workers[0].Agent, &done, faults, random, map[string]int{}}
	for kill, every := 1, 1+kills/200; kill <= kills && !t.Failed(); kill++ {
		trouble.resumingUntil(func() bool { return done.count() >= kill*8 })
		if kill%every == 0 {
			trouble.next(kill / every)
		}
		time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
		trader.Kill()
		trader.Start()
	}
	trouble.resumingUntil(func() bool { return done.count() >= int(total)*85/100 })
	memory := watchMemory(t, map[string]int{"signer": trader.PID(), "planner": workers[0].Planner.PID(), "shim": workers[0].Signer.PID()})
	trouble.resumingUntil(func() bool { return done.count() == int(total) })
	running.Wait()
	memory()

	trader.Chain.Faults(control.Faults{})
	testkit.Check(t, trader.Chain.Control.Mine())
	// This also makes the signer look at the chain.
	trouble.cancelAll()
	for i := range done.attempts {
		done.attempts[i].observeAgain(t)
	}
	spent := audit(t, trader, firstNonce, done.attempts)
	for _, w := range workers {
		if spent[w.policy] > budget*1_000_000 {
			t.Errorf("a policy spent %d against a budget of %d USDC.e", spent[w.policy], budget)
		}
		w.Sign("signer_status", `{}`).Want("pendingOperations.count", "0")
	}
	summarise(t, done.attempts, kills, min(kills, 200)*agents/3)
	if t.Logf("troubles: %v", trouble.happened); len(trouble.happened) < 4 {
		t.Error("not every kind of trouble met a transaction")
	}
}

// watchMemory reads the programs' memory once the last signer has warmed up, and compares it at the end.
func watchMemory(t *testing.T, pids map[string]int) (compare func()) {
	before := map[string]int{}
	for name, pid := range pids {
		before[name] = testkit.Memory(t, pid, "RssAnon")
	}
	return func() {
		for name, pid := range pids {
			after := testkit.Memory(t, pid, "RssAnon")
			t.Logf("%s: %d MiB at 85%% of the run, %d MiB at its end", name, before[name]>>20, after>>20)
			if after > before[name]*2+16<<20 {
				t.Errorf("the %s's memory grows", name)
			}
		}
	}
}

func summarise(t *testing.T, attempts []attempt, kills, troubled int) {
	endings, completed, undone := map[string]int{}, 0, 0
	for _, a := range attempts {
		endings[a.status+" "+a.kind+" "+a.code]++
		// Nobody else trades here, so only our own operations could have got in each other's way.
		// An agent's cancel may meet the owner's, and what the chain undid may meet anything.
		if strings.Contains(a.code, "REVERTED") && a.kind != "cancel" && !a.undone {
			t.Errorf("%s (%s) reverted", a.id, a.kind)
		}
		if a.undone {
			undone++
		}
		if a.status == "completed" {
			completed++
		}
	}
	t.Logf("%d operations, %d completed, %d undone by the chain, %d kills: %v", len(attempts), completed, undone, kills, endings)
	if !slices.ContainsFunc(attempts, func(a attempt) bool { return strings.Contains(a.code, "CUMULATIVE_SPEND_EXCEEDED") }) {
		t.Error("no budget ran out, so none was tested")
	}
	if undone == 0 {
		t.Error("the chain undid nothing that had been reported")
	}
	// The troubles end some operations on purpose, which counts for much in a short run.
	if completed < len(attempts)*2/3-troubled {
		t.Error("too few operations completed for the run to show anything")
	}
}
