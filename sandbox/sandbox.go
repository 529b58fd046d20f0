// Package sandbox puts a trader on an embedded chain: for the demo, for paper trading,
// and under every test.
//
// NewChain starts a chain, and Select makes a state directory use it. StartSigner then gives
// that directory a funded, onboarded throwaway wallet and an ordinary signer.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/market"
)

// Options describe a new chain.
type Options struct {
	// Listen is a loopback address; "" picks a free port.
	Listen string
	// Orders, if set, replaces the small default market with exactly that many orders.
	Orders *int
	// Live makes the default market's scripted traders act, and its prices move.
	Live bool
}

// Chain is a running chain with its price feeds.
type Chain struct {
	URL string

	chain *chain.Chain
	web   *http.Server
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// NewChain starts a chain and seeds its market.
func NewChain(options Options) (*Chain, error) {
	listener, err := listenOnLoopback(cmp.Or(options.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	c := &Chain{URL: "http://" + listener.Addr().String()}
	if c.chain, err = chain.New(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	c.web = &http.Server{Handler: c.chain, ReadHeaderTimeout: 10 * time.Second}
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.tasks.Go(func() { slog.Debug("the sandbox stopped listening", "reason", c.web.Serve(listener)) })
	if err := c.seed(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("seeding the market: %w", err), c.Close())
	}
	return c, nil
}

// listenOnLoopback refuses other addresses: the sandbox's controls have no authentication.
func listenOnLoopback(address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("cannot listen on %q: give a loopback address and a port, such as 127.0.0.1:8545", address)
	}
	return net.Listen("tcp", address)
}

func (c *Chain) seed(ctx context.Context, options Options) error {
	if options.Orders != nil {
		return market.SeedOrders(c.chain, *options.Orders)
	}
	m, err := market.Seed(c.chain)
	if err == nil && options.Live {
		c.tasks.Go(func() {
			if err := m.Run(ctx); err != nil {
				slog.Error("the paper market stopped", "error", err)
			}
		})
	}
	return err
}

// Close ends the chain, of which nothing is kept.
func (c *Chain) Close() error {
	c.stop()
	err := c.web.Close()
	c.tasks.Wait()
	c.chain.Close()
	return err
}
