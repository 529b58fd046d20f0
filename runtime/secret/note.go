package secret

import (
	"crypto/sha256"
	"errors"
	"io"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
)

const (
	tradeKind     = "private-order"
	directKind    = "direct" // the web app reads it; nobody writes it
	recurringKind = "recurring-order"
)

// TradeNote lets a maker restore a private-escrow order with the wallet's
// privacy key alone. Its terms hold the hidden totals at creation, and no parent.
type TradeNote struct {
	Terms
	Secret Secret // unlisted orders only
}

// RecurringNote describes a hidden recurring order as it was created; edits do
// not update it, and only the web app opens it. The amounts of Base and Quote
// are the initial inventories.
type RecurringNote struct {
	Maker, Taker common.Address
	Base, Quote  Asset
	Buy, Sell    Price
}

// Price is one side of a recurring order, as the pair in the call.
type Price struct {
	BaseAmount, QuoteAmount *big.Int
}

type tradeNoteJSON struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Secret  Stored `json:"accessSecret,omitzero"`
	dealJSON
}

type recurringNoteJSON struct {
	Version        int            `json:"version"`
	Kind           string         `json:"kind"`
	Maker          common.Address `json:"maker"`
	Taker          common.Address `json:"taker"`
	Base           assetJSON      `json:"baseAsset"`
	Quote          assetJSON      `json:"quoteAsset"`
	Buy            priceJSON      `json:"buyTerms"`
	Sell           priceJSON      `json:"sellTerms"`
	BaseInventory  string         `json:"initialBaseInventory"`
	QuoteInventory string         `json:"initialQuoteInventory"`
}

type priceJSON struct {
	BaseAmount  string `json:"baseAmount"`
	QuoteAmount string `json:"quoteAmount"`
}

// Seal returns the encryptedMakerRecoveryNote argument.
func (n TradeNote) Seal(random io.Reader, key coti.Key) ([]byte, error) {
	return sealNote(random, key, tradeNoteJSON{formatVersion, tradeKind, Stored{n.Secret}, n.deal()}, readTradeNote)
}

// Seal returns the recovery note argument of a hidden recurring order.
func (n RecurringNote) Seal(random io.Reader, key coti.Key) ([]byte, error) {
	return sealNote(random, key, recurringNoteJSON{
		Version:        formatVersion,
		Kind:           recurringKind,
		Maker:          n.Maker,
		Taker:          n.Taker,
		Base:           assetJSON{n.Base.Kind.String(), n.Base.Token, "0"},
		Quote:          assetJSON{n.Quote.Kind.String(), n.Quote.Token, "0"},
		Buy:            priceJSON{n.Buy.BaseAmount.String(), n.Buy.QuoteAmount.String()},
		Sell:           priceJSON{n.Sell.BaseAmount.String(), n.Sell.QuoteAmount.String()},
		BaseInventory:  n.Base.Amount.String(),
		QuoteInventory: n.Quote.Amount.String(),
	}, readRecurringNote)
}

func noteKey(keyText string) []byte {
	sum := sha256.Sum256([]byte("ChainWhisperTradeRecoveryV1:" + keyText))
	return sum[:]
}

func sealNote[W, T any](random io.Reader, key coti.Key, wire W, read func([]byte) (T, error)) ([]byte, error) {
	plaintext, err := encode(wire, read)
	if err != nil {
		return nil, err
	}
	if key.IsZero() {
		return nil, coti.ErrNoKey
	}
	return seal(random, noteKey(key.Reveal()), plaintext)
}

// OpenTradeNote opens the note of a private-escrow order. It tries each spelling of
// the key, because the web app hashes the text as its wallet library supplies it.
func OpenTradeNote(key coti.Key, note []byte) (TradeNote, error) {
	if key.IsZero() {
		return TradeNote{}, coti.ErrNoKey
	}
	lower := key.Reveal()
	upper := strings.ToUpper(lower)
	for _, spelling := range []string{lower, "0x" + lower, upper, "0x" + upper} {
		plaintext, err := open(noteKey(spelling), note)
		if errors.Is(err, ErrUnreadable) {
			continue
		}
		if err != nil {
			return TradeNote{}, err
		}
		return readTradeNote(plaintext)
	}
	return TradeNote{}, ErrUnreadable
}

func readTradeNote(plaintext []byte) (TradeNote, error) {
	o := readObject(plaintext)
	kind := member[string](o, "kind")
	o.require(kind == tradeKind || kind == directKind, "kind")
	note := TradeNote{Terms: o.deal()}
	if o.has("accessSecret") {
		note.Secret = member[Stored](o, "accessSecret").Secret
	}
	return note, *o.err
}

func readRecurringNote(plaintext []byte) (RecurringNote, error) {
	o := readObject(plaintext)
	o.require(member[string](o, "kind") == recurringKind, "kind")
	note := RecurringNote{
		Maker: o.address("maker"),
		Taker: o.address("taker"),
		Base:  o.asset("baseAsset"),
		Quote: o.asset("quoteAsset"),
		Buy:   o.price("buyTerms"),
		Sell:  o.price("sellTerms"),
	}
	note.Base.Amount = o.amount("initialBaseInventory")
	note.Quote.Amount = o.amount("initialQuoteInventory")
	return note, *o.err
}

func (o object) price(name string) Price {
	pair := o.child(name)
	return Price{pair.amount("baseAmount"), pair.amount("quoteAmount")}
}
