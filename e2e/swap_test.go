// Package e2e tests the built programs, and checks the chain rather than their reports.
package e2e

import (
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
)

const sellUSDC = `{"sellAsset":"USDC","buyAsset":"COTI","amount":"5000"}`

func TestSwapIsReviewedAndReported(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "10")
	agent := trader.Agent("desk")
	usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()

	id := agent.Prepare("swap", sellUSDC)
	agent.Submit(id, "")
	trader.Expect("Allow agent?")
	trader.Type("y")
	review := trader.Expect("Swap? [y/N]")
	for _, term := range []string{"5,000 USDC.e", "You receive at least", "99,009.9", "0.0505", "Counterparty", "standard #", "Network fee", "2 transactions"} {
		if !strings.Contains(review, term) {
			t.Errorf("the review lacks %q:\n%s", term, review)
		}
	}
	agent.Sign("get_operation", `{"operationId":%q}`, id).Want("status", "needs_confirmation", "userActionRequired", "true")
	if trader.Nonce() != nonce {
		t.Fatal("something was signed before the owner answered")
	}

	coti := trader.Watch("COTI")
	trader.Type("y")
	done := agent.Await(id).Want("status", "completed", "result.paid.0.amount", "5000", "transactionHashes.#", "2", "network", "SIMULATED")
	t.Log(review, done.Text)
	if got, want := coti(), testkit.Subtract(t, done.Get("result.received.0.amount"), done.Get("result.fees.network")); got != want || usdc() != "-5000" {
		t.Errorf("the chain shows %s COTI and %s USDC.e; reported %s", got, usdc(), done.Text)
	}
}
