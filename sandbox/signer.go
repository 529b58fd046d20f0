package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/agents"
	"chainwhisper/signer/halt"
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

// genesisFile names the chain that a directory's state belongs to.
const genesisFile = "sandbox.genesis"

// CheckDirectory refuses a directory that is neither new, empty nor a sandbox's own. It changes nothing.
func CheckDirectory(directory string) error {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot use the state directory: %w", err)
	}
	if url, err := config.ReadSandbox(directory); err != nil || url == "" {
		return fmt.Errorf("%s is not empty and is not a sandbox's directory, so it was left alone; choose a new one", directory)
	}
	return nil
}

// Select makes a checked directory use the chain at url. Its wallet and state are kept
// if they belong to that chain, and otherwise start afresh.
func Select(ctx context.Context, directory, url string) error {
	genesis, err := Identify(ctx, url)
	if err != nil {
		return err
	}
	return selectIdentified(directory, url, genesis)
}

func selectIdentified(directory, url string, genesis []byte) error {
	if err := config.WriteSandbox(directory, url); err != nil {
		return err
	}
	path := filepath.Join(directory, genesisFile)
	if known, err := config.ReadFile(path); err == nil && bytes.Equal(known, genesis) {
		return nil
	}
	if err := forget(directory); err != nil {
		return err
	}
	return config.WriteFile(path, genesis)
}

// Identify returns the genesis hash of the sandbox at url, and refuses any other node.
func Identify(ctx context.Context, url string) ([]byte, error) {
	if err := config.CheckSandboxURL(url); err != nil {
		return nil, err
	}
	client, err := node.Dial(url)
	if err != nil {
		return nil, err
	}
	var chainID uint64
	var genesis node.Head
	// A sandbox may have been told to garble some of its answers.
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, client.Ask(ctx, func(b *node.Batch) {
			node.ChainID(b).Into(&chainID)
			node.Block(b, 0).Into(&genesis)
		})
	}, backoff.WithBackOff(&backoff.ZeroBackOff{}), backoff.WithMaxElapsedTime(time.Second), backoff.WithMaxTries(5))
	if err != nil || chainID != manifest.Sandbox().ChainID {
		return nil, fmt.Errorf("no sandbox answers at %s; use the rpcUrl that `chainwhisper sandbox` printed", url)
	}
	return []byte(genesis.Hash.Hex()), nil
}

// forget removes the throwaway wallet and its state, and nothing that it did not make.
func forget(directory string) error {
	key, err := wallet.Throwaway(directory)
	if err != nil {
		return err
	}
	return errors.Join(
		os.RemoveAll(wallet.Folder(directory, key.Address())),
		os.RemoveAll(filepath.Join(directory, envelope.Folder)),
		halt.Clear(directory, halt.Pause),
		halt.Clear(directory, halt.Stop),
		config.WriteProfile(directory, config.Profile{}),
		os.Remove(filepath.Join(directory, wallet.ThrowawayFile)),
	)
}
