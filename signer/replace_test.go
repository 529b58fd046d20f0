package signer

import (
	"context"
	"testing"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

func TestAReplacementWaitsForOperationsAndPolicies(t *testing.T) {
	s := newMachine(t).setUp(owner.KeySource{Hex: firstKey})
	open, err := s.unlocked()
	must(t, err)
	wantRefusal := func(with string) {
		t.Helper()
		// A replacement that went ahead would ask about the node, and must not wait for the answer.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := s.ReplaceWallet(ctx, owner.KeySource{Hex: secondKey}, passphrase); !fault.Is(err, fault.OperationInProgress) {
			t.Fatalf("replacing the wallet with %s gave %v", with, err)
		}
	}

	op := open.NewOperation(actor.Named("stranger"), action.NewTokenSetup(firstWallet, manifest.MustAsset("p.COTI"))) // It waits for the owner to allow the agent.
	_, err = open.Runner.Submit(op)
	must(t, err)
	request := waiting(t, s)
	wantRefusal("an operation")
	s.Approvals().Decline(request.ID)
	if op, err = open.Runner.Wait(t.Context(), op.ID); err != nil || op.Status != runner.Declined {
		t.Fatalf("the operation is %+v, %v", op, err)
	}

	draft, err := policy.Resolve(proposal.Proposal{Mode: "full"}, policy.Context{Agent: "desk", Wallet: firstWallet, Manifest: open.Manifest, Now: open.Now()})
	must(t, err)
	must(t, open.Store.Update(func(tx *store.Tx) error {
		_, err := policy.Activate(tx, draft, open.Now(), true)
		return err
	}))
	wantRefusal("a policy")
}
