package grant

import (
	"cmp"
	"context"
	"errors"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const savedHalt = store.Table[halt.State]("brakes")

// The refusals while halted.
var (
	ErrStopped = fault.New(fault.Stopped, "the signer is stopped, and refuses every write from agents").
			Then("Only the owner can clear the stop, in the ChainWhisper app.")
	ErrPaused = policy.Denied(fault.New(policy.GlobalPaused, "autonomy is paused").
			Then("Only the owner can resume it. Without policyId the owner is asked instead."))
)

// RefuseIfStopped returns ErrStopped while the signer is stopped.
func (g *Grants) RefuseIfStopped() error {
	if g.Halt.Current().Stopped {
		return ErrStopped
	}
	return nil
}

// LoadHalt joins the store's halt with what was set while the wallet was locked, and keeps it from now on.
func (g *Grants) LoadHalt() error {
	saved, err := savedHalt.Read(g.Store, store.Only)
	if err != nil {
		return err
	}
	g.Halt.Add(saved)
	g.Halt.Attach(g.keepHalt)
	return g.Halt.Sync()
}

// keepHalt is the halt.Keeper.
func (g *Grants) keepHalt(state halt.State) error {
	what := "paused autonomy"
	if state.Stopped {
		what = "stopped the signer"
		g.dismiss(ErrStopped, actor.Actor.IsAgent)
	}
	g.Runner.Abort(ErrPaused, func(op *runner.Operation) bool { return op.By.Kind == actor.Policy })
	if saved, err := savedHalt.Read(g.Store, store.Only); err != nil || saved.Paused && saved.Stopped == state.Stopped {
		return err
	}
	var paused []string
	err := g.Change(audit.Event{By: audit.Signer, What: what + ". " + state.Reason}, func(tx *store.Tx) error {
		current, err := policy.Current(tx, g.Now())
		for _, p := range current {
			paused = append(paused, p.ID)
		}
		return errors.Join(err, policy.PauseAll(tx, g.Now()), savedHalt.Put(tx, store.Only, state))
	})
	if len(paused) > 0 || state.Stopped {
		g.Notices.Post("ChainWhisper "+what, cmp.Or(state.Reason, "It was done from outside the app."))
		g.ReportStandingOrders(paused...)
	}
	return err
}

// release asks the owner, and then leaves only the halt in next.
func (g *Grants) release(ctx context.Context, content owner.Content, next halt.State, what string, change func(*store.Tx) error) error {
	err := g.Halt.Clear(next, func() error { return g.Approvals.Confirm(ctx, actor.TheOwner, content) }, func() error {
		return g.OwnerDid(what, func(tx *store.Tx) error { return errors.Join(change(tx), savedHalt.Put(tx, store.Only, next)) })
	})
	if errors.Is(err, halt.ErrOvertaken) {
		return fault.New(policy.PoliciesChanged, "%v", err)
	}
	return err
}

// ClearStop asks the owner whether agents may ask again. Autonomy stays paused.
func (g *Grants) ClearStop(ctx context.Context) error {
	state := g.Halt.Current()
	if !state.Stopped {
		return nil
	}
	content := owner.Content{
		Title: "Clear the stop?", Button: "Clear stop", Guarded: true,
		Notes: []string{"Agents can ask you to confirm trades again. Policies stay paused until you resume them."},
	}
	return g.release(ctx, content, halt.State{Paused: true, Reason: state.Reason}, "cleared the stop", func(*store.Tx) error { return nil })
}

// Resume shows the owner the paused policies, and makes exactly those active again.
func (g *Grants) Resume(ctx context.Context) error {
	state := g.Halt.Current()
	if state.Stopped {
		return fault.New(fault.Stopped, "clear the stop before resuming")
	}
	if err := g.Halt.Sync(); err != nil || !state.Paused {
		return err
	}
	prices := g.Prices.Snapshot(ctx)
	shown, err := store.Query(g.Store, func(tx *store.Tx) (policy.Resumption, error) { return policy.PrepareResume(tx, g.Now(), prices) })
	if err != nil {
		return err
	}
	if state.Reason != "" {
		shown.Content.Notes = append(shown.Content.Notes, "Why it was paused: "+state.Reason)
	}
	return g.release(ctx, shown.Content, halt.State{}, "resumed autonomy", func(tx *store.Tx) error { return policy.Resume(tx, shown, g.Now()) })
}
