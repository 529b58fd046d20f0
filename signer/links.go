package signer

import (
	"context"

	"chainwhisper/runtime/link"
	"chainwhisper/runtime/order"
)

// ShareLink implements owner.Controls.
func (s *Signer) ShareLink(ctx context.Context, id order.ID) (string, error) {
	session, err := s.unlocked()
	if err != nil {
		return "", err
	}
	text, err := session.private.ShareLink(ctx, session.node, session.manifest, id)
	if err == nil && link.HasSecret(text) {
		err = session.ownerDid("", "copied the share link of order "+id.String(), nothing)
	}
	if err != nil {
		return "", err
	}
	return text, nil
}

// AcceptLink implements owner.Controls.
func (s *Signer) AcceptLink(ctx context.Context, text string) (order.ID, error) {
	session, err := s.unlocked()
	if err != nil {
		return order.ID{}, err
	}
	parsed, err := link.Parse(session.manifest, "the text", text)
	if err != nil {
		return order.ID{}, err
	}
	return session.private.AcceptLink(ctx, session.node, parsed)
}
