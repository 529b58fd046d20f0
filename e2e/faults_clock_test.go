package e2e

import (
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/control"
)

// sleepAfterApproval lets time pass for the signer and the chain between an operation's two transactions.
func sleepAfterApproval(t *testing.T, h *testkit.Hosted, id, policy string, span time.Duration) testkit.Reply {
	t.Helper()
	h.Chain.Faults(control.Faults{HoldMining: true})
	h.Agent.Submit(id, policy)
	awaitSigned(t, h.Agent, id, "1")
	h.Clock.Jump(span)
	testkit.Check(t, h.Chain.Control.Advance(span))
	h.Chain.Faults(control.Faults{})
	return h.Agent.Await(id)
}

func TestAClockJumpRenewsNoBudget(t *testing.T) {
	t.Parallel()
	h := host(t)
	policy := h.Agent.Policy(`{"pairs":["COTI/USDC.e"],"startsAt":%q,"duration":"7d","budgets":[{"asset":"USDC.e","perAction":"100","daily":"150"}]}`,
		time.Now().Add(-48*time.Hour).Format(time.RFC3339))
	handle := h.Agent.Execute(h.Agent.Prepare("create_trade", offerCOTI), policy).Want("status", "completed").Get("result.order.handle")
	usdc := h.Chain.Watch(h.Wallet, "USDC.e")
	h.Agent.Execute(sell(h.Agent, "100"), policy).Want("status", "completed")

	for _, jump := range []time.Duration{25 * time.Hour, -25 * time.Hour} {
		earlier := sell(h.Agent, "98")
		h.Clock.Jump(jump)
		h.Agent.Execute(earlier, "").Want("denial.code", "ENVELOPE_EXPIRED")
		refused := h.Agent.Execute(h.Redate(sell(h.Agent, "99")), policy).Want("status", "needs_reprepare")
		if !strings.Contains(refused.Get("error.message"), "clock") {
			t.Errorf("the refusal does not name the clock: %s", refused.Text)
		}
		h.Clock.Jump(-jump)
	}
	h.Agent.Execute(sell(h.Agent, "51"), policy).Want("status", "failed", "error.left", "50 USDC.e")
	h.Agent.Execute(sell(h.Agent, "50"), policy).Want("status", "completed")
	if usdc() != "-150" {
		t.Errorf("USDC.e changed by %s", usdc())
	}

	h.Clock.Jump(25 * time.Hour)
	h.Agent.Execute(h.Redate(h.Agent.Prepare("order_update", `{"order":%q,"update":"cancel"}`, handle)), policy).Want("status", "completed")
}

func TestSettingTheClockBackRevivesNoPolicy(t *testing.T) {
	t.Parallel()
	h := host(t)
	policy := h.Agent.Policy(standardPolicy)
	// The signer looks for expiries once a second.
	testkit.Eventually(t, "the expiry to be stored", func() bool {
		h.Clock.Jump(9 * time.Hour)
		time.Sleep(1100 * time.Millisecond)
		h.Clock.Jump(-9 * time.Hour)
		return len(h.State().Policies) == 0
	})
	h.Agent.Execute(sell(h.Agent, "50"), policy).Want("errorCode", "AUTONOMY_POLICY_EXPIRED")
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
			t.Parallel()
			h := host(t)
			var policy string
			if w.duration != "" {
				policy = h.Agent.Policy(`{"pairs":["COTI/USDC.e"],"duration":%q}`, w.duration)
			}
			usdc := h.Chain.Watch(h.Wallet, "USDC.e")
			sleepAfterApproval(t, h, sell(h.Agent, "50"), policy, w.sleep).Ended(w.status, w.code)
			if usdc() != w.paid {
				t.Errorf("USDC.e changed by %s", usdc())
			}
			h.Agent.Execute(h.Redate(sell(h.Agent, "51")), "").Want("status", "completed")
		})
	}
}

func TestAForgedExpiryDoesNotOutliveItsMarketReference(t *testing.T) {
	t.Parallel()
	h := host(t)
	id := h.Agent.Prepare("create_recurring", `{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"market-2%","sellPrice":"market+2%","buyQuoteLiquidity":"100"}`)
	usdc := h.Chain.Watch(h.Wallet, "USDC.e")
	sleepAfterApproval(t, h, h.Redate(id), "", 6*time.Minute).Want("status", "needs_reprepare", "errorCode", "ENVELOPE_EXPIRED")
	if usdc() != "0" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}
