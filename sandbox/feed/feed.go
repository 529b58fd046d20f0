// Package feed imitates the two outside price feeds, Carbon DeFi and Hyperliquid.
package feed

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"strings"
	"sync"

	"chainwhisper/runtime/manifest"
)

// Prices are USD per whole token, by the symbol of a public asset.
type Prices map[string]*big.Rat

// DefaultPrices returns the prices that a sandbox starts with.
func DefaultPrices() Prices {
	return Prices{
		"COTI": big.NewRat(5, 100), "gCOTI": big.NewRat(4, 1000), "WISP": big.NewRat(2, 100), "wADA": big.NewRat(1, 2),
		"WETH": big.NewRat(3000, 1), "WBTC": big.NewRat(90_000, 1), "USDT": big.NewRat(1, 1), "USDC.e": big.NewRat(1, 1),
	}
}

// Of returns the price of an asset or of its public twin, or nil if there is none.
func (p Prices) Of(asset *manifest.Asset) *big.Rat {
	return p[asset.Underlying().Symbol]
}

// Check refuses a symbol that no feed lists, and a price that the oracle could not hold.
func (p Prices) Check() error {
	listed := DefaultPrices()
	for symbol, price := range p {
		if listed[symbol] == nil {
			return fmt.Errorf("%q has no price in the sandbox", symbol)
		}
		if !plausible(price) {
			return fmt.Errorf("the price of %s must be between 1e-9 and 1e9", symbol)
		}
	}
	return nil
}

func plausible(number *big.Rat) bool {
	return number != nil && number.Cmp(big.NewRat(1, 1e9)) >= 0 && number.Cmp(big.NewRat(1e9, 1)) <= 0
}

// Fault is what is wrong with one source of prices.
type Fault struct {
	// Down makes every request fail.
	Down bool `json:"down,omitempty"`
	// Stale freezes the prices, and dates them two hours back where the source gives a date.
	Stale bool `json:"stale,omitempty"`
	// Factor multiplies every price but the dollar coins', so that prices against those are off too.
	Factor *big.Rat `json:"factor,omitempty"`
}

// Check refuses a factor that is not a plausible positive number.
func (f Fault) Check() error {
	if f.Factor != nil && !plausible(f.Factor) {
		return fmt.Errorf("a price factor must be between 1e-9 and 1e9")
	}
	return nil
}

// Skew returns the prices as a source with this fault's factor reports them.
func (f Fault) Skew(prices Prices) Prices {
	skewed := maps.Clone(prices)
	for symbol, price := range prices {
		if f.Factor != nil && !strings.HasPrefix(symbol, "USD") {
			skewed[symbol] = new(big.Rat).Mul(price, f.Factor)
		}
	}
	return skewed
}

// Feed is one HTTP price service. It is safe for concurrent use.
type Feed struct {
	answer func(r *http.Request, prices Prices, stale bool) (status int, body any)

	mu     sync.Mutex // guards the fields below
	prices Prices
	fault  Fault
}

// Set gives the feed the true prices and its fault.
func (f *Feed) Set(prices Prices, fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
	if !fault.Stale || f.prices == nil {
		f.prices = maps.Clone(prices)
	}
}

func (f *Feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	prices, fault := f.prices, f.fault
	f.mu.Unlock()
	if fault.Down {
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
		return
	}
	status, body := f.answer(r, fault.Skew(prices), fault.Stale)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the client has left.
}

type refusal struct {
	Message string `json:"message"`
}

func decimal(number *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(number.FloatString(24), "0"), ".")
}
