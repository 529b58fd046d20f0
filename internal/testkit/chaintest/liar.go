package chaintest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"chainwhisper/internal/testkit/check"
)

// The methods that tests lie about most.
const (
	SendMethod    = "eth_sendRawTransaction"
	ReceiptMethod = "eth_getTransactionReceipt"
)

// Call is one JSON-RPC call.
type Call struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params,omitempty"`
}

// Transaction decodes what a call of SendMethod sends.
func (c Call) Transaction(t testing.TB) *types.Transaction {
	var raw hexutil.Bytes
	var tx types.Transaction
	if json.Unmarshal(c.Params[0], &raw) != nil || tx.UnmarshalBinary(raw) != nil {
		t.Errorf("%s is no transaction", c.Params[0])
	}
	return &tx
}

// Answer is the answer to one call.
type Answer struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// Encoded returns a value as JSON.
func Encoded[T any](value T) json.RawMessage { return check.Must(json.Marshal(value)) }

// NodeError is a node's refusal.
func NodeError(code int, message string) Answer {
	return Answer{Error: fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, Encoded(message))}
}

// Lie answers one call. It may put that call, or any other, to Liar.Truth.
type Lie func(Call) Answer

// Liar is a node in front of a test's chain, whose every answer the test can change.
// The Sandbox's own URL and Client are never lied to.
type Liar struct {
	*Sandbox
	LyingURL string
	// Requests counts HTTP requests. The chain's own count takes each call of a batch for one.
	Requests atomic.Int32

	lie atomic.Pointer[Lie]
}

// NewLiar starts a chain with no orders, behind a node that is honest so far.
func NewLiar(t testing.TB) *Liar {
	l := &Liar{Sandbox: New(t)}
	l.BeHonest()
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.LyingURL = server.URL
	return l
}

// Tell has lie answer every call from now on.
func (l *Liar) Tell(lie Lie) { l.lie.Store(&lie) }

// BeHonest ends the lying.
func (l *Liar) BeHonest() { l.Tell(l.Truth) }

// LieAbout tells the truth about every other method.
func (l *Liar) LieAbout(method string, lie Lie) {
	l.Tell(func(call Call) Answer {
		if call.Method != method {
			return l.Truth(call)
		}
		return lie(call)
	})
}

// Truth puts a call to the real chain.
func (l *Liar) Truth(call Call) (answer Answer) {
	request, recorder := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(Encoded(call))), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	l.Chain.ServeHTTP(recorder, request)
	if json.Unmarshal(recorder.Body.Bytes(), &answer) != nil {
		return NodeError(-32603, "the chain gave no answer")
	}
	return answer
}

func (l *Liar) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.Requests.Add(1)
	if r.URL.Path != "/" {
		l.Chain.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // A request that was cut short does not decode.
	var calls []Call
	var single Call
	switch {
	case json.Unmarshal(body, &calls) == nil:
		answers := make([]Answer, len(calls))
		for i, call := range calls {
			answers[i] = l.answer(call)
		}
		_, _ = w.Write(Encoded(answers)) // The caller may have left.
	case json.Unmarshal(body, &single) == nil:
		_, _ = w.Write(Encoded(l.answer(single))) // Likewise.
	}
}

func (l *Liar) answer(call Call) Answer {
	answer := (*l.lie.Load())(call)
	answer.Version, answer.ID = call.Version, call.ID
	return answer
}
