package connect

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"chainwhisper/runtime/config"
)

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
