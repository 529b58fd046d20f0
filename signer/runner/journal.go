package runner

import (
	"cmp"
	"errors"

	"chainwhisper/signer/store"
)

const (
	operations = store.Table[*Operation]("operations")
	// arrivals and unfinished hold operation ids by Seq.
	arrivals   = store.Table[string]("arrivals")
	unfinished = store.Table[string]("unfinished")
	// watched holds the ended operations that a reorganisation could still reopen, with nothing trimmed.
	watched = store.Table[*Operation]("watched")
	// sent holds the last nonce that was signed.
	sent = store.Table[signedNonce]("sent")
)

type signedNonce struct {
	Nonce uint64 `json:"nonce"`
}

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
	return cmp.Or(err, operations.Put(tx, op.ID, op))
}

// saveSigned stores an operation that may have just taken more nonces.
func saveSigned(tx *store.Tx, op *Operation) error {
	next, err := NextNonce(tx)
	if n := len(op.Transactions); err == nil && n > 0 && op.Transactions[n-1].Nonce >= next {
		last := op.Transactions[n-1].Nonce
		err = sent.Scan(tx, store.Range{}, func(key string, _ signedNonce) (bool, error) { return true, sent.Delete(tx, key) })
		err = cmp.Or(err, sent.Put(tx, store.Number(last), signedNonce{last}))
	}
	return cmp.Or(err, save(tx, op))
}

// saveEnded stores what is kept of an operation for good, and all of it for as long as it is watched.
func saveEnded(tx *store.Tx, op *Operation) error {
	if len(op.Transactions) > 0 {
		if err := watched.Put(tx, op.ID, op); err != nil {
			return err
		}
	}
	return save(tx, op.trimmed())
}

// forget drops the calldata, signed bytes and secrets of operations that are no longer watched.
func (r *Runner) forget(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return r.Store.Update(func(tx *store.Tx) (err error) {
		for _, id := range ids {
			err = errors.Join(err, watched.Delete(tx, id))
		}
		return err
	})
}

// NextNonce returns the nonce after the last one that this store has signed.
func NextNonce(tx *store.Tx) (uint64, error) {
	last, err := sent.List(tx, store.Range{Reverse: true, Limit: 1})
	if err != nil || len(last) == 0 {
		return 0, err
	}
	return last[0].Nonce + 1, nil
}

// Stored returns an operation as it was last stored, or nil.
func Stored(tx *store.Tx, id string) (*Operation, error) {
	op, _, err := operations.Get(tx, id)
	return op, err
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
