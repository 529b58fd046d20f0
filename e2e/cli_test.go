package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/version"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
	"chainwhisper/setup/doctor"
	"chainwhisper/signer"
	"chainwhisper/signer/agents"
	"chainwhisper/signer/api"
	"chainwhisper/signer/socket"
	"chainwhisper/signer/wallet"
)

// commandLine runs `chainwhisper` in a home.
type commandLine struct {
	*testkit.Home
	t *testing.T
}

// run requires an exit status, and returns stdout followed by stderr.
func (c commandLine) run(status int, arguments ...string) printed {
	c.t.Helper()
	stdout, stderr, got := c.Run(c.t, arguments...)
	if got != status {
		c.t.Fatalf("%q exited with %d, want %d:\n%s%s", arguments, got, status, stdout, stderr)
	}
	return printed{stdout + stderr, c.t}
}

// json runs a command with --json, and requires that the given paths hold the given values.
func (c commandLine) json(status int, command []string, pathsAndValues ...any) check.JSON {
	c.t.Helper()
	stdout, stderr, got := c.Run(c.t, append(command, "--json")...)
	if got != status || !json.Valid([]byte(stdout)) {
		c.t.Fatalf("%q exited with %d, want %d:\n%s%s", command, got, status, stdout, stderr)
	}
	return check.Read(c.t, stdout).Want(pathsAndValues...)
}

func (c commandLine) write(path, text string) string {
	c.t.Helper()
	path = filepath.Join(c.Folder, path)
	testkit.Check(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(c.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (c commandLine) read(path string) string {
	c.t.Helper()
	data, err := os.ReadFile(path)
	testkit.Check(c.t, err)
	return string(data)
}

// printed is a command's output.
type printed struct {
	text string
	t    *testing.T
}

func (p printed) has(phrases ...string) printed {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.text, phrase) {
			p.t.Errorf("the output lacks %q:\n%s", phrase, p.text)
		}
	}
	return p
}

func (p printed) lacks(phrase string) {
	p.t.Helper()
	if strings.Contains(p.text, phrase) {
		p.t.Errorf("the output holds %q:\n%s", phrase, p.text)
	}
}

// pseudoTerminal is `chainwhisper` running with a terminal, at which a test types.
type pseudoTerminal struct {
	*testkit.Process
	keys io.Writer
	t    *testing.T
}

func (c commandLine) inTerminal(arguments string) pseudoTerminal {
	c.t.Helper()
	command := c.System("script", "--quiet", "--return", "--command", `exec "$PROGRAM" `+arguments, "/dev/null")
	command.Env = append(command.Environ(), "PROGRAM="+testkit.Program(c.t, "chainwhisper"))
	keys, err := command.StdinPipe()
	testkit.Check(c.t, err)
	return pseudoTerminal{testkit.Start(c.t, command), keys, c.t}
}

func (p pseudoTerminal) await(text string) {
	p.t.Helper()
	testkit.Eventually(p.t, text, func() bool { return p.Exited() || strings.Contains(p.Stdout.String(), text) })
	printed{p.Stdout.String(), p.t}.has(text)
}

func (p pseudoTerminal) answer(question, keys string) {
	p.t.Helper()
	p.await(question)
	_, err := io.WriteString(p.keys, keys)
	testkit.Check(p.t, err)
}

// ends waits for the exit, and requires its status.
func (p pseudoTerminal) ends(status int) printed {
	p.t.Helper()
	testkit.Eventually(p.t, "the command to end", p.Exited)
	if got := p.Stop(); got != status {
		p.t.Fatalf("exited with %d, want %d:\n%s%s", got, status, p.Stdout.String(), p.Stderr.String())
	}
	return printed{p.Stdout.String(), p.t}
}

var statusCommand = []string{"status"}

const fullAutonomy = `{"mode":"full","duration":"1h"}`

func TestCommandsPauseAndStopARunningSigner(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "10", "--owner", "approve")
	cli, bot := commandLine{trader.Home, t}, trader.Agent("bot\x1b[2J\nBrakes none")
	policy := bot.Policy(fullAutonomy)
	testkit.Eventually(t, "the agent to show", func() bool { return cli.json(0, statusCommand).Get("connectedAgents.#") == "1" })
	cli.json(0, statusCommand, "app", "running", "mode", "autonomous", "simulated", "true", "wallet", manifest.Hex(trader.Wallet), "policies.#", "1")
	cli.run(0, "status").has("SIMULATED", `"bot[2J Brakes none"`).lacks("\x1b")
	nonce := trader.Nonce()

	cli.run(0, "pause").has("SIMULATED: Paused.")
	cli.json(0, statusCommand, "mode", "paused", "stopped", "false")
	printed{bot.Execute(bot.Prepare("swap", sellUSDC), policy).Text, t}.has("PAUSED")
	cli.json(0, []string{"stop"}, "app", "running", "stopped", "true", "simulated", "true")
	cli.json(0, []string{"pause"}, "stopped", "true")
	printed{bot.Execute(bot.Prepare("swap", sellUSDC), "").Text, t}.has("STOPPED")
	if trader.Nonce() != nonce {
		t.Error("something was signed")
	}
}

func TestPauseAndStopHoldForAnAbsentOrHungSigner(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "10").Chain.Join("--owner", "approve")
	cli, bot := commandLine{trader.Home, t}, trader.Agent("bot")
	policy, nonce := bot.Policy(fullAutonomy), trader.Nonce()

	trader.Kill()
	cli.json(0, []string{"pause"}, "app", "not-running", "paused", "true", "stopped", "false")
	cli.json(3, statusCommand, "app", "not-running", "paused", "true", "simulated", "true")
	trader.Start()
	printed{bot.Execute(bot.Prepare("swap", sellUSDC), policy).Text, t}.has("PAUSED")

	signal := func(name string) {
		testkit.Check(t, cli.System("sh", "-c", `kill -"$0" "$1"`, name, strconv.Itoa(trader.PID())).Run())
	}
	signal("STOP")
	cli.run(0, "stop").has("Stopped.", "not answering")
	cli.json(3, statusCommand, "app", "not-answering", "stopped", "true")
	bot.Sign("pause_autonomy", "{}").Want("value.stopped", "true")
	trader.Kill()
	trader.Start()
	printed{bot.Execute(bot.Prepare("swap", sellUSDC), "").Text, t}.has("STOPPED")
	if trader.Nonce() != nonce {
		t.Error("something was signed")
	}
}

// emptyKeychain stands in for the system's.
type emptyKeychain struct{}

func (emptyKeychain) Get(string, string) (string, error) { return "", keyring.ErrNotFound }
func (emptyKeychain) Set(string, string, string) error   { return keyring.ErrUnsupportedPlatform }

// deadNode returns the address of a node that accepts requests and never answers.
func deadNode(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestStopCommandHoldsWhileTheWalletIsLocked(t *testing.T) {
	t.Parallel()
	const passphrase = "a long passphrase"
	cli := commandLine{testkit.NewHome(t), t}
	testkit.Check(t, config.WriteProfile(cli.State, config.Profile{RPCURL: deadNode(t), FeedsOff: true}))
	vault := wallet.NewVault(cli.State, emptyKeychain{})
	vault.Cost = 2
	candidate, err := wallet.Generate()
	testkit.Check(t, err)
	_, err = vault.Create(t.Context(), candidate, passphrase, wallet.InFile)
	testkit.Check(t, err)
	serveLocked := func() (quit func()) {
		network, err := config.At(cli.State).Network()
		testkit.Check(t, err)
		server, err := agents.Listen(cli.State)
		testkit.Check(t, err)
		s := signer.New(signer.Options{Network: network, Vault: vault})
		testkit.Check(t, s.Start(t.Context()))
		server.Serve(s.Tools())
		return func() {
			s.Close()
			testkit.Check(t, server.Close())
		}
	}

	quit := serveLocked()
	cli.json(0, statusCommand, "mode", "locked", "stopped", "false", "simulated", "false")
	cli.run(0, "stop").has("Stopped.").lacks("SIMULATED")
	quit()
	defer serveLocked()()
	cli.json(0, statusCommand, "mode", "stopped")
}

func TestPauseAndStopOutliveFaultySettings(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "0")
	cli := commandLine{trader.Home, t}
	cli.write("state/signer.env", "CHAINWHISPER_COTI_RPC_URL='unclosed\n")
	cli.write("state/profile.json", "{")
	cli.run(0, "stop").has("SIMULATED: Stopped.", "warning")
	cli.json(0, statusCommand, "mode", "stopped")

	// With no variable, the unreadable file might name the directory in which the app runs.
	cli = commandLine{testkit.NewHome(t), t}
	cli.write(".chainwhisper-agent/signer.env", "CHAINWHISPER_STATE_DIRECTORY='unclosed\n")
	cli.run(1, "stop").has("may name another state directory")
}

func TestCommandLineUsage(t *testing.T) {
	t.Parallel()
	cli := commandLine{testkit.NewHome(t), t}
	cli.run(3, "status").has("COTI Mainnet", "not running")
	if _, err := os.Stat(cli.State); err == nil {
		t.Error("status created the state directory")
	}
	for _, wrong := range [][]string{{"resume"}, {"status", "--jsno"}, {"verify"}, {"connect", "--undo", "--print"}, {"stop", "now"}, {"demo", "--mode", "x"}} {
		cli.run(2, wrong...).has("--help")
	}
	cli.run(0, "__complete", "connect", "").has("cursor\n", "claude-desktop\n")
	cli.run(0, "__complete", "").has("status", "pause", "stop", "doctor", "verify", "demo")
	testkit.Check(t, cli.System("bash", "-n", cli.write("completion", cli.run(0, "completion", "bash").text)).Run())
}

func TestConnectCommand(t *testing.T) {
	t.Parallel()
	const original = "{\n  // mine\n  \"mcpServers\": {\"other\": {\"command\": \"x\", \"env\": {\"TOKEN\": \"hunter2\"}}}\n}\n"
	cli := commandLine{testkit.NewHome(t), t}
	cli.run(3, "connect").has("No known MCP client")
	cli.run(1, "connect", "emacs").has("cursor")
	cli.run(0, "connect", "--print").has(testkit.Program(t, "chainwhisper-mcp"), "my-agent")
	cli.run(0, "connect", "--print", "emacs").has(`"emacs"`)
	cli.run(0, "connect", "--print", "codex").has("[mcp_servers.")

	file := cli.write(".cursor/mcp.json", original)
	cli.run(3, "connect", "cursor").has("add chainwhisper-coti-signer", "Nothing was changed", "--yes").lacks("hunter2")
	for keys, status := range map[string]int{"n\n": 3, "\n": 3, "\x04": 3, "\x03": 130} {
		terminal := cli.inTerminal("connect cursor")
		terminal.answer("[y/N]", keys)
		terminal.ends(status)
	}
	if cli.read(file) != original {
		t.Fatal("the file was changed without consent")
	}

	terminal := cli.inTerminal("connect")
	terminal.answer("[y/N]", "y\n")
	terminal.ends(0).has("Restart Cursor", ".bak")
	printed{cli.read(file), t}.has("// mine", "hunter2", testkit.Program(t, "chainwhisper-coti-signer"), `"--client"`)
	cli.run(0, "connect", "cursor").has("Nothing to change")
	cli.run(0, "connect", "cursor", "--undo", "--yes").has("remove chainwhisper")
	printed{cli.read(file), t}.has("// mine", "hunter2").lacks("chainwhisper")

	const broken = `{"mcpServers": {`
	gemini := cli.write(".gemini/settings.json", broken)
	cli.run(1, "connect", "--yes").has("left untouched", `"gemini"`, "Restart Cursor")
	if cli.read(gemini) != broken || !strings.Contains(cli.read(file), "chainwhisper") {
		t.Error("the broken file was touched, or it held up the sound one")
	}
}

// diagnose runs doctor. Each expectation is a check, its result and words of its detail, such as "node ok serves".
func (c commandLine) diagnose(status int, expectations ...string) {
	c.t.Helper()
	text := c.json(status, []string{"doctor"}).Text
	var report doctor.Report
	testkit.Check(c.t, json.Unmarshal([]byte(text), &report))
	findings := map[string]doctor.Finding{}
	for _, finding := range report.Findings {
		findings[finding.Check] = finding
		if (finding.Result == doctor.Warning || finding.Result == doctor.Problem) && finding.Advice == "" {
			c.t.Errorf("no advice: %+v", finding)
		}
	}
	for _, expectation := range expectations {
		want := strings.SplitN(expectation+" ", " ", 3)
		if got := findings[want[0]]; string(got.Result) != want[1] || !strings.Contains(got.Detail, strings.TrimSpace(want[2])) {
			c.t.Errorf("want %s, got %+v", expectation, got)
		}
	}
	printed{text, c.t}.lacks("hunter2")
}

func TestDoctorExaminesTheNode(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t)
	cli := commandLine{trader.Home, t}
	testkit.Check(t, trader.Chain.Control.ResetStats())
	cli.diagnose(0, "permissions ok", "configuration ok", "keychain skipped", "tray warning DISPLAY", "app ok", "clients warning",
		"node ok 926325001", "contracts ok 27", "orders ok decoded", "oracle ok COTI", "batching ok 100")
	stats, err := trader.Chain.Control.Stats()
	testkit.Check(t, err)
	if stats.Calls["eth_getCode"] < 27 || stats.Calls["eth_sendRawTransaction"] != 0 {
		t.Errorf("the node saw %v", stats.Calls)
	}
	cli.run(0, "doctor").has("SIMULATED: Problems: 0.")

	trader.Chain.Faults(control.Faults{ChangedCode: []manifest.Key{manifest.Messaging}, NoBatches: true, Oracle: feed.Fault{Stale: true}})
	cli.diagnose(3, "contracts problem "+string(manifest.Messaging), "batching warning 1 a request", "oracle warning COTI", "orders ok")
	trader.Chain.Faults(control.Faults{Rubbish: 1, Methods: []string{"eth_call"}})
	cli.diagnose(3, "node ok", "orders problem", "contracts problem")
	trader.Chain.Faults(control.Faults{})

	mainnet := commandLine{testkit.NewHome(t), t}
	mainnet.Env = append(mainnet.Env, "CHAINWHISPER_COTI_RPC_URL="+trader.Chain.URL)
	mainnet.diagnose(3, "node problem not 2632500", "contracts skipped", "keychain warning", "app warning not running")
	trader.Stop()
	cli.diagnose(3, "node problem", "app warning")
}

func TestDoctorExaminesTheInstallation(t *testing.T) {
	t.Parallel()
	cli := commandLine{testkit.NewHome(t), t}
	cli.Env = append(cli.Env, "CHAINWHISPER_COTI_RPC_URL="+deadNode(t)+"/hunter2")
	cli.write(".chainwhisper-agent/signer.env", "CHAINWHISPER_SIGNER_PRIVATE_KEY="+strings.Repeat("11", 32))
	cli.write(".cursor/mcp.json", `{"mcpServers":{"chainwhisper":{"command":"/moved"}}}`)
	cli.write(".gemini/settings.json", "{")
	cli.run(0, "connect", "codex", "--yes")
	listener, err := socket.Listen(cli.State)
	testkit.Check(t, err)
	older := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(api.Overview{Version: "0.0.1"}) // The doctor reports a failure.
	})}}
	older.Start()
	defer older.Close()
	cli.diagnose(3, "node problem", "configuration warning plain text", "app problem this is "+version.Number,
		"client:cursor problem outdated", "client:gemini warning", "client:codex ok")

	testkit.Check(t, os.Chmod(cli.State, 0o755))
	cli.diagnose(3, "permissions problem chmod 700")
}

func TestDoctorExaminesTheDesktop(t *testing.T) {
	t.Parallel()
	cli := commandLine{testkit.NewHome(t), t}
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	cli.Env = append(cli.Env, "CHAINWHISPER_COTI_RPC_URL="+refusing.URL)
	desktop := cli.Desktop(t)
	cli.diagnose(3, "tray warning no tray icons", "keychain warning cannot be reached")
	desktop.StartTray()
	desktop.StartKeyring()
	cli.diagnose(3, "tray ok", "keychain warning it answers, but no wallet")
	desktop.LockKeyring()
	cli.diagnose(3, "keychain warning locked")
}

func TestVerifyCommand(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "10", "--owner", "approve")
	cli, bot := commandLine{trader.Home, t}, trader.Agent("bot")
	id := bot.Trade("swap", sellUSDC).Get("operationId")
	receipt := bot.Sign("get_receipt", `{"operationId":%q}`, id).Text
	one, export := cli.write("receipt.json", receipt), filepath.Join(cli.Folder, "audit log.json")
	printed{trader.Do("export " + export), t}.has("done")
	printed{trader.Do("export " + one), t}.has("file exists")

	cli.run(0, "verify", one).has("VERIFIED\n", "SIMULATED")
	cli.json(0, []string{"verify", one, "--rpc", trader.Chain.URL, "--wallet", trader.Wallet.Hex()}, "transactionsChecked", "2")
	cli.json(0, []string{"verify", export, "--rpc", trader.Chain.URL}, "verdict", "VERIFIED")

	forged := cli.write("forged.json", strings.Replace(receipt, `"agent":"bot"`, `"agent":"bob"`, 1))
	cli.run(3, "verify", forged).has("MISMATCH at agent")
	cli.json(3, []string{"verify", one, "--wallet", manifest.Hex(manifest.Registry.Address())}, "verdict", "MISMATCH", "field", "wallet")
	cli.json(3, []string{"verify", one, "--rpc", testkit.Sandbox(t, "--orders", "0").Chain.URL}, "verdict", "MISMATCH")
	lines := strings.SplitAfter(cli.read(export), "\n")
	cli.run(3, "verify", cli.write("short.json", lines[0]+strings.Join(lines[2:], ""))).has("MISMATCH at entries[")

	for _, arguments := range [][]string{{cli.write("empty", "")}, {cli.Folder}, {"missing.json"}, {one, "--rpc", ""}, {one, "--wallet", ""}} {
		cli.run(1, append([]string{"verify"}, arguments...)...).lacks("VERIFIED")
	}
}
