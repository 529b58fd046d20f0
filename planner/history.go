package planner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
)

const maxTimeLength = 40

type historyArguments struct {
	walletArgument
	Since  string `json:"since" desc:"An RFC 3339 time, or a span back from now such as 7d or 12h. Default: all time."`
	Cursor string `json:"cursor" desc:"nextCursor, for older fills."`
	Limit  int    `json:"limit" default:"8" min:"0" max:"50" desc:"Fills listed; the totals cover all."`
}

type historyResult struct {
	Wallet           common.Address `json:"wallet"`
	Since            *string        `json:"since"`
	FillCount        int            `json:"fillCount"`
	RealisedUSD      string         `json:"realisedUsd"`
	WithoutCostBasis []quantity     `json:"withoutCostBasis" desc:"Sold, but not bought here."`
	Net              []quantity     `json:"net" desc:"Received less paid."`
	NetValueUSD      *string        `json:"netValueUsd" desc:"net at today's prices: the gain over not having traded."`
	ProtocolFees     quantity       `json:"protocolFees"`
	FillsLeftOut     int            `json:"fillsLeftOut" desc:"Fills with a private amount, which no total includes."`
	Method           string         `json:"method"`
	Fills            []fillRow      `json:"fills" desc:"Newest first."`
	NextCursor       *string        `json:"nextCursor"`
	Block            uint64         `json:"block"`
	Warnings         []string       `json:"warnings"`
}

// quantity is action.Redacted as these tools spell it: a private amount is null.
type quantity struct {
	Asset  *manifest.Asset `json:"asset"`
	Amount *string         `json:"amount"`
}

type fillRow struct {
	Time         string         `json:"time"`
	Order        order.ID       `json:"order"`
	Role         string         `json:"role"`
	Paid         quantity       `json:"paid"`
	Received     quantity       `json:"received"`
	Counterparty common.Address `json:"counterparty"`
	Transaction  common.Hash    `json:"transactionHash"`
}

func history(ctx context.Context, n *network.Network, args historyArguments) (historyResult, error) {
	wallet, err := n.RequireWallet(args.Wallet)
	if err != nil {
		return historyResult{}, err
	}
	h, err := n.Account(wallet).Sync(ctx)
	if err != nil {
		return historyResult{}, err
	}
	since, err := parseSince(args.Since, h.Now)
	if err != nil {
		return historyResult{}, err
	}
	fills, err := h.Fills(coti.Key{})
	if err != nil {
		return historyResult{}, err
	}
	fees, err := h.Fees(since)
	if err != nil {
		return historyResult{}, err
	}
	result := historyResult{Wallet: wallet, Block: h.Head.Number, ProtocolFees: quantityOf(action.Leg{Asset: manifest.COTI(), Amount: fees})}
	if !since.IsZero() {
		result.Since = new(timefmt.Format(since))
	}
	result.summarise(ledger.Profit(fills, since), valuation{prices: n.Prices.Snapshot(ctx)})
	return result, result.list(fills, args)
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if len(text) <= maxTimeLength {
		if t, err := time.Parse(time.RFC3339, text); err == nil && !t.After(now) {
			return t, nil
		}
		if span, ok := timefmt.ParseSpan(text); ok {
			return now.Add(-span), nil
		}
	}
	return time.Time{}, fault.Invalid("since", `since must be a past time such as "2027-01-31T00:00:00Z", or a span such as "7d"`)
}

func (r *historyResult) summarise(p ledger.Performance, net valuation) {
	r.FillCount, r.FillsLeftOut, r.RealisedUSD, r.Method = p.Fills, p.LeftOut, dollars(p.Realised), ledger.Method
	r.WithoutCostBasis, r.Net = quantities(p.WithoutBasis), quantities(p.Net)
	for _, q := range p.Net {
		net.add(q.Asset, q.Whole)
	}
	// Half of a trade's value would read as a large gain or loss.
	if len(net.unpriced) == 0 {
		r.NetValueUSD = new(dollars(&net.sum))
	}
	r.Warnings = net.warnings("netValueUsd is null, since it")
	if p.LeftOut+p.LeftOutBefore > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf(
			"The totals leave out %d fills in the period and %d before it whose amounts are not public.", p.LeftOut, p.LeftOutBefore))
	}
}

// list adds a page of the period's fills. The cursor counts from the wallet's first fill, so new ones do not shift it.
func (r *historyResult) list(fills []ledger.Fill, args historyArguments) error {
	first, end := len(fills)-r.FillCount, len(fills)
	if args.Cursor != "" {
		cursor, err := strconv.ParseUint(args.Cursor, 10, 31)
		if err != nil || int(cursor) > end {
			return fault.Invalid("cursor", "cursor must be the nextCursor of an earlier page")
		}
		end = max(int(cursor), first)
	}
	start := max(first, end-args.Limit)
	if start > first {
		r.NextCursor = new(strconv.Itoa(start))
	}
	for _, fill := range slices.Backward(fills[start:end]) {
		row := fillRow{timefmt.Format(fill.Time), fill.Order, "filler", quantityOf(fill.Paid), quantityOf(fill.Received), fill.Counterparty, fill.Transaction}
		if fill.Maker {
			row.Role = "maker"
		}
		r.Fills = append(r.Fills, row)
	}
	return nil
}

func quantityOf(leg action.Leg) quantity {
	if shown := leg.Redact(); !shown.Private {
		return quantity{leg.Asset, &shown.Amount}
	}
	return quantity{Asset: leg.Asset}
}

func quantities(all ledger.Quantities) []quantity {
	var rows []quantity
	for _, q := range all {
		rows = append(rows, quantity{q.Asset, new(amount.Decimal(q.Whole, q.Asset.Decimals))})
	}
	return rows
}
