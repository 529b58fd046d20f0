package action

import (
	"context"
	"errors"
	"math/big"
	"time"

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
	// Deposit is nil unless FindDeposit found the creating transaction.
	Deposit *Deposit `json:"deposit,omitempty"`
}

// Deposit is the plain amounts of the transaction that opened a direct order. They are what
// the escrow settles, whatever the payload says; a private leg's is 0.
type Deposit struct {
	Transaction common.Hash `json:"transaction"`
	Offer       *big.Int    `json:"offer"`
	Request     *big.Int    `json:"request"`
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

// searchSlack is how many blocks before an order's creation the search for its opening event may start.
const searchSlack = 5_000

// FindDeposit looks up the transaction that opened a direct order with a public leg. It
// leaves Deposit nil if there is none to read, as when a contract made the order.
func (s *Sealed) FindDeposit(ctx context.Context, client *node.Client, head node.Head, o *order.Order) error {
	if o.Direct == nil || o.Offer.IsPrivate() && o.Request.IsPrivate() {
		return nil
	}
	escrow, last := contract.Of(manifest.DirectEscrow), min(s.LastActivity, head.Number)
	filter := node.Filter{
		Addresses: []common.Address{escrow.Address}, From: last, To: last,
		Topics: [][]common.Hash{{escrow.Topic("DirectTradeOpened")}, {o.ID.Topic()}},
	}
	// An open order's latest change is nearly always its creation.
	logs, err := client.ScanLogs(ctx, filter)
	if err == nil && len(logs) == 0 {
		filter.To = head.Number
		if filter.From, err = client.BlockBefore(ctx, head, time.Unix(int64(o.CreatedAt), 0), searchSlack); err != nil {
			return err
		}
		logs, err = client.ScanLogs(ctx, filter)
	}
	if err != nil || len(logs) != 1 {
		return err
	}
	var tx *node.Transaction
	if err := client.Ask(ctx, func(b *node.Batch) { node.TransactionOf(b, logs[0].TxHash).Into(&tx) }); err != nil {
		return err
	}
	s.Deposit = DepositOf(tx, o)
	return nil
}

// DepositOf returns nil unless tx is the maker's own call that opened the order.
func DepositOf(tx *node.Transaction, o *order.Order) *Deposit {
	if tx == nil || tx.To != manifest.DirectEscrow.Address() || tx.From != o.Maker {
		return nil
	}
	call, err := decodeCall(contract.Direct, tx.Input)
	amounts, plain := argument[directAmounts](call, "publicAmounts")
	termsHash, _ := argument[common.Hash](call, "termsHash")
	if err != nil || !plain || termsHash != o.TermsHash {
		return nil
	}
	return &Deposit{tx.Hash, amounts.OfferAmount, amounts.RequestAmount}
}

// Shown returns the terms as far as the chain shows them to anyone; other amounts are nil.
func (s *Sealed) Shown(o *order.Order) OpenedTerms {
	var deposit Deposit
	if s.Deposit != nil {
		deposit = *s.Deposit
	}
	leg := func(asset *manifest.Asset, plain *big.Int) Leg {
		if plain == nil || asset.IsPrivate() {
			return Leg{Asset: asset, Confidential: true, Unverified: true}
		}
		return Leg{Asset: asset, Amount: plain}
	}
	return OpenedTerms{Offer: leg(o.Offer, deposit.Offer), Request: leg(o.Request, deposit.Request)}
}

// Open returns the order's amounts as they were at its creation. held is a secret that the
// wallet has for the order, or the zero Secret. Terms that cannot be read are
// PRIVATE_INPUT_UNAVAILABLE, and come with the secret if there is one; terms that the chain
// contradicts are invalid_input.
func (s *Sealed) Open(o *order.Order, key coti.Key, held secret.Secret) (OpenedTerms, error) {
	claimed, held, err := s.open(o, key, held)
	switch {
	case errors.Is(err, secret.ErrMismatch):
		return OpenedTerms{}, contradicted().Because(err)
	case errors.Is(err, secret.ErrNoSecret):
		return OpenedTerms{}, fault.New(fault.PrivateInputUnavailable, "the wallet does not have this order's access secret").At("order").
			Then("Ask the owner to paste the order's share link in the app, or read the maker's access message.")
	case err != nil:
		return OpenedTerms{Secret: held}, fault.New(fault.PrivateInputUnavailable, "the order's terms cannot be read").At("order").
			Then("Ask the maker to create the order again.").Because(err)
	}
	terms := s.Shown(o)
	terms.Secret = held
	if !terms.Offer.claim(claimed.Offer.Amount) || !terms.Request.claim(claimed.Request.Amount) {
		return OpenedTerms{}, contradicted()
	}
	return terms, nil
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

func (s *Sealed) open(o *order.Order, key coti.Key, held secret.Secret) (secret.Terms, secret.Secret, error) {
	// Notes are public bytes, so a stranger can put one of ours on an order of theirs.
	if note, err := secret.OpenTradeNote(key, s.Note); err == nil && note.Maker == o.Maker {
		return note.Terms, note.Secret, nil
	}
	if !held.Matches(o.AccessHash) && s.Envelope != nil {
		held, _ = secret.Decrypt(key, *s.Envelope, o.AccessHash)
	}
	if held.IsZero() || !held.Matches(o.AccessHash) {
		return secret.Terms{}, secret.Secret{}, secret.ErrNoSecret
	}
	terms, err := secret.OpenTerms(held, s.Payload, secret.Public{
		AccessHash: o.AccessHash, TermsHash: o.TermsHash, Maker: o.Maker,
		OfferToken: o.Offer.Address, RequestToken: o.Request.Address, ExpiresAt: o.ExpiresAt,
	})
	return terms, held, err
}
