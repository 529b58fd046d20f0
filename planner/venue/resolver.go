package venue

import (
	"context"
	"sync"
	"time"

	"chainwhisper/runtime/config"
)

// Resolver finds the venue that the state directory selects. It is safe for concurrent use.
type Resolver struct {
	Config *config.Config
	// Now is the clock, normally time.Now.
	Now func() time.Time

	mu   sync.Mutex // guards last
	last *Venue
}

// Begin puts the current venue in the context. It suits tool.Server.Begin.
func (r *Resolver) Begin(ctx context.Context) (context.Context, error) {
	network, err := r.Config.Network()
	if err != nil {
		return ctx, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && sameSources(r.last.Network, network) {
		return (&Venue{network, r.last.connection}).Into(ctx), nil
	}
	if r.last, err = New(network, r.Now); err != nil {
		return ctx, err
	}
	return r.last.Into(ctx), nil
}

func sameSources(a, b config.Network) bool {
	return a.Manifest == b.Manifest && a.RPCURL == b.RPCURL && a.CarbonURL == b.CarbonURL && a.HyperliquidURL == b.HyperliquidURL
}
