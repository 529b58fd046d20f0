// Package control steers a running sandbox through its sandbox_ JSON-RPC methods.
// Controls are never counted, delayed or faulted.
package control

import (
	"context"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/feed"
)

const timeout = 30 * time.Second

// Stats counts the traffic since the start or the last reset.
type Stats struct {
	// Requests counts HTTP requests, to the feeds too.
	Requests int `json:"requests"`
	// Calls counts JSON-RPC calls by method, and feed requests as "carbon" and "hyperliquid".
	Calls map[string]int `json:"calls"`
	// ResponseBytes counts response bodies, which are never compressed.
	ResponseBytes int `json:"responseBytes"`
}

// Call is a message from any address, with no signature. A nil Value is zero.
type Call struct {
	From  common.Address `json:"from"`
	To    common.Address `json:"to"`
	Value *big.Int       `json:"value,omitempty"`
	Data  hexutil.Bytes  `json:"data,omitempty"`
}

// Client controls one sandbox. It is safe for concurrent use.
type Client struct{ rpc *rpc.Client }

// Dial returns a client for the sandbox at an HTTP URL. It sends nothing yet.
func Dial(url string) (*Client, error) {
	client, err := rpc.DialHTTP(url)
	if err != nil {
		return nil, fmt.Errorf("reading the sandbox's URL: %w", err)
	}
	return &Client{client}, nil
}

func (c *Client) call(result any, method string, args ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := c.rpc.CallContext(ctx, result, method, args...); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// Fund gives a wallet its starting balances. Repeating it for an address does nothing.
func (c *Client) Fund(wallet common.Address) error { return c.call(nil, "sandbox_fund", wallet) }

// Balance returns what an account holds, in base units, a private balance decrypted.
func (c *Client) Balance(asset *manifest.Asset, account common.Address) (*big.Int, error) {
	var balance hexutil.Big
	err := c.call(&balance, "sandbox_balance", asset, account)
	return balance.ToInt(), err
}

// Transact mines the calls in one block, or none of them if one fails.
func (c *Client) Transact(calls ...Call) error { return c.call(nil, "sandbox_transact", calls) }

// Stats returns the traffic counts.
func (c *Client) Stats() (Stats, error) {
	var stats Stats
	err := c.call(&stats, "sandbox_stats")
	return stats, err
}

// ResetStats zeroes the traffic counts.
func (c *Client) ResetStats() error { return c.call(nil, "sandbox_resetStats") }

// SetPrices moves the named prices in the oracle and both feeds.
func (c *Client) SetPrices(prices feed.Prices) error { return c.call(nil, "sandbox_setPrices", prices) }

// Advance moves the chain's clock forward.
func (c *Client) Advance(by time.Duration) error { return c.call(nil, "sandbox_advance", by) }

// SetFaults replaces all faults.
func (c *Client) SetFaults(faults Faults) error { return c.call(nil, "sandbox_setFaults", faults) }

// Mine makes a block of the waiting transactions, even while mining is held.
func (c *Client) Mine() error { return c.call(nil, "sandbox_mine") }

// Reorganise replaces the newest block that holds transactions with an empty one.
// They go back to the pool, or with drop are forgotten.
func (c *Client) Reorganise(drop bool) error { return c.call(nil, "sandbox_reorganise", drop) }
