package store

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"hash"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

const (
	formatVersion = 1
	recordsBucket = "records"
	// headKey sorts before every table. Its value is the format version and then the sealed digest.
	headKey = "\x00head"
)

// digest is the exclusive or of every record's MAC, so a write updates it without a scan.
type digest [sha256.Size]byte

type keys struct {
	cipher cipher.AEAD
	mac    []byte
}

func deriveKeys(key [32]byte) (keys, error) {
	derived, err := hkdf.Key(sha256.New, key[:], nil, "chainwhisper/store/1", 64)
	if err != nil {
		return keys{}, err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return keys{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return keys{cipher: aead, mac: derived[32:]}, err
}

func (k keys) newMAC() hash.Hash { return hmac.New(sha256.New, k.mac) }

// toggle adds a record to the digest, or takes it out again.
func (d *digest) toggle(mac hash.Hash, key, value []byte) {
	mac.Reset()
	mac.Write(binary.BigEndian.AppendUint32(nil, uint32(len(key))))
	mac.Write(key)
	mac.Write(value)
	subtle.XORBytes(d[:], d[:], mac.Sum(nil))
}

func (k keys) putHead(records *bolt.Bucket, d digest) error {
	return records.Put([]byte(headKey), k.cipher.Seal([]byte{formatVersion}, nil, d[:], []byte(headKey)))
}

func (k keys) head(records *bolt.Bucket) (digest, error) {
	head := records.Get([]byte(headKey))
	if len(head) == 0 || head[0] < formatVersion {
		return digest{}, ErrDamaged
	}
	if head[0] > formatVersion {
		return digest{}, errNewer
	}
	plain, err := k.cipher.Open(nil, nil, head[1:], []byte(headKey))
	if err != nil || len(plain) != len(digest{}) {
		return digest{}, ErrDamaged
	}
	return digest(plain), nil
}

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
	return found, cmp.Or(err, db.Close())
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
