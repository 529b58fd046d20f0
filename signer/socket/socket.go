// Package socket lets one signer own a state directory, and lets the same account's programs
// reach it knowing nothing but that directory. Both ends check who is at the other.
package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"github.com/gofrs/flock"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
)

// ErrAlreadyRunning is returned by Listen while another signer owns the directory.
var ErrAlreadyRunning = fault.New(fault.AlreadyRunning, "a ChainWhisper signer is already running on this state directory").
	Then("Use the one that is running, or quit it first.")

// ErrNotRunning is returned by Dial when no signer listens.
var ErrNotRunning = fault.New(fault.ControlPanelRequired, "the ChainWhisper app is not running").
	Then("Ask the owner to start the ChainWhisper app.")

var errForeign = errors.New("the other end of the socket belongs to another account")

// Peer is the process at the other end. A process chooses its own name, so names are untrusted text.
type Peer struct {
	PID  int
	Name string
	// ParentName names the process that started the peer: for a shim, the MCP client.
	ParentName string
}

// Listen takes the directory for this process and listens. Closing the listener gives it up,
// and so does the process's end, however it comes.
func Listen(directory string) (net.Listener, error) {
	if err := config.MakeDirectory(directory); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(directory, "signer.lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the state directory: %w", err)
	}
	if !locked {
		return nil, ErrAlreadyRunning
	}
	inner, err := listen(directory)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("listen in the state directory: %w", err), lock.Unlock())
	}
	return &listener{Listener: inner, lock: lock}, nil
}

type listener struct {
	net.Listener
	lock *flock.Flock
}

// Accept drops connections from other accounts.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if pid, err := ownPeer(conn, true); err == nil {
			name, parent := process(pid)
			parentName, _ := process(parent)
			return &peerConn{conn, Peer{PID: pid, Name: name, ParentName: parentName}}, nil
		}
		_ = conn.Close() // Nothing was exchanged.
	}
}

func (l *listener) Close() error { return errors.Join(l.Listener.Close(), l.lock.Unlock()) }

type peerConn struct {
	net.Conn
	peer Peer
}

type peerKey struct{}

// ConnContext is for http.Server's field of that name. It lets handlers call PeerFrom.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if accepted, ok := conn.(*peerConn); ok {
		return context.WithValue(ctx, peerKey{}, accepted.peer)
	}
	return ctx
}

// PeerFrom returns the caller of a request, or the zero Peer.
func PeerFrom(ctx context.Context) Peer {
	peer, _ := ctx.Value(peerKey{}).(Peer)
	return peer
}

// Dial connects to the signer that owns the directory.
func Dial(ctx context.Context, directory string) (net.Conn, error) {
	if err := config.CheckDirectory(directory); err != nil {
		return nil, err
	}
	conn, err := dial(ctx, directory)
	if nobodyListens(err) {
		return nil, ErrNotRunning
	}
	if err != nil {
		return nil, fmt.Errorf("reach the signer: %w", err)
	}
	if _, err := ownPeer(conn, false); err != nil {
		return nil, errors.Join(fmt.Errorf("reach the signer: %w", err), conn.Close())
	}
	return conn, nil
}
