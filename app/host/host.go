// Package host runs the signer inside the app: on mainnet, on the sandbox that the state
// directory selects, or on a paper-trading chain of its own.
package host

import (
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/config"
	"chainwhisper/sandbox"
	"chainwhisper/signer"
	"chainwhisper/signer/agents"
	"chainwhisper/signer/api"
	"chainwhisper/signer/launch"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/socket"
	"chainwhisper/signer/wallet"
)

// ErrAlreadyRunning means that another signer has the state directory, and was asked to show itself.
var ErrAlreadyRunning = socket.ErrAlreadyRunning

// keychainPatience is how long the app's start waits for the keychain before it goes on without.
const keychainPatience = 500 * time.Millisecond

// Options connect the signer to the desktop.
type Options struct {
	Notify func(owner.Notice)
	// Show is called when an agent or a second launch asks for the panel.
	Show func()
}

// Host is safe for concurrent use.
type Host struct {
	options Options
	config  *config.Config
	server  *agents.Server
	signer  atomic.Pointer[signer.Signer]

	switching sync.Mutex // guards paper
	paper     *sandbox.Chain
}

// Start takes the state directory and starts the signer where it last was.
func Start(options Options) (*Host, error) {
	cfg, err := config.Load()
	if err != nil {
		return nil, err
	}
	h := &Host{options: options, config: cfg}
	if h.server, err = agents.Listen(cfg.Directory); err != nil {
		if errors.Is(err, ErrAlreadyRunning) {
			showOther(cfg.Directory)
		}
		return nil, err
	}
	if err = launch.Record(cfg.Directory); err == nil {
		err = h.SetPaper(context.Background(), cfg.Paper())
	}
	if err != nil {
		return nil, errors.Join(err, h.server.Close())
	}
	return h, nil
}

func showOther(directory string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := api.NewClient(directory).Call(ctx, "ChainWhisper", api.OpenControlPanel.Name, nil); err != nil {
		slog.Warn("the running app did not answer", "error", err)
	}
}

// Controls returns the present signer. It is another one after SetPaper.
func (h *Host) Controls() owner.Controls { return h.signer.Load() }

// Paper reports whether the app is paper trading.
func (h *Host) Paper() bool { return h.signer.Load().Network().Paper }

// Directory returns the main state directory.
func (h *Host) Directory() string { return h.config.Directory }

// SetPaper switches every program to paper trading, with a new chain and wallet, or back.
// The real wallet is locked for as long as the app is paper trading.
func (h *Host) SetPaper(ctx context.Context, on bool) error {
	h.switching.Lock()
	defer h.switching.Unlock()
	previous, previousChain := h.signer.Load(), h.paper
	if previous != nil && previous.Network().Paper == on {
		return nil
	}
	next, err := h.open(ctx, on)
	if err != nil {
		return errors.Join(err, h.config.SetPaper(!on && previous != nil))
	}
	h.signer.Store(next)
	h.server.Serve(next.Tools())
	if previous != nil {
		previous.Close()
	}
	if previousChain != nil {
		h.paper = nil
		return previousChain.Close()
	}
	return nil
}

func (h *Host) open(ctx context.Context, paper bool) (_ *signer.Signer, err error) {
	if paper {
		if h.paper, err = sandbox.NewChain(sandbox.Options{Live: true}); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				err, h.paper = errors.Join(err, h.paper.Close()), nil
			}
		}()
		if err := sandbox.Select(ctx, h.config.PaperDirectory(), h.paper.URL); err != nil {
			return nil, err
		}
	}
	if err := h.config.SetPaper(paper); err != nil {
		return nil, err
	}
	options := signer.Options{Show: h.options.Show, Notify: h.options.Notify}
	if options.Network, err = h.config.Network(); err != nil {
		return nil, err
	}
	if options.Network.Manifest.Simulated {
		return sandbox.StartSigner(ctx, options)
	}
	options.Vault = wallet.NewVault(h.config.Directory, wallet.SystemKeychain{})
	s, started := signer.New(options), make(chan struct{})
	go func() {
		_ = s.Start(context.Background()) // Its state shows what went wrong.
		close(started)
	}()
	select {
	case <-started:
	case <-time.After(keychainPatience):
	}
	return s, nil
}

// Close locks the wallet and gives up the state directory.
func (h *Host) Close() {
	h.switching.Lock()
	defer h.switching.Unlock()
	h.signer.Load().Close()
	err := h.server.Close()
	if h.paper != nil {
		err = errors.Join(err, h.paper.Close())
	}
	if err != nil {
		slog.Warn("closing the signer", "error", err)
	}
}

// NewKey draws a wallet key for the owner to back up before it is stored.
func NewKey() string {
	key, err := crypto.GenerateKey()
	if err != nil {
		panic(err) // Only a broken system random source gets here.
	}
	return hex.EncodeToString(crypto.FromECDSA(key))
}
