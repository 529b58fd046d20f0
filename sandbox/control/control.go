// Package control steers a running sandbox through its sandbox_ JSON-RPC methods.
// Controls are never counted, delayed or faulted.
package control

import (
	"context"
	"errors"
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

// Chance is a probability from 0, never, to 1, always.
type Chance float64

// Faults is everything that can be wrong with a sandbox. The zero value is a healthy one,
// and setting it replaces all earlier faults. Durations are nanoseconds in JSON.
type Faults struct {
	// Seed starts the sequence that decides every Chance.
	Seed uint64 `json:"seed,omitempty"`
	// Strikes, if not zero, ends all chances once they have come up this many times in all.
	Strikes int `json:"strikes,omitempty"`
	// Methods, if not empty, spares requests with none of these methods from the chances down to Lag.
	Methods []string `json:"methods,omitempty"`

	// Throttle answers HTTP 429 without running the request.
	Throttle Chance `json:"throttle,omitempty"`
	// Hang never answers. The connection ends when the client gives up or the faults are set again.
	Hang Chance `json:"hang,omitempty"`
	// LoseRequests closes the connection without running the request.
	LoseRequests Chance `json:"loseRequests,omitempty"`
	// LoseReplies runs the request, then closes the connection.
	LoseReplies Chance `json:"loseReplies,omitempty"`
	// Rubbish runs the request, then answers with HTML, cut JSON, nothing, or results of the wrong type.
	Rubbish Chance `json:"rubbish,omitempty"`
	// StaleNonces reports a transaction count that is one too low.
	StaleNonces Chance `json:"staleNonces,omitempty"`
	// Lag answers as a node that is one block behind and has not seen the pool.
	Lag Chance `json:"lag,omitempty"`

	// Latency delays every request, to the feeds too.
	Latency time.Duration `json:"latency,omitempty"`
	// MinInterval throttles a request that comes sooner than this after the last one served.
	MinInterval time.Duration `json:"minInterval,omitempty"`
	// ThrottleAsForbidden throttles with HTTP 403.
	ThrottleAsForbidden bool `json:"throttleAsForbidden,omitempty"`
	// NoBatches refuses every batch with a single error.
	NoBatches bool `json:"noBatches,omitempty"`
	// MaxBatch lowers the limit of 100 calls in a batch.
	MaxBatch int `json:"maxBatch,omitempty"`
	// MaxPage lowers the `limit` argument of every paged view of the escrows, readers and messaging.
	MaxPage int64 `json:"maxPage,omitempty"`
	// MaxLogBlocks and MaxLogs refuse an eth_getLogs over more blocks, or with more results.
	MaxLogBlocks uint64 `json:"maxLogBlocks,omitempty"`
	MaxLogs      int    `json:"maxLogs,omitempty"`
	// NoBaseFee leaves baseFeePerGas out of headers, and refuses transactions of type 2.
	NoBaseFee bool `json:"noBaseFee,omitempty"`

	// BlockTime makes a block this often, instead of one for each transaction.
	BlockTime time.Duration `json:"blockTime,omitempty"`
	// HoldMining leaves transactions in the pool until Mine is called.
	HoldMining bool `json:"holdMining,omitempty"`
	// Reorganise replaces the newest block just before the next is mined. Its transactions run again in that next one.
	Reorganise Chance `json:"reorganise,omitempty"`
	// GasPrice replaces the base fee, in wei. A transaction that offers less waits in the pool.
	GasPrice *big.Int `json:"gasPrice,omitempty"`

	// ChangedCode gives these contracts another code hash, with the same size and behaviour.
	ChangedCode []manifest.Key `json:"changedCode,omitempty"`
	// EscrowFee replaces the fee of all four escrows, in wei.
	EscrowFee *big.Int `json:"escrowFee,omitempty"`
	// PortalPaused pauses every bridge.
	PortalPaused bool `json:"portalPaused,omitempty"`

	Oracle      feed.Fault `json:"oracle,omitzero"`
	Carbon      feed.Fault `json:"carbon,omitzero"`
	Hyperliquid feed.Fault `json:"hyperliquid,omitzero"`
}

// Check refuses faults that the sandbox cannot apply.
func (f Faults) Check() error {
	for _, chance := range []Chance{f.Throttle, f.Hang, f.LoseRequests, f.LoseReplies, f.Rubbish, f.StaleNonces, f.Lag, f.Reorganise} {
		if chance < 0 || chance > 1 {
			return fmt.Errorf("a chance must be from 0 to 1, not %v", chance)
		}
	}
	for _, wei := range []*big.Int{f.GasPrice, f.EscrowFee} {
		if wei != nil && (wei.Sign() < 0 || wei.BitLen() > 128) {
			return errors.New("gasPrice and escrowFee must be from 0 to 2^128-1 wei")
		}
	}
	for _, key := range f.ChangedCode {
		if _, pinned := manifest.Sandbox().Contract(key); !pinned {
			return fmt.Errorf("changedCode names %q, which is not a pinned contract", key)
		}
	}
	return errors.Join(f.Oracle.Check(), f.Carbon.Check(), f.Hyperliquid.Check())
}
