package coti

import (
	"bytes"
	"errors"
	"io"
	"math/big"
	"reflect"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/runtime/contract"
)

// vectorAccount returns the vectors' wallet, drawing the given random blocks.
func vectorAccount(t testing.TB, random ...hexutil.Bytes) Account {
	keys := vectors.Group[struct {
		PrivateKey hexutil.Bytes
		Address    common.Address
		AesKey     StoredKey
	}](t, vectors.Coti, "keys")
	account := Account{Address: keys.Address, Key: keys.AesKey.Key, Sign: SignWith(check.Must(crypto.ToECDSA(keys.PrivateKey)))}
	var blocks []io.Reader
	for _, block := range random {
		blocks = append(blocks, bytes.NewReader(block))
	}
	if len(blocks) > 0 {
		account.Random = io.MultiReader(blocks...)
	}
	return account
}

func sameNumber(t *testing.T, what string, got *big.Int, want vectors.Number) {
	t.Helper()
	if got.Cmp(want.Int) != 0 {
		t.Errorf("%s = %#x, want %#x", what, got, want.Int)
	}
}

func sameBytes(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("%s = %x, want %x", what, got, want)
	}
}

func TestCellVectors(t *testing.T) {
	key := vectorAccount(t).Key
	for _, v := range vectors.Group[[]struct {
		Value, Cell vectors.Number
		R, Pad      hexutil.Bytes
	}](t, vectors.Coti, "cell") {
		block := v.Value.FillBytes(make([]byte, 16))
		sameBytes(t, "pad", check.Must(key.mask(make([]byte, 16), v.R)), v.Pad)
		sameNumber(t, "cell", check.Must(key.sealCell(bytes.NewReader(v.R), block)), v.Cell)
		sameBytes(t, "block", check.Must(key.openCell(v.Cell.Int)), block)
	}
}

type inputVector struct {
	Value, Ciphertext, CiphertextHigh, CiphertextLow vectors.Number
	Contract                                         common.Address
	Selector, Signature                              hexutil.Bytes
	R                                                []hexutil.Bytes
}

func TestInput64Vectors(t *testing.T) {
	for _, v := range vectors.Group[[]inputVector](t, vectors.Coti, "itUint64") {
		account := vectorAccount(t, v.R...)
		input := check.Must(account.Encrypt64(v.Contract, [4]byte(v.Selector), v.Value.Uint64()))
		sameNumber(t, "ciphertext", input.Ciphertext, v.Ciphertext)
		sameBytes(t, "signature", input.Signature, v.Signature)
		sameNumber(t, "value", check.Must(account.Key.Decrypt64(v.Ciphertext.Int)), v.Value)
	}
}

func TestInput256Vectors(t *testing.T) {
	var inputs []IT
	for _, v := range vectors.Group[[]inputVector](t, vectors.Coti, "itUint256") {
		account := vectorAccount(t, v.R...)
		input := check.Must(account.Encrypt(v.Contract, [4]byte(v.Selector), v.Value.Int))
		sameNumber(t, "high cell", input.Ciphertext.CiphertextHigh, v.CiphertextHigh)
		sameNumber(t, "low cell", input.Ciphertext.CiphertextLow, v.CiphertextLow)
		sameBytes(t, "signature", input.Signature, v.Signature)
		sameNumber(t, "value", check.Must(account.Key.Decrypt(input.Ciphertext)), v.Value)
		inputs = append(inputs, input)
	}
	call := vectors.Group[struct {
		Spender        common.Address
		ItUint256Index int
		Calldata       hexutil.Bytes
	}](t, vectors.Coti, "approveCall")
	sameBytes(t, "approval", check.Must(contract.PrivateToken.Pack("approve0", call.Spender, inputs[call.ItUint256Index])), call.Calldata)
}

// The SDK decrypts an unwritten slot to noise; the token contract means zero.
func TestUnwrittenSlotIsZero(t *testing.T) {
	v := vectors.Group[struct{ Correct vectors.Number }](t, vectors.Coti, "zeroCiphertext")
	key := vectorAccount(t).Key
	balance := check.Must(contract.Unpack[CT](contract.PrivateToken, "balanceOf", make([]byte, 64)))
	allowance := check.Must(contract.Unpack[Allowance](contract.PrivateToken, "allowance", make([]byte, 192)))
	sameNumber(t, "balance", check.Must(key.DecryptAmount(balance)), v.Correct)
	sameNumber(t, "allowance", check.Must(key.DecryptAllowance(allowance.OwnerCiphertext)), v.Correct)
	sameNumber(t, "64-bit balance", check.Must(key.Decrypt64(new(big.Int))), v.Correct)
}

func TestWrongKeyIsNeverANumber(t *testing.T) {
	v := vectors.Group[struct {
		AesKey                                StoredKey
		CiphertextHigh, CiphertextLow, Result vectors.Number
	}](t, vectors.Coti, "wrongKey")
	ciphertext := CT{v.CiphertextHigh.Int, v.CiphertextLow.Int}
	sameNumber(t, "noise", check.Must(v.AesKey.Decrypt(ciphertext)), v.Result)
	_, amount := v.AesKey.DecryptAmount(ciphertext)
	_, allowance := v.AesKey.DecryptAllowance(ciphertext)
	_, small := v.AesKey.Decrypt64(v.CiphertextLow.Int)
	_, message := v.AesKey.DecryptMessage([]CTString{{[]*big.Int{v.CiphertextLow.Int}}})
	for i, err := range []error{amount, allowance, small, message} {
		if !errors.Is(err, ErrWrongKey) {
			t.Errorf("decryption %d: %v", i, err)
		}
	}
}

type stringVector struct {
	Text, Decrypted string
	R, Signatures   []hexutil.Bytes
	Cells           []vectors.Number
}

func TestStringVectors(t *testing.T) {
	group := vectors.Group[struct {
		Contract common.Address
		Selector hexutil.Bytes
		Cases    []stringVector
	}](t, vectors.Coti, "itString")
	for _, v := range group.Cases {
		account := vectorAccount(t, v.R...)
		input := check.Must(account.EncryptString(group.Contract, [4]byte(group.Selector), v.Text))
		if len(input.Ciphertext.Value) != len(v.Cells) || len(input.Signature) != len(v.Cells) {
			t.Fatalf("%q has %d cells", v.Text, len(input.Ciphertext.Value))
		}
		for i, cell := range v.Cells {
			sameNumber(t, "cell", input.Ciphertext.Value[i], cell)
			sameBytes(t, "signature", input.Signature[i], v.Signatures[i])
		}
		if got := check.Must(account.Key.DecryptString(input.Ciphertext)); got != v.Decrypted {
			t.Errorf("decrypted %q, want %q", got, v.Decrypted)
		}
	}
}

func TestMessageVectors(t *testing.T) {
	group := vectors.Group[struct {
		Contract, To common.Address
		Cases        []struct {
			Text     string
			Chunks   []stringVector
			Calldata hexutil.Bytes
		}
		ReadBack struct {
			Text                         string
			GetMessage, GetMessageChunk1 hexutil.Bytes
		}
	}](t, vectors.Coti, "messages")
	for _, v := range group.Cases {
		var random []hexutil.Bytes
		var chunks []string
		for _, chunk := range v.Chunks {
			random, chunks = append(random, chunk.R...), append(chunks, chunk.Text)
		}
		if got := check.Must(Chunks(v.Text)); !reflect.DeepEqual(got, chunks) {
			t.Errorf("chunks = %q, want %q", got, chunks)
		}
		method, argument := check.Must(vectorAccount(t, random...).EncryptMessage(group.Contract, v.Text)).Call()
		sameBytes(t, "calldata", check.Must(contract.Messaging.Pack(method, group.To, argument)), v.Calldata)
	}

	first := check.Must(contract.Unpack[struct {
		ID               *big.Int
		From, To         common.Address
		Timestamp, Epoch uint64
		ChunkCount       uint32
		Ciphertext       CTString
	}](contract.Messaging, "getMessage", group.ReadBack.GetMessage))
	second := check.Must(contract.Unpack[CTString](contract.Messaging, "getMessageChunk", group.ReadBack.GetMessageChunk1))
	if got := check.Must(vectorAccount(t).Key.DecryptMessage([]CTString{first.Ciphertext, second})); got != group.ReadBack.Text {
		t.Errorf("read back %q", got)
	}
}

func TestOnboardingVector(t *testing.T) {
	v := vectors.Group[struct {
		RsaPrivateKeyPkcs1Der, Calldata hexutil.Bytes
		Log                             contract.Log
		AesKey                          StoredKey
	}](t, vectors.Coti, "onboarding")
	rsaKey := OnboardingKey(v.RsaPrivateKeyPkcs1Der)
	publicKey, signed, err := vectorAccount(t).Onboard(rsaKey)
	if err != nil {
		t.Fatal(err)
	}
	sameBytes(t, "calldata", check.Must(contract.Onboarding.Pack("onboardAccount", publicKey, signed)), v.Calldata)

	event := check.Must(contract.Event[struct {
		From               common.Address
		UserKey1, UserKey2 []byte
	}](contract.Onboarding, "AccountOnboarded", v.Log))
	if check.Must(rsaKey.Recover(event.UserKey1, event.UserKey2)) != v.AesKey.Key {
		t.Error("recovered another key")
	}
	if _, err := check.Must(NewOnboardingKey()).Recover(event.UserKey1, event.UserKey2); err == nil {
		t.Error("the shares opened with another RSA key")
	}
}
