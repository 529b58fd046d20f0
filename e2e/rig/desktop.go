package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// busConfig lists no service folder, so that nothing starts that the test did not.
const busConfig = `<busconfig><type>session</type><listen>unix:path=%s</listen><policy context="default">
<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>`

// Desktop is an X server with a window manager, a session bus and a notification daemon,
// all its own. It has no tray and no keychain until StartTray and StartKeyring.
type Desktop struct {
	*Home
	bus *dbus.Conn
	t   testing.TB
}

// Desktop starts a desktop of 1280×720, on which the home's programs run from now on.
func (h *Home) Desktop(t testing.TB) *Desktop {
	t.Helper()
	d := &Desktop{Home: h, t: t}
	// Socket paths are short, and a test's own folder may not be.
	runtime, err := os.MkdirTemp("", "cw")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(runtime)) })
	screen := Start(t, h.System("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x720x24"))
	Eventually(t, "Xvfb", func() bool { return strings.HasSuffix(screen.Stdout.String(), "\n") })

	socket, configFile := filepath.Join(runtime, "bus"), filepath.Join(runtime, "bus.conf")
	Check(t, os.WriteFile(configFile, fmt.Appendf(nil, busConfig, socket), 0o600))
	h.Env = append(h.Env, "DISPLAY=:"+strings.TrimSpace(screen.Stdout.String()), "XDG_RUNTIME_DIR="+runtime,
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+socket, "NO_AT_BRIDGE=1")
	Start(t, h.System("dbus-daemon", "--nofork", "--config-file", configFile))
	Eventually(t, "the session bus", func() bool {
		d.bus, err = dbus.Connect("unix:path=" + socket)
		return err == nil
	})
	t.Cleanup(func() { Check(t, d.bus.Close()) })
	Start(t, h.System("openbox"))
	d.service("org.freedesktop.Notifications", h.System("dunst"))
	Eventually(t, "the window manager", func() bool { return h.System("wmctrl", "-m").Run() == nil })
	return d
}

func (d *Desktop) service(name string, command *exec.Cmd) *Process {
	d.t.Helper()
	process := Start(d.t, command)
	Eventually(d.t, name, func() (owned bool) {
		return d.bus.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, name).Store(&owned) == nil && owned
	})
	return process
}

// StartKeyring starts gnome-keyring with an unlocked login keyring.
func (d *Desktop) StartKeyring() *Process {
	d.t.Helper()
	command := d.System("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	command.Stdin = strings.NewReader("keyring password")
	return d.service("org.freedesktop.secrets", command)
}

// LockKeyring locks the login keyring.
func (d *Desktop) LockKeyring() {
	d.t.Helper()
	login := []dbus.ObjectPath{"/org/freedesktop/secrets/collection/login"}
	Check(d.t, d.bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").Call("org.freedesktop.Secret.Service.Lock", 0, login).Err)
}

// Tool runs a system program on the desktop, and returns what it printed.
func (d *Desktop) Tool(program string, arguments ...string) string {
	d.t.Helper()
	output, err := d.System(program, arguments...).Output()
	if err != nil {
		d.t.Fatalf("%s %q: %v", program, arguments, err)
	}
	return strings.TrimSpace(string(output))
}

// App starts chainwhisper-app.
func (d *Desktop) App(arguments ...string) *Process {
	d.t.Helper()
	return Start(d.t, d.Command(d.t, "chainwhisper-app", arguments...))
}

// Notifications closes the notifications on the screen, and returns all that there have been, as JSON.
func (d *Desktop) Notifications() string {
	d.t.Helper()
	d.Tool("dunstctl", "close-all")
	return d.Tool("dunstctl", "history")
}

// Screenshot saves the screen as NAME.png in the folder that SCREENSHOTS names, or else in a temporary one.
func (d *Desktop) Screenshot(name string) {
	d.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		folder = d.t.TempDir()
	}
	d.Tool("import", "-window", "root", filepath.Join(folder, name+".png"))
}

// Window is a window on the screen.
type Window struct {
	desktop *Desktop
	id      string
}

// Shows reports whether a window with exactly this title is on the screen.
func (d *Desktop) Shows(title string) bool { return d.find(title) != "" }

func (d *Desktop) find(title string) string {
	found, _ := d.System("xdotool", "search", "--onlyvisible", "--name", "^"+title+"$").Output() // No match is an error.
	id, _, _ := strings.Cut(string(found), "\n")
	return id
}

// Window waits for the window with exactly this title.
func (d *Desktop) Window(title string) Window {
	d.t.Helper()
	w := Window{desktop: d}
	Eventually(d.t, "the window "+title, func() bool {
		w.id = d.find(title)
		return w.id != ""
	})
	return w
}

// Click raises the window and clicks with the real pointer. A negative coordinate counts
// from the right or the bottom edge.
func (w Window) Click(x, y int) {
	d := w.desktop
	d.t.Helper()
	var width, height int
	geometry := d.Tool("xdotool", "windowactivate", "--sync", w.id, "getwindowgeometry", "--shell", w.id)
	_, err := fmt.Sscanf(geometry[strings.Index(geometry, "WIDTH="):], "WIDTH=%d\nHEIGHT=%d", &width, &height)
	Check(d.t, err)
	d.Tool("xdotool", "mousemove", "--window", w.id, strconv.Itoa((x+width)%width), strconv.Itoa((y+height)%height))
	// The toolkit must see the pointer arrive before it sees the click.
	time.Sleep(200 * time.Millisecond)
	d.Tool("xdotool", "click", "1")
}

// Type types text into the window.
func (w Window) Type(text string) {
	w.desktop.t.Helper()
	w.desktop.Tool("xdotool", "windowactivate", "--sync", w.id, "type", "--", text)
}

// Press presses keys such as Return or shift+Tab in the window.
func (w Window) Press(keys ...string) {
	w.desktop.t.Helper()
	w.desktop.Tool("xdotool", append([]string{"windowactivate", "--sync", w.id, "key"}, keys...)...)
}
