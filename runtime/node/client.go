// Package node talks to a JSON-RPC node that it does not trust.
//
// Queue what is needed on a Batch inside Client.Read, which sends it in as few requests
// as the node allows and answers all of it from one block. Every error is a
// provider_error in our own words; the node's text is kept only as its cause.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/rpc"
	"golang.org/x/sync/errgroup"

	"chainwhisper/runtime/fault"
)

const (
	maxBatch         = 100
	maxInFlight      = 8
	maxResponseBytes = 64 << 20
	requestTimeout   = 10 * time.Second
	attempts         = 4
	firstRetry       = 200 * time.Millisecond
	// A refused batch size is tried again after this long, since the refusal may have been a glitch.
	batchLimitMemory = 5 * time.Minute
)

var errBatchRefused = errors.New("the node refused the batch")

// Client is safe for concurrent use.
type Client struct {
	rpc *rpc.Client

	mu           sync.Mutex // guards the two fields below
	batchLimit   int
	limitExpires time.Time
}

// Dial returns a client for an HTTP or HTTPS address. It sends nothing yet.
func Dial(url string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxInFlight
	web := &http.Client{
		Transport: cappedTransport{transport},
		Timeout:   requestTimeout,
		// A redirect would lead to a node that the owner never approved.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	client, err := rpc.DialOptions(context.Background(), url, rpc.WithHTTPClient(web))
	if err != nil {
		return nil, fault.New(fault.Provider, "the node's address cannot be used").Because(err)
	}
	return Over(client), nil
}

// Over returns a client that uses a connection made elsewhere.
func Over(connection *rpc.Client) *Client { return &Client{rpc: connection} }

type cappedTransport struct{ http.RoundTripper }

func (t cappedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	}
	return response, err
}

// BatchLimit returns how many calls go into one request: fewer than 100 after a refusal.
func (c *Client) BatchLimit() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().After(c.limitExpires) {
		return maxBatch
	}
	return c.batchLimit
}

func (c *Client) lowerBatchLimit(limit int) {
	limit = min(limit, c.BatchLimit())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batchLimit, c.limitExpires = limit, time.Now().Add(batchLimitMemory)
}

// send answers every call at block, in concurrent requests if one cannot hold them.
func (c *Client) send(ctx context.Context, calls []*call, block string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	for chunk := range slices.Chunk(calls, c.BatchLimit()) {
		group.Go(func() error {
			err := c.request(ctx, chunk, block)
			if errors.Is(err, errBatchRefused) {
				c.lowerBatchLimit(len(chunk) / 2)
				return c.send(ctx, chunk, block)
			}
			return err
		})
	}
	return group.Wait()
}

// request makes one HTTP request, and repeats it with back-off while it fails in transit.
func (c *Client) request(ctx context.Context, calls []*call, block string) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier = firstRetry, 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		if len(calls) == 1 {
			return struct{}{}, c.single(ctx, calls[0], block)
		}
		return struct{}{}, c.batch(ctx, calls, block)
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(2*requestTimeout))
	if err == nil || errors.Is(err, errBatchRefused) {
		return err
	}
	return unreachable(err)
}

func (c *Client) single(ctx context.Context, one *call, block string) error {
	var raw json.RawMessage
	err := c.rpc.CallContext(ctx, &raw, one.method, one.params(block)...)
	if err != nil && !Refused(err) {
		return err
	}
	return one.answer(raw, err)
}

func (c *Client) batch(ctx context.Context, calls []*call, block string) error {
	raws := make([]json.RawMessage, len(calls))
	elements := make([]rpc.BatchElem, len(calls))
	for i, each := range calls {
		elements[i] = rpc.BatchElem{Method: each.method, Args: each.params(block), Result: &raws[i]}
	}
	err := c.rpc.BatchCallContext(ctx, elements)
	if refusesBatch(err, elements) {
		return backoff.Permanent(errBatchRefused)
	}
	if err != nil {
		return err
	}
	var throttled error
	for i, each := range calls {
		throttled = errors.Join(throttled, each.answer(raws[i], elements[i].Error))
	}
	return throttled
}

// refusesBatch recognises the ways in which nodes say that a batch is unwelcome or too
// large: one error object, a client error status, or answers left out.
func refusesBatch(err error, elements []rpc.BatchElem) bool {
	if _, notAList := errors.AsType[*json.UnmarshalTypeError](err); notAList {
		return true
	}
	if status, ok := errors.AsType[rpc.HTTPError](err); ok {
		return status.StatusCode == http.StatusBadRequest || status.StatusCode == http.StatusRequestEntityTooLarge
	}
	return slices.ContainsFunc(elements, func(e rpc.BatchElem) bool {
		return errors.Is(e.Error, rpc.ErrMissingBatchResponse) || Says(e.Error, "response too large")
	})
}

const retryAdvice = "Try again shortly; if it persists, ask the owner to run `chainwhisper doctor`."

func unreachable(cause error) error {
	message := "the node did not answer properly"
	status, _ := errors.AsType[rpc.HTTPError](cause)
	if status.StatusCode == http.StatusTooManyRequests || status.StatusCode == http.StatusForbidden {
		message = "the node is limiting our requests"
	}
	return fault.New(fault.Provider, "%s", message).Then(retryAdvice).Because(cause)
}

// Unreadable returns the error for an answer that cannot be what the call returns.
func Unreadable(cause error) error {
	return fault.New(fault.Provider, "the node gave an answer that cannot be read").Then(retryAdvice).Because(cause)
}

func refused(method string, cause error) error {
	return fault.New(fault.Provider, "the node refused %s", method).Then(retryAdvice).Because(cause)
}

// Refused reports whether the node answered a call with an error, as opposed to not answering.
func Refused(err error) bool {
	_, ok := errors.AsType[rpc.Error](err)
	return ok
}

// Says reports whether the node refused a call with a message that holds phrase.
func Says(err error, phrase string) bool {
	refusal, ok := errors.AsType[rpc.Error](err)
	return ok && strings.Contains(strings.ToLower(refusal.Error()), phrase)
}

// Reverted reports whether a call ran and reverted, and with which data.
func Reverted(err error) (data []byte, reverted bool) {
	const revertCode = 3
	refusal, ok := errors.AsType[rpc.Error](err)
	if !ok || refusal.ErrorCode() != revertCode && !Says(err, "revert") {
		return nil, false
	}
	if withData, ok := errors.AsType[rpc.DataError](err); ok {
		text, _ := withData.ErrorData().(string)
		data = common.FromHex(text)
	}
	return data, true
}
