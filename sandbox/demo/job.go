package demo

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"chainwhisper/runtime/amount"
	"chainwhisper/sandbox/terminal"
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
