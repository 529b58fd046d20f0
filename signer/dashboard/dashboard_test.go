package dashboard

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

var noon = time.Date(2026, 11, 5, 12, 0, 0, 0, time.UTC)

func leg(text string) action.Leg {
	number, symbol, _ := strings.Cut(text, " ")
	asset := manifest.MustAsset(symbol)
	if number == "?" {
		return action.Leg{Asset: asset}
	}
	return action.Leg{Asset: asset, Amount: check.Must(asset.Parse("", number))}
}

func fill(at time.Time, paid, received string) ledger.Fill {
	return ledger.Fill{Time: at, Maker: true, Paid: leg(paid), Received: leg(received), Transaction: common.BigToHash(big.NewInt(at.Unix()))}
}

// withPast returns a dashboard that has just read these fills, over a store that holds an
// operation for each minute up to noon. It writes the runner's tables directly, since running
// 100,000 operations would take an hour; the signer's own tests go through the runner.
func withPast(t testing.TB, operations int, fills []ledger.Fill, edit func(*runner.Operation)) *Dashboard {
	s := check.Must(store.Open(filepath.Join(t.TempDir(), "wallet", "store.db"), [32]byte{1}))
	t.Cleanup(func() { check.Must(0, s.Close()) })
	for chunk := range slices.Chunk(make([]struct{}, operations), 2000) {
		check.Must(0, s.Update(func(tx *store.Tx) error {
			const arrivals = store.Table[string]("arrivals")
			for range chunk {
				seq := check.Must(arrivals.Next(tx))
				op := &runner.Operation{
					ID: fmt.Sprintf("op-%d", seq), Seq: seq, By: actor.Named("cursor"), Summary: "Sell USDC.e for COTI", Status: runner.Completed,
					FinishedAt: noon.Add(time.Duration(int(seq)-operations) * time.Minute),
					Results: []runner.Result{{Outcome: &action.Outcome{
						Paid: []action.Leg{leg("5 USDC.e")}, Received: []action.Leg{leg("100 COTI")}, Fee: big.NewInt(5e14),
					}}},
				}
				edit(op)
				check.Must(0, arrivals.Put(tx, store.Number(seq), op.ID))
				check.Must(0, store.Table[*runner.Operation]("operations").Put(tx, op.ID, op))
			}
			return nil
		}))
	}
	d := &Dashboard{
		Lifetime: t.Context(), Manifest: manifest.Mainnet(), Store: s, Now: func() time.Time { return noon },
		PrivacyKey: func() coti.Key { return coti.Key{} }, Live: func() []*runner.Operation { return nil },
	}
	check.Must(d.fills.get(t.Context(), d, fillsAge, func(context.Context) ([]ledger.Fill, error) { return fills, nil }))
	return d
}

func unchanged(*runner.Operation) {}

func fillsEvery(count int, gap time.Duration) (fills []ledger.Fill) {
	for i := range count {
		fills = append(fills, fill(noon.Add(time.Duration(i-count)*gap), "100 COTI", "6 USDC.e"))
	}
	return fills
}

func TestPagesShowEverythingOnceNewestFirst(t *testing.T) {
	for _, size := range [][2]int{{0, 0}, {20, 0}, {0, 40}, {21, 0}, {10, 10}, {45, 70}, {70, 3}} {
		d := withPast(t, size[0], fillsEvery(size[1], 90*time.Second), unchanged)
		var all []owner.Activity
		seen := map[string]bool{}
		for cursor, more := "", true; more; more = cursor != "" {
			page, next, err := d.History(t.Context(), cursor)
			if err != nil || next != "" && len(page) != pageSize || cursor != "" && len(page) == 0 {
				t.Fatalf("%v: page %q has %d lines, next %q, %v", size, cursor, len(page), next, err)
			}
			for _, a := range page {
				seen[a.OperationID+a.Transaction.Hex()] = true
			}
			all, cursor = append(all, page...), next
		}
		sorted := slices.IsSortedFunc(all, func(a, b owner.Activity) int { return b.Time.Compare(a.Time) })
		if total := size[0] + size[1]; len(all) != total || len(seen) != total || !sorted {
			t.Errorf("%v: %d lines, %d distinct, sorted %t", size, len(all), len(seen), sorted)
		}
	}
	for _, cursor := range []string{"x", "3", "3--1"} {
		if _, _, err := withPast(t, 1, nil, unchanged).History(t.Context(), cursor); !fault.Is(err, fault.InvalidInput) {
			t.Errorf("cursor %q: %v", cursor, err)
		}
	}
}

func TestCSVStaysTextAndAddsUp(t *testing.T) {
	names := map[string]string{
		`=HYPERLINK("http://x")`: `'=HYPERLINK("http://x")`, "\t +1": "'+1", "@a\r\n-2": "'@a -2", `a;=1+1, "-x`: `a;'=1+1, "'-x`,
		"\u202e＝1": "'＝1", "1e5": "'1e5", "claude-code é": "claude-code é",
	}
	for name, want := range names {
		d := withPast(t, exportPage+1, []ledger.Fill{fill(noon.Add(time.Second), "? p.COTI", "1.000001 USDC.e")}, func(op *runner.Operation) {
			op.By = actor.Named(name)
			second := &action.Outcome{Paid: []action.Leg{leg("2 USDC.e"), leg("1 WETH")}, Fee: big.NewInt(1e14)}
			op.Results = append(op.Results, runner.Result{Outcome: second})
		})
		var file bytes.Buffer
		check.Must(0, d.ExportCSV(t.Context(), &file))
		body, marked := bytes.CutPrefix(file.Bytes(), []byte(byteOrderMark))
		rows := check.Must(csv.NewReader(bytes.NewReader(body)).ReadAll())
		if !marked || len(rows) != 2+2*(exportPage+1) || rows[2][4] != want {
			t.Fatalf("%q: %d rows, agent %q", name, len(rows), rows[2][4])
		}
		for i, want := range []string{"unknown p.COTI 1.000001 USDC.e  ", "7 USDC.e 100 COTI 0 0.0006", "1 WETH    "} {
			if got := strings.Join(rows[i+1][5:11], " "); got != want {
				t.Errorf("row %d: %q", i+1, got)
			}
		}
	}
}

func TestChartCountsByLocalDay(t *testing.T) {
	now := noon.In(time.FixedZone("UTC+13", 13*3600)) // 01:00 on 6 November
	prices := price.NewSnapshot(noon, price.Quote{Venue: price.Carbon, Asset: manifest.COTI(), USD: big.NewRat(1, 20), ExpiresAt: noon.Add(time.Hour)})
	days, caveat := chart([]ledger.Fill{
		fill(noon.AddDate(0, 0, -40), "40 USDC.e", "1000 COTI"),
		fill(noon.Add(-2*time.Hour), "500 COTI", "30 p.USDC.e"),
		fill(noon.Add(-time.Minute), "250 COTI", "7.5 USDT"),
		fill(noon, "100 COTI", "1 WETH"),
		fill(noon.AddDate(0, 0, 3), "? p.WETH", "1 WBTC"),
	}, prices, now)
	var got []string
	for _, day := range days {
		if day.Traded.Sign() != 0 || day.Profit.Sign() != 0 {
			got = append(got, day.Date.Format("2 Jan ")+day.Traded.FloatString(1)+" "+day.Profit.FloatString(1))
		}
	}
	if want := []string{"5 Nov 30.0 10.0", "6 Nov 12.5 -2.5"}; len(days) != chartDays || !slices.Equal(got, want) || strings.Count(caveat, ": 1.") != 2 {
		t.Errorf("%d days: %q; %s", len(days), got, caveat)
	}
}

func TestRemediesFitTheOperation(t *testing.T) {
	waiting := []runner.Transaction{{Attempts: []runner.Attempt{{Hash: common.Hash{1}}}}}
	live := []*runner.Operation{{Status: runner.Signing}, {Status: runner.NeedsConfirmation}, {Status: runner.Uncertain, Transactions: waiting}}
	check.Must(0, withPast(t, 0, nil, unchanged).Store.View(func(tx *store.Tx) error {
		list := check.Must(Attention(tx, manifest.Mainnet(), live))
		for i, want := range []string{"[Recheck Discard]", "[Discard]", "[Recheck Speed up Cancel transaction]"} {
			if got := fmt.Sprint(list[i].Remedies); got != want || list[i].Detail == "" || (list[i].Link != "") != (i == 2) {
				t.Errorf("%s: %+v", live[i].Status, list[i])
			}
		}
		return nil
	}))
}

// BenchmarkOpenPanel is what the panel asks of the store when it opens, with as many fills as operations.
func BenchmarkOpenPanel(b *testing.B) {
	for _, past := range []int{10, 100_000} {
		b.Run(fmt.Sprint(past), func(b *testing.B) {
			d := withPast(b, past, fillsEvery(past, time.Minute), unchanged)
			for b.Loop() {
				check.Must(0, d.Store.View(func(tx *store.Tx) error {
					_, err := Attention(tx, d.Manifest, nil)
					return err
				}))
				if page, _, err := d.History(b.Context(), ""); err != nil || len(page) != pageSize {
					b.Fatal(len(page), err)
				}
			}
		})
	}
}

func TestCallersShareAReadAndKeepTheLastGoodOne(t *testing.T) {
	d := withPast(t, 0, nil, unchanged)
	var c cache[int]
	reads, answers := 0, make(chan error, 1)
	read := func(context.Context) (int, error) {
		reads++
		return reads, <-answers
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for range 3 {
		if got, err := c.get(impatient, d, time.Minute, read); got != nil || !errors.Is(err, errSlow) {
			t.Fatalf("before the answer: %v, %v", got, err)
		}
	}
	time.AfterFunc(20*time.Millisecond, func() { answers <- nil })
	for range 2 {
		if got := check.Must(c.get(t.Context(), d, time.Minute, read)); got.value != 1 {
			t.Fatalf("read %d times", got.value)
		}
	}
	d.PrivacyKey = func() coti.Key { return check.Must(coti.NewKey(bytes.Repeat([]byte{1}, 16))) }
	answers <- io.EOF
	if got, err := c.get(t.Context(), d, time.Minute, read); got.value != 1 || !errors.Is(err, io.EOF) {
		t.Fatalf("after a write and a failed read: %v, %v", got, err)
	}
}
