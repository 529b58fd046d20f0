package testkit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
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
