package coti

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
)

func TestKeyIsShownOnlyOnPurpose(t *testing.T) {
	key := check.Must(NewKey([]byte("KKKKKKKKKKKKKKKK")))
	holder := struct {
		Shown  Key
		hidden Account
		stored *StoredKey
	}{key, Account{Key: key}, &StoredKey{key}}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		text := fmt.Sprintf(verb, holder)
		for _, spelling := range []string{"KKKK", "4b4b4b4b", "75 75", "0x4b, 0x4b"} {
			if strings.Contains(text, spelling) {
				t.Errorf("%s prints the key: %s", verb, text)
			}
		}
	}
	if _, err := json.Marshal(holder); err == nil {
		t.Error("a key was marshalled")
	}
	for _, want := range []Key{key, {}} {
		var back StoredKey
		if err := json.Unmarshal(check.Must(json.Marshal(StoredKey{want})), &back); err != nil || back.Key != want {
			t.Errorf("a stored key did not come back: %v", err)
		}
	}
}

func TestParseKey(t *testing.T) {
	const digits = "a1b2c3d4e5f60718293a4b5c6d7e8f90"
	for _, text := range []string{digits, "0x" + digits, strings.ToUpper("0x" + digits), digits + "\r\n"} {
		if check.Must(ParseKey(text)).Reveal() != digits {
			t.Errorf("misread %q", text)
		}
	}
	for _, text := range []string{"", digits[2:], digits + "00", "g" + digits[1:]} {
		if _, err := ParseKey(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func TestDecryptionRules(t *testing.T) {
	account := vectorAccount(t)
	encrypt := func(value *big.Int) CT {
		return check.Must(account.Encrypt(common.Address{}, [4]byte{}, value)).Ciphertext
	}
	zero, unlimited := encrypt(new(big.Int)), encrypt(math.MaxBig256)
	if zero.IsZero() || zero.CiphertextHigh.Cmp(zero.CiphertextLow) == 0 {
		t.Error("an encrypted 0 needs two ordinary cells, each with its own randomness")
	}
	if check.Must(account.Key.DecryptAllowance(unlimited)).Cmp(math.MaxBig256) != 0 {
		t.Error("misread an unlimited allowance")
	}
	for name, c := range map[string]struct {
		key        Key
		ciphertext CT
		want       error
	}{
		"largest amount": {account.Key, encrypt(maxAmount()), nil},
		"one more":       {account.Key, encrypt(new(big.Int).Add(maxAmount(), common.Big1)), ErrWrongKey},
		"one zero word":  {account.Key, CT{new(big.Int), zero.CiphertextLow}, ErrMalformed},
		"never read":     {account.Key, CT{}, ErrMalformed},
		"no key":         {Key{}, zero, ErrNoKey},
	} {
		if _, err := c.key.DecryptAmount(c.ciphertext); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}

func TestEncryptRefusesWhatWouldRevertOrMisread(t *testing.T) {
	good := vectorAccount(t)
	for _, value := range []*big.Int{nil, big.NewInt(-1), new(big.Int).Lsh(common.Big1, 256)} {
		if _, err := good.Encrypt(common.Address{}, [4]byte{}, value); err == nil {
			t.Errorf("encrypted %v", value)
		}
	}
	for name, spoil := range map[string]func(*Account){
		"no key":        func(a *Account) { a.Key = Key{} },
		"no signer":     func(a *Account) { a.Sign = nil },
		"other wallet":  func(a *Account) { a.Address[0]++ },
		"no randomness": func(a *Account) { a.Random = strings.NewReader("short") },
		"v of 27": func(a *Account) {
			a.Sign = func(digest common.Hash) ([]byte, error) {
				signature := check.Must(good.Sign(digest))
				signature[64] += 27
				return signature, nil
			}
		},
	} {
		account := good
		spoil(&account)
		if _, err := account.Encrypt(common.Address{}, [4]byte{}, common.Big1); err == nil {
			t.Errorf("%s: made an input", name)
		}
	}
}

func TestEmptyInputPacksAsZeros(t *testing.T) {
	data := check.Must(contract.PrivateToken.Pack("burn0", EmptyIT()))
	want := fmt.Sprintf("%064x%064x%064x%064x%064x", 0x20, 0, 0, 0x60, 0)
	if got := fmt.Sprintf("%x", data[4:]); got != want {
		t.Errorf("packed %s", got)
	}
}

func TestMessageLimitsAndGas(t *testing.T) {
	// The figures that running the contract gave, which the formula must cover closely.
	for size, measured := range map[int]uint64{24: 1_060_000, 96: 3_630_000, 360: 13_040_000, 1536: 54_980_000} {
		if gas := MessageGas(check.Must(Chunks(strings.Repeat("a", size)))); gas < measured || gas > measured+measured/50 {
			t.Errorf("%d bytes: %d gas", size, gas)
		}
	}
	wasteful := strings.Repeat("a"+strings.Repeat("😀", 6), 61) // fits in bytes, not in chunks
	for _, text := range []string{"", strings.Repeat("a", 1537), wasteful, "a\xff", "a\x00"} {
		if _, err := Chunks(text); err == nil {
			t.Errorf("accepted %.20q of %d bytes", text, len(text))
		}
	}
}

func FuzzChunks(f *testing.F) {
	f.Add("12345678901234567890123é ok")
	f.Add(strings.Repeat("日本語😀", 20))
	f.Fuzz(func(t *testing.T, text string) {
		chunks, err := Chunks(text)
		if err == nil && strings.Join(chunks, "") != text {
			t.Errorf("chunks %q lose text", chunks)
		}
		for _, chunk := range chunks {
			if chunk == "" || len(chunk) > chunkSize || !utf8.ValidString(chunk) {
				t.Errorf("bad chunk %q", chunk)
			}
		}
	})
}
