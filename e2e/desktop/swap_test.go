//go:build linux

package desktop

import (
	"maps"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/control"
)

// A new owner sets up a mainnet wallet, and then tries a trade on paper.
func TestFromAnEmptyHomeToAConfirmedSwap(t *testing.T) {
	t.Parallel()
	o, k := newOwner(t), newKey(t)
	o.useOwnNode()
	o.StartTray()
	o.StartKeyring()
	o.launch()
	w := o.importKey(k)
	w.sees("Choose a passphrase", "start unattended")
	w.shot("passphrase")
	w.choosePassphrase()
	w.shot("fund")

	secrets := o.keyring()
	checkKeystore(t, k.documentIn(secrets), passphrase, k)
	o.checkNoPlainKey(k, secrets)

	o.quit()
	o.launch()
	o.status("Locked")
	o.awaitIcon("locked")
	agent := o.Agent(t, "claude-desktop")
	w = o.panel()
	w.sees("Locked")
	w.enter("not the passphrase")
	w.sees("The passphrase is wrong")
	w.shot("unlock")
	asked := o.nodeCalls.Load()
	w.enter(passphrase)
	o.status("Manual approval")
	w.sees("Key in the keychain", "Balances stale")
	w.shot("mainnet-overview")
	if o.nodeCalls.Load() == asked {
		t.Error("the owner's node was not asked")
	}

	o.tray("Paper trading")
	o.awaitPaper()
	check, nonce := o.watchSwap(), o.nonce()
	id := agent.Prepare("swap", sellUSDC)
	agent.Submit(id, "")
	o.review("Allow this agent?", "claude-desktop").shot("allow")
	o.notified("An agent is waiting for you (SIMULATED): Nothing is signed until you approve it in the review window.")
	o.review().approve()
	swap := o.review("SIMULATED", "You pay", "5,000 USDC.e", "You receive at least", "Price", "Counterparty", "Protocol fee", "Network fee")
	o.awaitIcon("waiting")
	testkit.Eventually(t, "the approve button", swap.armed)
	swap.shot("swap")
	swap.Screenshot("review")
	if o.nonce() != nonce {
		t.Fatal("something was signed before the owner answered")
	}

	o.chain.Faults(control.Faults{HoldMining: true})
	swap.approve()
	swap.sees("Waiting for the token approval to be mined")
	swap.shot("progress")
	o.chain.Faults(control.Faults{})
	testkit.Check(t, o.chain.Control.Mine())
	check(agent.Await(id))
	// Only a review that ended well closes by itself.
	o.awaitNoReview()
	w.sees("Pretend money", "Connected")
	w.shot("paper-overview")

	if after := o.keyring(); !maps.Equal(after, secrets) {
		t.Errorf("paper trading changed the keyring to %q", after)
	}
	o.tray("Paper trading")
	w.sees("Locked")
}
