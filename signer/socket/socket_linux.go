package socket

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// withShortPath names the directory by an open descriptor.
func withShortPath(directory string, use func(path string) error) error {
	folder, err := os.Open(directory)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }() // It was only read.
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName))
}

func credentials(fd int) (uid, pid int, err error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(peer.Uid), int(peer.Pid), nil
}

// process returns a process's name and parent, or zero values if it has gone.
func process(pid int) (name string, parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); field {
		case "Name":
			name = value
		case "PPid":
			parent, _ = strconv.Atoi(value)
		}
	}
	// The name in the status is cut to 15 bytes.
	if program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil && strings.HasPrefix(filepath.Base(program), name) {
		name = filepath.Base(program)
	}
	return name, parent
}
