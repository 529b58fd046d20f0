package review

import (
	"math/big"
	"slices"
	"testing"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
)

func TestABatchOfOrdersTotalsItsDepositsAndFees(t *testing.T) {
	part := action.Part{Effects: action.Effects{
		Verb: "Create order", Opens: true, Fee: big.NewInt(5e14),
		Spends: []action.Leg{{Asset: manifest.MustAsset("USDC.e"), Amount: big.NewInt(100e6)}},
	}}
	c := owner.Content{Sections: make([]owner.Section, 2)}
	describeBatch(&c, []action.Part{part, part})
	var got []string
	for _, row := range slices.Concat(c.Sections[0].Main, c.Sections[0].Rows) {
		got = append(got, row.Label+" "+row.Value)
	}
	if want := []string{"You deposit 200 USDC.e", "Protocol fees at most 0.001 COTI"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestABatchsButtonSaysWhatItDoes(t *testing.T) {
	cancel, reclaim := action.Effects{Verb: "Cancel order", Act: "Cancel", Object: "order", Exit: true}, action.Effects{Verb: "Reclaim order", Exit: true}
	swap, create := action.Effects{Verb: "Swap"}, action.Effects{Verb: "Create order", Act: "Create", Object: "order"}
	setUp := action.Effects{Verb: "Set up", Act: "Set up", Object: "token"}
	for want, pair := range map[string][2]action.Effects{
		"Cancel 2 orders":              {cancel, cancel},
		"Create 2 orders":              {create, create},
		"Set up 2 tokens":              {setUp, setUp},
		"Swap in 2 parts":              {swap, swap},
		"Take 2 orders off the market": {cancel, reclaim},
		"Run all 2 actions":            {cancel, create},
	} {
		if got := batchButton([]action.Part{{Effects: pair[0]}, {Effects: pair[1]}}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
