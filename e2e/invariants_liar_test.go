package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"chainwhisper/internal/testkit/chaintest"
)

type rpcCall struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params,omitempty"`
}

type rpcAnswer struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// lie answers one call. It may put that call, or any other, to the real chain.
type lie func(call rpcCall, truth func(rpcCall) rpcAnswer) rpcAnswer

// liar is a node in front of a test's chain, whose every answer the test can change.
type liar struct {
	*chaintest.Sandbox
	url string
	lie atomic.Pointer[lie]
}

func newLiar(t *testing.T) *liar {
	l := &liar{Sandbox: chaintest.New(t)}
	l.beHonest()
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *liar) tell(lie lie) { l.lie.Store(&lie) }

func (l *liar) beHonest() {
	l.tell(func(call rpcCall, truth func(rpcCall) rpcAnswer) rpcAnswer { return truth(call) })
}

// lieAbout tells the truth about every other method.
func (l *liar) lieAbout(method string, lie lie) {
	l.tell(func(call rpcCall, truth func(rpcCall) rpcAnswer) rpcAnswer {
		if call.Method != method {
			return truth(call)
		}
		return lie(call, truth)
	})
}

func (l *liar) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" {
		l.Chain.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // A request that was cut short does not decode.
	var calls []rpcCall
	var single rpcCall
	switch {
	case json.Unmarshal(body, &calls) == nil:
		answers := make([]rpcAnswer, len(calls))
		for i, call := range calls {
			answers[i] = l.answer(call)
		}
		_, _ = w.Write(encoded(answers)) // The caller may have left.
	case json.Unmarshal(body, &single) == nil:
		_, _ = w.Write(encoded(l.answer(single))) // Likewise.
	}
}

func (l *liar) answer(call rpcCall) rpcAnswer {
	answer := (*l.lie.Load())(call, l.truth)
	answer.Version, answer.ID = call.Version, call.ID
	return answer
}

func (l *liar) truth(call rpcCall) (answer rpcAnswer) {
	request, recorder := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(encoded(call))), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	l.Chain.ServeHTTP(recorder, request)
	if json.Unmarshal(recorder.Body.Bytes(), &answer) != nil {
		return nodeError(-32603, "the chain gave no answer")
	}
	return answer
}

func nodeError(code int, message string) rpcAnswer {
	return rpcAnswer{Error: encoded(object{"code": code, "message": message})}
}

func encoded[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
