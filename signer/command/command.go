// Package command carries out the owner's controls that need an unlocked wallet.
package command

import (
	"context"
	"errors"
	"io"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/owner"
)

// Commands is that part of owner.Controls, whose comments it follows.
type Commands struct {
	// Unlocked returns the wallet's authority, or what the owner must do before there is one.
	Unlocked func() (*authority.Authority, error)
}

func (c Commands) with(act func(*authority.Authority) error) error {
	a, err := c.Unlocked()
	if err != nil {
		return err
	}
	return act(a)
}

// Resume implements owner.Controls.
func (c Commands) Resume(ctx context.Context) error {
	return c.with(func(a *authority.Authority) error { return a.Resume(ctx) })
}

// ClearStop implements owner.Controls.
func (c Commands) ClearStop(ctx context.Context) error {
	return c.with(func(a *authority.Authority) error { return a.ClearStop(ctx) })
}

// CreatePolicy implements owner.Controls.
func (c Commands) CreatePolicy(ctx context.Context, wanted owner.PolicyDraft) error {
	return c.with(func(a *authority.Authority) error { return a.CreatePolicy(ctx, wanted) })
}

// Revoke implements owner.Controls.
func (c Commands) Revoke(policyID string) error {
	return c.with(func(a *authority.Authority) error { return a.Revoke(policyID) })
}

// CutOff implements owner.Controls.
func (c Commands) CutOff(agent string) error {
	return c.with(func(a *authority.Authority) error { return a.CutOff(agent) })
}

// CancelOrder implements owner.Controls.
func (c Commands) CancelOrder(ctx context.Context, id order.ID) error {
	return c.with(func(a *authority.Authority) error {
		o, _, err := order.Fetch(ctx, a.Node, id)
		if err != nil {
			return err
		}
		return perform(ctx, a, action.NewUpdate(a.Key.Address(), o, action.Cancel))
	})
}

// perform takes what the owner asks for through its review and to its end.
func perform(ctx context.Context, a *authority.Authority, intents ...action.Intent) error {
	if len(intents) == 0 {
		return nil
	}
	op, err := a.Runner.Submit(a.NewOperation(actor.TheOwner, intents...))
	if err != nil {
		return err
	}
	return await(ctx, a, op.ID)
}

func await(ctx context.Context, a *authority.Authority, id string) error {
	op, err := a.Runner.Wait(ctx, id)
	switch {
	case err != nil:
		return err
	case !op.Ended():
		return errors.New("it has not finished yet, and goes on in the background")
	case op.Fault != nil:
		return op.Fault
	}
	return nil
}

// Holdings implements owner.Controls.
func (c Commands) Holdings(ctx context.Context) owner.Holdings {
	a, err := c.Unlocked()
	if err != nil {
		return owner.Holdings{Stale: fault.From(err).Message}
	}
	return a.Dashboard.Holdings(ctx)
}

// History implements owner.Controls.
func (c Commands) History(ctx context.Context, cursor string) ([]owner.Activity, string, error) {
	a, err := c.Unlocked()
	if err != nil {
		return nil, "", err
	}
	return a.Dashboard.History(ctx, cursor)
}

// Chart implements owner.Controls.
func (c Commands) Chart(ctx context.Context) ([]owner.Day, string, error) {
	a, err := c.Unlocked()
	if err != nil {
		return nil, "", err
	}
	return a.Dashboard.Chart(ctx)
}

// ExportCSV implements owner.Controls.
func (c Commands) ExportCSV(ctx context.Context, w io.Writer) error {
	return c.with(func(a *authority.Authority) error { return a.Dashboard.ExportCSV(ctx, w) })
}

// ExportReceipts implements owner.Controls.
func (c Commands) ExportReceipts(w io.Writer) error {
	return c.with(func(a *authority.Authority) error { return a.Audit.Export(w, a.Store, a.Now()) })
}
