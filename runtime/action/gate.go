package action

import (
	"bytes"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
)

// callable lists, apart from the recipes, the functions that each kind may call.
var callable = map[Kind]string{
	CreateTrade:     "createTradeWithPolicy createDirectTrade createPrivateOrderWithRecoveryNote",
	CreateRecurring: "createRecurringOrder createPrivateRecurringOrderWithRecoveryNote",
	Fill: "fillTrade acceptCounterTradeAndCloseParent acceptDirectTrade acceptDirectTradeWithEncryptedAccess " +
		"fillPrivateOrder fillPrivateOrderWithEncryptedAccess fillHybridPrivateOrder fillHybridPrivateOrderWithEncryptedAccess " +
		"fillBuySideWithSecret fillSellSideWithSecret fillPrivateBuySideWithSecret fillPrivateSellSideWithSecret",
	Counter: "createDirectCounterTrade createDirectCounterTradeForParent counterTradeAndCloseCounteredTrade",
	Edit:    "editTradeWithPolicy editTrade editDirectTrade cancelAndReplacePrivateOrderWithRecoveryNote editOrder",
	OrderUpdate: "cancelTrade declineTrade reclaimExpiredTrade refreshTrade extendTradeExpiry " +
		"cancelOrder pauseOrder resumeOrder settleInventory",
	PrivacyBridge: "deposit withdraw",
	Onboard:       "onboardAccount",
	TokenSetup:    "setAccountEncryptionAddress",
	SendMessage:   "sendMessage sendMultipartMessage",
}

// Gate decodes the bytes that are about to be signed, and refuses them unless they do what
// the part's effects show. It shares no logic with the recipes, so that it catches their faults.
func Gate(parts []Part, at Position, to common.Address, value *big.Int, data []byte, key coti.Key) error {
	if problem := inspect(parts, at, to, value, data, key); problem != "" {
		return fault.New(fault.EnvelopeTampered, "the transaction was not signed, because its %s is not what was authorised", problem).Then(prepareAgain)
	}
	return nil
}

// inspect names what is wrong with a transaction, or returns "".
func inspect(parts []Part, at Position, to common.Address, value *big.Int, data []byte, key coti.Key) string {
	part, step := parts[at.Part], at.Step
	if step < 0 || step >= len(part.Steps) || value == nil || part.Effects.Fee == nil {
		return "step"
	}
	stored, last, e := part.Steps[step], len(part.Steps)-1, part.Effects
	if to != stored.To {
		return "target"
	}
	var problem string
	switch {
	case e.Kind == ClearAllowance:
		problem = inspectApproval(to, value, data, key, part.Intent.Spender.Address(), []Leg{{Asset: part.Intent.Asset}}, true)
	case step < last:
		problem = inspectApproval(to, value, data, key, part.Steps[last].To, drawn(parts[at.Part:], to), stored.Role == Reset)
	default:
		problem = inspectCall(part, to, value, data)
	}
	// Only a Portal call is quoted again after its authorisation.
	if requoted := e.Kind == PrivacyBridge && step == last; problem == "" && !requoted && !bytes.Equal(data, stored.Data) {
		return "calldata"
	}
	return problem
}

// drawn returns what the first part's approval of a token must cover: its own spend, and those
// of the later parts on the same contract, up to one that has an approval of its own.
func drawn(parts []Part, token common.Address) (total []Leg) {
	called := func(p Part) common.Address { return p.Steps[len(p.Steps)-1].To }
	for i, part := range parts {
		if called(part) != called(parts[0]) {
			continue
		}
		if i > 0 && slices.ContainsFunc(part.Steps, func(s Step) bool { return s.To == token }) {
			break
		}
		total = Sum(total, part.Effects.Spends)
	}
	return total
}

func inspectApproval(to common.Address, value *big.Int, data []byte, key coti.Key, spender common.Address, spends []Leg, toZero bool) string {
	i := slices.IndexFunc(spends, func(leg Leg) bool { return leg.Asset != nil && !leg.Asset.IsNative() && leg.Asset.Address == to })
	if i < 0 {
		return "token"
	}
	asset, want := spends[i].Asset, spends[i].Amount
	if toZero {
		want = new(big.Int)
	}
	call, err := contract.Token(asset).DecodeCall(data)
	method := "approve"
	if asset.IsPrivate() {
		method = "approve0"
	}
	if err != nil || call.Method != method {
		return "function"
	}
	approved, _ := contract.Argument[*big.Int](call, "value")
	if input, private := contract.Argument[coti.IT](call, "value"); private {
		approved, _ = key.Decrypt(input.Ciphertext)
	}
	named, _ := contract.Argument[common.Address](call, "spender")
	pinned, _ := manifest.KeyAt(named)
	switch {
	case named != spender || !isSpender(pinned):
		return "spender"
	case !equal(approved, want):
		return "approved amount"
	case value.Sign() != 0:
		return "value"
	}
	return ""
}

func equal(a, b *big.Int) bool { return a != nil && b != nil && a.Cmp(b) == 0 }

func inspectCall(part Part, to common.Address, value *big.Int, data []byte) string {
	e := part.Effects
	target, pinned := manifest.KeyAt(to)
	if !pinned {
		return "target"
	}
	call, err := contract.Of(target).DecodeCall(data)
	if err != nil || !slices.Contains(strings.Fields(callable[e.Kind]), call.Method) {
		return "function"
	}
	if e.Kind == PrivacyBridge {
		return inspectConversion(e, target, value, call)
	}
	due := new(big.Int).Set(e.Fee)
	for _, leg := range e.Spends {
		if leg.Asset.IsNative() && leg.Amount != nil {
			due.Add(due, leg.Amount)
		}
	}
	if value.Cmp(due) != 0 {
		return "value"
	}
	if owner, ok := contract.Argument[common.Address](call, "offBoardAddress"); ok && owner != part.Intent.Wallet {
		return "encryption address"
	}
	return inspectTerms(e, target, call)
}

// inspectTerms compares the arguments that name an order, a counterparty or a minimum.
func inspectTerms(e Effects, target manifest.Key, call contract.Call) string {
	if parent, ok := contract.Argument[common.Address](call, "parentEscrow"); ok {
		target, _ = order.EscrowAt(parent)
	}
	for _, name := range []string{"tradeId", "orderId", "originalTradeId", "counterTradeId", "counteredTradeId", "parentTradeId"} {
		if number, ok := contract.Argument[*big.Int](call, name); ok && order.NewID(target, number) != e.Order {
			return "order"
		}
	}
	for _, name := range []string{"taker", "counterTaker", "to"} {
		if address, ok := contract.Argument[common.Address](call, name); ok && address != e.Counterparty {
			return "recipient"
		}
	}
	for _, name := range []string{"minOfferAmountOut", "minQuoteAmountOut", "minBaseAmountOut", "minPublicQuoteAmountOut", "minPublicBaseAmountOut"} {
		if least, ok := contract.Argument[*big.Int](call, name); ok && !e.Unenforced && (len(e.Receives) != 1 || !equal(least, e.Receives[0].Amount)) {
			return "minimum output"
		}
	}
	return ""
}

func inspectConversion(e Effects, target manifest.Key, value *big.Int, call contract.Call) string {
	if e.Route == nil || len(e.Spends) != 1 {
		return "route"
	}
	bridge, _ := portal.Find(e.Route.Pair)
	if bridge.Key != target || (call.Method == "deposit") != (e.Route.Direction == portal.Shield) {
		return "route"
	}
	converted, named := contract.Argument[*big.Int](call, "amount")
	if !named {
		converted, value = value, new(big.Int)
	}
	switch {
	case !equal(converted, e.Spends[0].Amount):
		return "amount"
	case value.Cmp(e.Fee) > 0 || bridge.Kind == manifest.NativeBridge && value.Sign() != 0:
		return "value"
	}
	return ""
}
