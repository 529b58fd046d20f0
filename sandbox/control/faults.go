package control

import (
	"errors"
	"fmt"
	"math/big"
	"time"

	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/feed"
)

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
