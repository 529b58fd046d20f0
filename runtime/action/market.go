package action

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

// The bounds of a market offset, in basis points.
const (
	MinOffsetBps = -9999
	MaxOffsetBps = 10_000
)

const (
	marketLifetime = 5 * time.Minute
	marketSkew     = 30 * time.Second
)

// Market is the reference from which the planner derived a recurring order's prices. The
// signer shows it as the planner's claim, and guards the prices with its own reference.
type Market struct {
	Venue price.Venue `json:"venue"`
	// Price is a decimal: whole quote tokens per whole base token.
	Price      string    `json:"price"`
	ObservedAt time.Time `json:"observedAt"`
	// A side whose offset is nil has an exact price.
	BuyOffsetBps  *int `json:"buyOffsetBps,omitempty"`
	SellOffsetBps *int `json:"sellOffsetBps,omitempty"`
}

// ExpiresAt is when the reference, and any plan that rests on it, lapses.
func (m *Market) ExpiresAt() time.Time { return m.ObservedAt.Add(marketLifetime) }

// Terms returns the prices at the offsets, rounded in the maker's favour; nil for a side with none.
func (m *Market) Terms(base, quote *manifest.Asset) (buy, sell *order.Terms, err error) {
	reference, err := amount.ParseDecimal(m.Price)
	if err != nil {
		return nil, nil, err
	}
	at := func(offset *int, round func(*big.Rat) *big.Int) *order.Terms {
		if offset == nil {
			return nil
		}
		units := new(big.Rat).Mul(reference, big.NewRat(basisPointsAll+int64(*offset), basisPointsAll))
		units.Mul(units, new(big.Rat).SetInt(amount.Unit(quote.Decimals)))
		return &order.Terms{BaseAmount: amount.Unit(base.Decimals), QuoteAmount: round(units)}
	}
	return at(m.BuyOffsetBps, amount.Floor), at(m.SellOffsetBps, amount.Ceil), nil
}

// useMarket shows the reference only if the prices really follow from it.
func (r *recipe) useMarket() error {
	m := r.Market
	if m == nil {
		return nil
	}
	base, quote := r.effects.Pair[0], r.effects.Pair[1]
	buy, sell, err := m.Terms(base, quote)
	follows := err == nil && (buy != nil || sell != nil) && (buy == nil || sameJSON(buy, r.Buy)) && (sell == nil || sameJSON(sell, r.Sell))
	unknown := slices.ContainsFunc(strings.SplitN(string(m.Venue), "+", 2), func(venue string) bool {
		return !slices.Contains([]price.Venue{price.Hyperliquid, price.Carbon, price.Parity}, price.Venue(venue))
	})
	if !follows || unknown {
		return fault.New(fault.InvalidInput, "the plan's prices do not follow from its market reference").Then(prepareAgain)
	}
	if !r.clock.Before(m.ExpiresAt()) || m.ObservedAt.After(r.clock.Add(marketSkew)) {
		return fault.New(fault.StaleState, "the market reference behind the prices has lapsed").Then(prepareAgain)
	}
	var offsets []string
	if m.BuyOffsetBps != nil {
		offsets = append(offsets, fmt.Sprintf("buy %+d", *m.BuyOffsetBps))
	}
	if m.SellOffsetBps != nil {
		offsets = append(offsets, fmt.Sprintf("sell %+d", *m.SellOffsetBps))
	}
	reference, _ := amount.ParseDecimal(m.Price)
	r.term("Market offset", fmt.Sprintf("%s basis points from %s %s per %s, as the planner saw it on %s at %s; the prices do not follow the market afterwards",
		strings.Join(offsets, ", "), amount.Glance(reference), quote, base, m.Venue, m.ObservedAt.UTC().Format("15:04:05 UTC")))
	return nil
}
