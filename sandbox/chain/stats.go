package chain

import (
	"maps"
	"net/http"
	"sync"

	"chainwhisper/sandbox/control"
)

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
