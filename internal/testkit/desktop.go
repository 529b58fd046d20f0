package testkit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"chainwhisper/internal/testkit/check"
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
	// framebuffer is the file in which the X server keeps the screen.
	framebuffer string
}

// Desktop starts a desktop of 1280×720, on which the home's programs run from now on.
func (h *Home) Desktop(t testing.TB) *Desktop {
	t.Helper()
	return h.ScaledDesktop(t, 1)
}

// ScaledDesktop is Desktop with the screen and the app's windows scale times as large.
func (h *Home) ScaledDesktop(t testing.TB, scale int) *Desktop {
	t.Helper()
	d := &Desktop{Home: h, t: t}
	// Socket paths are short, and a test's own folder may not be.
	runtime, err := os.MkdirTemp("", "cw")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(runtime)) })
	screen := Start(t, h.System("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-nocursor",
		"-fbdir", runtime, "-screen", "0", fmt.Sprintf("%dx%dx24", 1280*scale, 720*scale)))
	d.framebuffer = filepath.Join(runtime, "Xvfb_screen0")
	Eventually(t, "Xvfb", func() bool { return strings.HasSuffix(screen.Stdout.String(), "\n") })

	socket, configFile := filepath.Join(runtime, "bus"), filepath.Join(runtime, "bus.conf")
	Check(t, os.WriteFile(configFile, fmt.Appendf(nil, busConfig, socket), 0o600))
	h.Env = append(h.Env, "DISPLAY=:"+strings.TrimSpace(screen.Stdout.String()), "XDG_RUNTIME_DIR="+runtime,
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+socket, "NO_AT_BRIDGE=1", "FYNE_THEME=light", "FYNE_SCALE="+strconv.Itoa(scale))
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

// StartEmptyKeyring starts gnome-keyring as after an automatic login: with no keyring at all.
func (d *Desktop) StartEmptyKeyring() {
	d.t.Helper()
	d.service("org.freedesktop.secrets", d.System("gnome-keyring-daemon", "--foreground", "--components=secrets"))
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

// Notifications closes the notifications on the screen, and returns all that there have
// been, oldest first, each as "title: body".
func (d *Desktop) Notifications() (all []string) {
	d.t.Helper()
	dunst := d.bus.Object("org.freedesktop.Notifications", "/org/freedesktop/Notifications")
	Check(d.t, dunst.Call("org.dunstproject.cmd0.NotificationCloseAll", 0).Err)
	var history []map[string]dbus.Variant
	Check(d.t, dunst.Call("org.dunstproject.cmd0.NotificationListHistory", 0).Store(&history))
	for _, shown := range slices.Backward(history) {
		all = append(all, fmt.Sprintf("%s: %s", shown["summary"].Value(), shown["body"].Value()))
	}
	return all
}

// Picture returns a part of the screen as it is now. It is cheap enough to poll.
func (d *Desktop) Picture(area image.Rectangle) *image.RGBA {
	d.t.Helper()
	file, err := os.Open(d.framebuffer)
	Check(d.t, err)
	defer func() { Check(d.t, file.Close()) }()
	// The file is an X window dump: a header, a colour map, and rows of blue, green, red and a spare byte.
	var header [25]uint32
	Check(d.t, binary.Read(file, binary.BigEndian, &header))
	start, stride := int(header[0]+12*header[19]), int(header[12])
	picture := image.NewRGBA(area.Intersect(image.Rect(0, 0, int(header[4]), int(header[5]))))
	for y := range picture.Rect.Dy() {
		row := picture.Pix[y*picture.Stride:][:picture.Stride]
		_, err := file.ReadAt(row, int64(start+(picture.Rect.Min.Y+y)*stride+4*picture.Rect.Min.X))
		Check(d.t, err)
		for pixel := range slices.Chunk(row, 4) {
			pixel[0], pixel[2], pixel[3] = pixel[2], pixel[0], 0xFF
		}
	}
	return picture
}

// WholeScreen is an area that covers any screen.
var WholeScreen = image.Rect(0, 0, 1<<16, 1<<16)

// Screenshot saves the screen as NAME.png, if SCREENSHOTS names a folder.
func (d *Desktop) Screenshot(name string) {
	d.t.Helper()
	d.save(name, WholeScreen)
}

func (d *Desktop) save(name string, area image.Rectangle) {
	d.t.Helper()
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		var encoded bytes.Buffer
		Check(d.t, png.Encode(&encoded, d.Picture(area)))
		Check(d.t, os.MkdirAll(folder, 0o700))
		Check(d.t, os.WriteFile(filepath.Join(folder, name+".png"), encoded.Bytes(), 0o600))
	}
}

// Point moves the real pointer to a place on the screen.
func (d *Desktop) Point(at image.Point) {
	d.t.Helper()
	d.Tool("xdotool", "mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y))
}

// ClickAt clicks a place on the screen with the real pointer.
func (d *Desktop) ClickAt(at image.Point) {
	d.t.Helper()
	d.Point(at)
	// The toolkit must see the pointer arrive before it sees the click.
	d.Tool("xdotool", "sleep", "0.1", "click", "1")
}

// Window is a window on the screen.
type Window struct {
	desktop   *Desktop
	id, title string
}

// Shows reports whether a window with exactly this title is on the screen.
func (d *Desktop) Shows(title string) bool { return d.find(title) != "" }

// find asks the window manager, which knows a window only once it can take input.
func (d *Desktop) find(title string) string {
	listed, _ := d.System("wmctrl", "-l").Output() // It fails if a window closes meanwhile.
	for line := range strings.Lines(string(listed)) {
		if fields := strings.Fields(line); len(fields) > 3 && strings.Join(fields[3:], " ") == title {
			return fields[0]
		}
	}
	return ""
}

// Window waits for the window with exactly this title.
func (d *Desktop) Window(title string) Window {
	d.t.Helper()
	w := Window{desktop: d, title: title}
	Eventually(d.t, "the window "+title, func() bool {
		w.id = d.find(title)
		return w.id != ""
	})
	return w
}

var geometry = regexp.MustCompile(`(?:Absolute upper-left [XY]|Width|Height): +(-?\d+)`)

// Bounds returns where the window is on the screen, without its frame.
func (w Window) Bounds() image.Rectangle {
	d := w.desktop
	d.t.Helper()
	var n [4]int
	for i, match := range geometry.FindAllStringSubmatch(d.Tool("xwininfo", "-id", w.id), len(n)) {
		n[i], _ = strconv.Atoi(match[1]) // The pattern matches only numbers.
	}
	return image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3])
}

// Screenshot is Desktop.Screenshot for the window alone.
func (w Window) Screenshot(name string) {
	w.desktop.t.Helper()
	w.desktop.save(name, w.Bounds())
}

// Raise brings the window to the front and gives it the keyboard, unless it has closed.
func (w Window) Raise() {
	d := w.desktop
	d.t.Helper()
	id := check.Must(strconv.ParseUint(w.id, 0, 64))
	Eventually(d.t, "a window to come to the front", func() bool {
		active, _ := d.System("xdotool", "windowactivate", w.id, "getactivewindow").Output() // It fails while none is active.
		return strings.TrimSpace(string(active)) == strconv.FormatUint(id, 10) || d.find(w.title) == ""
	})
}

// Close asks the window to close, as the button on its frame does.
func (w Window) Close() {
	w.desktop.t.Helper()
	w.desktop.Tool("wmctrl", "-i", "-c", w.id)
}

// At returns the place on the screen of a place in the window. A negative coordinate counts
// from the right or the bottom edge.
func (w Window) At(x, y int) image.Point {
	w.desktop.t.Helper()
	bounds := w.Bounds()
	return image.Pt(x, y).Mod(bounds.Sub(bounds.Min)).Add(bounds.Min)
}

// Click raises the window and clicks a place in it with the real pointer.
func (w Window) Click(x, y int) {
	w.desktop.t.Helper()
	w.Raise()
	w.desktop.ClickAt(w.At(x, y))
}

// Type types text into the window.
func (w Window) Type(text string) {
	w.desktop.t.Helper()
	w.Raise()
	w.desktop.Tool("xdotool", "type", "--", text)
}

// Press presses keys such as Return or shift+Tab in the window.
func (w Window) Press(keys ...string) {
	w.desktop.t.Helper()
	w.Raise()
	w.desktop.Tool("xdotool", append([]string{"key"}, keys...)...)
}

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
