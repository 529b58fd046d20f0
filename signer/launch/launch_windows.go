package launch

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps the app out of the client's console and its Ctrl+C group.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
