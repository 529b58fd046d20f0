package store

import (
	"bytes"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

// verifyFile checks a closed store. It maps the file on its own, so that the pages it
// reads do not stay in the process's memory.
func verifyFile(path string, keys keys) (digest, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return digest{}, ErrDamaged
	}
	if err := checkMetaPages(path); err != nil {
		return digest{}, err
	}
	db, err := openBolt(path, true)
	if err != nil {
		return digest{}, err
	}
	found, err := verify(db, keys)
	if closeErr := db.Close(); err == nil {
		err = closeErr
	}
	return found, err
}

// verify compares every record with the sealed digest, and returns that.
func verify(db *bolt.DB, keys keys) (sealed digest, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
	}()
	err = db.View(func(tx *bolt.Tx) error {
		records, err := checkPages(tx)
		if err != nil {
			return err
		}
		if sealed, err = keys.head(records); err != nil {
			return err
		}
		return checkRecords(records, keys, sealed)
	})
	return sealed, err
}

func checkRecords(records *bolt.Bucket, keys keys, sealed digest) error {
	var found digest
	var previous []byte
	mac, scan := keys.newMAC(), records.Cursor()
	for key, value := scan.First(); key != nil; key, value = scan.Next() {
		if bytes.Compare(previous, key) >= 0 {
			return ErrDamaged
		}
		if string(key) != headKey {
			found.toggle(mac, key, value)
		}
		previous = key
	}
	if found != sealed {
		return ErrDamaged
	}
	return nil
}
