package signer

import (
	"context"
	"time"

	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/review"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// Authorise implements runner.Authority. An operation that names a policy is decided by
// that policy alone, a safeguard was approved with its policy, and the owner decides the rest.
func (s *session) Authorise(ctx context.Context, run *runner.Run) error {
	op := run.Op
	if err := envelope.CheckFresh(op.Deadline, s.Now()); err != nil {
		return err
	}
	var err error
	switch {
	case op.Safeguard:
		err = s.authoriseSafeguard(ctx, run)
	case op.PolicyID != "":
		err = s.authoriseByPolicy(ctx, run)
	default:
		err = s.authoriseByOwner(ctx, run)
	}
	return noteDetail(run.Op, err)
}

// Permit implements runner.Authority.
func (s *session) Permit(tx *store.Tx, op *runner.Operation, now time.Time) error {
	held := s.brakes.current()
	switch {
	case op.Safeguard && held.Paused:
		return errPaused
	case op.Agent == "":
		return nil
	case held.Stopped:
		return errStopped
	}
	if _, allowed, err := allowedAgents.Get(tx, op.Agent); err != nil {
		return err
	} else if !allowed {
		return errNotAllowed
	}
	if op.PolicyID == "" {
		return nil
	}
	return s.permitByPolicy(tx, op, now)
}

// prepare works an operation out, and leaves the run holding its tokens. If another
// operation spent one of them meanwhile, the allowances that were read are read again.
// The draft is returned whenever its facts were read, even if the recipe then refused.
func (s *session) prepare(ctx context.Context, run *runner.Run, watch []order.ID) (*draft, error) {
	for {
		mark := run.Mark()
		d, err := s.gatherPatiently(ctx, run.Op, watch)
		if err != nil {
			return nil, err
		}
		if err := s.build(d, nil); err != nil {
			return d, err
		}
		run.Op.Summary = review.Title(d.Parts)
		if len(d.leftOut) > 0 {
			run.Op.Notes = d.leftOut
		}
		if outdated, err := run.HoldTokens(d.Parts, mark); err != nil || !outdated {
			return d, err
		}
	}
}

// gatherPatiently rides out a node's bad moment, which is no reason to make the agent plan again.
func (s *session) gatherPatiently(ctx context.Context, op *runner.Operation, watch []order.ID) (*draft, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		d, err := s.gather(ctx, op.Intents, watch)
		if attempt == attempts || !fault.Is(err, fault.Provider) || ctx.Err() != nil {
			return d, err
		}
	}
}
