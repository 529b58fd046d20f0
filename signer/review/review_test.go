package review

import (
	"testing"

	"chainwhisper/runtime/action"
)

func TestABatchsButtonSaysWhatItDoes(t *testing.T) {
	cancel, reclaim := action.Effects{Verb: "Cancel order", Exit: true}, action.Effects{Verb: "Reclaim order", Exit: true}
	swap, create := action.Effects{Verb: "Swap"}, action.Effects{Verb: "Create order"}
	setUp := action.Effects{Kind: action.TokenSetup, Verb: "Set up"}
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
