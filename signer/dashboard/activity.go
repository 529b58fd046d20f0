package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// line is one line of history before it is worded. Exactly one of op and fill is set.
type line struct {
	op   *runner.Operation
	fill *ledger.Fill
}

// flows returns what left the wallet and what arrived, with one leg for each asset.
func (l line) flows() (paid, received []action.Leg) {
	if l.fill != nil {
		return []action.Leg{l.fill.Paid}, []action.Leg{l.fill.Received}
	}
	for _, result := range l.op.Results {
		if result.Outcome != nil {
			paid, received = action.Tally(paid, result.Outcome.Paid), action.Tally(received, result.Outcome.Received)
		}
	}
	return paid, received
}

func (l line) activity(m *manifest.Manifest) (a owner.Activity) {
	if l.op != nil {
		a = describeOperation(l.op)
	} else {
		a = describeFill(l.fill)
	}
	a.Paid, a.Received = l.flows()
	if a.Transaction != (common.Hash{}) {
		a.Link = m.TransactionLink(a.Transaction)
	}
	return a
}

func describeFill(f *ledger.Fill) owner.Activity {
	a := owner.Activity{
		Time: f.Time, Status: owner.Status{Result: owner.Succeeded, Label: "Filled"}, Transaction: f.Transaction,
		Title:  fmt.Sprintf("Sold %s for %s", f.Paid.Asset, f.Received.Asset),
		Detail: fmt.Sprintf("This wallet filled %s outside this app.", f.Order.Short()),
	}
	if f.Maker {
		a.Detail = fmt.Sprintf("%s filled your order %s.", manifest.Hex(f.Counterparty), f.Order.Short())
	}
	return a
}

// describeStatus words a status, and says what an unfinished operation waits for.
func describeStatus(status runner.Status) (shown owner.Status, awaited string) {
	switch status {
	case runner.Queued:
		return owner.Status{Label: "Queued"}, "It is being checked against the chain."
	case runner.NeedsConfirmation:
		return owner.Status{Label: "Waiting for you"}, "It waits for your answer."
	case runner.Signing:
		return owner.Status{Label: "Signing"}, "It is checking the chain before the next signature."
	case runner.Broadcasting:
		return owner.Status{Label: "Sending"}, "Its transaction is being sent."
	case runner.Confirming:
		return owner.Status{Label: "Confirming"}, "Its transaction waits to be mined."
	case runner.Uncertain:
		return owner.Status{Label: "Outcome unknown"}, "The node has not confirmed that it has the transaction, so it is being sent again."
	case runner.Completed:
		return owner.Status{Result: owner.Succeeded, Label: "Completed"}, ""
	case runner.Declined:
		return owner.Status{Result: owner.Abandoned, Label: "Declined"}, ""
	case runner.NeedsReprepare:
		return owner.Status{Result: owner.Abandoned, Label: "Out of date"}, ""
	case runner.NeedsSetup:
		return owner.Status{Result: owner.Abandoned, Label: "Needed private trading"}, ""
	case runner.NeedsPrivateInput:
		return owner.Status{Result: owner.Abandoned, Label: "Needed private amounts"}, ""
	case runner.Failed:
		return owner.Status{Result: owner.Failed, Label: "Failed"}, ""
	}
	return owner.Status{Label: string(status)}, ""
}

func describeOperation(op *runner.Operation) owner.Activity {
	a := owner.Activity{OperationID: op.ID, Time: line{op: op}.time(), Title: op.Summary, Agent: owner.AgentName(op.By.Agent)}
	a.Status, a.Detail = describeStatus(op.Status)
	if n := len(op.Transactions); n > 0 {
		a.Transaction = op.Transactions[n-1].Hash()
	}
	a.Detail = cmp.Or(op.Delay.Reason, owner.Sentence(op.Shortfall()), a.Detail)
	if op.Fault != nil {
		a.Detail = owner.Sentence(op.Fault.Message)
	}
	return a
}

// Attention lists the operations that are under way or that left an allowance behind, with
// what the owner can do about each. It reads no chain.
func Attention(tx *store.Tx, m *manifest.Manifest, live []*runner.Operation) ([]owner.Activity, error) {
	var list []owner.Activity
	for _, op := range live {
		a := line{op: op}.activity(m)
		a.Remedies = []owner.Remedy{owner.Recheck, owner.Discard}
		switch {
		case len(op.Pending()) > 0:
			a.Remedies = []owner.Remedy{owner.Recheck, owner.SpeedUp, owner.CancelTransaction}
		case op.Status == runner.NeedsConfirmation:
			a.Remedies = []owner.Remedy{owner.Discard}
		}
		list = append(list, a)
	}
	leftovers, err := runner.Leftovers(tx)
	if err != nil {
		return nil, err
	}
	for _, leftover := range leftovers {
		i := slices.IndexFunc(list, func(a owner.Activity) bool { return a.OperationID == leftover.OperationID })
		if i < 0 {
			op, err := runner.Stored(tx, leftover.OperationID)
			if err != nil || op == nil {
				return nil, cmp.Or(err, error(store.ErrDamaged))
			}
			i, list = len(list), append(list, line{op: op}.activity(m))
		}
		list[i].Remedies = []owner.Remedy{owner.ClearAllowance}
		list[i].Detail = strings.TrimSpace(fmt.Sprintf("%s It left an unused %s allowance to %s.", list[i].Detail, leftover.Asset, spenderName(leftover.Spender)))
	}
	return list, nil
}

func spenderName(key manifest.Key) string {
	if kind, isEscrow := strings.CutSuffix(string(key), "Escrow"); isEscrow {
		return "the " + kind + " escrow"
	}
	return "the Privacy Portal"
}
