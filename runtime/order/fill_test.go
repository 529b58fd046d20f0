package order_test

import (
	"errors"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/sandbox/chain"
)

// trailOf reads every log of the chain, so that the trail must pick its own.
func trailOf(t *testing.T, s *chaintest.Sandbox, wallet common.Address, id order.ID) *order.Trail {
	t.Helper()
	o, head, err := order.Fetch(t.Context(), s.Client, id)
	s.Check(err)
	filter := node.Filter{To: head.Number}
	for _, escrow := range manifest.Escrows {
		filter.Addresses = append(filter.Addresses, escrow.Address())
	}
	trail := order.NewTrail(wallet, nil, o)
	s.Check(trail.Add(t.Context(), s.Client, head, check.Must(s.Client.ScanLogs(t.Context(), filter))))
	return trail
}

func spell(funds ...order.Funds) (words []string) {
	for _, f := range funds {
		if f.Amount == nil {
			words = append(words, "? "+f.Asset.Symbol)
		} else {
			words = append(words, f.Asset.Exact(f.Amount))
		}
	}
	return words
}

func depositOf(t *testing.T, s *chaintest.Sandbox, id order.ID, key coti.Key) ([]order.Funds, error) {
	t.Helper()
	o, head, err := order.Fetch(t.Context(), s.Client, id)
	s.Check(err)
	var summary order.Summary
	var offer *big.Int
	if o.Hidden() {
		s.Check(s.Client.Ask(t.Context(), func(b *node.Batch) { order.ReadSummary(b, id, o.Maker, o.Maker).Into(&summary) }))
	}
	if o.Direct != nil && !o.Offer.IsPrivate() {
		offer = check.Must(order.ReadOpenings(t.Context(), s.Client, head, o))[id].Offer
	}
	return o.Deposit(offer, summary.Inventory, key)
}

// fillUnlisted fills with the secret that the maker's link would carry.
func fillUnlisted(t *testing.T, s *chaintest.Sandbox, maker, filler chaintest.Trader, id order.ID, payment string) {
	t.Helper()
	o, sealed, err := chaintest.FetchSealed(t.Context(), s.Client, maker.Address, id)
	s.Check(err)
	secrets := map[order.ID]secret.Secret{id: check.Must(sealed.Open(o, maker.Key, secret.Secret{})).Secret}
	_, units := s.Amount(payment)
	intents := []action.Intent{{Kind: action.Fill, Wallet: filler.Address, Order: o, AgentProvided: true, Amounts: map[string]*big.Int{action.InputAmount: units}}}
	facts := check.Must(action.Gather(t.Context(), s.Client, intents, nil))
	parts := check.Must(action.Build(action.Pin(intents, facts), facts, s.Now(), &action.Private{Account: filler.Account, Secrets: secrets}))
	for _, step := range parts[0].Steps {
		check.Must(s.Transact(chain.Call{From: filler.Address, To: step.To, Value: step.Value, Data: step.Data}))
	}
}

func TestFillsAndDepositsOfEveryType(t *testing.T) {
	s := chaintest.New(t)
	maker, filler := s.Trader("maker"), s.Trader("filler")
	type options = []chaintest.Option
	hidden, direct := chaintest.Hidden, chaintest.For(filler.Address)
	unlisted := func(in *action.Intent) { in.Access = order.Unlisted }
	seen := map[order.Type]bool{}
	for _, c := range []struct {
		offer, request string
		recurring      bool
		options        options
		payment        string
		// paid and got are the filler's, and deposit is what the maker's key shows before the fill.
		paid, got string
		deposit   []string
	}{
		{"10 WETH", "50 USDC.e", false, nil, "20 USDC.e", "20 USDC.e", "4 WETH", []string{"10 WETH"}},
		{"100 COTI", "50 USDC.e", false, nil, "50 USDC.e", "50 USDC.e", "100 COTI", []string{"100 COTI"}},
		{"70 COTI", "3 USDC.e", false, options{direct}, "3 USDC.e", "3 USDC.e", "70 COTI", []string{"70 COTI"}},
		{"80 p.COTI", "4 p.USDT", false, options{direct}, "4 p.USDT", "4 p.USDT", "80 p.COTI", []string{"? p.COTI"}},
		{"9 USDT", "90 p.COTI", false, options{unlisted}, "90 p.COTI", "90 p.COTI", "9 USDT", []string{"9 USDT"}},
		{"100 p.COTI", "5 USDC.e", false, options{hidden}, "9 USDC.e", "5 USDC.e", "100 p.COTI", []string{"100 p.COTI"}},
		{"100 p.COTI", "6 p.USDT", false, options{hidden, direct}, "3 p.USDT", "3 p.USDT", "50 p.COTI", []string{"100 p.COTI"}},
		{"100 p.COTI", "8 p.USDT", false, options{hidden, unlisted}, "2 p.USDT", "2 p.USDT", "25 p.COTI", []string{"100 p.COTI"}},
		{"900 COTI", "50 USDC.e", true, nil, "8 USDC.e", "8 USDC.e", "100 COTI", []string{"900 COTI", "50 USDC.e"}},
		{"900 COTI", "50 USDC.e", true, nil, "50 COTI", "50 COTI", "2 USDC.e", []string{"900 COTI", "50 USDC.e"}},
		{"500 p.COTI", "20 USDC.e", true, options{hidden}, "25 p.COTI", "25 p.COTI", "1 USDC.e", []string{"500 p.COTI", "20 USDC.e"}},
		{"500 p.COTI", "20 p.USDT", true, options{hidden}, "4 p.USDT", "4 p.USDT", "50 p.COTI", []string{"500 p.COTI", "20 p.USDT"}},
	} {
		var id order.ID
		if c.recurring {
			id = maker.Quote(c.offer, c.request, "0.04", "0.08", c.options...)
		} else {
			id = maker.Offer(c.offer, c.request, c.options...)
		}
		o := s.Order(id)
		seen[o.Type()] = true
		if got := spell(check.Must(depositOf(t, s, id, maker.Key))...); !slices.Equal(got, c.deposit) {
			t.Errorf("%s holds %v, want %v", o.Type(), got, c.deposit)
		}

		paid, paidUnits := s.Amount(c.paid)
		got, gotUnits := s.Amount(c.got)
		hadPaid, hadGot := check.Must(s.Balance(paid, filler.Address)), check.Must(s.Balance(got, filler.Address))
		if o.Access() == order.Unlisted {
			fillUnlisted(t, s, maker, filler, id, c.payment)
		} else {
			filler.Fill(id, c.payment)
		}
		if new(big.Int).Sub(hadPaid, paidUnits).Cmp(check.Must(s.Balance(paid, filler.Address))) != 0 ||
			new(big.Int).Add(hadGot, gotUnits).Cmp(check.Must(s.Balance(got, filler.Address))) != 0 {
			t.Fatalf("%s: the filler's balances did not move by %s and %s", o.Type(), c.paid, c.got)
		}

		for _, side := range []struct {
			us, them chaintest.Trader
			want     []string
		}{{filler, maker, []string{c.paid, c.got}}, {maker, filler, []string{c.got, c.paid}}} {
			trail := trailOf(t, s, side.us.Address, id)
			fills, keyless := check.Must(trail.Fills(side.us.Key)), check.Must(trail.Fills(coti.Key{}))
			if len(fills) != 1 || len(keyless) != 1 {
				t.Fatalf("%s has %d fills, and %d without a key", o.Type(), len(fills), len(keyless))
			}
			f := fills[0]
			if !slices.Equal(spell(f.Paid, f.Received), side.want) || f.Order != id || f.Counterparty != side.them.Address || f.Maker != (o.Maker == side.us.Address) {
				t.Errorf("%s: got %+v, want %v", o.Type(), f, side.want)
			}
			for i, funds := range []order.Funds{keyless[0].Paid, keyless[0].Received} {
				private := funds.Asset.IsPrivate()
				if funds.Confidential != private || private != (funds.Amount == nil) || !private && spell(funds)[0] != side.want[i] {
					t.Errorf("%s without a key: got %+v of %s", o.Type(), funds, side.want[i])
				}
			}
		}
		if fills := check.Must(trailOf(t, s, common.Address{9}, id).Fills(coti.Key{})); len(fills) > 0 {
			t.Errorf("%s: a stranger has the fills %+v", o.Type(), fills)
		}
	}
	// The last two types cannot be created.
	for _, orderType := range order.Types[:len(order.Types)-2] {
		if !seen[orderType] {
			t.Errorf("no order was of the type %s", orderType)
		}
	}
}

func TestAnotherKeyLeavesAmountsUnknownAndSaysSo(t *testing.T) {
	s := chaintest.New(t)
	maker, filler := s.Trader("maker"), s.Trader("filler")
	id := maker.Offer("100 p.COTI", "6 p.USDT", chaintest.Hidden)
	filler.Fill(id, "3 p.USDT")

	fills, err := trailOf(t, s, maker.Address, id).Fills(filler.Key)
	if !errors.Is(err, coti.ErrWrongKey) || len(fills) != 1 || fills[0].Paid.Amount != nil || fills[0].Received.Amount != nil {
		t.Errorf("got %+v and %v", fills, err)
	}
	if deposit, err := depositOf(t, s, id, filler.Key); !errors.Is(err, coti.ErrWrongKey) || deposit[0].Amount != nil {
		t.Errorf("got %+v and %v", deposit, err)
	}
}

func TestFillsOfOneTransactionKeepTheirOwnReceipts(t *testing.T) {
	s := chaintest.New(t)
	maker, filler := s.Trader("maker"), s.Trader("filler")
	id := maker.Offer("100 p.COTI", "10 p.USDT", chaintest.Hidden)
	filler.Fill(id, "1 p.USDT")
	s.Trader("other").Fill(id, "2 p.USDT")
	filler.Fill(id, "3 p.USDT")

	// A contract can fill several times in one transaction.
	trail := trailOf(t, s, maker.Address, id)
	for i := range trail.Logs {
		trail.Logs[i].TxHash = common.Hash{1}
	}
	var got []string
	for _, fill := range check.Must(trail.Fills(maker.Key)) {
		got = append(got, spell(fill.Received)...)
	}
	if want := []string{"1 p.USDT", "2 p.USDT", "3 p.USDT"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
