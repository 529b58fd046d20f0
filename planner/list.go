package planner

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

const (
	all      = "all"
	maxLimit = 20
)

type listArguments struct {
	Wallet     *common.Address `json:"wallet" desc:"Whose orders; the app's wallet if only role is given."`
	Role       string          `json:"role" enum:"all,maker,recipient,filler" desc:"The wallet's part in the order."`
	Kind       string          `json:"kind" enum:"all,trade,recurring" default:"all" desc:"trade is one-off."`
	Status     order.Status    `json:"status" enum:"all,open,filled,cancelled,expired,declined,paused" desc:"Default open, or all for role filler."`
	Access     order.Access    `json:"access" enum:"all,public,unlisted,direct" default:"all" desc:"Who may fill."`
	BaseAsset  *manifest.Asset `json:"baseAsset" desc:"Offered or base asset."`
	QuoteAsset *manifest.Asset `json:"quoteAsset" desc:"Requested or quote asset."`
	Cursor     string          `json:"cursor" desc:"nextCursor of the last page."`
	Limit      int             `json:"limit" default:"20" min:"1" desc:"Page size, at most 20."`
}

type page struct {
	Orders     []orderView `json:"orders"`
	NextCursor *string     `json:"nextCursor"`
	Truncated  bool        `json:"truncated"`
	Total      int         `json:"total" desc:"Matches on all pages."`
}

func list(ctx context.Context, n *network.Network, args listArguments) (page, error) {
	offset, err := strconv.ParseUint("0"+args.Cursor, 10, 31)
	if err != nil {
		return page{}, fault.Invalid("cursor", "cursor must be the nextCursor of an earlier page")
	}
	orders, head, err := args.read(ctx, n)
	if err != nil {
		return page{}, err
	}
	now := head.Now(n.Now())
	orders = slices.DeleteFunc(orders, func(o *order.Order) bool { return !args.matches(o, now) })
	slices.SortFunc(orders, order.Newest)
	start := min(int(offset), len(orders))
	end := min(start+min(args.Limit, maxLimit), len(orders))
	result := page{Total: len(orders), Truncated: end < len(orders)}
	if result.Truncated {
		result.NextCursor = new(strconv.Itoa(end))
	}
	shown := orders[start:end]
	if args.wantsBook() {
		if shown, err = order.RereadExpiring(ctx, n.Client, head, shown); err != nil {
			return page{}, err
		}
	}
	for _, o := range shown {
		result.Orders = append(result.Orders, viewOf(o, now))
	}
	return result, nil
}

// wantsBook is true for role all with no wallet too, since clients fill in what they take for the default.
func (args listArguments) wantsBook() bool {
	return args.Wallet == nil && (args.Role == "" || args.Role == all)
}

// read returns every order that the wallet and role select.
func (args listArguments) read(ctx context.Context, n *network.Network) ([]*order.Order, node.Head, error) {
	if args.wantsBook() {
		wallet, _ := n.WalletOr(nil)
		s, err := n.Book.Read(ctx, wallet)
		if err != nil {
			return nil, node.Head{}, err
		}
		return s.Orders(), s.Head, nil
	}
	wallet, err := n.RequireWallet(args.Wallet)
	if err != nil {
		return nil, node.Head{}, err
	}
	var index order.Index
	for name, role := range map[string]order.Role{"maker": order.Maker, "recipient": order.Taker, "filler": order.Filler} {
		if args.Role == name || args.Role == all || args.Role == "" {
			index = append(index, order.Of(wallet, role)...)
		}
	}
	orders, head, err := index.Orders(ctx, n.Client, nil)
	if args.Role == "recipient" {
		orders = slices.DeleteFunc(orders, func(o *order.Order) bool { return o.Recipient() != wallet })
	}
	return orders, head, err
}

func (args listArguments) matches(o *order.Order, now time.Time) bool {
	status := args.Status
	if status == "" && args.Role != "filler" {
		status = order.Open
	}
	return (status == "" || status == all || status == o.StatusAt(now)) &&
		(args.Kind == all || args.Kind == kindOf(o)) &&
		(args.Access == all || args.Access == o.Access()) &&
		(args.BaseAsset == nil || args.BaseAsset.Is(o.Offer)) &&
		(args.QuoteAsset == nil || args.QuoteAsset.Is(o.Request))
}
