package signer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/runner"
)

// ownerPrefix starts the id of an operation that no agent planned.
const ownerPrefix = "owner-"

func (s *session) ownOperation(intents []action.Intent) *runner.Operation {
	id := ownerPrefix + strings.ToLower(rand.Text())
	return &runner.Operation{
		ID: id, Hash: crypto.Keccak256Hash([]byte(id)), Summary: string(intents[0].Kind), Intents: intents,
		PlannedAt: s.Now(), Deadline: s.Now().Add(envelope.Lifetime),
	}
}

// perform runs an operation that the owner started, through its review and to its end.
func (s *session) perform(ctx context.Context, op *runner.Operation) error {
	if _, err := s.runner.Submit(op); err != nil {
		return err
	}
	op, err := s.runner.Wait(ctx, op.ID)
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

// PauseAndCancel implements owner.Controls.
func (s *Signer) PauseAndCancel(ctx context.Context) error {
	return cmp.Or(s.Pause(), s.with(func(s *session) error {
		funded, err := ledger.ReadFunded(ctx, s.node, s.key.Address(), nil)
		if err != nil {
			return err
		}
		if left := funded.Warnings(); len(left) > 0 {
			s.notices.post("Some orders stay open", strings.Join(left, " "))
		} else if len(funded.Orders) == 0 {
			s.notices.post("No orders to cancel", "Autonomy is paused, and the wallet has no open order.")
		}
		return s.cancel(ctx, funded.Orders)
	}))
}

// CancelOrder implements owner.Controls.
func (s *Signer) CancelOrder(ctx context.Context, id order.ID) error {
	return s.with(func(s *session) error {
		o, _, err := order.Fetch(ctx, s.node, id)
		if err != nil {
			return err
		}
		return s.cancel(ctx, []*order.Order{o})
	})
}

func (s *session) cancel(ctx context.Context, orders []*order.Order) error {
	return s.updateOrders(ctx, orders, action.Cancel, false)
}

// updateOrders applies one update to orders, with one review for as many as a plan holds.
func (s *session) updateOrders(ctx context.Context, orders []*order.Order, update action.Update, safeguard bool) error {
	for some := range slices.Chunk(orders, action.MaxParts) {
		var intents []action.Intent
		for _, o := range some {
			intents = append(intents, action.NewUpdate(s.key.Address(), o, update))
		}
		op := s.ownOperation(intents)
		op.Safeguard = safeguard
		if err := s.perform(ctx, op); err != nil {
			return err
		}
	}
	return nil
}
