package agents

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/api"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/authority"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

func (r request) execute(ctx context.Context, args api.ExecuteArgs) (api.Operation, error) {
	id, err := planID(args)
	if err != nil {
		return api.Operation{}, err
	}
	plans, err := r.plans()
	if err != nil {
		return api.Operation{}, err
	}
	// The plan is opened first: once it is gone, its operation is sure to be found.
	op, planErr := r.openPlan(plans, id, args)
	known, err := r.Runner.Get(id)
	switch {
	case err != nil:
		return api.Operation{}, err
	case known != nil:
		op = known
		if err := r.sameRequest(known, args); err != nil {
			return api.Operation{}, err
		}
	case planErr != nil:
		return api.Operation{}, planErr
	}
	switch {
	case args.DryRun && known != nil:
		return r.report(known), nil
	case args.DryRun:
		return r.dryRun(ctx, op)
	}
	return r.submit(ctx, op, args.WaitMs.Duration())
}

func (r request) plans() (*envelope.Box[[]action.Intent], error) {
	plans, err := envelope.NewBox[[]action.Intent](r.Network)
	if err == nil {
		plans.Now = r.Now
	}
	return plans, err
}

func planID(args api.ExecuteArgs) (string, error) {
	id := args.OperationID
	if args.Envelope != nil {
		id = args.Envelope.OperationID
	}
	switch {
	case id == "":
		return "", fault.Invalid("operationId", "give the plan's operationId, or its envelope").Then("Prepare the action with a chainwhisper_prepare_* tool first.")
	case args.OperationID != "" && args.OperationID != id:
		return "", fault.Invalid("operationId", "operationId and envelope name different plans")
	}
	return id, envelope.CheckID(id)
}

// openPlan takes the intents from a sealed plan, and nothing else.
func (r request) openPlan(plans *envelope.Box[[]action.Intent], id string, args api.ExecuteArgs) (*runner.Operation, error) {
	plan, err := plans.Open(id)
	if err != nil {
		return nil, err
	}
	if args.Envelope != nil {
		err = plan.Envelope.Match(*args.Envelope)
	}
	if err := cmp.Or(err, plan.For(r.Key.Address())); err != nil {
		return nil, err
	}
	forbidden := func(in action.Intent) bool {
		return in.Wallet != r.Key.Address() || !in.Kind.Has(action.Planned)
	}
	if len(plan.Payload) == 0 || slices.ContainsFunc(plan.Payload, forbidden) || strings.HasPrefix(id, authority.OwnPrefix) || strings.HasPrefix(id, negotiation.OperationPrefix) {
		return nil, fault.New(fault.EnvelopeInvalid, "the plan asks for something that an agent cannot plan").Then("Prepare the action again.")
	}
	summary := strings.ReplaceAll(string(plan.Payload[0].Kind), "_", " ")
	if len(plan.Payload) > 1 {
		summary = "batch"
	}
	return &runner.Operation{
		ID: id, Hash: plan.Envelope.OperationHash, By: actor.Calling(r.agent, args.PolicyID), Summary: summary,
		Intents: plan.Payload, PlannedAt: plan.IssuedAt, Deadline: deadlineOf(plan),
	}, nil
}

// deadlineOf ends a plan with the market reference behind its prices, whatever expiry it claims.
func deadlineOf(plan envelope.Plan[[]action.Intent]) time.Time {
	deadline := plan.Deadline
	for _, in := range plan.Payload {
		if in.Market != nil && in.Market.ExpiresAt().Before(deadline) {
			deadline = in.Market.ExpiresAt()
		}
	}
	return deadline
}

var errOtherAgent = fault.New(fault.OperationInProgress, "another agent has already submitted this operation, and it is not run again").
	Then("That agent can read it with chainwhisper_get_operation.")

// sameRequest refuses to take a different request for a repeat of a known operation.
func (r request) sameRequest(known *runner.Operation, args api.ExecuteArgs) error {
	switch {
	case args.Envelope != nil && args.Envelope.OperationHash != known.Hash:
		return fault.New(fault.EnvelopeTampered, "this operation id was submitted with another hash").At("envelope.operationHash")
	case !known.By.Is(r.agent):
		return errOtherAgent
	case known.By.PolicyID != args.PolicyID:
		return fault.New(fault.EnvelopeTampered, "this operation was submitted with another policyId, which cannot change").At("policyId").
			Then("Read it with chainwhisper_get_operation. If it was denied, prepare the action again.")
	}
	return nil
}

// submit runs an agent's operation, or joins it if it is known, and waits up to wait for its end.
func (r request) submit(ctx context.Context, op *runner.Operation, wait time.Duration) (api.Operation, error) {
	if op.Seq == 0 {
		if err := r.refuseNew(op); err != nil {
			return api.Operation{}, err
		}
	}
	op, err := r.Runner.Submit(op)
	if err != nil {
		return api.Operation{}, err
	}
	if !op.By.Is(r.agent) {
		return api.Operation{}, errOtherAgent
	}
	r.removePlan(op.ID)
	return r.await(ctx, op.ID, wait)
}

// refuseNew turns away, with no record, what neither the owner nor a policy would be asked about.
func (r request) refuseNew(op *runner.Operation) error {
	if err := r.RefuseIfStopped(); err != nil || op.By.Kind != actor.Policy {
		return err
	}
	return r.RequireAllowed(r.agent)
}

func (r request) removePlan(id string) {
	plans, err := r.plans()
	if err == nil {
		err = plans.Remove(id)
	}
	if err != nil {
		slog.Warn("cannot remove an executed plan", "error", err)
	}
}

func (r request) await(ctx context.Context, id string, wait time.Duration) (api.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	op, err := r.Runner.Wait(ctx, id)
	if err != nil {
		return api.Operation{}, err
	}
	return r.report(op), nil
}

func (r request) getOperation(ctx context.Context, args api.GetOperationArgs) (*api.Operation, error) {
	if err := envelope.CheckID(args.OperationID); err != nil {
		return nil, err
	}
	op, err := r.Runner.Get(args.OperationID)
	if err != nil || op == nil || !op.By.Is(r.agent) {
		return nil, err
	}
	report, err := r.await(ctx, op.ID, args.WaitMs.Duration())
	return &report, err
}

// dryRun says what would become of a plan, which stays unused.
func (r request) dryRun(ctx context.Context, op *runner.Operation) (api.Operation, error) {
	if err := r.RequireAllowed(r.agent); err != nil {
		return api.Operation{}, err
	}
	verdict, err := r.DryRun(ctx, op)
	if fault.Is(err, fault.Provider) {
		return api.Operation{}, err
	}
	if verdict.Allowed = err == nil; err != nil {
		op.Refuse(err)
	}
	report := r.report(op)
	report.Status, report.Verdict, report.NextPollingIntervalMs = "dry_run", &verdict, nil
	return report, nil
}

// getReceipt answers for another agent's operation exactly as for an unknown one.
func (r request) getReceipt(_ context.Context, args api.ReceiptArgs) (result api.Receipt, err error) {
	err = r.Store.View(func(tx *store.Tx) error {
		op, err := runner.Stored(tx, args.OperationID)
		switch {
		case err != nil:
			return err
		case op == nil || !op.By.Is(r.agent):
			return fault.New(fault.OperationNotFound, "you have no operation with this id").At("operationId").
				Then("Give the operationId that chainwhisper_execute_action returned.")
		case !op.Ended():
			return fault.New(fault.OperationInProgress, "the operation has not ended, so it has no receipt yet").
				Then("Wait for it with chainwhisper_get_operation.")
		}
		result.Receipt, err = audit.Receipt(tx, op.ID)
		return err
	})
	return result, err
}
