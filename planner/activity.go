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
	"chainwhisper/runtime/tool"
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

// pollEvery is well under COTI's five seconds a block; a poll that finds no new block is one small request.
const pollEvery = time.Second

type waitArguments struct {
	walletArgument
	Cursor string `json:"cursor" desc:"From the last call. Default: where this session left off."`
	WaitMs int    `json:"waitMs" default:"40000" min:"0" desc:"Longest wait; capped at 40000."`
}

type waitResult struct {
	Events []eventRow    `json:"events" desc:"Empty if the time ran out."`
	Cursor ledger.Cursor `json:"cursor"`
	More   bool          `json:"more"`
}

type eventRow struct {
	Type      ledger.Kind    `json:"type"`
	Time      string         `json:"time"`
	Order     order.ID       `json:"order,omitzero"`
	From      common.Address `json:"from,omitzero"`
	Paid      quantity       `json:"paid,omitzero"`
	Received  quantity       `json:"received,omitzero"`
	Counter   order.ID       `json:"counter,omitzero"`
	MessageID string         `json:"messageId,omitempty"`
}

func wait(ctx context.Context, n *network.Network, args waitArguments, started time.Time) (waitResult, error) {
	deadline := time.Now().Add(time.Duration(min(int64(args.WaitMs), tool.MaxWait.Milliseconds())) * time.Millisecond)
	wallet, err := n.RequireWallet(args.Wallet)
	if err != nil {
		return waitResult{}, err
	}
	a := n.Account(wallet)
	cursor, err := resume(ctx, a, args.Cursor, started)
	if err != nil {
		return waitResult{}, err
	}
	page, err := poll(ctx, a, cursor, deadline)
	// A remembered cursor that the chain refuses is from before a sandbox was started afresh.
	if err == nil && ctx.Err() == nil || args.Cursor == "" && fault.Is(err, fault.InvalidInput) {
		a.Delivered.Store(&page.Cursor)
	}
	result := waitResult{Cursor: page.Cursor, More: page.More}
	for _, event := range page.Events {
		result.Events = append(result.Events, eventRowOf(event))
	}
	return result, err
}

func resume(ctx context.Context, a *network.Account, given string, started time.Time) (ledger.Cursor, error) {
	if given != "" {
		return ledger.ParseCursor(given)
	}
	if delivered := a.Delivered.Load(); delivered != nil && !delivered.IsZero() {
		return *delivered, nil
	}
	return a.CursorAt(ctx, started)
}

// poll returns the first page that has events, or an empty one at the deadline.
func poll(ctx context.Context, a *network.Account, cursor ledger.Cursor, deadline time.Time) (ledger.Activity, error) {
	for {
		page, err := a.Activity(ctx, cursor)
		left := time.Until(deadline)
		if err != nil || len(page.Events) > 0 || left <= 0 {
			return page, err
		}
		cursor = page.Cursor
		select {
		case <-time.After(min(left, pollEvery)):
		case <-ctx.Done():
			return page, nil
		}
	}
}

func eventRowOf(event ledger.Event) eventRow {
	row := eventRow{Type: event.Kind, Time: timefmt.Format(event.Time), Order: event.Order, From: event.From, Counter: event.Counter}
	if event.Fill != nil {
		row.Paid, row.Received = quantityOf(event.Fill.Paid), quantityOf(event.Fill.Received)
	}
	if event.MessageID != nil {
		row.MessageID = event.MessageID.String()
	}
	return row
}

type counterpartyArguments struct {
	Address *common.Address `json:"address" required:"true" desc:"The address to look up."`
	walletArgument
}

type counterpartyResult struct {
	Address         common.Address       `json:"address"`
	Standing        string               `json:"standing" desc:"unproven, orders_only, has_traded or traded_with_you."`
	IsContract      bool                 `json:"isContract"`
	Transactions    uint64               `json:"transactions"`
	OrdersMade      int                  `json:"ordersMade"`
	OrdersByStatus  map[order.Status]int `json:"ordersByStatus"`
	OrdersWithFills int                  `json:"ordersWithFills"`
	OrdersTaken     int                  `json:"ordersTaken"`
	FirstOrderAt    *string              `json:"firstOrderAt"`
	LastOrderAt     *string              `json:"lastOrderAt"`
	WithYou         *dealings            `json:"withYou" desc:"Null without a wallet."`
	Block           uint64               `json:"block"`
	Note            string               `json:"note"`
}

type dealings struct {
	Fills          int     `json:"fills"`
	LastFillAt     *string `json:"lastFillAt"`
	OrdersSent     int     `json:"ordersSent"`
	OrdersReceived int     `json:"ordersReceived"`
}

func counterparty(ctx context.Context, n *network.Network, args counterpartyArguments) (counterpartyResult, error) {
	record, err := ledger.ReadRecord(ctx, n.Client, *args.Address, n.Now())
	if err != nil {
		return counterpartyResult{}, err
	}
	result := counterpartyResult{
		Address: *args.Address, IsContract: record.IsContract, Transactions: record.Transactions,
		OrdersByStatus: record.Made, OrdersWithFills: record.Sold, OrdersTaken: record.Taken, Block: record.Head.Number,
		FirstOrderAt: timefmt.FormatUnix(record.FirstOrder), LastOrderAt: timefmt.FormatUnix(record.LastOrder),
		Note: "Counts show activity, not honesty: anyone can trade with a second wallet of their own.",
	}
	for _, count := range record.Made {
		result.OrdersMade += count
	}
	if wallet, known := n.WalletOr(args.Wallet); known {
		if result.WithYou, err = dealingsWith(ctx, n.Account(wallet), *args.Address); err != nil {
			return counterpartyResult{}, err
		}
	}
	result.Standing = result.standing()
	return result, nil
}

func dealingsWith(ctx context.Context, a *network.Account, address common.Address) (*dealings, error) {
	h, err := a.Sync(ctx)
	if err != nil {
		return nil, err
	}
	with, err := h.With(address)
	d := &dealings{Fills: with.Fills, OrdersSent: with.OrdersSent, OrdersReceived: with.OrdersReceived}
	if with.Fills > 0 {
		d.LastFillAt = new(timefmt.Format(with.LastFill))
	}
	return d, err
}

func (r counterpartyResult) standing() string {
	switch {
	case r.WithYou != nil && r.WithYou.Fills > 0:
		return "traded_with_you"
	case r.OrdersTaken > 0 || r.OrdersWithFills > 0:
		return "has_traded"
	case r.OrdersMade > 0:
		return "orders_only"
	}
	return "unproven"
}
