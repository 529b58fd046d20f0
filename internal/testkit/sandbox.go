package testkit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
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

// Allowance returns how much of an account's public token an escrow may take.
func (c *Chain) Allowance(account common.Address, symbol string, escrow manifest.Key) *big.Int {
	c.t.Helper()
	var left action.Reading
	Check(c.t, c.Node.Ask(context.Background(), func(b *node.Batch) {
		action.ReadAllowance(b, account, manifest.MustAsset(symbol), escrow).Into(&left)
	}))
	return left.Public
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

// Funded reads the orders that hold an account's funds, asking again while the node is faulty.
func (c *Chain) Funded(account common.Address) (funded ledger.Funded) {
	Eventually(c.t, "the orders to be read", func() bool {
		var err error
		funded, err = ledger.ReadFunded(context.Background(), c.Node, account, nil)
		return err == nil
	})
	return funded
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

// Trader is a running `chainwhisper sandbox`: a wallet with its signer, and an owner at its terminal.
type Trader struct {
	*Home
	*Process
	Wallet common.Address
	Chain  *Chain

	t     testing.TB
	flags []string
	stdin io.Writer
	// read is how much of the terminal Expect has passed.
	read int
}

// Sandbox starts a chain with its first trader. The flags are those of `chainwhisper sandbox`.
func Sandbox(t testing.TB, flags ...string) *Trader {
	t.Helper()
	trader := &Trader{Home: NewHome(t), t: t, flags: flags}
	trader.UseState(filepath.Join(trader.Folder, "state"))
	trader.Start()
	return trader
}

// Join adds a trader to the chain. Unlike the first, it can be killed and started again.
func (c *Chain) Join(flags ...string) *Trader {
	c.t.Helper()
	return Sandbox(c.t, append([]string{"--join", c.URL}, flags...)...)
}

// Start runs the trader's command, again if it has ended, and waits until it is ready.
func (tr *Trader) Start() {
	tr.t.Helper()
	command := tr.Command(tr.t, "chainwhisper", append([]string{"sandbox", "--state", tr.State}, tr.flags...)...)
	stdin, err := command.StdinPipe()
	Check(tr.t, err)
	tr.Process, tr.stdin, tr.read = Start(tr.t, command), stdin, 0
	Eventually(tr.t, "the sandbox to be ready", func() bool { return tr.Exited() || strings.HasSuffix(tr.Stdout.String(), "\n") })
	var ready struct {
		RPCURL string
		Wallet common.Address
	}
	if err := json.Unmarshal([]byte(tr.Stdout.String()), &ready); err != nil {
		tr.t.Fatalf("the sandbox did not start: %s", tr.Stderr.String())
	}
	tr.Wallet, tr.Chain = ready.Wallet, Connect(tr.t, ready.RPCURL)
}

// Type sends lines to the owner's terminal: answers, amounts or commands.
func (tr *Trader) Type(lines ...string) {
	tr.t.Helper()
	_, err := fmt.Fprintln(tr.stdin, strings.Join(lines, "\n"))
	Check(tr.t, err)
}

// Expect waits for text on the owner's terminal, and returns what has appeared since the last Expect, up to it.
func (tr *Trader) Expect(text string) string {
	tr.t.Helper()
	var shown string
	Eventually(tr.t, fmt.Sprintf("%q on the owner's terminal", text), func() (found bool) {
		shown, _, found = strings.Cut(tr.Stderr.String()[tr.read:], text)
		return found
	})
	tr.read += len(shown) + len(text)
	return shown + text
}

// Do types an owner's command, and returns its answer. A review that it opens needs --owner approve.
func (tr *Trader) Do(command string) string {
	tr.t.Helper()
	name, _, _ := strings.Cut(command, " ")
	tr.read = len(tr.Stderr.String())
	tr.Type(command)
	tr.Expect(name + ": ")
	return strings.TrimSpace(tr.Expect("\n"))
}

// Watch is Chain.Watch for the trader's wallet.
func (tr *Trader) Watch(symbol string) func() string { return tr.Chain.Watch(tr.Wallet, symbol) }

// Nonce counts the wallet's transactions.
func (tr *Trader) Nonce() uint64 { return tr.Chain.Nonce(tr.Wallet) }

// Agent connects a named agent to the trader's planner and signer.
func (tr *Trader) Agent(name string) *Agent { return tr.Home.Agent(tr.t, name) }
