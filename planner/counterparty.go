package planner

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
)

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
