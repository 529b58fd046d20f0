package planner

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/tool"
)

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
