package e2e

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/app/review"
	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

const demoSold = `USDC\.e +100,000 +95,000 +-5,000\s+COTI .* \+99,009\.9\d+\s*$`

// demoHome returns a home with its own temporary folder. The test fails if the demo leaves
// a process behind, or any file but its transcript.
func demoHome(t *testing.T) commandLine {
	cli, temporary := commandLine{testkit.NewHome(t), t}, t.TempDir()
	cli.Env = append(cli.Env, "TMPDIR="+temporary)
	t.Cleanup(func() {
		if left := programsIn(cli.Folder); len(left) > 0 {
			t.Errorf("still running: %v", left)
		}
		entries, err := os.ReadDir(temporary)
		testkit.Check(t, err)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "chainwhisper-demo") {
				t.Errorf("%s was left behind", entry.Name())
			}
		}
		if _, err := os.Stat(cli.State); err == nil {
			t.Error("the demo used the owner's state directory")
		}
	})
	return cli
}

// programsIn names those of our programs that run in a folder, by process id.
func programsIn(folder string) map[int]string {
	names := map[int]string{}
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, process := range processes {
		if directory, _ := os.Readlink(process + "/cwd"); directory != folder {
			continue
		}
		if program, _ := os.Readlink(process + "/exe"); strings.HasPrefix(filepath.Base(program), "chainwhisper") {
			pid, _ := strconv.Atoi(filepath.Base(process))
			names[pid] = filepath.Base(program)
		}
	}
	return names
}

// capture returns the last group of a pattern that the output must match.
func (p printed) capture(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.text)
	if match == nil {
		p.t.Fatalf("the output does not match %s:\n%s", pattern, p.text)
	}
	return match[len(match)-1]
}

func (p printed) demoWallet() common.Address {
	return common.HexToAddress(p.capture(`Balances of (0x\w+)`))
}

// demoCall is a line of the transcript.
type demoCall struct {
	Agent, Tool string
	Wallet      common.Address
	Result      json.RawMessage
}

func (c demoCall) get(t *testing.T, path string) string {
	t.Helper()
	return check.Read(t, string(c.Result)).Get(path)
}

// lastCalls returns each agent's last call in a transcript.
func (c commandLine) lastCalls(path string) map[string]demoCall {
	last := map[string]demoCall{}
	for line := range strings.Lines(c.read(path)) {
		var call demoCall
		testkit.Check(c.t, json.Unmarshal([]byte(line), &call))
		last[call.Agent] = call
	}
	return last
}

func TestDemoRunsUnattended(t *testing.T) {
	t.Parallel()
	cli := demoHome(t)
	cli.Env = append(cli.Env, "CHAINWHISPER_SIGNER_ENV_FILE=/missing", "CHAINWHISPER_SIGNER_STATE_DIRECTORY="+cli.State)
	output := cli.run(0, "demo").has("SIMULATED", "approves by itself", "The maker accepts", "loses only its gas")
	output.capture(demoSold)
	if calls := cli.lastCalls(output.capture(`Transcript: (.+)`)); len(calls) != 4 || calls["demo agent"].get(t, "status") != "completed" {
		t.Errorf("the transcript ends with %s", calls)
	}
}

func TestDemoAgreesWithTheChain(t *testing.T) {
	t.Parallel()
	cli, chain := demoHome(t), testkit.Sandbox(t).Chain
	output := cli.run(0, "demo", "--join", chain.URL, "--transcript", "dist/demo.jsonl")
	for _, symbol := range []string{"USDC.e", "COTI"} {
		shown := strings.ReplaceAll(output.capture(`(?m)^  `+symbol+` +\S+ +(\S+)`), ",", "")
		if balance := manifest.MustAsset(symbol).Format(chain.Balance(output.demoWallet(), symbol)); shown != balance {
			t.Errorf("the demo shows %s %s, and the chain %s", shown, symbol, balance)
		}
	}

	calls := cli.lastCalls(filepath.Join(cli.Folder, "dist", "demo.jsonl"))
	winner, loser := calls["first taker"], calls["second taker"]
	contested := chain.Order(calls["maker"].get(t, "result.order.handle"))
	if contested.Taker == loser.Wallet {
		winner, loser = loser, winner
	}
	if contested.Status != order.Filled || contested.Taker != winner.Wallet || winner.get(t, "status") != "completed" || loser.get(t, "status") != "failed" {
		t.Fatalf("the order is %+v after %s and %s", contested, winner.Result, loser.Result)
	}
	var won, lost *node.Receipt
	var attempt *node.Transaction
	testkit.Check(t, chain.Node.Ask(t.Context(), func(b *node.Batch) {
		node.ReceiptOf(b, common.HexToHash(winner.get(t, "transactionHashes.0"))).Into(&won)
		node.ReceiptOf(b, common.HexToHash(loser.get(t, "transactionHashes.0"))).Into(&lost)
		node.TransactionOf(b, common.HexToHash(loser.get(t, "transactionHashes.0"))).Into(&attempt)
	}))
	if !won.Succeeded() || lost.Succeeded() || won.BlockNumber != lost.BlockNumber {
		t.Fatalf("the fills ended as %+v and %+v", won, lost)
	}
	var before, after *big.Int
	for number, balance := range map[uint64]**big.Int{uint64(lost.BlockNumber) - 1: &before, uint64(lost.BlockNumber): &after} {
		var head node.Head
		testkit.Check(t, chain.Node.Ask(t.Context(), func(b *node.Batch) { node.Block(b, number).Into(&head) }))
		testkit.Check(t, chain.Node.ReadAt(t.Context(), head, func(b *node.Batch) { node.Balance(b, loser.Wallet).Into(balance) }))
	}
	gas := new(big.Int).Mul(attempt.GasPrice.ToInt(), new(big.Int).SetUint64(uint64(lost.GasUsed)))
	if loss := new(big.Int).Sub(before, after); loss.Cmp(gas) != 0 {
		t.Errorf("the loser lost %s wei, and its gas cost %s", loss, gas)
	}
}

func TestDemoAsksInTheTerminal(t *testing.T) {
	t.Parallel()
	const unchanged = `nothing changed(?s:.*)USDC\.e +100,000 +100,000 +0\s+COTI .* 0\s*$`
	for name, c := range map[string]struct {
		allow, swap string
		status      int
		ending      string
	}{
		"approve":       {"y\n", "y\n", 0, demoSold},
		"decline":       {"y\n", "n\n", 0, unchanged},
		"refuse agent":  {"n\n", "", 0, unchanged},
		"end the input": {"y\n", "\x04", 0, unchanged},
		"interrupt":     {"y\n", "\x03", 130, `interrupted\s*$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cli := demoHome(t)
			terminal := cli.inTerminal("demo")
			terminal.answer("Allow agent? [y/N]", c.allow)
			if running := programsIn(cli.Folder); c.swap != "" && len(running) != 9 {
				t.Errorf("want the demo and eight servers, found %v", running)
			}
			if c.swap != "" {
				terminal.answer("Swap? [y/N]", c.swap)
			}
			terminal.ends(c.status).capture(c.ending)
		})
	}
}

func TestDemoDoesNotWaitOnADeadDisplay(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "chainwhisper-app")
	for name, serve := range map[string]func(net.Listener){
		"gone":   func(l net.Listener) { _ = l.Close() },
		"frozen": func(net.Listener) {},
		// This one passes for alive, so the app starts, and fails.
		"refusing": func(l net.Listener) {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				_, _ = conn.Read(make([]byte, 64))
				_, _ = conn.Write([]byte{0, 0, 11, 0, 0, 0, 0, 0})
				_ = conn.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			testkit.Check(t, err)
			defer func() { _ = listener.Close() }()
			go serve(listener)
			cli := demoHome(t)
			cli.Env = append(cli.Env, fmt.Sprintf("DISPLAY=127.0.0.1:%d", listener.Addr().(*net.TCPAddr).Port-6000))
			output := cli.run(0, "demo").has("approves by itself")
			output.capture(demoSold)
			if triedApp := strings.Contains(output.text, "the app could not run here"); triedApp != (name == "refusing") {
				t.Errorf("tried the app: %t\n%s", triedApp, output.text)
			}
		})
	}
}

func TestDemoAsksInTheAppsWindow(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "chainwhisper-app")
	cli, chain := demoHome(t), testkit.Sandbox(t).Chain
	desktop := cli.Desktop(t)
	desktop.StartTray()

	terminal := cli.inTerminal("demo --join " + chain.URL)
	window := desktop.Window(review.Title)
	// Each of the two requests ignores clicks for its first moment.
	testkit.Eventually(t, "the trade", func() bool {
		if desktop.Shows(review.Title) {
			desktop.ClickAt(window.At(-review.ApproveRight, -review.ButtonsUp))
		}
		return terminal.Exited() || strings.Contains(terminal.Stdout.String(), "Balances")
	})
	output := terminal.ends(0).has("In the app's window")
	output.capture(demoSold)
	if balance := manifest.MustAsset("USDC.e").Format(chain.Balance(output.demoWallet(), "USDC.e")); balance != "95000" {
		t.Errorf("the chain shows %s USDC.e", balance)
	}

	terminal = cli.inTerminal("demo")
	desktop.Window(review.Title)
	for pid, name := range programsIn(cli.Folder) {
		if name == "chainwhisper-app" {
			desktop.ClickTray(pid, "Quit")
		}
	}
	terminal.ends(0).has("You closed the app").capture(`USDC\.e +100,000 +100,000 +0`)

	terminal = cli.inTerminal("demo")
	desktop.Window(review.Title)
	terminal.answer("In the app's window", "\x03")
	terminal.ends(130)
}
