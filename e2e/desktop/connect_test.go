//go:build linux

package desktop

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"chainwhisper/app/panel"
	"chainwhisper/internal/testkit"
	"chainwhisper/setup/connect"
)

const (
	otherServer    = `"weather": {"command": "weather-mcp", "args": ["--celsius"]}`
	cursorSettings = "{\n  // Kept by hand.\n  \"mcpServers\": {\n    " + otherServer + ",\n  }\n}\n"
)

// entry is how a client's settings name a server.
type entry struct {
	Command string
	Args    []string
	Env     map[string]string
}

// spawnFrom starts the two servers as a client does: from its settings, with a bare environment.
func (o *owner) spawnFrom(settings []byte) *testkit.Agent {
	o.t.Helper()
	plain, err := hujson.Standardize(settings)
	testkit.Check(o.t, err)
	var parsed struct{ MCPServers map[string]entry }
	testkit.Check(o.t, json.Unmarshal(plain, &parsed))
	command := func(name string) *exec.Cmd {
		e := parsed.MCPServers[name]
		if !filepath.IsAbs(e.Command) {
			o.t.Fatalf("%s has no absolute path in %s", name, plain)
		}
		c := o.System(e.Command, e.Args...)
		c.Env = slices.DeleteFunc(slices.Clone(c.Env), func(variable string) bool {
			return !strings.HasPrefix(variable, "HOME=") && !strings.Contains(variable, "_PROXY=")
		})
		for variable, value := range e.Env {
			c.Env = append(c.Env, variable+"="+value)
		}
		return c
	}
	return testkit.Spawn(o.t, "some client", command(connect.PlannerServer), command(connect.SignerServer))
}

func TestFromFirstRunThroughConnectingToAPaperTrade(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	file := filepath.Join(o.Folder, ".cursor", "mcp.json")
	testkit.Check(t, os.Mkdir(filepath.Dir(file), 0o700))
	testkit.Check(t, os.WriteFile(file, []byte(cursorSettings), 0o600))
	o.StartTray()
	o.launch()
	w := o.panel()
	w.sees("Try paper trading")
	w.Click(panel.ChoiceX, panel.PaperY)
	w.sees("Connect an agent", "Cursor")
	w.shot("connect")
	w.Press("Return")
	w.sees("Connect Cursor", "Only these entries change")
	w.shot("connect-change")
	w.next()
	w.sees("Restart Cursor", "Connected")
	w.shot("connected")
	w.next()

	settings, err := os.ReadFile(file)
	testkit.Check(t, err)
	if !strings.Contains(string(settings), otherServer) || !strings.Contains(string(settings), "// Kept by hand.") {
		t.Errorf("the owner's own settings changed:\n%s", settings)
	}
	o.awaitPaper()
	agent, check := o.spawnFrom(settings), o.watchSwap()
	id := agent.Prepare("swap", sellUSDC)
	agent.Submit(id, "")
	o.review("Allow this agent?", "cursor").approve()
	o.review("5,000 USDC.e").approve()
	check(agent.Await(id))

	// The client passes no display, yet the shim brings the app back on this desktop.
	o.quit()
	testkit.Eventually(t, "the icon to go", func() bool { return o.TrayApp() == 0 })
	agent.Sign("open_control_panel", `{}`)
	testkit.Eventually(t, "the shim to start the app", func() bool { return o.TrayApp() != 0 })
	o.AwaitTrayItem(o.TrayApp(), "Manual approval (SIMULATED)")
	o.ClickTray(o.TrayApp(), "Quit")
	testkit.Eventually(t, "that app to quit", func() bool { return o.TrayApp() == 0 })
}
