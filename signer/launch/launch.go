// Package launch starts the app for a shim, on the desktop where it last ran.
//
// MCP clients strip the environment, so the app records its desktop's variables in the
// state directory. Which program is started never comes from there: it is the one
// installed beside the shim.
package launch

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"chainwhisper/runtime/config"
)

const desktopFile = "desktop.json"

// desktopVariables are the only ones that are recorded and restored.
var desktopVariables = []string{
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
	"XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE", "LANG",
}

type desktop struct {
	Version     int      `json:"version"`
	Environment []string `json:"environment"`
}

func desktopOnly(environment []string) []string {
	return slices.DeleteFunc(environment, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(desktopVariables, name)
	})
}

// Record notes this process's desktop in the state directory.
func Record(directory string) error {
	data, err := json.Marshal(desktop{1, desktopOnly(os.Environ())})
	if err != nil {
		return err
	}
	return config.WriteFile(filepath.Join(directory, desktopFile), data)
}

// Forget undoes Record, after which no shim starts the app on a sandbox's directory.
func Forget(directory string) error { return os.Remove(filepath.Join(directory, desktopFile)) }

// Sibling returns the path of one of the four programs, which are installed together.
func Sibling(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(self), name))
}

// App starts the app in the background, to outlive this process. The channel is closed if it exits.
func App(network config.Network) (<-chan struct{}, error) {
	directory := network.Config.Directory
	var last desktop
	data, err := config.ReadFile(filepath.Join(directory, desktopFile))
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	if err != nil && network.Manifest.Simulated {
		return nil, errors.New("this sandbox was not run by the app")
	}
	path, err := Sibling("chainwhisper-app")
	if err != nil {
		return nil, err
	}
	command := exec.Command(path, "--background")
	// Later entries win, so a desktop that the client did pass on beats the recorded one.
	command.Env = slices.Concat(desktopOnly(last.Environment), os.Environ(), []string{config.StateDirectoryVariable + "=" + directory})
	command.SysProcAttr = detached()
	if err := command.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // The caller only needs to know that it is gone.
		close(exited)
	}()
	return exited, nil
}
