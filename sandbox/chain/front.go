package chain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

const (
	maxBatch    = 100
	maxBodySize = 5 << 20
)

// front is the chain's HTTP side: it routes and counts requests, and does to them what the faults say.
type front struct {
	chain               *Chain
	node                *rpc.Server
	carbon, hyperliquid *feed.Feed
	meter               meter
	closed              chan struct{}
	close               func()
}

func newFront(c *Chain) (*front, error) {
	f := &front{
		chain: c, node: rpc.NewServer(), carbon: feed.Carbon(), hyperliquid: feed.Hyperliquid(),
		meter: meter{calls: map[string]int{}}, closed: make(chan struct{}),
	}
	f.close = sync.OnceFunc(func() {
		close(f.closed)
		f.node.Stop()
	})
	return f, errors.Join(
		f.node.RegisterName("eth", ethAPI{c}),
		f.node.RegisterName("net", netAPI{c}),
		f.node.RegisterName("sandbox", controlAPI{c}),
	)
}

// ServeHTTP serves JSON-RPC at / and the feeds at their paths.
func (c *Chain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f := c.front
	switch {
	case r.Header["Origin"] != nil:
		http.Error(w, "the sandbox does not answer web pages", http.StatusForbidden)
	case r.URL.Path == "/":
		f.serveRPC(w, r)
	case r.URL.Path == feed.CarbonPath:
		f.serveFeed(f.meter.count(w, "carbon"), r, f.carbon)
	case r.URL.Path == feed.HyperliquidPath:
		f.serveFeed(f.meter.count(w, "hyperliquid"), r, f.hyperliquid)
	default:
		http.NotFound(w, r)
	}
}

// Connect returns a connection within this process, which ends with the chain. No fault
// touches its requests, and Stats leaves them out.
func (c *Chain) Connect() *rpc.Client {
	connection := rpc.DialInProc(c.front.node)
	go func() {
		<-c.front.closed
		connection.Close()
	}()
	return connection
}

func (f *front) serveFeed(w http.ResponseWriter, r *http.Request, source *feed.Feed) {
	f.delay(r, f.chain.activeFaults())
	source.ServeHTTP(w, r)
}

// request is as much of a JSON-RPC body as the front needs.
type request struct {
	batch bool
	calls []rpcCall
}

type rpcCall struct {
	ID     json.RawMessage
	Method string
}

// parseRequest leaves it to rpc.Server to refuse what is malformed.
func parseRequest(body []byte) request {
	q := request{batch: bytes.HasPrefix(bytes.TrimSpace(body), []byte("["))}
	if !q.batch {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	_ = json.Unmarshal(body, &q.calls)
	return q
}

func (q request) methods() []string {
	var names []string
	for _, call := range q.calls {
		names = append(names, call.Method)
	}
	return names
}

func (f *front) serveRPC(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodySize))
	if err != nil {
		http.Error(w, "the request is cut short or over 5 MiB", http.StatusRequestEntityTooLarge)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	q := parseRequest(body)
	// A client such as ethers batches a control with whatever else it is asking.
	if slices.ContainsFunc(q.calls, func(call rpcCall) bool { return strings.HasPrefix(call.Method, "sandbox_") }) {
		f.node.ServeHTTP(w, r)
		return
	}
	f.serveNode(f.meter.count(w, q.methods()...), r, q)
}

// defects are the faults that change what one request is told.
type defects struct{ lag, staleNonce bool }

type defectsKey struct{}

func defectsOf(ctx context.Context) defects {
	found, _ := ctx.Value(defectsKey{}).(defects)
	return found
}

func (f *front) serveNode(w http.ResponseWriter, r *http.Request, q request) {
	faults := f.chain.activeFaults()
	f.delay(r, faults)
	methods := q.methods()
	exposed := len(faults.Methods) == 0 || slices.ContainsFunc(methods, func(m string) bool { return slices.Contains(faults.Methods, m) })
	strikes := func(chance control.Chance) bool { return exposed && faults.strikes(chance) }
	run := func(w http.ResponseWriter) {
		stale := slices.Contains(methods, "eth_getTransactionCount") && strikes(faults.StaleNonces)
		f.chain.tick()
		f.node.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), defectsKey{}, defects{strikes(faults.Lag), stale})))
	}

	switch {
	case strikes(faults.Throttle) || faults.tooSoon():
		status := http.StatusTooManyRequests
		if faults.ThrottleAsForbidden {
			status = http.StatusForbidden
		}
		http.Error(w, http.StatusText(status), status)
	case strikes(faults.Hang):
		f.wait(r, faults, nil)
		panic(http.ErrAbortHandler)
	case strikes(faults.LoseRequests):
		panic(http.ErrAbortHandler)
	case q.batch && faults.NoBatches:
		reply(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"batch requests are not supported"}}`)
	case len(q.calls) > maxBatch || faults.MaxBatch > 0 && len(q.calls) > faults.MaxBatch:
		reply(w, fmt.Sprintf(`[{"jsonrpc":"2.0","id":%s,"error":{"code":-32600,"message":"batch too large"}}]`, q.calls[0].id()))
	case strikes(faults.LoseReplies):
		run(httptest.NewRecorder())
		panic(http.ErrAbortHandler)
	case strikes(faults.Rubbish):
		answer := httptest.NewRecorder()
		run(answer)
		text := answer.Body.String()
		rubbish := []string{"<html><body><h1>502 Bad Gateway</h1></body></html>", text[:len(text)/2], "", q.mistyped()}
		reply(w, rubbish[faults.choose(len(rubbish))])
	default:
		run(w)
	}
}

func (call rpcCall) id() string { return cmp.Or(string(call.ID), "null") }

// mistyped returns a well-formed answer whose results are not what any method returns.
func (q request) mistyped() string {
	var answers []string
	for _, call := range q.calls {
		answers = append(answers, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":"0xrubbish"}`, call.id()))
	}
	joined := strings.Join(answers, ",")
	if q.batch {
		return "[" + joined + "]"
	}
	return joined
}

func reply(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body) // It fails only when the client has left.
}

func (f *front) delay(r *http.Request, faults *activeFaults) {
	if faults.Latency > 0 {
		f.wait(r, faults, time.After(faults.Latency))
	}
}

// wait holds a request until the time comes, the client leaves, the faults change or the chain closes.
func (f *front) wait(r *http.Request, faults *activeFaults, until <-chan time.Time) {
	select {
	case <-until:
	case <-r.Context().Done():
	case <-faults.replaced:
	case <-f.closed:
	}
}
