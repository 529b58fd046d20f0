package ui

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func letters(text string) float32 { return float32(utf8.RuneCountInString(text)) }

func TestWrapKeepsWordsAndIndents(t *testing.T) {
	got := wrap("pay 5,000 USDC.e\n  to 0x0123456789abcdef", 10, letters)
	if want := []string{"pay 5,000", "USDC.e", "  to 0x012", "3456789abc", "def"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func FuzzWrapLosesNothing(f *testing.F) {
	f.Add("99,009.900990099009900990 COTI", uint8(7))
	f.Add("  Zoë\n\n日本語  x ", uint8(0))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		text = strings.ToValidUTF8(text, "")
		limit := float32(width) + 1
		lines := wrap(text, limit, letters)
		ink := strings.NewReplacer(" ", "", "\n", "").Replace
		if ink(strings.Join(lines, "")) != ink(text) || slices.ContainsFunc(lines, func(line string) bool { return letters(line) > limit }) {
			t.Fatalf("%q at %v became %q", text, limit, lines)
		}
	})
}
