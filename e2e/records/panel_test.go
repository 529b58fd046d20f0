package records

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/owner"
)

func (r *rig) holdings() owner.Holdings {
	r.t.Helper()
	h := r.signer.Holdings(r.t.Context())
	if h.Stale != "" || len(h.Balances) != len(manifest.Assets()) {
		r.t.Fatalf("%+v", h)
	}
	for _, balance := range h.Balances {
		if want := check.Must(r.Balance(balance.Asset, r.wallet)); balance.Amount == nil || balance.Amount.Cmp(want) != 0 {
			r.t.Errorf("%s: shown %v (%s), and the chain has %v", balance.Asset, balance.Amount, balance.Problem, want)
		}
	}
	return h
}

func TestHoldingsFollowWritesAndOutliveTheNode(t *testing.T) {
	r := newRig(t)
	first := r.holdings()
	i := slices.IndexFunc(first.Balances, func(b owner.Balance) bool { return b.Asset.Symbol == "p.COTI" })
	if usd := first.Balances[i].USD; usd == nil || usd.Cmp(big.NewRat(10_000, 1)) != 0 {
		t.Errorf("p.COTI is worth %v", usd)
	}
	if again := r.holdings(); !again.ReadAt.Equal(first.ReadAt) {
		t.Error("a fresh reading was not kept")
	}

	r.do(
		r.offer("1000 COTI", "51 USDC.e"), r.offer("2000 p.COTI", "102 p.USDC.e", chaintest.Hidden),
		r.offer("3000 p.COTI", "153 USDC.e", chaintest.For(r.other.Address)), r.quote("4000 p.COTI", "200 USDC.e", "0.049", "0.051", true),
	)
	good := r.holdings()
	var orders []string
	for _, o := range good.Orders {
		orders = append(orders, o.Summary+": "+o.Detail)
	}
	slices.Sort(orders)
	if want := []string{
		"Quote with 4,000 p.COTI and 200 USDC.e: Public recurring order of hidden size, buys at 0.049 and sells at 0.051 USDC.e per p.COTI",
		"Sell 1,000 COTI for 51 USDC.e: Public order, 0.051 USDC.e per COTI, no expiry",
		"Sell 2,000 p.COTI for p.USDC.e: Public order of hidden size, 0.051 p.USDC.e per p.COTI, no expiry",
		"Sell 3,000 p.COTI for 153 USDC.e: Direct order, 0.051 USDC.e per p.COTI, no expiry",
	}; !slices.Equal(orders, want) {
		t.Errorf("orders:\n%s", strings.Join(orders, "\n"))
	}

	r.do(r.offer("1 COTI", "0.06 USDC.e"))
	r.Check(r.SetFaults(control.Faults{LoseRequests: 1}))
	stale := r.signer.Holdings(t.Context())
	if stale.Stale == "" || !stale.ReadAt.Equal(good.ReadAt) || len(stale.Orders) != 4 {
		t.Errorf("with the node down: %+v", stale)
	}
	page, _, err := r.signer.History(t.Context(), "")
	var file bytes.Buffer
	if exportErr := r.signer.ExportCSV(t.Context(), &file); err == nil || len(page) != 3 || exportErr == nil || file.Len() > 0 {
		t.Errorf("with the node down: %d lines, %v; export %v", len(page), err, exportErr)
	}
	r.Check(r.SetFaults(control.Faults{}))
	if len(r.holdings().Orders) != 5 {
		t.Error("the reading did not recover")
	}
}

func TestHistoryShowsEachTradeOnce(t *testing.T) {
	r := newRig(t)
	r.do(r.fill(r.other.Offer("2000 COTI", "100 USDC.e"), "100 USDC.e"))
	public, hidden := r.open(r.offer("1000 COTI", "60 USDC.e")), r.open(r.offer("1000 p.COTI", "40 p.USDC.e", chaintest.Hidden))
	r.other.Fill(public, "30 USDC.e")
	r.other.Fill(hidden, "4 p.USDC.e")

	page, next, err := r.signer.History(t.Context(), "")
	exact := func(legs []action.Leg) (text string) {
		for _, leg := range legs {
			text += leg.Asset.Exact(leg.Amount)
		}
		return text
	}
	var lines []string
	for _, a := range page {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s", a.Status.Label, a.Agent, exact(a.Paid), exact(a.Received)))
	}
	slices.Sort(lines)
	if want := []string{
		"Completed|tester|100 USDC.e|2000 COTI", "Completed|tester|1000 COTI|", "Completed|tester|1000 p.COTI|", "Completed|||",
		"Filled||100 p.COTI|4 p.USDC.e", "Filled||500 COTI|30 USDC.e",
	}; err != nil || next != "" || !slices.Equal(lines, want) {
		t.Errorf("%q, next %q, %v", lines, next, err)
	}

	days, _, err := r.signer.Chart(t.Context())
	traded, profit := new(big.Rat), new(big.Rat)
	for _, day := range days {
		traded.Add(traded, day.Traded)
		profit.Add(profit, day.Profit)
	}
	// Bought at 0.05: 500 sold at 0.06 gain 5, and 100 sold at 0.04 lose 1.
	if err != nil || traded.RatString() != "134" || profit.RatString() != "4" {
		t.Errorf("traded %v with a profit of %v, %v", traded, profit, err)
	}
}

func TestALeftoverAllowanceAsksForAttentionUntilCleared(t *testing.T) {
	r := newRig(t)
	// The price rises beyond the ceiling, for its fill and for clearing its approval alike.
	id := r.stuck(r.fill(r.other.Offer("100 COTI", "5 USDC.e"), "5 USDC.e"))
	r.signer.Quit()
	r.Mine()
	r.Check(r.SetFaults(control.Faults{GasPrice: big.NewInt(101e9)}))
	r.signer.Start()
	if text := r.agent.Await(id).Want("errorCode", fault.SimulationFeeRejected).Get("notes.0"); !strings.Contains(text, "USDC.e allowance could not be cleared") {
		t.Errorf("the agent reads %q", text)
	}
	attention := r.signer.State().Attention
	if len(attention) != 1 || attention[0].OperationID != id || !slices.Equal(attention[0].Remedies, []owner.Remedy{owner.ClearAllowance}) {
		t.Fatalf("%+v", attention)
	}
	r.Check(r.SetFaults(control.Faults{}))
	r.Check(r.signer.Remedy(t.Context(), id, owner.ClearAllowance))
	if attention := r.signer.State().Attention; len(attention) != 0 {
		t.Errorf("%+v", attention)
	}
	r.audit()
}
