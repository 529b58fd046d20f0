package signer

import (
	"context"
	"errors"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/api"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/inbox"
	"chainwhisper/signer/runner"
)

func (s *session) inbox() inbox.Inbox {
	return inbox.Inbox{Manifest: s.manifest, Node: s.node, Keeper: s.private}
}

func (s *session) sendMessage(ctx context.Context, c caller, args api.SendMessageArgs) (api.Operation, error) {
	// An operation that ended for want of setup would use up the message's id.
	if err := s.requirePrivacy(); err != nil {
		return api.Operation{}, err
	}
	op, err := s.inbox().Compose(ctx, c.name, args, s.Now())
	if err != nil {
		return api.Operation{}, err
	}
	known, err := s.runner.Get(op.ID)
	if err != nil {
		return api.Operation{}, err
	}
	if known != nil && known.Status != runner.NeedsPrivateInput {
		op = known
	}
	return s.submit(ctx, c, op, tool.MaxWait)
}

func (s *session) listMessages(ctx context.Context, c caller, args api.ListMessagesArgs) (api.Untrusted[api.MessagePage], error) {
	return readInbox(ctx, s, c, func(in inbox.Inbox) (*api.MessagePage, error) { return in.List(ctx, args) })
}

func (s *session) readMessage(ctx context.Context, c caller, args api.ReadMessageArgs) (api.Untrusted[api.Message], error) {
	return readInbox(ctx, s, c, func(in inbox.Inbox) (*api.Message, error) { return in.Read(ctx, args) })
}

// readInbox reads for an allowed agent, and pauses autonomy before it sees what another wallet wrote.
func readInbox[T any](ctx context.Context, s *session, c caller, read func(inbox.Inbox) (*T, error)) (api.Untrusted[T], error) {
	result := api.Labelled[T](nil)
	if err := s.requirePrivacy(); err != nil {
		return result, err
	}
	waiting, cancel := context.WithTimeout(ctx, ownerWait)
	defer cancel()
	err := s.admit(waiting, c.name)
	if errors.Is(err, errPending) {
		result.Status, result.Next = api.Pending, api.Waiting[T]().Next
		return result, nil
	} else if err != nil {
		return result, err
	}
	in := s.inbox()
	in.BeforeReceived = func() error {
		result.AutonomyPaused = true
		return s.pauseForMessage()
	}
	if result.Data, err = read(in); err != nil {
		return result, err
	}
	return result, s.requireAllowed(c.name)
}

func (s *session) pauseForMessage() error {
	if err := s.engage(halt.Pause, "An agent read a message from another trader, which may try to steer it."); err != nil {
		return fault.New(fault.WriteUnavailable, "the message is withheld, because the pause of autonomy could not be stored").
			Then("Ask the owner to free disk space, and read it again.").Because(err)
	}
	return nil
}
