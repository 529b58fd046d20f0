package testkit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Output collects what a process prints. It is safe for concurrent use.
type Output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Process is a program that a test started, and that ends with the test at the latest.
type Process struct {
	Stdout, Stderr Output

	command *exec.Cmd
	exited  chan struct{}
}

// Start runs a command in the background. The test fails if it reports a crash, a data
// race or a widget touched off Fyne's thread.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = &p.Stdout, &p.Stderr, time.Second
	Check(t, command.Start())
	go func() {
		_ = command.Wait() // Stop reads the exit status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Stop()
		log := p.Stderr.String()
		for _, sign := range []string{"panic:", "fatal error:", "DATA RACE", "Error in Fyne call thread", "worker failed"} {
			if strings.Contains(log, sign) {
				t.Errorf("%s reported %q", command.Path, sign)
			}
		}
		if t.Failed() && log != "" {
			t.Logf("the end of what %s printed:\n%s", command.Path, log[max(0, len(log)-3000):])
		}
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It may have ended already.
	<-p.exited
}

// Stop asks the process to end, and returns its exit status.
func (p *Process) Stop() int {
	if p.command.Process.Signal(syscall.SIGTERM) == nil {
		select {
		case <-p.exited:
		case <-time.After(10 * time.Second):
		}
	}
	p.Kill()
	return p.command.ProcessState.ExitCode()
}

// Memory returns a process's VmRSS or RssAnon in bytes, as Linux reports it.
func Memory(t testing.TB, pid int, field string) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	Check(t, err)
	var kibibytes int
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &kibibytes)
	Check(t, err)
	return kibibytes << 10
}

// Variables of the environment for a run that builds the programs from changed code.
const (
	// FolderVariable names another folder for the built programs.
	FolderVariable = "E2E_PROGRAMS"
	// MutantVariable names the guard to leave out. Only code that e2e/mutate has changed reads it.
	MutantVariable = "E2E_MUTANT"
)

// Root returns the checkout's top folder.
var Root = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(module))), err
})

// build compiles into a folder of the checkout that outlives the test run, so that Go can
// skip linking what has not changed. The lock lets several test binaries share it.
func build(variant string, arguments ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	folder := cmp.Or(os.Getenv(FolderVariable), filepath.Join(root, ".cache", "e2e")) + variant
	if raceDetector {
		folder += "-race"
		arguments = append([]string{"-race"}, arguments...)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(folder + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	command := exec.Command("go", append([]string{"build", "-o", folder + string(filepath.Separator)}, arguments...)...)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", errors.Join(fmt.Errorf("building the programs: %w\n%s", err, output), lock.Unlock())
	}
	return folder, lock.Unlock()
}

var (
	pureGo = sync.OnceValues(func() (string, error) {
		return build("", "./cmd/chainwhisper", "./cmd/chainwhisper-mcp", "./cmd/chainwhisper-coti-signer")
	})
	app = sync.OnceValues(func() (string, error) { return build("", "./cmd/chainwhisper-app") })
)

// Program builds one of the four programs, and returns its path.
func Program(t testing.TB, name string) string {
	t.Helper()
	folder, err := pureGo()
	if err == nil && name == "chainwhisper-app" {
		folder, err = app()
	}
	Check(t, err)
	return filepath.Join(folder, name)
}

// BuildChanged builds the four programs as if each of the files held the given text, and returns
// their folder. It adds no compiler flag, so only the packages above those files are compiled again.
func BuildChanged(t testing.TB, variant string, files map[string]string) string {
	t.Helper()
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	Check(t, WriteOverlay(overlay, files))
	folder, err := build("-"+variant, "-overlay", overlay, "./cmd/...")
	Check(t, err)
	return folder
}

// WriteOverlay writes a file for Go's -overlay flag, under which each path holds the given text.
func WriteOverlay(overlay string, files map[string]string) error {
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = fmt.Sprintf("%s.%d", overlay, len(replace))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return err
		}
	}
	listing, err := json.Marshal(struct{ Replace map[string]string }{replace})
	return errors.Join(err, os.WriteFile(overlay, listing, 0o600))
}
