// Package feed imitates the two outside price feeds, Carbon DeFi and Hyperliquid.
package feed

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/big"
	"net/http"
	"strings"
	"sync"
	"time"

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

// CarbonPath is where a sandbox serves Carbon's rates.
const CarbonPath = "/carbon/v1/coti/market-rate"

const carbonNative = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"

// Carbon returns a feed that gives one public token's undated rate for each GET.
func Carbon() *Feed { return &Feed{answer: marketRate} }

type carbonRate struct {
	Data     map[string]json.Number `json:"data"`
	Provider string                 `json:"provider"`
}

func marketRate(r *http.Request, prices Prices, _ bool) (int, any) {
	query := r.URL.Query()
	for symbol, price := range prices {
		asset := manifest.MustAsset(symbol)
		address := asset.Address.Hex()
		if asset.IsNative() {
			address = carbonNative
		}
		if strings.EqualFold(query.Get("address"), address) && strings.EqualFold(query.Get("convert"), "USD") {
			return http.StatusOK, carbonRate{map[string]json.Number{"USD": json.Number(decimal(price))}, "sandbox"}
		}
	}
	return http.StatusBadRequest, refusal{"Unsupported token address"}
}

// HyperliquidPath is where a sandbox serves Hyperliquid's queries.
const HyperliquidPath = "/hyperliquid/info"

const (
	bookDepth = 20
	// levelsPerUnit spaces a book's levels one basis point apart, evenly around the price.
	levelsPerUnit = 10_000
)

var markets = []struct{ coin, symbol string }{{"BTC", "WBTC"}, {"ETH", "WETH"}, {"ADA", "wADA"}, {"COTI", "COTI"}}

// Hyperliquid returns a feed that answers allMids, l2Book and metaAndAssetCtxs.
func Hyperliquid() *Feed { return &Feed{answer: info} }

func info(r *http.Request, prices Prices, stale bool) (int, any) {
	var query struct{ Type, Coin string }
	if err := json.NewDecoder(io.LimitReader(r.Body, 4096)).Decode(&query); err != nil {
		return http.StatusBadRequest, refusal{"Failed to parse the request body as JSON"}
	}
	switch query.Type {
	case "allMids":
		return http.StatusOK, allMids(prices)
	case "l2Book":
		return http.StatusOK, bookOf(query.Coin, prices, stale)
	case "metaAndAssetCtxs":
		return http.StatusOK, metaAndContexts(prices)
	}
	return http.StatusUnprocessableEntity, refusal{"Unknown query type"}
}

func allMids(prices Prices) map[string]string {
	mids := map[string]string{}
	for _, market := range markets {
		mids[market.coin] = decimal(prices[market.symbol])
	}
	return mids
}

type book struct {
	Coin   string     `json:"coin"`
	Time   int64      `json:"time"`
	Levels [2][]level `json:"levels"`
}

type level struct {
	Price  string `json:"px"`
	Size   string `json:"sz"`
	Orders int    `json:"n"`
}

// bookOf returns nil for a coin that is not listed. A book is dated by the wall clock, as its readers are.
func bookOf(coin string, prices Prices, stale bool) *book {
	taken := time.Now()
	if stale {
		taken = taken.Add(-2 * time.Hour)
	}
	for _, market := range markets {
		if price := prices[market.symbol]; market.coin == coin {
			return &book{coin, taken.UnixMilli(), [2][]level{side(price, -1), side(price, 1)}}
		}
	}
	return nil
}

func side(mid *big.Rat, direction int64) []level {
	size := new(big.Rat).Quo(big.NewRat(50_000, 1), mid).FloatString(4)
	levels := make([]level, bookDepth)
	for i := range levels {
		price := big.NewRat(levelsPerUnit+direction*int64(i+1), levelsPerUnit)
		levels[i] = level{decimal(price.Mul(price, mid)), size, 3}
	}
	return levels
}

type listing struct {
	Name         string `json:"name"`
	SizeDecimals int    `json:"szDecimals"`
	MaxLeverage  int    `json:"maxLeverage"`
}

func metaAndContexts(prices Prices) [2]any {
	var universe []listing
	var contexts []map[string]string
	for _, market := range markets {
		price := decimal(prices[market.symbol])
		universe = append(universe, listing{market.coin, 4, 10})
		contexts = append(contexts, map[string]string{
			"oraclePx": price, "markPx": price, "midPx": price, "prevDayPx": price,
			"dayNtlVlm": "1000000", "openInterest": "1000", "funding": "0", "premium": "0",
		})
	}
	return [2]any{map[string][]listing{"universe": universe}, contexts}
}
