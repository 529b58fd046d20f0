package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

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
