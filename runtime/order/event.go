package order

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
)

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

// PartialFill is the standard escrow's TradePartiallyFilled event.
type PartialFill struct {
	TradeId                                      *big.Int
	Filler                                       common.Address
	RequestAmountIn, OfferAmountOut              *big.Int
	RemainingOfferAmount, RemainingRequestAmount *big.Int
}
