package signer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// autonomyPrefix turns a policy's denial code into an operation's error code.
const autonomyPrefix = "AUTONOMY_"

// denied marks an error as a policy's denial of an operation, keeping its details.
func denied(err error) error {
	f, coded := errors.AsType[*fault.Error](err)
	if !coded {
		return err
	}
	return f.Recoded(autonomyPrefix + f.Code).Because(err)
}

// noteDetail keeps on the operation what an error knows beyond its words.
func noteDetail(op *runner.Operation, err error) error {
	if denial, ok := errors.AsType[*tool.Denial](err); ok {
		op.Detail = runner.Detail{Limit: denial.Limit, Asked: denial.Asked, Left: denial.Left}
	}
	for _, asset := range action.SetupAssets(err) {
		op.Detail.Assets = append(op.Detail.Assets, asset.Symbol)
	}
	return err
}

func (s *session) use(agent, policyID string, now time.Time) policy.Use {
	return policy.Use{Agent: agent, PolicyID: policyID, Wallet: s.key.Address(), Manifest: s.manifest, Now: now, Paused: s.brakes.current().Paused}
}

// underPolicy checks that the operation's policy can be used, and shortens the orders that
// would outlive it. It returns the policy's orders if the operation adds to them.
func (s *session) underPolicy(ctx context.Context, op *runner.Operation) (p policy.Policy, watch []order.ID, err error) {
	select {
	case <-s.noncesChecked:
	case <-time.After(op.Deadline.Sub(s.Now())):
		return p, nil, fault.New(fault.Provider, "the node has not answered since the signer started")
	case <-ctx.Done():
		return p, nil, ctx.Err()
	}
	var own []policy.Order
	err = s.store.View(func(tx *store.Tx) (err error) {
		if p, err = policy.Usable(tx, s.use(op.Agent, op.PolicyID, s.Now())); err == nil {
			own, err = policy.Orders(tx, p.ID)
		}
		return err
	})
	if err != nil {
		return p, nil, denied(err)
	}
	op.Intents = slices.Clone(op.Intents)
	for i, in := range op.Intents {
		var shortened bool
		if op.Intents[i], shortened = in.ExpiringBy(uint64(p.Terms.ExpiresAt.Unix())); shortened {
			op.Notes = []string{"The order's expiry was shortened to the policy's, " + timefmt.Format(p.Terms.ExpiresAt) + "."}
		}
		if in.Kind != action.Fill && in.Kind != action.PrivacyBridge && !in.WindsDown() {
			watch = orderIDs(own)
		}
	}
	return p, watch, nil
}

func orderIDs(own []policy.Order) (ids []order.ID) {
	for _, o := range own {
		ids = append(ids, o.ID)
	}
	return ids
}

// closed returns the orders that can never be filled again.
func closed(orders []*order.Order, now time.Time) (ids []order.ID) {
	for _, o := range orders {
		if status := o.StatusAt(now); status != order.Open && status != order.Paused {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// request puts a draft before the policy. repeatOf is found outside the transaction, which must not wait for the runner.
func (s *session) request(tx *store.Tx, op *runner.Operation, d *draft, repeatOf string) (policy.Request, error) {
	if err := checkClock(d); err != nil {
		return policy.Request{}, err
	}
	own, err := policy.Orders(tx, op.PolicyID)
	gone := closed(d.watched, s.Now())
	open := slices.DeleteFunc(orderIDs(own), func(id order.ID) bool { return slices.Contains(gone, id) })
	return policy.Request{
		Use: s.use(op.Agent, op.PolicyID, s.Now()), OperationID: op.ID, OperationHash: op.Hash,
		Parts: d.Parts, NetworkFee: d.MaxNetworkFee(), Prices: d.prices, OpenOrders: len(open), RepeatOf: repeatOf,
	}, err
}

func (s *session) authoriseByPolicy(ctx context.Context, run *runner.Run) error {
	_, watch, err := s.underPolicy(ctx, run.Op)
	if err != nil {
		return err
	}
	d, err := s.prepare(ctx, run, watch)
	if d != nil && fault.Is(err, fault.PrivateInputUnavailable) {
		// What the policy denies on public terms is denied first: neither may the answer
		// hint at a private balance, nor may a denial open a window.
		if _, denial := s.judge(run.Op, d, false); denial != nil {
			return denial
		}
		if errors.Is(err, action.ErrPrivateShortage) && !s.mayKnow(run.Op, d) {
			return s.withhold(run.Op, err)
		}
	}
	if needsTyping(d, err) {
		watched := d.watched
		if d, err = s.ask(ctx, run, d); err == nil {
			// The prices may have lapsed while the owner read.
			d.watched, d.prices = watched, s.prices.Snapshot(ctx)
		}
	}
	if err != nil {
		return err
	}
	repeatOf, err := s.repeatOf(run.Op)
	if err != nil {
		return err
	}
	err = run.Authorise(&d.Authorisation, func(tx *store.Tx) error {
		request, err := s.request(tx, run.Op, d, repeatOf)
		if err != nil {
			return err
		}
		return denied(policy.Reserve(tx, request))
	})
	if fault.Is(err, autonomyPrefix+policy.PrivateLimitExceeded) {
		return s.withhold(run.Op, err)
	}
	return err
}

// mayKnow reports whether the operation's policy lets its agent read the private amounts of the draft's assets.
func (s *session) mayKnow(op *runner.Operation, d *draft) bool {
	var what policy.Disclosure
	for _, part := range d.Parts {
		what.Assets = append(what.Assets, part.Effects.Pair...)
	}
	return s.store.View(func(tx *store.Tx) error {
		return policy.MayDisclose(tx, s.use(op.Agent, op.PolicyID, s.Now()), what)
	}) == nil
}

// withhold turns a refusal that rests on a private amount into the policy's counted, silent denial.
func (s *session) withhold(op *runner.Operation, cause error) error {
	var denial error
	err := s.store.Update(func(tx *store.Tx) (err error) {
		denial, err = policy.Withhold(tx, s.use(op.Agent, op.PolicyID, s.Now()), cause)
		return err
	})
	return cmp.Or(err, denied(denial))
}

func (s *session) permitByPolicy(tx *store.Tx, op *runner.Operation, now time.Time) error {
	if err := policy.Live(tx, s.use(op.Agent, op.PolicyID, now), op.Hash); err != nil {
		return denied(err)
	}
	if err := checkVerdictAge(op, now); err != nil {
		return err
	}
	return policy.MarkSigned(tx, op.Hash)
}

// judge gives the policy's verdict without reserving. It judges a preview, which rests on
// nothing private, unless decrypt is set and the agent may know the amounts.
func (s *session) judge(op *runner.Operation, d *draft, decrypt bool) (verdict api.Verdict, err error) {
	if err = s.preview(op, d); err == nil && decrypt && s.mayKnow(op, d) {
		err = s.build(d, nil)
	}
	switch {
	case err != nil:
		return api.Verdict{DecidedBy: "signer"}, err
	case op.PolicyID == "":
		return api.Verdict{DecidedBy: "owner"}, nil
	}
	verdict.DecidedBy = "policy"
	repeatOf, err := s.repeatOf(op)
	if err != nil {
		return verdict, err
	}
	err = s.store.View(func(tx *store.Tx) error {
		request, err := s.request(tx, op, d, repeatOf)
		if err != nil {
			return err
		}
		verdict.Verdict, err = policy.Decide(tx, request)
		return denied(err)
	})
	return verdict, err
}

// dryRun says what would become of a plan, which stays unused.
func (s *session) dryRun(ctx context.Context, op *runner.Operation) (api.Operation, error) {
	if err := s.requireAllowed(op.Agent); err != nil {
		return api.Operation{}, err
	}
	verdict, err := s.rehearse(ctx, op)
	if fault.Is(err, fault.Provider) {
		return api.Operation{}, err
	}
	if verdict.Allowed = noteDetail(op, err) == nil; !verdict.Allowed {
		op.Fault = runner.Coded(err)
	}
	report := s.report(op)
	report.Status, report.Verdict, report.NextPollingIntervalMs = "dry_run", &verdict, nil
	return report, nil
}

func (s *session) rehearse(ctx context.Context, op *runner.Operation) (api.Verdict, error) {
	refused := api.Verdict{DecidedBy: "signer"}
	if err := s.brakes.refuseIfStopped(); err != nil {
		return refused, err
	}
	var p policy.Policy
	var watch []order.ID
	if op.PolicyID != "" {
		var err error
		if p, watch, err = s.underPolicy(ctx, op); err != nil {
			return api.Verdict{DecidedBy: "policy"}, err
		}
	}
	d, err := s.gather(ctx, op.Intents, watch)
	if err != nil {
		return refused, err
	}
	return s.judge(op, d, p.Terms.Private && len(op.Intents[0].Prompts()) == 0)
}
