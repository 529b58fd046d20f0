package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
)

const (
	containerVersion = 0x01
	ivSize           = 12
	headerSize       = 1 + ivSize
	// maxContainerSize leaves room for unknown keys; real payloads are under 1 KiB.
	maxContainerSize = 16 << 10
)

var (
	// ErrNoPayload means that the order has no payload or note.
	ErrNoPayload = errors.New("the order has no sealed payload")
	// ErrUnreadable means that a payload is damaged or sealed under another key.
	ErrUnreadable = errors.New("the sealed payload does not open with this key")
)

// seal returns a version byte, a fresh IV, and the AES-256-GCM ciphertext.
func seal(random io.Reader, key, plaintext []byte) ([]byte, error) {
	gcm, err := newGCM(key)
	if err != nil {
		return nil, err
	}
	iv := make([]byte, ivSize)
	if _, err := io.ReadFull(random, iv); err != nil {
		return nil, fmt.Errorf("reading randomness: %w", err)
	}
	return gcm.Seal(append([]byte{containerVersion}, iv...), iv, plaintext, nil), nil
}

func open(key, container []byte) ([]byte, error) {
	if len(container) == 0 {
		return nil, ErrNoPayload
	}
	if len(container) < headerSize || len(container) > maxContainerSize || container[0] != containerVersion {
		return nil, ErrUnreadable
	}
	gcm, err := newGCM(key)
	if err != nil {
		return nil, err
	}
	plaintext, err := gcm.Open(nil, container[1:headerSize], container[headerSize:], nil)
	if err != nil {
		return nil, ErrUnreadable
	}
	return plaintext, nil
}

func newGCM(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}
