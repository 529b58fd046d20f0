package sandbox

import (
	"context"
	"errors"

	"chainwhisper/runtime/config"
	"chainwhisper/signer"
)

// Signer is a trader's signer that listens in its state directory, with no desktop.
type Signer struct {
	*signer.Signer
	server *signer.Server
}

// Serve puts a trader on the chain at url, in a directory that is new, empty or a sandbox's own.
func Serve(ctx context.Context, directory, url string) (_ *Signer, err error) {
	if err := CheckDirectory(directory); err != nil {
		return nil, err
	}
	if _, err := Identify(ctx, url); err != nil {
		return nil, err
	}
	cfg, err := config.LoadAt(directory)
	if err != nil {
		return nil, err
	}
	served := &Signer{}
	if served.server, err = signer.Listen(cfg.Directory); err != nil {
		return nil, err
	}
	if served.Signer, err = openTrader(ctx, cfg, url); err != nil {
		return nil, errors.Join(err, served.server.Close())
	}
	served.server.Serve(served.Signer)
	return served, nil
}

func openTrader(ctx context.Context, cfg *config.Config, url string) (*signer.Signer, error) {
	if err := errors.Join(Select(ctx, cfg.Directory, url), cfg.SetPaper(false)); err != nil {
		return nil, err
	}
	network, err := cfg.Network()
	if err != nil {
		return nil, err
	}
	return Trader(ctx, signer.Options{Network: network})
}

// Close stops the signer and gives up the directory.
func (s *Signer) Close() error {
	s.Signer.Close()
	return s.server.Close()
}
