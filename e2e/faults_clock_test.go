package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/action"
	"chainwhisper/sandbox"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/terminal"
	"chainwhisper/signer"
)

// clocked is a signer whose clock the test moves, with the built planner and shim on the real one.
type clocked struct {
	clock
	t      *testing.T
	chain  *testkit.Chain
	home   *testkit.Home
	signer *signer.Signer
	agent  *testkit.Agent
}

func newClocked(t *testing.T) *clocked {
	t.Parallel()
	c := clockedOn(t, testkit.Sandbox(t, "--orders", "10").Chain)
	c.start(terminal.Approve)
	return c
}

// clockedOn prepares a state directory for the chain, and starts nothing.
func clockedOn(t *testing.T, chain *testkit.Chain) *clocked {
	c := &clocked{t: t, chain: chain, home: testkit.NewHome(t)}
	c.home.UseState(filepath.Join(c.home.Folder, "state"))
	testkit.Check(t, sandbox.Select(t.Context(), c.home.State, chain.URL))
	return c
}

func (c *clocked) start(owner terminal.Mode) {
	t := c.t
	server, err := signer.Listen(c.home.State)
	testkit.Check(t, err)
	c.signer, err = sandbox.Trader(t.Context(), signer.Options{Network: networkIn(t, c.home.State), Now: c.now})
	testkit.Check(t, err)
	server.Serve(c.signer)
	approver := terminal.Owner{Controls: c.signer, Mode: owner, Out: &testkit.Output{}}
	ended := make(chan error)
	go func() { ended <- approver.Run(t.Context()) }()
	t.Cleanup(func() {
		testkit.Check(t, <-ended)
		c.signer.Close()
		testkit.Check(t, server.Close())
	})
	c.agent = c.home.Agent(t, "desk")
}

func (c *clocked) seal(in action.Intent) string {
	c.t.Helper()
	plans := plansIn(c.t, c.home.State)
	plans.Now = c.now
	sealed, err := plans.Seal([]action.Intent{in}, in.Wallet, "", time.Time{})
	testkit.Check(c.t, err)
	return sealed.OperationID
}

// redate makes a plan what it would be if the planner had the signer's clock.
func (c *clocked) redate(id string) string {
	c.t.Helper()
	return c.seal(intentOf(c.t, c.home.State, id))
}

func (c *clocked) watch(symbol string) func() string {
	return c.chain.Watch(c.signer.State().Wallet, symbol)
}

// sleepAfterApproval lets time pass for the signer and the chain between an operation's two transactions.
func (c *clocked) sleepAfterApproval(id, policy string, span time.Duration) testkit.Reply {
	c.t.Helper()
	c.chain.Faults(control.Faults{HoldMining: true})
	c.agent.Submit(id, policy)
	awaitSigned(c.t, c.agent, id, "1")
	c.jump(span)
	testkit.Check(c.t, c.chain.Control.Advance(span))
	c.chain.Faults(control.Faults{})
	return c.agent.Await(id)
}

func TestAClockJumpRenewsNoBudget(t *testing.T) {
	c := newClocked(t)
	policy := c.agent.Policy(`{"pairs":["COTI/USDC.e"],"startsAt":%q,"duration":"7d","budgets":[{"asset":"USDC.e","perAction":"100","daily":"150"}]}`,
		time.Now().Add(-48*time.Hour).Format(time.RFC3339))
	handle := c.agent.Execute(c.agent.Prepare("create_trade", offerCOTI), policy).Want("status", "completed").Get("result.order.handle")
	usdc := c.watch("USDC.e")
	c.agent.Execute(sell(c.agent, "100"), policy).Want("status", "completed")

	for _, jump := range []time.Duration{25 * time.Hour, -25 * time.Hour} {
		earlier := sell(c.agent, "98")
		c.jump(jump)
		c.agent.Execute(earlier, "").Want("denial.code", "ENVELOPE_EXPIRED")
		refused := c.agent.Execute(c.redate(sell(c.agent, "99")), policy).Want("status", "needs_reprepare")
		if !strings.Contains(refused.Get("error.message"), "clock") {
			t.Errorf("the refusal does not name the clock: %s", refused.Text)
		}
		c.jump(-jump)
	}
	c.agent.Execute(sell(c.agent, "51"), policy).Want("status", "failed", "error.left", "50 USDC.e")
	c.agent.Execute(sell(c.agent, "50"), policy).Want("status", "completed")
	if usdc() != "-150" {
		t.Errorf("USDC.e changed by %s", usdc())
	}

	c.jump(25 * time.Hour)
	c.agent.Execute(c.redate(c.agent.Prepare("order_update", `{"order":%q,"update":"cancel"}`, handle)), policy).Want("status", "completed")
}

func TestSettingTheClockBackRevivesNoPolicy(t *testing.T) {
	c := newClocked(t)
	policy := c.agent.Policy(standardPolicy)
	// The signer looks for expiries once a second.
	testkit.Eventually(t, "the expiry to be stored", func() bool {
		c.jump(9 * time.Hour)
		time.Sleep(1100 * time.Millisecond)
		c.jump(-9 * time.Hour)
		return len(c.signer.State().Policies) == 0
	})
	c.agent.Execute(sell(c.agent, "50"), policy).Want("errorCode", "AUTONOMY_POLICY_EXPIRED")
}

func TestWakingSignsNothingStale(t *testing.T) {
	t.Parallel()
	for name, w := range map[string]struct {
		duration           string
		sleep              time.Duration
		status, code, paid string
	}{
		"a nap":              {"8h", 2 * time.Minute, "completed", "", "-50"},
		"the prices are old": {"8h", 6 * time.Minute, "needs_reprepare", "STALE_STATE", "0"},
		"the policy ended":   {"1m", 2 * time.Minute, "failed", "WRITE_UNAVAILABLE", "0"},
		"the plan expired":   {"", time.Hour, "needs_reprepare", "ENVELOPE_EXPIRED", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClocked(t)
			var policy string
			if w.duration != "" {
				policy = c.agent.Policy(`{"pairs":["COTI/USDC.e"],"duration":%q}`, w.duration)
			}
			usdc := c.watch("USDC.e")
			c.sleepAfterApproval(sell(c.agent, "50"), policy, w.sleep).Want("status", w.status, "errorCode", w.code)
			if usdc() != w.paid {
				t.Errorf("USDC.e changed by %s", usdc())
			}
			c.agent.Execute(c.redate(sell(c.agent, "51")), "").Want("status", "completed")
		})
	}
}

func TestAForgedExpiryDoesNotOutliveItsMarketReference(t *testing.T) {
	c := newClocked(t)
	id := c.agent.Prepare("create_recurring", `{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"market-2%","sellPrice":"market+2%","buyQuoteLiquidity":"100"}`)
	usdc := c.watch("USDC.e")
	c.sleepAfterApproval(c.redate(id), "", 6*time.Minute).Want("status", "needs_reprepare", "errorCode", "ENVELOPE_EXPIRED")
	if usdc() != "0" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}
