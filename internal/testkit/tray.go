package testkit

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"
)

// panelConfig is one panel in the top left corner that holds nothing but a tray.
const panelConfig = `<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfce4-panel" version="1.0">
 <property name="configver" type="int" value="2"/>
 <property name="panels" type="array"><value type="int" value="1"/>
  <property name="panel-1" type="empty">
   <property name="position" type="string" value="p=6;x=0;y=0"/>
   <property name="position-locked" type="bool" value="true"/>
   <property name="size" type="uint" value="28"/>
   <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
  </property>
 </property>
 <property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray"/></property>
</channel>`

const watcher = "org.kde.StatusNotifierWatcher"

// StartTray starts Xfce's panel as the tray host. An icon appears at its left end.
func (d *Desktop) StartTray() {
	d.t.Helper()
	folder := filepath.Join(d.Folder, ".config", "xfce4", "xfconf", "xfce-perchannel-xml")
	Check(d.t, os.MkdirAll(folder, 0o700))
	Check(d.t, os.WriteFile(filepath.Join(folder, "xfce4-panel.xml"), []byte(panelConfig), 0o600))
	settings, _ := filepath.Glob("/usr/lib/*/xfce4/xfconf/xfconfd") // The pattern is valid.
	if len(settings) == 0 {
		d.t.Fatal("xfconfd is not installed; `make test` installs it with xfce4-panel")
	}
	d.service("org.xfce.Xfconf", d.System(settings[0]))
	d.service(watcher, d.System("xfce4-panel", "--disable-wm-check", "--sm-client-disable"))
}

// FirstIcon is where the tray shows its first icon.
var FirstIcon = image.Rect(2, 2, 26, 26)

// TrayItem is one line of the tray's menu.
type TrayItem struct {
	Label string
	id    int32
}

// menuNode is dbusmenu's layout type.
type menuNode struct {
	ID         int32
	Properties map[string]dbus.Variant
	Children   []dbus.Variant
}

const trayNameFormat = "org.kde.StatusNotifierItem-%d-1"

func trayName(pid int) string { return fmt.Sprintf(trayNameFormat, pid) }

func (d *Desktop) trayMenu(pid int) dbus.BusObject {
	return d.bus.Object(trayName(pid), "/StatusNotifierItem/menu")
}

// TrayApp returns the process id of the app that has a tray icon, or 0.
func (d *Desktop) TrayApp() (pid int) {
	d.t.Helper()
	var names []string
	Check(d.t, d.bus.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
	for _, name := range names {
		if _, err := fmt.Sscanf(name, trayNameFormat, &pid); err == nil {
			return pid
		}
	}
	return 0
}

// TrayIcon returns the icon that the app gives the tray host, as rows of alpha, red, green and blue.
func (d *Desktop) TrayIcon(pid int) []byte {
	var sizes []struct {
		Width, Height int32
		Pixels        []byte
	}
	err := d.bus.Object(trayName(pid), "/StatusNotifierItem").StoreProperty("org.kde.StatusNotifierItem.IconPixmap", &sizes)
	if err != nil || len(sizes) == 0 {
		return nil
	}
	return sizes[0].Pixels
}

// TrayItems returns the menu of the app with this process id as the tray host sees it, submenus included.
func (d *Desktop) TrayItems(pid int) []TrayItem {
	var revision uint32
	var root menuNode
	if d.trayMenu(pid).Call("com.canonical.dbusmenu.GetLayout", 0, int32(0), int32(-1), []string{}).Store(&revision, &root) != nil {
		return nil
	}
	return root.items()
}

func (n menuNode) items() (items []TrayItem) {
	if label, _ := n.Properties["label"].Value().(string); label != "" && n.Properties["visible"].Value() != false {
		items = append(items, TrayItem{label, n.ID})
	}
	for _, child := range n.Children {
		var node menuNode
		if child.Store(&node) == nil {
			items = append(items, node.items()...)
		}
	}
	return items
}

// AwaitTrayItem waits for a line of the menu that starts with label.
func (d *Desktop) AwaitTrayItem(pid int, label string) (item TrayItem) {
	d.t.Helper()
	Eventually(d.t, "the tray item "+label, func() bool {
		items := d.TrayItems(pid)
		i := slices.IndexFunc(items, func(item TrayItem) bool { return strings.HasPrefix(item.Label, label) })
		if i >= 0 {
			item = items[i]
		}
		return i >= 0
	})
	return item
}

// ClickTray sends the event that a tray host sends when that line of the menu is clicked.
func (d *Desktop) ClickTray(pid int, label string) {
	d.t.Helper()
	item := d.AwaitTrayItem(pid, label)
	Check(d.t, d.trayMenu(pid).Call("com.canonical.dbusmenu.Event", 0, item.id, "clicked", dbus.MakeVariant(""), uint32(0)).Err)
}
