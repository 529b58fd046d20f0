package price

import (
	"context"
	"math/big"
	"time"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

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
