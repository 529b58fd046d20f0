package price

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// tolerancePercent is how far a market's price may lie from the oracle's.
const tolerancePercent = 3

// Venue names where a price comes from. A pair priced from two joins them with "+".
type Venue string

// The venues, in order of preference.
const (
	Hyperliquid Venue = "hyperliquid"
	Carbon      Venue = "carbon"
	Oracle      Venue = "oracle"
	// Parity prices a private token against its own public twin.
	Parity Venue = "parity"
)

// State says what is wrong with a feed.
type State string

// The states of a feed that failed for at least one asset.
const (
	Down  State = "down"
	Stale State = "stale"
)

// Problem names a feed that is down or stale. One that is turned off is not a problem.
type Problem struct {
	Venue Venue `json:"venue"`
	State State `json:"state"`
}

func (p Problem) String() string { return fmt.Sprintf("%s is %s", p.Venue, p.State) }

// Quote is one venue's price of a whole public token, in USD.
type Quote struct {
	Venue                 Venue
	Asset                 *manifest.Asset
	USD                   *big.Rat
	ObservedAt, ExpiresAt time.Time
}

func (q Quote) freshAt(now time.Time) bool { return now.Before(q.ExpiresAt) }

// Price is a price in whole tokens: quote per base, or USD per token.
type Price struct {
	Value *big.Rat
	Venue Venue
	// ObservedAt is the date of the older input. For Carbon it is the time of the fetch.
	ObservedAt, ExpiresAt time.Time
	// BoundOnly marks a price that rests on the oracle, which may be half an hour
	// old: a guard may compare with it, but no order may be priced from it.
	BoundOnly bool
}

// Snapshot is the quotes that were good at one time. It does not change, so
// take a new one after waiting for the owner. A nil Snapshot has no prices.
type Snapshot struct {
	At       time.Time
	Problems []Problem

	quotes []Quote
}

// NewSnapshot returns a snapshot of the given quotes, whose USD must be positive.
func NewSnapshot(at time.Time, quotes ...Quote) *Snapshot { return &Snapshot{At: at, quotes: quotes} }

// USD returns an asset's reference price in dollars: Hyperliquid's, else
// Carbon's, provided that the oracle agrees if it has a rate; else the oracle's
// as a bound. The error is coded and says why there is none.
func (s *Snapshot) USD(asset *manifest.Asset) (Price, error) {
	oracle, checked := s.at(Oracle, asset)
	for _, venue := range []Venue{Hyperliquid, Carbon} {
		market, quoted := s.at(venue, asset)
		if !quoted {
			continue
		}
		if checked && differ(market.Value, oracle.Value) {
			return Price{}, disagreement(asset.Symbol, venue)
		}
		return market, nil
	}
	if checked {
		return oracle, nil
	}
	return Price{}, s.unpriced(asset)
}

// Worth returns the value in dollars of whole tokens, or nil if they have no reference price.
func (s *Snapshot) Worth(asset *manifest.Asset, whole *big.Rat) *big.Rat {
	usd, err := s.USD(asset)
	if err != nil {
		return nil
	}
	return new(big.Rat).Mul(whole, usd.Value)
}

// Reference returns the reference price of a pair, as quote per base.
func (s *Snapshot) Reference(base, quote *manifest.Asset) (Price, error) {
	if s != nil && base.Underlying().Is(quote.Underlying()) {
		return Price{Value: big.NewRat(1, 1), Venue: Parity, ObservedAt: s.At, ExpiresAt: s.At.Add(Lifetime)}, nil
	}
	baseUSD, err := s.USD(base)
	if err != nil {
		return Price{}, err
	}
	quoteUSD, err := s.USD(quote)
	if err != nil {
		return Price{}, err
	}
	reference := ratio(baseUSD, quoteUSD)
	// Two assets that are each within the tolerance can together exceed it.
	if oracle, checked := s.pairAt(Oracle, base, quote); checked && differ(reference.Value, oracle.Value) {
		return Price{}, disagreement(base.Symbol+"/"+quote.Symbol, reference.Venue)
	}
	return reference, nil
}

// Compare sets a trade's rate beside the reference price, which it returns with the shortfall of
// whoever sells the rate's base. The error is coded and says why there is no comparison.
func (s *Snapshot) Compare(rate order.Rate) (reference Price, shortfall *big.Rat, err error) {
	if !rate.Known() {
		return Price{}, nil, fault.New(fault.Unsupported, "the price is not known before signing")
	}
	if reference, err = s.Reference(rate.Base, rate.Quote); err != nil {
		return Price{}, nil, err
	}
	return reference, rate.Shortfall(reference.Value), nil
}

// WithoutOracle returns the markets' quotes alone, unchecked. They are fit only to stop trading, never to allow it.
func (s *Snapshot) WithoutOracle() *Snapshot {
	if s == nil {
		return nil
	}
	return NewSnapshot(s.At, slices.DeleteFunc(slices.Clone(s.quotes), func(q Quote) bool { return q.Venue == Oracle })...)
}

// Venues returns each venue's own price for a pair, unchecked, for comparison.
// Hyperliquid lists no stablecoin, so its dollar is converted at the reference price.
func (s *Snapshot) Venues(base, quote *manifest.Asset) []Price {
	var prices []Price
	baseUSD, hasBase := s.onHyperliquid(base)
	quoteUSD, hasQuote := s.onHyperliquid(quote)
	if hasBase && hasQuote && (baseUSD.Venue == Hyperliquid || quoteUSD.Venue == Hyperliquid) {
		price := ratio(baseUSD, quoteUSD)
		price.Venue = Hyperliquid
		prices = append(prices, price)
	}
	for _, venue := range []Venue{Carbon, Oracle} {
		if price, ok := s.pairAt(venue, base, quote); ok {
			prices = append(prices, price)
		}
	}
	return prices
}

func (s *Snapshot) onHyperliquid(asset *manifest.Asset) (Price, bool) {
	if asset.IsDollar() {
		price, err := s.USD(asset)
		return price, err == nil
	}
	return s.at(Hyperliquid, asset)
}

func (s *Snapshot) pairAt(venue Venue, base, quote *manifest.Asset) (Price, bool) {
	baseUSD, hasBase := s.at(venue, base)
	quoteUSD, hasQuote := s.at(venue, quote)
	if !hasBase || !hasQuote {
		return Price{}, false
	}
	return ratio(baseUSD, quoteUSD), true
}

// at returns a copy, so that a caller's arithmetic cannot change the cache.
func (s *Snapshot) at(venue Venue, asset *manifest.Asset) (Price, bool) {
	if s == nil {
		return Price{}, false
	}
	asset = asset.Underlying()
	for _, q := range s.quotes {
		if q.Venue == venue && q.Asset.Is(asset) && q.freshAt(s.At) {
			return Price{new(big.Rat).Set(q.USD), venue, q.ObservedAt.UTC(), q.ExpiresAt.UTC(), venue == Oracle}, true
		}
	}
	return Price{}, false
}

func (s *Snapshot) unpriced(asset *manifest.Asset) error {
	if s == nil || len(s.Problems) == 0 {
		return fault.New(fault.Unsupported, "there is no reference price for %s: no feed that is turned on quotes it", asset).
			Then("Give an exact price.")
	}
	err := fault.New(fault.Provider, "there is no reference price for %s: no feed quotes it now", asset)
	for _, problem := range s.Problems {
		err.Message += "; " + problem.String()
	}
	return err.Then("Try again in a minute, or give an exact price.")
}

func disagreement(subject string, venue Venue) error {
	return fault.New(fault.Provider, "there is no reference price for %s: %s and the on-chain oracle differ by over %d%%",
		subject, venue, tolerancePercent).Then("Try again when they agree, or give an exact price.")
}

func ratio(base, quote Price) Price {
	venue := base.Venue
	if quote.Venue != venue {
		venue += "+" + quote.Venue
	}
	return Price{
		Value:      new(big.Rat).Quo(base.Value, quote.Value),
		Venue:      venue,
		ObservedAt: earlier(base.ObservedAt, quote.ObservedAt),
		ExpiresAt:  earlier(base.ExpiresAt, quote.ExpiresAt),
		BoundOnly:  base.BoundOnly || quote.BoundOnly,
	}
}

// differ reports whether value is further from anchor than the tolerance.
func differ(value, anchor *big.Rat) bool {
	gap := new(big.Rat).Sub(value, anchor)
	return gap.Abs(gap).Quo(gap, anchor).Cmp(big.NewRat(tolerancePercent, 100)) > 0
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Quotes returns the quotes that price these assets, from which NewSnapshot can rebuild their part of the snapshot.
func (s *Snapshot) Quotes(assets ...*manifest.Asset) (quotes []Quote) {
	if s == nil {
		return nil
	}
	for _, quote := range s.quotes {
		if slices.ContainsFunc(assets, func(a *manifest.Asset) bool { return quote.Asset.Is(a) || quote.Asset.Is(a.Twin()) }) {
			quotes = append(quotes, quote)
		}
	}
	return quotes
}
