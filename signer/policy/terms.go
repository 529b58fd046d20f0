package policy

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
)

// Terms is what the owner approved.
type Terms struct {
	Agent        string         `json:"agent"`
	Wallet       common.Address `json:"wallet"`
	ChainID      uint64         `json:"chainId"`
	ManifestHash common.Hash    `json:"manifestHash"`
	// StartsAt is inclusive and ExpiresAt exclusive.
	StartsAt  time.Time `json:"startsAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	// Full autonomy is not held to Scope, except that only its counterparties are trusted.
	Full   bool   `json:"full,omitempty"`
	Preset string `json:"preset,omitempty"`
	// Loosened is set when the agent asked for more than its preset, whose name would then mislead.
	Loosened bool `json:"loosened,omitempty"`
	// Private is the consent for the agent to choose and to read private amounts.
	Private bool  `json:"private,omitempty"`
	Scope   Scope `json:"scope"`
	// Limits has no entry for what is unlimited.
	Limits amounts `json:"limits"`
	Bands  []Band  `json:"bands,omitempty"`
}

// Scope is what a policy may touch.
type Scope struct {
	Actions        []action.Kind     `json:"actions,omitempty"`
	Assets         []*manifest.Asset `json:"assets,omitempty"`
	Pairs          []Pair            `json:"pairs,omitempty"`
	OrderTypes     []order.Type      `json:"orderTypes,omitempty"`
	Counterparties []common.Address  `json:"counterparties,omitempty"`
	AnyPublicMaker bool              `json:"anyPublicMaker,omitempty"`
	Routes         []action.Route    `json:"routes,omitempty"`
	// Messaging and Messages are only repeated to the agent. They grant nothing.
	Messaging proposal.Messaging `json:"messaging"`
	Messages  int64              `json:"messages,omitempty"`
}

// Pair is a direction of trade, from the wallet's side.
type Pair struct {
	Sell *manifest.Asset `json:"sell"`
	Buy  *manifest.Asset `json:"buy"`
}

func (p Pair) is(other Pair) bool { return p.Sell.Is(other.Sell) && p.Buy.Is(other.Buy) }
func (p Pair) reversed() Pair     { return Pair{p.Buy, p.Sell} }
func (p Pair) String() string     { return p.Sell.Symbol + " for " + p.Buy.Symbol }

// at returns the pair's rate at so many whole tokens bought for one sold.
func (p Pair) at(value *big.Rat) order.Rate { return order.RateAt(p.Sell, p.Buy, value) }

// scale turns base units bought per base unit sold into whole tokens per whole token.
func (p Pair) scale() *big.Rat {
	return new(big.Rat).SetFrac(amount.Unit(p.Sell.Decimals), amount.Unit(p.Buy.Decimals))
}

// Band bounds the whole tokens bought per whole token sold, inclusively.
type Band struct {
	Pair Pair `json:"pair"`
	// Min may be zero, and then bounds nothing. Max is nil for no bound.
	Min *big.Rat `json:"min"`
	Max *big.Rat `json:"max,omitempty"`
}

func (b Band) within(outer Band) bool {
	return b.Min.Cmp(outer.Min) >= 0 && (outer.Max == nil || b.Max != nil && b.Max.Cmp(outer.Max) <= 0)
}

func (s Scope) hasAsset(asset *manifest.Asset) bool { return slices.ContainsFunc(s.Assets, asset.Is) }
func (s Scope) hasPair(pair Pair) bool              { return slices.ContainsFunc(s.Pairs, pair.is) }
func (s Scope) names(party common.Address) bool     { return slices.Contains(s.Counterparties, party) }

// lists reports whether the scope names a kind of action with any of these traits.
func (s Scope) lists(traits action.Trait) bool {
	return slices.ContainsFunc(s.Actions, func(kind action.Kind) bool { return kind.Has(traits) })
}

// isBuying reports whether a pair is the second direction of a market, which people price
// the other way up.
func (s Scope) isBuying(pair Pair) bool {
	first := slices.IndexFunc(s.Pairs, pair.reversed().is)
	return first >= 0 && first < slices.IndexFunc(s.Pairs, pair.is)
}

func (t Terms) band(pair Pair) (Band, bool) {
	for _, band := range t.Bands {
		if band.Pair.is(pair) {
			return band, true
		}
	}
	return Band{}, false
}

// hasFloor reports whether a band bounds the pair's price without any reference.
func (t Terms) hasFloor(pair Pair) bool {
	band, ok := t.band(pair)
	return ok && band.Min.Sign() > 0
}

func (t Terms) longest() time.Duration {
	if t.Full {
		return day
	}
	return 30 * day
}

// editable returns a copy whose limits and bands can be changed.
func (t Terms) editable() Terms {
	t.Limits, t.Bands = maps.Clone(t.Limits), slices.Clone(t.Bands)
	return t
}

// Digest identifies every term.
func (t Terms) Digest() common.Hash { return digest(t) }

func digest[T any](value T) common.Hash {
	hash := sha256.New()
	// Encoding these plain values into a hash cannot fail.
	_ = json.NewEncoder(hash).Encode(value)
	return common.Hash(hash.Sum(nil))
}

// Summary is a short line, such as "Standard, COTI/USDC.e".
func (t Terms) Summary() string {
	if t.Full {
		return "Full autonomy"
	}
	words := []string{"Custom"}
	if t.Preset != "" && !t.Loosened {
		words[0] = owner.Capitalised(t.Preset)
	}
	for _, pair := range t.Scope.Pairs {
		if !t.Scope.isBuying(pair) {
			words = append(words, pair.Sell.Symbol+"/"+pair.Buy.Symbol)
		}
	}
	return strings.Join(words, ", ")
}

// within returns an error, worded for the owner, if t allows anything that outer does not.
func (t Terms) within(outer Terms) error {
	broader := func(field, format string, args ...any) error {
		return fault.New(EditBroadened, format, args...).At(field)
	}
	if t.ExpiresAt.After(outer.ExpiresAt) {
		return broader(expiryField, "the policy can end earlier than proposed, but not later")
	}
	if t.Private && !outer.Private {
		return broader(privateField, "the agent did not ask for private amounts")
	}
	for _, l := range outer.Limits.sorted() {
		if value := t.Limits[l]; value == nil || value.Cmp(outer.Limits[l]) > 0 {
			return broader(l.String(), "%q can be at most the proposed %s", l.rule().label, l.unit().exact(outer.Limits[l]))
		}
	}
	for _, allowed := range outer.Bands {
		if band, ok := t.band(allowed.Pair); !ok || !band.within(allowed) {
			return broader(bandField(allowed.Pair, "min"), "the prices for selling %s can be narrower than proposed, but not wider", allowed.Pair)
		}
	}
	// Whatever has no rule above must not change at all.
	t.ExpiresAt, t.Private, t.Limits, t.Bands = outer.ExpiresAt, outer.Private, outer.Limits, outer.Bands
	if t.Digest() != outer.Digest() {
		return broader("", "only the expiry, the limits, the prices and the private-amounts consent can be changed")
	}
	return nil
}
