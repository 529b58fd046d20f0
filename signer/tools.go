package signer

import (
	"context"
	"errors"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
)

// tools is everything that an agent can do.
func tools() []tool.Tool {
	return append([]tool.Tool{
		open(api.SignerStatus, caller.status),
		open(api.OpenControlPanel, caller.openPanel),
		open(api.PauseAutonomy, caller.pause),
		open(api.TriggerKillSwitch, caller.stop),
		open(api.AutonomyStatus, caller.autonomyStatus),
		// An operation asks for its agent's admission itself, so that the agent can poll it meanwhile.
		unlocked(api.ExecuteAction, (*session).execute),
		unlocked(api.GetOperation, (*session).getOperation),
		unlocked(api.GetReceipt, (*session).getReceipt),
		unlocked(api.TightenLimits, (*session).tighten),
		admitted(api.RequestAutonomy, (*session).requestAutonomy),
	}, privateTools()...)
}

type callerKey struct{}

// open binds a tool that works for anyone, in any state.
func open[A, R any](def tool.Def[A, R], handle func(caller, context.Context, A) (R, error)) tool.Tool {
	return def.Handle(func(ctx context.Context, args A) (R, error) {
		ctx, cancel := context.WithTimeout(ctx, tool.MaxWait)
		defer cancel()
		return handle(ctx.Value(callerKey{}).(caller), ctx, args)
	})
}

// unlocked binds a tool that needs the wallet to be unlocked.
func unlocked[A, R any](def tool.Def[A, R], handle func(*session, context.Context, caller, A) (R, error)) tool.Tool {
	return open(def, func(c caller, ctx context.Context, args A) (none R, _ error) {
		c.signer.awaitStart(ctx)
		s, err := c.signer.unlocked()
		if err != nil {
			c.signer.notices.post("An agent is waiting", "Open ChainWhisper to set up or unlock the wallet.")
			return none, &tool.Denial{Fault: fault.From(err), Tool: api.OpenControlPanel.Name}
		}
		return handle(s, ctx, c, args)
	})
}

// admitted binds a tool that also needs the owner to have allowed the agent. The handler
// may return errPending.
func admitted[A, T any](def tool.Def[A, api.Answer[T]], handle func(*session, context.Context, caller, A) (T, error)) tool.Tool {
	return unlocked(def, func(s *session, ctx context.Context, c caller, args A) (api.Answer[T], error) {
		var value T
		err := s.admit(ctx, c.name)
		if err == nil {
			value, err = handle(s, ctx, c, args)
		}
		if errors.Is(err, errPending) {
			return api.Waiting[T](), nil
		}
		return api.Granted(value), err
	})
}
