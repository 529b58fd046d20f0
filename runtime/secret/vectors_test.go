package secret

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
)

type sealedVector struct {
	Name, Origin, Plaintext string
	Secret                  Stored
	AesKey                  coti.StoredKey
	Key, IV, Payload        hexutil.Bytes
	TermsHash               common.Hash
	Call                    *struct{ Calldata hexutil.Bytes }
}

// check compares what we sealed with the vector, and with the recorded call that carries it.
func (v sealedVector) check(t *testing.T, key, payload []byte) {
	t.Helper()
	if !bytes.Equal(key, v.Key) {
		t.Errorf("%s: derived another key", v.Name)
	}
	got := string(check.Must(open(v.Key, payload)))
	if v.Origin == "web-app" { // It writes mixed-case addresses, and we do not.
		if !strings.EqualFold(got, v.Plaintext) {
			t.Errorf("%s: wrote %s", v.Name, got)
		}
	} else if got != v.Plaintext || !bytes.Equal(payload, v.Payload) {
		t.Errorf("%s: wrote %s", v.Name, got)
	}
	if v.Call != nil && !bytes.Contains(v.Call.Calldata, payload) {
		t.Errorf("%s: the recorded call carries other bytes", v.Name)
	}
}

func publicOf(terms Terms, s Secret, termsHash common.Hash) Public {
	return Public{s.Hash(), termsHash, terms.Maker, terms.Offer.Token, terms.Request.Token, terms.ExpiresAt}
}

func TestAccessSecretVectors(t *testing.T) {
	for _, v := range vectors.Group[[]struct {
		Secret, Uint256 string
		AccessHash      common.Hash
	}](t, vectors.OrderSecrets, "accessSecrets") {
		s := check.Must(Parse(strings.ToUpper(v.Secret)))
		if s.Reveal() != v.Secret || !s.Matches(v.AccessHash) || s.RevealInt().String() != v.Uint256 {
			t.Errorf("%s: hash %s, integer %s", v.Secret, s.Hash(), s.RevealInt())
		}
	}
}

func TestTermsVectors(t *testing.T) {
	for _, v := range vectors.Group[[]sealedVector](t, vectors.OrderSecrets, "terms") {
		s := v.Secret.Secret
		terms := check.Must(OpenTerms(s, v.Payload, publicOf(check.Must(readTerms([]byte(v.Plaintext))), s, v.TermsHash)))
		payload, hash, err := terms.Seal(bytes.NewReader(v.IV), s)
		if err != nil || v.Origin == "reference" && hash != v.TermsHash {
			t.Fatalf("%s: hash %s, %v", v.Name, hash, err)
		}
		v.check(t, check.Must(termsKey(s)), payload)
	}
}

func TestTradeNoteVectors(t *testing.T) {
	for _, v := range vectors.Group[[]sealedVector](t, vectors.OrderSecrets, "tradeRecovery") {
		note := check.Must(OpenTradeNote(v.AesKey.Key, v.Payload))
		v.check(t, noteKey(v.AesKey.Reveal()), check.Must(note.Seal(bytes.NewReader(v.IV), v.AesKey.Key)))
	}
}

func TestRecurringNoteVectors(t *testing.T) {
	for _, v := range vectors.Group[[]sealedVector](t, vectors.OrderSecrets, "recurringRecovery") {
		note := check.Must(readRecurringNote(check.Must(open(noteKey(v.AesKey.Reveal()), v.Payload))))
		v.check(t, noteKey(v.AesKey.Reveal()), check.Must(note.Seal(bytes.NewReader(v.IV), v.AesKey.Key)))
		if _, err := OpenTradeNote(v.AesKey.Key, v.Payload); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s as a trade note: %v", v.Name, err)
		}
	}
}

func TestSealedRejectVectors(t *testing.T) {
	for _, v := range vectors.Group[[]sealedVector](t, vectors.OrderSecrets, "sealedRejects") {
		want := ErrUnreadable
		if len(v.Payload) == 0 {
			want = ErrNoPayload
		}
		if _, err := open(v.Key, v.Payload); !errors.Is(err, want) {
			t.Errorf("%s: %v", v.Name, err)
		}
	}
}

func TestSecretEnvelopeVectors(t *testing.T) {
	for _, v := range vectors.Group[[]struct {
		AesKey     coti.StoredKey
		ReturnData hexutil.Bytes
		Secret     Stored
	}](t, vectors.OrderSecrets, "secretEnvelopes") {
		envelope := check.Must(contract.Unpack[coti.UT](contract.Direct, "getDirectAccessSecretForAccount", v.ReturnData))
		if check.Must(Decrypt(v.AesKey.Key, envelope, v.Secret.Hash())) != v.Secret.Secret {
			t.Error("decrypted another secret")
		}
		other := check.Must(coti.NewKey([]byte("another wallet's")))
		if _, err := Decrypt(other, envelope, v.Secret.Hash()); !errors.Is(err, ErrWrongSecret) {
			t.Errorf("with another key: %v", err)
		}
	}
}
