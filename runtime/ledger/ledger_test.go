package ledger_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
)

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func spellLeg(leg action.Leg) string {
	if leg.Amount == nil {
		return "? " + leg.Asset.Symbol
	}
	return leg.Asset.Exact(leg.Amount)
}

func readFills(t *testing.T, s *chaintest.Sandbox, l *ledger.Ledger, key coti.Key) (fills []ledger.Fill, lines []string) {
	t.Helper()
	h, err := l.Sync(t.Context())
	s.Check(err)
	fills, err = h.Fills(key)
	s.Check(err)
	for _, fill := range fills {
		lines = append(lines, spellLeg(fill.Paid)+" > "+spellLeg(fill.Received))
	}
	return fills, lines
}

func TestOrdersAreAllThatHoldFunds(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	paused := us.Quote("100 COTI", "5 USDC.e", "0.04", "0.06")
	us.Update(paused, action.Pause)
	want := []order.ID{
		paused, us.Offer("10 COTI", "1 USDC.e", chaintest.Until(s.Now().Unix()+600)),
		us.Offer("7 USDT", "1 p.COTI", chaintest.For(them.Address)), us.Offer("10 p.COTI", "1 USDC.e", chaintest.Hidden),
	}
	for range 40 {
		want = append(want, us.Offer("1 COTI", "1 USDC.e"))
	}
	us.Update(us.Offer("10 COTI", "1 USDC.e"), action.Cancel)
	them.Fill(us.Offer("10 COTI", "1 USDC.e"), "1 USDC.e")
	them.Offer("10 COTI", "1 USDC.e", chaintest.For(us.Address))
	s.Check(s.Advance(time.Hour))
	slices.SortFunc(want, order.ID.Compare)

	for _, faults := range []control.Faults{{}, {MaxPage: 3}, {MaxPage: 7, NoBatches: true}} {
		s.Check(s.SetFaults(faults))
		funded, err := ledger.ReadFunded(t.Context(), s.Client, us.Address, nil)
		s.Check(err)
		var got []order.ID
		for _, o := range funded.Orders {
			got = append(got, o.ID)
		}
		if slices.SortFunc(got, order.ID.Compare); !slices.Equal(got, want) {
			t.Errorf("with %+v: %d orders, want %d", faults, len(got), len(want))
		}
	}

	holdings, err := ledger.ReadHoldings(t.Context(), s.Client, us.Address, nil)
	s.Check(err)
	var locked []string
	for _, h := range holdings.Assets {
		if balance, _ := s.Balance(h.Asset, us.Address); !h.Asset.IsPrivate() && h.Balance.Cmp(balance) != 0 {
			t.Errorf("the %s balance is %s, not %s", h.Asset, balance, h.Balance)
		}
		if h.Locked.Sign() > 0 || h.UnknownDeposits > 0 {
			locked = append(locked, fmt.Sprintf("%s +%d", h.Asset.Exact(h.Locked), h.UnknownDeposits))
		}
	}
	slices.Sort(locked)
	expect(t, locked, "0 p.COTI +1", "150 COTI +0", "5 USDC.e +0", "7 USDT +0")
}

// tradeEverywhere fills on all four escrows, with each trader as maker and as filler.
func tradeEverywhere(us, them chaintest.Trader, between func()) {
	for _, trade := range []func(){
		func() {
			id := us.Offer("1000 COTI", "50 USDC.e")
			them.Fill(id, "20 USDC.e")
			them.Fill(id, "30 USDC.e")
		},
		func() { us.Fill(them.Offer("300 COTI", "12 USDT"), "4 USDT") },
		func() {
			id := us.Quote("1000 COTI", "50 USDC.e", "0.04", "0.08")
			them.Fill(id, "8 USDC.e")
			them.Fill(id, "50 COTI")
		},
		func() { them.Fill(us.Offer("100 p.COTI", "5 USDC.e", chaintest.Hidden), "9 USDC.e") },
		func() { us.Fill(them.Offer("100 p.COTI", "6 p.USDT", chaintest.Hidden), "3 p.USDT") },
		func() { us.Fill(them.Quote("500 p.COTI", "20 USDC.e", "0.04", "0.05", chaintest.Hidden), "25 p.COTI") },
		func() { them.Fill(us.Offer("70 COTI", "3 USDC.e", chaintest.For(them.Address)), "3 USDC.e") },
		func() { them.Fill(us.Offer("80 p.COTI", "4 p.USDT", chaintest.For(them.Address)), "4 p.USDT") },
		func() { us.Fill(them.Counter(us.Offer("90 p.COTI", "9 USDC.e"), "7 USDC.e", "85 p.COTI"), "85 p.COTI") },
	} {
		trade()
		between()
	}
}

func TestFillsOnEveryEscrow(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	followed := ledger.New(s.Client, us.Address, s.Now)
	tradeEverywhere(us, them, func() { readFills(t, s, followed, coti.Key{}) })
	s.Trader("stranger").Fill(them.Offer("1 COTI", "1 USDC.e"), "1 USDC.e")

	s.Check(s.SetFaults(control.Faults{MaxLogBlocks: 5, MaxPage: 2}))
	for _, l := range []*ledger.Ledger{followed, ledger.New(s.Client, us.Address, s.Now)} {
		_, public := readFills(t, s, l, coti.Key{})
		expect(t, public, "400 COTI > 20 USDC.e", "600 COTI > 30 USDC.e", "4 USDT > 100 COTI", "100 COTI > 8 USDC.e", "2 USDC.e > 50 COTI",
			"? p.COTI > 5 USDC.e", "? p.USDT > ? p.COTI", "? p.COTI > 1 USDC.e", "70 COTI > 3 USDC.e", "? p.COTI > ? p.USDT", "? p.COTI > 7 USDC.e")
		fills, private := readFills(t, s, l, us.Key)
		expect(t, private[5:], "100 p.COTI > 5 USDC.e", "3 p.USDT > 50 p.COTI", "25 p.COTI > 1 USDC.e", "70 COTI > 3 USDC.e", "80 p.COTI > 4 p.USDT", "85 p.COTI > 7 USDC.e")
		for _, fill := range fills {
			if fill.Counterparty != them.Address || fill.Paid.Confidential != fill.Paid.Asset.IsPrivate() || fill.Time.IsZero() {
				t.Errorf("%+v", fill)
			}
		}
	}
}

// With every order closed, fills and fees must explain each change in the wallet's balances.
func TestHistoryExplainsTheBalances(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	expected := map[string]*big.Int{}
	for _, symbol := range []string{"COTI", "USDC.e", "USDT", "p.COTI", "p.USDT"} {
		expected[symbol], _ = s.Balance(manifest.MustAsset(symbol), us.Address)
	}
	tradeEverywhere(us, them, func() {})
	open, err := ledger.ReadFunded(t.Context(), s.Client, us.Address, nil)
	s.Check(err)
	for _, o := range open.Orders {
		us.Update(o.ID, action.Cancel)
	}

	l := ledger.New(s.Client, us.Address, s.Now)
	fills, _ := readFills(t, s, l, us.Key)
	for _, net := range ledger.Profit(fills, time.Time{}).Net {
		_, one := s.Amount("1 " + net.Asset.Symbol)
		expected[net.Asset.Symbol].Add(expected[net.Asset.Symbol], new(big.Rat).Mul(net.Whole, new(big.Rat).SetInt(one)).Num())
	}
	h, err := l.Sync(t.Context())
	s.Check(err)
	fees, err := h.Fees(time.Time{})
	s.Check(err)
	expected["COTI"].Sub(expected["COTI"], fees)
	for symbol, want := range expected {
		if got, _ := s.Balance(manifest.MustAsset(symbol), us.Address); got.Cmp(want) != 0 || fees.Sign() == 0 {
			t.Errorf("the %s balance is %s; the history, with fees of %s, gives %s", symbol, got, fees, want)
		}
	}
}

// withoutLastPartialFills serves the chain as if a last fill logged only TradeAccepted.
func withoutLastPartialFills(s *chaintest.Sandbox) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		recorded := httptest.NewRecorder()
		s.ServeHTTP(recorded, r)
		var replies []map[string]json.RawMessage
		if json.Unmarshal(recorded.Body.Bytes(), &replies) != nil {
			_, _ = io.Copy(w, recorded.Body)
			return
		}
		for _, reply := range replies {
			var logs []contract.Log
			if json.Unmarshal(reply["result"], &logs) == nil && len(logs) > 0 {
				reply["result"], _ = json.Marshal(slices.DeleteFunc(logs, func(log contract.Log) bool {
					return order.EventName(log) == "TradePartiallyFilled" && bytes.HasSuffix(log.Data, make([]byte, 32))
				}))
			}
		}
		_ = json.NewEncoder(w).Encode(replies)
	}
}

func TestLastFillThatLogsNoAmounts(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	id := us.Offer("1000 COTI", "50 USDC.e")
	them.Fill(id, "5 USDC.e")
	s.Trader("stranger").Fill(id, "15 USDC.e")
	them.Fill(id, "30 USDC.e")
	server := httptest.NewServer(withoutLastPartialFills(s))
	defer server.Close()
	client, err := node.Dial(server.URL)
	s.Check(err)

	_, made := readFills(t, s, ledger.New(client, us.Address, s.Now), coti.Key{})
	expect(t, made, "100 COTI > 5 USDC.e", "300 COTI > 15 USDC.e", "600 COTI > 30 USDC.e")
	_, taken := readFills(t, s, ledger.New(client, them.Address, s.Now), coti.Key{})
	expect(t, taken, "5 USDC.e > 100 COTI", "30 USDC.e > 600 COTI")
}

// reader follows Activity through the text of its cursors.
type reader struct {
	t      *testing.T
	s      *chaintest.Sandbox
	ledger *ledger.Ledger
	cursor ledger.Cursor
}

func newReader(t *testing.T, s *chaintest.Sandbox, trader chaintest.Trader) *reader {
	l := ledger.New(s.Client, trader.Address, s.Now)
	h, err := l.Sync(t.Context())
	s.Check(err)
	return &reader{t, s, l, h.Cursor()}
}

func (r *reader) news() (lines []string) {
	r.t.Helper()
	for more := true; more; {
		page, err := r.ledger.Activity(r.t.Context(), r.cursor)
		r.s.Check(err)
		for _, event := range page.Events {
			lines = append(lines, strings.TrimSpace(string(event.Kind)+" "+event.Order.Local.Dec()))
		}
		r.cursor, err = ledger.ParseCursor(page.Cursor.String())
		r.s.Check(err)
		more = page.More
	}
	return lines
}

func TestActivityReportsEachEventOnce(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	r := newReader(t, s, us)
	soon := chaintest.Until(s.Now().Unix() + 600)
	filled, extended, cancelled := us.Offer("100 COTI", "5 USDC.e", soon), us.Offer("100 COTI", "5 USDC.e", soon), us.Offer("1 COTI", "5 USDC.e", soon)
	us.Fill(them.Offer("1 COTI", "1 USDC.e"), "1 USDC.e")
	expect(t, r.news())

	them.Fill(filled, "1 USDC.e")
	them.Counter(extended, "4 USDC.e", "100 COTI")
	them.Do(action.NewMessage(them.Address, us.Address, "hello"))
	us.Do(action.NewMessage(us.Address, them.Address, "hello"))
	expect(t, r.news(), "order_filled 1", "order_countered 2", "message_received 0")

	us.Update(extended, action.ExtendExpiry, chaintest.Until(s.Now().Unix()+7200))
	us.Update(cancelled, action.Cancel)
	s.Check(s.Advance(time.Hour))
	expect(t, r.news(), "order_expired 1")
	s.Check(s.Advance(2 * time.Hour))
	// A reader that has restarted has only its cursor.
	r.ledger = ledger.New(s.Client, us.Address, s.Now)
	expect(t, r.news(), "order_expired 2")

	s.ResetStats()
	expect(t, r.news())
	if requests := s.Stats().Requests; requests != 1 {
		t.Errorf("an idle poll took %d requests", requests)
	}
}

func TestActivityPagesWithinABlock(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	r := newReader(t, s, us)
	var fills []action.Intent
	var filled, expired []string
	for i := range 30 {
		o := s.Order(us.Offer("100 COTI", "5 USDC.e", chaintest.Until(s.Now().Unix()+int64(600+10*i))))
		fills = append(fills, action.NewFill(them.Address, o.Quote(""), big.NewInt(1000)))
		filled, expired = append(filled, fmt.Sprint("order_filled ", i+1)), append(expired, fmt.Sprint("order_expired ", i+1))
	}
	them.Do(fills...)
	s.Check(s.Advance(time.Hour))
	expect(t, r.news(), append(filled, expired...)...)
}

func TestReorganisationLosesNothingAndKeepsNothing(t *testing.T) {
	s := chaintest.New(t)
	us, them := s.Trader("us"), s.Trader("them")
	first, second := us.Offer("100 COTI", "5 USDC.e"), us.Offer("100 COTI", "4 USDC.e")
	r := newReader(t, s, us)
	them.Signing().Fill(first, "1 USDC.e")
	expect(t, r.news(), "order_filled 1")

	s.Check(s.Reorganise(true))
	them.Fill(second, "1 USDC.e")
	expect(t, r.news(), "order_filled 2")
	_, fills := readFills(t, s, r.ledger, coti.Key{})
	expect(t, fills, "25 COTI > 1 USDC.e")
}

func TestCursorOfAnotherChainIsRefused(t *testing.T) {
	s := chaintest.New(t)
	cursor, err := ledger.ParseCursor("a1-ffffff-0-1-1")
	s.Check(err)
	if _, err := newReader(t, s, s.Trader("us")).ledger.Activity(t.Context(), cursor); !fault.Is(err, fault.InvalidInput) {
		t.Errorf("got %v", err)
	}
}
