package e2e

import (
	"testing"
)

// The official bridges charge 0.05% in and 0.025% out, in COTI, and at least 10 and 3 COTI.
func TestPortalConvertsEveryPairBothWays(t *testing.T) {
	trade(t, []manner{ownerTypes, policyDecides}, func(owner, _ *party) {
		for _, c := range []struct{ pair, symbol, amount, feeIn, feeOut string }{
			{"coti", "COTI", "30000", "15", "7.5"},
			{"weth", "WETH", "0.5", "15", "7.5"},
			{"wbtc", "WBTC", "0.02", "18", "9"},
			{"usdt", "USDT", "1200.5", "12.005", "6.0025"},
			{"usdc-e", "USDC.e", "100", "10", "3"},
			{"wada", "wADA", "3000", "15", "7.5"},
			{"gcoti", "gCOTI", "50000", "10", "3"},
			{"wisp", "WISP", "700", wispFee, wispFee},
		} {
			public, private := tokens(c.amount, c.symbol), tokens(c.amount, "p."+c.symbol)
			owner.do(converting(c.pair, "public-to-private", public, private, c.feeIn))
			owner.do(converting(c.pair, "private-to-public", private, public, c.feeOut))
		}
	})
}

const wispFee = "1"

func converting(pair, direction string, from, to leg, fee string) move {
	native, receive := pair == "coti", "You receive at least"
	if native {
		to, receive = to.minus(tokens(fee, "COTI")), "You should receive"
	}
	return move{
		kind: "privacy_bridge", args: object{"pair": pair, "direction": direction, "amount": from.decimal()},
		pays: []leg{from}, gets: []leg{to}, fee: fee, feeInside: native, inexact: native,
		shows: []string{"Portal fee now " + fee + " COTI", receive, "the amount are public"},
	}
}
