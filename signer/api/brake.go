package api

import (
	"context"
	"errors"
	"time"

	"chainwhisper/runtime/tool"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/socket"
)

// patience is how long a brake waits for the signer to confirm it.
const patience = 2 * time.Second

// BrakeTools names the tool that sets each brake.
var BrakeTools = map[halt.Kind]string{halt.Pause: PauseAutonomy.Name, halt.Stop: TriggerKillSwitch.Name}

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

// Brake sets a brake durably in a network's directory, and never starts the app. The marker
// is written first: a signer that is absent or hung finds it before it next signs. The result
// is the signer's own if it is Running. An error means that the brake may not hold.
func (c *Client) Brake(ctx context.Context, agent, directory string, kind halt.Kind) (tool.Result, Presence, error) {
	unmarked := halt.Set(directory, kind)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := c.Call(ctx, agent, BrakeTools[kind], nil)
	if err == nil && !result.IsError {
		return result, Running, nil
	}
	return result, presenceAfter(err), unmarked
}

// Look is Overview for the owner's commands, which wait no longer than a brake does.
func (c *Client) Look(ctx context.Context) (Overview, Presence) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	overview, err := c.Overview(ctx)
	return overview, presenceAfter(err)
}
