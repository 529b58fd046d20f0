package receipt

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

const notOnChain = "the node shows something else"

// sighting is what the node has of one transaction.
type sighting struct {
	sent  *node.Transaction
	mined *node.Receipt
}

func (v *verifier) checkChain(m *manifest.Manifest) error {
	var chainID uint64
	if err := v.Node.Ask(v.ctx, func(b *node.Batch) { node.ChainID(b).Into(&chainID) }); err != nil {
		return err
	}
	if chainID != m.ChainID {
		return fault.New(fault.Unsupported, "the receipt is from %s, and the node is on another chain", m.Name).
			Then("Verify it offline, or with a node of that network.")
	}
	return nil
}

const (
	// entriesPerRead is how many entries' transactions are asked of the node together.
	entriesPerRead = 200
	// maxDisputes is far more receipts than one reorganisation can withdraw.
	maxDisputes = 10_000
)

// unchecked is an authentic entry whose transactions have yet to be compared with the node's.
type unchecked struct {
	path    string
	hash    common.Hash
	entry   Entry
	rebuilt []action.Part
	seen    []sighting
}

// dispute is a receipt that the node contradicts. It is a mismatch unless a later event withdraws it.
type dispute struct {
	receipt common.Hash
	found   *mismatch
}

func (v *verifier) onChain(e Entry, rebuilt []action.Part) error {
	if len(e.Transactions) > 0 {
		v.unchecked = append(v.unchecked, unchecked{v.path, v.last, e, rebuilt, make([]sighting, len(e.Transactions))})
	}
	v.unchecked = slices.DeleteFunc(v.unchecked, func(u unchecked) bool { return u.hash == e.Withdraws })
	v.disputes = slices.DeleteFunc(v.disputes, func(d dispute) bool { return d.receipt == e.Withdraws })
	if len(v.unchecked) < entriesPerRead {
		return nil
	}
	return v.askNode(maxDisputes)
}

// askNode reads and compares the transactions of the entries that wait. With more disputes
// than may stay open, it returns the first.
func (v *verifier) askNode(mayStayOpen int) (err error) {
	waiting := v.unchecked
	if v.unchecked = nil; len(waiting) > 0 {
		err = v.Node.Ask(v.ctx, func(b *node.Batch) {
			for _, u := range waiting {
				for i, t := range u.entry.Transactions {
					node.TransactionOf(b, t.Hash).Into(&u.seen[i].sent)
					node.ReceiptOf(b, t.Hash).Into(&u.seen[i].mined)
				}
			}
		})
	}
	if err != nil {
		return err
	}
	for _, u := range waiting {
		v.path = u.path
		if found, ok := errors.AsType[*mismatch](v.transactions(u)); ok {
			v.disputes = append(v.disputes, dispute{u.hash, found})
		} else {
			v.verdict.TransactionsChecked += len(u.seen)
		}
	}
	if len(v.disputes) > mayStayOpen {
		return v.disputes[0].found
	}
	return nil
}

// transactions compares an entry's transactions and outcomes with the node's. Its error is a mismatch.
func (v *verifier) transactions(u unchecked) error {
	for i, t := range u.entry.Transactions {
		path := index("transactions", i)
		err := v.transaction(path, u.entry.Wallet, t, u.seen[i])
		switch {
		case err != nil, t.Fate == Lost, t.Fate == Cancelled, u.entry.Abridged:
		case t.Clears == nil:
			err = v.call(t, u.entry.Parts[t.Part], u.rebuilt, u.seen[i])
		case clears(u.seen[i].sent, *t.Clears):
		case u.rebuilt == nil:
			v.withheld(path + ".clears")
		default:
			err = v.differs(path+".clears", notOnChain)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// clears reports an approval for the allowance's spender: of zero, unless the amount is encrypted.
func clears(sent *node.Transaction, a action.Allowance) bool {
	if a.Asset == nil || sent.To != a.Asset.Address {
		return false
	}
	zero, err := contract.ERC20.Pack("approve", a.Spender.Address(), common.Big0)
	if a.Asset.IsPrivate() {
		selector := contract.PrivateToken.Selector("approve0")
		return bytes.HasPrefix(sent.Input, append(selector[:], common.LeftPadBytes(a.Spender.Address().Bytes(), common.HashLength)...))
	}
	return err == nil && bytes.Equal(sent.Input, zero)
}

func (v *verifier) transaction(path string, wallet common.Address, t Transaction, s sighting) error {
	switch {
	case s.mined == nil && t.Fate == Lost:
		return nil
	case s.mined == nil || s.sent == nil:
		return v.differs(path+".hash", "the node has no such mined transaction")
	case s.sent.From != wallet:
		return v.differs(path+".hash", "another wallet sent this transaction")
	}
	shown := t
	shown.Nonce, shown.GasPrice = uint64(s.sent.Nonce), s.sent.GasPrice.ToInt().String()
	shown.Block, shown.GasUsed = uint64(s.mined.BlockNumber), uint64(s.mined.GasUsed)
	switch {
	case s.sent.To == wallet && len(s.sent.Input) == 0:
		shown.Fate = Cancelled
	case s.mined.Succeeded():
		shown.Fate = Succeeded
	default:
		shown.Fate = Reverted
	}
	return v.compare(path, t, shown, notOnChain)
}

// call checks that a mined transaction is its step, and after a part's last one the outcome,
// which can be read only if the recipes ran again.
func (v *verifier) call(t Transaction, p Part, parts []action.Part, s sighting) error {
	path, step, value := index("parts", t.Part), p.Steps[t.Step], s.sent.Value.ToInt()
	shown := step
	shown.To, shown.Value, shown.DataHash = s.sent.To, manifest.COTI().Format(value), crypto.Keccak256Hash(s.sent.Input)
	if err := v.compare(index(path+".steps", t.Step), step, shown, notOnChain); err != nil {
		return err
	}
	if step.Role != action.Call || p.Outcome == nil || parts == nil {
		return nil
	}
	rebuilt := parts[t.Part]
	// A Portal call may differ from the recipe's by its quote, so it is judged by the effects.
	if last := len(rebuilt.Steps) - 1; rebuilt.Effects.Kind.Has(action.Converts) {
		rebuilt.Steps[last].Value = value
		if action.Gate([]action.Part{rebuilt}, action.Position{Step: last}, s.sent.To, value, s.sent.Input, coti.Key{}) != nil {
			return v.differs(index(path+".steps", t.Step), notOnChain)
		}
	}
	return v.outcome(path+".outcome", *p.Outcome, rebuilt, s.mined)
}

func (v *verifier) outcome(path string, recorded Outcome, rebuilt action.Part, mined *node.Receipt) error {
	if unread := recorded.Shortfall && len(recorded.Paid)+len(recorded.Received) == 0; unread {
		v.withheld(path)
		return nil
	}
	settled, err := action.Settle(rebuilt, mined, coti.Key{})
	if err != nil {
		return v.differs(path, "the transaction's logs do not show this result")
	}
	shown := outcomeOf(settled)
	shown.Shortfall = recorded.Shortfall // Judging it can take the wallet's key.
	v.excusePrivate(path+".paid", recorded.Paid, shown.Paid)
	v.excusePrivate(path+".received", recorded.Received, shown.Received)
	return v.compare(path, recorded, shown, notOnChain)
}

// excusePrivate takes the recorded amount where the logs cannot be read without the key: for a
// private token, and for the payment into a hidden order, which only its encrypted receipt states.
func (v *verifier) excusePrivate(path string, recorded, shown []action.Redacted) {
	for i := range min(len(recorded), len(shown)) {
		encrypted := shown[i].Private || shown[i].Asset.IsPrivate()
		if encrypted && shown[i].Asset.Is(recorded[i].Asset) && shown[i].Amount != recorded[i].Amount {
			shown[i] = recorded[i]
			v.withheld(index(path, i))
		}
	}
}
