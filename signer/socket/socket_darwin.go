package socket

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// withShortPath names the directory by a link in a private temporary folder.
func withShortPath(directory string, use func(path string) error) error {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("/tmp", "chainwhisper-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // It holds only the link.
	link := filepath.Join(folder, "state")
	if err := os.Symlink(directory, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}

func credentials(fd int) (uid, pid int, err error) {
	peer, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return int(peer.Uid), pid, err
}

// process returns a process's name and parent, or zero values if it has gone.
func process(pid int) (name string, parent int) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", 0
	}
	return unix.ByteSliceToString(info.Proc.P_comm[:]), int(info.Eproc.Ppid)
}
