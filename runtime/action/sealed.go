package action

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// Sealed is what the chain holds of the terms of an order on the direct or the private
// escrow, as one wallet reads it. Queue ReadSealed, call FindDeposit, then Open.
type Sealed struct {
	Payload hexutil.Bytes `json:"payload,omitempty"`
	// Envelope is the wallet's copy of a direct order's secret, if it is the maker or the recipient.
	Envelope *coti.UT `json:"envelope,omitempty"`
	// Note is a private-escrow order's recovery note, which only its maker can open.
	Note hexutil.Bytes `json:"note,omitempty"`
	// LastActivity is the block of a direct order's latest change.
	LastActivity uint64 `json:"lastActivity,omitempty"`
	// Deposit is nil unless FindDeposit found the creating transaction's amounts.
	Deposit *order.Opening `json:"deposit,omitempty"`
}

// OpenedTerms is an order's amounts. A leg that the chain does not show is Confidential and Unverified.
type OpenedTerms struct {
	Offer, Request Leg
	// Secret is the order's access secret, if the wallet has it.
	Secret secret.Secret
}

// hasSealedTerms reports whether a filler must open a payload to know the order's price.
func hasSealedTerms(o *order.Order) bool {
	return o.ID.Escrow == manifest.DirectEscrow || o.ID.Escrow == manifest.PrivateEscrow && o.Access() == order.Unlisted
}

// ReadSealed queues the reads of an order's sealed parts. They are empty on the other two escrows.
func ReadSealed(b *node.Batch, wallet common.Address, id order.ID) node.Result[*Sealed] {
	escrow, number := contract.Of(id.Escrow), id.Number()
	switch id.Escrow {
	case manifest.PrivateEscrow:
		payload := node.ViewAs[[]byte](b, wallet, escrow, "getPrivateLinkTermsPayload", number)
		note := node.ViewAs[[]byte](b, wallet, escrow, "getMakerRecoveryNote", number)
		return node.Derive(b, func() (*Sealed, error) {
			var s Sealed
			var payloadErr, noteErr error
			s.Payload, payloadErr = unlessReverted(payload)
			s.Note, noteErr = unlessReverted(note)
			return &s, errors.Join(payloadErr, noteErr)
		})
	case manifest.DirectEscrow:
		payload := node.ViewAs[[]byte](b, wallet, escrow, "getDirectTermPayload", number)
		envelope := node.ViewAs[coti.UT](b, wallet, escrow, "getDirectAccessSecretForAccount", number)
		activity := node.View[*big.Int](b, escrow, "lastActivityBlock", number)
		return node.Derive(b, func() (*Sealed, error) {
			sealed, payloadErr := unlessReverted(payload)
			own, envelopeErr := unlessReverted(envelope)
			block, activityErr := unlessReverted(activity)
			s := &Sealed{Payload: sealed}
			if own.UserCiphertext.CiphertextHigh != nil && !own.UserCiphertext.IsZero() {
				s.Envelope = &own
			}
			if block != nil {
				s.LastActivity = block.Uint64()
			}
			return s, errors.Join(payloadErr, envelopeErr, activityErr)
		})
	}
	return node.Derive(b, func() (*Sealed, error) { return &Sealed{}, nil })
}

// FindDeposit looks up the transaction that opened a direct order with a public leg. It
// leaves Deposit nil if there is none to read, as when a contract made the order.
func (s *Sealed) FindDeposit(ctx context.Context, client *node.Client, head node.Head, o *order.Order) error {
	if o.Direct == nil || o.Offer.IsPrivate() && o.Request.IsPrivate() {
		return nil
	}
	// An open order's latest change is nearly always its creation.
	last := min(s.LastActivity, head.Number)
	openings, err := order.OpeningsBetween(ctx, client, last, last, o)
	if err == nil && len(openings) == 0 {
		openings, err = order.ReadOpenings(ctx, client, head, o)
	}
	if opening := openings[o.ID]; opening.Offer != nil {
		s.Deposit = &opening
	}
	return err
}

// Shown returns the terms as far as the chain shows them to anyone; other amounts are nil.
func (s *Sealed) Shown(o *order.Order) OpenedTerms {
	deposit := cmp.Or(s.Deposit, &order.Opening{})
	leg := func(asset *manifest.Asset, plain *big.Int) Leg {
		if plain == nil || asset.IsPrivate() {
			return Leg{Asset: asset, Confidential: true, Unverified: true}
		}
		return Leg{Asset: asset, Amount: plain}
	}
	return OpenedTerms{Offer: leg(o.Offer, deposit.Offer), Request: leg(o.Request, deposit.Request)}
}

// Open returns the order's amounts as they were at its creation. access is a secret that the
// wallet has for the order, or the zero Secret. Terms that cannot be read are
// PRIVATE_INPUT_UNAVAILABLE, and come with the secret if there is one; terms that the chain
// contradicts are invalid_input.
func (s *Sealed) Open(o *order.Order, key coti.Key, access secret.Secret) (OpenedTerms, error) {
	claimed, access, err := s.open(o, key, access)
	switch {
	case errors.Is(err, secret.ErrMismatch):
		return OpenedTerms{}, contradicted().Because(err)
	case errors.Is(err, secret.ErrNoSecret):
		return OpenedTerms{}, fault.New(fault.PrivateInputUnavailable, "the wallet does not have this order's access secret").At("order").
			Then("Ask the owner to paste the order's share link in the app, or read the maker's access message.")
	case err != nil:
		return OpenedTerms{Secret: access}, fault.New(fault.PrivateInputUnavailable, "the order's terms cannot be read").At("order").
			Then("Ask the maker to create the order again.").Because(err)
	}
	terms := s.Shown(o)
	terms.Secret = access
	if !terms.Offer.claim(claimed.Offer.Amount) || !terms.Request.claim(claimed.Request.Amount) {
		return OpenedTerms{}, contradicted()
	}
	return terms, nil
}

// Own returns the terms of a direct order of the wallet's own. Terms that do not open have no amounts.
func (s *Sealed) Own(o *order.Order, key coti.Key) (terms OpenedTerms) {
	if s != nil && o.Direct != nil {
		terms, _ = s.Open(o, key, secret.Secret{})
	}
	return terms
}

// claim takes the maker's amount for a leg that has none, and reports whether the two agree.
func (l *Leg) claim(units *big.Int) bool {
	if l.Amount == nil {
		l.Amount = units
	}
	return l.Amount.Cmp(units) == 0
}

func contradicted() *fault.Error {
	return fault.Invalid("order", "the terms that the maker describes are not those of the order on chain").
		Then("Do not trade with this order.")
}

func (s *Sealed) open(o *order.Order, key coti.Key, access secret.Secret) (secret.Terms, secret.Secret, error) {
	// Notes are public bytes, so a stranger can put one of ours on an order of theirs.
	if note, err := secret.OpenTradeNote(key, s.Note); err == nil && note.Maker == o.Maker {
		return note.Terms, note.Secret, nil
	}
	if !access.Matches(o.AccessHash) && s.Envelope != nil {
		access, _ = secret.Decrypt(key, *s.Envelope, o.AccessHash)
	}
	if !access.Matches(o.AccessHash) {
		return secret.Terms{}, secret.Secret{}, secret.ErrNoSecret
	}
	terms, err := secret.OpenTerms(access, s.Payload, secret.Public{
		AccessHash: o.AccessHash, TermsHash: o.TermsHash, Maker: o.Maker,
		OfferToken: o.Offer.Address, RequestToken: o.Request.Address, ExpiresAt: o.ExpiresAt,
	})
	return terms, access, err
}
