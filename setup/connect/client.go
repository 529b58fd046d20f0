// Package connect registers the planner and the shim with MCP clients.
//
// It edits a client's own settings file, changing only our two entries. Each edit is read back
// and compared with the intended result before anything is written, and a file that cannot
// be read or safely edited is left untouched.
package connect

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"chainwhisper/runtime/config"
)

// Client is one MCP client's settings file.
type Client struct {
	// ID names the client on the command line, and is the agent's name given with --client.
	ID   string `json:"id"`
	Name string `json:"name"`
	File string `json:"file"`
	// Installed says that the file, or the client's folder, exists.
	Installed bool `json:"installed"`

	layout layout
}

// Restart says what the owner must do for a change to take effect.
func (c Client) Restart() string {
	if c.ID == "claude-code" {
		return "Restart Claude Code. A running copy may write its old settings back; if it does, quit it and connect again."
	}
	return "Restart " + c.Name + "."
}

// Machine says where clients keep their files.
type Machine struct {
	// OS is a value of runtime.GOOS.
	OS     string
	Home   string
	Getenv func(name string) string
}

// ThisMachine describes the current account.
func ThisMachine() (Machine, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Machine{}, fmt.Errorf("find the home folder: %w", err)
	}
	return Machine{OS: runtime.GOOS, Home: home, Getenv: os.Getenv}, nil
}

// Clients lists every known client, installed or not. One with several installations appears once for each.
func (m Machine) Clients() []Client {
	servers := layout{format: jsonFormat{}, key: "mcpServers"}
	apps, devin, hermes := m.folders()
	var clients []Client
	add := func(id, name string, l layout, folder, file string) {
		clients = append(clients, Client{ID: id, Name: name, File: filepath.Join(folder, file), Installed: exists(folder), layout: l})
	}
	for _, folder := range m.claudeDesktopFolders(apps) {
		add("claude-desktop", "Claude Desktop", servers, folder, "claude_desktop_config.json")
	}
	claudeCode := m.home(".claude.json")
	clients = append(clients, Client{
		ID: "claude-code", Name: "Claude Code", File: claudeCode,
		Installed: exists(claudeCode) || exists(m.home(".claude")), layout: servers,
	})
	add("cursor", "Cursor", servers, m.home(".cursor"), "mcp.json")
	add("vscode", "VS Code", layout{format: jsonFormat{}, key: "servers", typed: true}, filepath.Join(apps, "Code", "User"), "mcp.json")
	add("codex", "Codex CLI", layout{format: tomlFormat{}, key: "mcp_servers"}, m.variable("CODEX_HOME", ".codex"), "config.toml")
	add("gemini", "Gemini CLI", servers, m.home(".gemini"), "settings.json")
	add("windsurf", "Windsurf", servers, m.home(".codeium", "windsurf"), "mcp_config.json")
	add("devin", "Devin Desktop", servers, devin, "mcp_config.json")
	add("hermes", "Hermes", layout{format: yamlFormat{}, key: "mcp_servers"}, cmp.Or(m.Getenv("HERMES_HOME"), hermes), "config.yaml")
	return clients
}

// Installed lists the clients that are found on the machine.
func (m Machine) Installed() []Client {
	return slices.DeleteFunc(m.Clients(), func(c Client) bool { return !c.Installed })
}

// Find returns the client with this id or name. With several installations, the owner must choose.
func (m Machine) Find(name string) ([]Client, error) {
	bare := strings.NewReplacer("-", "", "_", "", " ", "")
	name = bare.Replace(name)
	var found []Client
	var ids []string
	for _, c := range m.Clients() {
		if strings.EqualFold(name, bare.Replace(c.ID)) || strings.EqualFold(name, bare.Replace(c.Name)) {
			found = append(found, c)
		}
		ids = append(ids, c.ID)
	}
	if found == nil {
		return nil, fmt.Errorf("that client is unknown; choose one of %s, or print the snippet for any other", strings.Join(slices.Compact(ids), ", "))
	}
	return found, nil
}

func (m Machine) folders() (apps, devin, hermes string) {
	devin, hermes = m.home(".config", "devin"), m.home(".hermes")
	switch m.OS {
	case "windows":
		apps = m.variable("APPDATA", "AppData", "Roaming")
		return apps, filepath.Join(apps, "devin"), filepath.Join(m.localAppData(), "hermes")
	case "darwin":
		return m.home("Library", "Application Support"), devin, hermes
	}
	return m.variable("XDG_CONFIG_HOME", ".config"), devin, hermes
}

// claudeDesktopFolders prefers the Store's packaged copies, which do not read the usual file.
func (m Machine) claudeDesktopFolders(apps string) []string {
	var packaged []string
	if m.OS == "windows" {
		packages := filepath.Join(m.localAppData(), "Packages")
		entries, _ := os.ReadDir(packages)
		for _, entry := range entries {
			folder := filepath.Join(packages, entry.Name(), "LocalCache", "Roaming", "Claude")
			if strings.HasPrefix(entry.Name(), "Claude_") && exists(filepath.Join(folder, "claude_desktop_config.json")) {
				packaged = append(packaged, folder)
			}
		}
	}
	if packaged == nil {
		return []string{filepath.Join(apps, "Claude")}
	}
	return packaged
}

func (m Machine) localAppData() string { return m.variable("LOCALAPPDATA", "AppData", "Local") }

func (m Machine) variable(name string, underHome ...string) string {
	return cmp.Or(m.Getenv(name), m.home(underHome...))
}

func (m Machine) home(parts ...string) string { return filepath.Join(m.Home, filepath.Join(parts...)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// The names under which the two servers are registered.
const (
	PlannerServer = "chainwhisper"
	SignerServer  = "chainwhisper-coti-signer"
)

var serverNames = []string{PlannerServer, SignerServer}

// Programs is what a client must run.
type Programs struct {
	// Planner and Signer are absolute paths.
	Planner, Signer string
	// StateDirectory is "" for the default. Any other goes into the entries, since clients strip the environment.
	StateDirectory string
}

// Locate finds both programs beside the running one, or else on the PATH.
func Locate(stateDirectory string) (Programs, error) {
	self, err := os.Executable()
	if err != nil {
		return Programs{}, fmt.Errorf("find this program's folder: %w", err)
	}
	if target, err := filepath.EvalSymlinks(self); err == nil {
		self = target
	}
	p := Programs{StateDirectory: stateDirectory}
	if usual, err := config.DefaultDirectory(); err == nil && usual == stateDirectory {
		p.StateDirectory = ""
	}
	if p.Planner, err = locate(filepath.Dir(self), "chainwhisper-mcp"); err != nil {
		return Programs{}, err
	}
	p.Signer, err = locate(filepath.Dir(self), "chainwhisper-coti-signer")
	return p, err
}

func locate(folder, name string) (string, error) {
	for _, candidate := range []string{filepath.Join(folder, name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is neither in %s nor on the PATH; install ChainWhisper Desktop again", name, folder)
}

// Snippet returns both entries as JSON, for a client that this package does not know.
func Snippet(p Programs, agent string) string {
	return Client{ID: cmp.Or(agent, "my-agent"), layout: layout{format: jsonFormat{}, key: "mcpServers"}}.Snippet(p)
}

// Snippet returns both entries in the client's own format, to add by hand.
func (c Client) Snippet(p Programs) string {
	text, _ := c.layout.edit("", c.entries(p, nil)) // An empty file can always be edited.
	return text
}

// entries returns our two entries. What the owner added to the present ones stays,
// and so does a name that they chose for the agent.
func (c Client) entries(p Programs, present object) map[string]object {
	entries := map[string]object{}
	for name, program := range map[string]string{PlannerServer: p.Planner, SignerServer: p.Signer} {
		old, _ := present[name].(object)
		entry := object{}
		maps.Copy(entry, old)
		entry["command"] = program
		if args, _ := old["args"].([]any); len(args) != 2 || args[0] != "--client" {
			entry["args"] = []any{"--client", c.ID}
		}
		if c.layout.typed {
			entry["type"] = "stdio"
		}
		oldEnv, _ := old["env"].(object)
		env := object{}
		maps.Copy(env, oldEnv)
		delete(env, config.StateDirectoryVariable)
		if p.StateDirectory != "" {
			env[config.StateDirectoryVariable] = p.StateDirectory
		}
		if len(env) > 0 || len(oldEnv) > 0 {
			entry["env"] = env
		}
		entries[name] = entry
	}
	return entries
}
