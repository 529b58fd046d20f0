package amount

import (
	"math/big"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "2.5": 2_500_000, "0.000001": 1, "5000": 5_000_000_000, "1.50000000": 1_500_000} {
		if got, err := Parse(text, 6); err != nil || got.Int64() != want {
			t.Errorf("Parse(%q) = %v, %v; want %d", text, got, err, want)
		}
	}
}

func TestParseRefusalsNameTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"2.5000001": "more than 6 decimal places", "5,000": `write "5000"`, "1e3": `write "1000"`, ".5": `write "0.5"`,
		"7\r\n": `write "7"`, "010": `write "10"`, "5.": `write "5"`, "1,5": "such as", "0,500": "such as", "-1": "such as", "": "such as",
		"0x10": "such as", "1/2": "such as", "٣": "such as", strings.Repeat("9", 161): "longer than 160",
	} {
		if _, err := Parse(text, 6); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want an error with %q", text, err, want)
		}
	}
}

func TestGlance(t *testing.T) {
	for text, want := range map[string]string{
		"5000": "5,000", "99009.900990099": "99,009.9…", "0.0505": "0.0505", "0.000000123456789": "0.000000123456…",
		"1234567.891": "1,234,567.89…", "-123456": "-123,456", "0": "0", "1/3": "0.333333…",
	} {
		value, _ := new(big.Rat).SetString(text)
		if got := Glance(value); got != want {
			t.Errorf("Glance(%s) = %q, want %q", text, got, want)
		}
	}
}

func TestRounding(t *testing.T) {
	seven, one, two := big.NewInt(7), big.NewInt(1), big.NewInt(2)
	got := [4]int64{MulDivFloor(seven, one, two).Int64(), MulDivCeil(seven, one, two).Int64(), Floor(big.NewRat(7, 2)).Int64(), Ceil(big.NewRat(8, 2)).Int64()}
	if want := [4]int64{3, 4, 3, 4}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0", "1.5", "5,000", "1e99", "0.000000000000000001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		units, err := Parse(text, 18)
		if err != nil {
			return
		}
		want := text
		if strings.Contains(text, ".") {
			want = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		if got := Format(units, 18); got != want {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}
