package owner

import "testing"

func TestSentenceKeepsASymbolsCase(t *testing.T) {
	for clause, want := range map[string]string{"the node is down": "The node is down.", "gCOTI has 18 decimals.": "gCOTI has 18 decimals."} {
		if got := Sentence(clause); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
