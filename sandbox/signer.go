package sandbox

import (
	"context"
	"errors"
	"fmt"

	"chainwhisper/runtime/config"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/agents"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
)

// Signer is a throwaway wallet's signer that listens in its state directory, with no desktop.
type Signer struct {
	*signer.Signer
	server *agents.Server
}

// Serve puts a signer on the chain at url, in a directory that is new, empty or a sandbox's own.
func Serve(ctx context.Context, directory, url string) (_ *Signer, err error) {
	if err := CheckDirectory(directory); err != nil {
		return nil, err
	}
	genesis, err := Identify(ctx, url)
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadAt(directory)
	if err != nil {
		return nil, err
	}
	server, err := agents.Listen(cfg.Directory)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, server.Close())
		}
	}()
	if err := errors.Join(selectIdentified(cfg.Directory, url, genesis), cfg.SetPaper(false)); err != nil {
		return nil, err
	}
	network, err := cfg.Network()
	if err != nil {
		return nil, err
	}
	started, err := StartSigner(ctx, signer.Options{Network: network})
	if err != nil {
		return nil, err
	}
	server.Serve(started.Tools())
	return &Signer{started, server}, nil
}

// Close stops the signer and gives up the directory.
func (s *Signer) Close() error {
	s.Signer.Close()
	return s.server.Close()
}

// StartSigner starts the signer of a sandbox directory, with its throwaway wallet funded and onboarded.
func StartSigner(ctx context.Context, options signer.Options) (_ *signer.Signer, err error) {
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
				if request.By.Kind == actor.Owner {
					s.Approvals().Decline(request.ID)
				}
			}
			return err
		case <-changes:
			for _, request := range s.Approvals().Requests() {
				if request.By.Kind == actor.Owner && request.Progress == nil {
					_ = s.Approvals().Approve(owner.Approval{ID: request.ID, Revision: request.Revision}) // EnablePrivacy reports any failure.
				}
			}
		}
	}
}
