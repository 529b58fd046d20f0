//go:build packages && linux

package install

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/zalando/go-keyring"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/version"
	"chainwhisper/sandbox/agent"
	"chainwhisper/signer/socket"
	"chainwhisper/signer/wallet"
)

const (
	panelTitle = "ChainWhisper"
	execution  = `{"operationId":"cw_00000000000000000000000000000000"}`
)

// installation is one way of installing, already done once. Its functions get the owner's home folder.
type installation struct {
	prefix             string
	upgrade, uninstall func(home string)
}

func (i installation) program(name string) string { return filepath.Join(i.prefix, "bin", name) }

// doesTheJob takes an owner from a first demo to uninstalling.
func (i installation) doesTheJob(t *testing.T) {
	checkSharedFiles(t, i.prefix)
	home := testkit.NewHome(t)
	wantText(t, run(t, home.System(i.program("chainwhisper"), "demo")), "SIMULATED", "USDC.e")

	// The client runs whatever `chainwhisper connect` wrote, from here to the end.
	write(t, filepath.Join(home.Folder, ".cursor", "mcp.json"), "{}")
	run(t, home.System(i.program("chainwhisper"), "connect", "cursor", "--yes"))
	shim := registeredShim(t, home)
	if shim != i.program("chainwhisper-coti-signer") {
		t.Fatalf("the client was given %s", shim)
	}
	const mustOpen = "The owner must open the ChainWhisper app"
	wantText(t, call(t, stripped(home, shim), "execute_action", execution).Text, mustOpen)

	desktop := home.Desktop(t)
	first := testkit.Start(t, home.System(i.program("chainwhisper-app")))
	desktop.Window(panelTitle)
	first.Stop()
	testkit.Eventually(t, "the window to close", func() bool { return !desktop.Shows(panelTitle) })
	address := createWallet(t, home)

	t.Cleanup(func() { stopApp(t, home, i.program("chainwhisper-app")) })
	startsTheApp := func() {
		t.Helper()
		status := call(t, stripped(home, shim), "signer_status", "{}")
		if !strings.EqualFold(status.Get("wallet"), address) || status.Get("locked") != "true" {
			t.Fatalf("no app with the wallet %s answered: %s", address, status.Text)
		}
		desktop.Window(panelTitle)
	}
	startsTheApp()

	running := appProcess(t, home)
	leavesAlone(t, home.State, func() { i.upgrade(home.Folder) })
	startsTheApp()
	if appProcess(t, home) != running {
		t.Error("the upgrade ended the running app")
	}
	newer := call(t, stripped(home, newerShim(t)), "execute_action", execution)
	wantText(t, newer.Text, "SIGNER_RESTART_REQUIRED", "restart the app", version.Number)
	stopApp(t, home, i.program("chainwhisper-app"))
	testkit.Eventually(t, "the window to close", func() bool { return !desktop.Shows(panelTitle) })
	startsTheApp()
	stopApp(t, home, i.program("chainwhisper-app"))

	endDesktop(t, home)
	wantText(t, call(t, stripped(home, shim), "execute_action", execution).Text, mustOpen)

	leavesAlone(t, home.State, func() { i.uninstall(home.Folder) })
	for _, name := range programs {
		if exists(i.program(name)) {
			t.Errorf("%s is still installed", name)
		}
	}
}

func checkSharedFiles(t *testing.T, prefix string) {
	t.Helper()
	share := filepath.Join(prefix, "share")
	run(t, exec.Command("desktop-file-validate", filepath.Join(share, "applications", "desktop.chainwhisper.app.desktop")))
	// Newer validators fail a missing home page, and the project has none yet; so the findings count, not the status.
	report, _ := exec.Command("appstreamcli", "validate", "--no-net", "--no-color",
		filepath.Join(share, "metainfo", "desktop.chainwhisper.app.metainfo.xml")).CombinedOutput()
	wantText(t, string(report), "Validation")
	for line := range strings.Lines(string(report)) {
		if (strings.HasPrefix(line, "E:") || strings.HasPrefix(line, "W:")) && !strings.Contains(line, "url-homepage-missing") {
			t.Errorf("AppStream: %s", line)
		}
	}
	wantText(t, read(t, share, "icons/hicolor/512x512/apps/chainwhisper.png"), "PNG")
	for _, completion := range []string{"bash-completion/completions/chainwhisper", "zsh/site-functions/_chainwhisper", "fish/vendor_completions.d/chainwhisper.fish"} {
		wantText(t, read(t, share, completion), "__complete")
	}
}

func registeredShim(t *testing.T, home *testkit.Home) string {
	t.Helper()
	var settings struct {
		MCPServers map[string]struct{ Command string }
	}
	testkit.Check(t, json.Unmarshal([]byte(read(t, home.Folder, ".cursor", "mcp.json")), &settings))
	return settings.MCPServers["chainwhisper-coti-signer"].Command
}

// stripped runs a program as some MCP clients do, with only HOME and PATH. The proxies that lead nowhere stay too.
func stripped(home *testkit.Home, program string) *exec.Cmd {
	command := home.System(program)
	command.Env = slices.DeleteFunc(slices.Clone(home.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"HOME", "PATH", "HTTPS_PROXY", "HTTP_PROXY"}, name)
	})
	return command
}

// call spawns an MCP server for one call.
func call(t *testing.T, command *exec.Cmd, tool, arguments string) testkit.Reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	server, err := agent.Spawn(ctx, command, "installed")
	testkit.Check(t, err)
	reply, err := server.Call(ctx, tool, arguments)
	testkit.Check(t, server.Close())
	testkit.Check(t, err)
	return testkit.NewReply(t, reply)
}

type noKeychain struct{}

func (noKeychain) Get(_, _ string) (string, error) { return "", keyring.ErrUnsupportedPlatform }
func (noKeychain) Set(_, _, _ string) error        { return keyring.ErrUnsupportedPlatform }

// createWallet gives the owner a wallet in a file, which stays locked and so reaches no node.
func createWallet(t *testing.T, home *testkit.Home) (address string) {
	t.Helper()
	candidate, err := wallet.Generate()
	testkit.Check(t, err)
	key, err := wallet.NewVault(home.State, noKeychain{}).Create(t.Context(), candidate, "a test's passphrase", wallet.InFile)
	testkit.Check(t, err)
	return key.Address().Hex()
}

// appProcess returns the id of the process that serves the home's socket, or 0.
func appProcess(t *testing.T, home *testkit.Home) int {
	t.Helper()
	conn, err := socket.Dial(context.Background(), home.State)
	if err != nil {
		return 0
	}
	file, err := conn.(*net.UnixConn).File()
	testkit.Check(t, err)
	peer, err := syscall.GetsockoptUcred(int(file.Fd()), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	testkit.Check(t, err)
	testkit.Check(t, file.Close())
	testkit.Check(t, conn.Close())
	return int(peer.Pid)
}

// stopApp ends the app that a shim started, and requires that it was the installed one.
func stopApp(t *testing.T, home *testkit.Home, installed string) {
	t.Helper()
	pid := appProcess(t, home)
	if pid == 0 {
		return
	}
	link := fmt.Sprintf("/proc/%d/exe", pid)
	program, err := os.Readlink(link)
	if err != nil || !strings.HasPrefix(program, installed) {
		t.Errorf("the shim started %s, not %s (%v)", program, installed, err)
	}
	testkit.Check(t, syscall.Kill(pid, syscall.SIGTERM))
	testkit.Eventually(t, "the app to end", func() bool {
		_, err := os.Readlink(link)
		return err != nil
	})
}

// endDesktop makes the app's record name a display that is gone, as after logging out. Stopping
// the X server would not do: another test's could take its number.
func endDesktop(t *testing.T, home *testkit.Home) {
	t.Helper()
	record := filepath.Join(home.State, "desktop.json")
	gone := strings.Replace(read(t, record), `"DISPLAY=:`, `"DISPLAY=`+home.Folder+"/gone:", 1)
	wantText(t, gone, "/gone:")
	write(t, record, gone)
}

// newerShim builds the shim of a later release.
func newerShim(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	source := write(t, filepath.Join(folder, "version.go"), "package version\n\nconst Number = \"999.0.0\"\n")
	overlay := write(t, filepath.Join(folder, "overlay.json"), fmt.Sprintf(`{"Replace":{"runtime/version/version.go":%q}}`, source))
	shim := filepath.Join(folder, "chainwhisper-coti-signer")
	run(t, inCheckout(t, []string{"CGO_ENABLED=0"}, "go", "build", "-overlay", overlay, "-o", shim, "./cmd/chainwhisper-coti-signer"))
	return shim
}
