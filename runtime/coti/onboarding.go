package coti

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
)

// OnboardingGas is the gas limit that COTI's SDK signs for onboardAccount.
const OnboardingGas = 12_000_000

const rsaBits = 2048

// OnboardingKey is the RSA key, in PKCS #1 DER, for which the network wraps an
// account's Key. Store it before broadcasting, and guard it like the Key: with
// the public receipt it yields the Key.
type OnboardingKey []byte

// NewOnboardingKey generates a key.
func NewOnboardingKey() (OnboardingKey, error) {
	key, err := rsa.GenerateKey(rand.Reader, rsaBits)
	if err != nil {
		return nil, fmt.Errorf("generating the onboarding key: %w", err)
	}
	return x509.MarshalPKCS1PrivateKey(key), nil
}

// Format prints a placeholder for every verb.
func (OnboardingKey) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[onboarding key]") }

func (o OnboardingKey) parse() (*rsa.PrivateKey, error) {
	key, err := x509.ParsePKCS1PrivateKey(o)
	if err != nil || key.N.BitLen() != rsaBits {
		return nil, errors.New("the onboarding key is not a 2048-bit RSA key")
	}
	return key, nil
}

// Onboard returns the two arguments of onboardAccount. It needs no Key.
func (a Account) Onboard(o OnboardingKey) (publicKey, signedEK []byte, err error) {
	key, err := o.parse()
	if err != nil {
		return nil, nil, err
	}
	publicKey, err = x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	signedEK, err = a.sign(publicKey)
	return publicKey, signedEK, err
}

// Recover joins the two shares of an AccountOnboarded event. The caller checks
// that the onboarding contract emitted the event for this wallet.
func (o OnboardingKey) Recover(userKey1, userKey2 []byte) (Key, error) {
	key, err := o.parse()
	if err != nil {
		return Key{}, err
	}
	joined := make([]byte, keySize)
	for _, wrapped := range [][]byte{userKey1, userKey2} {
		share, err := rsa.DecryptOAEP(sha256.New(), nil, key, wrapped, nil)
		if err != nil || len(share) != keySize {
			return Key{}, errors.New("a key share does not open with the onboarding key")
		}
		subtle.XORBytes(joined, joined, share)
	}
	return NewKey(joined)
}
