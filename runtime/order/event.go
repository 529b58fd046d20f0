package order

import (
	"context"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

const (
	partialFill = "TradePartiallyFilled"
	lastFill    = "TradeAccepted"

	// idsPerFilter is half of what nodes usually allow in one topic.
	idsPerFilter = 500
	// scanSlack is how many needless blocks a scan may cover, to save searching for its start.
	scanSlack = 2000
)

// Events is the events of one meaning, by the escrow that emits them. Topic 1 of each is the order.
type Events map[manifest.Key][]string

var (
	// OpeningEvents name the maker in topic 2, and the recipient in topic 3.
	OpeningEvents = Events{
		manifest.StandardEscrow: {"TradeOpened"}, manifest.PrivateEscrow: {"PrivateOrderOpened"},
		manifest.DirectEscrow: {"DirectTradeOpened"}, manifest.RecurringEscrow: {"RecurringOrderOpened"},
	}
	// FillEvents name the filler in topic 2.
	FillEvents = Events{
		manifest.StandardEscrow: {partialFill, lastFill}, manifest.PrivateEscrow: {"PrivateOrderFilled"},
		manifest.DirectEscrow: {"DirectTradeAccepted"}, manifest.RecurringEscrow: {"RecurringOrderExecuted"},
	}
	// ReceiptEvents carry the amounts of a hidden order's fill, encrypted for the wallet in topic 2.
	ReceiptEvents = Events{
		manifest.PrivateEscrow: {"PrivateOrderFillReceipt"}, manifest.RecurringEscrow: {"PrivateRecurringFillReceipt"},
	}
)

// Has reports whether log is one of the events.
func (e Events) Has(log contract.Log) bool {
	escrow, _ := EscrowAt(log.Address)
	return slices.Contains(e[escrow], EventName(log))
}

// Topics returns the first topic of each of the events.
func (e Events) Topics() (topics []common.Hash) {
	for _, escrow := range manifest.Escrows {
		for _, name := range e[escrow] {
			topics = append(topics, contract.Of(escrow).Topic(name))
		}
	}
	return topics
}

// Filters selects the events of some orders in a range of blocks.
func (e Events) Filters(orders []*Order, from, to uint64) (filters []node.Filter) {
	ids := map[manifest.Key][]common.Hash{}
	for _, o := range orders {
		ids[o.ID.Escrow] = append(ids[o.ID.Escrow], o.ID.Topic())
	}
	for escrow, all := range ids {
		for some := range slices.Chunk(all, idsPerFilter) {
			topics := [][]common.Hash{Events{escrow: e[escrow]}.Topics(), some}
			filters = append(filters, node.Filter{Addresses: []common.Address{escrow.Address()}, Topics: topics, From: from, To: to})
		}
	}
	return filters
}

// BlockBefore returns a block from before all of the orders, of which there is at least one.
func BlockBefore(ctx context.Context, client *node.Client, head node.Head, orders ...*Order) (uint64, error) {
	oldest := slices.MaxFunc(orders, Newest)
	return client.BlockBefore(ctx, head, time.Unix(int64(oldest.CreatedAt), 0), scanSlack)
}

// EventName returns the name of an escrow's log, or "" for any other log.
func EventName(log contract.Log) string {
	escrow, known := EscrowAt(log.Address)
	if !known || len(log.Topics) == 0 {
		return ""
	}
	event, err := contract.Of(escrow).ABI().EventByID(log.Topics[0])
	if err != nil {
		return ""
	}
	return event.Name
}

// decode reads a log that an Events has.
func decode[T any](log contract.Log) (T, error) {
	escrow, _ := EscrowAt(log.Address)
	value, err := contract.Event[T](contract.Of(escrow).Interface, EventName(log), log)
	if err != nil {
		return value, node.Unreadable(err)
	}
	return value, nil
}

// FeePaid returns the protocol fee, in wei of COTI, that one of the OpeningEvents logs.
func FeePaid(log contract.Log) (*big.Int, error) {
	opened, err := decode[struct{ FeePaid *big.Int }](log)
	return opened.FeePaid, err
}

// PartialFill is the standard escrow's TradePartiallyFilled event.
type PartialFill struct {
	Filler                                       common.Address
	RequestAmountIn, OfferAmountOut              *big.Int
	RemainingOfferAmount, RemainingRequestAmount *big.Int
}

// PartialFillIn reads a log, if it is a standard order's fill with its amounts.
func PartialFillIn(log contract.Log) (PartialFill, bool) {
	if !FillEvents.Has(log) || EventName(log) != partialFill {
		return PartialFill{}, false
	}
	fill, err := decode[PartialFill](log)
	return fill, err == nil
}
