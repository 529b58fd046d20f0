package runner

import (
	"log/slog"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/store"
)

const (
	operations = store.Table[*Operation]("operations")
	// arrivals and unfinished hold operation ids by Seq.
	arrivals   = store.Table[string]("arrivals")
	unfinished = store.Table[string]("unfinished")
	// sent holds the newest signed bytes of each recent nonce.
	sent = store.Table[sentBytes]("sent")
	// leftovers holds the allowances that operations left behind, by token and spender.
	leftovers = store.Table[Leftover]("leftovers")
)

// keptNonces is how many transactions back a dropped one can still be sent again.
const keptNonces = 2 * maxLive

type sentBytes struct {
	Nonce uint64 `json:"nonce"`
	Raw   []byte `json:"raw"`
}

// Leftover is an allowance that an operation granted and did not use up.
type Leftover struct {
	OperationID string          `json:"operationId"`
	Asset       *manifest.Asset `json:"asset"`
	Spender     manifest.Key    `json:"spender"`
}

func (l Leftover) key() string { return l.Asset.Symbol + "/" + string(l.Spender) }

func save(tx *store.Tx, op *Operation) (err error) {
	if op.Seq == 0 {
		if op.Seq, err = arrivals.Next(tx); err != nil {
			return err
		}
		if err := arrivals.Put(tx, store.Number(op.Seq), op.ID); err != nil {
			return err
		}
	}
	switch {
	case op.Ended():
		err = unfinished.Delete(tx, store.Number(op.Seq))
	case op.Status == Queued:
		err = unfinished.Put(tx, store.Number(op.Seq), op.ID)
	}
	if err != nil {
		return err
	}
	return operations.Put(tx, op.ID, op)
}

// saveSigned stores an operation whose pending transaction has just been signed.
func saveSigned(tx *store.Tx, op *Operation) error {
	t := op.Pending()
	if err := sent.Put(tx, store.Number(t.Nonce), sentBytes{t.Nonce, t.Newest().Raw}); err != nil {
		return err
	}
	if t.Nonce >= keptNonces {
		if err := sent.Delete(tx, store.Number(t.Nonce-keptNonces)); err != nil {
			return err
		}
	}
	return save(tx, op)
}

// saveEnded stores what is kept of an operation, and what it did to the wallet's allowances.
func saveEnded(tx *store.Tx, op *Operation) error {
	for _, t := range op.Transactions {
		if t.Mined == nil || !t.Mined.Done {
			continue
		}
		if err := trackAllowance(tx, op, t); err != nil {
			return err
		}
	}
	return save(tx, op.trimmed())
}

func trackAllowance(tx *store.Tx, op *Operation, t Transaction) error {
	part := op.Parts()[t.Part]
	for _, allowance := range part.Allowances() {
		leftover := Leftover{op.ID, allowance.Asset, allowance.Spender}
		step := part.Steps[t.Step]
		var err error
		switch {
		case step.Role != action.Call && step.To != allowance.Asset.Address:
		case step.Role == action.Approve || step.Role == action.Call && underspent(part, op.Results[t.Part], allowance.Asset):
			err = leftovers.Put(tx, leftover.key(), leftover)
		default:
			err = leftovers.Delete(tx, leftover.key())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// underspent reports whether a part paid less of an asset than it approved, as a clipped fill does.
func underspent(part action.Part, result Result, asset *manifest.Asset) bool {
	of := func(leg action.Leg) bool { return leg.Asset.Is(asset) }
	approved := slices.IndexFunc(part.Effects.Spends, of)
	if approved < 0 || result.Outcome == nil {
		return false
	}
	paid := slices.IndexFunc(result.Outcome.Paid, of)
	if paid < 0 {
		return true
	}
	amount := result.Outcome.Paid[paid].Amount
	return amount == nil || amount.Cmp(part.Effects.Spends[approved].Amount) < 0
}

// Leftovers returns the allowances that are probably still granted.
func Leftovers(tx *store.Tx) ([]Leftover, error) { return leftovers.List(tx, store.Range{}) }

// NextNonce returns the nonce after the last one that this store has signed.
func NextNonce(tx *store.Tx) (uint64, error) {
	last, err := sent.List(tx, store.Range{Reverse: true, Limit: 1})
	if err != nil || len(last) == 0 {
		return 0, err
	}
	return last[0].Nonce + 1, nil
}

// signedBetween returns the signed bytes of our nonces from first up to, but not including, end.
func (r *Runner) signedBetween(first, end uint64) (raws [][]byte) {
	err := r.Store.View(func(tx *store.Tx) error {
		return sent.Scan(tx, store.Range{From: store.Number(first)}, func(_ string, s sentBytes) (bool, error) {
			if s.Nonce < end {
				raws = append(raws, s.Raw)
			}
			return s.Nonce < end, nil
		})
	})
	if err != nil {
		slog.Error("cannot read earlier transactions", "error", err)
	}
	return raws
}

// Stored returns an operation as it was last stored, or nil.
func Stored(tx *store.Tx, id string) (*Operation, error) {
	op, _, err := operations.Get(tx, id)
	return op, err
}

func (r *Runner) stored(id string) (op *Operation, err error) {
	err = r.Store.View(func(tx *store.Tx) error {
		op, err = Stored(tx, id)
		return err
	})
	return op, err
}

func (r *Runner) unfinished() (ops []*Operation, err error) {
	err = r.Store.View(func(tx *store.Tx) error {
		return scan(tx, unfinished, store.Range{}, func(op *Operation) bool {
			ops = append(ops, op)
			return true
		})
	})
	return ops, err
}

// Past visits stored operations, newest first, until visit returns false. It starts at
// the one with Seq from, or at the newest if that is 0.
func Past(tx *store.Tx, from uint64, visit func(*Operation) bool) error {
	r := store.Range{Reverse: true}
	if from > 0 {
		r.From = store.Number(from)
	}
	return scan(tx, arrivals, r, visit)
}

func scan(tx *store.Tx, index store.Table[string], r store.Range, visit func(*Operation) bool) error {
	return index.Scan(tx, r, func(_, id string) (bool, error) {
		op, err := Stored(tx, id)
		if err == nil && op == nil {
			err = store.ErrDamaged
		}
		return err == nil && visit(op), err
	})
}
