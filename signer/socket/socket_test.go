package socket

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns both ends of a connection. A named pipe takes no dial until Accept is waiting.
func connect(t *testing.T, listener net.Listener, directory string) (client, accepted net.Conn) {
	t.Helper()
	done := make(chan error, 1)
	var server net.Conn
	go func() {
		var err error
		server, err = listener.Accept()
		done <- err
	}()
	client, err := Dial(t.Context(), directory)
	check(t, err)
	check(t, <-done)
	return client, server
}

func TestOneSignerIsFoundThroughItsDirectory(t *testing.T) {
	for _, name := range []string{"state", strings.Repeat(" long", 40)} {
		directory := filepath.Join(t.TempDir(), name)
		if _, err := Dial(t.Context(), directory); !errors.Is(err, ErrNotRunning) {
			t.Fatalf("before the start: %v", err)
		}
		first, err := Listen(directory)
		check(t, err)
		if _, err := Listen(directory); !errors.Is(err, ErrAlreadyRunning) {
			t.Fatalf("a second signer: %v", err)
		}
		check(t, first.Close())
		if _, err := Dial(t.Context(), directory); !errors.Is(err, ErrNotRunning) {
			t.Fatalf("after the end: %v", err)
		}

		// A killed signer leaves its socket behind.
		check(t, os.WriteFile(filepath.Join(directory, "signer.sock"), nil, 0o600))
		second, err := Listen(directory)
		check(t, err)
		_ = first.Close() // Closing again must not disturb the successor.
		client, accepted := connect(t, second, directory)
		peer := PeerFrom(ConnContext(t.Context(), accepted))
		if peer.PID != os.Getpid() || peer.Name != filepath.Base(os.Args[0]) || peer.ParentName == "" {
			t.Errorf("peer = %+v", peer)
		}
		info, err := os.Stat(filepath.Join(directory, "signer.sock"))
		if runtime.GOOS != "windows" && (err != nil || info.Mode().Perm() != 0o600) {
			t.Errorf("socket = %v, %v", info, err)
		}
		check(t, errors.Join(client.Close(), accepted.Close(), second.Close()))
	}
}
