package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// Tx is an open transaction. It is valid only inside View or Update, on their goroutine.
type Tx struct {
	store   *Store
	records *bolt.Bucket
	digest  digest
	writes  int
}

// Table is a named set of records of type T, kept as JSON and ordered by key:
//
//	const operations = store.Table[Operation]("operations")
type Table[T any] string

const sequences = Table[uint64]("\x01sequences")

// Number writes n as a key, or part of one, that sorts in numeric order.
func Number(n uint64) string { return fmt.Sprintf("%020d", n) }

func (t Table[T]) key(key string) []byte { return []byte(string(t) + "\x00" + key) }

// Get returns the record under key, if there is one.
func (t Table[T]) Get(tx *Tx, key string) (value T, found bool, err error) {
	full := t.key(key)
	sealed := tx.records.Get(full)
	if sealed == nil {
		return value, false, nil
	}
	value, err = t.open(tx, full, sealed)
	return value, err == nil, err
}

// Read is Get in a transaction of its own. A missing record is the zero value.
func (t Table[T]) Read(s *Store, key string) (value T, err error) {
	err = s.View(func(tx *Tx) (err error) {
		value, _, err = t.Get(tx, key)
		return err
	})
	return value, err
}

// Query returns what read finds, in a transaction of its own.
func Query[T any](s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.View(func(tx *Tx) (err error) {
		value, err = read(tx)
		return err
	})
	return value, err
}

// Only is the key of a table with one record.
const Only = "current"

func (t Table[T]) open(tx *Tx, key, sealed []byte) (value T, err error) {
	plain, err := tx.store.keys.cipher.Open(nil, nil, sealed, key)
	if err != nil {
		return value, tx.store.fail()
	}
	if err := json.Unmarshal(plain, &value); err != nil {
		return value, fmt.Errorf("decode a record of %s: %w", string(t), err)
	}
	return value, nil
}

// Put stores a record, replacing any under the same key.
func (t Table[T]) Put(tx *Tx, key string, value T) error {
	plain, err := json.Marshal(&value)
	if err != nil {
		return fmt.Errorf("encode a record of %s: %w", string(t), err)
	}
	if err := t.Delete(tx, key); err != nil {
		return err
	}
	full := t.key(key)
	sealed := tx.store.keys.cipher.Seal(nil, nil, plain, full)
	if err := tx.records.Put(full, sealed); err != nil {
		return fmt.Errorf("write to %s: %w", string(t), err)
	}
	tx.toggle(full, sealed)
	return nil
}

// Delete removes a record. A missing one is no error.
func (t Table[T]) Delete(tx *Tx, key string) error {
	full := t.key(key)
	old := tx.records.Get(full)
	if err := tx.records.Delete(full); err != nil {
		return fmt.Errorf("write to %s: %w", string(t), err)
	}
	if old != nil {
		tx.toggle(full, old)
	}
	return nil
}

func (tx *Tx) toggle(key, sealed []byte) {
	tx.digest.toggle(tx.store.keys.newMAC(), key, sealed)
	tx.writes++
}

// Next returns the table's next sequence number, starting at 1.
func (t Table[T]) Next(tx *Tx) (uint64, error) {
	last, _, err := sequences.Get(tx, string(t))
	if err != nil {
		return 0, err
	}
	return last + 1, sequences.Put(tx, string(t), last+1)
}

// Range selects records for a scan. The zero Range is the whole table in key order.
type Range struct {
	// From is the key to start at, or at the next one in the scan's direction.
	From    string
	Reverse bool
	// Limit is the most records to visit, or 0 for all.
	Limit int
}

// Scan visits records in order until visit returns false or an error. Visit may write to the store.
func (t Table[T]) Scan(tx *Tx, r Range, visit func(key string, value T) (more bool, err error)) error {
	prefix, cursor := t.key(""), tx.records.Cursor()
	if r.Reverse && r.From == "" {
		r.From = strings.Repeat("\xff", 64)
	}
	key, sealed := r.seek(cursor, t.key(r.From), true)
	for count := 1; bytes.HasPrefix(key, prefix); count++ {
		value, err := t.open(tx, key, sealed)
		if err != nil {
			return err
		}
		name, writes := string(key[len(t)+1:]), tx.writes
		if more, err := visit(name, value); err != nil || !more || count == r.Limit {
			return err
		}
		switch {
		case tx.writes != writes: // A write moves what the cursor points into.
			key, sealed = r.seek(cursor, t.key(name), false)
		case r.Reverse:
			key, sealed = cursor.Prev()
		default:
			key, sealed = cursor.Next()
		}
	}
	return nil
}

// List returns the records of a range.
func (t Table[T]) List(tx *Tx, r Range) ([]T, error) {
	var values []T
	err := t.Scan(tx, r, func(_ string, value T) (bool, error) {
		values = append(values, value)
		return true, nil
	})
	return values, err
}

// seek moves to the first record at or beyond target in the range's direction.
func (r Range) seek(cursor *bolt.Cursor, target []byte, inclusive bool) (key, sealed []byte) {
	key, sealed = cursor.Seek(target)
	exact := bytes.Equal(key, target)
	switch {
	case exact && inclusive:
		return key, sealed
	case r.Reverse && key == nil:
		return cursor.Last()
	case r.Reverse:
		return cursor.Prev()
	case exact:
		return cursor.Next()
	}
	return key, sealed
}
