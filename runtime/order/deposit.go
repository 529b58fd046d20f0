package order

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// Funds is an amount of one asset that an order holds, or that a fill moved.
type Funds struct {
	Asset *manifest.Asset
	// Amount is in base units, and nil where it is not known.
	Amount *big.Int
	// Confidential marks an amount that must not reach an agent.
	Confidential bool
}

// conceals reports whether the order keeps its amounts of one of its assets encrypted.
func (o *Order) conceals(asset *manifest.Asset) bool {
	return asset.IsPrivate() && (o.Hidden() || o.Direct != nil)
}

// Deposit returns what the order holds: its offer, or its base and its quote. What its view
// does not show comes from the arguments, any of which may be zero: a direct order's offer,
// and the maker's Summary.Inventory with the maker's key. An amount that does not open is
// nil, and the error says why.
func (o *Order) Deposit(directOffer *big.Int, inventory []coti.CT, key coti.Key) (deposit []Funds, failure error) {
	switch r := o.Recurring; {
	case o.Direct != nil:
		return []Funds{{o.Offer, directOffer, true}}, nil
	case r != nil:
		deposit = []Funds{{Asset: o.Offer, Amount: r.BaseInventory}, {Asset: o.Request, Amount: r.QuoteInventory}}
	default:
		deposit = []Funds{{Asset: o.Offer, Amount: o.RemainingOffer}}
	}
	for i, funds := range deposit {
		if !o.conceals(funds.Asset) {
			continue
		}
		deposit[i] = Funds{Asset: funds.Asset, Confidential: true}
		if i < len(inventory) && !key.IsZero() {
			var err error
			deposit[i].Amount, err = key.DecryptAmount(inventory[i])
			failure = cmp.Or(failure, err)
		}
	}
	return deposit, failure
}

// Refunded returns the public amount of an asset that logs show to have gone back to the maker
// of a recurring order with that base, or nil.
func Refunded(logs []contract.Log, id ID, base, asset *manifest.Asset) *big.Int {
	events, _ := contract.Events[struct{ OrderId, PublicBaseAmount, PublicQuoteAmount *big.Int }](
		contract.Of(manifest.RecurringEscrow), "RecurringOrderInventorySettled", logs)
	for _, settled := range events {
		switch {
		case NewID(manifest.RecurringEscrow, settled.OrderId) != id:
		case asset.Is(base):
			return settled.PublicBaseAmount
		default:
			return settled.PublicQuoteAmount
		}
	}
	return nil
}

// Opening is the transaction that opened a direct order. The escrow's views and events have no
// amounts, and a maker's payload could say anything; the call's are what the escrow settles.
type Opening struct {
	Transaction common.Hash `json:"transaction"`
	// A private leg's amount is 0. Both are nil unless the node still has the transaction, and
	// it is the maker's own call rather than a contract's.
	Offer   *big.Int `json:"offer"`
	Request *big.Int `json:"request"`
}

// ReadOpenings finds the openings of direct orders.
func ReadOpenings(ctx context.Context, client *node.Client, head node.Head, orders ...*Order) (map[ID]Opening, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	from, err := BlockBefore(ctx, client, head, orders...)
	if err != nil {
		return nil, err
	}
	return OpeningsBetween(ctx, client, from, head.Number, orders...)
}

// OpeningsBetween is ReadOpenings for a caller who knows in which blocks to look.
func OpeningsBetween(ctx context.Context, client *node.Client, from, to uint64, orders ...*Order) (map[ID]Opening, error) {
	logs, err := client.ScanLogs(ctx, OpeningEvents.Filters(orders, from, to)...)
	if err != nil {
		return nil, err
	}
	openings := map[ID]Opening{}
	return openings, client.Ask(ctx, func(b *node.Batch) {
		for _, o := range orders {
			own := slices.DeleteFunc(slices.Clone(logs), func(log contract.Log) bool { return InLog(log, 1) != o.ID })
			if len(own) != 1 {
				continue
			}
			result := node.TransactionOf(b, own[0].TxHash)
			b.After(func() error {
				transaction, err := result.Get()
				offer, request := o.openedWith(transaction)
				openings[o.ID] = Opening{own[0].TxHash, offer, request}
				return err
			})
		}
	})
}

// openedWith returns nil unless tx is the maker's own call that opened the order.
func (o *Order) openedWith(tx *node.Transaction) (offer, request *big.Int) {
	if tx == nil || tx.To != manifest.DirectEscrow.Address() || tx.From != o.Maker {
		return nil, nil
	}
	call, err := contract.Direct.DecodeCall(tx.Input)
	amounts, plain := contract.Argument[struct{ Offer, Request *big.Int }](call, "publicAmounts")
	termsHash, _ := contract.Argument[common.Hash](call, "termsHash")
	if err != nil || !plain || termsHash != o.TermsHash {
		return nil, nil
	}
	return amounts.Offer, amounts.Request
}
