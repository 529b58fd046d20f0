package authority

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/api"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

const (
	// maxClockGap is how far the computer's clock may be from the newest block's while a policy trades.
	maxClockGap = 30 * time.Minute
	// A policy's verdict lasts verdictLife, and stepTime longer for each transaction signed under it.
	verdictLife = 5 * time.Minute
	stepTime    = 30 * time.Second
)

// fitToPolicy checks that the operation's policy can be used, and shortens the orders that
// would outlive it. It returns the policy's orders if the operation adds to them.
func (a *Authority) fitToPolicy(ctx context.Context, d *draft) (own []policy.Order, err error) {
	select {
	case <-a.noncesChecked:
	case <-time.After(d.op.Deadline.Sub(a.Now())):
		return nil, fault.New(fault.Provider, "the node has not answered since the signer started")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	err = a.Store.View(func(tx *store.Tx) error {
		p, err := policy.Usable(tx, a.Use(d.op.By, a.Now()))
		d.exitFee = p.Terms.ExitFee()
		for i := 0; err == nil && i < len(d.intents); i++ {
			in, shortened := d.intents[i].ExpiringBy(uint64(p.Terms.ExpiresAt.Unix()))
			if d.intents[i] = in; shortened {
				d.Notes = []string{"The order's expiry was shortened to the policy's, " + timefmt.Format(p.Terms.ExpiresAt) + "."}
			}
			if own == nil && !in.Kind.Has(action.Takes|action.Converts) && !in.WindsDown() {
				own, err = policy.Orders(tx, p.ID)
			}
		}
		return err
	})
	return own, policy.Denied(err)
}

// decideByPolicy leaves the verdict to the draft's Charge, where it is one transaction with the reservation.
func (a *Authority) decideByPolicy(ctx context.Context, d *draft, refusal error, asking runner.Asking) error {
	if fault.Is(refusal, fault.PrivateInputUnavailable) {
		// What the policy denies on public terms is denied first: neither may the answer
		// hint at a private balance, nor may a denial open a window.
		if _, denial := a.judge(ctx, d, false); denial != nil {
			return denial
		}
		if shortage := refusal; errors.Is(shortage, action.ErrPrivateShortage) && !a.mayKnow(d) {
			d.Charge = func(tx *store.Tx) (denial, err error) { return a.withhold(tx, d, shortage) }
			return nil
		}
	}
	if d.needsTyping(refusal) {
		if refusal = a.ask(ctx, d, asking); refusal == nil {
			d.prices = a.Prices.Snapshot(ctx) // They may have lapsed while the owner read.
		}
	}
	repeatOf, err := a.repeatOf(d.op)
	d.Charge = func(tx *store.Tx) (denial, err error) {
		request, err := a.request(tx, d, repeatOf)
		if err == nil {
			err = policy.Reserve(tx, request)
		}
		if fault.Is(err, policy.PrivateLimitExceeded) {
			return a.withhold(tx, d, err)
		}
		return nil, policy.Denied(err)
	}
	if refusal != nil {
		return refusal
	}
	return cmp.Or(err, d.checkClock())
}

// withhold turns a refusal that rests on a private amount into the policy's counted, silent denial.
func (a *Authority) withhold(tx *store.Tx, d *draft, cause error) (denial, err error) {
	denial, err = policy.Withhold(tx, a.Use(d.op.By, a.Now()), cause)
	return policy.Denied(denial), err
}

// request puts a draft before the policy. repeatOf is found outside the transaction, which must not wait for the runner.
func (a *Authority) request(tx *store.Tx, d *draft, repeatOf string) (policy.Request, error) {
	own, err := policy.Orders(tx, d.op.By.PolicyID)
	open := slices.DeleteFunc(own, func(o policy.Order) bool { return slices.Contains(d.policyOrders.Closed, o.ID) })
	return policy.Request{
		Use: a.Use(d.op.By, a.Now()), OperationID: d.op.ID, OperationHash: d.op.Hash,
		Parts: d.Parts, NetworkFee: d.networkFee, Prices: d.prices, OpenOrders: len(open), RepeatOf: repeatOf,
	}, err
}

// checkClock keeps a policy from trading on a wrong clock, which could renew a day's budget
// or outlast the policy's expiry. A node that is far behind looks the same.
func (d *draft) checkClock() error {
	if action.OnlyExits(d.Parts) || d.BuiltAt.Sub(d.Facts.Head.Time).Abs() <= maxClockGap {
		return nil
	}
	return fault.New(fault.StaleState, "the computer's clock is more than half an hour from the chain's newest block, so no policy trades").
		Then("Ask the owner to check the clock and the node. Without policyId the owner is asked instead.")
}

// mayKnow reports whether the draft's policy lets its agent read the private amounts of its assets.
func (a *Authority) mayKnow(d *draft) bool {
	var what policy.Disclosure
	for _, part := range d.Parts {
		what.Assets = append(what.Assets, part.Effects.Pair...)
	}
	return a.Store.View(func(tx *store.Tx) error { return policy.MayDisclose(tx, a.Use(d.op.By, a.Now()), what) }) == nil
}

// judge gives the policy's verdict without reserving. It judges a preview, which rests on
// nothing private, unless decrypt is set and the agent may know the amounts.
func (a *Authority) judge(ctx context.Context, d *draft, decrypt bool) (verdict api.Verdict, err error) {
	underPolicy := d.op.By.Kind == actor.Policy
	if err = a.preview(ctx, d); err == nil && underPolicy && decrypt && a.mayKnow(d) {
		err = a.build(ctx, d, nil)
	}
	switch {
	case err != nil:
		return api.Verdict{DecidedBy: bySigner}, err
	case !underPolicy:
		return api.Verdict{DecidedBy: byOwner}, nil
	}
	verdict.DecidedBy = byPolicy
	repeatOf, err := a.repeatOf(d.op)
	if err := cmp.Or(err, d.checkClock()); err != nil {
		return verdict, err
	}
	err = a.Store.View(func(tx *store.Tx) error {
		request, err := a.request(tx, d, repeatOf)
		if err == nil {
			verdict.Verdict, err = policy.Decide(tx, request)
		}
		return err
	})
	return verdict, policy.Denied(err)
}

func (a *Authority) allowPolicy(tx *store.Tx, op *runner.Operation, now time.Time) error {
	if err := policy.Live(tx, a.Use(op.By, now), op.Hash); err != nil {
		return policy.Denied(err)
	}
	// After a sleep or an outage the price was compared with a market that has moved on, and nobody is watching.
	life := verdictLife + time.Duration(len(op.Transactions))*stepTime
	if action.OnlyExits(op.Parts()) || now.Round(0).Sub(op.Authorisation.At) <= life {
		return nil
	}
	return fault.New(fault.StaleState, "the action was held up for minutes, so the prices by which the policy judged it are out of date")
}

// seenNonce is the chain's count of the wallet's transactions at the last start.
const seenNonce = store.Table[*uint64]("seen-nonce")

// checkNonces pauses autonomy if the wallet has sent something that the store does not
// know of: the store may be an old copy, with budgets that have since been spent.
func (a *Authority) checkNonces() {
	defer close(a.noncesChecked)
	var onChain uint64
	for a.Node.Ask(a.Lifetime, func(b *node.Batch) { node.PendingNonce(b, a.Key.Address()).Into(&onChain) }) != nil {
		if !a.Sleep(3 * time.Second) {
			return
		}
	}
	seen, err := seenNonce.Read(a.Store, store.Only)
	next, failure := store.Query(a.Store, runner.NextNonce)
	unknown := seen != nil && onChain > max(*seen, next)
	if err = cmp.Or(err, failure); err == nil && unknown {
		err = a.Halt.Set(halt.Pause, "The wallet has sent transactions that this app has no record of.")
	}
	if err == nil && (seen == nil || unknown) {
		err = a.Store.Update(func(tx *store.Tx) error { return seenNonce.Put(tx, store.Only, &onChain) })
	}
	if err != nil {
		slog.Error("cannot compare the wallet's nonces", "error", err)
		a.Halt.Add(halt.State{Paused: true, Reason: "The wallet's records could not be checked."})
	}
}
