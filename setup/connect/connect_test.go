package connect

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"chainwhisper/internal/testkit/check"
)

var programs = Programs{Planner: `/opt/Zoë Lee's\new "apps"/chainwhisper-mcp`, Signer: "/opt/a&b #1/chainwhisper-coti-signer"}

func machine(t *testing.T, system string) Machine {
	return Machine{OS: system, Home: t.TempDir(), Getenv: func(string) string { return "" }}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func clientWith(t *testing.T, id, content string) Client {
	m := machine(t, "linux")
	write(t, check.Must(m.Find(id))[0].File, content)
	return check.Must(m.Find(id))[0]
}

func content(path string) string { return string(check.Must(os.ReadFile(path))) }

var samples = []struct{ name, client, text, undone string }{
	{name: "comments and a trailing comma", client: "gemini", text: "// mine\n{\n\t\"theme\": \"dark\", // why not\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\", \"env\": {\"TOKEN\": \"hunter2\"}}, // keep\n\t},\n}\n"},
	{name: "CRLF", client: "cursor", text: "{\r\n  \"mcpServers\": {\r\n    \"other\": {\"n\": 9007199254740993} // last\r\n  }\r\n}"},
	{name: "BOM", client: "claude-desktop", text: "\ufeff{\n  \"mcpServers\": {}\n}\n", undone: "{\n  \"mcpServers\": {}\n}\n"},
	{name: "UTF-16", client: "cursor", text: "\xff\xfe{\x00}\x00", undone: "{\n  \"mcpServers\": {}\n}"},
	{name: "empty", client: "vscode", text: "", undone: "{\n  \"servers\": {}\n}\n"},
	{name: "TOML", client: "codex", text: "# mine\nmodel = \"o\"\nnote = \"\"\"\n[mcp_servers.chainwhisper]\n\"\"\"\n\n[mcp_servers.other] # keep\ncommand = \"hunter2\"\n"},
	{name: "TOML with the parent header", client: "codex", text: "[mcp_servers]\r\nother = { command = \"x\" }\r\n"},
	{name: "YAML", client: "hermes", text: "# mine\nmcp_servers:\n    other:   # keep\n        command: hunter2\n        args:\n        - a\n\n# next\nmodel:   'x'\n"},
	{name: "YAML with an empty table", client: "hermes", text: "mcp_servers: {} # none yet\nmodel: x\n"},
	{name: "YAML without the table", client: "hermes", text: "model: x", undone: "model: x\nmcp_servers: {}\n"},
}

func TestConnectAndUndo(t *testing.T) {
	for _, sample := range samples {
		t.Run(sample.name, func(t *testing.T) {
			c := clientWith(t, sample.client, sample.text)
			if state := c.Status(programs).State; state != NotConnected {
				t.Fatalf("state before = %s", state)
			}
			change := check.Must(c.Connect(programs))
			if shown := change.String(); !strings.Contains(shown, programs.Signer+" --client "+c.ID) || strings.Contains(shown, "hunter2") {
				t.Errorf("shown as %s", shown)
			}
			if backup := check.Must(change.Apply()); content(backup) != sample.text {
				t.Error("the backup differs from the original")
			}
			connected := content(c.File)
			servers, _, err := c.layout.read(connected)
			if err != nil {
				t.Fatal(err)
			}
			planner := servers[PlannerServer].(object)
			if planner["command"] != programs.Planner || !reflect.DeepEqual(planner["args"], []any{"--client", c.ID}) {
				t.Errorf("planner entry = %v", planner)
			}
			if backup := check.Must(change.Apply()); backup != "" || content(c.File) != connected || c.Status(programs).State != Connected {
				t.Error("a second run changed something")
			}
			check.Must(check.Must(c.Disconnect()).Apply())
			want := sample.text
			if sample.undone != "" {
				want = sample.undone
			}
			if got := content(c.File); got != want {
				t.Errorf("after undo:\n%q\nwant\n%q", got, want)
			}
		})
	}
}

func TestEveryClientFromNothing(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		m := machine(t, system)
		if found := m.Installed(); len(found) != 0 {
			t.Fatalf("found %v in an empty home", found)
		}
		for _, c := range m.Clients() {
			check.Must(check.Must(c.Connect(programs)).Apply())
			if content(c.File) != c.Snippet(programs) || c.Status(programs).State != Connected {
				t.Errorf("%s on %s:\n%s", c.ID, system, content(c.File))
			}
		}
		if found := m.Installed(); len(found) != 9 {
			t.Errorf("found %d clients on %s", len(found), system)
		}
	}
}

func TestUpdateKeepsTheOwnersAdditions(t *testing.T) {
	moved := programs
	moved.StateDirectory = "/data/state"
	for id, text := range map[string]string{
		"cursor": `{"mcpServers":{"chainwhisper":{"command":"npx","args":["-y","old"],"timeout":77,"env":{"A":"kept"}}}}`,
		"codex":  "[mcp_servers.\"chainwhisper\"]\ncommand = \"npx\"\ntimeout = 77\n[mcp_servers.chainwhisper.env]\nA = \"kept\"\n[other]\nx = 1\n",
		"hermes": "mcp_servers:\n  chainwhisper:\n    command: npx\n    timeout: 77\n    env: {A: kept}\n  other: {}\n",
	} {
		c := clientWith(t, id, text)
		if state := c.Status(moved).State; state != Outdated {
			t.Errorf("%s: state = %s", id, state)
		}
		check.Must(check.Must(c.Connect(moved)).Apply())
		after := content(c.File)
		if strings.Contains(after, "npx") || !strings.Contains(after, "77") || !strings.Contains(after, "kept") || strings.Count(after, "/data/state") != 2 {
			t.Errorf("%s:\n%s", id, after)
		}
	}
}

func TestBrokenFileStaysUntouched(t *testing.T) {
	for _, broken := range [][2]string{
		{"cursor", `{"mcpServers": {"other": {"token": hunter2`},
		{"cursor", `{"mcpServers": `},
		{"cursor", `{"mcpServers": ["hunter2"]}`},
		{"cursor", `[]`},
		{"codex", "[mcp_servers.other]\ntoken = \"hunter2"},
		{"codex", "mcp_servers = { other = { token = \"hunter2\" } }\n"},
		{"hermes", "mcp_servers:\n\t- hunter2: ["},
		{"hermes", "hunter2"},
	} {
		c := clientWith(t, broken[0], broken[1])
		_, err := c.Connect(programs)
		if err == nil || strings.Contains(err.Error(), "hunter2") || content(c.File) != broken[1] || c.Status(programs).State != Unreadable {
			t.Errorf("%q: %v", broken[1], err)
		}
	}
}

func TestApplyKeepsLinksModesAndLaterEdits(t *testing.T) {
	c := clientWith(t, "cursor", "{}")
	target := filepath.Join(t.TempDir(), "mcp.json")
	check.Must(0, os.Rename(c.File, target))
	check.Must(0, os.Symlink(target, c.File))
	mode := check.Must(os.Stat(target)).Mode()
	change := check.Must(c.Connect(programs))
	write(t, target, `{"later": true}`)
	check.Must(change.Apply())
	if after := content(target); !strings.Contains(after, "later") || !strings.Contains(after, SignerServer) {
		t.Error(after)
	}
	if check.Must(os.Readlink(c.File)) != target || check.Must(os.Stat(target)).Mode() != mode {
		t.Error("the link or the mode changed")
	}
}

func TestPackagedClaudeDesktopWins(t *testing.T) {
	m := machine(t, "windows")
	packaged := filepath.Join(m.Home, "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json")
	write(t, packaged, "{}")
	if found := check.Must(m.Find("Claude Desktop")); len(found) != 1 || found[0].File != packaged {
		t.Errorf("found %v", found)
	}
}

func FuzzEdit(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []format{jsonFormat{}, tomlFormat{}, yamlFormat{}} {
			c := Client{ID: "fuzz", layout: layout{format: kind, key: "mcp_servers"}}
			entries := c.entries(programs, nil)
			once, err := c.layout.edit(text, entries)
			if err != nil {
				continue
			}
			if twice, err := c.layout.edit(once, entries); err != nil || twice != once {
				t.Errorf("a second edit changed %q: %v", once, err)
			}
		}
	})
}
