package socket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// pipe returns the name of the directory's pipe and the account that owns it.
func pipe(directory string) (name, account string, err error) {
	if account, err = accountOf(windows.GetCurrentProcessToken()); err != nil {
		return "", "", err
	}
	// One folder has several spellings: in any case, and with short names.
	if directory, err = filepath.Abs(directory); err != nil {
		return "", "", err
	}
	if directory, err = filepath.EvalSymlinks(directory); err != nil {
		return "", "", err
	}
	digest := sha256.Sum256([]byte(account + strings.ToLower(directory)))
	return fmt.Sprintf(`\\.\pipe\chainwhisper-%x`, digest[:16]), account, nil
}

func accountOf(token windows.Token) (string, error) {
	user, err := token.GetTokenUser()
	if err != nil {
		return "", err
	}
	return user.User.Sid.String(), nil
}

func listen(directory string) (net.Listener, error) {
	name, account, err := pipe(directory)
	if err != nil {
		return nil, err
	}
	return winio.ListenPipe(name, &winio.PipeConfig{SecurityDescriptor: "D:P(A;;GA;;;" + account + ")"})
}

func dial(ctx context.Context, directory string) (net.Conn, error) {
	name, _, err := pipe(directory)
	if err != nil {
		return nil, err
	}
	return winio.DialPipeContext(ctx, name)
}

func nobodyListens(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// ownPeer returns the process id at the other end, if that runs under our account.
// Any account can create a pipe of any name, so the dialer's check matters most.
func ownPeer(conn net.Conn, accepted bool) (int, error) {
	file, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return 0, errForeign
	}
	peerID := windows.GetNamedPipeServerProcessId
	if accepted {
		peerID = windows.GetNamedPipeClientProcessId
	}
	var pid uint32
	if err := peerID(windows.Handle(file.Fd()), &pid); err != nil {
		return 0, err
	}
	theirs, theirErr := accountOfProcess(pid)
	ours, ourErr := accountOf(windows.GetCurrentProcessToken())
	if theirErr != nil || ourErr != nil || theirs != ours {
		return 0, errForeign
	}
	return int(pid), nil
}

func accountOfProcess(pid uint32) (string, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return "", err
	}
	defer func() { _ = windows.CloseHandle(handle) }() // It was only read.
	var token windows.Token
	if err := windows.OpenProcessToken(handle, windows.TOKEN_QUERY, &token); err != nil {
		return "", err
	}
	defer func() { _ = token.Close() }() // It was only read.
	return accountOf(token)
}

// process returns a process's name and parent, or zero values if it has gone.
func process(pid int) (name string, parent int) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return "", 0
	}
	defer func() { _ = windows.CloseHandle(snapshot) }() // It was only read.
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if int(entry.ProcessID) == pid {
			return windows.UTF16ToString(entry.ExeFile[:]), int(entry.ParentProcessID)
		}
	}
	return "", 0
}
