// Package account answers the tools about a wallet's own position, results and news.
// The work is done in runtime/ledger, without a key, so nothing here is confidential.
package account

import (
	"context"
	"math/big"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/venue"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/tool"
)

// Tools returns the four tools. Started is when the planner began, which is where a first wait starts.
func Tools(started time.Time) []tool.Tool {
	return []tool.Tool{
		tool.Def[walletArgument, balancesResult]{
			Name: "chainwhisper_balances",
			Description: "Every verified asset with its public balance, what orders lock and USD values, and the wallet's funded orders, " +
				"paused and expired ones too. For private balances use chainwhisper_private_state.",
			Hints: venue.Hints,
		}.Handle(balances),
		tool.Def[historyArguments, historyResult]{
			Name: "chainwhisper_history",
			Description: "The wallet's fills as maker or filler, its fees and realised profit, from the chain. Use it for \"how did I do?\". " +
				"For private amounts use chainwhisper_private_state.",
			Hints: venue.Hints,
		}.Handle(history),
		tool.Def[waitArguments, waitResult]{
			Name: "chainwhisper_wait_for_activity",
			Description: "Waits until one of the wallet's orders is filled, countered or expires, or a message arrives, and returns those events with a cursor. " +
				"Use it instead of polling; for your own action use chainwhisper_get_operation.",
			Hints: venue.Hints,
		}.Handle(func(ctx context.Context, args waitArguments) (waitResult, error) { return wait(ctx, args, started) }),
		tool.Def[counterpartyArguments, counterpartyResult]{
			Name: "chainwhisper_counterparty",
			Description: "Counts of an address's orders and fills, and of its dealings with the wallet; \"unproven\" if it has none. " +
				"Use it before trusting a direct order or counter.",
			Hints: venue.Hints,
		}.Handle(counterparty),
	}
}

type walletArgument struct {
	Wallet *common.Address `json:"wallet" desc:"Default: the app's wallet."`
}

// account is what the planner keeps of one wallet between calls.
type account struct {
	*ledger.Ledger

	mu sync.Mutex // guards delivered
	// delivered is the last cursor that a wait returned.
	delivered ledger.Cursor
}

type accountKey common.Address

func accountOf(v *venue.Venue, wallet common.Address) *account {
	return venue.Cached(v, accountKey(wallet), func() *account { return &account{Ledger: ledger.New(v.Client, wallet, v.Now)} })
}

// dollars truncates to a hundredth of a cent, so that small trades still show.
func dollars(value *big.Rat) string { return amount.Decimal(value, 4) }
