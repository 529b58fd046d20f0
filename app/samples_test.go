package app_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
)

const hostileName = "Sam's \"desk\" \\ <b>two</b>\n\u202e**three** and a name that goes on for far longer than anyone would read"

var (
	noon     = time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)
	longText = strings.Repeat("A sentence that goes on for a good deal longer than any of ours should. ", 3)
)

func orderID(n int64) order.ID { return order.NewID(manifest.StandardEscrow, big.NewInt(n)) }

func balance(symbol, whole string, cents int64) owner.Balance {
	asset := manifest.MustAsset(symbol)
	return owner.Balance{Asset: asset, Amount: check.Must(asset.Parse("amount", whole)), USD: big.NewRat(cents, 100)}
}

func legs(symbol, whole string) []action.Leg {
	b := balance(symbol, whole, 0)
	return []action.Leg{{Asset: b.Asset, Amount: b.Amount}}
}

func noWallet() signerData {
	return signerData{State: owner.State{Network: "COTI Mainnet", Phase: owner.NoWallet, InKeychain: true}, holdings: owner.Holdings{ReadAt: noon}}
}

func emptyWallet() signerData {
	d := noWallet()
	d.Phase, d.Wallet, d.HasPassphrase = owner.Ready, wallet, true
	d.Replaced = []common.Address{common.HexToAddress("0x19E7E376E7C213B7E7e7e46cc70A5dD086DAff2A")}
	d.Settings = owner.Settings{RPCURL: "https://node.example/rpc", OutsideFeeds: true}
	return d
}

func lockedWallet() signerData {
	d := emptyWallet()
	d.Phase = owner.Locked
	return d
}

func busyWallet() signerData {
	d := emptyWallet()
	d.PrivacyReady = true
	d.Agents = []owner.Agent{
		{Name: "claude-desktop", Process: "/usr/bin/chainwhisper-coti-signer (4182)", Connected: true, Allowed: true},
		{Name: "cursor", Allowed: true},
		{Name: "night-maker", Process: "/usr/bin/chainwhisper-coti-signer (5210)", Connected: true},
	}
	d.Policies = []owner.Policy{
		{ID: "p1", Agent: "claude-desktop", Summary: "Standard, COTI/USDC.e", ExpiresAt: noon.Add(8 * time.Hour), Budgets: []owner.Budget{
			{Label: "Spent in 24 hours", Text: "1,200 of 3,125 USDC.e", UsedPermille: 384},
			{Label: "Daily stop", Text: "$612 of $750", UsedPermille: 816},
			{Label: "Open orders", Text: "2 of 10", UsedPermille: 200}}},
		{ID: "p2", Agent: "cursor", Summary: "Conservative, gCOTI/COTI", ExpiresAt: noon.Add(30 * time.Hour), Budgets: []owner.Budget{
			{Label: "Spent in 24 hours", Text: "25,000 of 25,000 COTI", UsedPermille: 1000},
			{Label: "Open orders", Text: "0 of 3"}}},
	}
	d.holdings.Balances = []owner.Balance{
		balance("COTI", "248310.482913377", 1241552), balance("USDC.e", "12500", 1250000),
		balance("WETH", "0.75", 225000), balance("p.COTI", "40000", 200000),
	}
	d.holdings.Orders = []owner.OpenOrder{
		{ID: orderID(7), Status: order.Open, Summary: "Sell 20,000 COTI for 1,040 USDC.e", Detail: "Public, at 0.052 USDC.e per COTI, until 2 Jan 20:00"},
		{ID: orderID(8), Status: order.Expired, Summary: "Sell 5,000 p.COTI for 255 USDC.e", Detail: "Unlisted, at 0.051 USDC.e per p.COTI, expired"},
	}
	for i := range 45 {
		d.history = append(d.history, owner.Activity{Time: noon.Add(-time.Duration(i) * time.Hour), Title: fmt.Sprintf("Fill order %d", 100-i), Agent: "claude-desktop",
			Status: owner.Status{Result: owner.Succeeded, Label: "Completed"}, Paid: legs("USDC.e", "600"), Received: legs("COTI", "11881.188118811881188118"), Transaction: common.Hash{1}, Link: "https://explorer.example/tx/1"})
	}
	for i := range int64(30) {
		d.days = append(d.days, owner.Day{Date: noon.AddDate(0, 0, int(i)-29), Traded: big.NewRat(i*i*37%11*310, 1), Profit: big.NewRat((i*i*37%11)*(i*7%13-4)*130, 100)})
	}
	return d
}

func paperWallet() signerData {
	d := busyWallet()
	d.Network, d.Simulated, d.HasPassphrase = manifest.Sandbox().Name, true, false
	return d
}

func troubledWallet() signerData {
	d := busyWallet()
	d.Stopped, d.Paused, d.InKeychain = true, true, false
	d.Policies[0].Paused, d.Policies[1].Paused = true, true
	d.Settings.ProposedRPCURL = "https://other.example/rpc"
	d.holdings.Stale = "the node did not answer in time"
	d.holdings.Balances[3].Amount, d.holdings.Balances[3].Problem = nil, "private trading is not enabled"
	d.failure = errors.New("the node did not answer in time")
	d.keychain = "no Secret Service is running on this desktop"
	d.Attention = []owner.Activity{
		{OperationID: "op1", Time: noon, Title: "Sell 600 USDC.e for COTI", Agent: "cursor", Status: owner.Status{Label: "Confirming"}, Detail: "The transaction has waited 12 minutes.",
			Transaction: common.Hash{2}, Remedies: []owner.Remedy{owner.Recheck, owner.SpeedUp, owner.CancelTransaction}},
		{OperationID: "op2", Time: noon, Title: "Create an order", Status: owner.Status{Result: owner.Failed, Label: "Failed"}, Detail: "An allowance of 600 USDC.e is left.", Remedies: []owner.Remedy{owner.ClearAllowance}},
	}
	return d
}

func wordyWallet() signerData {
	d := busyWallet()
	d.Paused, d.PauseReason = true, longText
	d.Agents[0].Name, d.Agents[0].Process = hostileName, strings.Repeat("/a-long-folder", 14)
	d.Policies[0].Agent, d.Policies[0].Summary = hostileName, "Pro, "+strings.Repeat("p.gCOTI/p.USDC.e, ", 7)
	d.Policies[0].Budgets[0] = owner.Budget{Label: longText, Text: "123,456,789,012.123456789012345678 of 999,999,999,999,999 p.gCOTI", UsedPermille: 1}
	d.holdings.Balances[0] = balance("COTI", "123456789012345678901234.123456789012345678", 617283945061728)
	d.holdings.Orders[0].Summary, d.holdings.Orders[0].Detail = longText, longText
	d.history[0].Title, d.history[0].Agent, d.history[0].Detail, d.history[0].Status = longText, hostileName, longText, owner.Status{Result: owner.Abandoned, Label: "Out of date"}
	d.history[0].Received = append(legs("WETH", "0.25"), action.Leg{Asset: manifest.MustAsset("p.COTI")})
	d.Settings.RPCURL = "https://node.example/" + strings.Repeat("path/", 30)
	return d
}

func swap() owner.Question {
	return owner.Question{By: actor.Named("claude-desktop"), Content: owner.Content{
		Title: "Sell USDC.e for COTI", Button: "Sell 5,000 USDC.e",
		Sections: []owner.Section{{
			Main: []owner.Row{{Label: "You pay", Value: "5,000 USDC.e"}, {Label: "You receive at least", Value: "99,009.90… COTI", Exact: "99,009.900990099009900990 COTI"}},
			Rows: []owner.Row{
				{Label: "Price", Value: "0.0505 USDC.e per COTI"}, {Label: "Against the market", Value: "1% worse"},
				{Label: "Counterparty", Value: "0x71C7…976F", Exact: "0x71C7656EC7ab88b098defB751B7401B5f6d8976F"},
				{Label: "Network fee", Value: "at most 0.0012 COTI"}},
		}},
		Notes:     []string{"Two transactions: an approval of exactly this amount, then the fill. Both are public."},
		Technical: []owner.Row{{Label: "Wallet", Value: wallet.Hex()}, {Label: "Operation hash", Value: common.Hash{0xab, 0xcd}.Hex()}},
	}}
}

func dangerousSwap() owner.Question {
	q := swap()
	q.Content.Findings = []owner.Finding{
		{Grade: owner.Warning, Text: "You have not traded with this counterparty before."},
		{Grade: owner.Danger, Text: "The price is 14% worse than the reference price."},
	}
	q.Content.Acknowledgements = []string{"I accept that the chain does not guarantee the size of the payout."}
	return q
}

// hiddenOrder has one amount for the owner to type, which must be a number.
func hiddenOrder() owner.Question {
	content := owner.Content{Title: "Create a hidden order", Button: "Create the order", Incomplete: true,
		Fields: []owner.Field{{Name: "amount", Label: "Amount to sell", Unit: "p.COTI"}},
		Notes:  []string{"The amount is encrypted, and the agent never sees it."}}
	return owner.Question{By: actor.Named("cursor"), Content: content, Revise: func(values owner.Values) (owner.Content, error) {
		time.Sleep(200 * time.Millisecond)
		if _, ok := new(big.Rat).SetString(values["amount"]); !ok {
			return owner.Content{}, errors.New("the amount must be a number, such as 1250.5")
		}
		revised := content
		revised.Incomplete = false
		revised.Sections = []owner.Section{{Main: []owner.Row{{Label: "You pay", Value: values["amount"] + " p.COTI"}}}}
		return revised, nil
	}}
}

func policy() owner.Question {
	return owner.Question{By: actor.Named("claude-desktop"), Content: owner.Content{
		Title: "Let this agent trade for 8 hours", Button: "Activate the policy", Guarded: true,
		Sections: []owner.Section{{
			Main: []owner.Row{{Label: "The most that it can lose in a day", Value: "$750"}},
			Rows: []owner.Row{{Label: "Pairs", Value: "COTI/USDC.e"}, {Label: "Prices", Value: "0.0485 to 0.0515; the market is 0.05"}},
		}},
		Fields: []owner.Field{
			{Name: "action", Label: "One action", Unit: "USDC.e", Value: "625"}, {Name: "day", Label: "Spend in any 24 hours", Unit: "USDC.e", Value: "3125"},
			{Name: "price", Label: "Worst price against the reference", Unit: "%", Value: "3"},
			{Name: "private", Label: "The agent may see and choose private amounts", Toggle: true, Value: "false"}},
	}}
}

func batch() owner.Question {
	q := owner.Question{By: actor.Named(hostileName), Content: owner.Content{
		Title: "Cancel 40 orders, under a title that is long enough to need a second line", Button: "Cancel forty orders and take the funds back to the wallet",
		Findings: []owner.Finding{{Text: "This is not atomic: if one part fails, those before it stay done."}, {Grade: owner.Warning, Text: longText}},
	}}
	for i := range 40 {
		q.Content.Sections = append(q.Content.Sections, owner.Section{Heading: fmt.Sprintf("%d. Cancel order %d", i+1, 700+i),
			Main: []owner.Row{{Label: "You get back", Value: "123,456,789,012,345,678,901,234.123456789012345678 p.gCOTI"}},
			Rows: []owner.Row{{Label: "A label that is too long for its column", Value: common.Hash{7}.Hex()}}})
	}
	return q
}
