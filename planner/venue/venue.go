// Package venue is what one planner call works with: a network, its node and prices,
// the app's wallet and the place where plans are sealed.
//
// A Resolver finds the venue afresh for each call, so that the planner follows the app
// into paper trading and back. Handlers take it from their context with From.
package venue

import (
	"context"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/runtime/tool"
)

// Hints are those of every planner tool: none of them changes the chain.
var Hints = tool.Hints{ReadOnly: true, Idempotent: true}

// Venue is one network as a call sees it. It is safe for concurrent use.
type Venue struct {
	// Network gives the Manifest, and the app's Wallet, which is nil if it has none.
	config.Network
	*connection
}

// connection is what outlives a call, for as long as the network stays the same.
type connection struct {
	Client *node.Client
	Prices *price.Source
	Now    func() time.Time

	attested attestations
	caches   sync.Map
}

// New connects to a network. It sends nothing yet. The clock is normally time.Now.
func New(network config.Network, clock func() time.Time) (*Venue, error) {
	client, err := node.Dial(network.RPCURL)
	if err != nil {
		return nil, err
	}
	feeds := price.Feeds{CarbonURL: network.CarbonURL, HyperliquidURL: network.HyperliquidURL}
	prices := price.New(network.Manifest, client, feeds, clock)
	return &Venue{network, &connection{Client: client, Prices: prices, Now: clock}}, nil
}

type contextKey struct{}

// Into returns a context whose calls work with this venue, and are labelled if it is simulated.
func (v *Venue) Into(ctx context.Context) context.Context {
	return tool.WithSimulated(context.WithValue(ctx, contextKey{}, v), v.Manifest.Simulated)
}

// From returns the venue that Into or Resolver.Begin put in the context.
func From(ctx context.Context) *Venue { return ctx.Value(contextKey{}).(*Venue) }

// Cached returns the venue's one value for key, made on first use. It is dropped when the network changes.
func Cached[K comparable, T any](v *Venue, key K, create func() T) T {
	value, known := v.caches.Load(key)
	if !known {
		value, _ = v.caches.LoadOrStore(key, create())
	}
	return value.(T)
}

// WalletOr returns the wallet that an argument names, else the app's, else false.
func (v *Venue) WalletOr(argument *common.Address) (common.Address, bool) {
	switch {
	case argument != nil:
		return *argument, true
	case v.Wallet != nil:
		return *v.Wallet, true
	}
	return common.Address{}, false
}

// RequireWallet is WalletOr for a tool that cannot answer without one.
func (v *Venue) RequireWallet(argument *common.Address) (common.Address, error) {
	wallet, known := v.WalletOr(argument)
	if !known {
		return wallet, fault.Invalid("wallet", "wallet is needed, because the ChainWhisper app has none yet").
			Then("Give a wallet address, or ask the owner to set one up in the app.")
	}
	return wallet, nil
}

// OrderID reads the handle or app link given in the named argument.
func (v *Venue) OrderID(field string, argument tool.Order) (order.ID, error) {
	return link.ParseOrder(v.Manifest, field, string(argument))
}

// Plans returns the box that plans are sealed in and opened from. It clears out those that
// have expired, since the app may not be running to do so.
func (v *Venue) Plans() (*envelope.Box[[]action.Intent], error) {
	box, err := envelope.NewBox[[]action.Intent](v.Network)
	if err != nil {
		return nil, err
	}
	// Files are dated by the real clock. One that cannot be removed is no reason to refuse a plan.
	_ = box.Sweep()
	box.Now = v.Now
	return box, nil
}
