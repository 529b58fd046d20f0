//go:build unix

package launch

import "syscall"

// detached gives the app its own session, so that the client's exit does not take it along.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
