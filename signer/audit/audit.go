// Package audit keeps a wallet's log of receipts and events in its store. Each entry is
// written in the transaction that makes its change, so the log cannot miss or invent one.
package audit

import (
	"crypto/ed25519"
	"encoding/json"
	"io"
	"iter"
	"log/slog"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/receipt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const (
	entries = store.Table[receipt.Sealed]("audit")
	// receipts holds the key of each operation's newest entry.
	receipts = store.Table[string]("receipts")
	// sent marks the hash of each transaction that a receipt names.
	sent = store.Table[bool]("receipt-transactions")
)

const (
	maxText = 200
	// exportPage is how many entries an export reads in one transaction.
	exportPage = 256
)

// Actor is who caused an event.
type Actor = receipt.Actor

// The actors.
const (
	Owner  = receipt.ByOwner
	Agent  = receipt.ByAgent
	Signer = receipt.BySigner
)

// Event is a change to what the signer may do.
type Event struct {
	At time.Time
	By Actor
	// Agent is the agent concerned, if any. What goes into exports, so it names no amount.
	Agent, What string

	withdraws common.Hash
}

// Key is the wallet, as far as its log needs it.
type Key interface {
	Address() common.Address
	AuditKey() ed25519.PrivateKey
	SignDigest(digest common.Hash) ([]byte, error)
}

// Log is one wallet's log on one network.
type Log struct{ sealer receipt.Sealer }

// New returns the wallet's log.
func New(m *manifest.Manifest, key Key) (Log, error) {
	sealer, err := receipt.NewSealer(m, key.Address(), key.AuditKey(), key.SignDigest)
	return Log{sealer}, err
}

// Event appends an event.
func (l Log) Event(tx *store.Tx, e Event) error {
	previous, err := lastHash(tx)
	if err != nil {
		return err
	}
	sealed, err := l.sealer.Seal(receipt.Entry{
		Type: receipt.EventEntry, At: e.At, Previous: previous, By: e.By, Agent: owner.Plain(e.Agent, maxText), What: owner.Plain(e.What, maxText),
		Withdraws: e.withdraws,
	})
	if err == nil {
		_, err = put(tx, sealed)
	}
	return err
}

// Withdraw appends the event that takes back an operation's receipt, when the chain has moved a transaction of it.
func (l Log) Withdraw(tx *store.Tx, op *runner.Operation, now time.Time) error {
	sealed, err := newest(tx, op.ID)
	if err != nil {
		return err
	}
	const what = "withdrew a receipt, because the chain replaced a block that it names"
	return l.Event(tx, Event{At: now, By: Signer, Agent: op.By.Agent, What: what, withdraws: sealed.Hash})
}

// Operation appends the receipt of an operation that has just ended.
func (l Log) Operation(tx *store.Tx, op *runner.Operation) error {
	previous, err := lastHash(tx)
	if err != nil {
		return err
	}
	sealed, err := l.seal(op, previous)
	if err != nil {
		return err
	}
	key, err := put(tx, sealed)
	if err != nil {
		return err
	}
	for _, t := range op.Transactions {
		if err := sent.Put(tx, t.Hash().Hex(), true); err != nil {
			return err
		}
	}
	return receipts.Put(tx, op.ID, key)
}

// seal abridges content that cannot be written down, since a failure would keep the operation from ending.
func (l Log) seal(op *runner.Operation, previous common.Hash) (sealed receipt.Sealed, err error) {
	entry := receipt.Entry{Type: receipt.OperationEntry, At: op.FinishedAt, Previous: previous, Agent: owner.Plain(op.By.Agent, maxText)}
	if entry.Operation, err = full(op); err == nil {
		sealed, err = l.sealer.Seal(entry)
	}
	if err == nil {
		return sealed, nil
	}
	slog.Warn("abridging a receipt", "operation", op.ID)
	entry.Operation = abridged(op)
	return l.sealer.Seal(entry)
}

func lastHash(tx *store.Tx) (common.Hash, error) {
	last, err := entries.List(tx, store.Range{Reverse: true, Limit: 1})
	if len(last) == 0 {
		return common.Hash{}, err
	}
	return last[0].Hash, err
}

func put(tx *store.Tx, sealed receipt.Sealed) (key string, err error) {
	number, err := entries.Next(tx)
	if err != nil {
		return "", err
	}
	return store.Number(number), entries.Put(tx, store.Number(number), sealed)
}

// Sent reports whether a transaction belongs to one of this signer's finished operations.
func Sent(tx *store.Tx, hash common.Hash) (bool, error) {
	_, found, err := sent.Get(tx, hash.Hex())
	return found, err
}

// Receipt returns an operation's newest receipt, or nil if it has none.
func Receipt(tx *store.Tx, operationID string) (json.RawMessage, error) {
	sealed, err := newest(tx, operationID)
	return sealed.JSON, err
}

func newest(tx *store.Tx, operationID string) (sealed receipt.Sealed, err error) {
	key, found, err := receipts.Get(tx, operationID)
	if found {
		sealed, _, err = entries.Get(tx, key)
	}
	return sealed, err
}

// Export writes the whole log under a signed head.
func (l Log) Export(w io.Writer, s *store.Store, at time.Time) error {
	return l.sealer.Export(w, at, all(s))
}

// all reads a page at a time, so that a slow file never holds up the signer's writes.
func all(s *store.Store) iter.Seq2[receipt.Sealed, error] {
	return func(yield func(receipt.Sealed, error) bool) {
		for first := uint64(1); ; first += exportPage {
			var page []receipt.Sealed
			err := s.View(func(tx *store.Tx) (err error) {
				page, err = entries.List(tx, store.Range{From: store.Number(first), Limit: exportPage})
				return err
			})
			if err != nil {
				yield(receipt.Sealed{}, err)
				return
			}
			for _, entry := range page {
				if !yield(entry, nil) {
					return
				}
			}
			if len(page) < exportPage {
				return
			}
		}
	}
}
