package action

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// Leg is an amount of one asset.
type Leg struct {
	Asset *manifest.Asset `json:"asset"`
	// Amount is in base units, and nil where it is not known.
	Amount *big.Int `json:"amount"`
	// Confidential marks an amount that the chain does not show, or that was derived from one.
	// It may reach the owner, but never an agent, a notification or a receipt.
	Confidential bool `json:"confidential,omitempty"`
	// Unverified marks an amount that only the maker vouches for.
	Unverified bool `json:"unverified,omitempty"`
}

// LegOf returns an order's funds as a leg.
func LegOf(funds order.Funds) Leg {
	return Leg{Asset: funds.Asset, Amount: funds.Amount, Confidential: funds.Confidential}
}

// Redacted is a Leg as anyone may see it: whole tokens, or only the asset where the amount is private.
type Redacted struct {
	Asset   *manifest.Asset `json:"asset"`
	Amount  string          `json:"amount,omitempty"`
	Private bool            `json:"private,omitempty"`
}

// Redact is the one way from a leg to an agent or a receipt. An unknown amount counts as private.
func (l Leg) Redact() Redacted {
	if l.Confidential || l.Amount == nil {
		return Redacted{Asset: l.Asset, Private: true}
	}
	return Redacted{Asset: l.Asset, Amount: l.Asset.Format(l.Amount)}
}

// Redact redacts each leg.
func Redact(legs []Leg) (shown []Redacted) {
	for _, leg := range legs {
		shown = append(shown, leg.Redact())
	}
	return shown
}

// Sum adds legs to sums by asset. A sum is unknown, confidential or unverified if any amount in it is.
func Sum(sums, legs []Leg) []Leg {
	for _, leg := range legs {
		sums = leg.addTo(sums, func(sum Leg) bool { return sum.Asset.Is(leg.Asset) })
	}
	return sums
}

// Tally is Sum for a list that is shown: it leaves out zeros, and keeps an unknown amount
// apart from the known total of its asset.
func Tally(sums, legs []Leg) []Leg {
	for _, leg := range legs {
		if !isZero(leg.Amount) {
			sums = leg.addTo(sums, func(sum Leg) bool { return sum.Asset.Is(leg.Asset) && (sum.Amount == nil) == (leg.Amount == nil) })
		}
	}
	return sums
}

// addTo adds the leg to the first sum that takes it, or else starts another.
func (l Leg) addTo(sums []Leg, takes func(Leg) bool) []Leg {
	i := slices.IndexFunc(sums, takes)
	if i < 0 {
		return append(sums, l)
	}
	sum := Leg{Asset: l.Asset, Confidential: sums[i].Confidential || l.Confidential, Unverified: sums[i].Unverified || l.Unverified}
	if sums[i].Amount != nil && l.Amount != nil {
		sum.Amount = new(big.Int).Add(sums[i].Amount, l.Amount)
	}
	sums[i] = sum
	return sums
}

// Trade is a rate at which a part lets the wallet trade: Sell for at least Buy.
type Trade struct {
	Sell Leg `json:"sell"`
	Buy  Leg `json:"buy"`
	// Exposure is how much of Sell's asset can go at this rate. It is Sell itself, except on
	// a recurring order: there Sell and Buy are only a ratio, and this is the side's whole
	// inventory once the part has run.
	Exposure Leg `json:"exposure"`
	// Standing is set when others decide whether and when the trade happens.
	Standing bool `json:"standing,omitempty"`
}

// Rate returns the price of what is sold, in what is bought.
func (t Trade) Rate() order.Rate {
	return order.NewRate(t.Sell.Asset, t.Sell.Amount, t.Buy.Asset, t.Buy.Amount)
}

// Term is one more thing that affects the outcome, in our own words and without confidential amounts.
type Term struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Effects is what a part does to the wallet. The review, the policy check and the
// receipt are all made from it.
type Effects struct {
	Kind Kind `json:"kind"`
	// Title names the action without amounts, such as "Sell USDC.e for COTI".
	Title string `json:"title"`
	// Verb is the approving button's text, such as "Swap" or "Cancel order".
	Verb string `json:"verb"`
	// Act and Object are its two halves, for a batch's button. Object is a noun that can be counted, or "".
	Act    string `json:"act,omitempty"`
	Object string `json:"object,omitempty"`
	// OrderType is that of the order opened, or else of the order acted on.
	OrderType order.Type `json:"orderType,omitempty"`
	// Order is the existing order that is acted on.
	Order order.ID `json:"order,omitzero"`
	// Counterparty is the maker of an order that we fill, the recipient of one that we make,
	// or the recipient of a message.
	Counterparty common.Address `json:"counterparty,omitzero"`
	// PublicOrder is set when anyone may fill the order in question.
	PublicOrder bool `json:"publicOrder,omitempty"`
	// Pair lists the two assets of the order or bridge.
	Pair []*manifest.Asset `json:"pair,omitempty"`

	// Spends is the most that leaves the wallet, fees apart.
	Spends []Leg `json:"spends,omitempty"`
	// Receives is the least that arrives at once in exchange.
	Receives []Leg `json:"receives,omitempty"`
	// Returns is what comes back from our own orders.
	Returns []Leg `json:"returns,omitempty"`
	// Trades has every rate that the part accepts, offers or reopens.
	Trades []Trade `json:"trades,omitempty"`
	// Fee is the most protocol or Portal fee, in wei of COTI. It is never nil.
	Fee          *big.Int       `json:"fee"`
	FeeRecipient common.Address `json:"feeRecipient,omitzero"`

	// Opens is set when the part opens an order, and Closes when it ends one of ours; a
	// one-off edit does both.
	Opens  bool `json:"opens,omitempty"`
	Closes bool `json:"closes,omitempty"`
	// Recurring is set when the order opened or acted on is a recurring one.
	Recurring bool `json:"recurring,omitempty"`
	// ExpiresAt is when a one-off order that the part opens or extends expires: Unix seconds, 0 for never.
	ExpiresAt uint64 `json:"expiresAt,omitempty"`
	// Exit is set when the part only cancels, pauses, reclaims or withdraws from our own
	// order, adding nothing and changing no price.
	Exit bool `json:"exit,omitempty"`
	// Unenforced is set when the chain does not guarantee the size of the payout.
	Unenforced bool `json:"unenforced,omitempty"`
	// MayClip is set when a hidden order may trade less than is offered to it, at the same price.
	MayClip bool `json:"mayClip,omitempty"`
	// Uncapped is set when the fee comes out of the payout, and the call cannot bound it.
	Uncapped bool `json:"uncapped,omitempty"`
	// Crossed is set when a recurring order would buy above the price at which it sells.
	Crossed bool `json:"crossed,omitempty"`
	// Route is set on a Privacy Portal action.
	Route *Route `json:"route,omitempty"`

	// Terms are the remaining terms: access, expiry, fill policy, market offset and the like.
	Terms []Term `json:"terms,omitempty"`
	// Disclosures are sentences on what becomes public and who can read the rest.
	Disclosures []string `json:"disclosures,omitempty"`
	// Warnings are sentences that both the agent and the owner should read.
	Warnings []string `json:"warnings,omitempty"`
}

// Route is a Privacy Portal pair and direction.
type Route struct {
	Pair      string `json:"pair"`
	Direction string `json:"direction"`
}

// Outcome is what a part really did, read from its last receipt.
type Outcome struct {
	Paid []Leg `json:"paid,omitempty"`
	// Received lists proceeds and then refunds, as operations and receipts store them. See Split.
	Received []Leg    `json:"received,omitempty"`
	Fee      *big.Int `json:"fee"`
	// Opened is the order that the part opened.
	Opened order.ID `json:"opened,omitzero"`
	// MessageID is the messaging contract's number for a message that was sent.
	MessageID *big.Int `json:"messageId,omitempty"`
	// Shortfall says, without confidential amounts, how the result is worse than the effects.
	Shortfall string `json:"shortfall,omitempty"`
}

// Split tells what a part with these effects bought from what came back from our own orders.
func (o Outcome) Split(e Effects) (bought, returned []Leg) {
	n := max(0, len(o.Received)-len(e.Returns))
	return o.Received[:n:n], o.Received[n:]
}

// OnTrust reports whether only the other party's word stands behind what the wallet receives.
func (e Effects) OnTrust() bool {
	return e.Unenforced || slices.ContainsFunc(e.Trades, func(t Trade) bool { return t.Buy.Unverified })
}

// OnlyExits reports whether every part is an exit.
func OnlyExits(parts []Part) bool {
	return !slices.ContainsFunc(parts, func(part Part) bool { return !part.Effects.Exit })
}
