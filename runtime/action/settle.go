package action

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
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
	switch {
	case part.Effects.Opens:
		outcome.Opened, err = s.opened()
	case part.Effects.Kind == Fill:
		err = s.fill(&outcome)
	case part.Effects.Kind == PrivacyBridge:
		err = s.conversion(&outcome)
	case part.Effects.Kind == SendMessage:
		outcome.MessageID, err = s.only(IsMessage)
	}
	if err != nil {
		return Outcome{}, fault.New(fault.ResultUnread, "the transaction succeeded, but its receipt does not show the result").
			Then("Check the operation again later; do not repeat it.").Because(err)
	}
	outcome.Received = append(outcome.Received, s.returned()...)
	return outcome, nil
}

// IsMessage reports whether a log is that of a message: its topics are the id, the sender and the recipient.
func IsMessage(log contract.Log) bool {
	return contract.Of(manifest.Messaging).Emitted("MessageSent", log)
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

func (s settlement) fill(outcome *Outcome) error {
	if s.Order == nil || len(s.Effects.Spends) != 1 || len(s.Effects.Receives) != 1 {
		return errors.New("the part is not a fill")
	}
	pay, least := s.Effects.Spends[0], s.Effects.Receives[0]
	paid, got := pay, least
	// What cannot be read stays nil, and is then a shortfall unless something else shows it.
	fills, _ := order.NewTrail(s.Intent.Wallet, s.logs, s.Order).Fills(s.key)
	var fill order.Fill
	if len(fills) > 0 {
		fill = fills[0]
	}
	paid.Amount, got.Amount = fill.Paid.Amount, fill.Received.Amount
	switch {
	case s.Order.Hidden() && len(fills) == 0:
		paid.Amount, got.Amount = new(big.Int), new(big.Int)
	case s.Order.Recurring != nil:
		if len(fills) > 0 && !fill.Paid.Asset.Is(pay.Asset) {
			// The side that we called decides, whatever number the event gives it.
			paid.Amount, got.Amount = got.Amount, paid.Amount
		}
	case s.Order.Hidden():
		// The public event may state what was offered, and not what the order took.
		if !fill.Receipted {
			paid.Amount = nil
		}
	case s.Order.Direct != nil:
		paid.Amount, got.Amount = pay.Amount, s.arrived(got.Asset)
		// A native payout leaves no log. The escrow pays what was deposited, which the chain showed.
		if got.Amount == nil && !least.Unverified {
			got.Amount = least.Amount
		}
		got.Confidential = got.Asset.IsPrivate()
	default:
		// The last fill of an order need not report its amounts.
		paid.Amount = cmp.Or(paid.Amount, pay.Amount)
		got.Amount = cmp.Or(got.Amount, s.arrived(got.Asset), s.Order.Quote("").Output(pay.Amount))
	}
	got.Unverified = false
	got.Confidential = got.Confidential || s.Order.Hidden() && got.Asset.IsPrivate()
	outcome.Paid, outcome.Received = []Leg{paid}, []Leg{got}
	outcome.Shortfall = shortfall(pay.Amount, least.Amount, paid.Amount, got.Amount, s.Order.Hidden())
	return nil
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

func (s settlement) conversion(outcome *Outcome) error {
	c, _ := s.Intent.conversion()
	if len(s.Effects.Receives) != 1 || len(s.Steps) == 0 {
		return errors.New("the part is not a conversion")
	}
	got := s.Effects.Receives[0]
	if c.Bridge.Kind == manifest.WispBridge {
		// This bridge's events are unknown, and it converts one for one or reverts.
		got.Amount = cmp.Or(s.arrived(got.Asset), c.Amount)
	} else if got.Amount = s.converted(c); got.Amount == nil {
		return errors.New("the bridge reported no conversion")
	}
	outcome.Received, outcome.Fee = []Leg{got}, s.Steps[len(s.Steps)-1].Value
	if c.FeeFromAmount() {
		outcome.Fee = new(big.Int).Sub(c.Amount, got.Amount)
	}
	outcome.Shortfall = shortfall(c.Amount, s.Effects.Receives[0].Amount, c.Amount, got.Amount, false)
	return nil
}

// converted returns what the bridge says that it paid the wallet, or nil.
func (s settlement) converted(c portal.Conversion) *big.Int {
	name := "Withdraw"
	if c.Direction == portal.Shield {
		name = "Deposit"
	}
	events, _ := contract.Events[struct {
		User      common.Address
		NetAmount *big.Int
	}](contract.Of(c.Bridge.Key), name, s.logs)
	for _, event := range events {
		if event.User == s.Intent.Wallet {
			return event.NetAmount
		}
	}
	return nil
}
