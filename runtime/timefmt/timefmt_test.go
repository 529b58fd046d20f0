package timefmt_test

import (
	"math"
	"testing"
	"time"

	"chainwhisper/runtime/timefmt"
)

func TestParseSpan(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour,
		"": 0, "0s": 0, "-1h": 0, "1d-1h": 0, "d": 0, "7": 0, "1.5d": 0, "65535d2562047h": 0,
	} {
		if got, ok := timefmt.ParseSpan(text); got != want || ok != (want > 0) {
			t.Errorf("%q is %v, %v; want %v", text, got, ok, want)
		}
	}
}

func TestFormatUnixHoldsAnyExpiry(t *testing.T) {
	if timefmt.FormatUnix(0) != nil {
		t.Error("0 is not never")
	}
	if got := *timefmt.FormatUnix(math.MaxUint64); got != "9999-12-31T23:59:59.000Z" {
		t.Errorf("the largest expiry is %s", got)
	}
}

func FuzzParseSpan(f *testing.F) {
	f.Add("1d12h")
	f.Add("65535d2562047h")
	f.Fuzz(func(t *testing.T, text string) {
		if span, ok := timefmt.ParseSpan(text); ok != (span > 0) {
			t.Errorf("%q is %v, %v", text, span, ok)
		}
	})
}
