// Package testkit drives the built programs for tests and benchmarks: a sandbox, traders on it,
// agents that speak MCP over stdio, and a desktop under Xvfb.
//
// Every process gets a temporary home folder and a proxy that leads nowhere, so that
// nothing can reach a real host or a real keychain.
package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/envelope"
)

// Patience is how long a test waits for anything. It is not a target.
const Patience = 60 * time.Second

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Home is one owner's account: a temporary home folder and the environment of their programs.
type Home struct {
	Folder string
	// State is the state directory.
	State string
	Env   []string
	// Programs is a folder from BuildChanged, or "" for the programs as they are released.
	Programs string
}

// NewHome returns an empty home whose programs use the default state directory in it.
func NewHome(t testing.TB) *Home {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	const nowhere = "http://127.0.0.1:1"
	return &Home{Folder: folder, State: filepath.Join(folder, ".chainwhisper-agent"), Env: []string{
		"HOME=" + folder, "USERPROFILE=" + folder, "PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"LANG=en_US.UTF-8", "HTTPS_PROXY=" + nowhere, "HTTP_PROXY=" + nowhere, "GORACE=halt_on_error=1",
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(folder, "no-bus"), MutantVariable + "=" + os.Getenv(MutantVariable),
	}}
}

// UseState points the home's programs at another state directory.
func (h *Home) UseState(directory string) {
	h.State, h.Env = directory, append(h.Env, config.StateDirectoryVariable+"="+directory)
}

// Network returns the network that the home's programs use.
func (h *Home) Network(t testing.TB) config.Network {
	t.Helper()
	network, err := config.At(h.State).Network()
	Check(t, err)
	return network
}

// Plans holds the pairing key, as any program under the owner's account can.
func (h *Home) Plans(t testing.TB) *envelope.Box[[]action.Intent] {
	t.Helper()
	plans, err := envelope.NewBox[[]action.Intent](h.Network(t))
	Check(t, err)
	return plans
}

// Intents returns what a prepared plan asks for.
func (h *Home) Intents(t testing.TB, operationID string) []action.Intent {
	t.Helper()
	plan, err := h.Plans(t).Open(operationID)
	Check(t, err)
	return plan.Payload
}

// Command returns a command for one of the four programs, in this home.
func (h *Home) Command(t testing.TB, program string, arguments ...string) *exec.Cmd {
	t.Helper()
	if h.Programs != "" {
		return h.System(filepath.Join(h.Programs, program), arguments...)
	}
	return h.System(Program(t, program), arguments...)
}

// System returns a command for any program, in this home.
func (h *Home) System(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Env, command.Dir = h.Env, h.Folder
	return command
}

// Run runs `chainwhisper` to its end.
func (h *Home) Run(t testing.TB, arguments ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	command := h.Command(t, "chainwhisper", arguments...)
	command.Stdout, command.Stderr = &out, &errs
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), command.ProcessState.ExitCode()
}
