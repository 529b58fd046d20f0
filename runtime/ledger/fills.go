package ledger

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/order"
)

// Fill is an order.Fill with its time.
type Fill struct {
	Order order.ID
	// Maker is set when another filled the wallet's order.
	Maker        bool
	Counterparty common.Address
	// A leg's Amount is nil where it is not known. A Confidential one must not reach an agent.
	Paid, Received action.Leg
	Time           time.Time
	Transaction    common.Hash

	log contract.Log
}

// Known reports whether both amounts are known.
func (f Fill) Known() bool { return f.Paid.Amount != nil && f.Received.Amount != nil }

// Fills returns the wallet's fills, oldest first. With the zero key, confidential amounts are nil.
func (h *History) Fills(key coti.Key) (fills []Fill, _ error) {
	read, err := h.trail.Fills(key)
	if err != nil {
		return nil, err
	}
	for _, f := range read {
		fills = append(fills, Fill{f.Order, f.Maker, f.Counterparty, action.LegOf(f.Paid), action.LegOf(f.Received), h.timeOf(f.Log), f.Log.TxHash, f.Log})
	}
	return fills, nil
}

// Fees returns the protocol fees that the wallet has paid since a time, in wei of COTI. Gas is not among them.
func (h *History) Fees(since time.Time) (*big.Int, error) {
	total := new(big.Int)
	for _, log := range h.trail.Logs {
		if !order.OpeningEvents.Has(log) || log.Party(2) != h.Wallet || h.timeOf(log).Before(since) {
			continue
		}
		fee, err := order.FeePaid(log)
		if err != nil {
			return nil, err
		}
		total.Add(total, fee)
	}
	return total, nil
}
