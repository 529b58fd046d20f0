package e2e

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chainwhisper/internal/testkit"
	"chainwhisper/sandbox/control"
)

// fillDisk makes the trader's every write to a file fail, and returns a function that frees the disk.
func fillDisk(t *testing.T, trader *testkit.Trader) (free func()) {
	t.Helper()
	var usual unix.Rlimit
	testkit.Check(t, unix.Prlimit(trader.PID(), unix.RLIMIT_FSIZE, nil, &usual))
	testkit.Check(t, unix.Prlimit(trader.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	return func() { testkit.Check(t, unix.Prlimit(trader.PID(), unix.RLIMIT_FSIZE, &usual, nil)) }
}

func TestAFullDiskRefusesNewWorkAndLosesNothing(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	policy := agent.Policy(busyPolicy)
	usdc := trader.Watch("USDC.e")
	agent.Execute(sell(agent, "100"), policy).Want("status", "completed")
	nonce, id := trader.Nonce(), sell(agent, "99")

	free := fillDisk(t, trader)
	if refused := agent.Execute(id, policy).Want("denial.code", "WRITE_UNAVAILABLE"); !strings.Contains(refused.Text, "disk") {
		t.Errorf("the refusal does not name the disk: %s", refused.Text)
	}
	agent.Sign("private_state", privateCOTI, "").Want("denial.code", "WRITE_UNAVAILABLE")
	if trader.Nonce() != nonce {
		t.Fatal("something was sent that could not be stored")
	}
	free()
	agent.Execute(id, policy).Want("status", "completed")

	fillDisk(t, trader)
	agent.Sign("pause_autonomy", `{}`).Want("value.globalPaused", "true")
	trader.Kill()
	trader.Start()
	agent.Execute(sell(agent, "1"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
	trader.Do("resume")
	agent.Execute(sell(agent, "52"), policy).Want("errorCode", "AUTONOMY_CUMULATIVE_SPEND_EXCEEDED")
	if usdc() != "-199" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
}

func TestADiskThatFillsDuringATradeMisreportsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signed       int
		restart      bool
		status, paid string
	}{
		"before the fill":               {1, false, "failed", "0"},
		"before the fill, then a crash": {1, true, "completed", "-5000"},
		"after the fill":                {2, false, "completed", "-5000"},
		"after the fill, then a crash":  {2, true, "completed", "-5000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			usdc, nonce, id := trader.Watch("USDC.e"), trader.Nonce(), agent.Prepare("swap", sellUSDC)
			trader.Chain.Faults(control.Faults{HoldMining: true})
			agent.Submit(id, "")
			awaitSigned(t, agent, id, "1")
			if c.signed == 2 {
				testkit.Check(t, trader.Chain.Control.Mine())
				awaitSigned(t, agent, id, "2")
			}
			free := fillDisk(t, trader)
			trader.Chain.Faults(control.Faults{})
			trader.Expect("cannot store an operation's end")
			// An end that is not stored is not reported, since a restart could give another.
			agent.Sign("get_operation", `{"operationId":%q}`, id).Want("nextPollingIntervalMs", "1000")
			if sent := trader.Nonce() - nonce; sent != uint64(c.signed) {
				t.Fatalf("%d transactions were sent", sent)
			}
			if c.restart {
				trader.Kill()
				trader.Start()
			} else {
				free()
			}
			agent.Await(id).Want("status", c.status)
			if usdc() != c.paid {
				t.Errorf("USDC.e changed by %s", usdc())
			}
			agent.Trade("create_trade", offerCOTI)
		})
	}
}

func TestADamagedStoreStopsSigningAndIsNeverReset(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path string, intact []byte) error{
		"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
		"emptied":   func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short": func(path string, _ []byte) error { return os.Truncate(path, 3*4096) },
		"budget renamed away": func(path string, intact []byte) error {
			return os.WriteFile(path, bytes.ReplaceAll(intact, []byte("policy-usage"), []byte("policy-usagf")), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trader, agent := guest(t, "approve")
			policy := agent.Policy(busyPolicy)
			agent.Execute(sell(agent, "100"), policy).Want("status", "completed")
			agent.Execute(sell(agent, "99"), policy).Want("status", "completed")
			nonce, id := trader.Nonce(), sell(agent, "98")
			path := storePath(trader.State, trader.Wallet)
			intact, err := os.ReadFile(path)
			testkit.Check(t, err)

			testkit.Check(t, damage(path, intact))
			damaged, _ := os.ReadFile(path) // It may be gone.
			agent.Execute(id, policy).Want("denial.code", "STORE_TAMPERED")
			agent.Sign("pause_autonomy", `{}`).Want("value.globalPaused", "true")
			trader.Stop()
			if _, stderr, status := trader.Run(t, "sandbox", "--state", trader.State, "--join", trader.Chain.URL); status != 1 || !strings.Contains(stderr, "store is damaged") {
				t.Errorf("a start on the damaged store exited with %d: %s", status, stderr)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, damaged) || trader.Nonce() != nonce {
				t.Fatalf("the store was rewritten, or %d transactions were sent", trader.Nonce()-nonce)
			}

			testkit.Check(t, os.WriteFile(path, intact, 0o600))
			trader.Start()
			trader.Do("resume")
			agent.Execute(id, policy).Want("errorCode", "AUTONOMY_CUMULATIVE_SPEND_EXCEEDED")
		})
	}
}

func TestASuspendedSignerGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	trader, agent := guest(t, "approve")
	lasting := agent.Policy(standardPolicy)
	usdc, nonce := trader.Watch("USDC.e"), trader.Nonce()
	suspendedFor := func(id, policy string, meanwhile func()) testkit.Reply {
		trader.Chain.Faults(control.Faults{HoldMining: true})
		agent.Submit(id, policy)
		awaitSigned(t, agent, id, "1")
		testkit.Check(t, unix.Kill(trader.PID(), unix.SIGSTOP))
		wake := func() { _ = unix.Kill(trader.PID(), unix.SIGCONT) } // Await notices a signer that stays asleep.
		defer wake()
		trader.Chain.Faults(control.Faults{})
		meanwhile()
		wake()
		return agent.Await(id)
	}
	suspendedFor(sell(agent, "50"), lasting, func() { time.Sleep(2 * time.Second) }).Want("status", "completed")
	suspendedFor(sell(agent, "51"), lasting, func() { trader.Run(t, "pause") }).Want("status", "failed")
	// The paused swap signed its approval, and cleared that again.
	if usdc() != "-50" || trader.Nonce() != nonce+4 {
		t.Errorf("the chain shows %s USDC.e in %d transactions, want -50 in 4", usdc(), trader.Nonce()-nonce)
	}
}
