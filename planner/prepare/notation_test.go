package prepare_test

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/secret"
)

// render decodes a part's calldata into the vectors' notation.
func (c *trial) render(part action.Part) []vectorStep {
	var steps []vectorStep
	for _, step := range part.Steps {
		abi := contract.ERC20.ABI()
		if key, pinned := manifest.KeyAt(step.To); pinned {
			abi = contract.Of(key).ABI()
		}
		method := check.Must(abi.MethodById(step.Data))
		values := check.Must(method.Inputs.Unpack(step.Data[4:]))
		r := renderer{c, part, step, nil}
		r.payload, _ = values[len(values)-1].([]byte)
		rendered := vectorStep{To: step.To, Value: step.Value.String(), GasCap: fmt.Sprint(step.Gas), Signature: method.Sig}
		for _, value := range values {
			rendered.Args = append(rendered.Args, r.render(reflect.ValueOf(value)))
		}
		if !strings.Contains(fmt.Sprint(rendered.Args), "$") {
			rendered.Calldata = step.Data
		}
		steps = append(steps, rendered)
	}
	return steps
}

type renderer struct {
	*trial
	part    action.Part
	step    action.Step
	payload []byte
}

func (r renderer) render(value reflect.Value) any {
	switch v := value.Interface().(type) {
	case bool:
		return v
	case common.Address:
		return manifest.Hex(v)
	case []byte:
		return r.sealed(v)
	case [32]byte:
		if r.part.Secret.Matches(v) {
			return "$keccak256(newSecret)"
		} else if v == crypto.Keccak256Hash(r.payload) {
			return "$termsHash"
		}
		return hexutil.Encode(v[:])
	}
	if value.Kind() != reflect.Struct {
		return fmt.Sprint(value.Interface())
	}
	if signature := value.FieldByName("Signature"); signature.IsValid() && signature.Len() > 0 {
		cells := value.Field(0)
		return r.input(coti.CT{CiphertextHigh: cells.Field(0).Interface().(*big.Int), CiphertextLow: cells.Field(1).Interface().(*big.Int)}, signature.Bytes())
	}
	var fields []any
	for i := range value.NumField() {
		fields = append(fields, r.render(value.Field(i)))
	}
	return fields
}

// input checks that an encrypted input is signed for this sender, contract and selector, and decrypts it.
func (r renderer) input(cells coti.CT, signature []byte) string {
	digest := crypto.Keccak256(r.account.Address[:], r.step.To[:], r.step.Data[:4], words(cells))
	if signer, err := crypto.SigToPub(digest, signature); err != nil || crypto.PubkeyToAddress(*signer) != crypto.PubkeyToAddress(walletKey.PublicKey) {
		return "an input that is signed for something else"
	}
	switch plain := check.Must(privacyKey.Decrypt(cells)); {
	case plain.Cmp(orderSecret.RevealInt()) == 0:
		return "$encrypt(orderSecret)"
	case !r.part.Secret.IsZero() && plain.Cmp(r.part.Secret.RevealInt()) == 0:
		return "$encrypt(newSecret)"
	default:
		return "$encrypt(" + plain.String() + ")"
	}
}

// sealed names a payload or a note, provided that it opens to the amounts that the effects show.
func (r renderer) sealed(data []byte) string {
	e := r.part.Effects
	if len(data) == 0 {
		return "0x"
	}
	sold, bought := e.Trades[0].Sell, e.Trades[0].Buy
	agrees := func(terms secret.Terms) bool {
		return terms.Offer.Amount.Cmp(sold.Amount) == 0 && terms.Request.Amount.Cmp(bought.Amount) == 0 && terms.Taker == e.Counterparty
	}
	if base, quote, ok := recurringNote(data); ok &&
		base == e.Trades[0].Exposure.Amount.String() && quote == e.Trades[1].Exposure.Amount.String() {
		return "$recoveryNote"
	}
	if note, err := secret.OpenTradeNote(privacyKey, data); err == nil && agrees(note.Terms) && note.Secret == r.part.Secret.Secret {
		return "$recoveryNote"
	}
	terms, err := secret.OpenTerms(r.part.Secret.Secret, data, secret.Public{
		AccessHash: r.part.Secret.Hash(), TermsHash: crypto.Keccak256Hash(data), Maker: r.account.Address,
		OfferToken: sold.Asset.Address, RequestToken: bought.Asset.Address, ExpiresAt: e.ExpiresAt,
	})
	target, _ := r.target()
	parent := target.Parent.ID
	if e.Kind == action.Counter {
		parent = cmp.Or(parent, target.ID)
	}
	if err == nil && agrees(terms) && terms.ParentID == number(parent).Uint64() {
		return "$termsPayload"
	}
	return "bytes that do not open to the order's terms"
}

// recurringNote opens a hidden recurring order's note as the web app does, and returns its inventories.
func recurringNote(data []byte) (base, quote string, ok bool) {
	key := sha256.Sum256([]byte("ChainWhisperTradeRecoveryV1:" + privacyKey.Reveal()))
	gcm := check.Must(cipher.NewGCMWithRandomNonce(check.Must(aes.NewCipher(key[:]))))
	plaintext, err := gcm.Open(nil, nil, data[1:], nil)
	var note struct{ Kind, InitialBaseInventory, InitialQuoteInventory string }
	ok = data[0] == 1 && err == nil && json.Unmarshal(plaintext, &note) == nil && note.Kind == "recurring-order"
	return note.InitialBaseInventory, note.InitialQuoteInventory, ok
}
