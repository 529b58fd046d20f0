// Package store is a wallet's transactional, encrypted state: one bbolt file.
//
// Each value is encrypted and bound to its table and key. Table names and keys are not
// encrypted, so they must hold no secret or amount. A sealed head holds a digest of all records,
// so a record that is changed, removed, added or swapped for an older one is noticed. A damaged
// store refuses every call; it is never reset. Only putting back a whole earlier file goes
// unnoticed here, which is why the signer also compares its nonces with the chain's.
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
)

// ErrDamaged is returned by every call once the file is found damaged, altered or missing.
var ErrDamaged = fault.New(fault.StoreTampered, "the wallet's store is damaged, altered or missing, so signing has stopped").
	Then("The owner must restore a backup in the ChainWhisper app. Funds are not affected.")

// errNewer is returned for a store that a later release wrote.
var errNewer = fault.New(fault.ConfigurationRequired, "the wallet's store was written by a newer release").
	Then("The owner must update the ChainWhisper app.")

// errInUse is returned while another process has the store open.
var errInUse = fault.New(fault.AlreadyRunning, "another program has the wallet's store open")

// markerSuffix names a file whose presence says that a store was made, so that a deleted one is missed.
const markerSuffix = ".created"

// Store is safe for concurrent use.
type Store struct {
	path    string
	db      *bolt.DB
	keys    keys
	damaged atomic.Bool
	// seen is the file as our last write left it.
	seen atomic.Pointer[fs.FileInfo]

	writing sync.Mutex // serialises Update and guards digest
	digest  digest
}

// Open checks and opens the store at path, or creates it if there has never been one.
// The key is the wallet's store key.
func Open(path string, key [32]byte) (*Store, error) {
	keys, err := deriveKeys(key)
	if err != nil {
		return nil, err
	}
	if err := config.MakeDirectory(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if !exists(path) && !exists(path+markerSuffix) {
		if err := create(path, keys); err != nil {
			return nil, fmt.Errorf("create the store: %w", err)
		}
	}
	s := &Store{path: path, keys: keys}
	if s.digest, err = verifyFile(path, keys); err != nil {
		return nil, err
	}
	if !exists(path + markerSuffix) {
		if err := config.WriteFile(path+markerSuffix, nil); err != nil {
			return nil, err
		}
	}
	if s.db, err = openBolt(path, false); err != nil {
		return nil, err
	}
	if err := s.remember(); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errInUse
	}
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	return db, nil
}

// create builds the file elsewhere first, so that a crash leaves no half-made store.
func create(path string, keys keys) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := openBolt(draft, false)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		records, err := tx.CreateBucket([]byte(recordsBucket))
		if err != nil {
			return err
		}
		return keys.putHead(records, digest{})
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// SetAside renames a closed store, so that Open starts an empty one or finds a restored one.
// It is for the owner's explicit choice alone, and returns the new name.
func SetAside(path string) (string, error) {
	aside := path + ".damaged-" + time.Now().UTC().Format("20060102-150405.000")
	if err := os.Rename(path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("set the store aside: %w", err)
	}
	return aside, os.RemoveAll(path + markerSuffix)
}

// Close waits for open transactions and releases the file.
func (s *Store) Close() error { return s.db.Close() }

// Err returns ErrDamaged once damage has been found, and else nil.
func (s *Store) Err() error {
	if s.damaged.Load() {
		return ErrDamaged
	}
	return nil
}

func (s *Store) fail() error {
	s.damaged.Store(true)
	return ErrDamaged
}

// View runs read in a consistent snapshot. It must not start another transaction.
func (s *Store) View(read func(*Tx) error) (err error) {
	if _, err := s.inspect(); err != nil {
		return err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer s.survive(&err)
	return s.db.View(func(tx *bolt.Tx) error {
		return read(&Tx{store: s, records: tx.Bucket([]byte(recordsBucket))})
	})
}

// Update runs change, and makes all that it wrote durable or, on an error, none of it.
// It must not start another transaction.
func (s *Store) Update(change func(*Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.recheck(); err != nil {
		return err
	}
	bolted, err := s.db.Begin(true)
	if err != nil {
		return fmt.Errorf("write to the store: %w", err)
	}
	defer func() { _ = bolted.Rollback() }() // After a commit there is nothing to roll back.
	tx := &Tx{store: s, records: bolted.Bucket([]byte(recordsBucket)), digest: s.digest}
	if err := change(tx); err != nil {
		return err
	}
	if err := s.Err(); err != nil || tx.writes == 0 {
		return err
	}
	if err := s.keys.putHead(tx.records, tx.digest); err != nil {
		return err
	}
	if err := bolted.Commit(); err != nil {
		return fault.New(fault.WriteUnavailable, "the wallet's store cannot be written; the disk may be full").Because(err)
	}
	s.digest = tx.digest
	return s.remember()
}

// Backup writes a consistent copy, which Open reads with the same key.
func (s *Store) Backup(to io.Writer) error {
	s.writing.Lock()
	err := s.recheck()
	s.writing.Unlock()
	if err != nil {
		return err
	}
	return s.View(func(tx *Tx) error {
		_, err := tx.records.Tx().WriteTo(to)
		return err
	})
}

func (s *Store) remember() error {
	info, err := os.Stat(s.path)
	if err != nil {
		return s.fail()
	}
	os.SameFile(info, info) // Windows reads a file's identity only when first asked.
	s.seen.Store(&info)
	return nil
}

// inspect refuses a file that was removed, replaced or cut short, and reports any other write to it.
func (s *Store) inspect() (written bool, err error) {
	if err := s.Err(); err != nil {
		return false, err
	}
	seen := *s.seen.Load()
	info, err := os.Stat(s.path)
	if err != nil || !os.SameFile(info, seen) || info.Size() < seen.Size() {
		return false, s.fail()
	}
	return !info.ModTime().Equal(seen.ModTime()), nil
}

// recheck verifies the open file again if someone else has written to it.
func (s *Store) recheck() error {
	written, err := s.inspect()
	if err != nil || !written {
		return err
	}
	if checkMetaPages(s.path) != nil {
		return s.fail()
	}
	if found, err := verify(s.db, s.keys); err != nil || found != s.digest {
		return s.fail()
	}
	return s.remember()
}

// survive turns a panic on a file that changed under us into ErrDamaged. Any other panic goes on.
func (s *Store) survive(err *error) {
	recovered := recover()
	if recovered == nil {
		return
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if *err = s.recheck(); *err == nil {
		panic(recovered)
	}
}
