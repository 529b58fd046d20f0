// Package demo shows the product on a sandbox. Scripted agents trade through the real MCP
// servers: first a maker and two takers among themselves, then one for the person watching.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/sandbox"
	"chainwhisper/sandbox/control"
)

// Options say where the demo plays, and who approves its last trade.
type Options struct {
	// Desktop says that windows can open. The app is then used, if it is installed beside this program.
	Desktop bool
	// In is where the owner answers without the app. If it is nil, the demo approves by itself.
	In  io.Reader
	Out io.Writer
	// Transcript is the file for the agents' calls, or "" for a new temporary one.
	Transcript string
	// Join is a running sandbox's address, or "" for a new chain.
	Join string
}

// show is one run of the demo.
type show struct {
	Options
	folder     string
	url        string
	control    *control.Client
	node       *node.Client
	transcript *os.File

	mu       sync.Mutex // guards cleanups
	cleanups []func() error
}

// Run plays the demo in a temporary directory. However it ends, only the transcript is left.
func Run(ctx context.Context, options Options) (err error) {
	s := &show{Options: options}
	defer func() { err = errors.Join(err, s.cleanUp()) }()
	if err := s.prepare(ctx); err != nil {
		return err
	}
	s.say("ChainWhisper demo. Everything here is SIMULATED: a chain on this computer, throwaway wallets, no real money.")
	s.say("Chain:      %s", s.url)
	s.say("Transcript: %s", s.transcript.Name())
	if err := s.rehearse(ctx); err != nil {
		return err
	}
	return s.tradeForOwner(ctx)
}

func (s *show) prepare(ctx context.Context) (err error) {
	folder, err := os.MkdirTemp("", "chainwhisper-demo-")
	if err != nil {
		return err
	}
	s.atEnd(func() error { return os.RemoveAll(folder) })
	// A state directory may not be reached through a link.
	if s.folder, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	if s.url = strings.TrimSuffix(s.Join, "/"); s.url == "" {
		chain, err := sandbox.NewChain(sandbox.Options{})
		if err != nil {
			return err
		}
		s.atEnd(chain.Close)
		s.url = chain.URL
	}
	if _, err := sandbox.Identify(ctx, s.url); err != nil {
		return err
	}
	if s.control, err = control.Dial(s.url); err != nil {
		return err
	}
	if s.node, err = node.Dial(s.url); err != nil {
		return err
	}
	if s.transcript, err = createTranscript(s.Transcript); err != nil {
		return fmt.Errorf("cannot write the transcript: %w", err)
	}
	s.atEnd(s.transcript.Close)
	return nil
}

// atEnd is defer for the whole show.
func (s *show) atEnd(cleanup func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *show) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (s *show) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Out, format+"\n", args...) // With nobody reading, the show still ends properly.
}

// balances is what the chain says that a wallet holds of the demo's two assets, in base units.
type balances struct{ usdc, coti *big.Int }

func usdc() *manifest.Asset { return manifest.MustAsset("USDC.e") }

func (s *show) balancesOf(wallet common.Address) (b balances, err error) {
	if b.usdc, err = s.control.Balance(usdc(), wallet); err != nil {
		return b, err
	}
	b.coti, err = s.control.Balance(manifest.COTI(), wallet)
	return b, err
}

func (b balances) since(before balances) balances {
	return balances{new(big.Int).Sub(b.usdc, before.usdc), new(big.Int).Sub(b.coti, before.coti)}
}

// signed writes a change exactly.
func signed(asset *manifest.Asset, change *big.Int) string {
	return [...]string{"-", "", "+"}[change.Sign()+1] + amount.Group(asset.Format(new(big.Int).Abs(change)))
}

func (s *show) showBalances(wallet common.Address, before balances) error {
	after, err := s.balancesOf(wallet)
	if err != nil {
		return err
	}
	const layout = "  %-6s %10s %30s %28s"
	row := func(asset *manifest.Asset, before, after *big.Int) {
		s.say(layout, asset, amount.Group(asset.Format(before)), amount.Group(asset.Format(after)), signed(asset, new(big.Int).Sub(after, before)))
	}
	s.say("\nBalances of %s, read from the chain (SIMULATED)", manifest.Hex(wallet))
	s.say(layout, "", "before", "after", "change")
	row(usdc(), before.usdc, after.usdc)
	row(manifest.COTI(), before.coti, after.coti)
	return nil
}
