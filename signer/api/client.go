package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/tool"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/socket"
)

// The socket's three calls, each an HTTP POST of a Call.
const (
	// CallPath runs a tool.
	CallPath = "/call"
	// PresencePath never answers: an agent is connected for as long as it holds the call open.
	PresencePath = "/presence"
	// OverviewPath gives an Overview.
	OverviewPath = "/overview"
)

// Call is one request on the socket.
type Call struct {
	Version   string          `json:"version"`
	Agent     string          `json:"agent"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Overview is what `chainwhisper status` shows. It holds no amount.
type Overview struct {
	Version   string          `json:"version"`
	Network   string          `json:"network"`
	Simulated bool            `json:"simulated"`
	Wallet    *common.Address `json:"wallet"`
	// Mode is the tray icon's word: locked, stopped, waiting, paused, autonomous or manual.
	Mode         string           `json:"mode"`
	Problem      string           `json:"problem,omitempty"`
	Paused       bool             `json:"paused"`
	Stopped      bool             `json:"stopped"`
	PrivacyReady bool             `json:"privacyReady"`
	Waiting      int              `json:"waitingRequests"`
	Unfinished   int              `json:"unfinishedOperations"`
	Agents       []string         `json:"connectedAgents"`
	Policies     []PolicyOverview `json:"policies"`
}

// PolicyOverview is one policy that has not ended.
type PolicyOverview struct {
	Agent     string    `json:"agent"`
	Summary   string    `json:"summary"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Client calls the signer of one state directory. After socket.ErrNotRunning a call was
// not delivered; after any other error it may have been.
type Client struct{ web *http.Client }

// NewClient returns a client. It connects anew for each call, so it outlives the app's restarts.
func NewClient(directory string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return socket.Dial(ctx, directory)
	}
	return &Client{&http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Call runs a tool as the named agent.
func (c *Client) Call(ctx context.Context, agent, name string, arguments json.RawMessage) (tool.Result, error) {
	return post[tool.Result](ctx, c, CallPath, Call{Agent: agent, Tool: name, Arguments: arguments})
}

// Overview asks how the signer stands.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	return post[Overview](ctx, c, OverviewPath, Call{})
}

// Attend shows the agent as connected until ctx or the signer ends.
func (c *Client) Attend(ctx context.Context, agent string) {
	// The call only ever ends in an error, which is the news that it is over.
	_, _ = post[struct{}](ctx, c, PresencePath, Call{Agent: agent})
}

func post[T any](ctx context.Context, c *Client, path string, call Call) (answer T, err error) {
	const maxAnswer = 16 << 20
	call.Version = version.Number
	body, err := json.Marshal(call)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://signer"+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	response, err := c.web.Do(request)
	if err != nil {
		return answer, err
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer)
	return answer, errors.Join(err, response.Body.Close())
}

// patience is how long a halt waits for the signer to confirm it.
const patience = 2 * time.Second

// HaltTools names the tool that sets each halt.
var HaltTools = map[halt.Kind]string{halt.Pause: PauseAutonomy.Name, halt.Stop: TriggerKillSwitch.Name}

// Presence says whether a signer is at the socket.
type Presence string

// The three cases.
const (
	Running      Presence = "running"
	NotRunning   Presence = "not-running"
	NotAnswering Presence = "not-answering"
)

// presenceAfter tells from a call's error whether a signer is there.
func presenceAfter(err error) Presence {
	switch {
	case err == nil:
		return Running
	case errors.Is(err, socket.ErrNotRunning):
		return NotRunning
	}
	return NotAnswering
}

// Halt sets a halt durably in a network's directory, and never starts the app. The marker
// is written first: a signer that is absent or hung finds it before it next signs. The result
// is the signer's own if it is Running. An error means that the halt may not hold.
func (c *Client) Halt(ctx context.Context, agent, directory string, kind halt.Kind) (tool.Result, Presence, error) {
	unmarked := halt.Set(directory, kind)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := c.Call(ctx, agent, HaltTools[kind], nil)
	if err == nil && !result.IsError {
		return result, Running, nil
	}
	return result, presenceAfter(err), unmarked
}

// Probe is Overview for the owner's commands, which wait no longer than a halt does.
func (c *Client) Probe(ctx context.Context) (Overview, Presence) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	overview, err := c.Overview(ctx)
	return overview, presenceAfter(err)
}
