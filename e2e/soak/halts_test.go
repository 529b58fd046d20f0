package soak

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/node"
	"chainwhisper/sandbox/control"
)

const (
	rounds      = 12
	policyTotal = 150
)

// model is all that the test believes of a policy.
type model struct {
	agent  *testkit.Agent
	id     string
	expiry time.Time
	ended  bool
}

// Each round several agents submit actions at once, while the owner pauses, revokes or
// does nothing, a policy expires, or the signer is killed.
func TestBudgetsAndHaltsAgainstAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	trader := testkit.Sandbox(t, "--orders", "10").Chain.Join("--owner", "approve")
	firstNonce := trader.Nonce()
	policies := make([]*model, 3)
	for i := range policies {
		policies[i] = &model{agent: trader.Agent(fmt.Sprint("agent ", i)), ended: true}
	}
	// Slow answers keep operations in flight long enough for a halt to fall among them.
	trader.Chain.Faults(control.Faults{Latency: 10 * time.Millisecond})
	events := slices.Repeat([]string{"pause", "revoke", "expiry", "kill", "pause and kill", "nothing"}, rounds/6)
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })

	var attempts []attempt
	interrupted := 0
	for _, event := range events {
		victim := policies[random.IntN(len(policies))]
		round := prepareRound(random, policies, len(attempts))
		for _, p := range policies {
			if p == victim && event == "expiry" {
				p.renew(time.Second)
			} else if p.ended {
				p.renew(time.Hour)
			}
		}
		if event == "expiry" {
			time.Sleep(time.Until(victim.expiry) - 150*time.Millisecond)
		}
		submitAll(round)
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)

		halted := strike(trader, event, victim, policies)
		signed := map[string][]common.Hash{}
		for _, a := range round {
			if slices.Contains(halted, a.owner) {
				signed[a.id] = a.owner.agent.Sign("get_operation", `{"operationId":%q}`, a.id).Transactions()
			}
		}
		if event == "kill" || event == "pause and kill" {
			trader.Kill()
			trader.Start()
		}
		for _, a := range round {
			a.observe(a.owner.agent.Await(a.id))
			before, held := signed[a.id]
			for _, hash := range a.hashes {
				if held && !slices.Contains(before, hash) && !takesBack(t, trader, hash) {
					t.Errorf("%s signed %s after the %s", a.id, hash, event)
				}
			}
			if held && a.status != "completed" {
				interrupted++
			}
			attempts = append(attempts, a.attempt)
		}
		if answer := trader.Do("resume"); answer != "done" {
			t.Fatalf("resuming: %s", answer)
		}
	}

	trader.Chain.Faults(control.Faults{})
	spent := audit(t, trader, firstNonce, attempts)
	for id, units := range spent {
		if units > policyTotal*1_000_000 {
			t.Errorf("policy %s spent %d", id, units)
		}
	}
	t.Logf("%d operations, %d of them cut short by a halt; spent by policy: %v", len(attempts), interrupted, spent)
	if interrupted == 0 {
		t.Error("no halt met an operation, so the run shows nothing")
	}
}

// takesBack reports whether a transaction only cancels another, or sets an allowance to zero.
func takesBack(t *testing.T, trader *testkit.Trader, hash common.Hash) bool {
	var tx *node.Transaction
	testkit.Check(t, trader.Chain.Node.Ask(t.Context(), func(b *node.Batch) { node.TransactionOf(b, hash).Into(&tx) }))
	zero := check.Must(contract.ERC20.Pack("approve", common.Address{}, new(big.Int)))
	return tx.To == trader.Wallet || len(tx.Input) == len(zero) && bytes.Equal(tx.Input[:4], zero[:4]) && bytes.Equal(tx.Input[36:], zero[36:])
}

func (p *model) renew(life time.Duration) {
	p.expiry, p.ended = time.Now().Add(life+time.Second).Truncate(time.Second), false
	p.id = p.agent.Policy(`{"preset":"pro","pairs":["COTI/USDC.e"],"expiresAt":%q,"actionsPerMinute":600,"budgets":[{"asset":"USDC.e","total":"%d"}]}`,
		p.expiry.Format(time.RFC3339), policyTotal)
}

type planned struct {
	attempt
	owner *model
}

func prepareRound(random *rand.Rand, policies []*model, earlier int) (round []*planned) {
	for range 3 {
		for _, p := range policies {
			whole, fraction := 5+random.IntN(40), earlier+len(round)
			id := p.agent.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":"%d.%06d"}`, whole, fraction)
			round = append(round, &planned{attempt{id: id, agent: p.agent, kind: "buy", usdc: int64(whole*1_000_000 + fraction)}, p})
		}
	}
	return round
}

func submitAll(round []*planned) {
	var calls sync.WaitGroup
	for _, a := range round {
		a.policy = a.owner.id
		calls.Go(func() { a.owner.agent.Submit(a.id, a.policy) })
	}
	calls.Wait()
}

// strike brings the event about, and returns the policies under which nothing may be signed from now on.
func strike(trader *testkit.Trader, event string, victim *model, all []*model) []*model {
	switch event {
	case "pause", "pause and kill":
		victim.agent.Sign("pause_autonomy", `{}`).Want("value.globalPaused", "true")
		return all
	case "revoke":
		trader.Do("revoke " + victim.id)
	case "expiry":
		// Bytes that were signed in time may take a little longer to be stored.
		time.Sleep(time.Until(victim.expiry) + 500*time.Millisecond)
	default:
		return nil
	}
	victim.ended = true
	return []*model{victim}
}
