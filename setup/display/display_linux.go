package display

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

// TrayWatcher is the bus name that a tray host owns.
const TrayWatcher = "org.kde.StatusNotifierWatcher"

const (
	// patience bounds each question, since a frozen desktop accepts connections and never answers.
	patience = 2 * time.Second
	// greeting opens an X11 connection, with no authorisation. Even a refusal shows that the server lives.
	greeting  = "l\x00\x0b\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	firstPort = 6000
)

// Check fails where no window can open: DISPLAY is not set, or no X server answers there.
func Check() error {
	name := os.Getenv("DISPLAY")
	if name == "" {
		return errors.New("there is no display: DISPLAY is not set")
	}
	if greet(name) != nil {
		return fmt.Errorf("there is no display: nothing answers at DISPLAY=%q", name)
	}
	return nil
}

func greet(name string) error {
	conn, err := dial(name)
	if err != nil {
		return err
	}
	err = conn.SetDeadline(time.Now().Add(patience))
	if err == nil {
		_, err = io.WriteString(conn, greeting)
	}
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return errors.Join(err, conn.Close())
}

// dial connects to a display named [host]:number[.screen].
func dial(name string) (net.Conn, error) {
	colon := strings.LastIndex(name, ":")
	digits, _, _ := strings.Cut(name[colon+1:], ".")
	number, err := strconv.Atoi(digits)
	if colon < 0 || err != nil {
		return nil, errors.New("not a display's name")
	}
	if host := name[:colon]; host != "" && host != "unix" {
		return net.DialTimeout("tcp", net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(firstPort+number)), patience)
	}
	path := "/tmp/.X11-unix/X" + digits
	if conn, err := net.DialTimeout("unix", "@"+path, patience); err == nil {
		return conn, nil
	}
	return net.DialTimeout("unix", path, patience)
}

// HasTray reports whether the desktop shows tray icons. It starts no session bus.
func HasTray() (present bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel() // This also closes the connection.
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil || bus.Auth(nil) != nil || bus.Hello() != nil {
		return false
	}
	return bus.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, TrayWatcher).Store(&present) == nil && present
}
