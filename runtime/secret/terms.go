package secret

import (
	"cmp"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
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
