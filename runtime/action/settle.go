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
	// called is the contract of the Call.
	called contract.Contract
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
	s := settlement{part, receipt.Logs, key, contract.Of(part.Intent.target())}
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
		outcome.MessageID, err = s.messageID()
	}
	if err != nil {
		return Outcome{}, fault.New(fault.ResultUnread, "the transaction succeeded, but its receipt does not show the result").
			Then("Check the operation again later; do not repeat it.").Because(err)
	}
	outcome.Received = append(outcome.Received, s.returned()...)
	return outcome, nil
}

// only returns the number in the first topic of the one such event that has these addresses after it.
func (s settlement) only(event string, first, second common.Address) (*big.Int, error) {
	var found []*big.Int
	for _, log := range s.logs {
		if s.called.Emitted(event, log) && len(log.Topics) == 4 &&
			log.Topics[2] == common.BytesToHash(first[:]) && log.Topics[3] == common.BytesToHash(second[:]) {
			found = append(found, log.Topics[1].Big())
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%d matching %s events", len(found), event)
	}
	return found[0], nil
}

func (s settlement) opened() (order.ID, error) {
	escrow := s.Intent.target()
	number, err := s.only(map[manifest.Key]string{
		manifest.StandardEscrow: "TradeOpened", manifest.PrivateEscrow: "PrivateOrderOpened",
		manifest.DirectEscrow: "DirectTradeOpened", manifest.RecurringEscrow: "RecurringOrderOpened",
	}[escrow], s.Intent.Wallet, s.Effects.Counterparty)
	if err != nil {
		return order.ID{}, err
	}
	if number.Sign() == 0 {
		return order.ID{}, errors.New("the opened order has no id")
	}
	return order.NewID(escrow, number), nil
}

func (s settlement) messageID() (*big.Int, error) {
	return s.only("MessageSent", s.Intent.Wallet, s.Effects.Counterparty)
}

// event returns the arguments, without the indexed ones, of the called contract's first
// such event whose leading topics are these.
func (s settlement) event(name string, topics ...common.Hash) (arguments, bool) {
	for _, log := range s.logs {
		if !s.called.Emitted(name, log) || len(log.Topics) <= len(topics) || !slices.Equal(log.Topics[1:len(topics)+1], topics) {
			continue
		}
		fields := arguments{name, map[string]any{}}
		if s.called.ABI().Events[name].Inputs.UnpackIntoMap(fields.args, log.Data) == nil {
			return fields, true
		}
	}
	return arguments{}, false
}

func (s settlement) wallet() common.Hash { return common.BytesToHash(s.Intent.Wallet[:]) }

// number returns an event's amount, decrypted if need be, or nil.
func (s settlement) number(event arguments, name string) *big.Int {
	if copies, ok := argument[coti.UT](event, name); ok {
		return s.decrypt(copies.UserCiphertext)
	}
	if ciphertext, ok := argument[coti.CT](event, name); ok {
		return s.decrypt(ciphertext)
	}
	units, _ := argument[*big.Int](event, name)
	return units
}

// decrypt gives nil for an unwritten ciphertext: in an event it means no copy, not no amount.
func (s settlement) decrypt(ciphertext coti.CT) *big.Int {
	units, err := s.key.DecryptAmount(ciphertext)
	if err != nil || ciphertext.IsZero() {
		return nil
	}
	return units
}

// arrived sums a token's transfers to the wallet. It is nil for native COTI, and if there
// are none or one cannot be read.
func (s settlement) arrived(asset *manifest.Asset) *big.Int {
	if asset.IsNative() {
		return nil
	}
	field := map[bool]string{false: "value", true: "receiverValue"}[asset.IsPrivate()]
	var total *big.Int
	for _, log := range s.logs {
		token := settlement{s.Part, []contract.Log{log}, s.key, contract.Token(asset)}
		transfer, ok := token.event("Transfer")
		if !ok || len(log.Topics) != 3 || log.Topics[2] != s.wallet() {
			continue
		}
		units := s.number(transfer, field)
		if units == nil {
			return nil
		}
		total = new(big.Int).Add(cmp.Or(total, common.Big0), units)
	}
	return total
}

// returned prefers what the receipt shows to what the order held when the part was built.
func (s settlement) returned() []Leg {
	legs := slices.Clone(s.Effects.Returns)
	var settled arguments
	if s.Effects.Recurring {
		settled, _ = s.event("RecurringOrderInventorySettled", s.Effects.Order.Topic())
	}
	for i, leg := range legs {
		var shown *big.Int
		if !leg.Confidential {
			shown = s.number(settled, map[bool]string{true: "publicBaseAmount", false: "publicQuoteAmount"}[leg.Asset.Is(s.Effects.Pair[0])])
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
	switch {
	case s.Order.Recurring != nil:
		paid.Amount, got.Amount = s.recurringFill()
	case s.Order.Hidden():
		receipt, _ := s.event("PrivateOrderFillReceipt", s.Order.ID.Topic(), s.wallet(), s.wallet())
		paid.Amount, got.Amount = s.number(receipt, "requestAmount"), s.number(receipt, "offerAmount")
		if _, filled := s.event("PrivateOrderFilled", s.Order.ID.Topic(), s.wallet()); !filled {
			paid.Amount, got.Amount = new(big.Int), new(big.Int)
		}
	case s.Order.Direct != nil:
		got.Amount = s.arrived(got.Asset)
		// A native payout leaves no log. The escrow pays what was deposited, which the chain showed.
		if got.Amount == nil && !least.Unverified {
			got.Amount = least.Amount
		}
		got.Confidential = got.Asset.IsPrivate()
	default:
		// The last fill of an order need not report its amounts.
		fill, _ := s.event("TradePartiallyFilled", s.Order.ID.Topic(), s.wallet())
		paid.Amount = cmp.Or(s.number(fill, "requestAmountIn"), pay.Amount)
		got.Amount = cmp.Or(s.number(fill, "offerAmountOut"), s.arrived(got.Asset), s.Order.Quote("").Output(pay.Amount))
	}
	got.Unverified = false
	got.Confidential = got.Confidential || s.Order.Hidden() && got.Asset.IsPrivate()
	outcome.Paid, outcome.Received = []Leg{paid}, []Leg{got}
	outcome.Shortfall = shortfall(pay.Amount, least.Amount, paid.Amount, got.Amount, s.Order.Hidden())
	return nil
}

func (s settlement) recurringFill() (paid, got *big.Int) {
	executed, ok := s.event("RecurringOrderExecuted", s.Order.ID.Topic(), s.wallet())
	if !ok && s.Order.Hidden() {
		return new(big.Int), new(big.Int)
	}
	receipt, _ := s.event("PrivateRecurringFillReceipt", s.Order.ID.Topic(), s.wallet(), s.wallet())
	base, quote := s.number(executed, "publicBaseAmount"), s.number(executed, "publicQuoteAmount")
	if s.Order.Hidden() && s.Order.Offer.IsPrivate() {
		base = s.number(receipt, "baseAmount")
	}
	if s.Order.Hidden() && s.Order.Request.IsPrivate() {
		quote = s.number(receipt, "quoteAmount")
	}
	if s.Intent.Side == order.Sell {
		return base, quote
	}
	return quote, base
}

// shortfall says how paying paid for got is worse than paying at most spend for least. A
// fill that may be clipped is held to the price alone.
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
	} else {
		event, _ := s.event(map[string]string{portal.Shield: "Deposit", portal.Unshield: "Withdraw"}[c.Direction], s.wallet())
		if got.Amount = s.number(event, "netAmount"); got.Amount == nil {
			return errors.New("the bridge reported no conversion")
		}
	}
	outcome.Received, outcome.Fee = []Leg{got}, s.Steps[len(s.Steps)-1].Value
	if c.FeeFromAmount() {
		outcome.Fee = new(big.Int).Sub(c.Amount, got.Amount)
	}
	outcome.Shortfall = shortfall(c.Amount, s.Effects.Receives[0].Amount, c.Amount, got.Amount, false)
	return nil
}
