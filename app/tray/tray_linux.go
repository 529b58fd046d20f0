package tray

import (
	"strings"

	"fyne.io/systray"
	"github.com/godbus/dbus/v5"

	"chainwhisper/icons"
	"chainwhisper/setup/display"
)

// possible is false with no session bus, where systray would start one that nothing watches.
func possible() bool {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	return err == nil && bus.Close() == nil
}

// WatchHost reports whether the desktop shows tray icons, at once and at each change. It
// blocks, so give it a goroutine.
func WatchHost(report func(present bool)) {
	defer report(false)
	if !possible() {
		return
	}
	bus, err := dbus.ConnectSessionBus()
	if err != nil {
		return
	}
	defer func() { _ = bus.Close() }()
	changes := make(chan *dbus.Signal, 8)
	bus.Signal(changes)
	if bus.AddMatchSignal(dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, display.TrayWatcher)) != nil {
		return
	}
	for open := true; open; _, open = <-changes {
		var present bool
		err := bus.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, display.TrayWatcher).Store(&present)
		report(err == nil && present)
	}
}

func settleIn()               { systray.SetTitle("ChainWhisper") }
func icon(mode string) []byte { return icons.Tray(mode) }

// escape keeps an underscore from marking a shortcut.
func escape(label string) string { return strings.ReplaceAll(label, "_", "__") }
