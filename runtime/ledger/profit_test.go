package ledger_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
)

// fillsOf reads lines such as "100 USDC.e > 2000 COTI", one a day. An amount of ? is unknown.
func fillsOf(lines ...string) []ledger.Fill {
	var fills []ledger.Fill
	leg := func(text, symbol string) action.Leg {
		asset := manifest.MustAsset(symbol)
		units, _ := asset.Parse("amount", text)
		return action.Leg{Asset: asset, Amount: units}
	}
	for i, line := range lines {
		words := strings.Fields(line)
		fills = append(fills, ledger.Fill{Paid: leg(words[0], words[1]), Received: leg(words[3], words[4]), Time: day(i)})
	}
	return fills
}

func day(n int) time.Time { return time.Date(2027, 1, 1+n, 0, 0, 0, 0, time.UTC) }

func spell(quantities ledger.Quantities) string {
	var words []string
	for _, q := range quantities {
		words = append(words, q.Whole.RatString()+" "+q.Asset.Symbol)
	}
	return strings.Join(words, ", ")
}

func TestProfitAgreesWithFiguresWorkedByHand(t *testing.T) {
	for name, c := range map[string]struct {
		fills                  []string
		since                  int
		realised, withoutBasis string
	}{
		// 1500 sell for 105; they cost 40 + 500 × 0.06.
		"oldest first": {[]string{"40 USDC.e > 1000 COTI", "60 USDC.e > 1000 COTI", "1500 COTI > 105 USDT"}, 0, "35", ""},
		// The first sale is before the period, and uses up the cheap lot: 50 - 60.
		"period": {[]string{"40 USDC.e > 1000 COTI", "60 USDC.e > 1000 COTI", "1000 COTI > 99 USDC.e", "1000 COTI > 50 USDC.e"}, 3, "-10", ""},
		// A quarter of the sale is covered: 240 / 4 - 50.
		"partly without basis": {[]string{"50 USDC.e > 1000 COTI", "4000 COTI > 240 USDC.e"}, 0, "10", "3000 COTI"},
		// Half the gCOTI inherit the 50 dollars; 6000 of those 12000 sell for 30.
		"cost carried over": {[]string{"50 USDC.e > 1000 COTI", "2000 COTI > 24000 gCOTI", "6000 gCOTI > 30 USDC.e"}, 0, "5", "1000 COTI"},
		"twins":             {[]string{"50 p.USDC.e > 1000 p.COTI", "1000 COTI > 51 USDC.e"}, 0, "1", ""},
		"two dollars":       {[]string{"100 USDT > 99.5 USDC.e"}, 0, "-1/2", ""},
		"thirds stay exact": {[]string{"1 USDC.e > 3 COTI", "1 COTI > 1 USDC.e"}, 0, "2/3", ""},
	} {
		p := ledger.Profit(fillsOf(c.fills...), day(c.since))
		if p.Realised.RatString() != c.realised || spell(p.WithoutBasis) != c.withoutBasis {
			t.Errorf("%s: realised %s, without basis %q", name, p.Realised.RatString(), spell(p.WithoutBasis))
		}
	}
}

func TestProfitCountsWhatItLeavesOut(t *testing.T) {
	p := ledger.Profit(fillsOf("5 USDC.e > ? p.COTI", "? p.COTI > 7 USDC.e", "10 USDC.e > 200 COTI"), day(1))
	if p.Fills != 2 || p.LeftOut != 1 || p.LeftOutBefore != 1 || spell(p.Net) != "-10 USDC.e, 200 COTI" {
		t.Errorf("%+v, net %s", p, spell(p.Net))
	}
}

// Once everything that was bought is sold again, any method must give the dollars in less the dollars out.
func TestClosedPositionRealisesItsCashFlow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		symbols, owned := []string{"USDC.e", "COTI", "WISP"}, []int{0, 0, 0}
		var lines []string
		trade := func(from, to, paid int) {
			received := rapid.IntRange(1, 999).Draw(t, "received")
			owned[from], owned[to] = owned[from]-paid, owned[to]+received
			lines = append(lines, fmt.Sprintf("%d %s > %d %s", paid, symbols[from], received, symbols[to]))
		}
		for range rapid.IntRange(1, 20).Draw(t, "trades") {
			from := rapid.IntRange(0, 2).Draw(t, "from")
			to := (from + rapid.IntRange(1, 2).Draw(t, "step")) % 3
			if from == 0 {
				trade(from, to, rapid.IntRange(1, 999).Draw(t, "paid"))
			} else if owned[from] > 0 {
				trade(from, to, rapid.IntRange(1, owned[from]).Draw(t, "paid"))
			}
		}
		for from := 1; from <= 2; from++ {
			if owned[from] > 0 {
				trade(from, 0, owned[from])
			}
		}
		if p := ledger.Profit(fillsOf(lines...), time.Time{}); p.Realised.Cmp(big.NewRat(int64(owned[0]), 1)) != 0 || len(p.WithoutBasis) > 0 {
			t.Errorf("realised %s, want %d", p.Realised.RatString(), owned[0])
		}
	})
}

func FuzzParseCursor(f *testing.F) {
	f.Add("a1-1f-0-9ab3c4d5-6b3a1c00")
	f.Add("a1-ffffffffffffffffff-0-0-0")
	f.Fuzz(func(t *testing.T, text string) {
		if cursor, err := ledger.ParseCursor(text); err == nil && cursor.String() != text {
			t.Errorf("%q was read as %v", text, cursor)
		}
	})
}
