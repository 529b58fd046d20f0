// Package agents is the signer as agents see it: the local socket, and the tools behind it.
// It has no route to an approval or to the owner's controls.
package agents

import (
	"context"
	"errors"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/grant"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/session"
	"chainwhisper/signer/store"
)

// Signer is what the tools need of the signer that they serve.
type Signer struct {
	*session.Host
	State func() owner.State
	// Unlocked returns the wallet's authority, or what the owner must do before there is one.
	Unlocked func() (*authority.Authority, error)
	// Started is closed once the signer has looked for its wallet.
	Started <-chan struct{}
	// Show is nil where there is no desktop.
	Show func()
}

// caller is an agent at the socket. Its name is its own claim.
type caller struct {
	signer       *Signer
	name         string
	otherVersion bool
}

// request is a caller's call on an unlocked wallet.
type request struct {
	*authority.Authority
	agent string
}

// tools is everything that an agent can do.
func tools() []tool.Tool {
	return []tool.Tool{
		open(api.SignerStatus, caller.status),
		open(api.OpenControlPanel, caller.openPanel),
		open(api.PauseAutonomy, caller.pause),
		open(api.TriggerKillSwitch, caller.stop),
		open(api.AutonomyStatus, caller.autonomyStatus),
		// Those that need the owner to have allowed the agent ask for that themselves.
		unlocked(api.ExecuteAction, request.execute),
		unlocked(api.GetOperation, request.getOperation),
		unlocked(api.GetReceipt, request.getReceipt),
		unlocked(api.TightenLimits, request.tighten),
		unlocked(api.RequestAutonomy, request.requestAutonomy),
		unlocked(api.PrivateState, request.privateState),
		unlocked(api.SendOrderMessage, request.sendMessage),
		unlocked(api.ListOrderMessages, request.listMessages),
		unlocked(api.ReadOrderMessage, request.readMessage),
	}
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
func unlocked[A, R any](def tool.Def[A, R], handle func(request, context.Context, A) (R, error)) tool.Tool {
	return open(def, func(c caller, ctx context.Context, args A) (none R, _ error) {
		c.awaitStart(ctx)
		a, err := c.signer.Unlocked()
		if err != nil {
			c.signer.Notices.Post("An agent is waiting", "Open ChainWhisper to set up or unlock the wallet.")
			return none, &fault.Denial{Fault: fault.From(err), Tool: api.OpenControlPanel.Name}
		}
		return handle(request{a, c.name}, ctx, args)
	})
}

// awaitStart gives a call that has just started the app a few seconds for the wallet to open.
func (c caller) awaitStart(ctx context.Context) {
	select {
	case <-c.signer.Started:
	case <-time.After(5 * time.Second):
	case <-ctx.Done():
	}
}

func (c caller) autonomyStatus(context.Context, api.NoArguments) (status api.Autonomy, err error) {
	halted := c.signer.Halt.Current()
	if a, locked := c.signer.Unlocked(); locked == nil {
		status.Status, err = store.Query(a.Store, func(tx *store.Tx) (proposal.Status, error) { return policy.Status(tx, c.name, a.Now(), halted.Paused) })
	}
	status.GlobalPaused, status.Stopped = halted.Paused, halted.Stopped
	return status, err
}

func (c caller) pause(ctx context.Context, _ api.NoArguments) (api.Autonomy, error) {
	return c.halt(ctx, halt.Pause, "An agent or the command line paused it.")
}

func (c caller) stop(ctx context.Context, _ api.NoArguments) (api.Autonomy, error) {
	return c.halt(ctx, halt.Stop, "An agent or the command line stopped the signer.")
}

func (c caller) halt(ctx context.Context, kind halt.Kind, reason string) (api.Autonomy, error) {
	if err := c.signer.Halt.Set(kind, reason); err != nil {
		return api.Autonomy{}, err
	}
	return c.autonomyStatus(ctx, api.NoArguments{})
}

func (r request) tighten(_ context.Context, args proposal.Tightening) (proposal.Policy, error) {
	return r.Tighten(r.agent, args)
}

func (r request) requestAutonomy(ctx context.Context, args proposal.Request) (api.Answer[proposal.Policy], error) {
	var granted proposal.Policy
	err := r.Grants.Admit(ctx, r.agent)
	if err == nil {
		granted, err = r.RequestPolicy(ctx, r.agent, args.Proposal)
	}
	if errors.Is(err, grant.ErrPending) {
		return api.Waiting[proposal.Policy](), nil
	}
	return api.Granted(granted), err
}
