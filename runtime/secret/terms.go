package secret

import (
	"cmp"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/coti"
)

// ErrMismatch means that a payload contradicts the order on chain.
var ErrMismatch = errors.New("the payload does not match the order")

// Terms are what a maker says about a direct or unlisted order. The escrow
// cannot open them, so the amounts remain the maker's claim.
type Terms struct {
	Maker     common.Address
	Taker     common.Address // zero when unlisted
	Offer     Asset          // the whole deposit
	Request   Asset          // the whole payment asked
	ExpiresAt uint64         // Unix seconds, 0 for never

	// A counter names its original parent; both are zero on other orders.
	ParentEscrow common.Address
	ParentID     uint64
}

// Public is what the chain shows of an order. Tokens are zero for COTI.
type Public struct {
	AccessHash   common.Hash
	TermsHash    common.Hash
	Maker        common.Address
	OfferToken   common.Address
	RequestToken common.Address
	ExpiresAt    uint64
}

// dealJSON is the part that terms and trade notes share.
type dealJSON struct {
	Maker     common.Address `json:"maker"`
	Taker     common.Address `json:"taker"`
	Offer     assetJSON      `json:"offer"`
	Request   assetJSON      `json:"request"`
	ExpiresAt uint64         `json:"expiresAt"`
}

type termsJSON struct {
	Version int `json:"version"`
	dealJSON
	ParentEscrow common.Address `json:"parentEscrowContract,omitzero"`
	ParentID     uint64         `json:"parentTradeId,omitzero"`
}

// Seal returns the termsPayload and termsHash arguments. Each call gives other
// bytes, so the two must come from the same call.
func (t Terms) Seal(random io.Reader, s Secret) (payload []byte, termsHash common.Hash, err error) {
	key, err := termsKey(s)
	if err != nil {
		return nil, common.Hash{}, err
	}
	plaintext, err := encode(termsJSON{formatVersion, t.deal(), t.ParentEscrow, t.ParentID}, readTerms)
	if err != nil {
		return nil, common.Hash{}, err
	}
	payload, err = seal(random, key, plaintext)
	if err != nil {
		return nil, common.Hash{}, err
	}
	return payload, crypto.Keccak256Hash(payload), nil
}

// OpenTerms opens a payload, and checks it and the secret against the order.
func OpenTerms(s Secret, payload []byte, order Public) (Terms, error) {
	key, err := termsKey(s)
	switch {
	case err != nil:
		return Terms{}, err
	case !s.Matches(order.AccessHash):
		return Terms{}, ErrWrongSecret
	case len(payload) > 0 && crypto.Keccak256Hash(payload) != order.TermsHash:
		return Terms{}, fmt.Errorf("%w: its hash differs", ErrMismatch)
	}
	plaintext, err := open(key, payload)
	if err != nil {
		return Terms{}, err
	}
	terms, err := readTerms(plaintext)
	if err := cmp.Or(err, terms.check(order)); err != nil {
		return Terms{}, err
	}
	return terms, nil
}

func (t Terms) check(order Public) error {
	var differs string
	switch {
	case t.Maker != order.Maker:
		differs = "maker"
	case t.Offer.Token != order.OfferToken:
		differs = "offered asset"
	case t.Request.Token != order.RequestToken:
		differs = "requested asset"
	case t.ExpiresAt != order.ExpiresAt:
		differs = "expiry"
	default:
		return nil
	}
	return fmt.Errorf("%w: the %s differs", ErrMismatch, differs)
}

func termsKey(s Secret) ([]byte, error) {
	if s.IsZero() {
		return nil, ErrNoSecret
	}
	return hkdf.Key(sha256.New, s.RevealBytes(), []byte("ChainWhisperDirectTermsV1"), "direct-trade-terms", 32)
}

func (t Terms) deal() dealJSON {
	return dealJSON{t.Maker, t.Taker, t.Offer.wire(), t.Request.wire(), t.ExpiresAt}
}

func (o object) deal() Terms {
	return Terms{
		Maker:     o.address("maker"),
		Taker:     o.address("taker"),
		Offer:     o.asset("offer"),
		Request:   o.asset("request"),
		ExpiresAt: o.number("expiresAt"),
	}
}

func readTerms(plaintext []byte) (Terms, error) {
	o := readObject(plaintext)
	terms := o.deal()
	if o.has("parentEscrowContract") || o.has("parentTradeId") {
		terms.ParentEscrow = o.address("parentEscrowContract")
		terms.ParentID = o.number("parentTradeId")
		o.require((terms.ParentID == 0) == (terms.ParentEscrow == common.Address{}), "parentTradeId")
	}
	return terms, *o.err
}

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
