// Package authority decides what the runner may sign. Every write takes the same four steps:
//
//	gather   read the chain and the prices (draft.go)
//	build    run the recipes on what was read (draft.go)
//	decide   ask the owner (owner.go) or the policy (policy.go)
//	record   store what came of it (record.go)
package authority

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/api"
	"chainwhisper/signer/grant"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/session"
	"chainwhisper/signer/store"
)

// Authority is the runner's, for one unlocked wallet.
type Authority struct {
	*grant.Grants

	// noncesChecked is closed once the chain's nonce has been compared with the store's.
	noncesChecked chan struct{}
	// tickets holds the approved review of each operation, in which its progress is shown, and
	// delays what the owner has been told of its wait.
	tickets, delays sync.Map
	// cancelling is held while all orders are being cancelled.
	cancelling sync.Mutex
}

// New makes an authority the one of the session's runner. Start it next.
func New(s *session.Session) (*Authority, error) {
	a := &Authority{Grants: &grant.Grants{Session: s}, noncesChecked: make(chan struct{})}
	s.Runner.Authority = a
	return a, a.LoadHalt()
}

// Start goes on with whatever was unfinished when the wallet was last locked.
func (a *Authority) Start() error {
	err := a.Runner.Resume()
	a.Chores.Go(a.checkNonces)
	a.Chores.Go(a.resumeCancelling)
	return err
}

var errNoActor = fault.New(fault.EnvelopeInvalid, "nobody stands behind the operation")

// Admit implements runner.Authority. The owner is asked about an agent that they have not
// allowed yet, unless it names a policy.
func (a *Authority) Admit(ctx context.Context, op *runner.Operation, asking runner.Asking) error {
	if err := envelope.CheckFresh(op.Deadline, a.Now()); err != nil || op.By.Kind != actor.Agent {
		return err
	}
	if err := cmp.Or(a.RefuseIfStopped(), a.RequireAllowed(op.By.Agent)); !errors.Is(err, grant.ErrNotAllowed) {
		return err
	}
	asking(op.Summary)
	return a.Grants.Admit(ctx, op.By.Agent)
}

// Decide implements runner.Authority.
func (a *Authority) Decide(ctx context.Context, op *runner.Operation, asking runner.Asking) (runner.Decision, error) {
	d, err := a.gather(ctx, op)
	if err != nil {
		return d.Decision, err
	}
	// What a recipe refuses may only lack the owner's typing, or be something that the agent must not learn.
	refusal := a.build(ctx, d, nil)
	switch kind := op.By.Kind; {
	case kind == actor.Safeguard, kind == actor.Owner && op.Approved:
		if err = refusal; err == nil && !action.OnlyExits(d.Parts) {
			err = fault.New(fault.EnvelopeInvalid, "what was approved beforehand may only take orders off the market")
		}
	case kind == actor.Policy:
		err = a.decideByPolicy(ctx, d, refusal, asking)
	case kind == actor.Owner, kind == actor.Agent:
		err = a.decideByOwner(ctx, d, refusal, asking)
	default:
		err = errNoActor
	}
	return d.Decision, err
}

// Allow implements runner.Authority.
func (a *Authority) Allow(tx *store.Tx, op *runner.Operation, now time.Time) error {
	switch op.By.Kind {
	case actor.Owner:
		return nil
	case actor.Safeguard:
		if a.Halt.Current().Paused {
			return grant.ErrPaused
		}
		return nil
	case actor.Agent:
		return a.allowAgent(tx, op)
	case actor.Policy:
		return cmp.Or(a.allowAgent(tx, op), a.allowPolicy(tx, op, now))
	}
	return errNoActor
}

func (a *Authority) allowAgent(tx *store.Tx, op *runner.Operation) error {
	return cmp.Or(a.RefuseIfStopped(), grant.CheckAllowed(tx, op.By.Agent), refuseWhileCancelling(tx, op))
}

// DryRun says who would decide on an agent's operation, and returns why they would refuse. It uses nothing up.
func (a *Authority) DryRun(ctx context.Context, op *runner.Operation) (api.Verdict, error) {
	if err := a.RefuseIfStopped(); err != nil {
		return api.Verdict{DecidedBy: bySigner}, err
	}
	d, err := a.gather(ctx, op)
	verdict := api.Verdict{DecidedBy: bySigner}
	if err == nil {
		verdict, err = a.judge(ctx, d, len(op.Intents[0].Prompts()) == 0)
	} else if policy.IsDenial(err) {
		verdict.DecidedBy = byPolicy
	}
	op.Summary, op.Notes = cmp.Or(d.Summary, op.Summary), d.Notes
	return verdict, err
}

// The values of api.Verdict.DecidedBy.
const (
	bySigner = "signer"
	byOwner  = "owner"
	byPolicy = "policy"
)

// OwnPrefix starts the id of an operation that no agent planned.
const OwnPrefix = "owner-"

// NewOperation returns an operation that the owner or a safeguard starts.
func (a *Authority) NewOperation(by actor.Actor, intents ...action.Intent) *runner.Operation {
	id := OwnPrefix + strings.ToLower(rand.Text())
	return &runner.Operation{
		ID: id, Hash: crypto.Keccak256Hash([]byte(id)), By: by, Summary: string(intents[0].Kind), Intents: intents,
		PlannedAt: a.Now(), Deadline: a.Now().Add(envelope.Lifetime),
	}
}

// Updates returns the operations that apply one update to the orders. Each escrow has its own,
// so that trouble with one keeps no order on another.
func (a *Authority) Updates(by actor.Actor, orders []*order.Order, update action.Update) (ops []*runner.Operation) {
	intents := map[manifest.Key][]action.Intent{}
	for _, o := range orders {
		intents[o.ID.Escrow] = append(intents[o.ID.Escrow], action.NewUpdate(a.Key.Address(), o, update))
	}
	for _, escrow := range manifest.Escrows {
		for some := range slices.Chunk(intents[escrow], action.MaxParts) {
			ops = append(ops, a.NewOperation(by, some...))
		}
	}
	return ops
}
