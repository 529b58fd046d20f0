package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/sandbox"
	"chainwhisper/sandbox/terminal"
	"chainwhisper/signer/api"
	"chainwhisper/signer/launch"
)

const (
	appProgram = "chainwhisper-app"
	appStart   = 20 * time.Second
	appExit    = 3 * time.Second
	poll       = 10 * time.Millisecond
)

// The ways in which the app can leave before the trade has ended.
var (
	errAppFailed = errors.New("the app could not run here")
	errAppClosed = errors.New("you closed the app")
)

// runningSigner is a signer in this process or in the app.
type runningSigner struct {
	directory string
	wallet    common.Address
	isApp     bool
	// silence ends the answering of requests, and returns once nothing more will be printed.
	silence func() error
}

// signerAtTerminal runs a signer in this process. The owner needs no Controls yet.
func (s *show) signerAtTerminal(ctx context.Context, name string, owner terminal.Owner) (*runningSigner, error) {
	served, err := sandbox.Serve(ctx, filepath.Join(s.folder, name), s.url)
	if err != nil {
		return nil, err
	}
	s.atEnd(served.Close)
	owner.Controls = served
	ctx, cancel := context.WithCancel(ctx)
	finished := make(chan error, 1)
	go func() { finished <- owner.Run(ctx) }()
	silence := sync.OnceValue(func() error {
		cancel()
		return <-finished
	})
	s.atEnd(silence)
	return &runningSigner{directory: served.Network().Directory, wallet: served.State().Wallet, silence: silence}, nil
}

// signerInApp runs the tray app. When that exits, left is called with errAppFailed or errAppClosed.
func (s *show) signerInApp(ctx context.Context, left context.CancelCauseFunc) (*runningSigner, error) {
	directory := filepath.Join(s.folder, "desktop")
	if err := sandbox.Select(ctx, directory, s.url); err != nil {
		return nil, err
	}
	app, err := command(ctx, appProgram, directory, "--background")
	if err != nil {
		return nil, err
	}
	if err := s.startApp(app, left); err != nil {
		return nil, fmt.Errorf("%w: %w", errAppFailed, err)
	}
	starting, cancel := context.WithTimeoutCause(ctx, appStart, fmt.Errorf("%w: it did not start in time", errAppFailed))
	defer cancel()
	for client := api.NewClient(directory); starting.Err() == nil; time.Sleep(poll) {
		if overview, err := client.Overview(starting); err == nil && overview.Wallet != nil {
			// Otherwise the shim would replace an app that quits with one that outlives the demo.
			return &runningSigner{directory: directory, wallet: *overview.Wallet, isApp: true, silence: func() error { return nil }}, launch.Forget(directory)
		}
	}
	return nil, context.Cause(starting)
}

func (s *show) startApp(app *exec.Cmd, left context.CancelCauseFunc) error {
	var log bytes.Buffer
	app.Stderr, app.WaitDelay = &log, appExit
	app.Cancel = func() error {
		// Windows has no such signal.
		if app.Process.Signal(syscall.SIGTERM) != nil {
			return app.Process.Kill()
		}
		return nil
	}
	if err := app.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		if err := app.Wait(); err != nil {
			firstLine, _, _ := bytes.Cut(log.Bytes(), []byte("\n"))
			left(fmt.Errorf("%w: %w, %.200q", errAppFailed, err, firstLine))
		}
		left(errAppClosed)
	}()
	s.atEnd(func() error {
		left(nil)
		<-exited
		return nil
	})
	return nil
}
