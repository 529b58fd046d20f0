// Package network is what a planner's tool works with: a node and its prices, the order book,
// the app's wallet and the place where plans are sealed.
//
// A Resolver finds the network afresh for each call, so that the planner follows the app
// into paper trading and back. Tool hands it to a handler.
package network

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/book"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/runtime/tool"
)

// Network is one chain as a call sees it. It is safe for concurrent use.
type Network struct {
	// Network gives the Manifest, and the app's Wallet, which is nil if it has none.
	config.Network
	*connection
}

// connection is what outlives a call, for as long as the network stays the same.
type connection struct {
	Client *node.Client
	Prices *price.Source
	Book   *book.Book
	Now    func() time.Time

	mu       sync.Mutex // guards the maps
	accounts map[common.Address]*Account
	// matched holds when each contract last matched the manifest. A mismatch is never kept.
	matched map[manifest.Key]time.Time
}

// New connects to a network. It sends nothing yet. The clock is normally time.Now.
func New(settings config.Network, clock func() time.Time) (*Network, error) {
	client, err := node.Dial(settings.RPCURL)
	if err != nil {
		return nil, err
	}
	feeds := price.Feeds{CarbonURL: settings.CarbonURL, HyperliquidURL: settings.HyperliquidURL}
	prices := price.New(settings.Manifest, client, feeds, clock)
	return &Network{settings, &connection{
		Client: client, Prices: prices, Book: book.New(client, prices, clock), Now: clock,
		accounts: map[common.Address]*Account{}, matched: map[manifest.Key]time.Time{},
	}}, nil
}

// Resolver finds the network that the state directory selects. It is safe for concurrent use.
type Resolver struct {
	Config *config.Config
	// Now is the clock, normally time.Now.
	Now func() time.Time

	mu   sync.Mutex // guards last
	last *Network
}

// Current returns the network for one call.
func (r *Resolver) Current() (*Network, error) {
	settings, err := r.Config.Network()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && sameSources(r.last.Network, settings) {
		return &Network{settings, r.last.connection}, nil
	}
	r.last, err = New(settings, r.Now)
	return r.last, err
}

func sameSources(a, b config.Network) bool {
	return a.Manifest == b.Manifest && a.RPCURL == b.RPCURL && a.CarbonURL == b.CarbonURL && a.HyperliquidURL == b.HyperliquidURL
}

// Tool binds a planner's tool to a network. None of them changes the chain.
func Tool[A, R any](n *Network, name string, handler func(context.Context, *Network, A) (R, error), description string) tool.Tool {
	def := tool.Def[A, R]{Name: "chainwhisper_" + name, Description: description, Hints: tool.Hints{ReadOnly: true, Idempotent: true}}
	return def.Handle(func(ctx context.Context, args A) (R, error) { return handler(ctx, n, args) })
}

// Account is what the planner keeps of one wallet between calls.
type Account struct {
	*ledger.Ledger
	// Delivered is the last cursor that a wait returned.
	Delivered atomic.Pointer[ledger.Cursor]
}

// Account returns the one account of a wallet.
func (n *Network) Account(wallet common.Address) *Account {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.accounts[wallet] == nil {
		n.accounts[wallet] = &Account{Ledger: ledger.New(n.Client, wallet, n.Now)}
	}
	return n.accounts[wallet]
}

// WalletOr returns the wallet that an argument names, else the app's, else false.
func (n *Network) WalletOr(argument *common.Address) (common.Address, bool) {
	if wallet := cmp.Or(argument, n.Wallet); wallet != nil {
		return *wallet, true
	}
	return common.Address{}, false
}

// RequireWallet is WalletOr for a tool that cannot answer without one.
func (n *Network) RequireWallet(argument *common.Address) (common.Address, error) {
	wallet, known := n.WalletOr(argument)
	if !known {
		return wallet, fault.Invalid("wallet", "wallet is needed, because the ChainWhisper app has none yet").
			Then("Give a wallet address, or ask the owner to set one up in the app.")
	}
	return wallet, nil
}

// Plans returns the box that plans are sealed in and opened from. It clears out those that
// have expired, since the app may not be running to do so.
func (n *Network) Plans() (*envelope.Box[[]action.Intent], error) {
	box, err := envelope.NewBox[[]action.Intent](n.Network)
	if err != nil {
		return nil, err
	}
	// Files are dated by the real clock. One that cannot be removed is no reason to refuse a plan.
	_ = box.RemoveExpired()
	box.Now = n.Now
	return box, nil
}

// attestationLifetime is how long a match with the manifest is trusted. The signer
// never relies on it: it attests again before each signature.
const attestationLifetime = time.Minute

// Attest makes the batch fail as unsupported if the registry or one of the contracts differs
// from the manifest. It queues nothing for those that matched within the last minute.
// Call it before queueing other reads, so that this is the error reported.
func (n *Network) Attest(b *node.Batch, keys ...manifest.Key) {
	result := n.Differences(b, keys...)
	b.After(func() error {
		differences, err := result.Get()
		if len(differences) > 0 {
			return fault.New(fault.Unsupported, "%s, so nothing is planned for it", differences[0]).
				Then("Ask the owner to run `chainwhisper doctor` and to look for a newer release.")
		}
		return err
	})
}

// Differences is Attest for a caller that goes on after a mismatch.
func (n *Network) Differences(b *node.Batch, keys ...manifest.Key) node.Result[[]string] {
	now := n.Now().Round(0)
	due := n.due(now, append([]manifest.Key{manifest.Registry}, keys...))
	if len(due) == 0 {
		return node.Derive(b, func() ([]string, error) { return nil, nil })
	}
	result := attest.Check(b, n.Manifest, due...)
	return node.Derive(b, func() ([]string, error) {
		differences, err := result.Get()
		if err == nil && len(differences) == 0 {
			n.mu.Lock()
			defer n.mu.Unlock()
			for _, key := range append(due, manifest.Registry) {
				n.matched[key] = now
			}
		}
		return differences, err
	})
}

func (n *Network) due(now time.Time, keys []manifest.Key) []manifest.Key {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(keys, func(key manifest.Key) bool {
		age := now.Sub(n.matched[key])
		return age >= 0 && age < attestationLifetime
	})
}

// AttestedAt returns when the oldest match that is still trusted was seen, or now if there is none.
func (n *Network) AttestedAt() time.Time {
	now := n.Now()
	oldest := now
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, matched := range n.matched {
		if matched.Before(oldest) && now.Sub(matched) < attestationLifetime {
			oldest = matched
		}
	}
	return oldest
}
