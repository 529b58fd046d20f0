package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"chainwhisper/runtime/config"
)

// maxSettings is generous because one client keeps its history in the same file.
const maxSettings = 64 << 20

// Action is what a change does to one server's entry.
type Action string

// The actions.
const (
	Add    Action = "add"
	Update Action = "update"
	Remove Action = "remove"
)

// Step is the change to one server's entry.
type Step struct {
	Action Action `json:"action"`
	Server string `json:"server"`
	// Command is the command line that the client will run. A removal has none.
	Command string `json:"command,omitempty"`
}

// Change is an edit that has been worked out and not yet made. With no steps there is nothing to do.
type Change struct {
	Client Client `json:"client"`
	Steps  []Step `json:"steps"`

	// programs is nil for a removal.
	programs *Programs
	text     string
}

// Connect works out how to register both servers. After an error, offer the client's Snippet.
func (c Client) Connect(p Programs) (Change, error) {
	if !filepath.IsAbs(p.Planner) || !filepath.IsAbs(p.Signer) {
		return Change{}, errors.New("the programs must be given by absolute paths")
	}
	return c.plan(&p)
}

// Disconnect works out how to undo the registration.
func (c Client) Disconnect() (Change, error) { return c.plan(nil) }

func (c Client) plan(p *Programs) (Change, error) {
	text, err := config.ReadText(c.File, maxSettings)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Change{}, err
	}
	present, _, err := c.layout.read(text)
	if err != nil {
		return Change{}, c.untouched(err)
	}
	var entries map[string]object
	if p != nil {
		entries = c.entries(*p, present)
	}
	change := Change{Client: c, Steps: steps(present, entries), programs: p}
	if change.text, err = c.layout.edit(text, entries); err != nil {
		return Change{}, c.untouched(err)
	}
	return change, nil
}

func (c Client) untouched(cause error) error {
	return fmt.Errorf("%s %w, so it was left untouched", c.File, cause)
}

func steps(present object, entries map[string]object) []Step {
	all := []Step{}
	for _, name := range serverNames {
		old, listed := present[name]
		entry := entries[name]
		switch {
		case entry == nil && listed:
			all = append(all, Step{Action: Remove, Server: name})
		case entry == nil, reflect.DeepEqual(old, any(entry)):
		case listed:
			all = append(all, Step{Update, name, commandLine(entry)})
		default:
			all = append(all, Step{Add, name, commandLine(entry)})
		}
	}
	return all
}

func commandLine(entry object) string {
	args, _ := entry["args"].([]any)
	line := fmt.Sprintln(append([]any{entry["command"]}, args...)...)
	if env, _ := entry["env"].(object); env[config.StateDirectoryVariable] != nil {
		line = fmt.Sprintf("%s=%s %s", config.StateDirectoryVariable, env[config.StateDirectoryVariable], line)
	}
	return strings.TrimSpace(line)
}

// String shows the change. It quotes nothing from the file, where other servers keep their secrets.
func (c Change) String() string {
	if len(c.Steps) == 0 {
		return "Nothing to change in " + c.Client.File + "\n"
	}
	var text strings.Builder
	text.WriteString("In " + c.Client.File + "\n")
	for _, step := range c.Steps {
		fmt.Fprintf(&text, "  %s %s\n", step.Action, step.Server)
		if step.Command != "" {
			fmt.Fprintf(&text, "      %s\n", step.Command)
		}
	}
	return text.String()
}

// Apply makes the change in one step. It returns the backup's path, or "" if there was no file or no change.
func (c Change) Apply() (backup string, err error) {
	// The client may have written to its file while the owner was deciding.
	if c, err = c.Client.plan(c.programs); err != nil || len(c.Steps) == 0 {
		return "", err
	}
	path := c.Client.File
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", fmt.Errorf("create the client's folder: %w", err)
		}
		return "", config.CreateFile(path, []byte(c.text))
	}
	// People keep settings as links into a folder of their own; the link must survive.
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", c.Client.untouched(errors.New("is a link that leads nowhere"))
	}
	info, err := os.Stat(target)
	if err != nil || info.Mode().Perm()&0o200 == 0 {
		return "", c.Client.untouched(errors.New("is read-only"))
	}
	if backup, err = backUp(path); err != nil {
		return "", err
	}
	if err := config.WriteFile(target, []byte(c.text)); err != nil {
		return backup, err
	}
	return backup, os.Chmod(target, info.Mode().Perm())
}

// backUp copies the file's exact bytes to a new private file beside it.
func backUp(path string) (string, error) {
	original, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("back up the client's settings: %w", err)
	}
	stem := path + ".before-chainwhisper-" + time.Now().Format("20060102-150405")
	backup := stem + ".bak"
	for n := 2; exists(backup); n++ {
		backup = fmt.Sprintf("%s-%d.bak", stem, n)
	}
	return backup, config.CreateFile(backup, original)
}

// State says how far a client is registered.
type State string

// The states.
const (
	NotConnected State = "not-connected"
	Connected    State = "connected"
	// Outdated means that an entry is missing, or runs another program or state directory.
	Outdated   State = "outdated"
	Unreadable State = "unreadable"
)

// Status is a client's registration, with what to do about it.
type Status struct {
	Client Client `json:"client"`
	State  State  `json:"state"`
	Advice string `json:"advice,omitempty"`
	// Problem is why the file is Unreadable, for a window, where Advice's commands are no help.
	Problem string `json:"-"`
}

// Status compares an installed client's file with what Connect would write. It changes nothing.
func (c Client) Status(p Programs) Status {
	command := "`chainwhisper connect " + c.ID + "`"
	change, err := c.Connect(p)
	updates := slices.ContainsFunc(change.Steps, func(step Step) bool { return step.Action == Update })
	switch {
	case err != nil:
		return Status{c, Unreadable, err.Error() + ". Mend it, or add the output of `chainwhisper connect --print` by hand.", err.Error()}
	case len(change.Steps) == 0:
		return Status{Client: c, State: Connected}
	case len(change.Steps) == len(serverNames) && !updates:
		return Status{Client: c, State: NotConnected, Advice: "Run " + command + " to connect it."}
	}
	return Status{Client: c, State: Outdated, Advice: "Its entries are incomplete or point elsewhere. Run " + command + " to renew them."}
}
