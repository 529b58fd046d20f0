package sandbox

import (
	"context"
	"fmt"

	"chainwhisper/sandbox/control"
	"chainwhisper/signer"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
)

// Trader starts the signer of a sandbox directory, with its throwaway wallet funded and onboarded.
func Trader(ctx context.Context, options signer.Options) (_ *signer.Signer, err error) {
	options.Vault = nil
	if options.Key, err = wallet.Throwaway(options.Network.Directory); err != nil {
		return nil, err
	}
	controls, err := control.Dial(options.Network.RPCURL)
	if err == nil {
		err = controls.Fund(options.Key.Address())
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox at %s did not fund the wallet: %w", options.Network.RPCURL, err)
	}
	s := signer.New(options)
	if err = s.Start(ctx); err == nil && !s.State().PrivacyReady {
		err = onboard(ctx, s)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// onboard enables private trading, approving the review that this itself opens.
func onboard(ctx context.Context, s *signer.Signer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, finished := s.Watch(ctx), make(chan error, 1)
	go func() { finished <- s.EnablePrivacy(ctx) }()
	for {
		select {
		case err := <-finished:
			for _, request := range s.Approvals().Requests() {
				if request.Agent == "" {
					s.Approvals().Decline(request.ID)
				}
			}
			return err
		case <-changes:
			for _, request := range s.Approvals().Requests() {
				if request.Agent == "" && request.Progress == nil {
					_ = s.Approvals().Approve(owner.Approval{ID: request.ID, Revision: request.Revision}) // EnablePrivacy reports any failure.
				}
			}
		}
	}
}
