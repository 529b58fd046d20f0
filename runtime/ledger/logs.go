package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

const (
	partialFill   = "TradePartiallyFilled"
	lastFill      = "TradeAccepted"
	hiddenFill    = "PrivateOrderFilled"
	directFill    = "DirectTradeAccepted"
	recurringFill = "RecurringOrderExecuted"
	messageSent   = "MessageSent"

	// idsPerFilter is half of what nodes usually allow in one topic.
	idsPerFilter = 500
	// scanSlack is how many needless blocks a scan may cover, to save searching for its start.
	scanSlack = 2000
)

// events lists events by the escrow that emits them.
type events map[manifest.Key][]string

// In each, topic 1 is the order. Topic 2 is the maker, the filler and the receipt's reader in
// turn, and topic 3 of an opening is the recipient.
var (
	openingEvents = events{
		manifest.StandardEscrow: {"TradeOpened"}, manifest.PrivateEscrow: {"PrivateOrderOpened"},
		manifest.DirectEscrow: {"DirectTradeOpened"}, manifest.RecurringEscrow: {"RecurringOrderOpened"},
	}
	fillEvents = events{
		manifest.StandardEscrow: {partialFill, lastFill}, manifest.PrivateEscrow: {hiddenFill},
		manifest.DirectEscrow: {directFill}, manifest.RecurringEscrow: {recurringFill},
	}
	receiptEvents = events{
		manifest.PrivateEscrow: {"PrivateOrderFillReceipt"}, manifest.RecurringEscrow: {"PrivateRecurringFillReceipt"},
	}
)

func (e events) has(log contract.Log) bool {
	return slices.Contains(e[order.InLog(log, 1).Escrow], order.EventName(log))
}

func topicsOf(sets ...events) []common.Hash {
	var topics []common.Hash
	for _, set := range sets {
		for _, escrow := range manifest.Escrows {
			for _, name := range set[escrow] {
				topics = append(topics, contract.Of(escrow).Topic(name))
			}
		}
	}
	return topics
}

func escrowAddresses() []common.Address {
	var addresses []common.Address
	for _, escrow := range manifest.Escrows {
		addresses = append(addresses, escrow.Address())
	}
	return addresses
}

// walletFilters select what the wallet did, and the orders and messages that were sent to it.
func walletFilters(wallet common.Address, from, to uint64) []node.Filter {
	us := []common.Hash{common.BytesToHash(wallet[:])}
	addressed := append(topicsOf(openingEvents), contract.Messaging.Topic(messageSent))
	return []node.Filter{
		{Addresses: escrowAddresses(), Topics: [][]common.Hash{topicsOf(openingEvents, fillEvents, receiptEvents), nil, us}, From: from, To: to},
		{Addresses: append(escrowAddresses(), manifest.Messaging.Address()), Topics: [][]common.Hash{addressed, nil, nil, us}, From: from, To: to},
	}
}

// venueFills selects everybody's fills, since an order may be opened and filled in the same few blocks.
func venueFills(from, to uint64) node.Filter {
	return node.Filter{Addresses: escrowAddresses(), Topics: [][]common.Hash{topicsOf(fillEvents)}, From: from, To: to}
}

func orderFilters(orders []*order.Order, topics []common.Hash, from, to uint64) []node.Filter {
	ids := map[manifest.Key][]common.Hash{}
	for _, o := range orders {
		ids[o.ID.Escrow] = append(ids[o.ID.Escrow], o.ID.Topic())
	}
	var filters []node.Filter
	for escrow, all := range ids {
		for some := range slices.Chunk(all, idsPerFilter) {
			filters = append(filters, node.Filter{Addresses: []common.Address{escrow.Address()}, Topics: [][]common.Hash{topics, some}, From: from, To: to})
		}
	}
	return filters
}

// blockBeforeAll returns a block from before any of the orders, of which there is at least one.
func blockBeforeAll(ctx context.Context, client *node.Client, head node.Head, orders []*order.Order) (uint64, error) {
	oldest := slices.MaxFunc(orders, order.Newest)
	return client.BlockBefore(ctx, head, time.Unix(int64(oldest.CreatedAt), 0), scanSlack)
}

func party(log contract.Log, topic int) common.Address {
	if topic >= len(log.Topics) {
		return common.Address{}
	}
	return common.BytesToAddress(log.Topics[topic][:])
}

func isMessage(log contract.Log) bool {
	return contract.Of(manifest.Messaging).Emitted(messageSent, log)
}

// occasion is one order's part in one transaction.
type occasion struct {
	order       order.ID
	transaction common.Hash
}

func occasionOf(log contract.Log) occasion { return occasion{order.InLog(log, 1), log.TxHash} }

// bareLastFills returns the standard escrow's last fills that no partial-fill log accompanies.
// Whether the deployed escrow ever logs one so is unknown.
func bareLastFills(logs []contract.Log) []contract.Log {
	standard, accompanied := contract.Of(manifest.StandardEscrow), map[occasion]bool{}
	var bare []contract.Log
	for _, log := range logs {
		switch {
		case standard.Emitted(partialFill, log):
			fill, err := contract.Event[order.PartialFill](standard.Interface, partialFill, log)
			accompanied[occasionOf(log)] = err == nil && fill.RemainingRequestAmount.Sign() == 0
		case standard.Emitted(lastFill, log):
			bare = append(bare, log)
		}
	}
	return slices.DeleteFunc(bare, func(log contract.Log) bool { return accompanied[occasionOf(log)] })
}
