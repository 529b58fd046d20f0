package feed

import (
	"encoding/json"
	"io"
	"math/big"
	"net/http"
	"time"
)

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
