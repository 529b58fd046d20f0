package command

import (
	"context"
	"slices"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/authority"
)

// EnablePrivacy implements owner.Controls.
func (c Commands) EnablePrivacy(ctx context.Context) error {
	return c.with(func(a *authority.Authority) error {
		if err := onboard(ctx, a); err != nil {
			return err
		}
		tokens := slices.DeleteFunc(slices.Clone(manifest.Assets()), func(t *manifest.Asset) bool { return !t.IsPrivate() || !t.Tradable() })
		needed, err := a.NeedSetup(ctx, tokens)
		if err != nil {
			return err
		}
		var intents []action.Intent
		for i, token := range tokens {
			if needed[i] {
				intents = append(intents, action.NewTokenSetup(a.Key.Address(), token))
			}
		}
		return perform(ctx, a, intents...)
	})
}

// onboard fetches the wallet's COTI key, or joins the attempt that is under way.
func onboard(ctx context.Context, a *authority.Authority) error {
	for _, op := range a.Runner.Live() {
		if op.Intents[0].Kind == action.Onboard {
			return await(ctx, a, op.ID)
		}
	}
	if !a.Private.Key().IsZero() {
		return nil
	}
	publicKey, signedEK, err := a.Private.BeginOnboarding()
	if err != nil {
		return err
	}
	return perform(ctx, a, action.NewOnboarding(a.Key.Address(), publicKey, signedEK))
}

// ShareLink implements owner.Controls.
func (c Commands) ShareLink(ctx context.Context, id order.ID) (string, error) {
	a, err := c.Unlocked()
	if err != nil {
		return "", err
	}
	text, err := a.Private.ShareLink(ctx, a.Node, a.Manifest, id)
	if err == nil && link.HasSecret(text) {
		err = a.OwnerDid("copied the share link of order "+id.String(), nil)
	}
	if err != nil {
		return "", err
	}
	return text, nil
}

// AcceptLink implements owner.Controls.
func (c Commands) AcceptLink(ctx context.Context, text string) (order.ID, error) {
	a, err := c.Unlocked()
	if err != nil {
		return order.ID{}, err
	}
	parsed, err := link.Parse(a.Manifest, "the text", text)
	if err != nil {
		return order.ID{}, err
	}
	return a.Private.AcceptLink(ctx, a.Node, parsed)
}
