package signer

import (
	"context"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/signer/runner"
)

// EnablePrivacy implements owner.Controls.
func (s *Signer) EnablePrivacy(ctx context.Context) error {
	return s.with(func(s *session) error {
		if err := s.onboard(ctx); err != nil {
			return err
		}
		tokens := slices.DeleteFunc(slices.Clone(manifest.Assets()), func(a *manifest.Asset) bool { return !a.IsPrivate() || !a.Tradable() })
		needed, err := s.needSetup(ctx, tokens)
		if err != nil {
			return err
		}
		var intents []action.Intent
		for i, token := range tokens {
			if needed[i] {
				intents = append(intents, action.NewTokenSetup(s.key.Address(), token))
			}
		}
		if len(intents) == 0 {
			return nil
		}
		return s.perform(ctx, s.ownOperation(intents))
	})
}

// onboard fetches the wallet's COTI key, or joins the attempt that is under way.
func (s *session) onboard(ctx context.Context) error {
	live := s.runner.Live()
	if i := slices.IndexFunc(live, func(op *runner.Operation) bool { return op.Intents[0].Kind == action.Onboard }); i >= 0 {
		return s.perform(ctx, live[i])
	}
	if !s.private.Key().IsZero() {
		return nil
	}
	publicKey, signedEK, err := s.private.BeginOnboarding()
	if err != nil {
		return err
	}
	return s.perform(ctx, s.ownOperation([]action.Intent{action.NewOnboarding(s.key.Address(), publicKey, signedEK)}))
}

// needSetup says of each token whether it encrypts the wallet's balance for another key.
func (s *session) needSetup(ctx context.Context, tokens []*manifest.Asset) ([]bool, error) {
	needed := make([]bool, len(tokens))
	return needed, s.node.Ask(ctx, func(b *node.Batch) {
		for i, token := range tokens {
			action.NeedsSetup(b, s.key.Address(), token).Into(&needed[i])
		}
	})
}
