package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"hash"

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
