package testkit

import (
	"context"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
)

// Chain is a test's own view of a sandbox, independent of what any signer reports.
type Chain struct {
	URL     string
	Control *control.Client
	Node    *node.Client

	t testing.TB
}

// Connect returns the view of the sandbox at url.
func Connect(t testing.TB, url string) *Chain {
	return &Chain{url, check.Must(control.Dial(url)), check.Must(node.Dial(url)), t}
}

// Faults replaces the sandbox's faults.
func (c *Chain) Faults(faults control.Faults) {
	c.t.Helper()
	Check(c.t, c.Control.SetFaults(faults))
}

// Balance returns what an account holds in base units, a private balance decrypted.
func (c *Chain) Balance(account common.Address, symbol string) *big.Int {
	c.t.Helper()
	units, err := c.Control.Balance(manifest.MustAsset(symbol), account)
	Check(c.t, err)
	return units
}

// Nonce counts an account's transactions, those waiting to be mined included. Faults apply to it.
func (c *Chain) Nonce(account common.Address) (nonce uint64) {
	c.t.Helper()
	Check(c.t, c.Node.Ask(context.Background(), func(b *node.Batch) { node.PendingNonce(b, account).Into(&nonce) }))
	return nonce
}

// Order reads an order by its handle. Faults apply to it.
func (c *Chain) Order(handle string) *order.Order {
	c.t.Helper()
	id, err := order.ParseHandle("handle", handle)
	Check(c.t, err)
	o, _, err := order.Fetch(context.Background(), c.Node, id)
	Check(c.t, err)
	return o
}

// Funded reads the orders that hold an account's funds, and the newest block. Faults apply to it.
func (c *Chain) Funded(account common.Address) ledger.Funded {
	return check.Must(ledger.ReadFunded(context.Background(), c.Node, account, nil))
}

// Watch notes an account's balance, and returns a function that says in whole tokens how it has changed since.
func (c *Chain) Watch(account common.Address, symbol string) func() string {
	c.t.Helper()
	before := c.Balance(account, symbol)
	return func() string {
		c.t.Helper()
		return manifest.MustAsset(symbol).Format(new(big.Int).Sub(c.Balance(account, symbol), before))
	}
}

// Subtract returns the first decimal less the others, exactly.
func Subtract(t testing.TB, first string, others ...string) string {
	t.Helper()
	parse := func(text string) *big.Rat {
		value, ok := new(big.Rat).SetString(text)
		if !ok {
			t.Fatalf("%q is not a number", text)
		}
		return value
	}
	total := parse(first)
	for _, other := range others {
		total.Sub(total, parse(other))
	}
	return amount.Decimal(total, amount.MaxLength)
}
