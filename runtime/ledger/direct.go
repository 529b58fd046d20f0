package ledger

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// opening is what the transaction that opened a direct-escrow order shows. The escrow's
// views and events have no amounts, and a maker's payload could say anything.
type opening struct {
	transaction common.Hash
	// The amounts are nil for a private leg, and where the node no longer has the transaction.
	offer, request *big.Int
}

// deal is a filled direct-escrow order: its public amounts, and the wallet's own copies of the private ones.
type deal struct {
	opening
	paid, received *coti.CT
}

func readOpenings(ctx context.Context, client *node.Client, head node.Head, orders []*order.Order) (map[order.ID]opening, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	from, err := blockBeforeAll(ctx, client, head, orders)
	if err != nil {
		return nil, err
	}
	logs, err := client.ScanLogs(ctx, orderFilters(orders, topicsOf(openingEvents), from, head.Number)...)
	if err != nil {
		return nil, err
	}
	openings := map[order.ID]opening{}
	return openings, client.Ask(ctx, func(b *node.Batch) {
		for _, o := range orders {
			i := slices.IndexFunc(logs, func(log contract.Log) bool { return order.InLog(log, 1) == o.ID })
			if i < 0 {
				continue
			}
			opened, result := opening{transaction: logs[i].TxHash}, node.TransactionOf(b, logs[i].TxHash)
			b.After(func() error {
				transaction, err := result.Get()
				if deposit := action.DepositOf(transaction, o); deposit != nil {
					opened.offer, opened.request = positive(deposit.Offer), positive(deposit.Request)
				}
				openings[o.ID] = opened
				return err
			})
		}
	})
}

func positive(value *big.Int) *big.Int {
	if value == nil || value.Sign() <= 0 {
		return nil
	}
	return value
}

// readDeals reads the amounts of the direct-escrow fills among logs.
func (h *History) readDeals(ctx context.Context, client *node.Client, logs []contract.Log) error {
	fills := slices.DeleteFunc(slices.Clone(logs), func(log contract.Log) bool { return order.EventName(log) != directFill })
	var orders []*order.Order
	for _, log := range fills {
		orders = append(orders, h.orders[order.InLog(log, 1)].Order)
	}
	openings, err := readOpenings(ctx, client, h.Head, orders)
	if err != nil {
		return err
	}
	return client.Ask(ctx, func(b *node.Batch) {
		for i, o := range orders {
			d := deal{opening: openings[o.ID]}
			pays, gets, paidIn := o.Request, o.Offer, fills[i].TxHash
			if o.Maker == h.Wallet {
				pays, gets, paidIn = o.Offer, o.Request, d.transaction
			}
			h.ownCopy(b, paidIn, pays, true).Into(&d.paid)
			h.ownCopy(b, fills[i].TxHash, gets, false).Into(&d.received)
			b.After(func() error {
				h.deals[o.ID] = d
				return nil
			})
		}
	})
}

type privateTransfer struct {
	From, To                   common.Address
	SenderValue, ReceiverValue coti.CT
}

// ownCopy queues the wallet's copy of the private amount that it sent or received in a
// transaction. The result is nil unless there is exactly one such transfer.
func (h *History) ownCopy(b *node.Batch, transaction common.Hash, asset *manifest.Asset, sent bool) node.Result[*coti.CT] {
	if !asset.IsPrivate() || transaction == (common.Hash{}) {
		return node.Derive(b, func() (*coti.CT, error) { return nil, nil })
	}
	result := node.ReceiptOf(b, transaction)
	return node.Derive(b, func() (*coti.CT, error) {
		receipt, err := result.Get()
		if receipt == nil {
			return nil, err
		}
		transfers, err := contract.Events[privateTransfer](contract.Token(asset), "Transfer", receipt.Logs)
		var copies []coti.CT
		for _, t := range transfers {
			if sent && t.From == h.Wallet {
				copies = append(copies, t.SenderValue)
			} else if !sent && t.To == h.Wallet {
				copies = append(copies, t.ReceiverValue)
			}
		}
		if err != nil || len(copies) != 1 || copies[0].IsZero() {
			return nil, nil //nolint:nilerr // The amount is then reported as unknown.
		}
		return &copies[0], nil
	})
}
