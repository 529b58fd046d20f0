package api

import (
	"context"
	"errors"
	"time"

	"chainwhisper/runtime/tool"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/socket"
)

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
