//go:build linux || darwin

package socket

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const (
	socketName = "signer.sock"
	// maxPath fits the socket address of both Linux and macOS.
	maxPath = 100
)

// withPath calls use with a name for the directory's socket that fits a socket address.
func withPath(directory string, use func(path string) error) error {
	if path := filepath.Join(directory, socketName); len(path) <= maxPath {
		return use(path)
	}
	return withShortPath(directory, use)
}

func listen(directory string) (net.Listener, error) {
	l := &unixListener{path: filepath.Join(directory, socketName)}
	// We hold the lock, so a socket that is there is a dead signer's.
	if err := os.Remove(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err := withPath(directory, func(path string) (err error) {
		l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err := os.Chmod(l.path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// unixListener removes its socket by its real path, and only once: later it may be a successor's.
type unixListener struct {
	*net.UnixListener
	path   string
	remove sync.Once
}

func (l *unixListener) Close() error {
	l.remove.Do(func() { _ = os.Remove(l.path) }) // The next listener clears a leftover.
	return l.UnixListener.Close()
}

func dial(ctx context.Context, directory string) (conn net.Conn, err error) {
	err = withPath(directory, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

func nobodyListens(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}

// ownPeer returns the process id at the other end, if that runs under our account.
func ownPeer(conn net.Conn, _ bool) (int, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0, errForeign
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid, pid int
	var readErr error
	err = raw.Control(func(fd uintptr) { uid, pid, readErr = credentials(int(fd)) })
	if err := errors.Join(err, readErr); err != nil {
		return 0, err
	}
	if uid != os.Geteuid() {
		return 0, errForeign
	}
	return pid, nil
}
