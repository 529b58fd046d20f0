package price

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"strconv"
	"strings"
	"time"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

const (
	maxAnswerBytes = 64 << 10
	maxExponent    = 40
	// maxAhead allows for a feed's clock running ahead of ours.
	maxAhead     = 30 * time.Second
	carbonNative = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"
)

var errUnusable = errors.New("the feed's answer is not a usable price")

// hyperliquidMarkets are dollar-quoted perpetuals. COTI may not be listed, and then has no book.
var hyperliquidMarkets = []struct{ symbol, coin string }{{"COTI", "COTI"}, {"WETH", "ETH"}, {"WBTC", "BTC"}, {"wADA", "ADA"}}

// A redirect would lead to a feed that the owner never approved.
var web = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// carbonRequests makes one request for each public asset, as the feed takes no lists.
func (s *Source) carbonRequests(base string) []*request {
	var requests []*request
	for _, asset := range manifest.Assets() {
		if base == "" || asset.IsPrivate() {
			continue
		}
		address := asset.Address.Hex()
		if asset.IsNative() {
			address = carbonNative
		}
		url := strings.TrimSuffix(base, "/") + "/v1/coti/market-rate?address=" + address + "&convert=USD"
		requests = append(requests, &request{venue: Carbon, fetch: func(ctx context.Context) ([]Quote, error) {
			return s.carbonRate(ctx, url, asset)
		}})
	}
	return requests
}

func (s *Source) carbonRate(ctx context.Context, url string, asset *manifest.Asset) ([]Quote, error) {
	// The rate has no date, so it counts from the time of asking.
	asked := s.now()
	var answer struct {
		Data *struct{ USD json.Number }
	}
	if err := fetchJSON(ctx, http.MethodGet, url, "", &answer); err != nil {
		return nil, err
	}
	if answer.Data == nil {
		return nil, errUnusable
	}
	if answer.Data.USD == "" {
		return nil, errUnlisted
	}
	usd, err := parseNumber(answer.Data.USD)
	if err != nil {
		return nil, err
	}
	return []Quote{{Carbon, asset, usd, asked, asked.Add(Lifetime)}}, nil
}

// hyperliquidRequests makes one request for each market: only the single book is dated.
func (s *Source) hyperliquidRequests(base string) []*request {
	if base == "" {
		return nil
	}
	var requests []*request
	for _, market := range hyperliquidMarkets {
		requests = append(requests, &request{venue: Hyperliquid, fetch: func(ctx context.Context) ([]Quote, error) {
			return s.hyperliquidMid(ctx, strings.TrimSuffix(base, "/")+"/info", market.coin, manifest.MustAsset(market.symbol))
		}})
	}
	return requests
}

func (s *Source) hyperliquidMid(ctx context.Context, url, coin string, asset *manifest.Asset) ([]Quote, error) {
	var book *struct {
		Coin   string
		Time   int64
		Levels [2][]struct{ Px json.Number }
	}
	if err := fetchJSON(ctx, http.MethodPost, url, fmt.Sprintf(`{"type":"l2Book","coin":%q}`, coin), &book); err != nil {
		return nil, err
	}
	if book == nil {
		return nil, errUnlisted
	}
	bids, asks := book.Levels[0], book.Levels[1]
	switch {
	case book.Coin != coin:
		return nil, errUnusable
	case len(bids) == 0 && len(asks) == 0: // delisted
		return nil, errUnlisted
	case len(bids) == 0 || len(asks) == 0:
		return nil, errUnusable
	}
	mid, err := midpoint(bids[0].Px, asks[0].Px)
	if err != nil {
		return nil, err
	}
	now, taken := s.now(), time.UnixMilli(book.Time)
	if taken.After(now.Add(maxAhead)) || !taken.After(now.Add(-Lifetime)) {
		return nil, errStale
	}
	return []Quote{{Hyperliquid, asset, mid, taken, earlier(taken, now).Add(Lifetime)}}, nil
}

// midpoint refuses a book that is crossed, or so wide that its middle says little.
func midpoint(bestBid, bestAsk json.Number) (*big.Rat, error) {
	bid, err := parseNumber(bestBid)
	if err != nil {
		return nil, err
	}
	ask, err := parseNumber(bestAsk)
	if err != nil || bid.Cmp(ask) > 0 || differ(ask, bid) {
		return nil, errUnusable
	}
	return bid.Add(bid, ask).Quo(bid, big.NewRat(2, 1)), nil
}

func fetchJSON[T any](ctx context.Context, method, url, body string, answer *T) error {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusBadRequest:
		return errUnlisted
	case response.StatusCode != http.StatusOK:
		return errUnusable
	}
	return json.Unmarshal(data, answer)
}

// parseNumber reads a positive JSON number exactly, bounding its digits and exponent first.
func parseNumber(number json.Number) (*big.Rat, error) {
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(number.String()), "e")
	value, err := amount.ParseDecimal(mantissa)
	if err != nil || value.Sign() == 0 {
		return nil, errUnusable
	}
	if power, err := strconv.Atoi(exponent); scaled && (err != nil || power < -maxExponent || power > maxExponent) {
		return nil, errUnusable
	}
	value.SetString(number.String())
	return value, nil
}

const (
	oracleDecimals = 18
	// oracleMaxAge is the oracle's own limit as deployed; its owner can only raise it.
	oracleMaxAge = time.Hour
	// timeBits holds any real Unix time, and none that overflows.
	timeBits = 40
)

type oracleRate struct {
	Rate, LastUpdated, BlockTimestamp *big.Int
}

func (s *Source) oracleRequest(client *node.Client) *request {
	return &request{venue: Oracle, fetch: func(ctx context.Context) ([]Quote, error) {
		var read func() ([]Quote, error)
		if err := client.Ask(ctx, func(b *node.Batch) { read = s.queueOracle(b) }); err != nil {
			return nil, err
		}
		return read()
	}}
}

// queueOracle returns a function that gives the good quotes once b has been
// read, together with the error of one that is missing.
func (s *Source) queueOracle(b *node.Batch) func() ([]Quote, error) {
	oracle := contract.Oracle.At(s.manifest.Oracle)
	var results []func() (Quote, error)
	for _, asset := range manifest.Assets() {
		if asset.OracleSymbol != "" {
			rate := node.View[oracleRate](b, oracle, "getPriceWithMeta", asset.OracleSymbol)
			results = append(results, func() (Quote, error) { return oracleQuote(asset, rate, s.now()) })
		}
	}
	return func() (quotes []Quote, problem error) {
		for _, result := range results {
			if quote, err := result(); err != nil {
				problem = err
			} else {
				quotes = append(quotes, quote)
			}
		}
		return quotes, problem
	}
}

func oracleQuote(asset *manifest.Asset, result node.Result[oracleRate], now time.Time) (Quote, error) {
	rate, err := result.Get()
	if data, reverted := node.Reverted(err); reverted && contract.Oracle.ErrorName(data) == "StaleOracleData" {
		return Quote{}, errStale
	}
	if err != nil {
		return Quote{}, err
	}
	if rate.Rate.Sign() == 0 || rate.BlockTimestamp.BitLen() > timeBits || rate.LastUpdated.Cmp(rate.BlockTimestamp) > 0 {
		return Quote{}, errUnusable
	}
	updated := time.Unix(rate.LastUpdated.Int64(), 0)
	tooOld := updated.Add(oracleMaxAge)
	// Our clock counts too, or a node stuck on an old block would pass for fresh.
	if !now.Before(tooOld) || time.Unix(rate.BlockTimestamp.Int64(), 0).After(tooOld) {
		return Quote{}, errStale
	}
	return Quote{Oracle, asset, amount.Whole(rate.Rate, oracleDecimals), updated, earlier(tooOld, now.Add(Lifetime))}, nil
}
