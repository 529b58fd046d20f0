package chain

import (
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

// controlAPI is the sandbox_ namespace. Package control is its client, and documents it.
type controlAPI struct{ chain *Chain }

func (api controlAPI) Fund(wallet common.Address) error { return api.chain.Fund(wallet) }

func (api controlAPI) Balance(asset manifest.Asset, account common.Address) (*hexutil.Big, error) {
	if asset.Symbol == "" {
		return nil, errors.New("name the asset by its symbol")
	}
	balance, err := api.chain.Balance(&asset, account)
	return (*hexutil.Big)(balance), err
}

func (api controlAPI) Transact(calls []Call) error {
	_, err := api.chain.Transact(calls...)
	return err
}

func (api controlAPI) Stats() control.Stats { return api.chain.Stats() }

func (api controlAPI) ResetStats() { api.chain.ResetStats() }

func (api controlAPI) SetPrices(prices feed.Prices) error { return api.chain.SetPrices(prices) }

func (api controlAPI) Advance(by time.Duration) error { return api.chain.Advance(by) }

func (api controlAPI) SetFaults(faults control.Faults) error { return api.chain.SetFaults(faults) }

func (api controlAPI) Mine() { api.chain.Mine() }

func (api controlAPI) Reorganise(drop bool) error { return api.chain.Reorganise(drop) }

// meter counts traffic.
type meter struct {
	mu              sync.Mutex // guards the fields below
	requests, bytes int
	calls           map[string]int
}

// count records a request with its calls, and returns a writer that records the answer's size.
func (m *meter) count(w http.ResponseWriter, calls ...string) http.ResponseWriter {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	for _, name := range calls {
		m.calls[name]++
	}
	return meteredWriter{w, m}
}

type meteredWriter struct {
	http.ResponseWriter
	meter *meter
}

func (w meteredWriter) Write(data []byte) (int, error) {
	w.meter.mu.Lock()
	w.meter.bytes += len(data)
	w.meter.mu.Unlock()
	return w.ResponseWriter.Write(data)
}

// Stats returns the traffic since the start or the last reset, without the controls'.
func (c *Chain) Stats() control.Stats {
	m := &c.front.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	return control.Stats{Requests: m.requests, Calls: maps.Clone(m.calls), ResponseBytes: m.bytes}
}

// ResetStats zeroes the traffic counts.
func (c *Chain) ResetStats() {
	m := &c.front.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests, m.bytes = 0, 0
	clear(m.calls)
}
