package action

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// settlement reads one successful receipt.
type settlement struct {
	Part
	logs []contract.Log
	key  coti.Key
}

// Settle reads what a part really did from the receipt of its Call. Received also lists what
// came back from our own orders, after what was bought. An amount is nil where the receipt
// does not show it.
func Settle(part Part, receipt *node.Receipt, key coti.Key) (Outcome, error) {
	if receipt == nil || !receipt.Succeeded() {
		return Outcome{}, fault.New(fault.TransactionReverted, "the transaction reverted")
	}
	if err := part.Intent.checkShape(); err != nil {
		return Outcome{}, err
	}
	s := settlement{part, receipt.Logs, key}
	outcome := Outcome{Paid: slices.Clone(part.Effects.Spends), Fee: part.Effects.Fee}
	var err error
	if part.Effects.Opens {
		outcome.Opened, err = s.opened()
	}
	if settle := kinds[part.Intent.Kind].settle; err == nil && settle != nil {
		err = settle(s, &outcome)
	}
	if err != nil {
		return Outcome{}, fault.New(fault.ResultUnread, "the transaction succeeded, but its receipt does not show the result").
			Then("Check the operation again later; do not repeat it.").Because(err)
	}
	outcome.Received = append(outcome.Received, s.returned()...)
	return outcome, nil
}

// only returns the number in the first topic of the called contract's one such event that is
// from the wallet to the counterparty.
func (s settlement) only(is func(contract.Log) bool) (*big.Int, error) {
	var found []*big.Int
	for _, log := range s.logs {
		if log.Address == s.Intent.target().Address() && is(log) && len(log.Topics) == 4 &&
			log.Party(2) == s.Intent.Wallet && log.Party(3) == s.Effects.Counterparty {
			found = append(found, log.Topics[1].Big())
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%d matching events", len(found))
	}
	return found[0], nil
}

func (s settlement) opened() (order.ID, error) {
	number, err := s.only(order.OpeningEvents.Has)
	if err != nil {
		return order.ID{}, err
	}
	if number.Sign() == 0 {
		return order.ID{}, errors.New("the opened order has no id")
	}
	return order.NewID(s.Intent.target(), number), nil
}

func (s settlement) arrived(asset *manifest.Asset) *big.Int {
	return order.Arrived(s.logs, asset, s.Intent.Wallet, s.key)
}

// returned prefers what the receipt shows to what the order held when the part was built.
func (s settlement) returned() []Leg {
	legs := slices.Clone(s.Effects.Returns)
	for i, leg := range legs {
		var shown *big.Int
		if s.Effects.Recurring && !leg.Confidential {
			shown = order.Refunded(s.logs, s.Effects.Order, s.Effects.Pair[0], leg.Asset)
		}
		legs[i].Amount = cmp.Or(s.arrived(leg.Asset), shown, leg.Amount)
		// A direct order's views hide a native or ERC-20 deposit, but its transactions do not.
		legs[i].Confidential = leg.Confidential && leg.Asset.IsPrivate()
	}
	return legs
}

// shortfall says how paying paid for got is worse than paying at most spend for least. A
// fill that may be clipped is judged by the price alone.
func shortfall(spend, least, paid, got *big.Int, mayClip bool) string {
	switch {
	case paid == nil || got == nil || spend == nil || !isPositive(least):
		return "the receipt does not show what the fill brought"
	case paid.Cmp(spend) > 0:
		return "more was paid than was authorised"
	case got.Cmp(least) >= 0:
		return ""
	case !mayClip:
		return "less arrived than was shown"
	case paid.Cmp(amount.MulDivCeil(got, spend, least)) > 0:
		return "the price was worse than was shown"
	}
	return ""
}
