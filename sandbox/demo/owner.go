package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/sandbox"
	"chainwhisper/sandbox/terminal"
	"chainwhisper/signer/api"
	"chainwhisper/signer/launch"
	"chainwhisper/signer/runner"
)

// linger leaves the app's finished review on the screen for a moment.
const linger = 3 * time.Second

// tradeForOwner is the main job, approved in the best place that works.
func (s *show) tradeForOwner(ctx context.Context) error {
	s.say("\n3. Your agent is asked: \"sell 5,000 USDC for COTI\"")
	if _, err := launch.Sibling(appProgram); s.Desktop && err != nil {
		s.say("   %s is not beside this program, so there will be no window.", appProgram)
	} else if s.Desktop {
		err := s.sellAtApp(ctx)
		if !errors.Is(err, errAppFailed) || ctx.Err() != nil {
			return err
		}
		s.say("   Going on without a window, as %v.", err)
	}
	owner := terminal.Owner{Mode: terminal.Approve, Out: s.Out}
	where := "Nobody is here to ask, so the demo approves by itself, which only a sandbox allows."
	if s.In != nil {
		// The end of the input declines both questions.
		owner.Mode, owner.In = terminal.Ask, io.MultiReader(s.In, strings.NewReader("\nn\nn\n"))
		where = "You are the owner. Allow the agent, then review its trade."
	}
	signer, err := s.signerAtTerminal(ctx, "terminal", owner)
	if err != nil {
		return err
	}
	return s.sell(ctx, signer, where)
}

func (s *show) sellAtApp(ctx context.Context) error {
	ctx, left := context.WithCancelCause(ctx)
	defer left(nil)
	signer, err := s.signerInApp(ctx, left)
	if err == nil {
		err = s.sell(ctx, signer, "You are the owner. In the app's window, allow the agent, then review its trade.")
	}
	if err != nil && errors.Is(context.Cause(ctx), errAppFailed) {
		return context.Cause(ctx)
	}
	if err == nil {
		wait(ctx, linger)
	}
	return err
}

func wait(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}

func (s *show) sell(ctx context.Context, signer *runningSigner, where string) error {
	before, err := s.balancesOf(signer.wallet)
	if err != nil {
		return err
	}
	outcome, err := s.swap(ctx, signer, where)
	if err != nil && signer.isApp {
		// The shim hears that the app has gone a moment before we do.
		wait(ctx, appExit)
	}
	if err != nil && errors.Is(context.Cause(ctx), errAppClosed) {
		outcome, err = "You closed the app, which ends the demo.", nil
	}
	if err := errors.Join(err, signer.silence()); err != nil {
		return err
	}
	s.say("\n   %s", outcome)
	return s.showBalances(signer.wallet, before)
}

// swap has an agent make the trade, and returns a sentence on how it ended.
func (s *show) swap(ctx context.Context, signer *runningSigner, where string) (string, error) {
	a, err := s.newTrader(ctx, "demo agent", signer)
	if err != nil {
		return "", err
	}
	p, err := a.prepare(ctx, "swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"5000"}`)
	if err != nil {
		return "", err
	}
	s.say("   The planner, which has no key, finds the best order: %s COTI. The agent hands the plan to the signer.", amount.Group(p.Selection.BuyAmount))
	s.say("   %s", where)
	switch op, err := a.execute(ctx, p); {
	case err != nil:
		return "", err
	case ended(op, runner.Completed):
		return "The agent learns that it paid " + inWords(op.Result.Paid) + " and received " + inWords(op.Result.Received) + ".", nil
	case ended(op, runner.Declined) && len(op.TransactionHashes) == 0:
		return "You did not approve, so nothing was signed and nothing changed. The agent is told so.", nil
	default:
		return "", a.unfinished(op)
	}
}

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
