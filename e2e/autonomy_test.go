package e2e

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

const (
	standardPolicy = `{"preset":"standard","pairs":["COTI/USDC.e"],"duration":"8h"}`
	// busyPolicy lets 250 USDC.e go, as fast as an agent likes.
	busyPolicy = `{"preset":"pro","pairs":["COTI/USDC.e"],"budgets":[{"asset":"USDC.e","perAction":"100","total":"250"}]}`
	quoteCOTI  = `{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"0.049","sellPrice":"0.051","buyQuoteLiquidity":"1000","sellBaseLiquidity":"20000"}`
)

func sell(agent *testkit.Agent, usdc string) string {
	return agent.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":%q}`, usdc)
}

// reviews counts the requests that the owner has been shown.
func reviews(trader *testkit.Trader) int {
	return strings.Count(trader.Stderr.String(), "(SIMULATED) ===")
}

func TestAPolicyDecidesAloneAndSaysWhy(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(standardPolicy)
	t.Log(trader.Stderr.String())
	usdc, asked := trader.Watch("USDC.e"), reviews(trader)

	tooMuch := sell(agent, "5001")
	agent.Sign("execute_action", `{"operationId":%q,"policyId":%q,"dryRun":true}`, tooMuch, policy).
		Want("status", "dry_run", "verdict.allowed", "false", "errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED")
	denial := agent.Execute(tooMuch, policy).Want("status", "failed", "errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED")
	if !strings.HasPrefix(denial.Get("error.asked"), "5001") || !strings.HasPrefix(denial.Get("error.left"), "5000") || denial.Get("error.limit") == "" {
		t.Errorf("the denial does not name the limit and both amounts: %s", denial.Text)
	}

	enough := sell(agent, "5000")
	agent.Sign("execute_action", `{"operationId":%q,"policyId":%q,"dryRun":true}`, enough, policy).Want("verdict.allowed", "true")
	agent.Sign("autonomy_status", `{}`).Want("value.activeReservationCount", "0")
	agent.Execute(enough, policy).Want("status", "completed")
	agent.Execute(enough, "").Want("denial.code", "ENVELOPE_TAMPERED")

	agent.Sign("tighten_limits", `{"policyId":%q,"limit":"perActionSpend","asset":"USDC.e","value":"6000"}`, policy).Want("denial.code", "LIMIT_NOT_LOWER")
	agent.Sign("tighten_limits", `{"policyId":%q,"limit":"perActionSpend","asset":"USDC.e","value":"10"}`, policy).Want("allowed", "true")
	agent.Execute(sell(agent, "11"), policy).Want("errorCode", "AUTONOMY_PER_ACTION_SPEND_EXCEEDED")

	stranger := trader.Agent("stranger")
	stranger.Execute(sell(stranger, "1"), policy).Want("denial.code", "AGENT_NOT_ALLOWED")
	stranger.Sign("autonomy_status", `{}`).Want("value.policies.#", "0")
	if usdc() != "-5000" || reviews(trader) != asked {
		t.Errorf("USDC.e changed by %s, with %d reviews", usdc(), reviews(trader)-asked)
	}
	stranger.Policy(standardPolicy)
	stranger.Execute(sell(stranger, "1"), policy).Want("errorCode", "AUTONOMY_POLICY_NOT_FOUND")
}

func TestFullAutonomyStillNeedsAPriceBound(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(`{"mode":"full","duration":"1h"}`)
	nonce := trader.Nonce()
	gift := agent.Prepare("create_trade", `{"offerAsset":"WISP","requestAsset":"COTI","offerAmount":"1000000","requestAmount":"0.000000000000000001"}`)
	agent.Execute(gift, policy).Want("errorCode", "AUTONOMY_PRICE_OUT_OF_RANGE")
	unpriced := agent.Prepare("create_trade", `{"offerAsset":"NIGHT","requestAsset":"COTI","offerAmount":"10","requestAmount":"10"}`)
	agent.Execute(unpriced, policy).Want("errorCode", "AUTONOMY_REFERENCE_PRICE_UNAVAILABLE")
	if trader.Nonce() != nonce {
		t.Error("something was signed")
	}
}

func TestADeclinedPolicyGrantsNothing(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	trader.Type("y", "n")
	agent.Sign("request_autonomy", `{"proposal":%s}`, standardPolicy).Want("denial.code", "LOCAL_APPROVAL_DECLINED")
	agent.Sign("autonomy_status", `{}`).Want("value.policies.#", "0")
}

func TestConcurrentActionsStayWithinABudgetAcrossARestart(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(busyPolicy)
	usdc := trader.Watch("USDC.e")
	var calls sync.WaitGroup
	for i := range 8 {
		id := sell(agent, fmt.Sprintf("60.%d", i+1))
		calls.Go(func() { agent.Execute(id, policy) })
	}
	calls.Wait()
	trader.Kill()
	trader.Start()
	agent.Execute(sell(agent, "60"), policy).Want("errorCode", "AUTONOMY_CUMULATIVE_SPEND_EXCEEDED")
	if spent := usdc(); !strings.HasPrefix(spent, "-24") {
		t.Errorf("USDC.e changed by %s, want four trades of about 60", spent)
	}
}

func TestATradePlannedTwiceIsNotSignedTwice(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(busyPolicy)
	usdc := trader.Watch("USDC.e")
	first, second, third := sell(agent, "50"), sell(agent, "50"), sell(agent, "50")
	agent.Execute(first, policy).Want("status", "completed")
	trader.Kill()
	trader.Start()
	if denial := agent.Execute(second, policy).Want("errorCode", "AUTONOMY_LIKELY_REPEAT"); !strings.Contains(denial.Text, first) {
		t.Errorf("the denial does not name %s: %s", first, denial.Text)
	}
	agent.Execute(third, "")
	if !strings.Contains(trader.Stderr.String(), first) {
		t.Error("the owner's review does not name the first operation")
	}
	// Planned after the others have ended, the same trade is a new decision.
	agent.Execute(sell(agent, "50"), policy).Want("status", "completed")
	if usdc() != "-150" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}

func TestNothingIsSignedAfterAPauseOrRevocationReturns(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*testkit.Trader, *testkit.Agent, string){
		"pause": func(_ *testkit.Trader, agent *testkit.Agent, _ string) {
			agent.Sign("pause_autonomy", `{}`).Want("value.globalPaused", "true")
		},
		"stop": func(_ *testkit.Trader, agent *testkit.Agent, _ string) {
			agent.Sign("trigger_kill_switch", `{}`).Want("value.stopped", "true")
		},
		"revoke": func(trader *testkit.Trader, _ *testkit.Agent, policy string) { trader.Do("revoke " + policy) },
		"cut":    func(trader *testkit.Trader, _ *testkit.Agent, _ string) { trader.Do("cut-off desk") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			policy := agent.Policy(busyPolicy)
			usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()
			id, later := sell(agent, "50"), sell(agent, "51")
			trader.Chain.Faults(control.Faults{HoldMining: true})
			agent.Submit(id, policy)
			awaitSigned(t, agent, id, "1")
			interrupt(trader, agent, policy)
			trader.Kill()
			trader.Chain.Faults(control.Faults{})
			testkit.Check(t, trader.Chain.Control.Mine())
			trader.Start()
			for _, reply := range []testkit.Reply{agent.Await(id), agent.Execute(later, policy)} {
				if !reply.IsError {
					reply.Has("errorCode")
				}
			}
			// The approval is cancelled if the kill leaves time for that, and else cleared.
			left := trader.Chain.Allowance(trader.Wallet, "USDC.e", manifest.StandardEscrow)
			if usdc() != "0" || left.Sign() != 0 || trader.Nonce() > nonce+2 {
				t.Errorf("the chain shows %s USDC.e and an allowance of %s in %d transactions", usdc(), left, trader.Nonce()-nonce)
			}
		})
	}
}

func TestOnlyTheOwnerClearsAStop(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	trader.Type("y", "y")
	policy := agent.Policy(busyPolicy)
	waiting := sell(agent, "50")
	agent.Submit(waiting, "")
	trader.Expect("Swap? [y/N]")
	// An agent that the owner never allowed can still stop the signer.
	trader.Agent("bystander").Sign("trigger_kill_switch", `{}`).Want("value.stopped", "true")
	agent.Await(waiting).Want("status", "declined", "errorCode", "SIGNER_STOPPED")

	trader.Kill()
	testkit.Check(t, os.Remove(filepath.Join(trader.State, "stopped")))
	trader.Start()
	agent.Execute(sell(agent, "51"), "").Want("denial.code", "SIGNER_STOPPED")
	agent.Sign("request_autonomy", `{"proposal":%s}`, standardPolicy).Want("denial.code", "SIGNER_STOPPED")

	trader.Type("y")
	trader.Do("clear-stop")
	agent.Execute(sell(agent, "52"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
	trader.Type("y")
	trader.Do("resume")
	agent.Execute(sell(agent, "53"), policy).Want("status", "completed")
}

func TestAPauseHoldsWhileTheSignerIsDown(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(busyPolicy)
	trader.Kill()
	agent.Sign("pause_autonomy", `{}`).Want("value.globalPaused", "true")
	trader.Start()
	agent.Execute(sell(agent, "50"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
	agent.Trade("swap", sellUSDC)
}

func TestAPauseDuringTheResumeReviewVoidsIt(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "ask")
	trader.Type("y", "y")
	policy := agent.Policy(busyPolicy)
	trader.Do("pause")
	trader.Type("resume")
	trader.Expect("Resume? [y/N]")
	agent.Sign("pause_autonomy", `{}`)
	trader.Type("y")
	trader.Expect("resume: failed")
	agent.Execute(sell(agent, "50"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
}

func TestAnOldStoreCannotSpendABudgetAgain(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(busyPolicy)
	path := filepath.Join(trader.State, "wallets", strings.ToLower(trader.Wallet.Hex()), "store.db")
	trader.Stop()
	old, err := os.ReadFile(path)
	testkit.Check(t, err)
	trader.Start()
	agent.Execute(sell(agent, "100"), policy).Want("status", "completed")
	trader.Stop()
	testkit.Check(t, os.WriteFile(path, old, 0o600))
	trader.Start()
	agent.Execute(sell(agent, "99"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
}

func TestLimitsNeverBlockAnExit(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(`{"pairs":["COTI/USDC.e"],"actionsPerMinute":1}`)
	created := agent.Execute(agent.Prepare("create_trade", offerCOTI), policy).Want("status", "completed")
	handle := created.Get("result.order.handle")
	expiry, err := time.Parse(time.RFC3339, agent.Sign("autonomy_status", `{}`).Get("value.policies.0.policy.expiresAt"))
	testkit.Check(t, err)
	if got := trader.Chain.Order(handle).ExpiresAt; got != uint64(expiry.Unix()) || !strings.Contains(created.Get("notes.0"), "shortened") {
		t.Errorf("the order expires at %d and its policy at %d: %s", got, expiry.Unix(), created.Text)
	}
	agent.Execute(sell(agent, "1"), policy).Want("errorCode", "AUTONOMY_RATE_LIMIT_EXCEEDED")

	cancel := `{"order":%q,"update":"cancel"}`
	trader.Do("pause")
	agent.Execute(agent.Prepare("order_update", cancel, handle), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
	trader.Do("resume")
	agent.Execute(agent.Prepare("order_update", cancel, handle), policy).Want("status", "completed")
	if status := trader.Chain.Order(handle).Status; status != order.Cancelled {
		t.Errorf("the order is %s", status)
	}
}

func TestRecurringOrdersArePausedWhenTheirPolicyEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		proposal string
		end      func(*testkit.Trader, *testkit.Agent, string)
	}{
		"expiry": {`{"pairs":["COTI/USDC.e"],"expiresAt":"%s"}`, func(*testkit.Trader, *testkit.Agent, string) {}},
		"daily stop": {`{"pairs":["COTI/USDC.e"],"dailyLoss":"50","expiresAt":"%s"}`, func(trader *testkit.Trader, _ *testkit.Agent, _ string) {
			// A restart drops the prices that the signer keeps for a minute.
			trader.Kill()
			testkit.Check(t, trader.Chain.Control.SetPrices(feed.Prices{"COTI": big.NewRat(4, 100)}))
			trader.Start()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			life := map[string]time.Duration{"expiry": 12 * time.Second, "daily stop": time.Hour}[name]
			policy := agent.Policy(c.proposal, time.Now().Add(life).Format(time.RFC3339))
			handle := agent.Execute(agent.Prepare("create_recurring", quoteCOTI), policy).Want("status", "completed").Get("result.order.handle")
			manual := agent.Trade("create_recurring", quoteCOTI).Get("result.order.handle")
			c.end(trader, agent, policy)
			testkit.Eventually(t, "the order to be paused", func() bool { return trader.Chain.Order(handle).Status == order.Paused })
			if status := trader.Chain.Order(manual).Status; status != order.Open {
				t.Errorf("an order that the owner confirmed is %s", status)
			}
		})
	}
}

func TestPauseAndCancelIsOneReview(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	handles := []string{
		agent.Trade("create_trade", offerCOTI).Get("result.order.handle"),
		agent.Trade("create_recurring", quoteCOTI).Get("result.order.handle"),
	}
	asked := reviews(trader)
	if answer := trader.Do("cancel-all"); answer != "done" || reviews(trader) != asked+1 {
		t.Fatalf("%s, after %d reviews", answer, reviews(trader)-asked)
	}
	for _, handle := range handles {
		if status := trader.Chain.Order(handle).Status; status != order.Cancelled {
			t.Errorf("%s is %s", handle, status)
		}
	}
	agent.Sign("autonomy_status", `{}`).Want("value.globalPaused", "true")
}
