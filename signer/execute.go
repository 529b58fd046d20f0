package signer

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
	"chainwhisper/signer/api"
	"chainwhisper/signer/runner"
)

func (s *session) execute(ctx context.Context, c caller, args api.ExecuteArgs) (api.Operation, error) {
	id, err := planID(args)
	if err != nil {
		return api.Operation{}, err
	}
	plans, err := s.plans()
	if err != nil {
		return api.Operation{}, err
	}
	// The plan is opened first: once it is gone, its operation is sure to be found.
	op, planErr := s.openPlan(plans, c, id, args)
	known, err := s.runner.Get(id)
	switch {
	case err != nil:
		return api.Operation{}, err
	case known != nil:
		op = known
		if err := sameRequest(known, c, args); err != nil {
			return api.Operation{}, err
		}
	case planErr != nil:
		return api.Operation{}, planErr
	}
	switch {
	case args.DryRun && known != nil:
		return s.report(known), nil
	case args.DryRun:
		return s.dryRun(ctx, op)
	}
	return s.submit(ctx, c, op, args.WaitMs.Duration())
}

func (s *session) plans() (*envelope.Box[[]action.Intent], error) {
	plans, err := envelope.NewBox[[]action.Intent](s.Network)
	if err == nil {
		plans.Now = s.Now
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
func (s *session) openPlan(plans *envelope.Box[[]action.Intent], c caller, id string, args api.ExecuteArgs) (*runner.Operation, error) {
	plan, err := plans.Open(id)
	if err != nil {
		return nil, err
	}
	if args.Envelope != nil {
		err = plan.Envelope.Match(*args.Envelope)
	}
	if err := cmp.Or(err, plan.For(s.key.Address())); err != nil {
		return nil, err
	}
	forbidden := func(in action.Intent) bool {
		return in.Wallet != s.key.Address() || !slices.Contains(action.Plannable, in.Kind)
	}
	if len(plan.Payload) == 0 || slices.ContainsFunc(plan.Payload, forbidden) || strings.HasPrefix(id, ownerPrefix) || strings.HasPrefix(id, negotiation.OperationPrefix) {
		return nil, fault.New(fault.EnvelopeInvalid, "the plan asks for something that an agent cannot plan").Then("Prepare the action again.")
	}
	summary := strings.ReplaceAll(string(plan.Payload[0].Kind), "_", " ")
	if len(plan.Payload) > 1 {
		summary = "batch"
	}
	return &runner.Operation{
		ID: id, Hash: plan.Envelope.OperationHash, Agent: c.name, PolicyID: args.PolicyID, Summary: summary,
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
func sameRequest(known *runner.Operation, c caller, args api.ExecuteArgs) error {
	switch {
	case args.Envelope != nil && args.Envelope.OperationHash != known.Hash:
		return fault.New(fault.EnvelopeTampered, "this operation id was submitted with another hash").At("envelope.operationHash")
	case known.Agent != c.name:
		return errOtherAgent
	case known.PolicyID != args.PolicyID:
		return fault.New(fault.EnvelopeTampered, "this operation was submitted with another policyId, which cannot change").At("policyId").
			Then("Read it with chainwhisper_get_operation. If it was denied, prepare the action again.")
	}
	return nil
}

// submit runs an agent's operation, or joins it if it is known, and waits up to wait for its end.
func (s *session) submit(ctx context.Context, c caller, op *runner.Operation, wait time.Duration) (api.Operation, error) {
	if op.Seq == 0 {
		if err := s.refuseNew(op); err != nil {
			return api.Operation{}, err
		}
	}
	op, err := s.runner.Submit(op)
	if err != nil {
		return api.Operation{}, err
	}
	if op.Agent != c.name {
		return api.Operation{}, errOtherAgent
	}
	s.removePlan(op.ID)
	return s.await(ctx, op.ID, wait)
}

// refuseNew turns away, with no record, what neither the owner nor a policy would be asked about.
func (s *session) refuseNew(op *runner.Operation) error {
	if err := s.brakes.refuseIfStopped(); err != nil || op.PolicyID == "" {
		return err
	}
	return s.requireAllowed(op.Agent)
}

func (s *session) removePlan(id string) {
	plans, err := s.plans()
	if err == nil {
		err = plans.Remove(id)
	}
	if err != nil {
		slog.Warn("cannot remove an executed plan", "error", err)
	}
}

func (s *session) await(ctx context.Context, id string, wait time.Duration) (api.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	op, err := s.runner.Wait(ctx, id)
	if err != nil {
		return api.Operation{}, err
	}
	return s.report(op), nil
}

func (s *session) getOperation(ctx context.Context, c caller, args api.GetOperationArgs) (*api.Operation, error) {
	if err := envelope.CheckID(args.OperationID); err != nil {
		return nil, err
	}
	op, err := s.runner.Get(args.OperationID)
	if err != nil || op == nil || op.Agent != c.name {
		return nil, err
	}
	report, err := s.await(ctx, op.ID, args.WaitMs.Duration())
	return &report, err
}
